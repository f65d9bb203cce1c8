"""Choose the columns that best rebuild all the others."""
