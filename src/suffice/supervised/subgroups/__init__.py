"""Held-out figures for each subgroup of the rows, and which subgroups are clearly worse."""
