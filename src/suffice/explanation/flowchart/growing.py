"""Grow a tree a level at a time, with a penalty for what its features cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.flowchart.splits import (
    Bins,
    Criterion,
    best_splits,
    explained_squares,
    minus_entropy,
    summed,
)
from suffice.explanation.flowchart.tree import Tree, first_children
from suffice.support.arrays import Array, Flags, Index

_MOST_DEPTH = 40


@dataclass(frozen=True)
class TreeColumns:
    """Which columns hold category indices, each one's feature, and each feature's cost.

    A feature that costs infinity is never read. ``constraints`` can bar more at each node.
    """

    categorical: Flags
    owner: Index
    costs: Array
    constraints: MaskConstraints | None = None


def grow(
    values: NDArray[Any],
    targets: NDArray[np.floating],
    weights: Array,
    columns: TreeColumns,
    *,
    cost_weight: float = 0.2,
    budget: float = np.inf,
    max_leaves: int | None = None,
    least: float = 1,
) -> Tree:
    """Grow a tree that is too large, for ``prune`` to cut back.

    ``targets`` is rows x classes of probabilities, for log loss, or one number a row, for squared
    error. A node takes the split whose gain, less its noise, is highest once it is divided by
    1 + ``cost_weight`` x the cost of its feature, relative to the mean cost. Each side weighs at
    least ``least`` rows. ``budget`` and ``max_leaves`` bar the splits that pruning could not keep.
    """
    by_class = targets.ndim == 2
    targets = targets.reshape(len(targets), -1).astype(np.float64)
    # Centred, so that sums of squares do not cancel.
    centre = 0 if by_class else np.average(targets, axis=0, weights=weights)
    weights = weights * (weights.sum() / (weights @ weights))  # They sum to the effective rows.
    sums = weights[:, None] * np.c_[np.ones(len(targets)), targets - centre]
    merit = minus_entropy if by_class else explained_squares
    own_merit = merit(sums)
    bins = Bins.of(values, columns.categorical)
    n_categories = bins.sizes[columns.categorical].max(initial=1) - 1
    paid = columns.costs[np.isfinite(columns.costs) & (columns.costs > 0)]
    cost_weight /= paid.mean() if len(paid) else 1

    rows = np.flatnonzero(weights > 0)
    nodes, costs, spent = np.zeros(len(rows), dtype=np.intp), columns.costs[None], np.zeros(1)
    constraints, levels = columns.constraints, list[Tree]()
    shown = constraints.included[None] if constraints else np.zeros(costs.shape, bool)
    while len(rows):
        count = len(costs)
        totals = summed(nodes[:, None], sums[rows], count)
        weight, loss = totals[:, 0], np.bincount(nodes, own_merit[rows]) - merit(totals)
        # What one degree of freedom gains by chance: chi-square is twice the log likelihood.
        unit = np.full(count, 0.5) if by_class else loss / weight
        means = totals[:, 1:] / totals[:, :1] + centre
        unit *= _weight_of_errors(nodes, targets[rows] - means[nodes], weights[rows])
        level = _leaves(weight, means, n_categories)
        levels.append(level)
        floor = 1e-6 * weight if by_class else 1e-9 * own_merit.sum()
        is_open = (loss > np.maximum(floor, _gain_to_beat(levels, max_leaves))) & (
            weight >= 2 * least
        )
        if not is_open.any() or len(levels) > min(_MOST_DEPTH, (max_leaves or np.inf) - 1):
            break
        opened, going = np.flatnonzero(is_open), is_open[nodes]
        rows, nodes = rows[going], (np.cumsum(is_open) - 1)[nodes[going]]
        share, price = weight / weights.sum(), costs[:, columns.owner]
        barred = np.isinf(price) | (spent[:, None] + share[:, None] * price > budget + 1e-9)
        if constraints:
            barred |= ~(shown | constraints.choices(shown))[:, columns.owner]
        cost_factor = np.where(barred, np.inf, 1 + cost_weight * np.where(barred, 0, price))
        criterion = Criterion(merit, unit[opened], cost_factor[opened], least * (1 - 1e-9))
        found = best_splits(bins, rows, nodes, sums[rows], criterion)
        made = found.score > -np.inf
        level.column[opened], level.gain[opened] = found.column, found.gain
        level.noise[opened] = unit[opened] * found.freedom
        rows, nodes = rows[made[nodes]], nodes[made[nodes]]
        column = found.column[nodes]
        passed = found.bins[nodes, bins.index[rows, column]]
        nodes, split = opened[nodes], opened[made]
        _set_questions(level, nodes, values[rows, column], passed, weights[rows], columns)
        level.yes[split], level.feature[split] = 0, columns.owner[level.column[split]]
        level.cost[split] = costs[split, level.feature[split]]
        nodes = 2 * np.searchsorted(split, nodes) + ~level.passes(values[rows, column], nodes)
        shown = shown[split]
        shown[np.arange(len(split)), level.feature[split]] = True
        shown, spent = shown.repeat(2, axis=0), (spent + share * level.cost)[split].repeat(2)
        costs = np.where(shown, 0, columns.costs)
    yes, *others = map(np.concatenate, zip(*(vars(each).values() for each in levels), strict=True))
    return Tree(first_children(yes >= 0), *others)


def _weight_of_errors(nodes: Index, residuals: Array, weights: Array) -> Array:
    """Return each node's mean weight by squared error, to which its noise is proportional."""
    squares = weights * (residuals**2).sum(axis=1) + 1e-300
    return np.bincount(nodes, weights * squares) / np.bincount(nodes, squares)


