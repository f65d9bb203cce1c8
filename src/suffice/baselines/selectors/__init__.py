"""The column selectors that Wu & Cheng compare against."""
