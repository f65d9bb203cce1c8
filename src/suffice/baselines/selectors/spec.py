"""SPEC: spectral feature selection (Zhao and Liu, 2007)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffice.baselines.selectors.graph import (
    GraphSelector,
    neighbour_graph,
    normalised,
    smoothest_vectors,
)
from suffice.baselines.selectors.laplacian_score import laplacian_scores


@dataclass(eq=False, repr=False, kw_only=True)
class SPEC(GraphSelector):
    """Choose the columns that agree best with the neighbour graph's smoothest eigenvectors.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    n_neighbors : int, default=5
        How many rows each row is linked to.
    criterion : {1, 2, 3}, default=3
        The paper's φ₁ (the whole spectrum), φ₂ (all but the trivial eigenvector, which gives
        the Laplacian score) or φ₃ (the ``n_clusters - 1`` eigenvectors after the trivial one).
    n_clusters : int, default=5
        The number of clusters that φ₃ assumes.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_features_in_,)
        1 - φ₁, 1 - φ₂ or φ₃, so that higher is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SPEC(k=2, n_clusters=3).fit(load_iris().data).selected_
    array([2, 3])
    """

    criterion: int = 3
    n_clusters: int = 5

    _choices: ClassVar[dict[str, tuple[Any, ...]]] = {"criterion": (1, 2, 3)}

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        graph = neighbour_graph(rows, self.n_neighbors)
        if self.criterion == 2:
            return 1 - laplacian_scores(rows, graph)
        unit = np.sqrt(graph.sum(axis=1))[:, None] * rows
        unit /= np.linalg.norm(unit, axis=0)
        if self.criterion == 1:
            return np.einsum("ij,ij->j", unit, normalised(graph) @ unit)
        values, vectors = smoothest_vectors(graph, max(self.n_clusters - 1, 1), rng)
        return (2 - values) @ (vectors.T @ unit) ** 2
