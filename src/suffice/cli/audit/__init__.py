"""``suffice audit``."""
