"""Numbers that are not read a column at a time: sparse matrices, AnnData and images."""
