"""Warn of a column that restates the target, or whose gaps predict it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.supervised.labelled import LabelledData
from suffice.support.errors import notify

_MOST_ROWS, _LEAST_ROWS = 5000, 40


def warn_of_target_leakage(dataset: LabelledData[Any]) -> None:
    """Look at each column of a table alone."""
    if (schema := dataset.table_schema) is None or len(dataset.rows) < _LEAST_ROWS:
        return
    rows = dataset.rows[np.random.default_rng(0).permutation(len(dataset.rows))[:_MOST_ROWS]]
    target = _ranks(rows.codes)[:, None] if dataset.is_regression else rows.labels
    for values, j in zip(rows.values.T, schema.usable, strict=True):
        column = schema.columns[j]
        gaps = np.isnan(values)
        if column.kind == "categorical" or len(np.unique(values)) <= 32:
            cells = np.unique(values, return_inverse=True)[1]
        else:
            cells = (_ranks(values) * min(256, len(rows) // 8)).astype(int)
        if _share_explained(cells, target) > 0.97:
            notify(
                f"Column {column.name!r} all but restates the target. If it is not known "
                "beforehand, leave it out with --ignore (ignore=)."
            )
        elif gaps.any() and (share := _share_explained(gaps.astype(int), target)) > 0.1:
            notify(
                f"The gaps in column {column.name!r} alone predict {share:.0%} of the target's "
                "variance. Check that they do not arise after the outcome."
            )


def _ranks(values: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.searchsorted(np.sort(values), values) / len(values)


def _share_explained(cells: NDArray[np.integer], target: NDArray[np.floating]) -> float:
    """Return the R² of predicting each row by the mean of the other rows in its cell."""
    centred = target - target.mean(axis=0)
    sums = np.stack([np.bincount(cells, level) for level in centred.T], axis=1)
    others = (sums[cells] - centred) / np.maximum(np.bincount(cells)[cells] - 1, 1)[:, None]
    total = (centred**2).sum()
    return float(1 - ((centred - others) ** 2).sum() / total) if total > 0 else 0.0
