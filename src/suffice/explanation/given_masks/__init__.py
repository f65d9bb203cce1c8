"""Masks or attributions from another tool, lined up with the rows and features of X."""
