"""The explainer that reveals one feature at a time."""
