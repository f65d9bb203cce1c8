"""How far selections agree, and which columns stand in for a chosen one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth

from suffice.selection.stability.result import ColumnStability, Status
from suffice.support.arrays import Index

# How far from chance to always a frequency must be, for its column to count as settled.
_SETTLED = 0.75
# Shares of variance: of what only a chosen column holds, and of the whole column.
_RELATED = 0.25
_SIMILAR, _DUPLICATE = 0.8, 0.98
_TIE_IN_STANDARD_ERRORS = 3
_MOST_TIE_TESTS = 3


def corrected_overlap(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    """The overlap of two masks, from 0 for chance to 1. For equal sizes, Kuncheva's index."""
    sizes = first.sum(), second.sum()
    chance = sizes[0] * sizes[1] / len(first)
    room = sum(sizes) / 2 - chance
    return float((np.sum(first & second) - chance) / room) if room > 0 else 1.0


def classify_columns(
    rows: NDArray[Any],
    owner: Index,
    chosen: Sequence[int],
    free: Index,
    masks: NDArray[np.bool_],
    halves: NDArray[np.bool_],
    names: Sequence[str],
) -> tuple[ColumnStability, ...]:
    """Call each chosen column firm, interchangeable or unsettled.

    ``rows`` are centred and encoded, and ``owner`` gives each input's column. Half-sample i
    held the rows ``halves[i]`` and chose the columns ``masks[i]``. Only the ``free`` columns can
    stand in for another, or be chosen by chance.
    """
    panel, classified = _Regression(rows, owner, chosen, masks.shape[1]), []
    chance = float(masks[:, free].mean()) if len(free) else 0.0
    for j in chosen:
        shares = panel.own_part_shares(j)
        related = free[shares[free] >= panel.least_share]
        related = related[np.argsort(-shares[related], kind="stable")]
        equivalents, frequency = panel.equivalents(j, related, halves), masks[:, j].mean()
        status: Status = "firm"
        stand_ins: list[int] = []
        if equivalents or not _settled(frequency, chance):
            took_over = masks[~masks[:, j]].sum(axis=0)
            by_use = sorted(related.tolist(), key=lambda m: -took_over[m])
            stand_ins = [m for m in by_use if took_over[m] or m in equivalents]
        covered = masks[:, [j, *stand_ins]].any(axis=1).mean()
        if not _settled(covered, 1 - (1 - chance) ** (1 + len(stand_ins))):
            status = "unsettled"
        elif stand_ins:
            status = "interchangeable"
        others = tuple(names[m] for m in stand_ins)
        classified.append(
            ColumnStability(names[j], j, status, float(frequency), others, float(covered))
        )
    return tuple(classified)


def _settled(frequency: float, chance: float) -> bool:
    return frequency - chance >= _SETTLED * (1 - chance) - 1e-12


class _Regression:
    """The least-squares fit of all inputs on the chosen ones, on which exchanges are tried."""

    def __init__(
        self, rows: NDArray[Any], owner: Index, chosen: Sequence[int], n_columns: int
    ) -> None:
        self.rows, self.owner, self.n_columns = rows, owner, n_columns
        self.inputs = np.flatnonzero(np.isin(owner, chosen))
        self.kept = rows[:, self.inputs] / _norms(rows[:, self.inputs])
        # The tiny ridge lets duplicates, and the indicators of a category, be dependent.
        self.inverse = np.linalg.inv(self.kept.T @ self.kept + 1e-9 * np.eye(len(self.inputs)))
        self.residual = rows - self.kept @ (self.inverse @ (self.kept.T @ rows))
        self.unexplained, self.floor = np.sum(self.residual**2, axis=0), 1e-9 * _norms(rows) ** 2
        self.blocks = np.flatnonzero(np.bincount(owner) > 1)
        # With few rows and many columns, some correlate by chance: P(r² > t) ≈ (1 − t)^(m / 2).
        freedom = max(len(rows) - len(self.inputs) - 1, 1)
        by_chance = 1 - (0.01 / (len(owner) * len(chosen))) ** (2 / freedom)
        self.least_share = max(_RELATED, by_chance)

    def own_part_shares(self, column: int) -> NDArray[Any]:
        """The share that each other column rebuilds of what only this chosen one holds."""
        own = self._own_part(column)
        if np.sum(own**2) < 1e-6:
            return np.zeros(self.n_columns)
        basis = orth(own, 1e-4)
        lost = basis.T @ self.rows
        reach = np.sum((own.T @ basis @ lost) ** 2, axis=0) / np.sum(own**2)
        left = self.unexplained + np.sum(lost**2, axis=0) + self.floor
        shares = np.bincount(self.owner, reach / left, self.n_columns)
        for block in self.blocks[shares[self.blocks] >= self.least_share]:
            inside = self.owner == block
            shares[block] = _share(own, self.residual[:, inside] + basis @ lost[:, inside])
        shares[self.owner[self.inputs]] = 0
        return shares

    def equivalents(self, column: int, related: Index, halves: NDArray[np.bool_]) -> list[int]:
        """The near-duplicates among ``related``, and similar columns that serve as well.

        All half-samples come from the same rows, so they tend to repeat a chance advantage.
        """
        values = self.rows[:, self.owner == column]
        alike = {m: _share(values, self.rows[:, self.owner == m]) for m in related.tolist()}
        similar = [m for m in alike if _SIMILAR <= alike[m] < _DUPLICATE][:_MOST_TIE_TESTS]
        tied = [m for m in similar if self._ties(column, m, halves)]
        return [m for m in alike if alike[m] >= _DUPLICATE] + tied

    def _own_part(self, column: int) -> NDArray[Any]:
        block = np.flatnonzero(self.owner[self.inputs] == column)
        pivot = self.inverse[np.ix_(block, block)]
        return self.kept @ np.linalg.solve(pivot, self.inverse[block]).T

    def _ties(self, column: int, other: int, halves: NDArray[np.bool_]) -> bool:
        basis = orth(self._own_part(column), 1e-4)
        without = self.residual + basis @ (basis.T @ self.rows)
        basis = orth(without[:, self.owner == other], 1e-4)
        exchanged = without - basis @ (basis.T @ without)
        cost = np.sum(exchanged**2 - self.residual**2, axis=1)
        # The spread of a mean over half-samples is the standard error of the whole mean.
        error = np.std(halves @ cost / np.maximum(halves.sum(axis=1), 1))
        return bool(cost.mean() < _TIE_IN_STANDARD_ERRORS * error)


def _norms(rows: NDArray[Any]) -> NDArray[Any]:
    norms = np.linalg.norm(rows, axis=0)
    return np.where(norms > 0, norms, 1)


def _share(targets: NDArray[Any], sources: NDArray[Any]) -> float:
    """The share of the targets' sum of squares that lies in the span of the sources."""
    return float(np.sum((orth(sources, 1e-4).T @ targets) ** 2) / np.sum(targets**2))
