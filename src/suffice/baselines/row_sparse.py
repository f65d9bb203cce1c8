"""Selectors that fit a matrix of weights with few non-zero rows: NDFS and UDFS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, eigh

from suffice.baselines.clusters import cluster
from suffice.baselines.ranking import ScoresAt, TunedSelector
from suffice.baselines.spectral import (
    GraphSelector,
    nearest_rows,
    neighbour_graph,
    normalised,
    smoothest_vectors,
)

Solve = Callable[[NDArray[Any]], NDArray[Any]]
# The weight that holds the cluster indicators orthogonal, as published.
_ORTHOGONALITY = 1e8
_BLOCK_ENTRIES = 4_000_000
_INVERSE_STEPS = 3


def reweighting(coefficients: NDArray[Any]) -> NDArray[Any]:
    """The diagonal D for which tr(WᵀDW) has the gradient of the l2,1 norm at this W."""
    norms = np.linalg.norm(coefficients, axis=1)
    return 0.5 / np.maximum(norms, 1e-6 * (norms.max() or 1))


def ridge_solver(rows: NDArray[Any]) -> Callable[[NDArray[Any]], Solve]:
    """Return a function from a diagonal to a solver of (XᵀX + diagonal) z = b.

    With more columns than rows, Woodbury's identity keeps every matrix rows x rows.
    """
    n_rows, n_columns = rows.shape
    gram = rows.T @ rows if n_columns <= n_rows else None

    def with_diagonal(diagonal: NDArray[Any]) -> Solve:
        if gram is not None:
            factor = cho_factor(gram + np.diag(diagonal), check_finite=False)
            return lambda b: cho_solve(factor, b, check_finite=False)
        scaled = rows / diagonal
        inner = cho_factor(scaled @ rows.T + np.eye(n_rows), check_finite=False)
        return lambda b: b / diagonal[:, None] - scaled.T @ cho_solve(inner, scaled @ b)

    return with_diagonal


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
    scores_ : ndarray of shape (n_columns,)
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


@dataclass(eq=False, repr=False, kw_only=True)
class UDFS(TunedSelector, GraphSelector):
    """Choose the columns of a row-sparse projection that keeps neighbourhoods tight.

    It minimises tr(WᵀMW) + γ‖W‖₂,₁ over orthogonal W, where M is the local scatter.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    n_neighbors : int, default=5
        The size of a row's neighbourhood.
    n_clusters : int, default=5
        The number of columns of W.
    penalty : float or "auto", default="auto"
        The paper's γ, in units of M's mean diagonal. ``"auto"`` tries 0.001 to 10, and keeps
        the value whose columns rebuild validation rows best.
    rounds : int, default=15
        The number of reweightings.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_columns,)
        The norm of each column's row of W.
    penalty_ : float
        The penalty used.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> UDFS(k=3, n_clusters=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    n_clusters: int = 5
    penalty: float | str = "auto"
    rounds: int = 15

    _grid: ClassVar[tuple[float, ...]] = (0.001, 0.01, 0.1, 1.0, 10.0)

    def _scorer(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> ScoresAt:
        rows = rows.astype(np.float64)
        laplacian = local_laplacian(rows, nearest_rows(rows, self.n_neighbors)[1])
        factor = _scatter_factor(rows, laplacian)
        start = rng.normal(size=(rows.shape[1], min(self.n_clusters, rows.shape[1])))
        return lambda penalty: np.linalg.norm(
            sparse_projection(factor, penalty, start, self.rounds), axis=1
        )


def local_laplacian(rows: NDArray[Any], neighbours: NDArray[np.intp]) -> sparse.csr_array:
    """Σᵢ Sᵢ H (X̃ᵢX̃ᵢᵀ + I)⁻¹ H Sᵢᵀ, over each row's centred neighbourhood X̃ᵢ."""
    members = np.column_stack([np.arange(len(rows)), neighbours])
    size = members.shape[1]
    centring = np.eye(size) - 1 / size
    blocks = []
    for part in np.array_split(members, 1 + members.size * rows.shape[1] // _BLOCK_ENTRIES):
        local = centring @ rows[part]
        blocks.append(centring @ np.linalg.inv(local @ local.mT + np.eye(size)) @ centring)
    places = (np.repeat(members, size, axis=1).ravel(), np.tile(members, size).ravel())
    return sparse.csr_array((np.concatenate(blocks).ravel(), places), shape=(len(rows),) * 2)


def sparse_projection(
    factor: NDArray[Any], penalty: float, start: NDArray[Any], rounds: int
) -> NDArray[Any]:
    """Follow the lowest eigenvectors of BᵀB + γD by inverse iteration, as D is reweighted."""
    solver, projection, diagonal = ridge_solver(factor), start, np.ones(len(start))
    for index in range(rounds):
        solve = solver(penalty * diagonal)
        # The first round starts from nothing, and the later ones from a good guess.
        for _ in range(_INVERSE_STEPS if index else 20 * _INVERSE_STEPS):
            projection = np.linalg.qr(solve(projection))[0]
        diagonal = reweighting(projection)
    return projection


def _scatter_factor(rows: NDArray[Any], laplacian: sparse.csr_array) -> NDArray[Any]:
    """B with BᵀB ∝ XᵀLX and a mean diagonal of 1, from the smaller side of X."""
    wide = rows.shape[1] > len(rows)
    values, vectors = eigh(laplacian.toarray() if wide else rows.T @ (laplacian @ rows))
    root = np.sqrt(values.clip(0))[:, None] * vectors.T
    factor = root @ rows if wide else root
    return factor * np.sqrt(rows.shape[1]) / (np.linalg.norm(factor) or 1)
