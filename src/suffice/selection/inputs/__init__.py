"""A selector's rows and targets, encoded as the dimensions of a matrix."""
