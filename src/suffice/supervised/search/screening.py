"""Cheap guesses at which features would explain what a model has left unexplained."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from suffice.supervised.search.problem import Subset, TreeRows
from suffice.support.arrays import Array, Index, inverse_deviation

_BINS = 12
_MOST_OUTPUTS, _MOST_LEVELS = 8, 32
_ROWS_A_CELL = 100
_FALSE_ALARMS = 0.01
# The pairs of a wider table take too long, and chance alone would make some look strong.
_MOST_PAIRED_COLUMNS = 1000


class Screen:
    """Rows in bins: quantiles or common categories, and a last bin for gaps."""

    def __init__(self, rows: TreeRows, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows, rng
        count = int(np.clip(np.sqrt(len(rows)) / 4, 3, _BINS))
        pairs = zip(rows.values.T, rows.categorical, strict=True)
        self._bins = np.column_stack([_binned(*pair, count) for pair in pairs])
        self._widths = self._bins.max(axis=0).astype(np.int32) + 1
        self._starts = np.cumsum(self._widths, dtype=np.int32) - self._widths

    def gains(self, predictions: Array, subset: Subset) -> Array:
        """Estimate by how much each feature would lower the squared error of ``predictions``.

        A feature may act alone, or differently in each cell of a partition of the rows. So the
        rows are also parted by their predictions, and by some of the features in ``subset``.
        """
        residuals = self._residuals(predictions)
        partitions = [np.zeros(len(residuals), np.intp)]
        if len(columns := self._rows.columns(subset)):
            partitions.append(_levels(predictions))
            partitions += [self._cells(self._rng.permutation(columns)) for _ in range(2)]
        best = np.max([self._column_gains(residuals, cells) for cells in partitions], axis=0)
        return self._by_feature(best)

    def significant(self, predictions: Array) -> NDArray[np.bool_]:
        """Mark the features in whose bins the main residual differs by more than chance."""
        residual = self._residuals(predictions)[:, 0]
        residual -= residual.mean()
        terms = np.column_stack([residual, residual**2])
        sums, squares = self._sums(terms, np.zeros(len(terms), np.intp)).T
        chi_squared = np.add.reduceat(sums**2 / (squares + 1e-20), self._starts)
        # Rows of one subject or period repeat each other's evidence, by this design effect.
        totals = np.bincount(self._rows.dependence.interval_units(), residual)
        chi_squared /= max(1, totals @ totals / (residual @ residual or 1))
        chances = special.chdtrc(np.maximum(self._widths - 1, 1), chi_squared)
        return self._by_feature(-chances) > -_FALSE_ALARMS / len(chances)

    def pairs(self, predictions: Array, priority: Array) -> list[Subset]:
        """Find pairs of features whose product goes with the residuals beyond chance.

        The strongest come first. Each column enters with a linear and a quadratic term. In a very
        wide table, only the features of highest ``priority`` are paired.
        """
        owner, residuals = self._rows.owner, self._residuals(predictions)[:, :2]
        columns = np.argsort(-priority[owner], kind="stable")[:_MOST_PAIRED_COLUMNS]
        linear = _standardised(self._bins[:, columns].astype(np.float32))
        quadratic = linear**2 - (linear**3).mean(axis=0) * linear
        shapes = np.hstack([linear, _standardised(quadratic)])
        strength = np.zeros((shapes.shape[1],) * 2, np.float32)
        for residual in residuals.T.astype(np.float32):
            scaled = shapes * residual[:, None]
            variance = (scaled**2).T @ shapes**2
            np.maximum(strength, (scaled.T @ shapes) ** 2 / (variance + 1e-30), out=strength)
        strength = np.triu(strength.reshape(2, len(columns), 2, -1).max(axis=(0, 2)), 1)
        # The largest of m squared normal scores is near 2 log m.
        first, second = np.nonzero(strength > 2 * np.log(4 * strength.size))
        order = np.argsort(-strength[first, second], kind="stable")
        found = zip(
            *(owner[columns[side[order]]].tolist() for side in (first, second)), strict=True
        )
        return list(dict.fromkeys(map(frozenset, found)))

    def _by_feature(self, of_columns: Array) -> Array:
        """Give each feature the largest value among its columns."""
        largest = np.full(self._rows.owner.max() + 1, -np.inf)
        np.maximum.at(largest, self._rows.owner, of_columns)
        return largest

    def _residuals(self, predictions: Array) -> Array:
        """Return weighted residuals, with many classes cut down to their main components."""
        rows = self._rows
        residuals = (rows.target - predictions).reshape(len(rows), -1)
        residuals = residuals * (rows.weights / rows.weights.mean())[:, None]
        if residuals.shape[1] > 1:
            axes = np.linalg.eigh(residuals.T @ residuals)[1][:, ::-1]
            # Those of classes add up to 0, so their last component is empty.
            residuals = residuals @ axes[:, : min(len(axes) - rows.classifies, _MOST_OUTPUTS)]
        return residuals / (residuals.std() or 1)

    def _cells(self, columns: Index) -> Index:
        """Part the rows by one column after another, while the cells stay large enough."""
        cells = np.zeros(len(self._bins), np.intp)
        for j in columns:
            width = self._widths[j]
            shifted = self._bins[:, j] + self._rng.integers(max(1, width // 4))
            coarse = shifted * min(width, 3) // width
            cells = np.unique(4 * cells + coarse, return_inverse=True)[1]
            if 2 * (cells.max() + 1) * _ROWS_A_CELL > len(cells):
                break
        return cells

    def _column_gains(self, residuals: Array, cells: Index) -> Array:
        """Add up, over the bins in each cell, the products of different rows' residuals.

        Leaving out each row's own square makes the sum 0 on average for a useless column,
        however many bins it has.
        """
        sizes = np.maximum(np.bincount(cells), 1)
        means = np.column_stack([np.bincount(cells, r) / sizes for r in residuals.T])
        centred = residuals - means[cells]
        terms = np.column_stack([centred, (centred**2).sum(axis=1), np.ones(len(cells))])
        sums = self._sums(terms, cells)
        products = np.einsum("ij,ij->i", sums[:, :-2], sums[:, :-2]) - sums[:, -2]
        gains = np.add.reduceat(products / (sums[:, -1] + 3), self._starts * len(sizes))
        # Centring within cells lowers every column's sum alike, by what a constant one gets.
        return gains + np.bincount(cells, terms[:, -2]) @ (1 / (sizes + 3))

    def _sums(self, terms: Array, cells: Index) -> NDArray[np.float32]:
        """Add up the rows of ``terms`` for each column, each of its bins and each cell."""
        (n_rows, width), n_cells = self._bins.shape, int(cells.max()) + 1
        slots = (self._starts + self._bins) * np.int32(n_cells) + cells[:, None].astype(np.int32)
        row_starts = np.arange(n_rows + 1, dtype=np.int32) * width
        membership = sparse.csc_array(
            (np.ones(slots.size, np.float32), slots.ravel(), row_starts),
            shape=(self._widths.sum() * n_cells, n_rows),
        )
        return membership @ terms.astype(np.float32)


def _levels(predictions: Array) -> Index:
    """Part rows by their likeliest class, or by quarters of a single prediction."""
    if predictions.shape[1:] > (2,):
        return predictions.argmax(axis=1) % _MOST_LEVELS
    return _binned(predictions.reshape(len(predictions), -1)[:, -1], False, 4).astype(np.intp)


def _binned(values: NDArray[np.floating], categorical: bool, count: int) -> NDArray[np.uint8]:
    """Give each value its quantile's bin, or one of its own if there are few, or it is a code."""
    gaps = np.isnan(values)
    levels, index, sizes = np.unique(values[~gaps], return_inverse=True, return_counts=True)
    if categorical:
        bins = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), 5 * count)
    elif len(levels) <= count:
        bins = np.arange(len(levels))
    else:
        middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        bins = np.unique((middles * count).astype(int), return_inverse=True)[1]
    result = np.full(len(values), bins.max(initial=-1) + 1, np.uint8)
    result[~gaps] = bins[index]
    return result


def _standardised(values: NDArray[np.float32]) -> NDArray[np.float32]:
    variance = values.var(axis=0)
    # A column with two values has no quadratic term, so what is left of it is rounding.
    scale = inverse_deviation(np.where(variance > 1e-6, variance, 0)).astype(np.float32)
    return (values - values.mean(axis=0)) * scale
