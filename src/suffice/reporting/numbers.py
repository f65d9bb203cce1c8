"""Write shares and intervals, alike in every report."""

from collections.abc import Callable, Sequence
from typing import Any


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share as a percentage."""
    return "n/a" if share is None else f"{round(share, digits + 2) + 0.0:.{digits}%}"


def between(interval: list[float] | None, digits: int = 1) -> str:
    """Write an interval of shares."""
    return interval_text(interval, lambda end: percent(end, digits))


def interval_text(interval: Sequence[float | None] | None, write: Callable[[Any], str]) -> str:
    """Write an interval as "low to high", or as "n/a" unless both ends are known."""
    return " to ".join(map(write, interval)) if interval and None not in interval else "n/a"
