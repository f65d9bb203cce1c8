"""A summary is a result as plain JSON types. The terminal, the page and the charts read it."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

Summary = dict[str, Any]


def with_record(summary: Summary, record: Callable[[], dict[str, Any]]) -> Summary:
    """Add the record of how a summary was made, unless it has one already."""
    return summary if summary.get("provenance") else summary | {"provenance": jsonable(record())}


def describe_target(target: Any, about: str, positive: Any = None) -> Summary:
    """Give the keys that describe a ``Target``. ``about`` is "labels" or "model".

    ``positive`` is the estimator's argument.
    """
    classes = target.classes.tolist()
    return {
        "task": target.task,
        "target": target.column.name,
        "positive": target.class_of_interest(positive),
        "metric": "auroc" if classes else "r2",
        "about": about,
    }


def jsonable(value: Any) -> Any:
    """Return ``value`` as plain JSON types, with None for NaN and the infinities."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
