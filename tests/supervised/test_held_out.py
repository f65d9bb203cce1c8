"""A figure describes what stands beside it, and its interval covers the truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special
from sklearn.metrics import r2_score, roc_auc_score

import suffice
from suffice import SupervisedSelector
from suffice.auditing.rivals import rival_masks
from suffice.explanation.constraints import MaskConstraints
from suffice.labelled.dataset import Dataset
from suffice.labelled.held_out import Fold, HeldOut
from suffice.labelled.rows import Examples
from suffice.support.intervals import correlation_time


def read(x, y):
    return Dataset.of(Examples(x[:, None], y), SupervisedSelector())


@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_the_interval_of_an_auroc_covers_it_with_four_cases():
    y, hits = np.arange(120) < 4, []
    for seed in range(60):
        x = np.random.default_rng(seed).normal(size=120) + 2 * y
        splits, chances = [(np.arange(0), np.arange(120))], {"x": np.c_[-x, x]}
        found = HeldOut(read(x, y), splits, [Fold(chances, None)], seed).scores("x")["x"]
        assert found.score == pytest.approx(roc_auc_score(y, x))
        hits.append(found.interval[0] <= special.ndtr(np.sqrt(2)) <= found.interval[1])
    assert sum(hits) >= 56


def test_chance_is_the_training_mean_on_the_same_rows():
    x, y = np.random.default_rng(0).standard_t(2, size=(2, 100))
    found = HeldOut(read(x, y), [(np.arange(70), np.arange(70, 100))], [], 0).chance()
    assert found == pytest.approx(r2_score(y[70:], np.full(30, y[:70].mean())))


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_the_correlation_time_is_that_of_an_autoregression(memory):
    series = signal.lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=50_000))
    expected = (1 + memory) / (1 - memory)
    assert correlation_time(series[:, None]) == pytest.approx(expected, rel=0.15)


def test_rivals_treat_a_new_gap_as_the_chosen_features_do():
    rng = np.random.default_rng(0)
    X = rng.normal(50, 5, size=(600, 2))
    y, new = X[:, 0] + rng.normal(size=600), X[400:].copy()
    new[::8, 0] = np.nan
    found = suffice.evaluate(SupervisedSelector(1), X[:400], y[:400], test=(new, y[400:])).summary
    assert found["full_score"] == pytest.approx(found["score"], abs=0.03)
    assert "method" not in found["finding"]


def test_so_far_is_about_the_named_features():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 6)), columns=list("abcdef"))
    found = suffice.evaluate(SupervisedSelector(3), X, 2 * X["a"] + X["b"] + rng.normal(size=500))
    first, second, third = (feature["so_far"] for feature in found.summary["features"])
    assert (first, second) == pytest.approx((4 / 6, 5 / 6), abs=0.08)
    assert third == pytest.approx(second, abs=0.02)
    assert "the method that chose them scores" in found.summary["finding"]


def test_random_features_cost_no_more_than_the_chosen_ones_and_use_up_the_money():
    rng, costs = np.random.default_rng(0), np.array([1.0, 1, 2, 5, 40, 90])
    own, everything = rng.random((300, 6)) < [0.9, 0.9, 0.9, 0.5, 0.2, 0], np.ones((300, 6), bool)
    masks = rival_masks(own, everything, MaskConstraints(costs, ~everything[0], everything[0]), rng)
    left = (own.astype(int) - masks) @ costs
    assert (left >= 0).all()
    assert (left < np.where(masks, np.inf, costs).min(axis=1)).all()
    assert (masks != own).any()


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_cost_and_use_are_those_of_the_chart_that_is_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    y = X.sum(axis=1) + rng.normal(size=300) > 0
    chart = suffice.Flowchart(costs={"a": 1, "b": 5, "c": 20, "d": 50}, effort=0.2)
    found = suffice.evaluate(chart, X, y)
    summary, masks = found.summary, found.model.select(X)
    assert summary["mean_cost"] == pytest.approx((masks @ [1, 5, 20, 50]).mean())
    assert [summary["usage"][name] for name in X] == pytest.approx(masks.mean(axis=0))
    assert "the method, cross-validated" in summary["finding"]
    assert "of the method's decisions" in summary["decisions_finding"]
    lead = summary["prediction_score"] - summary["fixed_score"]
    assert summary["advantage_interval"][0] <= lead <= summary["advantage_interval"][1]
