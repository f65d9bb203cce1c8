"""Boosted trees as flat arrays, which can be saved and which predict without LightGBM."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.support.arrays import Array

Nodes = NDArray[np.int32]

# This many pairs of a row and a tree are walked at once, so that the temporaries stay in cache.
_PAIRS = 30_000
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
        for start in range(0, len(values), height):
            block = np.ascontiguousarray(values[start : start + height], np.float64)
            scores[start : start + height] += self.leaf_value[self._leaves(block)].sum(axis=2)
        return scores

    def _leaves(self, values: Array) -> Nodes:
        """Walk every row down every tree. The result has the shape (rows, outputs, rounds)."""
        reached = np.tile(self.roots.T.ravel(), len(values))
        walking = np.flatnonzero(reached >= 0)
        split = reached[walking].astype(np.intp)
        row_start = walking // max(1, self.roots.size) * values.shape[1]
        has_gaps = np.isnan(values).any()
        while len(walking):
            value = values.take(row_start + self.column.take(split))
            right = value > self.threshold.take(split)
            if len(self.level_left):
                self._turn_by_level(split, value, right)
            if has_gaps:
                right = np.where(np.isnan(value), ~self.gap_left.take(split), right)
            reached[walking] = child = self.children.take(2 * split + right)
            on = np.flatnonzero(child >= 0)
            walking, row_start = walking.take(on), row_start.take(on)
            split = child.take(on).astype(np.intp)
        return ~reached.reshape(len(values), *self.roots.T.shape)

    def _turn_by_level(self, split: NDArray[np.intp], value: Array, right: NDArray[Any]) -> None:
        """Overwrite ``right`` at the categorical splits. A code that a split lacks goes right."""
        start = self.level_start.take(split)
        count = self.level_start.take(split + 1) - start
        right |= count > 0
        known = np.flatnonzero((value >= 0) & (value < count))
        right[known] = ~self.level_left.take(start[known] + value[known].astype(np.intp))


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
