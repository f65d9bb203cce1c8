"""Reading files, turning columns into numbers and back, and splitting rows."""
