"""A tree that is grown for the cost of the features on a row's path."""
