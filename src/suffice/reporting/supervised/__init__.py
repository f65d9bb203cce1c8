"""The summary of a selection for a target, and its words."""
