"""``suffice ask``."""
