"""Inf-FS: infinite feature selection (Roffo, Melzi and Cristani, 2015)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, cg
from scipy.stats import rankdata

from suffice.baselines.ranking import ScoresAt, TunedSelector

_DAMPING = 0.9
_POWER_STEPS = 100


@dataclass(eq=False, repr=False, kw_only=True)
class InfFS(TunedSelector):
    """Choose the columns most central in a graph of spread and dissimilarity.

    Columns i and j are linked by ``α max(σᵢ, σⱼ) + (1 − α)(1 − |Spearman's ρ|)``, and a column
    scores the damped sum of all paths from it. The graph is dense, so more than 15,000
    columns are refused.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``. Scaled columns all have the same σ.
    mixing : float or "auto", default="auto"
        The paper's α, from 0 to 1. ``"auto"`` tries 0.1 to 0.9, and keeps the value whose
        columns rebuild validation rows best.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_columns,)
        Each column's sum over paths.
    mixing_ : float
        The α used.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> InfFS(k=1).fit(load_iris().data).selected_
    array([1])
    """

    mixing: float | str = "auto"

    _tuned: ClassVar[str] = "mixing"
    _grid: ClassVar[tuple[float, ...]] = (0.1, 0.3, 0.5, 0.7, 0.9)
    _most_columns: ClassVar[int | None] = 15_000

    def _scorer(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> ScoresAt:
        unlike, spread = rank_dissimilarity(rows), rows.std(axis=0, dtype=np.float64)
        return lambda mixing: path_sums(unlike, spread / (spread.max() or 1), mixing)


def rank_dissimilarity(rows: NDArray[Any]) -> NDArray[np.float32]:
    """1 − |Spearman's ρ| for each two columns, built in place."""
    ranks = (rankdata(rows, axis=0) - (len(rows) + 1) / 2).astype(np.float32)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
    matrix = ranks.T @ ranks
    return np.subtract(1, np.abs(matrix, out=matrix), out=matrix)


def path_sums(unlike: NDArray[np.float32], spread: NDArray[Any], mixing: float) -> NDArray[Any]:
    """((I − rA)⁻¹ − I) 1, with r = 0.9 / ρ(A), from products with A alone."""
    order = np.argsort(spread)
    rising = spread[order]

    def product(vector: NDArray[Any]) -> NDArray[Any]:
        # In order of spread, Σⱼ max(σᵢ, σⱼ) vⱼ is two running sums.
        wider, weighted = np.empty(len(order)), rising * vector[order]
        wider[order] = rising * np.cumsum(vector[order]) + weighted.sum() - np.cumsum(weighted)
        return mixing * wider + (1 - mixing) * (unlike @ vector.astype(np.float32))

    ones = np.ones(len(spread))
    vector, radius = ones / np.linalg.norm(ones), 0.0
    for _ in range(_POWER_STEPS):
        image = product(vector)
        previous, radius = radius, float(np.linalg.norm(image))
        if radius < 1e-6:
            return np.zeros(len(spread))
        if abs(radius - previous) < 1e-6 * radius:
            break
        vector = image / radius
    system = LinearOperator(unlike.shape, lambda v: v - _DAMPING / radius * product(v), dtype=float)
    return cg(system, ones, rtol=1e-6, maxiter=100)[0] - 1