def _leaves(weight: Array, mean: Array, n_categories: int) -> Tree:
    count = len(weight)
    return Tree(
        yes=np.full(count, -1),
        column=np.zeros(count, dtype=np.intp),
        threshold=np.full(count, np.nan),
        members=np.zeros((count, n_categories), dtype=bool),
        gaps=np.zeros(count, dtype=bool),
        feature=np.zeros(count, dtype=np.intp),
        cost=np.zeros(count),
        weight=weight,
        mean=mean,
        gain=np.zeros(count),
        noise=np.zeros(count),
    )


def _gain_to_beat(levels: list[Tree], max_leaves: int | None) -> float:
    """Return the loss below which a node is left whole, as enough other splits gain more."""
    gains = np.sort(np.concatenate([level.gain for level in levels]))
    return 0.0 if max_leaves is None or len(gains) < 2 * max_leaves else gains[-2 * max_leaves]


def _set_questions(
    level: Tree,
    nodes: Index,
    values: NDArray[Any],
    passed: Flags,
    weights: Array,
    columns: TreeColumns,
) -> None:
    """Give the nodes of ``level`` the questions that part their rows as ``passed`` does.

    Where a node has seen no gap, gaps go with most of its rows. A set lists the categories on the
    other side from the gaps, so that gaps and all other categories share one answer, no.
    """
    count, missing = len(level), np.isnan(values)
    lean = np.where(passed, weights, -weights)
    of_gaps, of_all = np.bincount(nodes, lean * missing, count), np.bincount(nodes, lean, count)
    gaps_pass = np.where(of_gaps != 0, of_gaps, of_all) > 0
    categorical = columns.categorical[level.column]
    listed = categorical[nodes] & (passed != gaps_pass[nodes])
    level.members[nodes[listed], values[listed].astype(np.intp)] = True
    below, above = np.full(count, -np.inf), np.full(count, np.inf)
    np.fmax.at(below, nodes[passed], values[passed].astype(np.float64))
    np.fmin.at(above, nodes[~passed], values[~passed].astype(np.float64))
    numeric = ~categorical & np.isfinite(below)
    level.threshold[numeric] = list(map(roundest, below[numeric].tolist(), above[numeric].tolist()))
    level.gaps[numeric] = gaps_pass[numeric]


def roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits from ``low`` up to just below ``high``.

    Of several, it is the one nearest to the middle.
    """
    if high == np.inf or low <= 0 < high:
        return np.inf if high == np.inf else 0.0
    for decimals in range(17):
        for number in (low / 2 + high / 2, low):
            if low <= (rounded := float(f"{number:.{decimals}e}")) < high:
                return rounded
    return low
