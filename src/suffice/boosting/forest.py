"""Boosted trees as flat arrays, which can be saved and which predict without LightGBM."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iand
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.support.arrays import Array

Nodes = NDArray[np.int32]

# This many pairs of a row and a tree are walked at once, so that the temporaries stay in cache.
_PAIRS = 30_000
_MANY_ROWS, _FEW_COLUMNS = 1000, 64
_MOST_LEAVES, _EVERY_LEAF = 32, np.uint32(2**32 - 1)
# The bits of LightGBM's decision_type.
_CATEGORICAL, _GAP_LEFT, _SAW_GAPS = 1, 2, 8


@dataclass(frozen=True, eq=False)
class Forest:
    """A sum of trees. In ``roots`` and ``children``, i >= 0 is a split and ~i is leaf i.

    Attributes
    ----------
    n_classes : the number of classes, or 0 for a numeric target.
    base : each output's score before any tree. Two classes share one output, the log odds.
    roots : (rounds, outputs), where each tree starts.
    column, threshold : a split sends a row left if its value in ``column`` is at most this.
    gap_left : whether a split sends a gap left.
    children : (splits, 2), the left and the right child.
    level_start, level_left : split i is categorical if it has a stretch of ``level_left``, from
        ``level_start[i]`` to ``level_start[i + 1]``, which says of each code whether it goes left.
    leaf_value : what each leaf adds to its output's score.
    """

    n_classes: int
    base: Array
    roots: Nodes
    column: Nodes
    threshold: Array
    gap_left: NDArray[np.bool_]
    children: Nodes
    level_start: Nodes
    level_left: NDArray[np.bool_]
    leaf_value: Array

    @classmethod
    def from_dump(cls, dump: str, base: Array, n_classes: int) -> "Forest":
        """Read the text of LightGBM's ``model_to_string``, whose trees add to ``base``."""
        blocks = dump.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [
            dict(line.split("=") for line in block.splitlines()[1:] if line) for block in blocks
        ]

        def joined(field: str, dtype: type) -> NDArray[Any]:
            return np.array(" ".join(tree[field] for tree in trees).split(), dtype)

        leaves = joined("num_leaves", np.int32)
        first_leaf = np.cumsum(leaves) - leaves
        first_split = first_leaf - np.arange(len(trees))
        owner = np.repeat(np.arange(len(trees)), leaves - 1)
        local = np.column_stack([joined(f"{side}_child", np.int32) for side in ("left", "right")])
        children = local + np.where(local < 0, -first_leaf[owner, None], first_split[owner, None])

        kind, threshold = joined("decision_type", np.int32), joined("threshold", np.float64)
        levels = [np.zeros(0, bool)] * len(kind)
        for split in np.flatnonzero(kind & _CATEGORICAL):
            levels[split] = _left_levels(trees[owner[split]], int(threshold[split]))

        # LightGBM reads a gap as 0 in a column that had none. Following most rows is safer.
        counts = np.r_[joined("internal_count", np.int64), joined("leaf_count", np.int64)[::-1]]
        larger_left = counts[children[:, 0]] >= counts[children[:, 1]]
        gap_left = np.where(kind & (_SAW_GAPS | _CATEGORICAL), kind & _GAP_LEFT > 0, larger_left)
        return cls(
            n_classes,
            base,
            np.where(leaves > 1, first_split, ~first_leaf).astype(np.int32).reshape(-1, len(base)),
            joined("split_feature", np.int32),
            threshold,
            gap_left,
            children.astype(np.int32),
            np.cumsum([0, *map(len, levels)], dtype=np.int32),
            np.concatenate([np.zeros(0, bool), *levels]),
            joined("leaf_value", np.float64),
        )

    def predict(self, values: NDArray[np.floating]) -> Array:
        """Return class probabilities, (rows, classes), or means, (rows,). NaN is a gap."""
        return predictions_from(self.scores(values), self.n_classes)

    def scores(self, values: NDArray[np.floating]) -> Array:
        """Return the sum of the trees for each row and output."""
        scores = np.tile(self.base, (len(values), 1))
        height = max(1, _PAIRS // max(1, self.roots.size))
        is_tall = len(values) >= _MANY_ROWS and 0 < len(np.unique(self.column)) <= _FEW_COLUMNS
        by_columns = self._by_columns(values) if is_tall and self._leaf_bits else None
        for start in range(0, len(values), height):
            rows = slice(start, start + height)
            leaves = by_columns(rows) if by_columns else self._walk(values[rows])
            shape = len(scores[rows]), *self.roots.T.shape
            scores[rows] += self.leaf_value.take(leaves).reshape(shape).sum(axis=2)
        return scores

    def _walk(self, values: NDArray[np.floating]) -> Nodes:
        """Walk every row down every tree, and list the leaves by row, output and round."""
        values = np.ascontiguousarray(values, np.float64)
        reached = np.tile(self.roots.T.ravel(), len(values))
        walking = np.flatnonzero(reached >= 0)
        split = reached[walking].astype(np.intp)
        row_start = walking // max(1, self.roots.size) * values.shape[1]
        while len(walking):
            right = self._turns_right(split, values.take(row_start + self.column.take(split)))
            reached[walking] = child = self.children.take(2 * split + right)
            on = np.flatnonzero(child >= 0)
            walking, row_start = walking.take(on), row_start.take(on)
            split = child.take(on).astype(np.intp)
        return ~reached

    def _turns_right(self, split: NDArray[np.intp], value: Array) -> NDArray[np.bool_]:
        """Answer each split for its value. A code that a categorical split lacks goes right."""
        right = value > self.threshold.take(split)
        if len(self.level_left):
            start = self.level_start.take(split)
            count = self.level_start.take(split + 1) - start
            right |= count > 0
            known = np.flatnonzero((value >= 0) & (value < count))
            right[known] = ~self.level_left.take(start[known] + value[known].astype(np.intp))
        gaps = np.isnan(value)
        return np.where(gaps, ~self.gap_left.take(split), right) if gaps.any() else right

    def _by_columns(self, values: NDArray[np.floating]) -> Callable[[slice], Nodes]:
        """Find what ``_walk`` would, for many rows of few columns (Lucchese et al., 2015).

        A value rules out the left leaves of every split at which it would turn right. Of the leaves
        that none of a row's values rules out, the leftmost is the one that it reaches.
        """
        (tree, spared, leaves), tables = cast(_LeafBits, self._leaf_bits), []
        for j in np.unique(self.column):
            splits, column = np.flatnonzero(self.column == j), values[:, j].astype(np.float64)
            bins: NDArray[Any] = column
            if not np.diff(self.level_start)[splits].any():
                bins = np.searchsorted(np.r_[np.unique(self.threshold[splits]), np.inf], column)
            _, firsts, places = np.unique(bins, return_index=True, return_inverse=True)
            right = self._turns_right(
                np.tile(splits, len(firsts)), column[firsts].repeat(len(splits))
            )
            bits = np.where(right.reshape(len(firsts), -1), spared[splits], _EVERY_LEAF)
            starts = np.flatnonzero(np.diff(tree[splits], prepend=-1))
            table = np.full((len(firsts), len(leaves)), _EVERY_LEAF)
            table[:, tree[splits[starts]]] = np.bitwise_and.reduceat(bits, starts, axis=1)
            tables.append((table, places))

        def leaves_of(rows: slice) -> Nodes:
            left = reduce(iand, (table.take(places[rows], axis=0) for table, places in tables))
            lowest_bit = np.bitwise_count(~left & (left - 1))
            return leaves.take(lowest_bit + np.arange(0, leaves.size, _MOST_LEAVES))

        return leaves_of

    @cached_property
    def _leaf_bits(self) -> "_LeafBits | None":
        """Number each tree's leaves from the left, unless one has more than a word has bits."""
        children, tree = self.children.tolist(), np.zeros(len(self.column), np.intp)
        spared, leaves = (
            np.zeros(len(tree), np.uint32),
            np.zeros((self.roots.size, _MOST_LEAVES), np.int32),
        )

        def visit(node: int, place: int, first: int) -> int:
            """Number the leaves below a node from ``first``, and return the next number."""
            if node < 0:
                leaves[place, first % _MOST_LEAVES] = ~node
                return first + 1
            middle = visit(children[node][0], place, first)
            tree[node], spared[node] = place, ~((1 << middle) - (1 << first)) & int(_EVERY_LEAF)
            return visit(children[node][1], place, middle)

        sizes = [visit(root, place, 0) for place, root in enumerate(self.roots.T.ravel().tolist())]
        return _LeafBits(tree, spared, leaves) if max(sizes) <= _MOST_LEAVES else None


class _LeafBits(NamedTuple):
    """Each split's ``tree`` and the leaves ``spared`` by turning right; each tree's ``leaves``."""

    tree: NDArray[np.intp]
    spared: NDArray[np.uint32]
    leaves: Nodes


def predictions_from(scores: Array, n_classes: int) -> Array:
    """Turn scores, (rows, outputs), into class probabilities or means."""
    if n_classes == 0:
        return scores[:, 0]
    if n_classes == 2:
        # The odds stay finite, and both chances keep their precision near 0.
        odds = np.exp(scores[:, 0].clip(max=700))
        return np.array([1 / (1 + odds), odds / (1 + odds)]).T
    return special.softmax(scores, axis=1)


def _left_levels(tree: dict[str, str], index: int) -> NDArray[np.bool_]:
    """Unpack the bit set of a tree's ``index``-th categorical split."""
    start, stop = map(int, tree["cat_boundaries"].split()[index : index + 2])
    words = np.array(tree["cat_threshold"].split()[start:stop], "<u4")
    return np.unpackbits(words.view(np.uint8), bitorder="little").astype(bool)
