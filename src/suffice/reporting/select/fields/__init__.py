"""The figures of each field, as plain values and as tables for the terminal and the page."""
