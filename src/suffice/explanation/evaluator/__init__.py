"""The predictor from any subset of features, and the random masks that train it."""
