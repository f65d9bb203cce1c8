"""Titles, headers, footers and ragged rows."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from suffice import InputError, Notice, read_table
from suffice.data.schema import Schema
from suffice.io.format import FileFormat
from suffice.io.read import open_table
from suffice.io.totals import refusing_totals

HEADER = "name,age,height\n"
BODY = "Ann,31,1.62\nBob,45,1.8\nCy,28,1.75\nDi,52,1.58\n"
ROWS = [("Ann", 31, 1.62), ("Bob", 45, 1.8), ("Cy", 28, 1.75), ("Di", 52, 1.58)]


@pytest.mark.parametrize(
    ("above", "said"),
    [
        ("Staff list\n", "line 1"),
        ("Staff list,,\n,,\n", "line 1"),
        ("Staff, by age, 2024\n\n", "line 1"),
        ("# Exported: today\n# By: me\n", "lines 1 to 2"),
        ("Exported by,me,\nRows,4,\n\n", "lines 1 to 2"),
        ("Person,Body,\n", "line 1"),
        ("```csv\n", "line 1"),
    ],
)
def test_lines_above_the_header_are_skipped_with_a_notice(read, above, said):
    table = read(above + HEADER + BODY)
    assert (table.columns, table.rows()) == (["name", "age", "height"], ROWS)
    assert f"Skipped {said}, above the table" in read.notices


@pytest.mark.parametrize(
    "below", ["Source: payroll\n", "\nSource: payroll,,\n", "Total,156,6.75\n", "(4 rows)", "```\n"]
)
def test_a_footer_is_skipped_with_a_notice(read, below):
    assert read(HEADER + BODY + below).rows() == ROWS
    assert "below the table" in read.notices


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY + "\n\n,,\n",
        "\n\n" + HEADER + BODY,
        "sep=,\n" + HEADER + BODY,
        (HEADER + BODY).replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER.replace("\n", ",\n") + BODY,
        HEADER + ",years,m\n" + BODY,
        HEADER + ",-,-\n" + BODY,
        HEADER + "Your name?,How old?,How tall?\nQ1,Q2,Q3\n" + BODY,
        HEADER + BODY.replace("Bob", " \n,,\nBob"),
        (HEADER + BODY).replace(",", "   "),
        (HEADER + BODY).rstrip(),
    ],
)
def test_untidy_layouts_give_the_clean_table(read, text):
    table = read(text)
    assert (table.columns, table.rows()) == (["name", "age", "height"], ROWS)


def test_a_clean_file_gets_no_notice(read):
    assert read(HEADER + BODY).rows() == ROWS
    assert read.notices == ""


def test_rows_that_only_look_like_footers_stay(read):
    assert read(HEADER + BODY + "Ed,,\n").height == 5
    assert read("kind,n\ntotal,1\npart,2\npart,3\ntotal,4\n").height == 4
    assert read(HEADER + BODY + "Total,156,6.75\n", skip_footer=0).height == 5


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("39, State-gov, 77516\n50, Private, 83311\n38, ?, 215646\n", (3, 3)),
        ("63.0,1.0,?\n67.0,1.0,3.0\n41.0,0.0,0.0\n", (3, 3)),
        ("1,2,3\n2,3,5\n1,4,6\n", (3, 3)),
        ("p,x,s\ne,x,y\ne,b,s\np,x,y\n", (4, 3)),
        ("5,,,\n1,2,3,4\n4,3,2,1\n", (3, 4)),
        ("Results\n4,2,3\n2,3,5\n1,4,6\n", (3, 3)),
        ("1.5\n2.5\n0.5\n", (3, 1)),
        ("7,1,2\n", (1, 3)),
    ],
)
def test_a_missing_header_is_detected(read, text, shape):
    table = read(text)
    assert table.shape == shape
    assert table.columns == [f"column_{j + 1}" for j in range(shape[1])]
    assert "no header" in read.notices


@pytest.mark.parametrize(
    "header",
    ["0,1,2", "2019,2020,2021", "weight,2020,2021", "a,b,2", "2020-01-01,2020-02-01,2020-03-01"],
)
def test_a_header_of_numbers_is_detected(read, header):
    assert read(f"{header}\n0.5,0.2,0.9\n0.7,0.1,0.3\n").columns == header.split(",")


@pytest.mark.parametrize("text", [",0\n0,7\n1,3\n", "0,1,2,3,4\n1,5,3,2,2\n2,0,1,4,4\n"])
def test_the_default_header_of_pandas_is_detected_over_whole_numbers(read, text):
    assert read(text).height == 2


def test_a_header_is_found_among_words_alone(read):
    assert read("Survey\ncolour,size\nred,big\nblue,big\n").columns == ["colour", "size"]
    assert read("colour,size\nred,big\n").rows() == [("red", "big")]
    assert read("size\n1,5\n2,25\n")["size"].to_list() == [1.5, 2.25]


def test_options_override_the_guesses(read):
    assert read("4,2\n1,2\n3,4\n", header=True).columns == ["4", "2"]
    assert read(HEADER + ",-,-\n" + BODY, header=True).height == 5
    assert read("a,b\nc,d\ne,f\n", header=False).height == 3
    assert read("x,y,z\n" + HEADER + BODY, skip_lines=1, skip_footer=1).rows() == ROWS[:3]
    assert read("a:b\n1:2\n", separator=":").rows() == [(1, 2)]


def test_sentences_with_commas_and_stray_quotes(read):
    sentences = [
        '"so good , it hurts',
        "plain , dull , long",
        'a 5" screen',
        'the end"',
        '"a" film',
    ]
    text = "".join(f"{sentence}\t{i % 2}\n" for i, sentence in enumerate(sentences))
    assert read(text, "reviews.tsv")["column_1"].to_list() == sentences


def test_names_are_made_distinct(read):
    table = read(",a,a,a_2, a \n1,2,3,4,5\n6,7,8,9,0\n")
    assert table.columns == ["column_1", "a", "a_3", "a_2", "a_4"]
    assert "renamed: 'column_1', 'a_3', 'a_4'" in read.notices


def test_a_header_from_r_lacks_the_row_names(read):
    assert read('"a","b"\n"r1",1,2\n"r2",3,4\n').columns == ["column_1", "a", "b"]


def test_names_that_look_like_patterns_are_plain_names(read):
    assert read("*,^a.*$,[red]\n1,x,2.5\n3,y,4\n").columns == ["*", "^a.*$", "[red]"]


@pytest.mark.parametrize(
    ("row", "said"),
    [("Ed,40\n", "2 fields where 3.*before column 'height'"), ("Ed,4,0,1\n", "4 fields.*'height'")],
)
@pytest.mark.parametrize("after", [BODY, ""])
def test_a_ragged_row_is_refused_with_its_line(read, small_blocks, row, said, after):
    text = "Title\n" + HEADER + '"two\nlines",1,2\n' + BODY * 150 + row + after
    with pytest.raises(InputError, match=f"Line 605 of .*{said}"):
        read(text)


def numbers(rows, columns, separator=","):
    values = np.random.default_rng(0).normal(50, 9, (rows, columns)).round(1)
    return values, "".join(separator.join(map(str, row)) + "\n" for row in values)


@pytest.mark.parametrize("first", ["<0.2,<0.1", "ND,ND", "< LOD,bdl"])
def test_a_first_row_below_the_limit_is_data(read, first):
    table = read(f"zinc,iron\n{first}\n" + numbers(9, 2)[1], categorical=["zinc", "iron"])
    assert table.row(0) == tuple(first.split(","))


def test_a_labelled_first_row_of_words_is_no_row_of_units(read):
    with pytest.raises(InputError, match=r"line 2 .* has 'lost'"):
        read(HEADER + "Al,lost,lost\n" + BODY * 3)


def test_a_last_row_with_only_its_label_is_kept(read):
    assert read(HEADER + BODY + "Mary Ann Lee,,\n").row(-1) == ("Mary Ann Lee", None, None)
    assert "Kept line 6" in read.notices


@pytest.mark.parametrize("place", [0, 5, 12])
@pytest.mark.parametrize(("summarise", "label"), [(np.sum, "Nation"), (np.mean, "Average")])
def test_a_row_that_sums_up_the_others_is_skipped_wherever_it_stands(read, summarise, label, place):
    values = np.random.default_rng(0).integers(100, 900, size=(12, 3))
    lines = [f"Area {i}," + ",".join(map(str, row)) for i, row in enumerate(values)]
    lines.insert(place, f"{label}," + ",".join(f"{v:.0f}" for v in summarise(values, axis=0)))
    text = "\n".join(["area,a,b,c", *lines])
    assert read(text)[:, 1:].rows() == list(map(tuple, values))
    assert f"row {place + 1} (--skip-footer 0" in read.notices
    assert read(text, skip_footer=0).height == 13


def test_a_last_row_that_is_only_near_the_total_is_refused(read):
    values = np.random.default_rng(0).integers(100, 900, size=(12, 3))
    lines = [",".join(map(str, row)) for row in (*values, values.sum(axis=0) + 300)]
    with pytest.raises(InputError, match=r"Row 13 .* close to the total"):
        read("\n".join(["a,b,c", *lines]))


def test_a_total_is_found_across_batches(read, small_blocks):
    values = np.random.default_rng(0).random((900, 3))
    lines = [",".join(f"{v:.4f}" for v in row) for row in (values.sum(axis=0), *values)]
    source = open_table(read.write("\n".join(["a,b,c", *lines[1:]])), FileFormat())
    assert len(list(source.batches())) > 3
    source = open_table(read.write("\n".join(["a,b,c", *lines])), FileFormat(header=True))
    with pytest.raises(InputError, match=r"Row 1 .* is the total"):
        list(source.batches())


def test_the_search_for_a_total_keeps_no_batch():
    rng = np.random.default_rng(0)
    batches = (pl.DataFrame(rng.normal(size=(5000, 25))) for _ in range(40))  # A megabyte each.
    tracemalloc.start()
    try:
        assert sum(map(len, refusing_totals("long", batches))) == 200_000
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "names", [[2023, 2022], [2020, 1990, 2005], range(900, 880, -2), [1.5, 2, 4, 8, 9, 20, 30, 99]]
)
def test_years_and_wavelengths_in_any_order_are_a_header(read, names):
    names = list(map(str, names))
    table = read(",".join(names) + "\n" + numbers(20, len(names))[1])
    assert (table.columns, table.height) == (names, 20)
    assert "--no-header" in read.notices


def test_numbers_far_from_those_below_may_be_names_or_data(read):
    text = "532,405,785\n" + numbers(20, 3)[1]
    with pytest.raises(InputError, match="--header or --no-header"):
        read(text)
    assert (read(text, header=True).height, read(text, header=False).height) == (20, 21)


@pytest.mark.parametrize("above", ["# u v w\n", "# Run 3 of the day\n# u v w\n", "u v w\n"])
def test_what_numpy_saves(read, above):
    values, text = numbers(9, 3, " ")
    table = read(above + text, "saved.dat")
    assert table.columns == ["u", "v", "w"]
    np.testing.assert_array_equal(table.to_numpy(), values)


def test_spaces_separate_words_beside_numbers_but_not_sentences(read):
    assert read("who sex town n\nAl M York 3\nBo F Hull 4\n").row(1) == ("Bo", "F", "Hull", 4)
    assert read('"a" "b"\n"1" "x y" 3\n"2" "z" 4\n').row(0) == (1, "x y", 3)
    assert read("body weight\n71.5\n80.5\n").columns == ["body weight"]
    assert read("seen at\n2024-01-31 10:00\n2024-02-01 11:30\n").columns == ["seen at"]
    assert read("my note\nroom 5 is cold\nall is well\nno towels at all\n").width == 1


def test_a_comment_among_the_rows_is_skipped_with_a_notice(read):
    assert read(HEADER + BODY + "# second shift\n" + BODY).rows() == ROWS * 2
    assert "Skipped lines that start with #" in read.notices


def test_the_unnamed_index_of_pandas_is_set_aside_in_any_order(read):
    rows = "".join(f"{i * 7 % 30},{i / 4},{i % 3}\n" for i in range(25))
    with pytest.warns(Notice, match="column_1"):
        assert Schema.infer(read(",a,b\n" + rows)).columns[0].identifies_rows
    assert Schema.infer(read(rows)).columns[0].kind == "numeric"


def test_subtotals_among_the_rows_are_skipped(read):
    assert read(HEADER + BODY + "Subtotal,156,6.75\n" + BODY).height == 8
    assert "Skipped 1 row of totals" in read.notices


@pytest.mark.parametrize(("rows", "items"), [(40, 1), (1000, 1), (1000, 4)])
def test_a_category_called_average_is_no_total(read, rows, items):
    rng = np.random.default_rng(0)
    ratings = rng.choice(["Poor", "Average", "Good", "Total knee", "Excellent"], rows)
    table = pl.DataFrame(rng.integers(1, 6, (rows, items))).with_columns(rating=ratings)
    assert read(table.write_csv()).height == rows


def test_a_code_for_every_column_passes_over_durations(tmp_path):
    waits = pl.Series([1, 2, 3]).cast(pl.Duration)
    pl.DataFrame({"wait": waits, "score": [1, -9, 3]}).write_parquet(path := tmp_path / "t.parquet")
    assert read_table(path, missing={"*": -9})["score"].to_list() == [1, None, 3]
