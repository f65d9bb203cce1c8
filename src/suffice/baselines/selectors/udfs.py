"""UDFS: unsupervised discriminative feature selection (Yang, Shen, Ma, Huang and Zhou, 2011)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh

from suffice.baselines.selectors.graph import GraphSelector, nearest_rows
from suffice.baselines.selectors.ranking import ScoresAt, TunedSelector
from suffice.baselines.selectors.row_sparse import reweighting, ridge_solver

_BLOCK_ENTRIES = 4_000_000
_INVERSE_STEPS = 3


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
    scores_ : ndarray of shape (n_features_in_,)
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
