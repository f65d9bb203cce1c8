"""What an estimator is given to train on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.outcome import Outcome
from suffice.explanation.spaces.space import Space

ROUND_STEPS = 50
# With this many rows a network seldom overfits, and gains most as the learning rate falls.
MANY_ROWS = 15_000


@dataclass(frozen=True)
class TrainingSetup:
    """Everything that training needs. ``effort`` scales the number of steps."""

    space: Space
    outcome: Outcome
    train: Rows
    validation: Rows
    effort: float = 1.0
    network: Any = None

    @property
    def shrinkage(self) -> NDArray[np.float32]:
        """The weight of a network's roughness, which fades as rows make overfitting less likely."""
        rows = len(self.train)
        return np.array(min(rows**-0.5, (100 if rows < MANY_ROWS else 25) / rows), np.float32)

    def rounds(self, steps: float) -> int:
        """The rounds that make up about ``steps`` steps at normal effort."""
        return max(2, round(self.effort * steps / ROUND_STEPS))
