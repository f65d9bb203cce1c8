"""Check the settings and the input size of the selectors that hold all rows as a dense matrix."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from suffice.data.errors import InputError

MOST_DENSE_VALUES = 500_000_000


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    if not (np.isscalar(value) and value in choices):
        raise InputError(f"{name} is {value!r}. Give one of {', '.join(map(repr, choices))}.")


def check_count(name: str, value: Any) -> None:
    """Raise unless ``value`` is a whole number, 1 or more."""
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
        raise InputError(f"{name} is {value!r}. Give a whole number, 1 or more.")


def check_number(name: str, value: Any, *, zero: bool = False, most: float = np.inf) -> None:
    """Raise unless ``value`` is finite, positive or else ``zero``, and at most ``most``."""
    finite = isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))
    if not finite or not 0 <= value <= most or (value == 0 and not zero):
        bounds = ("0 or more" if zero else "above 0") + (f", up to {most}" if most < np.inf else "")
        raise InputError(f"{name} is {value!r}. Give a number, {bounds}.")


def check_dense_size(method: str, n_rows: int, width: int, least_rows: int = 1) -> None:
    """Refuse too few rows, or a table that is too large to hold densely."""
    if n_rows < least_rows:
        raise InputError(f"{method} needs {least_rows} rows or more, but n_samples={n_rows}.")
    if n_rows * width > MOST_DENSE_VALUES:
        raise InputError(
            f"{method} holds the table densely, and {n_rows:,} x {width:,} is more than "
            f"{MOST_DENSE_VALUES:,} values. Fit on a sample of the rows."
        )
