"""Short forms, against sums and alphas that are computed the long way."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice import ColumnSelector, InputError


def answers(n_rows, seed):
    """Two scales of six items. Each has two facets, so its best short sum is not its most alike."""
    rng, columns = np.random.default_rng(seed), {}
    for scale in "ab":
        facets = rng.normal(size=(n_rows, 1)) * 0.6 + rng.normal(size=(n_rows, 2))
        for i in range(6):
            columns[f"{scale}{i}"] = facets[:, i // 3] + (0.6 + 0.1 * i) * rng.normal(size=n_rows)
    return pd.DataFrame(columns).assign(a1=lambda table: -table["a1"])


TRAIN, TEST = answers(500, 0), answers(400, 1)
KEY = {s: {f"{s}{i}": -1 if (s, i) == ("a", 1) else 1 for i in range(6)} for s in "ab"}


def signed(table, scale, items):
    return np.column_stack([table[i] * w for i, w in KEY[scale].items() if i in items])


def alpha(items):
    k = items.shape[1]
    return k / (k - 1) * (1 - items.var(axis=0).sum() / items.sum(axis=1).var())


def r(table, scale, items):
    return np.corrcoef(*(signed(table, scale, i).sum(axis=1) for i in (items, table)))[0, 1]


def best_by_enumeration(size, least, required=()):
    forms = {
        scale: [
            (items, r(TRAIN, scale, items))
            for count in range(2, size - 1)
            for items in combinations(KEY[scale], count)
            if alpha(signed(TRAIN, scale, items)) >= least
        ]
        for scale in KEY
    }
    pairs = [({*a, *b}, ra + rb) for a, ra in forms["a"] for b, rb in forms["b"]]
    allowed = [pair for pair in pairs if len(pair[0]) == size and pair[0] >= set(required)]
    return max(allowed, key=lambda pair: pair[1])[0] if allowed else None


@pytest.mark.parametrize(
    ("size", "least", "include", "has_room"),
    [(5, 0.3, [], True), (6, 0.7, [], True), (7, 0.7, ["b5"], True), (4, 0.85, [], False)],
)
def test_min_alpha_finds_the_best_form_with_a_margin_or_else_without(
    size, least, include, has_room
):
    form = ColumnSelector(size, rebuild=KEY, min_alpha=least, include=include).fit(TRAIN)
    safer = best_by_enumeration(size, 1 - (1 - least) * np.exp(-4 / 500**0.5), include)
    assert bool(safer) == has_room
    assert set(form.get_feature_names_out()) == (safer or best_by_enumeration(size, least, include))


def test_min_alpha_with_no_size_gives_a_short_form_and_refuses_what_cannot_be():
    assert len(ColumnSelector(rebuild=KEY, min_alpha=0.7).fit(TRAIN).order_) == 4
    with pytest.raises(InputError, match=r"alpha of 0\.95\. The nearest has 'a' 0\.\d"):
        ColumnSelector(6, rebuild=KEY, min_alpha=0.95).fit(TRAIN)
    with pytest.raises(InputError, match="scales of a key"):
        ColumnSelector(6, min_alpha=0.7).fit(TRAIN)


def test_min_alpha_keeps_quotas_and_groups():
    rules = {"quotas": {"a": (list(KEY["a"]), 4, 4)}, "feature_groups": {"pair": ["b0", "b5"]}}
    form = ColumnSelector(6, rebuild=KEY, min_alpha=0.5, include="pair", **rules).fit(TRAIN)
    items = set(form.get_feature_names_out())
    assert len(items & KEY["a"].keys()) == 4
    assert {"b0", "b5"} < items
    assert alpha(signed(TRAIN, "b", items)) >= 0.5


def test_the_figures_of_each_scale():
    gappy = TEST.assign(a0=TEST["a0"].where(TEST.index >= 50))
    selector = ColumnSelector(4, rebuild=KEY, include=["a1", "a4", "b0", "b1"])
    result = suffice.evaluate(selector, TRAIN, test=gappy, wording={"a1": "I fret"})
    form, items = result.summary["questionnaire"], result.summary["selected"]
    for scale, rows in zip(form["scales"], (TEST[50:], TEST), strict=True):
        name = scale["name"]
        short, full = signed(TRAIN, name, items), signed(TRAIN, name, TRAIN)
        error = (1 - alpha(short)) * short.sum(axis=1).var()
        shared = np.cov(short.sum(axis=1), full.sum(axis=1), bias=True)
        expected = {
            "r": r(TRAIN, name, items),
            "corrected_r": (shared[0, 1] - error) / np.sqrt(shared[0, 0] * shared[1, 1]),
            "alpha": alpha(short),
            "full_alpha": alpha(full),
        }
        assert {key: scale[key] for key in expected} == pytest.approx(expected, abs=1e-5)
        assert scale["held_out"]["r"] == pytest.approx(r(rows, name, items), abs=1e-5)
        assert scale["scored"]["alpha"] == pytest.approx(alpha(signed(rows, name, items)), abs=1e-5)
    sums = [signed(TRAIN, name, items).sum(axis=1) for name in KEY]
    assert np.allclose(form["short_correlations"], np.corrcoef(sums), atol=1e-5)
    assert form["mean_r"] == pytest.approx(
        np.mean([s["held_out"]["r"] for s in form["scales"]]), abs=1e-5
    )
    assert form["scales"][0]["items"][0] == {"name": "a1", "reversed": True, "wording": "I fret"}
    assert "Alpha is below 0.6 in 1 scale: 'a'" in " ".join(result.summary["cautions"])
    low, high = form["scales"][1]["held_out"]["r_interval"]
    assert high - low == pytest.approx(4 * (1 - r(TEST, "b", items) ** 2) / 400**0.5, rel=0.2)
    assert suffice.score_panel(result.model, gappy)["questionnaire"]["mean_r"] == form["mean_r"]


def test_the_rival_has_the_top_item_total_correlations():
    summary = suffice.evaluate(ColumnSelector(4, rebuild=KEY), TRAIN, test=TEST).summary
    expected = set()
    for scale in KEY:
        items = signed(TRAIN, scale, TRAIN)
        rest = [np.corrcoef(item, items.sum(axis=1) - item)[0, 1] for item in items.T]
        expected |= {f"{scale}{i}" for i in np.argsort(rest)[-2:]}
    rival = summary["compared"]["top item-total correlations"]
    assert set(rival["selected"]) == expected
    assert rival["mean_r"] == pytest.approx(np.mean([r(TEST, s, expected) for s in KEY]), abs=1e-5)
    lead = summary["questionnaire"]["mean_r"] - rival["mean_r"]
    assert rival["mean_r_lead"] == pytest.approx(lead, abs=1e-5)
    assert rival["verdict"] == "ahead"


def test_an_exports_dates_and_durations_are_no_items():
    start = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(500) ** 2 % 977, "h")
    export = TRAIN.round().clip(-2, 2).assign(StartDate=start, Duration=TEST["a0"] + 9).fillna(9)
    with pytest.warns(suffice.Notice, match="'StartDate', 'Duration': details of how a survey"):
        assert len(ColumnSelector(3).fit(export).schema_.usable) == 12
    with pytest.warns(suffice.Notice, match="Set aside 'StartDate': details"):
        assert ColumnSelector(3, include="Duration").fit(export).reasons_[0].name == "Duration"
    words = TRAIN.round().clip(-1, 1).map({-1: "Never", 0: "Sometimes", 1: "Often"}.get)
    with pytest.warns(suffice.Notice, match="12 columns share the answers .* --levels"):
        ColumnSelector(3).fit(words)
