"""Text is typed by the same rules in a file and in a frame."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice import InputError, Notice, read_table
from suffice.data.parsing.columns import number_forms, read_dates
from suffice.data.parsing.rules import TextFormat
from suffice.data.parsing.values import VALID, as_days, as_written_number
from suffice.data.schema import Schema
from suffice.labelled.target import Target
from suffice.support.errors import silenced

FEBRUARY_1 = 19754  # 2024, in days since 1970
NUMBERS = [str(i / 4) for i in range(97)]


def both(cells, folder):
    """The column as a file gives it, and as a frame of text."""
    frame = pd.DataFrame({"x": cells, "n": np.arange(len(cells)) / 7})
    frame.to_csv(folder / "t.tsv", sep="\t", index=False)
    return [lambda: read_table(folder / "t.tsv"), lambda: frame]


@pytest.mark.parametrize(
    ("cells", "kind", "codes"),
    [
        (["01.02.2024", "02.02.2024"], "date", [FEBRUARY_1, FEBRUARY_1 + 1]),
        (["1", "-", "2", "None"], "numeric", [1, np.nan, 2, np.nan]),
        (["1,5", "1.234", "NA"], "numeric", [1.5, 1234, np.nan]),
        (["$1,200.50", "($3)"], "numeric", [1200.5, -3]),
        (["01234", "98765", "01234"], "categorical", [0, 1, 0]),
        (["0", "1"] * 98 + ["3+"] * 4, "categorical", [0, 1] * 98 + [2] * 4),
    ],
)
def test_a_file_and_a_frame_agree(tmp_path, cells, kind, codes):
    for table in both(cells, tmp_path):
        with silenced():
            schema = Schema.infer(table())
            assert schema.columns[0].kind == kind
            np.testing.assert_array_equal(schema.codes(table())[:, 0], codes)


def test_both_refuse_a_few_words_among_numbers(tmp_path):
    for table in both([*NUMBERS, "oops", "oops", "oops"], tmp_path):
        with pytest.raises(InputError, match=r"'x' holds numbers, but .* has 'oops'"):
            Schema.infer(table())


def test_new_rows_keep_the_decimal_mark_of_fitting():
    with pytest.warns(Notice, match="comma as the decimal mark in 'x'"):
        schema = Schema.infer(pd.DataFrame({"x": ["1,5", "2,25"]}))
    assert schema.codes(pd.DataFrame({"x": ["1,234"]})).item() == 1.234
    with pytest.raises(InputError, match=r"row 1 has '2\.5'"):
        schema.codes(pd.DataFrame({"x": ["2.5"]}))


def test_an_ambiguous_comma_in_a_frame_changes_no_number():
    X = pd.DataFrame({"x": ["1,234", "2,345"]})
    with pytest.raises(InputError, match="decimals or thousands"):
        Schema.infer(X)
    schema = Schema.infer(X, categorical="x")
    assert schema.columns[0].categories == ("1,234", "2,345")


def test_a_padded_target_can_be_a_quantity():
    assert Target.infer(np.array(["05", "12", "07"]), "regression").column.kind == "numeric"


def test_numbers_and_words_need_no_polars():
    code = (
        "import sys, pandas; from suffice.data.schema import Schema;"
        "X = pandas.DataFrame({'x': [1.5, 2], 'y': ['a', 'b']}); Schema.infer(X).codes(X);"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@settings(max_examples=40)
@given(st.lists(st.text("0123456789" * 2 + ".,,. '-+−()$€%e<²", max_size=8), max_size=60))
def test_single_numbers_are_read_as_columns_are(texts):
    texts += [
        "$ -",
        "- €",
        "$ (5)",
        "(1,234.5)",
        "1.234,5 €",
        "12-",
        "<0,5",
        "-inf",
        "1 250",
        "1e3",
    ]
    column = pl.Series(texts)
    for mark in ".,":
        valid = number_forms(column)["form"].is_in(VALID[mark]).fill_null(False)
        expected = TextFormat(pl.Float64, mark).parse(column).set(~valid, None).to_list()
        assert [as_written_number(text, mark) for text in texts] == expected


@pytest.mark.parametrize("order", ["day_first", "month_first"])
def test_single_dates_are_read_as_columns_are(order):
    days = "2021-05-01;1000-01-01;2021-02-30;2024/2/29;01/02/2024;13.02.24;3 Sept 2021;1.2.10"
    days += ";March 3, 1999;2020-jan-05;31-Dec-68;1 2 2024;soon"
    clocks = ["", "T10:00", " 23:59:59", "T01:02:03.25", "T24:00", "T10:61", ", 9:05 pm"]
    zones = "", "Z", " UTC", "+05:30", " -0100", "+02"
    texts = [day + clock + zone for day in days.split(";") for clock in clocks for zone in zones]
    expected = read_dates(pl.Series(texts))[order].dt.epoch("us") / 86_400e6
    found = np.array(as_days(texts, order == "day_first"), float)
    same = np.isclose(found, expected.to_numpy(), rtol=1e-14, equal_nan=True)
    assert np.array(texts)[~same].tolist() == []
