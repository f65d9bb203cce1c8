"""Choose by cross-validation how a tree is grown, pruned and shrunk."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.privacy import least_rows
from suffice.data.splits import Split
from suffice.explanation.flowchart.growing import TreeColumns, grow
from suffice.explanation.flowchart.pruning import prune
from suffice.explanation.flowchart.tree import Tree
from suffice.support.arrays import Array
from suffice.support.progress import track

_COST_WEIGHTS = (0, 0.3, 1)
# The last leaves no split at all.
_CAUTIONS = (1, 2, 3, 5, 8, 14, 1e12)
_SHRINKAGES = (1, 4, 16)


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
