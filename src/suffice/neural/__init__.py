"""The networks, and the one compiled training loop that every method uses."""
