"""Each subgroup's rate of a decision, crossed subgroups, and a guarantee within each."""

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice import InputError, SequentialExplainer, SupervisedSelector
from suffice.labelled.by import read_by, read_subgroups
from suffice.labelled.rows import Examples
from suffice.support.intervals import ratio_interval, wilson_interval


def applicants(count, seed=0, women=0.3):
    """Men's decisions rest on one feature, and women's on three."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    X["sex"], X["town"] = (
        rng.choice(["F", "M"], count, p=[women, 1 - women]),
        rng.choice(["Ayr", "Bath"], count),
    )
    score = X["a"] + (X["sex"] == "F") * (X["b"] + X["c"] - 0.5)
    return X, pd.Series(np.where(score > 0, "yes", "no"), name="approved")


def test_the_interval_of_a_ratio_covers_it():
    rng, covered = np.random.default_rng(0), []
    for top, bottom in rng.binomial([40, 200], [0.2, 0.5], (2000, 2)) / [40, 200]:
        ends = wilson_interval(top, 40), wilson_interval(bottom, 200)
        low, high = ratio_interval((top, *ends[0]), (bottom, *ends[1]))
        covered.append(low <= 0.4 <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_crossed_subgroups_get_their_rates_and_ratios():
    (X, y), (new, truth) = applicants(400), applicants(1500, 1)
    result = suffice.evaluate(SupervisedSelector(4), X, y, test=(new, truth), by="sex*town")
    approved = pd.Series(result.model.predict(new) == "yes")
    rates = approved.groupby(new["sex"] + ", " + new["town"]).mean()
    groups = {each["group"]: each for each in result.summary["subgroups"]["groups"]}
    assert groups.keys() == set(rates.index)
    for name, rate in rates.items():
        assert groups[name]["positive_rate"] == pytest.approx(rate, abs=1e-4)
        assert groups[name]["positive_rate_ratio"] == pytest.approx(rate / rates.max(), abs=1e-4)
    assert "Where sex * town is F, " in result.summary["subgroups"]["rates_finding"]


def test_test_rows_fall_into_the_subgroups_of_the_training_rows():
    X = pd.DataFrame({"sex": ["F", "M"] * 100, "age": np.arange(200) // 2})
    new = pd.DataFrame({"age": [-5, 300, 3, np.nan, 99], "sex": ["M", "F", "X", "F", "M"]})
    how = "sex*age", SequentialExplainer(), Examples(X, None)
    index = read_subgroups(*how, Examples(new, None))[1]
    assert index[200:].tolist() == [index[1], index[198], -1, -1, index[199]]
    assert len(read_subgroups(*how, Examples(new[["age"]], None))[1]) == 200


def test_a_frame_in_a_dict_is_crossed():
    both = pd.DataFrame({"sex": ["F", "M"] * 2, "site": list("aabb")})
    (division,) = read_by({"both": both}, None, Examples(np.zeros((4, 2, 2)), None), None)
    assert division.subgroups(np.arange(4))[0] == ["F, a", "F, b", "M, a", "M, b"]


@pytest.mark.brief_fits
def test_a_guarantee_holds_within_each_subgroup(tmp_path):
    (X, y), (new, _) = applicants(4000), applicants(8000, 1)
    asked = {"max_disagreement": 0.08, "ignore": "town", "effort": 0.3}

    def worst(explainer):
        full = explainer.with_budget(5).predict(new)
        return pd.Series(explainer.predict(new) != full).groupby([new["sex"], full]).mean().max()

    result = suffice.evaluate(SequentialExplainer(bound_by="sex", **asked), X, y)
    assert worst(result.model) <= 0.08 < worst(SequentialExplainer(**asked).fit(X, y))
    assert "within each of 2 subgroups" in result.summary["guarantee"]["statement"]
    lines = [each for each in result.summary["guarantee"]["held_out"] if each["subgroup"]]
    assert sum(each["rows"] for each in lines if each["decision"] is None) == 800
    suffice.save(result.model, tmp_path / "model")
    bounds = suffice.load(tmp_path / "model").guarantee_.by_subgroup
    assert bounds["sex is F"] == dict.fromkeys([None, "no", "yes"], 0.08)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_disagreement": 0.05, "bound_by": "sex"}, "59 calibration rows where sex is F,"),
        ({"max_disagreement": 0.05, "bound_by": "sax"}, "Did you mean 'sex'"),
        ({"budget": 2, "bound_by": "sex"}, "goes with max_disagreement"),
    ],
)
def test_a_bound_that_cannot_be_given_is_refused(arguments, message):
    X, y = applicants(1000, women=0.04)
    with pytest.raises(InputError, match=message):
        SequentialExplainer(**arguments).fit(X, y)
