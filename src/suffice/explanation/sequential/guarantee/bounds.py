"""The bounds on disagreement that a user asks for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.target import Target
from suffice.support.arrays import Array
from suffice.support.checks import check_number
from suffice.support.errors import InputError

ALL_ROWS = -1
"""Stands in the place of a class, for a limit over all rows."""


@dataclass(frozen=True)
class Bounds:
    """At most a share ``limits[i]`` may differ, of the rows that the full model puts in class
    ``classes[i]``. If one share was asked for, the first limit is that, over ``ALL_ROWS``.

    A regression's estimate differs if it is further than ``tolerance`` from the full model's.
    ``threshold`` is the cut-off of both decisions.
    """

    limits: Array
    classes: tuple[int, ...]
    confidence: float
    tolerance: float | None
    threshold: float | None

    @classmethod
    def of(
        cls,
        max_disagreement: Any,
        confidence: Any,
        tolerance: Any,
        threshold: float | None,
        target: Target,
        each_decision: bool = False,
    ) -> "Bounds":
        """Check the user's arguments."""
        confidence = check_number("confidence", confidence, below=1)
        if confidence < 0.5:
            raise InputError(f"confidence is {confidence:g}. Give 0.5 or more, like 0.95.")
        by_decision = hasattr(max_disagreement, "items")
        if target.task == "regression":
            if by_decision:
                raise InputError("A number has no decisions to bound apart. Give one share.")
            if tolerance is None:
                raise InputError(
                    "The target is a number, so say how far from the full model's an estimate may "
                    "be, with --tolerance (tolerance=). If it holds a model's probabilities, give "
                    "their cut-off with --threshold (decision_threshold=) instead."
                )
            tolerance = check_number("tolerance", tolerance)
        elif tolerance is not None:
            raise InputError("tolerance is for regression, but the target has classes.")
        given = dict(max_disagreement.items()) if by_decision else {None: max_disagreement}
        if not given:
            raise InputError("max_disagreement is empty. Give a share, like 0.02.")
        for share in given.values():
            if check_number("max_disagreement", share) >= 0.5:
                raise InputError(
                    f"max_disagreement is {share:g}. Give a share below 0.5, like 0.02."
                )
        classes: tuple[int, ...] = (ALL_ROWS,)
        limits = list(given.values())
        if by_decision:
            classes = tuple(map(target.class_index, given))
        elif each_decision:
            classes = (ALL_ROWS, *range(len(target.classes)))
            limits *= len(classes)
        if len(set(classes)) < len(classes):
            raise InputError("max_disagreement names one decision twice.")
        return cls(np.array(limits, dtype=float), classes, confidence, tolerance, threshold)

    @property
    def decisions(self) -> list[int]:
        """The classes that have a limit of their own."""
        return [code for code in self.classes if code != ALL_ROWS]

    @property
    def adjustable(self) -> NDArray[np.bool_]:
        """Mark the limits that decisions took from the overall one, and that may be loosened."""
        return (np.array(self.classes) != ALL_ROWS) & (ALL_ROWS in self.classes)

    def members(self, full: NDArray[Any]) -> NDArray[np.bool_]:
        """Mark, for each limit, the rows that it covers, given the full model's decisions."""
        classes = np.array(self.classes)[:, None]
        return (full == classes) | (classes == ALL_ROWS)

    def among(self, full: NDArray[Any]) -> "Bounds":
        """Drop the adjustable limits of the decisions that the full model never gives."""
        kept = self.members(full).any(axis=1) | ~self.adjustable
        classes = tuple(np.array(self.classes)[kept].tolist())
        return replace(self, limits=self.limits[kept], classes=classes)

    def loosened(self, counts: NDArray[Any], risk: float) -> "Bounds":
        """Raise each adjustable limit to the least that this many calibration rows can certify."""
        least = np.ceil(1000 * (1 - risk ** (1 / np.maximum(counts, 1)))) / 1000
        return replace(self, limits=np.maximum(self.limits, least * self.adjustable))

    def labelled(self, shares: Array, target: Target) -> Any:
        """Give one number for each limit the form of ``max_disagreement``."""
        return float(shares[0]) if ALL_ROWS in self.classes else self.named(shares, target)

    def named(self, shares: Array, target: Target) -> dict[Any, float]:
        """Name the numbers of the decisions, given one for each limit."""
        own = shares[np.array(self.classes) != ALL_ROWS].tolist()
        return dict(zip(target.classes[self.decisions].tolist(), own, strict=True))


def differs(decisions: NDArray[Any], full: NDArray[Any], tolerance: float | None) -> Any:
    """Mark the decisions, or a regression's estimates, that are not the full model's."""
    return decisions != full if tolerance is None else abs(decisions - full) > tolerance
