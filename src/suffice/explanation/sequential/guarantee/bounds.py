"""The bounds on disagreement that a user asks for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.target import Target
from suffice.support.arrays import Array
from suffice.support.checks import check_number
from suffice.support.errors import InputError


@dataclass(frozen=True)
class Bounds:
    """At most a share ``limits[i]`` may differ, of the rows that the full model puts in class
    ``classes[i]``. With no classes there is one limit, over all rows.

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
        classes = tuple(map(target.class_index, given)) if by_decision else ()
        if len(set(classes)) < len(classes):
            raise InputError("max_disagreement names one decision twice.")
        return cls(
            np.array(list(given.values()), dtype=float), classes, confidence, tolerance, threshold
        )

    def members(self, full: NDArray[Any]) -> NDArray[np.bool_]:
        """Mark, for each limit, the rows that it covers, given the full model's decisions."""
        if not self.classes:
            return np.ones((1, len(full)), dtype=bool)
        return full == np.array(self.classes)[:, None]

    def labelled(self, shares: Array, target: Target) -> Any:
        """Give one number for each limit the form of ``max_disagreement``."""
        if not self.classes:
            return float(shares[0])
        return dict(zip(target.classes[list(self.classes)].tolist(), shares.tolist(), strict=True))


def differs(decisions: NDArray[Any], full: NDArray[Any], tolerance: float | None) -> Any:
    """Mark the decisions, or a regression's estimates, that are not the full model's."""
    return decisions != full if tolerance is None else abs(decisions - full) > tolerance
