"""Stop each row as early as a bound on disagreement with the full model allows."""
