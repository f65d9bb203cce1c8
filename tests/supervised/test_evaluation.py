"""The held-out figures of a ``SupervisedSelector``, against scikit-learn's measures."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import suffice
from suffice import InputError, Notice, SupervisedSelector


def table(n_rows, width=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, width))
    return pd.DataFrame(values).add_prefix("x")


@pytest.mark.parametrize("classes", [False, True])
def test_figures_are_those_of_the_model_on_the_weighted_test_rows(classes):
    X, rng = table(300), np.random.default_rng(1)
    y, weights = 2 * np.cos(2 * X["x1"]) + 1 + 0.5 * rng.normal(size=300), rng.uniform(0.2, 3, 100)
    y = y > 1 if classes else y
    test = X[200:], y[200:], None, weights
    result = suffice.evaluate(SupervisedSelector(1), X[:200], y[:200], test=test)
    summary, predicted = result.summary, result.model.predict(X[200:])
    if classes:
        chances = result.model.predict_proba(X[200:])[:, 1]
        score = metrics.roc_auc_score(y[200:], chances, sample_weight=weights)
        other = {"accuracy": metrics.accuracy_score(y[200:], predicted, sample_weight=weights)}
    else:
        score = metrics.r2_score(y[200:], predicted, sample_weight=weights)
        other = {
            "mean_error": metrics.mean_absolute_error(y[200:], predicted, sample_weight=weights)
        }
    expected = other | {"score": score}
    assert {key: summary[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert summary["score_interval"][0] < score < summary["score_interval"][1]
    assert summary["random_score"] < score
    assert [(f["name"], f["frequency"] > 0.5) for f in summary["features"]] == [("x1", True)]


def test_a_choice_among_many_noise_columns_earns_nothing_on_held_out_rows():
    X, y = table(60, 40), np.arange(60) % 2
    with pytest.warns(Notice, match="Nothing was found"):
        result = suffice.evaluate(SupervisedSelector(1), X, y)
    assert result.summary["score"] < result.model.curve_[-1]
    assert result.summary["score_interval"][0] < 0.5
    assert result.summary["finding"].startswith("Nothing in these columns is shown to predict")


def test_the_latest_rows_are_scored_by_a_choice_that_did_not_see_them():
    X, day = table(200), np.arange(200)
    y = np.where(day < 160, X["x0"], 8 * X["x1"])
    summary = suffice.evaluate(SupervisedSelector(1), X, y, time=day).summary
    assert summary["repeated"] == [["x0"]]
    assert summary["score"] < 0.1
    assert summary["protocol"] == "the latest 40 held-out rows of 200"


def test_resamples_and_rivals_spend_no_more_than_a_choice_that_saved_costs():
    X, noise = table(200), np.random.default_rng(1).normal(size=200)
    X["x1"] = X["x0"] + 0.05 * X["x1"]
    selector, y = SupervisedSelector(costs={"x0": 50}), X["x0"] + 0.5 * noise
    summary = suffice.evaluate(selector, X[:150], y[:150], test=(X[150:], y[150:])).summary
    assert [(f["name"], f["frequency"] > 0.5) for f in summary["features"]] == [("x1", True)]
    assert summary["cost"] == 1


def test_a_report_refuses_other_columns_than_the_fitted_ones():
    X = table(50)
    chosen = SupervisedSelector(1).fit(X, y := X["x0"] + X["x1"])
    with pytest.raises(InputError, match="x0"):
        suffice.report(chosen, X.drop(columns="x0"), y)
    with pytest.raises(InputError, match="both X and y"):
        suffice.report(chosen, X)
