"""Columns to numbers and back, and the guesses about what each one is."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from suffice import InputError, Notice
from suffice.data.schema import Schema

N = 200
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=N)


def infer(values, name="x", **options):
    """Return the column that ``values`` make, and what was said about it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = pl.DataFrame({name: values, "noise": NOISE[: len(values)]})
        schema = Schema.infer(table, **options)
    return schema.columns[0], " ".join(str(warning.message) for warning in caught)


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "text": ["b", "a", None, "a"],
            "category": pd.Categorical([3, 7, 3, None]),
            "flag": [True, False, True, True],
            "maybe": pd.array([True, None, False, True], dtype="boolean"),
            "count": pd.array([1, None, 3, 4], dtype="Int64"),
            "digits": ["1.5", " ", "?", "2"],
            "day": pd.to_datetime(["1970-01-02", None, "1970-01-11", "1970-01-01"]),
        }
    )


def test_every_type_in_one_frame(mixed):
    nan = np.nan
    expected = [
        [1, 0, 1, 1, 1, 1.5, 1],
        [0, 1, 0, nan, nan, nan, nan],
        [nan, 0, 1, 0, 3, nan, 10],
        [0, nan, 1, 1, 4, 2, 0],
    ]
    schema = Schema.infer(mixed)
    assert list(schema.kinds().values()) == ["categorical"] * 4 + ["numeric"] * 3
    np.testing.assert_array_equal(schema.codes(mixed), expected)
    np.testing.assert_array_equal(schema.codes(pl.from_pandas(mixed)), expected)
    np.testing.assert_array_equal(schema.codes(mixed[mixed.columns[::-1]]), expected)
    np.testing.assert_array_equal(schema.codes(mixed.iloc[[2]]), expected[2:3])
    np.testing.assert_array_equal(
        schema.codes(schema.decode(np.array(expected), like=mixed)), expected
    )


def test_a_clean_array_is_not_copied_and_has_exact_bounds():
    X = RNG.normal(size=(3000, 50))
    X[2999, 4] = np.nan
    schema = Schema.infer(X)
    assert schema.codes(X) is X
    assert [c.low for c in schema.columns] == np.nanmin(X, axis=0).tolist()
    assert [c.high for c in schema.columns] == np.nanmax(X, axis=0).tolist()
    assert [j for j, c in enumerate(schema.columns) if c.has_gaps] == [4]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N), "row numbers"),
        ("n", np.arange(N) + 1001, "row numbers"),
        ("rownames", RNG.permutation(N) * 3, "an identifier"),
        ("PatientId", np.arange(N) // 5 * 7, "an identifier"),
        ("id", ["a", "b", "c", "d", "e", "f"], "an identifier"),
        ("code", [f"{i}-AB" for i in range(N)], "an identifier"),
        ("code", [f"{7 * i:05d}" for i in range(N)], "an identifier"),
        ("note", [f"what row {i} said" for i in range(N)], "free text"),
        ("x", [4] * N, "constant"),
        ("x", ["same"] * N, "constant"),
        ("x", [None] * N, "empty"),
        ("x", ["NA"] * N, "empty"),
    ],
)
def test_columns_that_are_no_features_are_set_aside(name, values, reason):
    column, said = infer(values, name)
    assert (column.kind, column.reason) == ("ignored", reason)
    assert f"Set aside {name!r}: {reason}" in said
    assert infer(values, name, keep=name)[0].kind != "ignored"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", RNG.permutation(N) + 3000),
        ("income", np.sort(RNG.choice(10**6, N, replace=False))),
        ("year", np.arange(N) + 1820),
        ("lipid", RNG.permutation(N)),
        ("site_id", np.arange(N) % 3),
        ("ticked", [1, None] * (N // 2)),
    ],
)
def test_measurements_are_kept(name, values):
    column, said = infer(values, name)
    assert (column.kind, said) == ("numeric", "")


def test_spellings_of_a_category_are_one_unless_kept():
    values = ["Yes"] * 5 + ["yes", " YES", "Yes.", "Ｙｅｓ", "No", "No", "NA"]
    column, said = infer(values)
    assert column.categories == ("No", "Yes")
    assert "count as one category" in said
    assert infer(["Zoë", "Zoë", "Zoe\u0308", "A\u00a0B", "A B", "A B"])[0].categories == (
        "A B",
        "Zoë",
    )
    genotypes = pl.DataFrame({"x": ["AA", "Aa", "aa", "NA"]})
    assert len(np.unique(Schema.infer(genotypes, keep="x").codes(genotypes), equal_nan=False)) == 4


def test_new_rows_match_categories_across_types():
    schema = Schema.infer(pl.DataFrame({"x": ["01", "1.50", "3+", "3+"], "y": [True, False] * 2}))
    new = pl.DataFrame({"x": [1.0, 1.5], "y": ["TRUE", "0"]})
    assert schema.codes(new).tolist() == [[0, 1], [1, 0]]
    with pytest.warns(Notice, match="not seen in fitting, in 1 row: 'other'"):
        assert np.isnan(schema.codes(pl.DataFrame({"x": ["other"], "y": [True]}))[0, 0])


@pytest.mark.parametrize(
    ("code", "rest"),
    [
        (0, RNG.normal(240, 50, N).round()),
        (-9, RNG.integers(1, 6, N)),
        (999, RNG.integers(18, 90, N)),
        (9, RNG.integers(1, 6, N)),
    ],
)
def test_a_far_code_is_a_gap_and_zero_is_a_value_until_it_is_declared(code, rest):
    values = np.r_[rest[10:], [code] * 10]
    column, said = infer(values)
    assert column.gap_codes == ((code,) if code else ())
    assert "lies far from the other" in said
    assert infer(values, keep="x")[0].gap_codes == ()
    for declared in (code, str(code), [code]):
        column, said = infer(values, missing={"x": declared})
        assert (column.low, column.high) == (rest[10:].min(), rest[10:].max())
        assert (column.has_gaps, said) == (True, "")


