"""Column labels of any type are matched as labels, and come back as they went in."""

import datetime

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice import ColumnSelector, CoreRows, EvalX, InputError, SequentialExplainer
from suffice.baselines import LaplacianScore

pytestmark = pytest.mark.brief_fits

NAMES = list("abcdef")
LABELS = {
    "from one": pd.Index(range(1, 7)),
    "shuffled": pd.Index([3, 0, 5, 1, 2, 4]),
    "floats": pd.Index([0.5, 1.0, 1.5, 2.0, 2.5, 3.0]),
    "tuples": pd.MultiIndex.from_product([["p", "q"], [1, 2, 3]], names=["scale", "item"]),
    "times": pd.date_range("2020-01-01", periods=6),
    "periods": pd.period_range("2020-01", periods=6, freq="M"),
    "mixed": pd.Index([2, "b", None, 0.5, ("t", 1), datetime.date(2020, 1, 2)], dtype=object),
}
each_kind = pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
ORDER = [4, 2, 0, 5, 1, 3]


def table(labels=NAMES):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 6)) + rng.normal(size=(80, 6)) / 3
    return pd.DataFrame(values, pd.Index(range(500, 420, -1), name="visit"), labels)


def reloaded(model, tmp_path):
    suffice.save(model, tmp_path / "model")
    return suffice.load(tmp_path / "model")


def assert_relabelled(found, expected, labels):
    assert list(found.columns) == [labels[NAMES.index(name)] for name in expected.columns]
    assert found.index.equals(expected.index)
    np.testing.assert_allclose(found.to_numpy(float), expected.to_numpy(float))


@each_kind
@pytest.mark.parametrize(
    "arguments",
    [
        lambda c: {"include": [c[2]], "exclude": [c[0], c[4]]},
        lambda c: {"ignore": [c[1]], "rebuild": [c[3], c[4], c[5]], "missing": {c[4]: 9}},
        lambda c: {"costs": {c[4]: 9, c[0]: 5}, "feature_groups": {"pair": [c[1], c[5]]}},
        lambda c: {"costs": [1, 9, 1, 9, 9, 9], "quotas": {"q": ([c[3], c[4]], 1, None)}},
    ],
)
def test_relabelling_changes_nothing_but_the_labels(labels, arguments, tmp_path):
    X, plain = table(labels), table()
    expected = ColumnSelector(2, **arguments(NAMES)).fit(plain)
    fitted = ColumnSelector(2, **arguments(list(labels))).fit(X)
    for panel in (fitted, reloaded(fitted, tmp_path)):
        assert panel.order_.tolist() == expected.order_.tolist()
        assert list(panel.get_feature_names_out()) == list(labels[panel.selected_])
        assert panel.score(X) == pytest.approx(expected.score(plain))
        assert_relabelled(panel.transform(X), expected.transform(plain), labels)
        assert_relabelled(panel.estimate(X.iloc[:, ORDER]), expected.estimate(plain), labels)
        for rows in (X.iloc[:, ORDER], panel.transform(X).iloc[:, ::-1]):
            assert_relabelled(panel.reconstruct(rows), expected.reconstruct(plain), labels)
        assert_relabelled(suffice.apply(panel, X), suffice.apply(expected, plain), labels)


@each_kind
@pytest.mark.parametrize("kind", [ColumnSelector, LaplacianScore])
def test_reordering_chooses_the_same_labels(labels, kind):
    X = table(labels)
    panel, other = kind(3).fit(X), kind(3).fit(X.iloc[:, ORDER])
    assert [r.name for r in panel.reasons_] == [r.name for r in other.reasons_]
    assert [r.name for r in panel.reasons_] == list(labels[panel.order_])
    with pytest.raises(InputError, match="in the same order"):
        panel.transform(X.iloc[:, ORDER])


@each_kind
def test_other_ways_to_fit_keep_labels(labels):
    X = table(labels)
    assert CoreRows(3).fit(X).reconstruct(X).columns.equals(labels)
    chunked = ColumnSelector(2, keep=[labels[0]], include=[labels[3]]).partial_fit(X).partial_fit(X)
    assert chunked.order_[0] == 3
    result = suffice.evaluate(ColumnSelector(2, include=[labels[3]]), X)
    assert result.summary["features"][0]["name"] == str(labels.tolist()[3])
    assert "<html" in suffice.report(result).html


