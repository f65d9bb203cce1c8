"""Results as plain summaries, for the terminal, JSON and HTML."""
