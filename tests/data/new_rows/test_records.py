"""A dict, a list of dicts or a Series gives what the same rows give in a frame."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suffice
from suffice import InputError, Notice, collect_notices

SAVED = Path(__file__).parents[2] / "storage" / "version_2"
GAPS = [None, float("nan"), "", "NA", " ? ", "null", pd.NA]
NUMBERS = st.one_of(
    st.integers(-20, 700),
    st.floats(-10, 1e4),
    st.integers(0, 100).map(str),
    st.floats(0, 1e4).map(lambda number: f" {number} "),
    st.sampled_from([*GAPS, "none", "$1,200", "1_0", "abc", "inf", True, -9, "-9", 2**60]),
    st.sampled_from([np.int8(30), np.float32(20.5), np.float64(40), Decimal("33.25")]),
)
VALUES = {
    "age": NUMBERS,
    "income": NUMBERS,
    "town": st.sampled_from([*GAPS, "Leeds", "York", " Hull ", "YORK", "Bath", np.str_("Hull"), 3]),
    "owner": st.sampled_from([*GAPS, True, False, np.True_, 0, 1, "true", "FALSE", "yes", 1.0]),
    "opened": st.one_of(
        st.datetimes(datetime(2010, 1, 1), datetime(2030, 1, 1)),
        st.dates(date(2019, 1, 1), date(2024, 1, 1)).map(str),
        st.sampled_from([*GAPS, date(2021, 5, 1), "3 May 2021", "2021-02-30", 18500, pd.NaT]),
        st.sampled_from(["2021-05-01T10:00:00Z", np.datetime64("2021-05-01T10:00", "ns")]),
    ),
    "band": st.sampled_from([*GAPS, 1, 2, 3, 2.0, "2", "03", 4, "4", np.int64(1)]),
    "debt": NUMBERS,
}


def outcome(model, X):
    """Everything that ``explain`` gives, with its notices, or else that it refuses."""
    with collect_notices() as notices:
        try:
            found = model.explain(X)
        except InputError as error:
            return str(error)
    return list(found), found.masks.tolist(), notices


@settings(max_examples=60)
@given(st.data())
def test_a_dict_gives_what_a_frame_gives(chart, loans, data):
    keys = data.draw(st.permutations([*VALUES, "note"]))
    row = {key: loans[0].iloc[3].get(key, "x") for key in keys}
    for key in data.draw(st.sets(st.sampled_from(list(VALUES)), min_size=1, max_size=3)):
        row[key] = data.draw(VALUES[key])
    expected = outcome(chart, pd.DataFrame([row]))
    for X in row, [row], {key: [value] for key, value in row.items()}, pd.Series(row):
        assert outcome(chart, X) == expected


def test_many_dicts_give_what_a_frame_gives(chart, loans):
    X = loans[0][:60]
    expected = outcome(chart, X)
    assert outcome(chart, X.to_dict("records")) == expected
    assert outcome(chart, X.to_dict("list")) == expected
    assert outcome(chart, {name: values.to_numpy() for name, values in X.items()}) == expected
    assert outcome(chart, pl.from_pandas(X).to_dict()) == expected
    assert [chart.explain(X.iloc[i])[0] for i in range(9)] == expected[0][:9]
    assert chart.explain(X.iloc[7]).to_frame("pandas").index.tolist() == [7]


@pytest.mark.parametrize("name", ["sequential", "realx", "evalx", "flowchart", "supervised"])
def test_every_table_model_takes_dicts(name):
    model = suffice.load(SAVED / f"{name}.suffice")
    row = {
        c.name: c.categories[0] if c.categories else c.decode(np.array([c.high]))[0]
        for c in model.schema_.columns
        if c.kind != "ignored"
    }
    frame = pd.DataFrame([row])
    for method in {"predict", "predict_proba", "select"}.intersection(dir(model)):
        np.testing.assert_array_equal(getattr(model, method)(row), getattr(model, method)(frame))
    if hasattr(model, "explain"):
        assert model.explain(row)[0] == model.explain([row, row])[1]
    assert suffice.apply(model, row)["prediction"].to_list() == model.predict(row).tolist()


def test_keys_match_as_columns_do(chart, row):
    shouted = {key.upper(): value for key, value in row.items()} | {"tags": ["a"], "more": {}}
    with pytest.warns(Notice, match="Took 'AGE', "):
        both = chart.explain([row, shouted])
    assert both[0] == both[1] == chart.explain(row)[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda row: {}, "The row is an empty dict. Give a value for 'age'"),
        (
            lambda row: {"agee": row.pop("age")} | row,
            "The row lacks 1 column .*'age'. Did you mean",
        ),
        (lambda row: [row, row, {"town": "York"}], "Row 3 lacks 6 columns that the model needs"),
        (lambda row: [row, [41]], "Row 2 is a list, but row 1 is a dict"),
        (lambda row: row | {"age": [41]}, "'age' has a list in row 1. Give one value"),
        (lambda row: row | {"town": {"a": 1}}, "'town' has a dict in row 1"),
        (lambda row: [row, row | {"age": "old"}], "'age' holds numbers, but row 2 has 'old'"),
        (lambda row: row | {"age": 10**400}, "'age' has an infinite value"),
        (lambda row: {"age": [1, 2], "town": ["York"]}, "'age' has 2 values and 'town' has 1"),
        (lambda row: {"age": []}, "The columns are empty"),
    ],
)
def test_bad_rows_are_refused_by_name(chart, row, make, message):
    with pytest.raises(InputError, match=message):
        chart.predict(make(row))


def test_keys_never_match_by_their_order():
    X = np.random.default_rng(0).normal(size=(100, 2))
    chart = suffice.Flowchart(effort=0.1).fit(X, X[:, 0] > 0)
    for row in {1: -1, 0: 1}, {"column_2": -1, "column_1": 1}, pd.Series([1, -1]):
        assert chart.predict(row).tolist() == [True]
    with pytest.raises(InputError, match="fitted on columns without names"):
        chart.predict({"a": 1, "b": -1})


def test_a_series_is_a_column_for_a_model_of_one_column(loans):
    X = loans[0][["age"]]
    chart = suffice.Flowchart(effort=0.1).fit(X, X.age > 50)
    assert suffice.apply(chart, X.age)["prediction"].tolist() == (X.age > 50).tolist()
    assert chart.predict(X.age).tolist() == (X.age > 50).tolist()
    assert chart.predict(pd.Series({"town": "York", "age": 70})).tolist() == [True]


def test_a_text_model_takes_sentences_or_dicts():
    model = suffice.load(SAVED / "text.suffice")
    key, sentences = model.space_.column or "text", ["a good film", "a dull plot"]
    expected = model.predict_proba(sentences)
    for X in pd.Series(sentences), [{key: s, "stars": 1} for s in sentences], {key: sentences}:
        np.testing.assert_array_equal(model.predict_proba(X), expected)
    with pytest.raises(InputError, match=f"The row lacks 1 column .*{key!r}"):
        model.predict({"stars": 1})


def test_a_panel_rebuilds_a_dict(loans):
    X = loans[0][["age", "income", "town"]].dropna()
    panel = suffice.ColumnSelector(k=2).fit(X)
    rebuilt = panel.reconstruct(panel.transform(X).to_dict("records"))
    assert rebuilt.rows() == list(panel.reconstruct(X).itertuples(index=False))


def test_apply_takes_values_of_mixed_types(chart, row):
    rows = [row | {"id": 7}, row | {"age": "41", "owner": 1, "opened": date(2021, 6, 1)}]
    result = suffice.apply(chart, rows)
    assert result["id"].to_list() == [7, None]
    assert result["changes"].to_list() == chart.explain(rows).to_frame()["changes"].to_list()


def test_a_number_beside_text_with_decimal_commas_keeps_its_size():
    doses = np.random.default_rng(0).uniform(1, 9, 100)
    X = pd.DataFrame({"dose": [f"{dose:.2f}".replace(".", ",") for dose in doses]})
    with collect_notices():
        chart = suffice.Flowchart(effort=0.1).fit(X, doses > 5)
    result = suffice.apply(chart, [{"dose": 1.234, "id": 2**60}, {"dose": "7,5", "id": 1}])
    assert result["values"].to_list() == ["1.234", "7.5"]
    assert result["id"].to_list() == [2**60, 1]


def test_fitting_refuses_dicts(loans):
    with pytest.raises(InputError, match="To fit, make a frame"):
        suffice.Flowchart().fit(loans[0].to_dict("list"), loans[1])
