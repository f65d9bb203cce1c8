"""What is to be predicted: its task, its classes, and the levels by which it is learned.

The levels of a classification are its classes. Those of a regression are knots along the
target's range: a value is shared between the two knots around it so that its mean is exact.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from suffice.data.column import Column, as_labels, spelling
from suffice.data.column_types import guess_column, is_like_the_others, with_found_codes
from suffice.data.containers import as_table, as_vector, has_long_integers
from suffice.data.parsing.words import yes_or_no
from suffice.data.privacy import private_knots
from suffice.data.table import Dates, Labels, RawColumn, declared_categorical, read_vector
from suffice.support.arguments import check_choice
from suffice.support.arrays import Array, Index
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    counted,
    listing,
    notify,
    silenced,
    unknown_name,
)

Task = Literal["classification", "regression", "survival", "several"]

# Whole numbers with no more distinct values than this are taken for class labels.
_MOST_CODED_CLASSES = 10
_MOST_CLASSES = 1000
_LARGEST_VALUE = 1e150
_KNOTS = 24


@dataclass(frozen=True)
class Target:
    """A target's task and coding. ``positive`` indexes the class that risks refer to.

    ``classes`` holds the labels in the type that they came in, and is empty for regression.
    """

    column: Column
    classes: NDArray[Any]
    positive: int = -1

    @classmethod
    def infer(cls, y: Any, task: str = "auto", positive: Any = None, name: Any = None) -> "Target":
        """Find the task unless it is given. ``positive`` names the class of interest.

        Classes of a categorical dtype are taken as they come. Other values are read as a feature's
        are, so that spellings merge and codes such as -999 are gaps.
        """
        check_choice("task", task, ("auto", "classification", "regression"))
        own_name, raw, vector = read_values(y)
        name = str(name or own_name)
        declared = bool(declared_categorical(as_table(vector)))
        column = describe_values(name, raw, declared, task)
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
        found = column.categories or _coded_classes(column, raw)
        _check_types(name, raw)
        column = Column(name, "categorical", tuple(sorted(found)), gap_codes=column.gap_codes)
        classes = np.array(column.categories, dtype=object if has_long_integers(found) else None)
        if isinstance(vector, np.ndarray) and vector.dtype.kind in "iuf":
            classes = classes.astype(vector.dtype)
        return cls(column, classes).with_positive(positive)

    def with_positive(self, label: Any) -> "Target":
        """Name the positive class. By default it is the evident one, and else the last."""
        index = self._evident_positive() if label is None else self.class_index(label)
        return replace(self, positive=len(self.classes) - 1 if index is None else index)

    def class_of_interest(self, named: Any) -> Any:
        """Return the positive class's label, or None among several of which none was ``named``."""
        is_meant = len(self.classes) == 2 or (len(self.classes) > 2 and named is not None)
        return self.classes.tolist()[self.positive] if is_meant else None

    def check_positive(self, setting: str) -> None:
        """Raise unless the labels show which class is positive, on which this setting depends."""
        if self._evident_positive() != self.positive:
            raise InputError(
                f"The {setting} is about one class, and the labels {listing(self.classes)} do not "
                "show which. Name it with --positive (positive=) when fitting."
            )

    def _evident_positive(self) -> int | None:
        """Find the yes beside a no, the 1 beside a 0 or -1, or the "fraud" beside "not fraud"."""
        if len(labels := [spelling(label) for label in self.column.categories]) != 2:
            return None
        for index, (label, other) in enumerate([labels, labels[::-1]]):
            answered = yes_or_no(label) and (yes_or_no(other) is False or other == "-1")
            if answered or re.fullmatch(rf"(no|not|non)[-_ ]?{re.escape(label)}", other):
                return index
        return None

    @property
    def task(self) -> Task:
        """The kind of target."""
        return "classification" if len(self.classes) else "regression"

    @property
    def names(self) -> list[str]:
        """The columns that it is read from."""
        return [self.column.name]

    @property
    def each(self) -> tuple["Target", ...]:
        """The single targets that it is made of."""
        return (self,)

    def by_part(self, estimates: Array) -> list[Array]:
        """Return the estimates of ``each``."""
        return [estimates]

    def joined(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Put the predictions of ``each`` together."""
        return predictions[0]

    def outputs(self, codes: Array, weights: Array) -> Array:
        """Turn codes into what least squares can fit: numbers, or a column for each class."""
        classes = np.arange(len(self.classes))
        return (codes[:, None] == classes).astype(np.float64) if len(classes) else codes

    def labels_of(self, codes: Array) -> NDArray[Any]:
        """Turn codes into the y of an estimator."""
        return self.classes[codes.astype(np.intp)] if len(self.classes) else codes

    def weighted(self, y: Any, weights: Array, values: Any = None, schema: Any = None) -> Array:
        """Return how much each row of y counts, given the caller's ``weights``."""
        return weights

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
        return self.column.encode(read_values(y)[1])

    def encode_to_score(self, y: Any) -> NDArray[np.float64]:
        """Like ``encode``, but a new class is -1, which no prediction equals, and not a gap."""
        raw = read_values(y)[1]
        if self.task == "regression" or not (unseen := self.column.unseen(raw)):
            return self.column.encode(raw)
        notify(
            f"The target has classes that fitting did not see, {listing(unseen)}, in "
            f"{counted(unseen.total(), 'row')}, which count as wrong."
        )
        labels = as_labels(raw)
        new = np.array([*(value in unseen for value in labels.values), False])[labels.index]
        with silenced(UnseenCategories):
            return np.where(new, -1, self.column.encode(raw))


def read_values(y: Any) -> tuple[str, RawColumn, Any]:
    """Return a target's name, its values, and the vector that they came in."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = as_vector(y, "The target")
    return str(getattr(y, "name", None) or "y"), read_vector(y), y


def describe_values(name: str, raw: RawColumn, declared: bool, task: str) -> Column:
    """Read the target as a column of numbers or of classes."""
    guess = partial(guess_column, name, raw, keep=True, gap_codes=())
    with silenced():
        exact = guess(categorical=True, verbatim=True) if isinstance(raw, Labels) else None
        merged = guess(categorical=False)
    if declared:
        column = guess(categorical=task != "regression", verbatim=True).as_numeric()
        return column if exact is None or len(np.unique(column.encode(raw))) > 1 else exact
    if (numbers := merged.as_numeric()).kind == "date":
        return guess(categorical=False)
    if numbers.kind == "numeric":
        if exact and len(np.unique(numbers.encode(raw))) < 2:
            return exact  # Text such as 1.1 and 1.10 is two classes, though it is one number.
        numbers = guess(categorical=False).as_numeric()
        remedy = "If it is a value, pass --categorical (a categorical dtype) and --task."
        return replace(with_found_codes(numbers, raw, remedy), finds_codes=True)
    if exact and len(merged.categories) < 2:
        return exact
    _check_na(merged, as_labels(raw))
    merged = guess(categorical=False)
    return exact if exact and len(exact.categories) == len(merged.categories) else merged


def _check_na(column: Column, labels: Labels) -> None:
    """Refuse an NA that may as well be a class as a gap.

    It is a class if it is written as the others are, and about as common. If neither, it is a gap.
    """
    others = [str(label) for label in column.categories if label != "NA"]
    if "NA" not in labels.values or all(yes_or_no(label) is not None for label in others):
        return
    counts = labels.counts()
    common = counts[labels.values.index("NA")] >= 0.5 * counts.sum() / (len(others) + 1)
    if common != is_like_the_others("NA", others):
        raise InputError(
            f"In the target {column.name!r}, 'NA' may be a class or a gap. For a class, pass "
            f"--categorical {shlex.quote(column.name)} (give y a categorical dtype). For a gap, "
            f"pass --missing {shlex.quote(column.name + '=NA')} (write None)."
        )


def _coded_classes(column: Column, raw: RawColumn) -> tuple[Any, ...]:
    """List the classes of a target that was read as numbers or dates."""
    with silenced():
        return guess_column(
            column.name, raw, categorical=True, keep=True, gap_codes=column.gap_codes
        ).categories


def _check_types(name: str, raw: RawColumn) -> None:
    labels = raw.values if isinstance(raw, Labels) else []
    numbers = [isinstance(label, Real | np.bool_) for label in labels]
    if any(numbers) and not all(numbers):
        raise InputError(f"The target {name!r} mixes numbers and text. Convert it to one type.")
    if isinstance(raw, Dates) or not (all(numbers) or all(isinstance(v, str) for v in labels)):
        notify(f"The classes of {name!r} are neither text nor numbers, so they come back as text.")


@dataclass(frozen=True)
class Outcome:
    """A target and its levels. Only a regression has ``knots``."""

    target: Target
    knots: NDArray[np.float64]

    @classmethod
    def fit(cls, target: Target, codes: NDArray[np.float64]) -> "Outcome":
        """Place the knots of a regression, closer together where values are common."""
        if target.task != "regression":
            return cls(target, np.array([]))
        levels = ndtr(np.linspace(-2.2, 2.2, _KNOTS - 2))
        knots = private_knots(codes, levels, _KNOTS // 2)
        return cls(target, knots)

    @property
    def is_regression(self) -> bool:
        """Whether estimates are numbers, and not the probabilities of one set of classes."""
        return not len(self.target.classes)

    def labels(self, codes: NDArray[np.float64]) -> NDArray[np.float32]:
        """Turn class indices or values into rows x levels distributions."""
        if not self.is_regression:
            return (codes[:, None] == np.arange(len(self.target.classes))).astype(np.float32)
        if not len(self.knots):  # Survival and several targets have no levels.
            return np.zeros((len(codes), 0), np.float32)
        places = np.interp(codes, self.knots, np.arange(len(self.knots)))
        return np.maximum(0, 1 - abs(places[:, None] - np.arange(len(self.knots))), dtype="f")

    def estimates(self, log_probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return class probabilities along the last axis, or the means of a regression."""
        probabilities = np.exp(log_probabilities.astype(np.float64))
        probabilities /= probabilities.sum(axis=-1, keepdims=True)
        return (probabilities * self.knots).sum(axis=-1) if self.is_regression else probabilities

    def decisions(self, estimates: NDArray[np.float64], threshold: float | None = None) -> Any:
        """Return class indices, or a regression's estimates as they are."""
        if self.is_regression:
            return estimates
        return decide(estimates, self.target.positive, threshold)


def divergence(after: NDArray[np.float32], before: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return KL(after ‖ before) for each row of log probabilities."""
    return (np.exp(after) * (after - before)).sum(axis=-1)


def decide(chances: NDArray[np.float64], positive: int, threshold: float | None) -> Index:
    """Choose the ``positive`` class from a chance of ``threshold`` up, and else the likeliest."""
    if threshold is None:
        return chances.argmax(axis=-1)
    others = np.where(np.arange(chances.shape[-1]) == positive, -1, chances)
    return np.where(chances[..., positive] >= threshold, positive, others.argmax(axis=-1))
