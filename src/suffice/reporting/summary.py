"""A summary is a result as plain JSON types. Its figures are written alike everywhere."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Summary = dict[str, Any]


def with_record(summary: Summary, record: Callable[[], dict[str, Any]]) -> Summary:
    """Add the record of how a summary was made, unless it has one already."""
    return summary if summary.get("provenance") else summary | {"provenance": jsonable(record())}


def jsonable(value: Any) -> Any:
    """Return ``value`` as plain JSON types, with None for NaN and the infinities."""
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.name[0] != "_")
        value = {name: getattr(value, name) for name in names}
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share as a percentage."""
    return "n/a" if share is None else f"{round(share, digits + 2) + 0.0:.{digits}%}"


def bound_in_words(bound: float) -> str:
    """Write a guarantee's bound, which rounding to a tenth of a point could understate."""
    return f"{100 * bound:.3g}%"


def between(interval: list[float] | None, digits: int = 1) -> str:
    """Write an interval of shares."""
    return interval_text(interval, lambda end: percent(end, digits))


def interval_text(interval: Sequence[float | None] | None, write: Callable[[Any], str]) -> str:
    """Write an interval as "low to high", or as "n/a" unless both ends are known."""
    return " to ".join(map(write, interval)) if interval and None not in interval else "n/a"


def whole_percent(share: float | None) -> str:
    """Write a share in whole points."""
    return percent(share, 0)


def decimal(value: float | None) -> str:
    """Write a correlation or an alpha."""
    return "n/a" if value is None else f"{round(value, 2) + 0.0:.2f}"


def thousands(count: int) -> str:
    """Write a count."""
    return f"{count:,}"
