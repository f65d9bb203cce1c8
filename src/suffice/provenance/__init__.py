"""The record of how a result was made: version, day, command or call, seed, settings and data."""
