"""Explainers whose selector sees the whole row, such as REAL-X."""
