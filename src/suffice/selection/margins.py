"""A 95% interval for each rebuilt value, which widens in rows that lack some chosen columns."""

from typing import Any

import numpy as np

from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.ridge import Ridge
from suffice.support.arrays import Array
from suffice.support.errors import InputError
from suffice.support.intervals import t_margin


def margins(ridge: Ridge, error_variance: Array, count: int, chosen: Array) -> Array:
    """Return half the width of the interval of each dimension, in each row of ``chosen``."""
    patterns, pattern = np.unique(np.isnan(chosen), axis=0, return_inverse=True)
    variances = np.tile(error_variance, (len(patterns), 1))
    for variance, absent in zip(variances, patterns, strict=True):
        weights, precision = ridge.weights[absent], ridge.precision[np.ix_(absent, absent)]
        variance += np.einsum("kd,kd->d", weights, np.linalg.solve(precision, weights))
    return t_margin(np.sqrt(variances), max(count - 1 - len(ridge.dims), 1))[pattern]


def column_margins(panel: PanelSelector, X: Any) -> dict[str, Array]:
    """Return the margins of each numeric column that is rebuilt from the chosen columns of X."""
    if not isinstance(panel, ColumnSelector) or not hasattr(panel, "error_variance_"):
        raise InputError(
            "--intervals (intervals=) needs a panel from the greedy search of this release. "
            "Select again, with --grow to keep its columns."
        )
    found = margins(panel.ridge_, panel.error_variance_, panel.n_samples_seen_, panel._chosen(X)[1])
    columns = (panel.schema_.columns[j] for j in panel.parts_.table.owner)
    return {c.name: found[:, dim] for dim, c in enumerate(columns) if c.kind == "numeric"}
