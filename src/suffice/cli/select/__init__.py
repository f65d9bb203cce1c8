"""``suffice select``."""
