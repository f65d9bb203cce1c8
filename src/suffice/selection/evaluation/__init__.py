"""Held-out figures of a selector, beside random panels and PCA."""
