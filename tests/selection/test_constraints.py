from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice import ColumnSelector, InputError, Notice

WIDTH = 8
subsets = st.lists(st.integers(0, WIDTH - 1), unique=True, max_size=5)
bounds = st.none() | st.integers(0, 3)


@st.composite
def constraints(draw):
    order = draw(st.permutations(range(WIDTH)))
    size = draw(st.sampled_from([{}, {"explained": 0.8}, *({"k": k} for k in (1, 2, 3, 4, 5))]))
    return size | {
        "include": draw(subsets)[: draw(st.integers(0, 1))],
        "exclude": draw(subsets)[: draw(st.integers(0, 2))],
        "feature_groups": [order[:2], order[2:5]][: draw(st.integers(0, 2))],
        "quotas": dict(enumerate(draw(st.lists(st.tuples(subsets, bounds, bounds), max_size=3)))),
        "costs": draw(
            st.none() | st.lists(st.sampled_from([0, 0.1, 1, 2.5]), min_size=8, max_size=8)
        ),
        "max_cost": draw(st.none() | st.sampled_from([0.3, 2, 3.5, 6])),
    }


def allowed_panels(params, width=WIDTH):
    """Every set of columns that meets the constraints, found by trying them all."""
    groups = [list(group) for group in params.get("feature_groups") or []]
    features = groups + [[j] for j in range(width) if not any(j in group for group in groups)]
    costs = np.array(params.get("costs") or [1] * width)
    for size in [params["k"]] if "k" in params else range(1, len(features) + 1):
        for panel in combinations(features, size):
            columns = {j for feature in panel for j in feature}
            counts = [
                (len(columns & set(members)), least, most)
                for members, least, most in params.get("quotas", {}).values()
            ]
            if (
                columns >= set(params.get("include", []))
                and not columns & set(params.get("exclude", []))
                and sum(costs[f].max() for f in panel) <= (params.get("max_cost") or 99) + 1e-9
                and all((a or 0) <= n <= (99 if b is None else b) for n, a, b in counts)
            ):
                yield tuple(sorted(columns))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(params=constraints())
@pytest.mark.filterwarnings("ignore:No panel was found")
def test_a_panel_meets_every_constraint_or_none_could(correlated, params):
    X, allowed = correlated(40, WIDTH), set(allowed_panels(params))
    if allowed:
        assert tuple(ColumnSelector(**params).fit(X).selected_) in allowed
    else:
        with pytest.raises(InputError):
            ColumnSelector(**params).fit(X)


@pytest.mark.parametrize(
    "params",
    [
        {"k": 4},
        {"k": 4, "include": [0], "exclude": [1, 2]},
        {"k": 3, "feature_groups": [[0, 1], [2, 3, 4]]},
        {"k": 4, "quotas": {"a": (range(5), 3, None), "b": (range(3, 8), None, 1)}},
        {"max_cost": 6, "costs": [1, 2, 3, 4, 1.5, 2.5, 3.5, 1, 2, 5]},
        {"k": 3, "max_cost": 6, "costs": [1, 2, 3, 4, 1.5, 2.5, 3.5, 1, 2, 5]},
    ],
)
def test_the_error_is_within_two_percent_of_exhaustive_search(correlated, rebuilt, params):
    allowed, ratios = list(allowed_panels(params, 10)), []
    for seed in range(10):
        X = correlated(50, 10, seed=seed)
        panel = ColumnSelector(scale=False, **params).fit(X)
        best = max(rebuilt(X, columns) for columns in allowed)
        ratios.append((1 - rebuilt(X, panel.selected_)) / (1 - best))
    assert 1 - 1e-9 <= np.mean(ratios) <= 1.02


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 2, "include": [1], "exclude": [1]}, "'column_2' is in both include and exclude"),
        ({"k": 1, "include": [0, 1]}, "include names 2 .* k=1"),
        ({"k": 5, "exclude": [0, 1]}, "k=5 is more than the 4 .* exclude"),
        ({"max_cost": 0.5}, "buys nothing"),
        ({"k": 3, "max_cost": 2}, "these: max_cost=2; k=3\\."),
        ({"include": [0], "costs": {0: 9}, "max_cost": 5}, "include spends 9; include 'column_1'"),
        ({"k": 2, "quotas": {"a": ([0], 2, None)}}, "'a' asks for at least 2"),
        ({"k": 2, "quotas": {"a": [0, 1]}}, r"\(columns, least, most\)"),
        (
            {"k": 3, "quotas": {"a": ([0, 1], 2, 2), "b": ([2, 3], 2, None), "c": ([5], 0, 1)}},
            "these: at least 2 of 'a'; at least 2 of 'b'; k=3\\.",
        ),
        ({"exclude": [0], "quotas": {"a": ([0, 1], 2, None)}}, "at least 2 of 'a'; exclude\\."),
    ],
)
def test_a_clash_is_named_and_nothing_else(correlated, params, message):
    with pytest.raises(InputError, match=message):
        ColumnSelector(**params).fit(correlated(30, 6))


