"""Treat every target as a distribution over a few levels, so that one loss serves all.

The levels of a classification are its classes. Those of a regression are knots along the
target's range: a value is shared between the two knots around it so that its mean is exact.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from suffice.data.privacy import private_knots
from suffice.data.target import Target
from suffice.labelled.scores import decide

_KNOTS = 24


@dataclass(frozen=True)
class Outcome:
    """A target and its levels. ``knots`` is empty for a classification."""

    target: Target
    knots: NDArray[np.float64]

    @classmethod
    def fit(cls, target: Target, codes: NDArray[np.float64]) -> "Outcome":
        """Place the knots of a regression, closer together where values are common."""
        if target.task == "classification":
            return cls(target, np.array([]))
        levels = ndtr(np.linspace(-2.2, 2.2, _KNOTS - 2))
        knots = private_knots(codes, levels, _KNOTS // 2)
        return cls(target, knots)

    @property
    def is_regression(self) -> bool:
        """Whether the levels are knots."""
        return len(self.knots) > 0

    def labels(self, codes: NDArray[np.float64]) -> NDArray[np.float32]:
        """Turn class indices or values into rows x levels distributions."""
        if not self.is_regression:
            return (codes[:, None] == np.arange(len(self.target.classes))).astype(np.float32)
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
