"""Summaries of selectors, their sentences and their documents."""
