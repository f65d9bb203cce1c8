"""The types of the public arguments, and checks of what users give."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from suffice.support.arrays import Array
from suffice.support.errors import InputError


class Splitter(Protocol):
    """One of scikit-learn's cross-validators."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterable[tuple[Any, Any]]: ...


Key = Hashable
"""A column's label or position, or the name of a group."""
Keys = Key | Iterable[Key] | None
"""One key or several, or a boolean for each column."""
Groups = Mapping[str, Iterable[Key]] | Sequence[Iterable[Key]]
"""Sets of columns, with or without names."""
Costs = Mapping[Key, float] | Sequence[float] | None
"""The cost of each feature that is named, or of each column in turn."""
Prerequisites = Mapping[Any, Keys] | None
"""For a feature, those that must be shown before it."""
Missing = Mapping[Key, Hashable | Iterable[Hashable]] | None
"""For a column, or "*" for all, the value or values that stand for a gap."""
Label = Hashable
"""A class of the target."""
Shares = float | Mapping[Label, float]
"""One share of the rows, or one for each decision that is named."""
ScoringArgument = str | Callable[..., float] | None
"""The name of a measure, or a scorer of an estimator, X and y."""
Folds = int | Splitter | Iterable[tuple[Any, Any]] | None
"""A number of folds, a splitter, or the training and the test positions of each split."""
EncoderArgument = str | os.PathLike[str] | Callable[[Any], Any]
"""A pretrained model's name or folder, or a function from a batch of patches to their vectors."""
Seed = int | np.random.RandomState | np.random.Generator | None


class Predicts(Protocol):
    """A fitted estimator."""

    def predict(self, X: Any, /) -> Any: ...


Model = Predicts | Callable[[Any], Any]
"""A user's fitted model, or a function from rows to its outputs."""


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    if not (isinstance(value, str | Real) and value in choices):
        raise InputError(f"{name} is {value!r}. Give one of {', '.join(map(repr, choices))}.")


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """Return ``value``, or raise unless it is a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        bounds = f", {least} or more" if most == math.inf else f" from {least} to {most:,}"
        raise InputError(f"{name} is {value!r}. Give a whole number{bounds}.")
    return int(value)


def check_number(
    name: str,
    value: Any,
    *,
    zero: bool = False,
    below: float = math.inf,
    most: float = math.inf,
    like: float = 0.9,
) -> float:
    """Return ``value``, or raise unless it is a finite number above 0, or ``zero`` if allowed.

    It must also be less than ``below``, and no more than ``most``. A share may be ``like`` this.
    """
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not ((number > 0 or (zero and number == 0)) and number < below and number <= most):
        bounds = ", 0 or more" if zero else " above 0"
        bounds += f" and below {below:g}" if below < math.inf else ""
        bounds += f" and at most {most:g}" if most < math.inf else ""
        bounds += f", like {like}" if 1 in (below, most) else ""
        raise InputError(f"{name} is {value!r}. Give a number{bounds}.")
    return number


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return one weight a row, 1 by default, or raise unless they are finite and not negative."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.ma.asarray(sample_weight, dtype=np.float64).filled(np.nan)
    except (TypeError, ValueError):
        raise InputError("The row weights (sample_weight) must be numbers.") from None
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if not (usable := (weights >= 0) & (weights < np.inf)).all():
        row = int(usable.argmin())
        value = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(f"The weight of row {row + 1:,} is {value}. Give 0 or more.")
    if not weights.any():
        raise InputError("Every row's weight is zero. Give some a weight above zero.")
    return weights
