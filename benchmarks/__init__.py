"""Scripts that print the tables in docs/benchmarks. Run them from the root."""
