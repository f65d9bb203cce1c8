"""The one set of rules that reads text as numbers or dates, in files and in frames."""
