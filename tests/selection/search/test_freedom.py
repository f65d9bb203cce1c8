from itertools import combinations

import numpy as np
import polars as pl
import pytest

from suffice import ColumnSelector
from suffice.selection.covariance import training_set


def weak_signals_and_noisy_categories(rows, numbers=6):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, numbers))
    y = values[:, :3].sum(axis=1) + 2.5 * rng.normal(size=rows)
    labels = np.char.add("c", rng.integers(60, size=(rows, 4)).astype(str))
    frames = pl.DataFrame(values, [f"x{j}" for j in range(numbers)]), pl.DataFrame(labels)
    return pl.concat(frames, how="horizontal"), y


@pytest.mark.parametrize("path", ["formed", "chunked", "wide", "sketched"])
def test_many_categories_do_not_win_by_chance(path, monkeypatch):
    X, y = weak_signals_and_noisy_categories(400, numbers=200 if path == "wide" else 6)
    panel = ColumnSelector(3, rebuild="y", keep=X.columns)
    if path == "sketched":
        monkeypatch.setattr(training_set, "MOST_FORMED", 10)
    if path == "chunked":
        panel.partial_fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
    else:
        panel.fit(X, y)
    assert panel.selected_.tolist() == [0, 1, 2]
    assert min(loss for reason in panel.reasons_ for _, loss in reason.substitutes) > 0


def test_a_category_that_matters_still_wins():
    X, y = weak_signals_and_noisy_categories(400)
    effects = np.random.default_rng(1).normal(scale=4, size=60)
    y += effects[X["column_2"].str.slice(1).cast(int).to_numpy()]
    panel = ColumnSelector(2, rebuild="y", keep=X.columns).fit(X, y)
    assert panel.reasons_[0].name == "column_2"


def test_groups_are_chosen_by_generalised_cross_validation(rebuilt):
    features, corrections = [[0, 1, 2], [3, 4], [5], [6], [7]], 0
    pairs = [a + b for a, b in combinations(features, 2)]
    for seed in range(10):
        values = np.random.default_rng(seed).normal(size=(20, 9))
        X, y = values[:, :8], values[:, 8] + values[:, 5]
        panel = ColumnSelector(2, rebuild="y", feature_groups=features[:2]).fit(X, y)
        errors = np.array([1 - rebuilt(X, columns, y) for columns in pairs])
        best = np.argmin(errors / [(19 - len(columns)) ** 2 for columns in pairs])
        assert panel.selected_.tolist() == pairs[best]
        assert panel.error_curve_[-1] == pytest.approx(errors[best], abs=1e-6)
        corrections += best != errors.argmin()
    assert corrections > 2
