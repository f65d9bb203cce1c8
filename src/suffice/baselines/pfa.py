"""PFA: principal feature analysis (Lu, Cohen, Zhou and Tian, 2007)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from suffice.baselines.clusters import cluster
from suffice.baselines.ranking import RankingSelector


@dataclass(eq=False, repr=False, kw_only=True)
class PFA(RankingSelector):
    """Cluster the columns by their principal loadings, and choose each cluster's most central.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    explained : float, default=0.9
        Use the principal components that hold this share of the variance, but at most k.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and by the size of their clusters.
    scores_ : ndarray of shape (n_columns,)
        The size of its cluster for a central column, and 0 for the others.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> PFA(k=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    explained: float = 0.9

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        seed = int(rng.integers(2**31))
        _, singular, axes = randomized_svd(rows, min(k, *rows.shape), random_state=seed)
        wanted = self.explained * np.sum(rows**2, dtype=np.float64)
        loadings = axes[: np.searchsorted(np.cumsum(singular**2), wanted) + 1].T
        labels, distances = cluster(loadings, k, rng)
        nearest_first = np.argsort(distances, kind="stable")
        _, first, sizes = np.unique(labels[nearest_first], return_index=True, return_counts=True)
        scores = np.zeros(len(loadings))
        scores[nearest_first[first]] = sizes
        return scores
