"""95% intervals: from a standard error, or by resampling independent units of rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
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


def ratio_interval(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Return the interval of a ratio of independent shares, each given with its interval's ends.

    This is the method of variance estimates recovery (Donner and Zou, 2012).
    """

    def lowest(top: float, least: float, bottom: float, most: float) -> float:
        product, reach = top * bottom, least * (2 * top - least)
        root = math.sqrt(max(product**2 - reach * most * (2 * bottom - most), 0))
        return reach / (product + root) if reach > 0 else 0.0

    (top, top_low, top_high), (bottom, bottom_low, bottom_high) = first, second
    inverse = lowest(bottom, bottom_low, top, top_high)
    return lowest(top, top_low, bottom, bottom_high), 1 / inverse if inverse else math.nan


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
    statistics: Callable[[Array], Sequence[float]],
    units: Index,
    seed: int,
    size: float = np.inf,
    resamples: int | None = None,
) -> list[Interval]:
    """Return the percentile interval of each of ``statistics``, a function of one weight a row.

    Rows with the same label in ``units`` are drawn together. Resamples on which a statistic is
    NaN are left out of its interval. The bootstrap runs narrow on few units, or where a statistic
    rests on a smaller ``size``, so the intervals are stretched to the width of Student's.
    """
    labels, unit = np.unique(units, return_inverse=True)
    rng, count = np.random.default_rng(seed), len(labels)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count)
        for _ in range(resamples or _RESAMPLES)
    )
    values = np.array([statistics(times[unit].astype(np.float64)) for times in draws])
    freedom = max(min(count, size) - 1, 1)
    stretch = t_margin(np.sqrt(1 + 1 / freedom), int(freedom)) / special.ndtri(1 - _TAIL)
    centres = statistics(np.ones(len(unit)))
    return [
        stretched(_middle(column[~np.isnan(column)]), centre, stretch)
        for column, centre in zip(values.T, centres, strict=True)
    ]


def stretched(interval: Interval, centre: float, factor: float) -> Interval:
    """Move both ends of an interval this many times as far from ``centre``."""
    low, high = (float(centre + factor * (end - centre)) for end in interval)
    return min(low, interval[0]), max(high, interval[1])


def auroc_interval(area: float, sizes: Sequence[tuple[float, float]]) -> Interval:
    """Return Newcombe's score interval for a mean of AUROCs, which suits a handful of cases.

    ``sizes`` has the number of rows in each class, and outside it. The variance is Hanley and
    McNeil's, taken at the end of the interval, and so it does not vanish at an AUROC of 1.
    """
    ends = np.linspace(0, 1, 2001)
    shape = (1 - ends) / (2 - ends) + ends / (1 + ends)
    variance = sum((1 + ((m + n) / 2 - 1) * shape) / (m * n) for m, n in sizes) / len(sizes) ** 2
    margin = special.ndtri(1 - _TAIL) * np.sqrt(ends * (1 - ends) * variance)
    within = np.r_[ends[np.abs(ends - area) <= margin], area]
    return float(within.min()), float(within.max())


def correlation_time(series: NDArray[Any]) -> int:
    """Count the successive rows that are worth one independent row, in the slowest column.

    This is 1 plus twice the sum of the autocorrelations, up to the first that is negligible.
    """
    centred = series - series.mean(axis=0) if len(series) else series
    if not (centred := centred[:, centred.any(axis=0)]).size:
        return 1
    spectrum = np.abs(np.fft.rfft(centred, 2 * len(centred), axis=0)) ** 2
    products = np.fft.irfft(spectrum, axis=0)[: len(centred)]
    correlations = products[1:] / products[0]
    counted = np.logical_and.accumulate(correlations > max(0.05, 2.5 / np.sqrt(len(centred))))
    return round(float((1 + 2 * (correlations * counted).sum(axis=0)).max()))


def _middle(values: Array) -> Interval:
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]).tolist() if len(values) else [np.nan] * 2
    return low, high
