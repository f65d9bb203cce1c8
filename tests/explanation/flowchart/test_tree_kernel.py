"""Growing and pruning, against exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import entr

from suffice.explanation.flowchart import splits
from suffice.explanation.flowchart.growing import TreeColumns, grow
from suffice.explanation.flowchart.tuning import _strengths, prune


def table(seed, n_rows=120):
    """Two numbers and five categories, with gaps, a target that needs all, and row weights."""
    rng = np.random.default_rng(seed)
    values = np.c_[rng.normal(size=(n_rows, 2)).round(1), rng.integers(5, size=n_rows)]
    y = values[:, 0] * (values[:, 1] > 0) + np.sin(3 * values[:, 2]) + rng.normal(0, 0.5, n_rows)
    values[rng.random(values.shape) < 0.1] = np.nan
    columns = TreeColumns(np.array([False, False, True]), np.arange(3), rng.integers(1, 4, 3) * 1.0)
    return values, y, rng.uniform(0.5, 2, n_rows), columns


def loss(targets, weights):
    if not len(weights):
        return 0.0
    mean = np.average(targets, axis=0, weights=weights)
    return (
        weights.sum() * entr(mean).sum() if targets.ndim == 2 else weights @ (targets - mean) ** 2
    )


def every_split(column, categorical):
    distinct, gaps = np.unique(column[~np.isnan(column)]), np.isnan(column)
    sets = (s for size in range(len(distinct) + 1) for s in combinations(distinct, size))
    sides = (np.isin(column, s) for s in sets) if categorical else (column <= t for t in distinct)
    return [side | extra for side in sides for extra in (False, gaps)]


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_split_is_the_best_of_its_column(seed, soft):
    values, targets, weights, columns = table(seed)
    if soft:
        targets = 1 / (1 + np.exp(np.outer(targets, [3, -3])))
    weights *= weights.sum() / (weights @ weights)
    tree = grow(values, targets, weights, columns, least=1e-3)
    assert tree.is_split.sum() > 20
    for rows, nodes in tree.walk(values):
        for node in np.unique(nodes):
            here, j = rows[nodes == node], tree.column[node]
            t, w = targets[here], weights[here]
            np.testing.assert_allclose(tree.mean[node], np.average(t, axis=0, weights=w))
            if tree.is_split[node]:
                sides = every_split(values[here, j], columns.categorical[j])
                least = min(loss(t[s], w[s]) + loss(t[~s], w[~s]) for s in sides)
                best, gaps = loss(t, w) - least, np.isnan(values[here, j])
                if tree.threshold[node] == np.inf:  # The gaps alone need only half of that gain.
                    of_gaps = loss(t, w) - loss(t[gaps], w[gaps]) - loss(t[~gaps], w[~gaps])
                    assert 2 * (best := of_gaps) >= loss(t, w) - least - 1e-4
                assert tree.gain[node] == pytest.approx(best, abs=1e-4)


def test_blocks_of_columns_give_the_same_tree(monkeypatch):
    whole = grow(*table(0), least=5)
    monkeypatch.setattr(splits, "_BLOCK_VALUES", 1)
    np.testing.assert_allclose(grow(*table(0), least=5).mean, whole.mean)


@pytest.mark.parametrize("seed", range(4))
def test_strengths_give_the_best_subtree_at_every_price(seed):
    tree = grow(*table(seed))
    found = _strengths(tree, (tree.gain - tree.noise) / tree.weight[0], tree.spending)

    def net(tree, price):
        return (tree.gain - tree.noise) / tree.weight[0] - price * tree.spending

    def best(node, worth):
        yes = tree.yes[node]
        return 0 if yes < 0 else max(0, worth[node] + best(yes, worth) + best(yes + 1, worth))

    for price in np.geomspace(1e-3, 1, 20):
        kept = tree.keeping(found > price)
        assert net(kept, price)[kept.is_split].sum() == pytest.approx(best(0, net(tree, price)))


@pytest.mark.parametrize("seed", range(4))
def test_pruning_keeps_to_both_limits_and_a_retest_is_free(seed):
    values, y, weights, columns = table(seed, 400)
    grown, gains = grow(values, y, weights, columns), []
    for budget, max_leaves in [(3, 3), (3.5, 8), (6, None)]:
        tree = prune(grown, budget, max_leaves)
        paths = tree.paths(np.zeros(3, dtype=bool))[tree.ends(values)]
        spent = np.average(np.append(columns.costs, 0)[paths].sum(axis=1), weights=weights)
        assert spent == pytest.approx(tree.spending.sum())
        assert spent <= budget + 1e-6
        assert (~tree.is_split).sum() <= (max_leaves or 400)
        gains.append(tree.gain[tree.is_split].sum())
    assert gains == sorted(set(gains))
    assert len(tree.levels()) > 4
