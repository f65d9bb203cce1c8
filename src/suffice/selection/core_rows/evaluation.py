"""How well core rows rebuild held-out rows, beside random rows and principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.extmath import randomized_svd

from suffice.data.splits import draw_seed, folds, holdout, subject_codes
from suffice.selection.core_rows.estimator import CoreRows, row_errors
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

_RANDOM_DRAWS, _RESAMPLES = 20, 400
_MOST_CROSS_VALIDATED, _MOST_TEST_ROWS = 1000, 2000


@dataclass(frozen=True)
class RowEvidence:
    """Held-out shares of variance. Intervals hold 95%, and ``random_range`` all the draws."""

    explained: float
    explained_interval: tuple[float, float]
    random_explained: float
    random_range: tuple[float, float]
    pca_explained: float
    beats_random: bool
    held_out_rows: int


def evaluate_rows(core: CoreRows, X: Any, groups: Any = None, time: Any = None) -> RowEvidence:
    """Refit a fitted ``CoreRows`` on part of X, and measure it on the rest."""
    sample, seed = Sample.read_like(core.parts_, X), draw_seed(core.random_state)
    n_rows, rng = len(sample), np.random.default_rng(seed)
    if time is None and n_rows <= _MOST_CROSS_VALIDATED:
        splits = folds(n_rows, 5, seed, groups=groups)
    else:
        splits = [holdout(n_rows, 0.2, seed, groups=groups, time=time)]
    splits = [(train, rng.permutation(test)[:_MOST_TEST_ROWS]) for train, test in splits]
    if core.k > (fewest := min(len(train) for train, _ in splits)):
        raise InputError(f"Holding rows out leaves {fewest:,} to choose from. Give at most that k.")
    losses = np.hstack([_losses(core, sample, train, test, rng) for train, test in splits])
    tested = np.concatenate([test for _, test in splits])
    units = tested if groups is None else subject_codes(groups, n_rows)[tested]
    sums = np.array([np.bincount(np.unique(units, return_inverse=True)[1], row) for row in losses])
    if not sums[0].any():
        raise InputError("Every column is constant, so all rows are alike.")
    chosen, pca, *random = (1 - sums[1:].sum(axis=1) / sums[0].sum()).tolist()
    # The Bayesian bootstrap weighs every subject, so no resample has a total of zero.
    resampled = sums @ rng.exponential(size=(sums.shape[1], _RESAMPLES))
    shares = 1 - resampled[1:] / resampled[0]
    low, high = np.quantile(shares[0], [0.025, 0.975]).tolist()
    lead = np.quantile(shares[0] - shares[2:].mean(axis=0), 0.025)
    return RowEvidence(
        explained=chosen,
        explained_interval=(low, high),
        random_explained=float(np.mean(random)),
        random_range=(min(random), max(random)),
        pca_explained=pca,
        beats_random=bool(lead > 1e-9 and chosen > np.quantile(random, 0.9)),
        held_out_rows=len(tested),
    )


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
