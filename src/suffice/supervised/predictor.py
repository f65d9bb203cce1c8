"""The model that predicts from a subset, and from each of its rivals."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import Boosted, TreeSettings
from suffice.boosting.forest import Forest
from suffice.supervised.search.problem import TreeRows
from suffice.support.arrays import Array

_TREES = TreeSettings(learning_rate=0.1, patience=15, smoothing=20, tolerance=0.0005)
# A round has a tree for each class, so many classes take fewer, longer steps.
_TREES_OF_MANY_CLASSES = replace(_TREES, learning_rate=0.2, patience=8)
_VALIDATION_ROWS, _MOST_FITS = 1000, 3


def fit_boosters(rows: TreeRows, features: Iterable[int], seed: int) -> list[Boosted]:
    """Fit boosted trees on some features. A small table gets several fits, to average.

    Each stops early on another fold, so that together they learn from every row.
    """
    count = int(np.clip(len(rows) // (2 * _VALIDATION_ROWS), 5, 20))
    trees = _TREES_OF_MANY_CLASSES if rows.target.shape[1:] > (3,) else _TREES
    splits = rows.folds(count, seed, _VALIDATION_ROWS)[:_MOST_FITS]
    return [rows.boost(features, split, trees, seed) for split in splits]


def mean_prediction(fits: Sequence[Boosted | Forest], values: NDArray[np.floating]) -> Array:
    """Average class probabilities or means."""
    return np.mean([fit.predict(values) for fit in fits], axis=0)