@pytest.mark.parametrize(("output", "labels"), [("pandas", [2, 5]), ("polars", ["2", "5"])])
def test_set_output_keeps_labels(output, labels):
    panel = ColumnSelector(2, include=[2, 5]).set_output(transform=output)
    assert list(panel.fit_transform(table(range(1, 7))).columns) == labels


def test_a_number_is_a_label_wherever_some_label_is_a_number():
    assert ColumnSelector(1, include=3).fit(table(range(1, 7))).selected_.tolist() == [2]
    with pytest.raises(InputError, match="no column named '0'"):
        ColumnSelector(1, include=[0]).fit(table(range(1, 7)))
    tuples = table(LABELS["tuples"])
    assert ColumnSelector(1, include=("q", 1)).fit(tuples).selected_.tolist() == [3]
    assert ColumnSelector(1, include=[3]).fit(tuples).selected_.tolist() == [3]


def test_default_labels_are_positions_and_still_follow_their_columns():
    X = table(range(6))
    panel = ColumnSelector(2, include=["column_4", 5]).fit(X)
    assert {reason.name for reason in panel.reasons_} == {"column_4", "column_6"}
    expected = pd.DataFrame(panel.reconstruct(X.to_numpy()), X.index)
    short = panel.transform(X)
    for rows in (X, X[ORDER], short[[5, 3]], short.set_axis([0, 1], axis=1)):
        pd.testing.assert_frame_equal(panel.reconstruct(rows), expected)
    assert list(suffice.apply(panel, X[ORDER]).columns) == [5, 3]
    shuffled = ColumnSelector(2).fit(X[ORDER])
    pd.testing.assert_frame_equal(shuffled.reconstruct(X), shuffled.reconstruct(X[ORDER]))


@pytest.mark.parametrize("labels", [[1, 1, 2, 3, 4, 5], [1, "1", 2, 3, 4, 5]])
def test_labels_that_read_alike_are_refused(labels):
    with pytest.raises(InputError, match="Several columns are named '1'"):
        ColumnSelector(2).fit(table(labels))


@pytest.mark.parametrize("kind", ["shuffled", "mixed"])
def test_an_explainer_follows_labels(kind, tmp_path):
    labels, plain = LABELS[kind], table()
    X, y = table(labels), plain["a"] + plain["e"] > 0
    expected = SequentialExplainer(1, include=["d"], costs={"a": 2}, effort=0.02).fit(plain, y)
    fitted = SequentialExplainer(1, include=[labels[3]], costs={labels[0]: 2}, effort=0.02)
    explainer, rows = reloaded(fitted.fit(X, y), tmp_path), X.iloc[:, ORDER]
    np.testing.assert_array_equal(explainer.predict_proba(rows), expected.predict_proba(plain))
    np.testing.assert_array_equal(explainer.select(rows), expected.select(plain)[:, ORDER])
    found, relabel = explainer.explain(rows), dict(zip(NAMES, labels, strict=True)).get
    assert found.features == [list(map(relabel, row)) for row in expected.explain(plain).features]
    assert found.to_frame("pandas").index.equals(X.index)
    assert suffice.apply(explainer, rows).index.equals(X.index)
    assert "<html" in suffice.report(found, rows).html
    ranking = expected.next_feature({"d": 1.0, "e": 0.5}).ranking
    advice = explainer.next_feature({labels[3]: 1.0, labels[4]: 0.5})
    assert advice.ranking == [(relabel(name), margin) for name, margin in ranking]


@pytest.mark.parametrize("labels", [range(6), range(1, 7), LABELS["shuffled"], LABELS["tuples"]])
def test_masks_follow_labels(labels):
    X = table(labels)
    evaluator = EvalX(effort=0.02).fit(X, X.iloc[:, 0] > 0)
    masks = X > 0.3
    expected = evaluator.predict_proba(X, masks.to_numpy())
    for given in (masks.iloc[:, ORDER], masks.sort_index(axis=1)):
        np.testing.assert_array_equal(evaluator.predict_proba(X, given), expected)
