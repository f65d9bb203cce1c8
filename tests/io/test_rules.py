"""Numbers, dates and gaps as people write them."""

import datetime

import polars as pl
import pytest

from suffice import InputError


def column(*cells, separator="\t"):
    return f"n{separator}x\n" + "".join(f"{i}{separator}{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "12", "1.234"], [1234.5, 12, 1234]),
        (["1\u00a0234,5", "0,125", "1,250"], [1234.5, 0.125, 1.25]),
        (["1'234.5", "1,23,456", ".5"], [1234.5, 123456, 0.5]),
        (["(12.5)", "3-", "−4", "+5"], [-12.5, -3, -4, 5]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["12%", "7.5 %", "１２%"], [12, 7.5, 12]),
        (["1e3", "2.5E-2", "-inf"], [1000, 0.025, float("-inf")]),
        (["1.234", "2.345", "3"], [1.234, 2.345, 3]),
        (["1", "", " ", "NA", "n/a", "NaN", "null", "?", "#N/A", "#DIV/0!"], [1] + [None] * 9),
    ],
)
def test_numbers(read, cells, numbers):
    assert read(column(*cells))["x"].to_list() == numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "04567", "89012"],
        ["12345678901234567890", "12345678901234567891"],
        ["1.2.10", "1.3.11", "2.1.10"],
        ["NA", "EU", "None"],
        ["0", "1", "2", "3+", "3+", "1", "0", "3+"],
    ],
)
def test_codes_and_words_stay_as_written(read, cells):
    assert read(column(*cells))["x"].to_list() == cells


def test_long_whole_numbers_keep_every_digit(read):
    assert read(column("123456789012345678", "1"))["x"][0] == 123456789012345678


def test_an_ambiguous_comma_follows_the_file_or_is_refused(read):
    assert read("a\tb\n1,234\t0,5\n2,345\t1\n")["a"].to_list() == [1.234, 2.345]
    assert read("a\tb\n1,234\t0.5\n2,345\t1\n")["a"].to_list() == [1234, 2345]
    assert read('a,b\n"1,234",1\n"2,345",1\n')["a"].to_list() == [1234, 2345]
    assert "thousands" in read.notices
    with pytest.raises(InputError, match=r"'1,234' \(line 2 .*--decimal"):
        read(column("1,234", "2,345"))
    assert read(column("1,234", "2,345"), decimal=",")["x"].to_list() == [1.234, 2.345]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["1.5", "2.5", "3,5"], "line 4 .*'3,5'"),
        (["$5", "€6", "$7"], "mixes the units"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "line 4 .*'01/31/2024'"),
    ],
)
def test_mixed_conventions_are_refused(read, cells, said):
    with pytest.raises(InputError, match=said):
        read(column(*cells))


def test_a_stray_word_far_down_names_its_line_and_column(read, small_blocks):
    text = column(*["1.5"] * 900, "broken", *["2.5"] * 99)
    with pytest.raises(InputError, match=r"'x' holds numbers, but line 902 .*--missing x=broken"):
        read(text)
    assert read(text, missing={"x": "broken"})["x"].null_count() == 1
    assert read(text, categorical="x")["x"].unique().sort().to_list() == ["1.5", "2.5", "broken"]


def test_many_words_among_numbers_make_text_with_a_notice(read):
    assert read(column(*["1", "2", "<0.5"] * 9))["x"].dtype == pl.String
    assert "line 4" in read.notices


def test_a_word_for_a_gap_can_be_declared_a_category(read):
    text = column("1", "none", "2")
    assert read(text)["x"].to_list() == [1, None, 2]
    assert "Read 'none' as missing in 'x'" in read.notices
    assert read(text, categorical=["x"])["x"].to_list() == ["1", "none", "2"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.24", "31-Jan-24"),
        *("January 31, 2024", "2024-01-31 00:00:00"),
    ],
)
def test_dates(read, cell):
    assert read(column(cell, "NA"))["x"].to_list() == [datetime.date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell", ["2024-01-31T14:05:00Z", "2024-01-31 16:05+02:00", "1/31/2024 2:05 PM"]
)
def test_times(read, cell):
    assert read(column(cell, cell))["x"][0] == datetime.datetime(2024, 1, 31, 14, 5)


def test_ambiguous_dates_are_refused_until_the_order_is_stated(read):
    text = column("01/02/2024", "03/04/2024")
    with pytest.raises(InputError, match=r"'01/02/2024' \(line 2 .*--day-first"):
        read(text)
    assert read(text, day_first=True)["x"][0] == datetime.date(2024, 2, 1)
    assert read(text, day_first=False)["x"][0] == datetime.date(2024, 1, 2)
    assert read(text + "2\t13/04/2024\n")["x"][0] == datetime.date(2024, 2, 1)


def test_an_impossible_date_is_a_stray(read):
    with pytest.raises(InputError, match=r"holds dates, but line 22 .*'2023-02-29'"):
        read(column(*["2023-02-28"] * 20, "2023-02-29"))
