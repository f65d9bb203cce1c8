"""Iterative reweighting for the l2,1 penalty, which drives whole rows of a matrix to zero."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

Solve = Callable[[NDArray[Any]], NDArray[Any]]


def reweighting(coefficients: NDArray[Any]) -> NDArray[Any]:
    """The diagonal D for which tr(WᵀDW) has the gradient of the l2,1 norm at this W."""
    norms = np.linalg.norm(coefficients, axis=1)
    return 0.5 / np.maximum(norms, 1e-6 * (norms.max() or 1))


def ridge_solver(rows: NDArray[Any]) -> Callable[[NDArray[Any]], Solve]:
    """Return a function from a diagonal to a solver of (XᵀX + diagonal) z = b.

    With more columns than rows, Woodbury's identity keeps every matrix rows x rows.
    """
    n_rows, n_columns = rows.shape
    gram = rows.T @ rows if n_columns <= n_rows else None

    def with_diagonal(diagonal: NDArray[Any]) -> Solve:
        if gram is not None:
            factor = cho_factor(gram + np.diag(diagonal), check_finite=False)
            return lambda b: cho_solve(factor, b, check_finite=False)
        scaled = rows / diagonal
        inner = cho_factor(scaled @ rows.T + np.eye(n_rows), check_finite=False)
        return lambda b: b / diagonal[:, None] - scaled.T @ cho_solve(inner, scaled @ b)

    return with_diagonal
