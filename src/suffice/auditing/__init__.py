"""Scores with their baselines, and the leak meter."""
