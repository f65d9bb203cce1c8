"""Summaries of selectors, their sentences and their terminal output."""
