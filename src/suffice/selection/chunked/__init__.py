"""Moments of a table that arrives in chunks, here or on a Dask cluster."""
