"""Panels of sensors that have gaps, close, and drift."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import suffice
from suffice import ColumnSelector, InputError
from suffice.selection.coverage import _Noisy
from suffice.selection.search.span import Factored

pytestmark = pytest.mark.filterwarnings(
    "ignore:(Set aside|Took) .date", "ignore:Rebuilt values", "ignore:Column .* is missing in"
)


def readings(n_rows, seed):
    """Three regions of four sites, in which the first site is the most exact."""
    rng = np.random.default_rng(seed)
    noise = np.tile([0.1, 0.4, 0.5, 0.6], 3) * rng.normal(size=(n_rows, 12))
    values = 20 + 5 * (np.repeat(rng.normal(size=(n_rows, 3)), 4, axis=1) + noise)
    return pd.DataFrame(values, columns=[f"{region}{i}" for region in "nse" for i in range(4)])


def dated(table):
    return table.assign(date=pd.date_range("2020-01-01", periods=len(table)))


def with_gap(table, name, rows):
    return table.assign(**{name: table[name].mask(table.index.isin(rows))})


def chosen(selector, table):
    return set(selector.fit(table).get_feature_names_out())


PAST, FUTURE = readings(400, 0), readings(1500, 1)


def test_a_site_that_is_often_empty_or_has_closed_gives_way():
    assert chosen(ColumnSelector(3), PAST) == {"n0", "s0", "e0"}
    table = with_gap(with_gap(PAST, "n0", range(300, 400)), "s0", range(100))
    assert chosen(ColumnSelector(3), table) == {"n1", "s1", "e0"}
    # With dates, only the latest rows count, whichever way the file is sorted.
    for rows in (dated(table), dated(table)[::-1]):
        assert chosen(ColumnSelector(3), rows) == {"n1", "s0", "e0"}
    assert chosen(ColumnSelector(3, min_coverage=0.9), dated(table)) == {"n1", "s1", "e0"}
    assert chosen(ColumnSelector(explained=0.72), table) == {"n1", "s1", "e0"}
    with pytest.raises(InputError, match=r"more than the 10 .* after min_coverage=0\.9"):
        ColumnSelector(11, min_coverage=0.9).fit(table)


def test_even_gaps_change_no_choice():
    gappy = PAST.mask(np.random.default_rng(0).random(PAST.shape) < 0.3)
    assert chosen(ColumnSelector(3), gappy) == {"n0", "s0", "e0"}


def test_noise_goes_on_the_diagonal_of_wide_products():
    rows, noise, dims = PAST.to_numpy()[:5], np.arange(12.0), np.array([7, 2])
    products, gram = _Noisy(Factored.of(rows, rows), noise), rows.T @ rows
    found, cross = map(products.expand, products.rows(dims))
    assert np.allclose(found, (gram + np.diag(noise))[dims])
    assert np.allclose(cross, (gram @ gram)[dims])
    assert np.allclose(products.blocks(dims[None])[0][0], found[:, dims])


def test_successive_periods_are_each_rebuilt_from_the_past():
    drifting = PAST.assign(n2=PAST["n2"] + 15 * (PAST.index >= 300))
    table = with_gap(with_gap(drifting, "e3", range(260)), "n0", range(280, 400))
    selector = ColumnSelector(3, scale=False)
    summary = suffice.evaluate(selector, dated(table), stability=True).summary
    for start, share in zip(range(200, 400, 50), summary["periods"], strict=True):
        known = dated(table)[:start].dropna(axis=1, how="all")
        expected = selector.fit(known).score(dated(table)[known.columns][start : start + 50])
        assert share == pytest.approx(expected, abs=2e-3)
    assert "4 successive periods" in summary["protocol"]
    assert "Whole periods were resampled" in " ".join(summary["stability"]["conclusions"])
    assert {feature["coverage"] for feature in summary["features"]} == {1}


def test_stability_resamples_periods_unless_subjects_span_the_time():
    time, quick = np.arange(400), {"n_resamples": 2, "n_left_out": 1}
    for subjects, by_period in (time // 10, True), (time % 40, False):
        found = suffice.stability(ColumnSelector(1), PAST, groups=subjects, time=time, **quick)
        assert found.by_period == by_period


def test_the_date_is_kept_if_it_is_named_but_not_for_a_weight_or_a_bound():
    table = dated(PAST)[["n0", "date", "n1", "s0", "s1"]]
    for numbers in {"rebuild": {"n": {"n0": 1, "n1": 1}}}, {"quotas": {"n": (["n0"], 1, 1)}}:
        assert 1 not in ColumnSelector(2, **numbers).fit(table).schema_.usable
    for names in {"costs": {"date": 3}}, {"quotas": {"n": ([1], 1, None)}}, {"include": [1]}:
        assert 1 in ColumnSelector(2, **names).fit(table).schema_.usable


def test_a_mask_names_the_date_only_where_it_marks_it():
    table = dated(PAST)[["n0", "date", "n1", "s0", "s1"]]
    for marked in (0, 1):
        panel = ColumnSelector(2, include=np.arange(5) == marked).fit(table)
        assert (1 in panel.schema_.usable) == (marked == 1)


def test_new_rows_with_dates_get_intervals_by_period():
    future = dated(FUTURE[:200]).rename(columns={"date": "DATE"})
    for ignore in (None, "date"):
        score = partial(suffice.score_panel, ColumnSelector(3, ignore=ignore).fit(dated(PAST)))
        found = score(future), score(FUTURE[:200], time=range(200)), score(FUTURE[:200])
        by_date, by_time, by_row = (summary | {"provenance": None} for summary in found)
        assert by_date == by_time != by_row


def test_a_chosen_date_draws_a_hint():
    shuffled = dated(PAST).sample(frac=1, random_state=0)
    assert "--time" in suffice.evaluate(ColumnSelector(4), shuffled).summary["cautions"][0]


def test_errors_failures_and_the_rival():
    past = with_gap(PAST, "s2", range(40))
    places = {name: (i, i % 3) for i, name in enumerate(PAST)}
    result = suffice.evaluate(ColumnSelector(3), past, test=FUTURE, coordinates=places)
    panel, sensors = result.model, result.summary["sensors"]
    sites = {site["name"]: site for site in sensors["sites"]}
    errors = panel.reconstruct(FUTURE) - FUTURE
    assert sites["n3"]["rmse"] == pytest.approx(np.sqrt((errors["n3"] ** 2).mean()))
    errors = (panel.reconstruct(FUTURE.assign(n0=np.nan)) - FUTURE) / past.std(ddof=0)
    total = (((FUTURE - past.mean()) / past.std(ddof=0)) ** 2).sum().sum()
    lost = panel.score(FUTURE) - 1 + (errors**2).sum().sum() / total
    assert sites["n0"]["failure_loss"] == pytest.approx(lost, abs=1e-5)
    assert suffice.score_panel(panel, FUTURE)["sensors"]["sites"] == sensors["sites"]
    filled = past.fillna(past.mean())
    axes = np.linalg.svd((filled - past.mean()) / past.std(ddof=0), full_matrices=False)[2][:3]
    pivots = PAST.columns[linalg.qr(axes, pivoting=True)[2][:3]]
    assert result.summary["compared"]["pivoted QR"]["selected"] == list(pivots)
    assert sensors["map"]["places"]["s0"] == [4, 1]


def test_filling_leaves_measurements_and_its_intervals_hold():
    panel = ColumnSelector(3).fit(dated(PAST))
    hidden = np.random.default_rng(0).random(FUTURE.shape) < 0.3
    result = suffice.apply(panel, dated(FUTURE.mask(hidden)), fill=True, intervals=True)
    values, low, high = (
        result[FUTURE.columns + end].to_numpy() for end in ("", " (low)", " (high)")
    )
    assert np.array_equal(values[~hidden], FUTURE.to_numpy()[~hidden])
    assert np.array_equal(low[~hidden], high[~hidden])
    assert result["date"].equals(dated(FUTURE)["date"])
    inside = (low <= FUTURE.to_numpy()) & (FUTURE.to_numpy() <= high)
    for n0_failed in (False, True):
        rows = hidden[:, :4] & (hidden[:, :1] == n0_failed)
        assert inside[:, :4][rows].mean() == pytest.approx(0.95, abs=0.025)


def test_a_list_is_scored_on_the_same_rows_with_a_paired_interval():
    lists = {"same": ["n0", "s0", "e0"], "old": ["N1", "n2", "gone", "s3"]}
    with pytest.warns(suffice.Notice, match="Skipped 1 name of the 4 in 'old'"):
        summary = suffice.evaluate(ColumnSelector(3), PAST, test=FUTURE, compare=lists).summary
    same, old = summary["compared"]["same"], summary["compared"]["old"]
    assert (same["verdict"], same["explained_lead_interval"]) == ("level", [0, 0])
    assert (old["selected"], old["skipped"], old["verdict"]) == (
        ["n1", "n2", "s3"],
        ["gone"],
        "ahead",
    )
    expected = ColumnSelector(3, include=old["selected"]).fit(PAST).score(FUTURE)
    assert old["explained"] == pytest.approx(expected, abs=1e-5)
    assert old["explained_lead"] == pytest.approx(summary["explained"] - expected, abs=1e-5)
    with pytest.raises(InputError, match="no usable column"):
        suffice.evaluate(ColumnSelector(3), PAST, compare={"other": ["x"]})


def test_unrelated_walks_rebuild_each_other_only_through_drift():
    rng = np.random.default_rng(0)
    walks, time = rng.normal(size=(600, 16)).cumsum(axis=0), np.arange(600)
    found = suffice.evaluate(ColumnSelector(4), walks, time=time).summary
    assert (found["verdict"], found["chance"] > 0) == ("no_better_than_random", True)
    assert "only through drift" in found["finding"]
    related = np.repeat(walks[:, :4], 4, axis=1) + rng.normal(size=(600, 16))
    assert not suffice.evaluate(ColumnSelector(4), related, time=time).summary["only_drifts"]
