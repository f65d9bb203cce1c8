"""Tables written in random dialects read back as they were."""

import csv
import datetime
import gzip
import io

import polars as pl
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from suffice.io.text.records import is_regular, split_rows
from suffice.io.write import write_table

QUICK = settings(
    max_examples=80,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],  # Shrinking a failure takes minutes.
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
WORDS = ["red", "New York", "Zoë", "a,b", "c;d", 'say "hi"', "two\nlines", "x|y", "=1+1", "5€ each"]
CELLS = {
    "count": st.integers(-2_000_000, 2_000_000),
    "price": st.integers(-9_000_000, 9_000_000).map(lambda cents: cents / 100),
    "place": st.sampled_from(WORDS),
    "code": st.integers(0, 999).map("{:05d}".format),
    "día": st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)),
}
# A first row that settles the decimal mark and the order of day and month.
TELLING = {
    "count": 7,
    "price": 0.25,
    "place": "red",
    "code": "00001",
    "día": datetime.date(2020, 1, 31),
}


@st.composite
def tables(draw):
    names = draw(st.permutations(list(CELLS)))
    row = st.fixed_dictionaries({name: CELLS[name] | st.none() for name in names if name != "code"})
    rows = [TELLING | row for row in draw(st.lists(row, min_size=4, max_size=10))]
    return pl.DataFrame([TELLING, *rows]).select(names)


@st.composite
def dialects(draw):
    options = {
        "separator": [",", ";", "\t", "|"],
        "decimal": [".", ","],
        "thousands": [False, True],
        "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
        "newline": ["\n", "\r\n", "\r"],
        "encoding": ["utf-8", "utf-8-sig", "utf-16", "cp1252"],
        "gap": ["", " ", "NA", "N/A", "NaN", "null", "?", "#N/A"],
        "date": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"],
        "title": [[], [["Sales report"], []], [["Sales, by day", "", "", "", ""]]],
        "footer": [[], [[], ["Source: the till"]], [["Source: the till", "", "", "", ""]]],
        "padding": ["", " "],
        "blank": [False, True],
        "gzip": [False, True],
    }
    return {name: draw(st.sampled_from(choices)) for name, choices in options.items()}


def spell(name, value, dialect):
    if value is None:
        return "" if name == "place" else dialect["gap"]
    if name == "día":
        return value.strftime(dialect["date"])
    if name in ("count", "price"):
        text = format(
            value, ("," if dialect["thousands"] else "") + (".2f" if name == "price" else "")
        )
        return text.translate(str.maketrans(".,", ",.")) if dialect["decimal"] == "," else text
    return value


def encode(table, dialect):
    rows = [[spell(*cell, dialect) for cell in row.items()] for row in table.iter_rows(named=True)]
    if dialect["blank"]:
        rows.insert(2, [])
    lines = []
    for row in [*dialect["title"], table.columns, *rows, *dialect["footer"]]:
        fields = []
        for cell in row:
            field = io.StringIO()
            csv.writer(field, delimiter=dialect["separator"], quoting=dialect["quoting"]).writerow(
                [cell]
            )
            fields.append(field.getvalue()[:-2] if cell else "")
        lines.append((dialect["separator"] + dialect["padding"]).join(fields))
    content = (dialect["newline"].join(lines) + dialect["newline"]).encode(dialect["encoding"])
    return gzip.compress(content) if dialect["gzip"] else content


@QUICK
@given(tables(), dialects())
def test_every_dialect_gives_the_clean_table(read, table, dialect):
    # Between commas, 7.291 is ambiguous beside a decimal comma, and is refused.
    assume(not (dialect["thousands"] and dialect["separator"] == dialect["decimal"]))
    assert_frame_equal(read(encode(table, dialect)), table, check_exact=True)


@settings(QUICK, max_examples=30)
@given(tables(), st.sampled_from([".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"]))
def test_what_is_written_reads_back(read, table, extension):
    path = read.folder / f"out{extension}"
    write_table(table, path)
    assert_frame_equal(read(path), table, check_exact=True)


@settings(QUICK, max_examples=200)
@given(st.lists(st.lists(st.text('ab,"\n', max_size=4), min_size=3, max_size=3), min_size=1))
def test_rows_split_as_the_csv_module_wrote_them(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    assert [row.cells for row in split_rows(text.getvalue(), ",")] == rows


@settings(QUICK, max_examples=300)
@given(st.lists(st.sampled_from(["a", '"', '"a"', '"a,b"', '""', " ", ",", ",", "\n"]), max_size=9))
def test_polars_and_the_fallback_agree_on_a_regular_block(pieces):
    text = "x,y\n" + "".join(pieces) + "\n"
    if is_regular(text.encode(), ",", 2):
        rows = [row.cells for row in split_rows(text, ",", width=2)]
        if max(map(len, rows)) == 2:
            parsed = pl.read_csv(text.encode(), has_header=False, infer_schema=False).fill_null("")
            assert [list(row) for row in parsed.rows()] == rows
