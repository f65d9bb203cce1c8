"""Suggest how many features a panel needs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suffice.selection.search.feasible_set import FeasibleSet
from suffice.support.arrays import Array

Curve = Callable[[int], tuple[Any, Array]]

_FARTHEST = 100


def suggest_size(feasible: FeasibleSet, n_rows: int, curve: Curve) -> int:
    """Return the feasible size nearest to the knee of a curve, whether estimated or held out.

    ``curve(farthest)`` returns some sizes up to ``farthest``, and the share that each rebuilds.
    """
    return feasible.nearest_size(knee(*curve(horizon(feasible, n_rows))))


def horizon(feasible: FeasibleSet, n_rows: int) -> int:
    """How far to follow the curve before suggesting a size."""
    return max(1, len(feasible.forced), min(int(feasible.allowed.sum()), _FARTHEST, n_rows // 2))


def knee(sizes: np.ndarray, shares: Array) -> int:
    """Return the size that stands highest above the straight line from zero to the curve's end.

    Beyond it, features add less than the curve's features do on average.
    """
    return int(sizes[np.argmax(np.round(shares - max(shares[-1], 0) * sizes / sizes[-1], 9))])


def left_out(shares: Array, dimensions: np.ndarray, n_rows: int) -> Array:
    """Turn training shares into estimates for new rows, by generalised cross-validation."""
    freedom = np.maximum(n_rows - 1 - dimensions, 1) / max(n_rows - 1, 1)
    return 1 - (1 - shares) / freedom**2
