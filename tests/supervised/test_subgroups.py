import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

import suffice
from suffice.labelled.by import band_edges, band_names, read_by
from suffice.labelled.rows import Examples
from suffice.labelled.subgroups import (
    HeldOutPredictions,
    RowFigure,
    find_shortfalls,
    measure_subgroups,
    p_value_of_shortfall,
)
from suffice.labelled.target import Target
from suffice.reporting.document import document_of
from suffice.reporting.terminal import print_document


def columns(by, X, test=None, **settings):
    test = None if test is None else Examples(test)
    return read_by(by, suffice.SupervisedSelector(**settings), Examples(X), test)


def sizes(values, **settings):
    (column,) = columns("a", pd.DataFrame({"a": values}), **settings)
    names, index = column.subgroups(np.arange(len(values)))
    return dict(zip(names, np.bincount(index).tolist(), strict=True))


def held_out(rng, count, weights=None, units=None):
    y, rows = rng.integers(2, size=count), np.arange(count)
    risks = 1 / (1 + np.exp(1 - 2 * y + rng.normal(size=count)))
    weights, units = (
        np.ones(count) if weights is None else weights,
        rows if units is None else units,
    )
    estimates, decisions = np.c_[1 - risks, risks], (risks > 0.5).astype(int)
    return HeldOutPredictions(
        Target.infer(y), rows, y * 1.0, weights, units, estimates, decisions, None
    )


def test_numbers_get_round_bands_and_gaps_a_subgroup():
    ages = np.r_[np.repeat(np.arange(18, 72), 10), [-9] * 7, np.nan]
    assert sizes(ages, missing={"a": -9}) == {
        "under 30": 120,
        "30 to 39": 100,
        "40 to 49": 100,
        "50 to 59": 100,
        "60 and over": 120,
        "(missing)": 8,
    }
    assert list(sizes(np.linspace(0.11, 0.39, 150))) == [
        "under 0.2",
        "0.2 to under 0.3",
        "0.3 and over",
    ]
    days = pd.date_range("2023-10-20", periods=140)
    assert list(sizes(days)) == ["before 2024-01-01", "2024-01-01 and later"]


def test_a_common_value_and_a_few_codes_stand_alone():
    gains = sizes(np.r_[np.zeros(900), np.linspace(120, 9900, 100).round()])
    assert gains == {"0": 900, "100 to 4999": 50, "5000 and over": 50}
    assert sizes([1, 2, 4] * 9) == {"1": 9, "2": 9, "4": 9}
    assert len(sizes(np.arange(100) % 10, categorical="a")) == 10


def test_many_rare_categories_are_pooled():
    towns = ["Leeds"] * 50 + ["York"] * 20 + [f"village {k % 15}" for k in range(45)]
    assert sizes(towns) == {"Leeds": 50, "York": 20, "(15 rare values)": 45}


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=30), st.integers(1, 30))
def test_every_band_has_rows_and_a_name_of_its_own(distinct, times):
    values = np.repeat(distinct, times)
    edges = band_edges(values)
    counts = np.bincount(np.searchsorted(edges, values, side="right"), minlength=len(edges) + 1)
    assert not edges or counts.min() >= 10
    assert len(set(band_names(values, edges))) == len(counts) <= 5


def test_by_takes_names_and_values():
    X = pd.DataFrame({"Sex": ["f", "m"] * 10, "n": range(20)})
    site = pl.Series("site", ["a"] * 5 + ["b"] * 15)
    for by, names in [
        ("sex", ["Sex"]),
        ([1, site], ["n", "site"]),
        (site.to_list(), ["group"]),
        (site.to_frame(), ["site"]),
        ({"place": site.to_numpy(), "sex": X.Sex}, ["place", "sex"]),
    ]:
        assert [each.column.name for each in columns(by, X)] == names
    (found,) = columns(0, X, test=X[["n", "Sex"]][1:13])
    assert found.codes.tolist() == [1, 0] * 6


