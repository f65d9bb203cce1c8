"""How well core rows rebuild held-out rows, beside random rows and principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd

from suffice.data.row_keys import RowKeys
from suffice.data.splits import draw_seed
from suffice.selection.core_rows.estimator import CoreRows, row_errors
from suffice.selection.evaluation.folds import plan_holdouts
from suffice.selection.evaluation.result import Shares, beats_random
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

_RANDOM_DRAWS, _MOST_SCORED = 20, 2000


@dataclass(frozen=True)
class RowEvaluation:
    """Held-out ``shares`` of variance: of the core rows, of PCA, and of each random draw.

    ``errors`` holds the squared error of each row in ``scored``, over a row's mean variance.
    """

    protocol: str
    n_rows: int
    shares: Shares
    beats_random: bool
    scored: Index
    errors: Array


def fit_core_rows(core: CoreRows, X: Any, keys: RowKeys) -> CoreRows:
    """Fit a copy of ``core``, without the columns that hold these keys."""
    return clone(core)._fit_keyed(X, keys)


def evaluate_rows(core: CoreRows, X: Any, keys: RowKeys) -> RowEvaluation:
    """Refit a fitted ``CoreRows`` on part of X, and measure it on the rest."""
    sample = Sample.read_like(core.parts_, X).keyed(keys).with_copies()
    seed = draw_seed(core.random_state)
    n_rows, rng = len(sample), np.random.default_rng(seed)
    protocol, holdouts = plan_holdouts(sample.dependence, _MOST_SCORED, seed, periods=False)
    splits = [(np.delete(np.arange(n_rows), held.withheld), held.test) for held in holdouts]
    if core.k > (fewest := min(len(train) for train, _ in splits)):
        raise InputError(f"Holding rows out leaves {fewest:,} to choose from. Give at most that k.")
    losses = np.hstack([_losses(core, sample, train, test, rng) for train, test in splits]).T
    total, saved = losses[:, :1], losses[:, :1] - losses[:, 1:]
    if not total.any():
        raise InputError("Every column is constant, so all rows are alike.")
    scored, units = np.hstack([(held.test, held.units) for held in holdouts])
    shares = Shares.of(saved, total, units)
    lead = Shares.of(saved[:, :1] - saved[:, 2:].mean(axis=1, keepdims=True), total, units)
    better = beats_random(shares.value[0], shares.value[2:], lead)
    return RowEvaluation(protocol, n_rows, shares, better, scored, losses[:, 1] / total.mean())


def _losses(
    core: CoreRows, sample: Sample, train: Index, test: Index, rng: np.random.Generator
) -> Array:
    """Each test row's loss under the mean, the core rows, the components and each random draw."""
    with silenced():
        core = clone(core)._fit_sample(sample.take(train))
    fitting, rows = (core._scaled(sample.take(part).dense()) for part in (train, test))
    mean = core._scaled(core.mean_)
    fitting = np.where(np.isnan(fitting), mean, fitting)
    components = randomized_svd(fitting, min(core.k, *fitting.shape), random_state=0)[2]
    draws = [fitting[rng.choice(len(train), core.k, replace=False)] for _ in range(_RANDOM_DRAWS)]
    errors = [row_errors(rows, basis) for basis in (core.components_, components, *draws)]
    return np.array([np.nansum((rows - mean) ** 2, axis=1), *errors])
