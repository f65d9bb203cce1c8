"""Selectors that score columns by a graph of the rows' neighbours."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path
from sklearn.neighbors import NearestNeighbors

from suffice.baselines.ranking import RankingSelector

_DENSE_ROWS = 200


@dataclass(eq=False, repr=False, kw_only=True)
class GraphSelector(RankingSelector):
    """A baseline that links each row to its ``n_neighbors`` nearest ones."""

    n_neighbors: int = 5

    # The neighbour search takes time in proportion to the square of the row count.
    _most_rows: ClassVar[int | None] = 50_000


def nearest_rows(rows: NDArray[Any], count: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return each row's distances to its nearest other rows, and their positions."""
    return NearestNeighbors(n_neighbors=min(count, len(rows) - 1)).fit(rows).kneighbors()


def neighbour_graph(rows: NDArray[Any], count: int) -> sparse.csr_array:
    """Link near rows symmetrically, by a heat kernel as wide as their mean squared distance."""
    distances, neighbours = nearest_rows(rows, count)
    squared = distances.astype(np.float64).ravel() ** 2
    # The floor keeps an outlier's degree above zero.
    weights = np.maximum(np.exp(-squared / (squared.mean() or 1)), 1e-12)
    sources = np.repeat(np.arange(len(rows)), neighbours.shape[1])
    graph = sparse.csr_array((weights, (sources, neighbours.ravel())), shape=(len(rows),) * 2)
    return graph.maximum(graph.T)


def normalised(graph: sparse.csr_array) -> sparse.csr_array:
    """D^-½ W D^-½, which is the identity minus the normalised Laplacian."""
    inverse_root = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    return inverse_root @ graph @ inverse_root


def smoothest_vectors(
    graph: sparse.csr_array, count: int, rng: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the normalised Laplacian's lowest eigenpairs, after the trivial one.

    Lanczos iteration misses repeated eigenvalues, and 0 repeats once for each component of
    the graph. So each component is solved alone.
    """
    n_rows = graph.shape[0]
    count = min(count, n_rows - 1)
    affinity, root = normalised(graph), np.sqrt(graph.sum(axis=1))
    n_parts, part = connected_components(graph, directed=False)
    # Any mixture of the components' own trivial vectors has the eigenvalue 0.
    mixtures = rng.normal(size=(n_parts, min(count + 1, n_parts)))
    mixtures[:, 0] = 1
    flat = np.linalg.qr(root[:, None] * mixtures[part])[0][:, 1:]
    pairs = [(0.0, vector) for vector in flat.T]
    wanted = count - len(pairs)
    for index in range(n_parts if wanted else 0):
        members = np.flatnonzero(part == index)
        values, vectors = _largest(affinity[members][:, members], wanted + 1, rng)
        padded = np.zeros((n_rows, len(values)))
        padded[members] = vectors
        pairs += zip(1 - values[:-1], padded.T[:-1], strict=True)
    pairs = sorted(pairs, key=lambda pair: pair[0])[:count]
    return np.array([value for value, _ in pairs]), np.column_stack([v for _, v in pairs])


def _largest(matrix: sparse.csr_array, count: int, rng: np.random.Generator) -> Any:
    size = matrix.shape[0]
    if size <= max(_DENSE_ROWS, 2 * count):
        return eigh(matrix.toarray(), subset_by_index=(max(size - count, 0), size - 1))
    # A wide Krylov space separates the close eigenvalues of long chains of rows.
    basis = min(size, max(4 * count, 60))
    return eigsh(matrix, count, which="LA", v0=rng.normal(size=size), ncv=basis, tol=1e-6)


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
    scores_ : ndarray of shape (n_columns,)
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
    scores_ : ndarray of shape (n_columns,)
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
    scores_ : ndarray of shape (n_columns,)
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
