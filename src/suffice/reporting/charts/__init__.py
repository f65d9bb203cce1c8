"""Charts of summaries. ``suffice.plots`` is their public face."""
