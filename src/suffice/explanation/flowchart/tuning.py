"""Prune a tree, and choose by cross-validation how it is grown, pruned and shrunk.

This is the weakest-link pruning of Breiman et al. (1984), with the mean cost of a row in place
of the number of leaves, or beside it. ``caution`` is the multiple of its noise that is taken off
each split's gain.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.privacy import least_rows
from suffice.data.splits import Split
from suffice.explanation.flowchart.growing import TreeColumns, grow
from suffice.explanation.flowchart.tree import Tree
from suffice.support.arrays import Array, Flags
from suffice.support.progress import track

_COST_WEIGHTS = (0, 0.3, 1)
# The last leaves no split at all.
_CAUTIONS = (1, 2, 3, 5, 8, 14, 1e12)
_SHRINKAGES = (1, 4, 16)
# With both limits, the share that leaves have in a split's size. Each is tried.
_LEAF_SHARES = (0.01, 0.2, 0.5, 0.8, 1)


def tuned_tree(
    values: NDArray[Any],
    targets: NDArray[np.floating],
    weights: Array,
    columns: TreeColumns,
    splits: Sequence[Split],
    budget: float,
    max_leaves: int | None,
    fine: bool = False,
) -> tuple[Tree, float]:
    """Grow a tree on all rows, and return it with the caution at which to prune it.

    Its means are shrunken. The settings are judged on ``splits`` by squared error, which for
    classes is the Brier score. A ``fine`` tree is pruned at the least caution.
    """

    def grown(rows: Any, cost_weight: float) -> Tree:
        sample = values[rows], targets[rows], weights[rows]
        limits: dict[str, Any] = {"budget": budget, "max_leaves": max_leaves}
        return grow(
            *sample, columns, cost_weight=cost_weight, least=least_rows(len(values)), **limits
        )

    cautions = _CAUTIONS[:1] if fine else _CAUTIONS
    errors: list[list[Array]] = [[] for _ in splits]
    sizes: list[list[int]] = [[] for _ in splits]
    with track("Growing a flow chart", len(splits) * len(_COST_WEIGHTS)) as advance:
        for (fold, (train, test)), cost_weight in product(enumerate(splits), _COST_WEIGHTS):
            tree, held, truth = grown(train, cost_weight), values[test], targets[test]
            for caution in cautions:
                pruned = prune(tree, budget, max_leaves, caution)
                ends = pruned.ends(held)
                for shrinkage in _SHRINKAGES:
                    misses = pruned.estimates(shrinkage)[ends] - truth.reshape(len(test), -1)
                    errors[fold].append(weights[test] * (misses**2).sum(axis=1))
                    sizes[fold].append(len(pruned))
            advance(1)
    settings = list(product(_COST_WEIGHTS, cautions, _SHRINKAGES))
    cost_weight, caution, shrinkage = settings[_simplest(np.hstack(errors), np.sum(sizes, axis=0))]
    tree = prune(grown(slice(None), cost_weight), caution=caution)
    return replace(tree, mean=tree.estimates(shrinkage)), caution


def _simplest(errors: Array, sizes: NDArray[np.integer]) -> int:
    """Find the smallest tree within half a standard error of the best, from each row's errors."""
    excess = errors - errors[errors.sum(axis=1).argmin()]
    close = excess.mean(axis=1) <= 0.5 * excess.std(axis=1) / np.sqrt(errors.shape[1])
    return int(np.lexsort((excess.sum(axis=1), sizes, ~close))[0])


def prune(
    tree: Tree, budget: float = np.inf, max_leaves: int | None = None, caution: float = 0
) -> Tree:
    """Keep the splits that gain most, within a mean cost of ``budget`` and ``max_leaves``."""
    tree = _worthwhile(tree, caution)
    most = len(tree) if max_leaves is None else max_leaves - 1
    spending, gains = tree.spending, _net_gains(tree, caution)
    if spending.sum() <= budget and tree.is_split.sum() <= most:
        return tree
    options = []
    for share in [0] if tree.is_split.sum() <= most else _LEAF_SHARES:
        sizes = (1 - share) * spending / max(budget, 1e-12) + share / most
        kept = _fill(tree, _strengths(tree, gains, sizes), budget, most)
        options.append(_worthwhile(tree.keeping(kept), caution))
    return max(options, key=lambda option: _net_gains(option, caution).sum())


def _net_gains(tree: Tree, caution: float) -> Array:
    return np.where(tree.is_split, tree.gain - caution * tree.noise, 0)


def _worthwhile(tree: Tree, caution: float) -> Tree:
    """Remove the branches that gain nothing, whatever they cost."""
    worth, parent = _net_gains(tree, caution), tree.parent
    for level in tree.levels()[:0:-1]:
        np.add.at(worth, parent[level], np.maximum(worth[level], 0))
    return tree.keeping(worth > 0)


def _strengths(tree: Tree, gains: Array, sizes: Array) -> Array:
    """Return the gain for each unit of size of the weakest link that holds each split.

    From the leaves up, a split absorbs the branches below it that gain more for their size than
    it does, since they cannot be had without it. The others wait in a heap for its ancestors.
    """
    strengths, yes = np.full(len(tree), -np.inf), tree.yes.tolist()
    waiting: dict[int, list[tuple[float, float, float]]] = {}
    for node in np.flatnonzero(tree.is_split)[::-1].tolist():
        smaller, heap = sorted((waiting.pop(yes[node] + side, []) for side in (0, 1)), key=len)
        for branch in smaller:
            heapq.heappush(heap, branch)
        gain, size = float(gains[node]), max(float(sizes[node]), 1e-15)
        while heap and -heap[0][0] > gain / size:
            _, more_gain, more_size = heapq.heappop(heap)
            gain, size = gain + more_gain, size + more_size
        strengths[node] = gain / size
        if gain > 0:
            heapq.heappush(heap, (-gain / size, gain, size))
        waiting[node] = heap if gain > 0 else []
    parent = tree.parent
    for level in tree.levels()[1:]:
        strengths[level] = np.minimum(strengths[level], strengths[parent[level]])
    return strengths


def _fill(tree: Tree, strengths: Array, budget: float, most: int) -> Flags:
    """Take splits from the strongest down, passing over those that do not fit."""
    kept, parent, spending = np.zeros(len(tree), dtype=bool), tree.parent, tree.spending
    left = budget * (1 + 1e-9)
    for node in np.argsort(-strengths, kind="stable")[: (strengths > 0).sum()].tolist():
        if most and spending[node] <= left and (node == 0 or kept[parent[node]]):
            kept[node], left, most = True, left - spending[node], most - 1
    return kept