@pytest.mark.parametrize(
    "values",
    [
        RNG.poisson(2, N),
        RNG.integers(0, 10, N),
        RNG.integers(-1, 2, N),
        np.where(RNG.random(N) < 0.3, 0, RNG.exponential(50, N)),
        np.minimum(RNG.integers(40, 110, N), 99),
    ],
)
def test_an_ordinary_floor_or_ceiling_gets_none(values):
    assert infer(values)[1] == ""


def test_numbers_can_be_declared_categories():
    assert infer([3.0, 7.0, 6.0, 3.0], categorical="x")[0].categories == (3, 6, 7)


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_as_text_are_one_feature(style):
    days = [datetime.date(1970, 1, 1) + datetime.timedelta(i) for i in range(40)]
    table = pd.DataFrame({"day": [day.strftime(style) for day in days] + ["NA"]})
    schema = Schema.infer(table)
    np.testing.assert_array_equal(schema.codes(table).ravel(), [*range(40), np.nan])
    assert (
        schema.codes(table.iloc[[1]]).item() == schema.codes(pd.DataFrame({"day": days[1:2]})) == 1
    )


def test_ambiguous_dates_are_refused():
    with pytest.raises(InputError, match="ambiguous"):
        infer(["01/02/2024", "03/04/2024"])


@pytest.mark.parametrize("values", [["BB", "Bb", "bb"], ["038.9", "250.0", "250.00", "41.1"]])
def test_genotypes_and_codes_stay_apart(values):
    assert sorted(infer(values * 20)[0].categories) == sorted(values)


def test_many_columns_share_one_notice():
    X = pd.DataFrame({name: ["brick", "wood", "NA"] * 9 for name in "abcdefgh"})
    with pytest.warns(Notice, match="'NA' as a gap in 'a', .* and 2 more") as caught:
        Schema.infer(X)
    assert len(caught) == 1


def test_faults_name_their_column():
    with pytest.raises(InputError, match="'x' holds numbers, but row 200 has 'oops'"):
        infer([*map(str, NOISE[1:]), "oops"])
    with pytest.raises(InputError, match=r"'x' has an infinite value .* row 2"):
        infer([1.0, np.inf])
    X = np.array([[1, 2], [3, -np.inf]])
    with pytest.raises(InputError, match="'column_2' has an infinite value"):
        Schema.infer(X).codes(X)
    with pytest.raises(InputError, match="Did you mean 'noise'"):
        infer([1, 2], ignore="nose")
    with pytest.raises(InputError, match="both ignored and kept"):
        infer([1, 2], ignore="x", keep="x")
    with pytest.raises(InputError, match="No column is left"):
        infer([1, 2], ignore=[0, 1])


def test_absent_columns_are_named(mixed):
    schema = Schema.infer(mixed, ignore="day")
    assert schema.codes(mixed.drop(columns="day")).shape == (4, 7)
    with pytest.raises(InputError, match=r"lacks .*'flag'. Did you mean 'Flags'"):
        schema.codes(mixed.rename(columns={"flag": "Flags"}))


def test_dates_and_numbers_do_not_stand_in_for_each_other():
    dated = pd.DataFrame({"seen": pd.date_range("2024-01-01", periods=6)})
    numbered = pd.DataFrame({"seen": [20240101, 20240305] * 3})
    with pytest.raises(InputError, match="'seen' held dates in fitting, and now holds numbers"):
        Schema.infer(dated).codes(numbered)
    with pytest.raises(InputError, match="'seen' held numbers in fitting, and now holds dates"):
        Schema.infer(numbered).codes(dated)
    assert np.isnan(Schema.infer(dated).codes(numbered * np.nan)).all()


def test_percent_signs_in_new_rows_are_not_dropped_in_silence():
    schema = Schema.infer(pd.DataFrame({"rate": [0.1, 0.5, 0.2, 0.7, 0.3]}))
    with pytest.warns(Notice, match="Dropped the sign % from the numbers in 'rate'"):
        assert schema.codes(pd.DataFrame({"rate": ["45%", "0"]}))[:, 0].tolist() == [45, 0]
    with pytest.raises(InputError, match="a % on only some values"):
        schema.codes(pd.DataFrame({"rate": ["45%", "0.45"]}))


@pytest.mark.parametrize("form", ["{} kg", "CHF {}", "{}.5k", "{}:30"])
def test_amounts_with_one_unit_are_numbers(form):
    X = pd.DataFrame({"size": [form.format(i % 15) for i in range(60)]})
    with pytest.warns(Notice, match="as categories" if ":" in form else "Dropped the unit"):
        assert Schema.infer(X).kinds()["size"] == ("categorical" if ":" in form else "numeric")
    assert Schema.infer(X, categorical="size").kinds() == {"size": "categorical"}
    assert Schema.infer(X[X.index % 15 < 5]).kinds() == {"size": "categorical"}


def test_a_gap_word_is_a_declared_category_only_beside_words():
    X = pd.DataFrame({"codes": ["3.0", "7.0", "?", "NA"], "answers": ["yes", "no", "?", "NA"]})
    codes, answers = Schema.infer(X, categorical=list(X)).columns
    assert (codes.categories, codes.has_gaps) == (("3.0", "7.0"), True)
    assert set(answers.categories) == set(X.answers)
