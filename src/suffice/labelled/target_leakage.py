"""Find the columns that restate the target, as those do that are filled in after the outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.schema import Schema
from suffice.data.splits import Dependence
from suffice.labelled.rows import Rows
from suffice.support.arrays import Array, Index
from suffice.support.errors import listing, notify

_MOST_ROWS, _LEAST_ROWS, _LEAST_REPEATS = 5000, 40, 8
# The share of the variance that a copy explains: of classes, and of a number's ranks.
_COPY_OF_CLASSES, _COPY_OF_NUMBER = 0.97, 0.999
_TELLING_GAPS = 0.1


def warn_of_restatements(names: list[str]) -> None:
    """Point out copies of the target that cannot be set aside."""
    if names:
        notify(
            f"{listing(names)} all but restates the target. If it is not known beforehand, leave "
            "it out with --ignore (ignore=)."
        )


def find_restatements(
    rows: Rows, schema: Schema, dependence: Dependence, is_regression: bool
) -> list[str]:
    """Look at each column of a table alone. Gaps that say much of the target get a notice."""
    if len(rows) < _LEAST_ROWS:
        return []
    drawn = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    rows, units = rows[drawn], np.unique(dependence.units[drawn], return_inverse=True)[1]
    target: NDArray[Any] = _ranks(rows.codes)[:, None] if is_regression else rows.labels
    copies, telling = [], []
    for values, j in zip(rows.values.T, schema.usable, strict=True):
        column, gaps = schema.columns[j], np.isnan(values)
        by_gaps = _share_explained(gaps.astype(np.intp), target, units) if gaps.any() else 0
        if is_regression:
            is_copy = _copies_number(column, values, target[:, 0])
        else:
            is_copy = by_gaps > _COPY_OF_CLASSES or _copies_classes(column, values, target, units)
        if is_copy:
            copies.append(column.name)
        elif by_gaps > _TELLING_GAPS:
            telling.append(column.name)
    if telling:
        notify(
            f"The gaps in {listing(telling)} alone predict over {_TELLING_GAPS:.0%} of the "
            "target's variance. Check that they do not arise after the outcome."
        )
    return copies


def _copies_number(column: Column, values: NDArray[Any], ranks: Array) -> bool:
    """Whether a column is the target in another unit or on another scale, wherever it is filled."""
    filled = ~np.isnan(values)
    if column.kind == "categorical" or 2 * filled.sum() < len(values):
        return False
    own, other = _ranks(values[filled]), _ranks(ranks[filled])
    return bool(own.any() and other.any() and np.corrcoef(own, other)[0, 1] ** 2 > _COPY_OF_NUMBER)


def _copies_classes(column: Column, values: NDArray[Any], labels: Array, units: Index) -> bool:
    """Whether a column renames the classes, is blank or zero for just one, or is one with noise.

    A measurement whose cut-off gives the class is as often a cause as a copy, so it is none.
    """
    _, cells, counts = np.unique(values, return_inverse=True, return_counts=True)
    if column.kind == "categorical" or len(counts) <= labels.shape[1] + 1:
        return _share_explained(cells, labels, units) > _COPY_OF_CLASSES
    if counts.max() >= _LEAST_REPEATS:
        usual = (cells == counts.argmax()).astype(np.intp)
        if _share_explained(usual, labels, units) > _COPY_OF_CLASSES:
            return True
    numbers = np.nan_to_num(values.astype(np.float64)).clip(-1e100, 1e100)[:, None]
    two = labels.shape[1] == 2
    return two and _share_explained(labels.argmax(axis=1), numbers, units) > _COPY_OF_CLASSES


def _ranks(values: NDArray[np.floating]) -> Array:
    return np.searchsorted(np.sort(values), values) / len(values)


def _share_explained(cells: Index, target: NDArray[np.floating], units: Index) -> float:
    """Return the R² of predicting each row by the mean of the other units' rows in its cell."""
    centred = target - target.mean(axis=0)
    own: Any = slice(None)
    if units.max() + 1 < len(units):
        own = np.unique(cells * (units.max() + 1) + units, return_inverse=True)[1]

    def of_others(amounts: Array) -> Array:
        mine = amounts if isinstance(own, slice) else np.bincount(own, amounts)[own]
        return np.bincount(cells, amounts)[cells] - mine

    counts = np.maximum(of_others(np.ones(len(cells))), 1)
    errors = sum(((level - of_others(level) / counts) ** 2).sum() for level in centred.T)
    total = (centred**2).sum()
    return float(1 - errors / total) if total > 0 else 0.0
