"""Choosing features for each row: EVAL-X, REAL-X and the sequential explainer."""
