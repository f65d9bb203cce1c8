"""95% intervals: from a standard error, or by resampling independent units of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from suffice.support.arrays import Array, Index

Interval = tuple[float, float]

_TAIL = 0.025
_RESAMPLES = 300


def t_margin(standard_error: Any, freedom: int) -> Any:
    """Return half the width of Student's interval, for one standard error or an array of them."""
    return special.stdtrit(freedom, 1 - _TAIL) * standard_error


def wilson_interval(share: float, size: float) -> Interval:
    """Return Wilson's interval for a share of ``size`` trials, which suits shares near 0 or 1."""
    pull = special.ndtri(1 - _TAIL) ** 2 / size
    middle, margin = share + pull / 2, np.sqrt(pull * (max(share - share**2, 0) + pull / 4))
    low, high = np.clip(np.array([middle - margin, middle + margin]) / (1 + pull), 0, 1).tolist()
    return low, high


def bootstrap_intervals(
    statistics: Callable[[Array], Sequence[float]], units: Index, seed: int
) -> list[Interval]:
    """Return the percentile interval of each of ``statistics``, a function of one weight a row.

    Rows with the same label in ``units`` are drawn together. Resamples on which a statistic is
    NaN are left out of its interval.
    """
    labels, unit = np.unique(units, return_inverse=True)
    rng, count = np.random.default_rng(seed), len(labels)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    values = np.array([statistics(times[unit].astype(np.float64)) for times in draws])
    return [_middle(column[~np.isnan(column)]) for column in values.T]


def _middle(values: Array) -> Interval:
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]).tolist() if len(values) else [np.nan] * 2
    return low, high
