"""The prediction from all of a table's features: the network's, averaged with boosted trees'.

A network that serves every mask is seldom the best for any one. The two kinds of model also make
different errors, so their average usually beats both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import TreeSettings, row_losses
from suffice.boosting.forest import Forest
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.target import Outcome
from suffice.supervised.search.problem import TreeRows
from suffice.support.arrays import Array, Index

_MOST_TREES, _MOST_ROWS = 2000, 100_000
_SHARES = np.linspace(0.05, 0.95, 19)
# A Beta prior on the trees' share, which keeps it near a half when validation rows are few.
_PRIOR_ROWS = 2


@dataclass(frozen=True, eq=False)
class TreeBlend:
    """Trees on the ``features``, whose values are in ``columns``, and their share of the mean."""

    forest: Forest
    features: Masks
    columns: NDArray[np.intp]
    share: float

    def improve(self, estimates: Array, values: NDArray[Any], masks: Masks) -> Array:
        """Average the trees into the network's estimates, for the rows that show ``features``."""
        full = (masks == self.features).all(axis=1)
        if not full.any():
            return estimates
        improved = estimates.copy()
        trees = self.forest.predict(values[full][:, self.columns])
        improved[full] += self.share * (trees - estimates[full])
        return improved


class Blend(Protocol):
    """Another model, which is averaged into a network's estimates under some masks."""

    def improve(self, estimates: Array, values: NDArray[Any], masks: Masks) -> Array: ...


def blended(blends: Sequence[Blend | None], estimates: Array, values: Any, masks: Masks) -> Array:
    """Let each blend that there is improve the estimates."""
    for blend in filter(None, blends):
        estimates = blend.improve(estimates, values, masks)
    return estimates


def estimates_reader(
    predictor: Predictor, blends: Sequence[Blend | None], outcome: Outcome, values: NDArray[Any]
) -> Callable[[Index, Masks], Array]:
    """Follow the estimates of some rows as their features are revealed. See ``Reader``."""
    read = predictor.reader(values)

    def estimates_of(rows: Index, masks: Masks) -> Array:
        estimates = outcome.estimates(read(rows, masks))
        return blended(blends, estimates, values[rows], masks) if any(blends) else estimates

    return estimates_of


def fit_tree_blend(setup: TrainingSetup, network: Predictor, seed: int) -> TreeBlend | None:
    """Fit trees on the features that are not excluded. Images and text get none."""
    if not isinstance(setup.space, TableSpace):
        return None
    features = setup.usable
    train, held = setup.train[:_MOST_ROWS], setup.validation.thinned(_MOST_ROWS)
    rows = TreeRows.of(train + held, setup.space, setup.outcome)
    # Each class has a tree in each round, so many classes must learn in fewer rounds.
    outputs = rows.target.shape[1] if rows.target.ndim == 2 else 1
    settings = TreeSettings(
        learning_rate=min(0.06 * max(1, outputs / 8), 0.3),
        max_rounds=max(10, round(600 * setup.effort)),
        max_trees=_MOST_TREES,
        max_leaves=int(np.clip(len(train) // 200, 16, 31)),
        l2=0.3,
        column_share=0.6,
        tolerance=1e-4,
    )
    validation, usable = np.arange(len(train), len(rows)), np.flatnonzero(features)
    trees = rows.boost(usable, (np.arange(len(train)), validation), settings, seed)
    own = setup.outcome.estimates(network.log_probabilities(held.values, held.available & features))
    means = [own + share * (trees.held_out - own) for share in _SHARES]
    losses = np.array([held.weights @ row_losses(rows.target[validation], m) for m in means])
    if setup.outcome.is_regression:  # The log loss of normal errors of unknown variance.
        losses = len(held) / 2 * np.log(losses + 1e-300)
    share = _SHARES[np.argmin(losses - _PRIOR_ROWS * np.log(_SHARES * (1 - _SHARES)))]
    return TreeBlend(trees.forest(), features, rows.columns(usable), float(share))
