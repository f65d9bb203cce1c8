"""Turning columns into numbers and back, and splitting rows."""
