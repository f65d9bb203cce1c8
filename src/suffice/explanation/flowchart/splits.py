"""The best split of every node of one level, from histograms.

A *cell* is the rows of one node that share a bin of one column, and a *run* is the cells of one
node and column. Only cells that have rows are made, so deep levels cost no more than their rows.
*Sums* hold a set of rows' weight, and then their weighted targets.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.support.arrays import Array, Flags, Index

_MOST_BINS = 400
_BLOCK_VALUES = 4_000_000

Merit = Callable[[Array], Array]
"""Minus the least loss of each set of rows, from its sums, up to a term that no split changes."""


def minus_entropy(sums: Array) -> Array:
    """The merit under log loss."""
    parts = np.maximum(sums, 1e-12, dtype=np.float32)
    logs = parts[:, 1:] / parts[:, :1]
    return np.einsum("ij,ij->i", parts[:, 1:], np.log(logs, out=logs)).astype(np.float64)


def explained_squares(sums: Array) -> Array:
    """The merit under squared error."""
    return np.einsum("ij,ij->i", sums[:, 1:], sums[:, 1:]) / np.maximum(sums[:, 0], 1e-12)


@dataclass(frozen=True)
class Bins:
    """Each value's bin, and the number of bins of each column, whose last is for gaps."""

    index: NDArray[np.uint16]
    sizes: Index
    categorical: Flags

    @classmethod
    def of(cls, values: NDArray[Any], categorical: Flags) -> "Bins":
        """Give each category a bin, and each number too, unless there are too many."""
        index, sizes = np.empty(values.shape, np.uint16), np.empty(len(categorical), np.intp)
        for j, column in enumerate(values.T):
            present = np.sort(column[~np.isnan(column)])
            tops = np.arange(present.max(initial=0) + 1) if categorical[j] else np.unique(present)
            if len(tops) > _MOST_BINS and not categorical[j]:
                # Quantiles of the distinct values keep the rest fine when a spike takes most rows.
                tops = np.union1d(_quantiles(present), _quantiles(tops))
            index[:, j], sizes[j] = np.searchsorted(tops, column), len(tops) + 1
        return cls(index, sizes, categorical)


def _quantiles(ordered: NDArray[Any]) -> NDArray[Any]:
    return ordered[np.linspace(0, len(ordered) - 1, _MOST_BINS).round().astype(int)]


class Splits(NamedTuple):
    """For each node: its split's score, column, gain and degrees of freedom, and its yes bins."""

    score: Array
    column: Index
    gain: Array
    freedom: Array
    bins: Flags


class Criterion(NamedTuple):
    """How splits are rated.

    A split's gain in ``merit``, less its node's ``noise`` for each degree of freedom, is divided
    by the ``cost_factor`` of its node and column, where infinity bars it. Each side must weigh at
    least ``least``.
    """

    merit: Merit
    noise: Array
    cost_factor: Array
    least: float

    def score(self, node: Index, column: Index, gain: Array, freedom: Array) -> Array:
        """Rate some splits. A negative score is multiplied by the factor, so it falls too."""
        net, factor = gain - self.noise[node] * freedom, self.cost_factor[node, column]
        scores = net * factor ** -np.sign(net)
        return np.where((gain > 0) & np.isfinite(factor), scores, -np.inf)


def best_splits(bins: Bins, rows: Index, nodes: Index, sums: Array, criterion: Criterion) -> Splits:
    """Find each node's best split, with a score of -inf if it has none.

    ``nodes`` and ``sums`` have a line for each of ``rows``.
    """
    count = len(criterion.noise)
    best = Splits(
        score=np.full(count, -np.inf),
        column=np.zeros(count, dtype=np.intp),
        gain=np.zeros(count),
        freedom=np.zeros(count),
        bins=np.zeros((count, bins.sizes.max()), dtype=bool),
    )
    totals = summed(nodes[:, None], sums, count)
    for block in _blocks(bins.sizes, len(rows), count, sums.shape[1]):
        cells = _Cells(bins, block, rows, nodes, sums, totals)
        gains, with_gaps = cells.gains(criterion.merit, criterion.least)
        cuts = _first_maxima(gains, cells.starts, cells.run)
        freedom, at_gap = cells.freedom(), cells.starts + cells.lengths - 2
        # If most of a threshold's gain lies in the gaps, ask plainly whether there is a value.
        plain = cells.is_gap[at_gap + 1] & (cells.lengths > 2) & (2 * gains[at_gap] >= gains[cuts])
        cuts[plain], freedom[plain] = at_gap[plain], 1
        node, column = cells.node[cuts], cells.column[cuts]
        scores = criterion.score(node, column, gains[cuts], freedom)
        # Every node has one run for each column, in order.
        won = scores.reshape(count, -1).argmax(axis=1) + np.arange(count) * len(bins.sizes[block])
        won = won[scores[won] > best.score[node[won]]]
        for kept, found in zip(best, (scores, column, gains[cuts], freedom), strict=False):
            kept[node[won]] = found[won]
        best.bins[node[won]] = False
        cut = cuts[cells.run]
        passing = (np.arange(len(cut)) <= cut) | (cells.is_gap & with_gaps[cut])
        passing &= np.isin(np.arange(len(cuts)), won)[cells.run]
        best.bins[cells.node[passing], cells.bin[passing]] = True
    return best


