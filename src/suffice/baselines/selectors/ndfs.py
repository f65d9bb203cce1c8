"""NDFS: nonnegative discriminative feature selection (Li, Yang, Liu, Zhou and Lu, 2012)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.baselines.selectors.clusters import cluster
from suffice.baselines.selectors.graph import (
    GraphSelector,
    neighbour_graph,
    normalised,
    smoothest_vectors,
)
from suffice.baselines.selectors.row_sparse import reweighting, ridge_solver

# The weight that holds the cluster indicators orthogonal, as published.
_ORTHOGONALITY = 1e8


@dataclass(eq=False, repr=False, kw_only=True)
class NDFS(GraphSelector):
    """Learn cluster indicators, and choose the columns that a row-sparse regression uses.

    It minimises tr(FᵀLF) + α(‖XW − F‖² + β‖W‖₂,₁) over W and orthogonal F ≥ 0.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    n_neighbors : int, default=5
        How many rows each row is linked to.
    n_clusters : int, default=5
        The number of columns of F.
    regression_weight, penalty : float, default=1
        The paper's α and β.
    rounds : int, default=30
        The number of alternating updates.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_features_in_,)
        The norm of each column's row of W.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> NDFS(k=3, n_clusters=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    n_clusters: int = 5
    regression_weight: float = 1.0
    penalty: float = 1.0
    rounds: int = 30

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        graph = neighbour_graph(rows, self.n_neighbors)
        indicators = _spectral_clusters(graph, self.n_clusters, rng)
        affinity, rows = normalised(graph), rows.astype(np.float64)
        solver, diagonal = ridge_solver(rows), np.ones(rows.shape[1])
        for _ in range(self.rounds):
            solve = solver(self.penalty * diagonal)
            fitted = rows @ solve(rows.T @ indicators)
            indicators = _update(indicators, affinity, fitted, self.regression_weight)
            coefficients = solve(rows.T @ indicators)
            diagonal = reweighting(coefficients)
        return np.linalg.norm(coefficients, axis=1)


def _spectral_clusters(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> Any:
    vectors = smoothest_vectors(graph, max(count - 1, 1), rng)[1]
    labels = cluster(vectors / np.sqrt(graph.sum(axis=1))[:, None], count, rng)[0]
    # A multiplicative update cannot leave zero, so no entry starts there.
    indicators = (labels[:, None] == np.unique(labels)) + 0.02
    return indicators / np.linalg.norm(indicators, axis=0)


def _update(
    indicators: NDArray[Any], affinity: sparse.csr_array, fitted: NDArray[Any], weight: float
) -> NDArray[Any]:
    """F ∘ γF / (MF + γFFᵀF), where MF = LF + α(F − XW) needs no rows x rows matrix."""
    pull = indicators - affinity @ indicators + weight * (indicators - fitted)
    overlap = indicators @ (indicators.T @ indicators)
    updated = indicators**2 / np.maximum(pull / _ORTHOGONALITY + overlap, 1e-30)
    return updated / np.linalg.norm(updated, axis=0)
