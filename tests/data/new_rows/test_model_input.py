"""A user's own model gets dicts as the kind of table that it was fitted with."""

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest

import suffice
from suffice import InputError, collect_notices


class Spy:
    """A model that keeps the last table that it was given."""

    def predict(self, X):
        self.seen = X
        ages = X[:, 0] if isinstance(X, np.ndarray) else np.asarray(X["age"])
        return np.where(ages.astype(float) > 50, "old", "young")


def fitted(X, **options):
    with collect_notices():
        return suffice.Flowchart(model=Spy(), effort=0.1, **options).fit(X)


def as_json(row):
    """Write every value as text, as a web form does, and reverse the keys."""
    return {key: None if pd.isna(value) else str(value) for key, value in reversed(row.items())}


@pytest.fixture(scope="module")
def typed(loans):
    X = loans[0].astype({"age": "int16", "band": "Int64", "income": "float32"})
    X["town"] = pd.Categorical(X.town, ["York", "Leeds", "Hull"], ordered=True)
    X["opened"] = X.opened.dt.tz_localize("Europe/Paris")
    return X.assign(sex=" " + X.sex, country="UK", stage=pd.cut(X.debt, [-10, 10, 50]))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_the_model_gets_its_own_library_order_and_types(typed, reading, library):
    X = typed if library == "pandas" else pl.from_pandas(typed.drop(columns="stage"))
    X = X.to_arrow(compat_level=pl.CompatLevel.oldest()) if library == "pyarrow" else X
    chart = fitted(X, **reading)
    rows = [as_json(row) for row in typed[:40].drop(columns="country").to_dict("records")]
    rows[0]["sex"] = rows[0]["sex"].strip().upper()
    chart.explain(rows)
    assert type(chart.model.seen) is type(X)
    if library == "pandas":
        pd.testing.assert_frame_equal(chart.model.seen, X[:40])
    else:
        polars.testing.assert_frame_equal(pl.DataFrame(chart.model.seen), pl.DataFrame(X[:40]))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("age", [41.5, None, 70_000])
def test_a_value_is_never_cut_to_fit_a_type(typed, row, library, age):
    chart = fitted(library(typed.drop(columns="stage")))
    with collect_notices():
        chart.explain(row | {"age": age})
    np.testing.assert_array_equal(np.asarray(chart.model.seen["age"]), np.array([age], float))


def test_a_model_of_arrays_gets_an_array(loans):
    X = loans[0][["age", "income"]].to_numpy(np.float32)
    chart = fitted(X)
    chart.explain({"column_2": None, "column_1": "41"})
    np.testing.assert_array_equal(chart.model.seen, np.float32([[41, np.nan]]), strict=True)
    chart.explain(pd.Series({"age": 30, "income": 2000}))
    assert chart.model.seen.tolist() == [[30, 2000]]


def test_a_loaded_explainer_lays_dicts_out_by_its_schema(loans, row, tmp_path):
    suffice.save(fitted(loans[0]), tmp_path / "chart.suffice")
    chart = suffice.load(tmp_path / "chart.suffice").set_params(model=Spy())
    assert chart.explain(as_json(row)).model_decisions.tolist() == ["young"]
    expected = pd.DataFrame([row | {"opened": pd.Timestamp(row["opened"])}])
    pd.testing.assert_frame_equal(chart.model.seen, expected, check_dtype=False)


def test_an_excluded_column_is_needed_if_the_model_may_read_it(loans, row):
    chart = fitted(loans[0], exclude="sex")
    whole, frame = dict(row), loans[0].drop(columns="sex")
    del row["sex"]
    assert chart.predict(row).tolist() == ["young"]
    for X in row, [whole, row], frame:
        with pytest.raises(InputError, match=r"lacks 'sex'\. The explainer does without"):
            chart.explain(X)
    with pytest.raises(InputError, match="lacks 1 column that the model needs: 'sex'"):
        suffice.apply(chart, frame)
    chart.model.feature_names_in_ = ["town", "age"]
    assert chart.explain(row).model_decisions.tolist() == ["young"]
    assert list(chart.model.seen) == ["town", "age"]
