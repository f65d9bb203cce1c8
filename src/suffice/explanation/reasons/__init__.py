"""Reason codes: the features behind each decision of one kind, such as each decline."""