def summed(cells: NDArray[np.integer], sums: Array, count: int) -> Array:
    """Add each row's ``sums`` to each of the cells that its line of ``cells`` names."""
    ends = np.arange(0, cells.size + 1, cells.shape[1], dtype=cells.dtype)
    return sparse.csc_array((np.ones(cells.size), cells.ravel(), ends), (count, len(cells))) @ sums


def _blocks(sizes: Index, n_rows: int, n_nodes: int, width: int) -> Iterator[slice]:
    """Cut the columns into blocks whose arrays are of a modest size."""
    possible = n_nodes * sizes
    needs = np.cumsum(n_rows + possible // 4 + np.minimum(possible, n_rows) * width)
    starts = np.unique(needs // _BLOCK_VALUES, return_index=True)[1]
    return map(slice, starts, [*starts[1:], len(sizes)])


def _first_maxima(values: Array, starts: Index, run: Index) -> Index:
    """Return the position of each run's largest value."""
    top = np.flatnonzero(values == np.maximum.reduceat(values, starts)[run])
    return top[np.searchsorted(top, starts)]


class _Cells:
    """The cells of a block of columns. A split cuts a run after one of its cells."""

    def __init__(
        self, bins: Bins, block: slice, rows: Index, nodes: Index, sums: Array, totals: Array
    ) -> None:
        sizes = bins.sizes[block]
        offsets, width = np.cumsum(sizes) - sizes, sizes.sum()
        keys = bins.index[rows, block] + offsets
        keys += (nodes * width)[:, None]
        seen = np.zeros(len(totals) * width, dtype=bool)
        seen[keys] = True
        present, numbers = np.flatnonzero(seen), np.empty(len(seen), dtype=np.int32)
        numbers[present] = np.arange(len(present))
        self.sums, self.totals = summed(numbers[keys], sums, len(present)), totals
        self.node, place = np.divmod(present, width)
        within = np.repeat(np.arange(len(sizes)), sizes)[place]
        self.column, self.bin = within + block.start, place - offsets[within]
        self.run = self.node * len(sizes) + within
        self.starts = np.flatnonzero(np.diff(self.run, prepend=-1))
        self.lengths = np.diff(self.starts, append=len(present))
        self.categorical = bins.categorical[self.column]
        self._order_categories()
        self.is_gap = (self.bin == sizes[within] - 1) & ~self.categorical

    def _order_categories(self) -> None:
        """Order them along the direction in which their mean targets differ most.

        With two classes or a number, the best of all subsets is then one of the cuts.
        """
        cells = np.flatnonzero(self.categorical & (self.lengths > 2)[self.run])
        if len(cells) == 0:
            return
        _, starts, run = np.unique(self.run[cells], return_index=True, return_inverse=True)
        weight, totals = self.sums[cells, :1], self.totals[self.node[cells]]
        offset = self.sums[cells, 1:] / weight - totals[:, 1:] / totals[:, :1]
        direction = offset[_first_maxima((weight * offset**2).sum(axis=1), starts, run)]
        for _ in range(2):  # Power iteration.
            along = (offset * direction[run]).sum(axis=1, keepdims=True)
            direction = np.add.reduceat(weight * along * offset, starts)
        order = cells[np.lexsort(((offset * direction[run]).sum(axis=1), run))]
        self.sums[cells], self.bin[cells] = self.sums[order], self.bin[order]

    def gains(self, merit: Merit, least: float) -> tuple[Array, Flags]:
        """Return the gain of the cut after each cell, and whether gaps join the first side."""
        whole = merit(self.totals)

        def gain(first: Array, node: Index) -> Array:
            second = self.totals[node] - first
            allowed = np.minimum(first[:, 0], second[:, 0]) >= least
            return np.where(allowed, merit(first) + merit(second) - whole[node], 0)

        # Taking the last run's total off each run's first cell restarts the running sum there.
        running = self.sums.copy()
        running[self.starts[1:]] -= self.totals[self.node[self.starts[:-1]]]
        np.cumsum(running, axis=0, out=running)
        gains, with_gaps = gain(running, self.node), np.zeros(len(running), dtype=bool)
        last = (self.starts + self.lengths - 1)[self.run]
        cells = np.flatnonzero(self.is_gap[last] & ~self.is_gap)
        others = gain(running[cells] + self.sums[last[cells]], self.node[cells])
        with_gaps[cells] = others > gains[cells]
        gains[cells] = np.maximum(others, gains[cells])
        return gains, with_gaps

    def freedom(self) -> Array:
        """Return about the mean chi-square of each run's best cut, if its column is noise."""
        cuts = np.maximum(self.lengths - 1, 1)
        return 1 + np.where(self.categorical[self.starts], 2 / np.pi * (cuts - 1), np.log(cuts))
