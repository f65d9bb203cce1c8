"""The covariance of a table in the form that suits its shape, and regression on it."""
