"""A binary tree, as arrays that rows walk through."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.support.arrays import Array, Flags, Index


@dataclass(frozen=True, eq=False)
class Tree:
    """Each array has an entry for each node. The root is first, and then each level in turn.

    A split sends a row to the node ``yes`` if its value in ``column`` is at most ``threshold``
    or, where that is NaN, if it is a category that ``members`` marks. A gap goes there if
    ``gaps`` is set. Any other row goes to the node ``yes + 1``. A leaf has a ``yes`` of -1.

    ``feature`` is the feature that a split reads, and ``cost`` what a row pays there, which is
    nothing if its path has read that feature before. ``weight`` counts a node's training rows,
    and ``mean`` is their mean target. ``gain`` is the training loss that a split removes, and
    ``noise`` about what it would have removed had its column told nothing.
    """

    yes: Index
    column: Index
    threshold: Array
    members: Flags
    gaps: Flags
    feature: Index
    cost: Array
    weight: Array
    mean: Array
    gain: Array
    noise: Array

    def __len__(self) -> int:
        return len(self.yes)

    @property
    def is_split(self) -> Flags:
        """Mark the nodes that are not leaves."""
        return self.yes >= 0

    @property
    def parent(self) -> Index:
        """Each node's parent. The root is its own."""
        return np.r_[0, np.repeat(np.flatnonzero(self.is_split), 2)]

    @property
    def spending(self) -> Array:
        """What each split adds to the mean cost of a training row."""
        return np.where(self.is_split, self.cost * self.weight / self.weight[0], 0)

    def levels(self) -> list[slice]:
        """Return the nodes of each depth."""
        ends, levels = 1 + 2 * np.cumsum(self.is_split), [slice(0, 1)]
        while (start := levels[-1].stop) < len(self):
            levels.append(slice(start, int(ends[start - 1])))
        return levels

    def keeping(self, splits: Flags) -> "Tree":
        """Return the tree in which every other split is a leaf."""
        splits, parent = splits & self.is_split, self.parent
        reached = np.ones(len(self), dtype=bool)
        for level in self.levels()[1:]:
            reached[level] = reached[parent[level]] & splits[parent[level]]
        smaller = Tree(*(array[reached] for array in vars(self).values()))
        return replace(smaller, yes=first_children(splits[reached]))

    def only_deciding(self, decisions: NDArray[Any]) -> "Tree":
        """Remove each split that costs something, and whose leaves all have one of ``decisions``.

        If the whole tree has only one, its answer is the chance, and it stays as it is.
        """
        low, high, sums = decisions.copy(), decisions.copy(), self.mean * self.weight[:, None]
        for node in np.flatnonzero(self.is_split)[::-1]:
            below = slice(self.yes[node], self.yes[node] + 2)
            low[node], high[node], sums[node] = min(low[below]), max(high[below]), sum(sums[below])
        needless = self.is_split & (self.cost > 0) & (low == high) & (low[0] < high[0])
        # The mean of its leaves has their decision, which a split's own shrunken mean may not.
        means = np.where(needless[:, None], sums / self.weight[:, None], self.mean)
        return replace(self, mean=means).keeping(~needless)

    def estimates(self, shrinkage: float) -> Array:
        """Return each node's mean, with its parent's estimate added as ``shrinkage`` more rows."""
        estimates, parent = self.mean.copy(), self.parent
        pull = (shrinkage / (self.weight + shrinkage))[:, None]
        for level in self.levels()[1:]:
            estimates[level] += pull[level] * (estimates[parent[level]] - estimates[level])
        return estimates

    def walk(
        self, values: NDArray[Any], shown: Flags | None = None
    ) -> Iterator[tuple[Index, Index]]:
        """Yield, for each depth, the rows that get there and their nodes.

        With ``shown``, of rows x features, a row stops at the first split whose feature it lacks.
        """
        rows, nodes = np.arange(len(values)), np.zeros(len(values), dtype=np.intp)
        while len(rows):
            yield rows, nodes
            going = self.yes[nodes] >= 0
            if shown is not None:
                going &= shown[rows, self.feature[nodes]]
            rows, nodes = rows[going], nodes[going]
            nodes = self.yes[nodes] + ~self.passes(values[rows, self.column[nodes]], nodes)

    def passes(self, values: NDArray[Any], nodes: Index) -> Flags:
        """Say whether each value answers its node's question with yes."""
        thresholds, missing = self.threshold[nodes], np.isnan(values)
        answers = np.where(missing, self.gaps[nodes], values <= thresholds)
        named = np.isnan(thresholds) & (values < self.members.shape[1])
        answers[named] = self.members[nodes[named], values[named].astype(np.intp)]
        return answers

    def ends(self, values: NDArray[Any], shown: Flags | None = None) -> Index:
        """Return the node at which each row's walk ends."""
        ends = np.zeros(len(values), dtype=np.intp)
        for rows, nodes in self.walk(values, shown):
            ends[rows] = nodes
        return ends

    def chances_of_ending(self, row: NDArray[Any], shown: Flags, barred: Flags) -> Array:
        """Return the chance that one row's walk ends at each node.

        It ends at a question about a feature that is neither ``shown`` nor ``barred``. At one
        that is barred, it goes either way as often as the training rows did.
        """
        splits = np.flatnonzero(self.is_split & (shown | barred)[self.feature])
        passing = self.weight[self.yes[splits]] / self.weight[splits]
        answered = shown[self.feature[splits]]
        passing[answered] = self.passes(row[self.column[splits]], splits)[answered]
        chances = np.r_[1.0, np.zeros(len(self) - 1)]
        for node, yes, share in zip(splits, self.yes[splits], passing, strict=True):
            chances[[node, yes, yes + 1]] = chances[node] * np.array([0, share, 1 - share])
        return chances

    def paths(self, free: Flags) -> Index:
        """List the features that are read on the way to each node, in order, and then -1.

        Each is listed once, and those that are ``free`` not at all.
        """
        levels, parent = self.levels(), self.parent
        paths = np.full((len(self), len(levels)), -1)
        for level in levels[1:]:
            before, read = paths[parent[level]], self.feature[parent[level]]
            new = np.flatnonzero(~free[read] & (before != read[:, None]).all(axis=1))
            before[new, (before[new] >= 0).sum(axis=1)] = read[new]
            paths[level] = before
        return paths[:, : (paths >= 0).sum(axis=1).max()]


def first_children(is_split: Flags) -> Index:
    """Number the children of nodes that are listed level by level."""
    return np.where(is_split, 2 * np.cumsum(is_split) - 1, -1)
