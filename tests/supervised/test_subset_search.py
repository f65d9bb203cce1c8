"""The search finds planted effects, and keeps to its limits."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from suffice.data.splits import Dependence
from suffice.supervised.choice import Choice, best_within
from suffice.supervised.search.cross_validation import ROUGH, SubsetScorer
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.search.screening import Screen
from suffice.supervised.search.subsets import SubsetFinder


def planted(signal, n_rows, width, seed=0):
    """Normal columns, but for the last, which is a code of 50 levels."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, width))
    values[:, -1] = rng.integers(50, size=n_rows)
    target = signal(values.T, rng.normal(size=n_rows))
    if target.dtype.kind != "f":
        target = np.eye(target.max() + 1)[target.astype(int)]
    return TreeRows(
        values,
        np.arange(width),
        np.arange(width) == width - 1,
        target,
        np.ones(n_rows),
        Dependence(n_rows),
    )


def limits(width, **given):
    return replace(Limits(np.ones(width), np.zeros(width, bool), np.ones(width, bool)), **given)


SIGNALS = {
    "bowls": (lambda x, e: x[3] ** 2 + x[40] ** 2 + e > 2, {3, 40}),
    "interaction": (lambda x, e: x[7] * x[60] + 0.3 * e > 0, {7, 60}),
    "both, a number": (lambda x, e: x[3] ** 2 + x[7] * x[60] + e, {3, 7, 60}),
    "four classes": (lambda x, e: 2 * (x[7] * x[60] > 0) + (x[3] ** 2 + e / 4 > 0.5), {3, 7, 60}),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_planted_effects_are_found_among_100_columns_with_or_without_their_count(name):
    signal, truth = SIGNALS[name]
    rows = planted(signal, 1000, 100)
    assert set(best_within(rows, limits(100, size=len(truth)), 0)) == truth
    choice = Choice(rows, limits(100), 0)
    assert (set(choice.order), choice.predicts()) == (truth, True)


def test_noise_is_seldom_taken_for_a_signal():
    tables = (planted(lambda x, e: e > 0, 120, 6, seed) for seed in range(20))
    assert sum(Choice(rows, limits(6, size=2), 0).predicts() for rows in tables) <= 1


def test_the_best_pair_is_reached_where_the_best_single_column_is_not_in_it():
    rows = planted(lambda x, e: x[0] + x[1] + 0.1 * e, 600, 5)
    rows.values[:, 2] = rows.target + 0.8 * rows.values[:, 3]
    rows.values[:, 3] = 0
    scorer = SubsetScorer(rows, frozenset(), ROUGH, 0)
    for size, expected in ((1, [2]), (2, [0, 1])):
        assert (
            sorted(min(map(frozenset, combinations(range(5), size)), key=scorer.loss)) == expected
        )
        assert sorted(best_within(rows, limits(5, size=size), 0)) == expected
        assert sorted(SubsetFinder(rows, limits(5), 0).best(limits(5, size=size))) == expected


@pytest.mark.parametrize(("budget", "expected"), [(2, [1, 2]), (10, [0])])
def test_a_dear_feature_is_bought_only_if_it_fits_and_beats_the_cheap_ones(budget, expected):
    rows = planted(lambda x, e: 3 * x[0] + 1.5 * x[1] + 1.5 * x[2] + e, 500, 4)
    costs = np.array([10, 1, 1, 20.0])
    assert sorted(best_within(rows, limits(4, costs=costs, budget=budget), 0)) == expected


@pytest.mark.parametrize("seed", range(6))
def test_any_limits_are_kept_and_filled(seed):
    rng = np.random.default_rng(seed)
    rows = planted(lambda x, e: x[:8].sum(axis=0) + e, 80, 9, seed)
    rows = replace(
        rows,
        owner=np.minimum(np.arange(9), 6),
        dependence=Dependence(80, np.arange(80) // 4 * (seed % 2)),
    )
    role = rng.permutation([0, 1, 2, 2, 2, 2, 2])
    costs, size = rng.integers(0, 4, 7).astype(float), [None, 2, 3][seed % 3]
    given = Limits(costs, role == 0, role == 2, size, float(seed))
    chosen = frozenset(sorted(best_within(rows, given, seed)))
    assert given.open[list(chosen)].all()
    assert given.allows(chosen)
    assert not given.addable(chosen).any()


def test_a_useless_column_gains_nothing_on_average_however_many_levels_it_has():
    rows = planted(lambda x, e: e, 2000, 200)
    rows.values[:, :100] = np.random.default_rng(1).integers(50, size=(2000, 100))
    rows.categorical[:100] = True
    gains = Screen(rows, np.random.default_rng(0)).gains(np.zeros(2000), frozenset())
    # With each row's own square, the means would be about 45 and 10.
    assert abs(gains[:100].mean()) < 3
    assert abs(gains[100:].mean()) < 3


def test_subjects_stay_together_so_a_column_that_names_them_does_not_help():
    rows = planted(lambda x, e: np.sin(7 * x[-1]) + 0.5 * x[0] + 0.1 * e, 1500, 4)
    assert sorted(best_within(rows, limits(4, size=1), 0)) == [3]
    by_subject = replace(rows, dependence=Dependence(1500, rows.values[:, -1].astype(int)))
    assert sorted(best_within(by_subject, limits(4, size=1), 0)) == [0]
