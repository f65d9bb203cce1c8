"""95% intervals: from a standard error, or by resampling independent units of rows."""

from collections.abc import Callable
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


def bootstrap_interval(statistic: Callable[[Array], float], units: Index, seed: int) -> Interval:
    """Return the percentile interval of ``statistic``, a function of one weight a row.

    Rows with the same label in ``units`` are drawn together. Resamples on which the statistic
    is NaN are left out.
    """
    labels, unit = np.unique(units, return_inverse=True)
    rng, count = np.random.default_rng(seed), len(labels)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    values = np.array([statistic(times[unit].astype(np.float64)) for times in draws])
    if np.isnan(values).all():
        return np.nan, np.nan
    low, high = np.nanquantile(values, [_TAIL, 1 - _TAIL]).tolist()
    return low, high
