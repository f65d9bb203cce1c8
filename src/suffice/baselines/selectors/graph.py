"""Sparse neighbour graphs over rows, and their spectra."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.neighbors import NearestNeighbors

from suffice.baselines.selectors.ranking import RankingSelector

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
