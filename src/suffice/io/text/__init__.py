"""From bytes to rows of text, and where the table lies among them."""
