"""Gradient-boosted trees: LightGBM fits them, and NumPy alone predicts with them."""
