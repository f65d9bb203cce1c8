"""What is to be predicted: its task, its classes and its values as numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, as_labels, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import as_table, as_vector, has_long_integers
from suffice.data.parsing.words import GAP_WORDS
from suffice.data.table import Dates, Labels, RawColumn, declared_categorical, read_vector
from suffice.support.checks import check_choice
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    counted,
    listing,
    notify,
    silenced,
    unknown_name,
)

Task = Literal["classification", "regression"]

# Whole numbers with no more distinct values than this are taken for class labels.
_MOST_CODED_CLASSES = 10
_MOST_CLASSES = 1000
_LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class Target:
    """A target's task and coding. ``positive`` indexes the class that risks refer to.

    ``classes`` holds the labels in the type that they came in, and is empty for regression.
    """

    column: Column
    classes: NDArray[Any]
    positive: int = -1

    @classmethod
    def infer(cls, y: Any, task: str = "auto", positive: Any = None) -> "Target":
        """Find the task unless it is given. ``positive`` names the class of interest.

        Classes of a categorical dtype are taken as they come. So are others, unless some are
        spellings of one another and two classes are left once those are merged.
        """
        check_choice("task", task, ("auto", "classification", "regression"))
        name, raw, vector = _read(y)
        declared = bool(declared_categorical(as_table(vector)))
        guess = partial(guess_column, name, raw, keep=True, gap_codes=())
        column = guess(categorical=declared and task != "regression", verbatim=True).as_numeric()
        if (
            column.kind == "numeric"
            and isinstance(raw, Labels)
            and len(np.unique(column.encode(raw))) < 2
        ):
            # Text such as 1.1 and 1.10 is two classes, though it is one number.
            column = guess(categorical=True)
        respelt = 1 < len(set(map(spelling, column.categories))) < len(column.categories)
        verbatim = declared or (column.kind == "categorical" and not respelt)
        codes = column.encode(raw)
        distinct = np.unique(codes[~np.isnan(codes)])
        if len(distinct) < 2:
            only = f"one class, {listing(column.decode(distinct))}" if len(distinct) else "no value"
            raise InputError(f"The target {name!r} has only {only}: there is nothing to predict.")
        whole = bool((distinct % 1 == 0).all())
        if task == "auto":
            few = len(distinct) <= (_MOST_CODED_CLASSES if whole else 2)
            labels = column.kind == "categorical" or declared or few or positive is not None
            task = "classification" if labels else "regression"
        if task == "regression":
            if column.kind == "categorical":
                raise InputError(
                    f"The target {name!r} holds words such as {listing(column.categories, 2)}, "
                    "so it cannot be a regression target."
                )
            if np.abs(distinct).max() > _LARGEST_VALUE:
                raise InputError(f"The target {name!r} has values too large to square. Rescale it.")
            return cls(column, np.array([]))
        sparse = not whole or len(distinct) > max(2 * _MOST_CODED_CLASSES, 0.9 * len(codes))
        if len(distinct) > _MOST_CLASSES or (sparse and len(distinct) > _MOST_CODED_CLASSES):
            raise InputError(
                f"Unknown label type: the target {name!r} has {len(distinct):,} distinct values, "
                "which looks continuous or like an identifier, not like classes."
            )
        found = guess(categorical=True, verbatim=verbatim).categories
        _check_types(name, raw)
        column = Column(name, "categorical", tuple(sorted(found)))
        classes = np.array(column.categories, dtype=object if has_long_integers(found) else None)
        if verbatim and not declared:
            _warn_of_lookalikes(name, column.categories)
        if isinstance(vector, np.ndarray) and vector.dtype.kind in "iuf":
            classes = classes.astype(vector.dtype)
        target = cls(column, classes, len(classes) - 1)
        return target if positive is None else cls(column, classes, target.class_index(positive))

    @property
    def task(self) -> Task:
        """``classification`` or ``regression``."""
        return "classification" if len(self.classes) else "regression"

    def class_index(self, label: Any) -> int:
        """Find a class by its label, or failing that by any spelling of it."""
        if isinstance(label, str) and label in self.column.categories:
            return self.column.categories.index(label)
        spellings = [spelling(value) for value in self.column.categories]
        if spelling(label) not in spellings:
            raise unknown_name(label, map(str, self.column.categories), "class")
        return spellings.index(spelling(label))

    def encode(self, y: Any) -> NDArray[np.float64]:
        """Turn y into class indices or numbers, with NaN for gaps."""
        return self.column.encode(_read(y)[1])

    def encode_to_score(self, y: Any, hint: str = "") -> NDArray[np.float64]:
        """Like ``encode``, but a new class is -1, which no prediction equals, and not a gap."""
        raw = _read(y)[1]
        if self.task == "regression" or not (unseen := self.column.unseen(raw)):
            return self.column.encode(raw)
        notify(
            f"The target has classes that fitting did not see, {listing(unseen)}, in "
            f"{counted(unseen.total(), 'row')}, which count as wrong.{hint}"
        )
        labels = as_labels(raw)
        new = np.array([*(value in unseen for value in labels.values), False])[labels.index]
        with silenced(UnseenCategories):
            return np.where(new, -1, self.column.encode(raw))


def _read(y: Any) -> tuple[str, RawColumn, Any]:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = as_vector(y, "The target")
    return str(getattr(y, "name", None) or "y"), read_vector(y), y


def _check_types(name: str, raw: RawColumn) -> None:
    labels = raw.values if isinstance(raw, Labels) else []
    numbers = [isinstance(label, Real | np.bool_) for label in labels]
    if any(numbers) and not all(numbers):
        raise InputError(f"The target {name!r} mixes numbers and text. Convert it to one type.")
    if isinstance(raw, Dates) or not (all(numbers) or all(isinstance(v, str) for v in labels)):
        notify(f"The classes of {name!r} are neither text nor numbers, so they come back as text.")


def _warn_of_lookalikes(name: str, classes: Sequence[Any]) -> None:
    counts = Counter(map(spelling, classes))
    if odd := [c for c in classes if counts[spelling(c)] > 1 or spelling(c) in GAP_WORDS]:
        notify(
            f"In the target {name!r}, {listing(odd)} count as classes of their own. If they are "
            "other spellings or gaps, correct them."
        )
