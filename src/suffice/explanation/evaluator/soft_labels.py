"""Soften the labels of a small table with out-of-fold predictions from all features.

On a few hundred rows, a network that serves every mask fits the noise in the labels, and a policy
then seeks out the features that fit it best. A good prediction has about the same mean given the
shown values, and far less noise.
"""

from dataclasses import replace

import numpy as np

from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.supervised.predictor import try_out
from suffice.supervised.search.problem import TreeRows

_FOLDS = 4
# The true label keeps this share, which makes up for what no model has learned.
_KEPT_SHARE = 0.25


def with_soft_labels(setup: TrainingSetup, rng: np.random.Generator) -> TrainingSetup:
    """Return ``setup`` with softer labels, from the mix of a line and trees that selectors use."""
    rows, outcome, seed = setup.train + setup.validation, setup.outcome, int(rng.integers(2**31))
    table = TreeRows.of(rows, setup.space, outcome, setup.dependence)
    splits = table.folds(_FOLDS, seed)
    found = try_out(table, splits, [np.flatnonzero(setup.usable)] * len(splits), seed, fully=True)
    blend, held = table.target.copy(), np.concatenate([held for _, held in splits])
    blend[held] += (1 - _KEPT_SHARE) * (found.predictions - blend[held])
    soft = replace(
        rows, labels=outcome.labels(blend) if outcome.is_regression else blend.astype(np.float32)
    )
    return setup.on(soft[: len(setup.train)], soft[len(setup.train) :])
