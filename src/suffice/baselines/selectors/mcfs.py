"""MCFS: multi-cluster feature selection (Cai, Zhang and He, 2010)."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from suffice.baselines.selectors.graph import GraphSelector, neighbour_graph, smoothest_vectors


@dataclass(eq=False, repr=False, kw_only=True)
class MCFS(GraphSelector):
    """Choose the columns that sparse regressions use to predict a spectral embedding.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    n_neighbors : int, default=5
        How many rows each row is linked to.
    n_clusters : int, default=5
        The number of eigenvectors to predict, each by k steps of least-angle regression.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's largest absolute coefficient.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> MCFS(k=3, n_clusters=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    n_clusters: int = 5

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        graph = neighbour_graph(rows, self.n_neighbors)
        vectors = smoothest_vectors(graph, self.n_clusters, rng)[1]
        embedding = vectors / np.sqrt(graph.sum(axis=1))[:, None]
        # Least-angle regression stops at an absolute threshold, so its targets need a scale.
        embedding = (embedding - embedding.mean(axis=0)) * np.sqrt(graph.sum())
        rows, steps = rows.astype(np.float64), min(k, len(rows) - 1)
        with warnings.catch_warnings():
            # It warns of each duplicate column that it skips.
            warnings.simplefilter("ignore", ConvergenceWarning)
            paths = [lars_path(rows, y, max_iter=steps, return_path=False) for y in embedding.T]
        return np.abs([coefficients for _, _, coefficients in paths]).max(axis=0)
