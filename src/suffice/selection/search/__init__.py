"""The greedy search with swaps. It works on arrays, and knows nothing of tables."""
