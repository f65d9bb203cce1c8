"""Whether other rows would give the same columns."""
