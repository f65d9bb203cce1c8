"""``suffice.apply``: use a fitted model on new rows."""
