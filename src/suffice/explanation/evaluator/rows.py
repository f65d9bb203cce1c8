"""Encoded rows with their targets, and how training draws from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.splits import Dependence
from suffice.explanation.outcome import Outcome
from suffice.explanation.spaces.space import Masks, Space
from suffice.explanation.spaces.table import TableSpace
from suffice.supervised.labelled import RowArrays
from suffice.supervised.search.problem import LabelledRows
from suffice.support.arrays import Array, Index


@dataclass(frozen=True)
class Rows(RowArrays):
    """Each row's values, the features it has, its label as a distribution, target and weight."""

    values: NDArray[Any]
    available: Masks
    labels: NDArray[np.float32]
    codes: Array
    weights: Array

    def draw(self, rng: np.random.Generator, count: int) -> Index:
        """Draw ``count`` row numbers, each as nearly in proportion to its weight as can be."""
        if np.ptp(self.weights) > 0:
            return rng.permutation(self._systematic(count, rng.random()))
        whole, rest = divmod(count, len(self))
        passes = [rng.permutation(len(self)) for _ in range(whole)]
        return np.concatenate([*passes, rng.choice(len(self), rest, replace=False)])

    def sample(self, most: int) -> "Rows":
        """Return up to ``most`` rows that stand for these, and need no weights to do so."""
        if np.ptp(self.weights) == 0:
            return self[:most]
        drawn = self[self._systematic(most, 0.5)]
        return Rows(drawn.values, drawn.available, drawn.labels, drawn.codes, np.ones(most))

    def for_trees(
        self, space: Space, outcome: Outcome, dependence: Dependence | None = None
    ) -> LabelledRows:
        """Give a table's rows the form that trees are fitted on."""
        assert isinstance(space, TableSpace)
        target = self.codes if outcome.is_regression else self.labels.astype(np.float64)
        dependence = dependence or Dependence(len(self))
        return LabelledRows(
            self.values, space.owner, space.categorical, target, self.weights, dependence
        )

    def _systematic(self, count: int, offset: float) -> Index:
        ends = np.cumsum(self.weights)
        return np.searchsorted(ends, (np.arange(count) + offset) * (ends[-1] / count)).clip(
            max=len(self) - 1
        )
