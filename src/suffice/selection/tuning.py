"""Choose a selector's setting by how well its columns rebuild validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from suffice.data.splits import Dependence
from suffice.selection.covariance.ridge import Ridge, fit_ridge
from suffice.selection.scoring import ScaledRows
from suffice.support.arrays import Array, Index
from suffice.support.errors import notify

LEAST_ROWS = 10
"""With fewer rows than this, none are held out."""


def split_rows(rows: ScaledRows, share: float) -> tuple[ScaledRows, Array]:
    """Return the rows to fit on, and the ``share`` of them that is held out."""
    dependence = rows.dependence or Dependence(len(rows.matrix))
    fitting, validation = dependence.holdout(share, rows.seed)
    fitted = replace(rows, matrix=rows.matrix[fitting], dependence=dependence[fitting])
    return fitted, rows.matrix[validation]


def ridge_on(rows: ScaledRows, features: Index) -> Ridge:
    """Regress all dimensions on those of some features."""
    matrix, dims = rows.matrix, np.flatnonzero(np.isin(rows.owner, features))
    covariance = (matrix[:, dims] - matrix[:, dims].mean(axis=0)).T @ matrix / len(matrix)
    importance = np.ones(len(rows.owner))
    return fit_ridge(dims, covariance, matrix.var(axis=0), importance, len(matrix), scaled=False)


def linear_error(rows: ScaledRows, features: Index, validation: Array) -> float:
    """The mean squared error with which these features rebuild the ``validation`` rows."""
    ridge, centred = ridge_on(rows, features), validation - rows.matrix.mean(axis=0)
    return float(np.mean((ridge.predict(centred[:, ridge.dims]) - centred) ** 2))


def tune(
    name: str,
    grid: Sequence[float],
    rows: ScaledRows,
    prepare: Callable[[ScaledRows, Array], Callable[[float], float]],
) -> float:
    """Return the value in ``grid`` with the least validation error. Ties go to the first.

    ``prepare(fitting, validation)`` does the work that all values share, and returns the function
    from a value to its error.
    """
    if len(rows.matrix) < LEAST_ROWS:
        notify(f"There are too few rows to tune {name} on, so it is {grid[0]:g}.")
        return grid[0]
    return min(grid, key=prepare(*split_rows(rows, 0.2)))
