"""One order for every row takes the policy's place where it predicts better."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import suffice
from suffice import SequentialExplainer
from suffice.explanation.sequential.fixed_order import beats

pytestmark = pytest.mark.brief_fits


def spectra(count, seed=0):
    """The target is a small difference between columns that are nearly alike."""
    rng = np.random.default_rng(seed)
    X = 30 * rng.normal(size=(count, 1)) + rng.normal(size=(count, 8))
    return X, 2 * X[:, 1] - X[:, 4] - X[:, 6] + 0.1 * rng.normal(size=count)


@pytest.fixture(scope="module")
def fitted():
    return SequentialExplainer(3, effort=0.1).fit(*spectra(300))


def test_a_line_through_correlated_columns_is_as_good_as_least_squares(fitted):
    (X, y), (new, truth) = spectra(300), spectra(200, 1)
    assert fitted.plan_.fixed_order
    assert (fitted.select(new) == np.isin(range(8), [1, 4, 6])).all()
    best = LinearRegression().fit(X[:, [1, 4, 6]], y).score(new[:, [1, 4, 6]], truth)
    assert fitted.score(new, truth) == pytest.approx(best, abs=1e-3)
    assert fitted.explain(new)[0].prediction == pytest.approx(fitted.predict(new)[0])


def test_it_serves_other_budgets_and_survives_saving(fitted, tmp_path):
    new = spectra(20, 1)[0]
    sizes = [set(fitted.with_budget(budget).select(new).sum(axis=1)) for budget in (1, 2.5, 8)]
    assert sizes == [{1}, {2}, {8}]
    suffice.save(fitted, tmp_path / "model")
    assert (suffice.load(tmp_path / "model").predict(new) == fitted.predict(new)).all()


def test_it_keeps_to_the_constraints():
    X, y = spectra(300)
    limits = {"include": [4], "exclude": [0], "costs": [1, 1, 1, 9, 1, 1, 2, 1], "max_cost": 4}
    limited = SequentialExplainer(3, effort=0.1, **limits).fit(X, y)
    assert np.flatnonzero(limited.select(X)[0]).tolist() == [1, 4, 6]
    assert (limited.with_budget(4).select(X) @ limited.constraints_.costs).max() == 4


def test_the_policy_stays_where_one_feature_says_which_other_matters():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    X[:, 0] = X[:, 0] > 0
    adaptive = SequentialExplainer(2, effort=0.3).fit(X, np.where(X[:, 0], X[:, 1], X[:, 2]))
    assert not adaptive.plan_.fixed_order
    assert len(np.unique(adaptive.select(X), axis=0)) > 1


@pytest.mark.parametrize("seed", range(3))
def test_a_questionnaire_score_is_estimated_as_well_as_by_a_fixed_form(seed):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(4000, 1)) + rng.normal(size=(4000, 10)) * np.linspace(0.6, 1.5, 10)
    X = (3.5 + latent).round().clip(1, 6)
    y = X.sum(axis=1)
    fitted = SequentialExplainer(4, task="regression", effort=0.3).fit(X[:1000], y[:1000])
    form = suffice.SupervisedSelector(4, task="regression").fit(X[:1000], y[:1000])
    assert fitted.plan_.fixed_order
    assert fitted.score(X[1000:], y[1000:]) > form.score(X[1000:], y[1000:]) - 0.005


@pytest.mark.parametrize(
    ("rows", "ratio", "wins"),
    [(100, 1.1, True), (100, 2.0, False), (20_000, 1.1, False)],
    ids=["a small, uncertain lead", "a large lead", "a small, certain lead"],
)
def test_for_a_number_the_policy_needs_a_large_or_a_clear_lead(rows, ratio, wins):
    policy = np.random.default_rng(0).chisquare(1, rows)
    line = ratio * np.roll(policy, 1)
    assert beats(line, policy, is_regression=True) == wins
    assert not beats(line, policy, is_regression=False)
