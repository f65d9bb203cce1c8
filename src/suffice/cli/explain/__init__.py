"""``suffice explain``."""
