"""Rows with a target: how they are read, encoded and split, and how predictions of them score."""
