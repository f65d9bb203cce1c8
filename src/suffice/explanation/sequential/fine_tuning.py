"""Fine-tune the predictor on the masks that the policy produces.

A predictor of random masks spreads itself over subsets that never occur. The policy's masks
follow from shown values alone, so the optimum on them is still P(y | shown values).
"""

from collections.abc import Callable

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import (
    MaskSampler,
    Predictor,
    masked_objective,
    train_further,
)
from suffice.explanation.evaluator.random_masks import random_masks
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.policy import (
    Policy,
    draw_penalties,
)
from suffice.explanation.sequential.walk import (
    prefixes,
    walk,
    while_gaining,
)
from suffice.explanation.spaces.space import Masks
from suffice.support.arrays import Index

# ``next_feature`` meets any mask, when values are volunteered or cannot be had.
_RANDOM_SHARE = 0.25
# The rows of a small table are walked under several penalties, up to about this many paths.
_PATHS, _MOST_WALKS = 16_000, 4


Orders = Callable[[Rows], Index]
"""Walks some rows one or more times, and returns walks x rows x steps features."""


def under_any_penalty(
    policy: Policy, constraints: MaskConstraints, depth: int, rng: np.random.Generator
) -> Orders:
    """Walk under random penalties, which covers every budget."""

    def orders_of(rows: Rows) -> Index:
        start, walks = (
            constraints.start(rows.available),
            np.clip(_PATHS // len(rows), 1, _MOST_WALKS),
        )
        gains = [
            policy.compiled_gains(rows.values, draw_penalties(rng, len(rows))) for _ in range(walks)
        ]
        return np.array(
            [walk(each, start, constraints, depth, while_gaining).order for each in gains]
        )

    return orders_of


def fine_tune(
    setup: TrainingSetup,
    predictor: Predictor,
    orders_of: Orders,
    constraints: MaskConstraints,
    rng: np.random.Generator,
    share: float = 0.5,
) -> Predictor:
    """Train on for a ``share`` of the usual steps, unless validation rows gain nothing by it."""

    def sampler(rows: Rows) -> MaskSampler:
        start, orders = constraints.start(rows.available), orders_of(rows)

        def masks_for(chosen: Index) -> Masks:
            order = orders[rng.integers(len(orders), size=len(chosen)), chosen]
            # Half of the paths are followed to their end, and the others stop anywhere before.
            lengths = np.ceil((order >= 0).sum(axis=1) * 2 * rng.random(len(chosen)))
            masks = prefixes(start[chosen], order, lengths)
            random = rng.random(len(chosen)) < _RANDOM_SHARE
            masks[random] = random_masks(rng, rows.available[chosen[random]], None, setup.salience)
            return masks

        return masks_for

    objective = masked_objective(setup, rng, sampler(setup.train), sampler(setup.validation))
    return train_further(setup, predictor, objective, share, "Fine-tuning the predictor")
