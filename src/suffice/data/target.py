"""What is to be predicted: its task, its classes and its values as numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, as_labels, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import as_table, is_frame, is_pandas, is_series
from suffice.data.table import RawColumn, Table, declared_categorical, read_vector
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
        """Find the task unless it is given. ``positive`` names the class of interest."""
        check_choice("task", task, ("auto", "classification", "regression"))
        name, raw, vector = _read(y)
        column = guess_column(name, raw, categorical=False, keep=True, gap_codes=()).as_numeric()
        codes = column.encode(raw)
        distinct = np.unique(codes[~np.isnan(codes)])
        if len(distinct) < 2:
            found = (
                f"one class, {listing(column.decode(distinct))}" if len(distinct) else "no value"
            )
            raise InputError(f"The target {name!r} has only {found}: there is nothing to predict.")
        whole = bool((distinct % 1 == 0).all())
        if task == "auto":
            declared = declared_categorical(as_table(vector))
            few = len(distinct) <= (_MOST_CODED_CLASSES if whole else 2)
            labels = column.kind == "categorical" or declared or few or positive is not None
            task = "classification" if labels else "regression"
        if task == "regression":
            if column.kind == "categorical":
                raise InputError(
                    f"The target {name!r} holds words such as {listing(column.categories, 2)}, "
                    "so it cannot be a regression target."
                )
            return cls(column, np.array([]))
        sparse = not whole or len(distinct) > max(2 * _MOST_CODED_CLASSES, 0.9 * len(codes))
        if len(distinct) > _MOST_CLASSES or (sparse and len(distinct) > _MOST_CODED_CLASSES):
            raise InputError(
                f"Unknown label type: the target {name!r} has {len(distinct):,} distinct values, "
                "which looks continuous or like an identifier, not like classes."
            )
        column = guess_column(name, raw, categorical=True, keep=True, gap_codes=())
        classes = np.array(sorted(column.categories))
        if isinstance(vector, np.ndarray) and vector.dtype.kind in "iuf":
            classes = classes.astype(vector.dtype)
        column = Column(name, "categorical", tuple(sorted(column.categories)))
        target = cls(column, classes, len(classes) - 1)
        return target if positive is None else cls(column, classes, target.class_index(positive))

    @property
    def task(self) -> Task:
        """``classification`` or ``regression``."""
        return "classification" if len(self.classes) else "regression"

    def class_index(self, label: Any) -> int:
        """Find a class by its label, in any spelling."""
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
    if is_frame(y) and y.shape[1] == 1:
        y = y.iloc[:, 0] if is_pandas(y) else y[Table(y).names[0]]
    elif not is_series(y):
        y = np.asarray(y)
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
    if len(y.shape) != 1:
        raise InputError(f"The target has shape {y.shape}. Give one value a row.")
    return str(getattr(y, "name", None) or "y"), read_vector(y), y
