"""The experiments of Wu & Cheng (2021), as tables and figures."""
