"""Figures and their intervals as rounded JSON values, with None for what is unknown."""

from typing import Any

import numpy as np

from suffice.reporting.summary import Summary
from suffice.selection.evaluation.result import Shares


def figure(shares: Shares | None, i: int, value: str, interval: str | None = None) -> Summary:
    """Give the ``i``th of ``shares`` and its interval under these keys."""
    interval = interval or f"{value}_interval"
    if shares is None:
        return {value: None, interval: None}
    return {value: number(shares.value[i]), interval: pair(shares.interval[i])}


def pair(ends: Any) -> list[float] | None:
    """Round the ends of an interval."""
    low, high = number(ends[0]), number(ends[1])
    return None if low is None or high is None else [low, high]


def number(value: Any) -> float | None:
    """Round a figure."""
    return round(float(value), 6) + 0.0 if abs(value) < np.inf else None
