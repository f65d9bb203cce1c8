"""A policy without a network: ask for the feature on which the likely prototypes disagree.

Each level of the outcome is summed up by prototypes, the means of small clusters of its rows.
Shown values make some prototypes likelier than others. A feature is worth revealing if the levels
then expect different values of it. This knows which features repeat each other, as neighbouring
pixels do, and a first-order target does not.
"""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.privacy import LEAST_ROWS
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.policy import LOG_GAIN_OFFSET
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.backend import Constant, library, sum_columns

# A reveal takes time in proportion to the product of the first two.
_MOST_PROTOTYPES, _MOST_VALUES, _MOST_ROWS = 3000, 400, 20_000
# A cluster that is any smaller joins its neighbours, so that no prototype stands for a few people.
_CLUSTER_ROWS, _LEAST_CLUSTER_ROWS = 14, LEAST_ROWS
_LLOYD_ITERATIONS = 5
# Prototypes keep this far from 0 and 1, so that one odd value rules none of them out.
_MARGIN = 0.01


class Prototypes(Constant):
    """A mixture over some of a row's values, each scaled to between 0 and 1.

    Value ``source[i]`` belongs to feature ``owner[i]``, and is scaled from ``low[i]`` over
    ``span[i]``. ``means`` is levels x prototypes x values, and ``log_counts`` gives each
    prototype's rows. A shown value counts as ``sharpness`` Bernoulli trials.
    """

    source: Any
    owner: Any
    low: Any
    span: Any
    means: Any
    log_counts: Any
    sharpness: Any

    @classmethod
    def fit(cls, setup: TrainingSetup) -> Prototypes:
        """Cluster the training rows, on the numbers that differ most between the levels."""
        space, rows = setup.space, setup.train.sample(_MOST_ROWS)
        owner = space.shown_values(np.arange(len(space.features))[None])[0]
        usable = setup.usable[owner]
        if isinstance(space, TableSpace):
            usable &= ~space.categorical
        # A table's numbers are centred, so a gap is filled with about the mean.
        values, levels = np.nan_to_num(rows.values), rows.labels.argmax(axis=1)
        low, high = np.quantile(values[:4096], [0.002, 0.998], axis=0).astype(np.float32)
        span = np.where(high > low, high - low, np.float32(np.inf))
        scaled = ((values - low) / span).clip(0, 1)
        parts = [scaled[levels == level] for level in np.unique(levels)]
        parts = [part for part in parts if len(part) >= _LEAST_CLUSTER_ROWS] or [scaled]
        centre = scaled.mean(axis=0)
        between = sum(len(part) * (part.mean(axis=0) - centre) ** 2 for part in parts)
        source = np.sort(np.argsort(np.where(usable, -between, np.inf))[:_MOST_VALUES])
        span[~usable] = np.inf
        most = max(1, min(_MOST_PROTOTYPES // len(parts), max(map(len, parts)) // _CLUSTER_ROWS))
        means, counts = zip(
            *(_cluster(part[:, source] * usable[source], most) for part in parts), strict=True
        )
        return cls(
            source.astype(np.int32),
            owner[source].astype(np.int32),
            low[source],
            span[source],
            _MARGIN + (1 - 2 * _MARGIN) * np.array(means, np.float32),
            np.log(np.array(counts, np.float32) + 1e-30),
            np.array(1, np.float32),
        )

    def __call__(self, values: Any, masks: Any, context: Any = None) -> Any:
        """Return a policy's outputs. The gain is the spread of the levels' expected values."""
        xp, picked = library(values), values[:, self.source]
        shown = (masks[:, self.owner] > 0) & ~xp.isnan(picked)
        scaled = xp.where(shown, xp.clip((picked - self.low) / self.span, 0, 1), 0)
        trials = self.sharpness * xp.hstack([scaled, shown - scaled])
        means, log_chances = self._tables
        log_joint = trials @ log_chances + self.log_counts[:, None]
        peaks = log_joint.max(axis=2, keepdims=True)
        weights = xp.exp(log_joint - peaks)
        totals = weights.sum(axis=2, keepdims=True)
        expected = weights @ means / totals
        chances = totals * xp.exp(peaks - peaks.max(axis=0))
        chances = chances / chances.sum(axis=0)
        variance = (chances * (expected - (chances * expected).sum(axis=0)) ** 2).sum(axis=0)
        by_feature = sum_columns(variance, self.owner, masks.shape[1])
        return xp.log(by_feature + 1e-30) / 2 - LOG_GAIN_OFFSET

    @cached_property
    def _tables(self) -> tuple[Any, Any]:
        """The means, and levels x trials x prototypes log chances, in the precision of the sums."""
        xp = library(self.means)
        means = self.means.astype(float) if xp is np else self.means
        return means, xp.concatenate([xp.log(means), xp.log1p(-means)], axis=2).transpose(0, 2, 1)


def _cluster(rows: NDArray[np.float32], most: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Run k-means on shuffled rows. Return ``most`` means and counts, some of them of no rows."""
    from sklearn.cluster import k_means  # This is slow to import, and a saved model needs none.

    count = min(most, max(1, len(rows) // _CLUSTER_ROWS))
    with warnings.catch_warnings(action="ignore"):  # Repeated rows leave some clusters empty.
        centres, labels, _ = k_means(rows, count, init=rows[:count], max_iter=_LLOYD_ITERATIONS)
    sizes = np.bincount(labels, minlength=count)
    centres = centres[sizes >= min(_LEAST_CLUSTER_ROWS, sizes.max())]
    nearest = (rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    members = (nearest == np.arange(most)[:, None]).astype(np.float32)
    counts = members.sum(axis=1)
    # One imagined row at the level's mean steadies the small clusters.
    return (members @ rows + rows.mean(axis=0)) / (counts[:, None] + 1), counts
