"""Read the rows that a fitted model is given, which may be dicts, and check them."""
