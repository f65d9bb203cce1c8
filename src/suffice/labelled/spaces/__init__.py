"""One idea of a feature, for tables, images and sentences alike."""
