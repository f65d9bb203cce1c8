"""The linear model and the textbook procedures, against scikit-learn's."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, RidgeCV, lars_path

from suffice.data.splits import Dependence
from suffice.supervised import linear
from suffice.supervised.choice import tamed
from suffice.supervised.procedures import PROCEDURES, Rankings
from suffice.supervised.search.problem import Limits, TreeRows


def rows_of(X, target, weights=None, categorical=()):
    count, width = X.shape
    weights = np.ones(count) if weights is None else weights
    kinds = np.isin(np.arange(width), categorical)
    return TreeRows(X, np.arange(width), kinds, target, weights, Dependence(count))


def unlimited(width):
    return Limits(np.ones(width), np.zeros(width, bool), np.ones(width, bool))


def correlated(count, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width)) + 0.7 * rng.normal(size=(count, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, X[:, :5] @ [5, -4, 3, 2, -1] + rng.normal(size=count)


@pytest.mark.parametrize("width", [8, 200])
def test_the_line_is_the_ridge_with_the_least_leave_one_out_error(width):
    X, y = correlated(80, width)
    expected = RidgeCV(80 * linear._PENALTIES).fit(X, y).predict(X[::-1] / 2)
    found = linear.fit_line(rows_of(X, y)).predict(X[::-1] / 2)
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_line_of_classes_is_a_weighted_logistic_regression(classes, monkeypatch):
    monkeypatch.setattr(linear, "_PENALTIES", np.array([0.1]))
    (X, y), weights = correlated(300, 6), np.tile([0.5, 1.5], 150)
    codes = np.searchsorted([0, 4][: classes - 1], y + np.random.default_rng(1).normal(0, 4, 300))
    line = linear.fit_line(rows_of(X, np.eye(classes)[codes], weights))
    expected = LogisticRegression(C=6 / 30, tol=1e-8).fit(line.terms(X), codes, weights)
    assert line.predict(X) == pytest.approx(expected.predict_proba(line.terms(X)), abs=0.003)


def test_the_textbook_procedures_rank_as_the_textbooks_do():
    X, y = correlated(200, 12)
    rankings = Rankings(rows_of(X, y), unlimited(12), 0)
    correlations = abs(np.corrcoef(X.T, y)[-1, :-1])
    assert list(rankings.ranking("univariate")) == np.argsort(-correlations).tolist()
    assert list(islice(rankings.ranking("lasso"), 5)) == lars_path(X, y - y.mean())[1][:5]
    chosen = []
    for _ in range(12):
        errors = {
            j: np.linalg.lstsq(X[:, [*chosen, j]], y - y.mean())[1][0]
            for j in set(range(12)) - set(chosen)
        }
        chosen.append(min(errors, key=errors.get))
    assert list(rankings.ranking("stepwise")) == chosen


@pytest.mark.parametrize("procedure", ["univariate", "lasso", "stepwise"])
def test_many_useless_levels_do_not_outrank_a_weak_number(procedure):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(80, size=1000), rng.normal(size=1000)]
    rows = rows_of(X, 0.2 * X[:, 1] + rng.normal(size=1000), categorical=[0])
    assert Rankings(rows, unlimited(2), 0).subset(procedure, 1) == [1]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(PROCEDURES))
def test_a_ranking_has_each_open_feature_once_whatever_the_columns_hold(seed, procedure):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 6)) * 10.0 ** rng.integers(-30, 30, 6)
    X[:, 0], X[:, 1], X[:, 2] = 1, rng.integers(3, size=40), X[:, 3]
    X[rng.random(X.shape) < 0.2] = np.nan
    role = rng.permutation([0, 1, 2, 2, 2, 2])
    limits = Limits(rng.integers(1, 4, 6).astype(float), role == 0, role == 2, 2)
    rows = rows_of(X, rng.normal(size=40), categorical=[1])
    assert sorted(Rankings(rows, limits, seed).ranking(procedure)) == [*np.flatnonzero(role == 2)]


def test_only_a_long_tail_is_tamed_and_not_a_rate_with_its_exposure():
    rng = np.random.default_rng(0)
    rows = rows_of(*correlated(2000, 5))
    assert tamed(rows) is rows
    amounts = replace(rows, target=np.exp(rows.target / 3))
    assert (np.argsort(tamed(amounts).target) == np.argsort(amounts.target)).all()
    assert tamed(amounts).target.max() < amounts.target.max() / 10
    exposure = rng.uniform(0.01, 1, 2000)
    rates = replace(rows, target=rng.poisson(0.1 * exposure) / exposure, weights=exposure)
    assert tamed(rates) is rates
