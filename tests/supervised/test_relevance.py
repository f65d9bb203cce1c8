"""``RelevanceSelector``: what it sees, and how often it is wrong."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import suffice
from suffice import InputError, RelevanceSelector, SupervisedSelector
from suffice.supervised.association import benjamini_hochberg
from suffice.supervised.score_tests import normal_scores


def noise(n_rows, width, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, width))).add_prefix("x"), rng


@settings(max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_q_values_are_scipys(p_values):
    expected = stats.false_discovery_control(p_values)
    assert benjamini_hochberg(np.array(p_values)) == pytest.approx(expected)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([np.nan, -1.0, 0.0, 0.5, 7.0]), min_size=1, max_size=12))
def test_normal_scores_are_the_quantiles_of_mid_ranks(values):
    ranks = stats.rankdata(values, nan_policy="omit")
    expected = np.nan_to_num(stats.norm.ppf((ranks - 0.5) / max(1, np.isfinite(values).sum())))
    assert normal_scores(np.array(values)[:, None])[:, 0] == pytest.approx(expected)


def test_each_kind_of_effect_is_found_and_named():
    X, rng = noise(1200, 12)
    X["town"] = rng.choice(["Ayr", "Bath", "Cork"], 1200)
    X["copy"] = X["x0"] + 0.2 * rng.normal(size=1200)
    gap = rng.random(1200) < 0.3
    y = 2 * X["x0"] - X["x1"] + 2 * abs(X["x2"]) - 2 * abs(X["x3"]) + 2 * (X["town"] == "Bath")
    y += 2 * np.sign(X["x4"] * X["x5"]) + 2 * gap + rng.normal(size=1200)
    fitted = RelevanceSelector(0.01).fit(X.assign(x6=X["x6"].mask(gap)), y.rename("y"))
    found = {each.name: each for each in fitted.associations_ if each.name in fitted.features_}
    assert {name: (each.shape, each.other) for name, each in found.items()} == {
        "x0": ("rises", None),
        "copy": ("rises", None),
        "x1": ("falls", None),
        "x2": ("valley", None),
        "x3": ("peak", None),
        "x4": ("pair", ["x5"]),
        "x5": ("pair", ["x4"]),
        "x6": ("gaps", None),
        "town": ("categories", "Bath"),
    }
    assert {name: each.copy_of for name, each in found.items() if each.copy_of} == {"copy": "x0"}
    assert (fitted.get_support() == (fitted.q_values_ <= 0.01)).all()


def plain(rng):
    return rng.normal(size=(120, 30)), rng.normal(size=120), {}


def heavy_and_rare(rng):
    X = np.c_[rng.standard_cauchy((200, 15)), rng.random((200, 15)) < 0.02]
    return X, np.arange(200) < 12, {}


def subjects(rng):
    groups = np.arange(240) // 12
    X, y = rng.normal(size=(20, 30))[groups], rng.normal(size=20)[groups]
    return X + 0.3 * rng.normal(size=X.shape), y + 0.3 * rng.normal(size=240), {"groups": groups}


def walks(rng):
    steps = rng.normal(size=(200, 31)).cumsum(axis=0)
    return steps[:, 1:], steps[:, 0], {"time": np.arange(200)}


def weighted(rng):
    return *plain(rng)[:2], {"sample_weight": rng.lognormal(size=120)}


def censored(rng):
    X, times = rng.normal(size=(150, 30)), rng.exponential(size=150)
    lost = rng.exponential(np.exp(X[:, 0]))  # Being lost is no relation to the event.
    return X, (times <= lost, np.minimum(times, lost)), {}


@pytest.mark.filterwarnings("ignore::suffice.Notice")
@pytest.mark.parametrize("draw", [plain, heavy_and_rare, subjects, walks, weighted, censored])
def test_unrelated_tables_seldom_give_any_discovery(draw):
    tables = (draw(np.random.default_rng(seed)) for seed in range(40))
    wrong = sum(bool(RelevanceSelector().fit(X, y, **keys).features_) for X, y, keys in tables)
    assert wrong <= stats.binom.ppf(0.95, 40, 0.1)


@pytest.mark.parametrize(("draw", "key"), [(subjects, "groups"), (walks, "time")])
def test_those_tables_would_deceive_a_test_of_independent_rows(draw, key):
    X, y, _ = draw(np.random.default_rng(0))
    assert len(RelevanceSelector().fit(X, y, **{key: False}).features_) > 10


def test_the_order_of_rows_and_a_columns_scale_change_nothing():
    X, rng = noise(150, 6)
    y, order = X["x0"] + rng.normal(size=150), rng.permutation(150)
    again = RelevanceSelector().fit(np.exp(X).iloc[order], y.iloc[order] * 1000)
    assert again.q_values_ == pytest.approx(RelevanceSelector().fit(X, y).q_values_, rel=1e-3)


def test_finding_nothing_is_an_answer():
    X, rng = noise(100, 5)
    result = suffice.evaluate(RelevanceSelector(), X, rng.normal(size=100))
    assert result.summary["finding"].startswith("No feature of 5 is shown to be related")
    assert result.model.transform(X).shape == (100, 0)
    with pytest.raises(InputError, match=r"fdr is 5\. .* like 0\.1"):
        RelevanceSelector(5).fit(X, X["x0"])


@pytest.mark.filterwarnings("ignore:Nothing was found")
def test_chosen_features_get_the_q_values_of_all_features():
    X, rng = noise(80, 200)
    y = rng.normal(size=80)
    expected = dict(zip(X, RelevanceSelector().fit(X, y).q_values_, strict=True))
    for feature in suffice.evaluate(SupervisedSelector(2), X, y).summary["features"]:
        assert feature["q_value"] == pytest.approx(expected[feature["name"]])
        assert feature["q_value"] > 0.1
