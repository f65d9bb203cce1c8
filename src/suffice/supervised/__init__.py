"""The same few features for every row, chosen to predict a target."""
