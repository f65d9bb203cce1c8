"""Reduce an argument to plain values. No object's own ``repr`` is used, since it may be private."""

import inspect
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.data.containers import is_pandas, is_series

_MOST_VALUES = 300


def literal(value: Any) -> Any:
    """Return ``value`` as a few numbers, texts, lists and dicts, or raise ValueError."""
    room = _MOST_VALUES

    def plain(item: Any) -> Any:
        nonlocal room
        if isinstance(item, np.generic):
            item = item.item()
        if isinstance(item, str | os.PathLike):
            return str(item)
        if item is None or type(item) in (bool, int, float):
            return item
        kinds = Mapping | list | tuple | set | frozenset | range
        sized = isinstance(item, kinds) or is_series(item) or getattr(item, "ndim", 0) == 1
        if not sized or (room := room - len(item)) < 0:
            raise ValueError("The value is too large, or is not plain.")
        if isinstance(item, Mapping) or (is_pandas(item) and item.index.dtype.kind != "i"):
            return {plain(key): plain(part) for key, part in item.items()}
        parts = [*map(plain, item)]
        if isinstance(item, set | frozenset):
            return sorted(parts, key=str)  # A set's own order differs from one process to the next.
        return tuple(parts) if isinstance(item, tuple) else parts

    return plain(value)


def is_default(value: Any, parameter: inspect.Parameter | None) -> bool:
    """Whether ``value`` is what the parameter has if it is left out."""
    if parameter is None:
        return False
    alike = type(value) is type(parameter.default) and isinstance(value, str | int | float | None)
    return alike and value == parameter.default


def type_name(value: Any) -> str:
    """Name a function, or else the class of an object."""
    return f"function {value.__name__}" if inspect.isroutine(value) else type(value).__name__
