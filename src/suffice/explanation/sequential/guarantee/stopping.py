"""The rule that stops a row once it is sure enough of the full model's decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.outcome import Outcome
from suffice.explanation.sequential.walk import Rule
from suffice.explanation.spaces.space import Masks
from suffice.support.arrays import Array, Index


@dataclass(frozen=True)
class StopRule:
    """A row stops when its doubt is at most ``level``.

    The ``forecaster`` gives the chance of each decision of the full model, from the shown values.
    The doubt is the chance of those that differ from the row's own, each times its ``weights``.
    For a regression it is s / (s + tolerance²), where s is the expected squared distance from the
    full model's estimate. The doubt is then divided by 1 + ``easing`` x the reveals made.

    If the rule ``refers``, a row that shows every feature is left to the user's model.
    """

    forecaster: Predictor
    weights: Array
    tolerance: float | None
    easing: float
    level: float
    refers: bool

    def doubts(
        self, values: NDArray[Any], outcome: Outcome
    ) -> Callable[[Index, Masks, Any], Array]:
        """Follow the doubt of each row, before easing, given its mask and its decision."""
        read = self.forecaster.reader(values)

        def doubts_of(rows: Index, masks: Masks, decisions: NDArray[Any]) -> Array:
            chances = np.exp(read(rows, masks).astype(np.float64))
            if self.tolerance is None:
                others = np.arange(chances.shape[1]) != decisions[:, None]
                return (chances * others * self.weights).sum(axis=1)
            spread = (chances * (outcome.knots - decisions[:, None]) ** 2).sum(axis=1)
            return spread / (spread + self.tolerance**2)

        return doubts_of

    def while_unsure(
        self,
        values: NDArray[Any],
        outcome: Outcome,
        decisions_of: Callable[[Index, Masks], NDArray[Any]],
        must_reveal: bool,
    ) -> Rule:
        """Say which of these rows carry on. This reads shown values only."""
        doubts_of = self.doubts(values, outcome)

        def carry_on(step: Any, rows: Index, gains: Any, masks: Masks) -> Masks:
            doubts = self.eased(doubts_of(rows, masks, decisions_of(rows, masks)), step)
            return (doubts > self.level) | ((step == 0) & must_reveal)

        return carry_on

    def eased(self, doubts: Array, reveals: Any) -> Array:
        """Return what is compared with the level."""
        return doubts / (1 + self.easing * reveals)
