"""Choosing the rows that rebuild all the others."""
