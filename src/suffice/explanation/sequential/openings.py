"""Settle the first reveal by trial.

It is the same for every row and decides most of what follows, yet the network's gains of the
best few candidates differ by less than their errors.
"""

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.policy import (
    Openings,
    Policy,
    net_gains,
)
from suffice.explanation.sequential.walk import (
    walk,
    while_gaining,
)
from suffice.labelled.spaces.space import Masks
from suffice.neural.inference import compiled_outputs, on_device
from suffice.supervised.search.problem import TreeRows
from suffice.supervised.search.screening import Screen
from suffice.support.arrays import Array, Index

_CANDIDATES, _TRIAL_ROWS, _SCREENED_ROWS = 8, 1024, 20_000


def choose_openings(
    setup: TrainingSetup,
    policy: Policy,
    predictor: Predictor,
    constraints: MaskConstraints,
    penalties: NDArray[np.float64],
    depth: int,
) -> Openings:
    """For each penalty, open with each candidate, follow the policy, and see what is gained.

    The feature that tells most alone is kept unless another is clearly better. That feature does
    not depend on the seed, so neither does the first question on a small table.
    """
    information = policy.prices.information
    rows, (policy, predictor) = setup.train.sample(_TRIAL_ROWS), on_device((policy, predictor))
    nothing, allowed = constraints.start(rows.available), constraints.allowed(rows.available)
    everything = compiled_outputs(predictor, rows.values, allowed)
    choices = constraints.choices(nothing[:1])
    strongest = _strongest_alone(setup, constraints, choices[0])
    # What a predictor seems to learn by chance grows with the features that it has for each row.
    margin = 4 * setup.features_in_play / len(setup.train)

    def values_of(features: Index, penalty: float) -> Array:
        """Walk the rows once for each opening, all in one batch."""
        values, each = np.tile(rows.values, (len(features), 1)), (len(features), len(rows))
        first = np.arange(len(constraints.costs)) == features.repeat(len(rows))[:, None]
        gains = policy.compiled_gains(values, penalty)
        masks = walk(gains, first, constraints, depth - 1, while_gaining).masks
        after = compiled_outputs(predictor, values, masks)
        lost = setup.information(np.tile(everything, (len(features), 1)), after).reshape(each)
        paid = penalty * (masks @ constraints.relative_costs).reshape(each)
        return margin * (features == strongest) - (lost / information + paid).mean(axis=1)

    features = []
    for penalty in penalties:
        gains = net_gains(policy, rows.values[:1], nothing[:1], choices, penalty)[0]
        candidates = np.union1d(np.argsort(-gains)[: min(_CANDIDATES, choices.sum())], strongest)
        features.append(candidates[values_of(candidates, penalty).argmax()])
    return Openings(penalties.astype(np.float32), np.array(features, np.int32))


def _strongest_alone(setup: TrainingSetup, constraints: MaskConstraints, choices: Masks) -> int:
    """Find the feature that predicts best by itself, for its cost, on both sides of the split."""
    rng = np.random.default_rng(0)
    both = TreeRows.of(setup.train + setup.validation, setup.space, setup.outcome)
    rows = both.sample(_SCREENED_ROWS, rng)
    gains = Screen(rows, rng).gains(rows.prior(), frozenset())
    rates = gains / np.maximum(constraints.relative_costs, 1e-9)
    return int(np.argmax(np.where(choices, rates, -np.inf)))
