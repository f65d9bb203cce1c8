"""What a field adds to the evaluation of a panel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.selection.base import PanelSelector
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.evaluation.fold_scorer import HeldOutRows
from suffice.support.arrays import Array, Index

Measures = dict[str, tuple[Array, Array]]
"""Each measure's parts and wholes, of shape (rows, values). A value is the ratio of their sums."""


class Field:
    """A field with no rules or measures of its own. Those that have some override the methods."""

    name: str | None = None
    curve_sizes: tuple[int, ...] = ()
    """The sizes of the other panels whose measures make a curve, if the field wants one."""

    def __init__(self, panel: PanelSelector) -> None:
        self.panel = panel

    def rankings(self, training: TrainingSet, allowed: NDArray[np.bool_]) -> dict[str, Index]:
        """Rank the dimensions by each of the field's usual rules. Only the ``allowed`` count."""
        return {}

    def measurer(self, held: HeldOutRows) -> Callable[[Ridge], Measures]:
        """Return the function that measures any panel on these rows, given its rebuild."""
        return lambda ridge: {}

    def details(self, held: HeldOutRows, chosen: Ridge, listed: Ridge) -> dict[str, Any]:
        """Measure more, in values that add up over folds.

        ``chosen`` is the rebuild of the panel chosen without these rows, and ``listed`` that
        of the final panel's columns.
        """
        return {}

    def described(self, training: TrainingSet) -> dict[str, Any]:
        """Describe the listed panel on all rows."""
        return {}


def in_turn(rankings: list[Index]) -> Index:
    """Take the best of each ranking, then the second best, and so on, without repeats."""
    places = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    merged = np.concatenate(rankings)[np.argsort(places, kind="stable")]
    return np.array(list(dict.fromkeys(merged.tolist())), dtype=np.intp)