@pytest.mark.parametrize(
    ("by", "test_rows", "message"),
    [
        ("sexx", None, "Did you mean 'sex'"),
        ("same", None, "the same in every row"),
        ("name", None, "40 values in 40 rows"),
        ([0, 1] * 19, None, "38 values for 40 rows"),
        ({"a": [0, 1] * 20}, 10, "40 values for 10 test rows"),
        ([np.arange(40), np.arange(40)], None, "two columns named 'group'"),
    ],
)
def test_a_by_that_makes_no_subgroups_is_refused(by, test_rows, message):
    X = pd.DataFrame({"sex": ["f", "m"] * 20, "same": 1, "name": [f"n{k}" for k in range(40)]})
    with pytest.raises(suffice.InputError, match=message):
        columns(by, X, test_rows and X[:test_rows])


def test_figures_are_those_of_each_subgroups_rows():
    rng = np.random.default_rng(0)
    held, site = held_out(rng, 300, rng.uniform(1, 3, 300)), rng.integers(2, size=300)
    report = measure_subgroups(held, columns(site, held.estimates), seed=0)
    for k, group in enumerate(report.groups):
        y, weights = held.codes[site == k], held.weights[site == k]
        auroc = roc_auc_score(y, held.estimates[site == k, 1], sample_weight=weights)
        recall = recall_score(y, held.decisions[site == k], sample_weight=weights)
        assert (group["score"], group["sensitivity"]) == pytest.approx((auroc, recall))
        assert group["score_interval"][0] < auroc < group["score_interval"][1]


def test_a_perfect_ranking_of_a_few_rows_keeps_an_interval():
    held = held_out(np.random.default_rng(0), 40)
    held.estimates[:, 1] = held.codes
    report = measure_subgroups(held, columns(np.arange(40) % 2, held.estimates), seed=0)
    assert all(g["score"] == 1 and g["score_interval"][0] < 0.9 for g in report.groups)


def test_independent_rows_get_fishers_exact_test():
    hits, rows = np.r_[np.arange(30) < 18, np.arange(170) < 140], np.arange(200)
    found = p_value_of_shortfall(RowFigure(rows, hits, np.ones(200), rows), rows < 30)
    assert found == pytest.approx(stats.fisher_exact([[18, 12], [140, 30]], "less").pvalue)


def test_subjects_that_differ_do_not_make_their_random_subgroups_worse():
    rng, subject, alarms = np.random.default_rng(0), np.arange(600) // 15, np.zeros(2)
    for _ in range(30):
        spoilt = (rng.random(40) < 0.3)[subject]
        for k, units in enumerate([subject, None]):
            held = held_out(rng, 600, units=units)
            held.decisions[spoilt] = 1 - held.codes[spoilt]
            by = columns(rng.integers(4, size=40)[subject], held.estimates)
            alarms[k] += bool(find_shortfalls(held, by)[0])
    assert alarms[0] <= 2 < 15 < alarms[1]


def test_a_selector_reports_the_subgroup_whose_errors_are_larger(capsys):
    rng = np.random.default_rng(0)
    X, site = rng.normal(size=(400, 2)), rng.choice(["<b>north", "south"], 400)
    y = X[:, 0] + np.where(site == "south", 0.1, 1) * rng.normal(size=400)
    y[250] = np.nan
    selector, test = suffice.SupervisedSelector(1), (X[200:], y[200:])
    with pytest.warns(suffice.Notice, match="Dropped 1"):
        result = suffice.evaluate(
            selector, X[:200], y[:200], None, None, test, {"site": site[200:]}
        )
    north = result.summary["subgroups"]["groups"][0]
    errors = abs(result.model.predict(X) - y)[200:][site[200:] == "<b>north"]
    assert north["mean_error"] == pytest.approx(np.nanmean(errors))
    assert result.summary["cautions"][-1].startswith("Where site is <b>north, the mean error is")
    print_document(document_of(result.summary), details=True)
    assert "site: <b>north" in capsys.readouterr().out
    assert "site: &lt;b&gt;north" in suffice.report(result).html
