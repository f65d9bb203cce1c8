"""Summaries of explanations and audits, their sentences and their documents."""
