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
        (["+12345678", "-23456789", "+5"], [12345678, -23456789, 5]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        ([" $ (7.00)", " $ -   ", " $  1,020.50 ", "3"], [-7, 0, 1020.5, 3]),
        (["- €", "(7,5) €", "2 €"], [0, -7.5, 2]),
        (["0", "5%"], [0, 5]),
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
        ["+4930123456", "+33123456789"],
        ["+4930123456", "-", "+33123456789"],
        ["1E1", "22E3", "15"],
        ["'-1'", "'1'", "'-a'"],
        ["1.2.10", "1.3.11", "2.1.10"],
        ["NA", "EU", "None"],
        ["0", "1", "2", "3+", "3+", "1", "0", "3+"],
    ],
)
def test_codes_and_words_stay_as_written(read, cells):
    assert read(column(*cells))["x"].to_list() == cells


@pytest.mark.parametrize("code", ["007", "+4930123456", "1E1", "9007199254740993"])
def test_a_code_far_down_makes_its_column_text(read, small_blocks, code):
    cells = [*map(str, range(900)), code]
    assert read(column(*cells))["x"].to_list() == cells


def test_a_column_named_as_an_identifier_keeps_its_spelling(read):
    assert read("item_id,x\n1.1,1.1\n1.10,1.10\n").rows() == [("1.1", 1.1), ("1.10", 1.1)]


@pytest.mark.parametrize("name", ["id", "customerID", "Order No"])
@pytest.mark.parametrize(("cell", "number"), [("+4400", 4400), ("+1", 1), ("12 500", 12500)])
@pytest.mark.parametrize("rows_above", [0, 900])
def test_a_short_identifier_is_text_where_a_measurement_is_a_number(
    read, small_blocks, name, cell, number, rows_above
):
    cells = [*map(str, range(rows_above)), cell, "-3"]
    table = read(f"{name},change,row_id\n" + "".join(f"{c},{c},7\n" for c in cells))
    assert table[name].to_list() == cells
    assert table["change"].to_list() == [*range(rows_above), number, -3]
    assert table.dtypes == [pl.String, pl.Int64, pl.Int64]


def test_another_columns_comma_changes_no_number(read):
    text = 'acidity,boxes\n6.125,"2,4"\n7.004,1\n'
    assert read(text)["acidity"].to_list() == [6.125, 7.004]
    for first, separator in [("6.125", ";"), ("6.125", "\t"), ("6,125", "\t")]:
        text = f"acidity|boxes\n{first}|2,4\n7|1\n".replace("|", separator)
        with pytest.raises(InputError, match=r"column 'acidity'.*--decimal"):
            read(text)
    text = "acidity;boxes\n6.125;2,4\n7;1\n"
    assert read(text, decimal=".", categorical="boxes").row(0) == (6.125, "2,4")


def test_an_ambiguous_comma_follows_the_file_or_is_refused(read):
    assert read("a\tb\n1,234\t0,25\n2,345\t1\n")["a"].to_list() == [1.234, 2.345]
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
        (["0.2", "30%", "0.4"], r"mixes the units of '0.2' \(line 2 .*'30%'"),
        (["5%", "30%", "40"], "mixes the units"),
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
    assert read(column(*["1", "2", "low"] * 9))["x"].dtype == pl.String
    assert "'x' ('low') as text" in read.notices


def test_readings_below_a_limit_are_numbers(read):
    values = read(column(*["<0.02"] * 30, *(i + 0.5 for i in range(9))))["x"]
    assert (values[0], values[-1]) == (0.02, 8.5)
    assert "Read a value beyond a limit as that limit in 'x' (<0.02)" in read.notices


def test_two_digit_years_get_a_notice(read):
    dates = read(column("13/03/68", "13/03/69"))["x"]
    assert dates.dt.year().to_list() == [1968, 1969]
    assert "last two digits of each date as its year in 'x' (1968 to 1969)" in read.notices


def test_another_column_does_not_settle_the_order_of_a_date(read):
    with pytest.raises(InputError, match="column 'b', is ambiguous"):
        read("a,b\n31/01/2024,01/02/2024\n30/01/2024,03/04/2024\n")


def test_a_word_for_a_gap_can_be_declared_a_category(read):
    text = column("1", "none", "2")
    assert read(text)["x"].to_list() == [1, None, 2]
    assert "Read 'none' as missing in 'x'" in read.notices
    assert read(text, categorical=["x"])["x"].to_list() == ["1", "none", "2"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.24", "31-Jan-24"),
        *("January 31, 2024", "31 jan. 2024", "2024-Jan-31", "2024-01-31 00:00:00"),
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


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize(
    "other", ["10.200.255.101", "10.0.0.1", "192.168.001.010", "172.016.000.000"]
)
def test_addresses_stay_text(read, other, decimal):
    cells = ["192.168.100.200", "192.168.100.201", "8.125.130.254", other]
    assert read(column(*cells, separator=","), decimal=decimal)["x"].to_list() == cells
    assert read.notices == ""


def test_addresses_prove_no_decimal_mark(read):
    table = read("host\tph\n192.168.100.200\t7.291\n192.168.100.201\t6.854\n")
    assert table["ph"].to_list() == [7.291, 6.854]


def test_a_large_number_may_look_like_an_address(read):
    cells = column("1.100.200.250", "2.000.000.000", "3.400.500.600")
    assert read(cells)["x"].to_list() == [1_100_200_250, 2_000_000_000, 3_400_500_600]
    with pytest.raises(InputError, match=r"has '1\.100\.200\.250'"):
        read(column("1.5", "2.25", "1.100.200.250"))


@pytest.mark.parametrize("cell", ["10²", "12¹", "①"])
def test_a_raised_digit_is_not_joined_to_its_number(read, cell):
    with pytest.raises(InputError, match=f"line 32 .*'{cell}'"):
        read(column(*range(30), cell))


@pytest.mark.parametrize(("cell", "said"), [("(2)", True), ("2-", True), ("-2", False)])
def test_a_bookkeepers_negative_gets_a_notice(read, cell, said):
    assert read(column(1, cell, separator=","))["x"].to_list() == [1, -2]
    assert ("as negative in 'x'" in read.notices) == said


def test_a_point_marks_thousands_only_with_a_notice_and_never_between_commas(read):
    with pytest.raises(InputError, match=r"column 'acidity'.*--decimal"):
        read('acidity,boxes\n6.125,"10,20"\n7.004,1\n')
    assert read("count;price\n6.125;10,20\n950;1\n")["count"].to_list() == [6125, 950]
    assert "Read points as thousands in 'count'" in read.notices


def test_declared_categories_keep_their_spelling(read):
    table = read("code,grade\n250.1,1\n250.10,2\n", categorical=["code", "grade"])
    assert table.rows() == [("250.1", 1), ("250.10", 2)]
