"""The Laplacian score (He, Cai and Niyogi, 2005)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.baselines.selectors.graph import GraphSelector, neighbour_graph


class LaplacianScore(GraphSelector):
    """Choose the columns that vary least between neighbouring rows, for their variance.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    n_neighbors : int, default=5
        How many rows each row is linked to.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_features_in_,)
        One minus the Laplacian score, so that higher is better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> LaplacianScore(k=2).fit(load_iris().data).selected_
    array([2, 3])
    """

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        return 1 - laplacian_scores(rows, neighbour_graph(rows, self.n_neighbors))


LS = LaplacianScore


def laplacian_scores(rows: NDArray[Any], graph: sparse.csr_array) -> NDArray[Any]:
    """fᵀLf / fᵀDf for each column f, centred with the degrees as weights."""
    degree = graph.sum(axis=1)
    centred = rows - degree @ rows / degree.sum()
    return 1 - np.einsum("ij,ij->j", centred, graph @ centred) / (degree @ centred**2)
