"""Cut numbers or dates into a few bands of about equal size, with round edges."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from suffice.data.table import to_datetimes
from suffice.support.arrays import Array

_MOST_BANDS, _ROWS_A_BAND, _LEAST_ROWS = 5, 50, 10
# An edge may move by this share of a band's rows to reach a rounder number.
_LEEWAY = 0.35


def band_edges(values: Array, dates: bool = False) -> list[float]:
    """Return the lower edge of every band but the first. Dates are days since 1970.

    The edges are placed from the lowest up, and each aims at an equal split of the remaining rows.
    A very common value, such as zero, therefore takes one band and not several.
    """
    rest, edges = np.sort(values), list[float]()
    while True:
        by_size = max(len(rest) // _ROWS_A_BAND, 1 if edges else 2)
        bands = min(_MOST_BANDS - len(edges), by_size)
        cuts = np.flatnonzero(rest[1:] > rest[:-1]) + 1
        cuts = cuts[(cuts >= _LEAST_ROWS) & (cuts <= len(rest) - _LEAST_ROWS)]
        if bands < 2 or len(cuts) == 0:
            return edges
        distance = abs(cuts - len(rest) / bands)
        near = cuts[distance <= max(_LEEWAY * len(rest) / bands, distance.min())]
        low, high, ideal = rest[near[0] - 1], rest[near[-1]], rest[cuts[distance.argmin()]]
        rounded = _round_dates(ideal) if dates else _round_numbers(ideal, max(-low, high))
        edges.append(next((edge for edge in rounded if low < edge <= high), float(ideal)))
        rest = rest[rest >= edges[-1]]


def _round_numbers(value: float, largest: float) -> Iterator[float]:
    """Yield the numbers on each side of ``value``, from the roundest to those of twelve digits."""
    top = math.ceil(math.log10(largest or 1))
    for exponent in range(top, top - 12, -1):
        # Fractions make three tenths 0.3, where floats would make it 0.30000000000000004.
        for step in Fraction(10) ** exponent, Fraction(10) ** exponent / 2:
            below = Fraction(value) // step * step
            yield from sorted([float(below), float(below + step)], key=lambda e: abs(e - value))


def _round_dates(days: float) -> Iterator[float]:
    """Yield the starts of the decade, year, quarter, month, day and hour on each side of a date."""
    for unit in "10Y", "Y", "3M", "M", "D", "h", "m":
        below = to_datetimes(np.array([days])).astype(f"M8[{unit}]")
        above = below + np.array(1, f"m8[{unit}]")
        starts = np.r_[below, above].astype("M8[s]").astype(np.int64) / 86_400
        yield from sorted(starts.tolist(), key=lambda start: abs(start - days))


def band_names(values: Array, edges: list[float], dates: bool = False) -> list[str]:
    """Name the bands that ``edges`` make. A band with one distinct value is named by that value."""
    whole = not dates and not (np.r_[values, edges] % 1).any()
    band, names = np.searchsorted(edges, values, side="right"), []
    below, above = ("before", "later") if dates else ("under", "over")
    for k, (low, high) in enumerate(zip([None, *edges], [*edges, None], strict=True)):
        inside = values[band == k]
        if inside.min() == inside.max():
            names.append(value_name(inside[0], dates))
        elif low is None:
            names.append("any value" if high is None else f"{below} {value_name(high, dates)}")
        elif high is None:
            names.append(f"{value_name(low, dates)} and {above}")
        else:
            end = value_name(high - 1) if whole else f"{below} {value_name(high, dates)}"
            names.append(f"{value_name(low, dates)} to {end}")
    return names


def value_name(value: float, dates: bool = False) -> str:
    """Write a number or a date in full. A year gets no comma."""
    if dates:
        return np.datetime_as_string(to_datetimes(np.array([value])), unit="auto")[0].item()
    return f"{value + 0.0:{',' if abs(value) >= 10_000 else ''}.15g}"