def test_a_panel_grows_from_an_earlier_one(correlated):
    X = correlated(100, 20)
    small = ColumnSelector(3).fit(X)
    large = ColumnSelector(6, include=small.order_).fit(X)
    assert large.order_[:3].tolist() == small.order_.tolist()
    assert [reason.forced for reason in large.reasons_] == [True] * 3 + [False] * 3


def test_costs_alone_prefer_the_cheap_twin(correlated):
    X = correlated(100, 4)
    X = np.hstack([X, X + 0.05 * np.random.default_rng(1).normal(size=X.shape)])
    assert ColumnSelector(3, costs=[10] * 4 + [1] * 4).fit(X).selected_.min() >= 4


def test_an_excluded_column_is_still_rebuilt(correlated):
    X = correlated(200, 6, rank=2, noise=0.05)
    panel = ColumnSelector(2, exclude=[0, 1]).fit(X)
    assert np.corrcoef(panel.reconstruct(X)[:, 0], X[:, 0])[0, 1] > 0.95


def test_an_unreachable_share_is_reported(correlated):
    with pytest.warns(Notice, match="No panel was found that rebuilds 99.0%"):
        ColumnSelector(explained=0.99, max_cost=1).fit(correlated(50, 6))


@pytest.mark.filterwarnings("ignore:Set aside 'person_id'. an identifier")
def test_a_group_is_one_feature_with_its_name(survey):
    groups = {"body": ["height", "weight"]}
    panel = ColumnSelector(1, feature_groups=groups, include="body").fit(survey)
    assert panel.get_feature_names_out().tolist() == ["height", "weight"]
    assert [reason.name for reason in panel.reasons_] == ["body"]


def test_rebuild_restricts_the_targets(correlated, rebuilt):
    X = correlated(200, 10)
    panel = ColumnSelector(2, rebuild=[0, 1, 2], exclude=[0, 1, 2], scale=False).fit(X)
    best = max(combinations(range(3, 10), 2), key=lambda pair: rebuilt(X, pair, X[:, :3]))
    assert tuple(panel.selected_) == best


def test_a_key_equals_its_scores_given_as_outside_values(correlated):
    frame = pd.DataFrame(correlated(300, 8), columns=list("abcdefgh"))
    key = {"first": {"a": 1, "b": -1, "c": 1}, "second": ["d", "e"]}
    scores = pd.DataFrame({"first": frame.a - frame.b + frame.c, "second": frame.d + frame.e})
    by_key = ColumnSelector(3, rebuild=key).fit(frame)
    by_value = ColumnSelector(3, rebuild="y").fit(frame, scores)
    assert by_key.order_.tolist() == by_value.order_.tolist()
    np.testing.assert_allclose(by_key.error_curve_, by_value.error_curve_)
    assert by_key.score(frame) == pytest.approx(by_value.score(frame, scores), abs=1e-3)
    pd.testing.assert_frame_equal(by_key.estimate(frame), by_value.estimate(frame), atol=0.4)


def test_a_rare_class_weighs_as_much_as_a_common_one():
    rng = np.random.default_rng(0)
    labels = rng.choice(["a", "b", "rare"], 2000, p=[0.49, 0.49, 0.02])
    X = rng.normal(size=(2000, 6))
    X[:, 1] += 1.2 * (labels == "a") - 1.2 * (labels == "b")
    X[:, 2] += 1.2 * (labels == "a") - 1.2 * (labels == "b")
    X[:, 4] += 8 * (labels == "rare")
    assert 4 in ColumnSelector(2, rebuild="y").fit(X, labels).selected_
    assert 4 not in ColumnSelector(2, rebuild="y", scale=False).fit(X, labels).selected_


@pytest.mark.parametrize("shape", [(200, 12), (40, 500)])
def test_batches_are_centred_apart(correlated, shape):
    X, batches = correlated(*shape), np.arange(shape[0]) % 4
    shifted = X + 20 * np.random.default_rng(1).normal(size=(4, shape[1]))[batches]
    within = X - np.array([X[batches == b].mean(axis=0) for b in range(4)])[batches]
    panel, expected = ColumnSelector(3).fit(shifted, batches=batches), ColumnSelector(3).fit(within)
    assert panel.order_.tolist() == expected.order_.tolist()
    assert panel.score(shifted, batches=batches) == pytest.approx(expected.score(within))


def test_booleans_include_a_column_beside_a_group():
    X = np.random.default_rng(0).normal(size=(50, 4))
    panel = ColumnSelector(1, include=[False, False, True, False], feature_groups={"g": [0, 1]})
    assert panel.fit(X).selected_.tolist() == [2]
