"""Plumbing that every layer uses: errors, progress, checks of arguments and atomic writes."""
