"""Settle whether a target's whole numbers are amounts or the codes of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import as_table, as_vector
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.splits import Dependence
from suffice.data.table import declared_categorical
from suffice.labelled.target import Target
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, notify, silenced

_FEWEST_VALUES, _MOST_VALUES, _ROWS_A_CLASS = 4, 100, 8
_MOST_ROWS, _MOST_CELLS, _BEST_INPUTS, _MOST_LEVELS = 5000, 5_000_000, 8, 8
# The share of what the values say about the features that a smooth trend in them must keep.
_ORDERED, _UNORDERED, _DOUBTFUL = 0.85, 0.4, 0.65
# Classes that set a feature this far apart are told apart well, whether or not they have an order.
_SEPARATED = 0.85
_CLEAR_Z = 2.5


def with_settled_task(
    target: Target, y: Any, values: NDArray[Any], schema: Schema, keys: RowKeys
) -> Target:
    """Overrule the guess from the number of values, where held-out rows clearly contradict it.

    ``values`` has the usable columns of the ``schema``, with a row for each of y.
    """
    with silenced():
        codes = target.encode(y)
    if target.column.kind == "date" or declared_categorical(as_table(as_vector(y, "y"))):
        return target
    rows = np.flatnonzero(~np.isnan(codes))
    numbers = np.unique(codes[rows]) if target.task == "regression" else target.classes
    if numbers.dtype.kind not in "iuf" or (numbers % 1).any() or len(codes) != len(values):
        return target
    if not _FEWEST_VALUES <= len(numbers) <= min(_MOST_VALUES, len(rows) / _ROWS_A_CLASS):
        return target
    most = min(_MOST_ROWS, max(_MOST_CELLS // values.shape[1], 500))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    ranks = np.unique(codes[rows], return_inverse=True)[1]
    dependence = keys.dependence(len(codes))[rows]
    by_value, by_trend, separation = _gains(
        standardised_terms(values[rows], schema), ranks, dependence
    )
    name, share = target.column.name, by_trend.sum() / max(by_value.sum(), 1e-12)
    if target.task == "classification":
        if not (_is_clear(by_trend) and share >= _ORDERED and separation < _SEPARATED):
            return target
        task, other, meaning = "regression", "classification", "amounts, since their order helps"
    elif not _is_clear(by_value - by_trend) or not _is_clear(by_value) or share >= _DOUBTFUL:
        return target
    elif share <= _UNORDERED:
        task, other, meaning = "classification", "regression", "codes, since their order is no help"
    elif np.ptp(numbers) < 1.5 * len(numbers):  # Amounts leave few whole numbers out.
        return target
    else:
        raise InputError(
            f"The {len(numbers)} values of the target {name!r} may be amounts or the codes of "
            "classes. Say which with --task regression or --task classification (task=)."
        )
    notify(
        f"Took the values of {name!r} for {meaning} on held-out rows. --task {other} (task=) "
        "overrules that."
    )
    with silenced():
        return Target.infer(y, task, name=name)


def standardised_terms(values: NDArray[Any], schema: Schema) -> Array:
    """Standardise each number's rank and its distance from the middle, and common categories."""
    parts: list[NDArray[Any]] = []
    for column, j in zip(values.T, schema.usable, strict=True):
        if schema.columns[j].kind == "categorical":
            levels, counts = np.unique(column, return_counts=True)
            parts += [column == level for level in levels[np.argsort(-counts)[:_MOST_LEVELS]]]
        else:
            ordered = np.sort(column)
            middle = np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")
            parts += [middle, np.abs(middle - len(column))]
    inputs = np.array(parts, dtype=np.float64).T
    return (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-12)


def _gains(inputs: Array, ranks: Index, dependence: Dependence) -> tuple[Array, Array, float]:
    """Predict the most telling inputs from each value alone, and from a trend in the values.

    Returns each held-out row's fall in squared error by either, and the best input's R² by value.
    """
    count = ranks.max() + 1
    free = np.eye(count)[ranks]
    trend = np.vander((ranks - ranks.mean()) / ranks.std(), 2 + int(count >= 8) + int(count >= 20))
    gains, separation = np.zeros((2, len(ranks))), 0.0
    for fit, held in dependence.folds(4, 0, ranks):
        centred = inputs - inputs[fit].mean(axis=0)
        designs = free, trend
        weights = [
            np.linalg.solve(d[fit].T @ d[fit] + np.eye(d.shape[1]), d[fit].T @ centred[fit])
            for d in designs
        ]
        # Mallows's correction keeps the many free means from favouring noise.
        explained = np.max(
            [
                ((d[fit] @ w) ** 2).sum(axis=0) - 2 * len(w)
                for d, w in zip(designs, weights, strict=True)
            ],
            axis=0,
        )
        best = np.argsort(-explained)[:_BEST_INPUTS]
        best = best[explained[best] >= min(explained[best[0]], 0.1 * explained[best[0]])]
        separation = max(separation, explained[best[0]] / len(fit))
        for gain, design, w in zip(gains, designs, weights, strict=True):
            truth = centred[held][:, best]
            gain[held] = (truth**2 - (truth - design[held] @ w[:, best]) ** 2).sum(axis=1)
    return gains[0], gains[1], separation


def _is_clear(gains: Array) -> bool:
    return bool(gains.mean() > _CLEAR_Z * gains.std() / np.sqrt(len(gains)))
