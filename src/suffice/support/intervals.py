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
    # Rounding would leave a share of exactly 0 or 1 just outside its own interval.
    return min(low, share), max(high, share)


def share_interval(hits: Array, weights: Array, units: Index) -> Interval:
    """Return Wilson's interval for the weighted share of ``hits``, or NaN if there are no rows.

    Rows with the same label in ``units`` may resemble one another.
    """
    if len(hits) == 0:
        return np.nan, np.nan
    share = float(np.average(hits, weights=weights))
    return wilson_interval(share, effective_size(hits, weights, units))


def effective_size(hits: Array, weights: Array, units: Index) -> float:
    """Count the independent rows that would measure the share of ``hits`` as precisely.

    For a share p, this is p(1 - p) divided by the variance of p, estimated between units. It is
    capped at Kish's effective sample size. One unit of all hits and one of all misses are added
    first, because a share near 0 or 1 would otherwise hide any correlation within units.
    """
    unit, weights = np.unique(units, return_inverse=True)[1], weights / weights.sum()
    totals = np.bincount(unit, weights)
    typical = totals @ totals
    found = np.r_[np.bincount(unit, weights * hits), typical, 0]
    totals = np.r_[totals, typical, typical]
    share = found.sum() / totals.sum()
    variance = ((found - share * totals) ** 2).sum() / totals.sum() ** 2
    size = share * (1 - share) / variance / totals.sum()  # The added units are not counted.
    return float(min(size, 1 / (weights @ weights)))


def mean_interval(values: Array, weights: Array, units: Index) -> Interval:
    """Return Student's interval for a weighted mean, or NaN with fewer than two ``units``."""
    if (count := len(np.unique(units))) < 2:
        return np.nan, np.nan
    mean = float(np.average(values, weights=weights))
    margin = float(t_margin(np.sqrt(mean_variance(values, weights, units)), count - 1))
    return mean - margin, mean + margin


def mean_variance(values: Array, weights: Array, units: Index) -> float:
    """Estimate the variance of a weighted mean from the spread between two or more ``units``."""
    unit, weights = np.unique(units, return_inverse=True)[1], weights / weights.sum()
    deviations = np.bincount(unit, weights * (values - values @ weights))
    return float(deviations @ deviations * len(deviations) / (len(deviations) - 1))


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
