"""Formats, encodings, batches and limits."""

import bz2
import datetime
import gzip
import io
import lzma
import pickle
import struct
import sys
import zipfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from suffice import InputError
from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.h5ad import read_h5ad
from suffice.io.read import open_table
from suffice.io.text import records as decoding
from suffice.io.workbook import _scan
from suffice.support.errors import MissingExtraError

TEXT = "city,price\nKöln,1.5\nZürich,2\n"
ROWS = [("Köln", 1.5), ("Zürich", 2.0)]


def zipped(content, names=("table.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def parquet(table):
    return saved(table.write_parquet)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
)
def test_encodings(read, encoding):
    assert read(TEXT.encode(encoding)).rows() == ROWS
    assert ("Windows-1252" in read.notices) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("cell", ["½ cup", "5€ each", "12,50€ net", "£3 off", "“été”", "m²"])
def test_a_file_of_symbols_is_not_garbled(read, encoding, cell, rows):
    content = ("temp_°C;b\n" + f"{cell};yes\n" * rows).encode(encoding)
    assert read(content, header=True).to_dict()["temp_°C"].to_list() == [cell] * rows


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["город", "Москва", "Казань"]),
        ("iso8859_7", ["πόλη", "Αθήνα", "Πάτρα"]),
        ("shift_jis", ["都市", "東京", "大阪"]),
        ("gbk", ["城市", "北京", "上海"]),
        ("utf-16-be", ["city", "Köln", "Bonn"]),
    ],
)
@pytest.mark.parametrize("repeats", [4, 400])
def test_other_encodings_are_refused_until_they_are_named(read, encoding, words, repeats):
    text = f"{words[0]},n\n" + f"{words[1]},1.5\n{words[2]},2\n" * repeats
    with pytest.raises(InputError, match="--encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding).rows() == read(text).rows()
    assert read(text)[words[0]][0] == words[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_the_sample_may_end_within_a_character(read, monkeypatch, encoding):
    for size in (40, 44, 48):
        monkeypatch.setattr(decoding, "SAMPLE_BYTES", size)
        assert read(("city,n\n" + "東京,1\n" * 30).encode(encoding))["city"][-1] == "東京"


def test_a_character_may_straddle_two_blocks(read, small_blocks):
    for length in range(505, 512):
        assert read(f"a\n{'x' * length}東京\n", header=True).item()[-2:] == "東京"


def test_the_first_accent_may_come_late(read, small_blocks):
    text = "city,price\n" + "Bonn,1\n" * 500 + "Köln,2\n"
    assert read(text.encode("cp1252"))["city"][-1] == "Köln"


def test_a_bad_byte_beyond_the_sample_is_refused_with_its_line(read, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 16)
    with pytest.raises(InputError, match=r"Line 4 .* not utf-8 .*--encoding"):
        read(TEXT.encode() + "Genève,3\n".encode("cp1252"))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
@pytest.mark.parametrize("binary", [False, True])
def test_compressed_files(read, pack, binary):
    content = parquet(read(TEXT)) if binary else TEXT.encode()
    assert read(pack(content), "misnamed.txt").rows() == ROWS


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    source = open_table(Path("-"), FileFormat())
    assert source.read().rows() == next(source.batches()).rows() == ROWS


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,b\n", "header but no rows"),
        (parquet(pl.DataFrame({"a": []})), "header but no rows"),
        (np.random.default_rng(0).bytes(3000), "binary file"),
        (bytes(100), "binary file"),
        (b"%PDF-1.7", "PDF"),
        (b"% Pets\n\n@RELATION pets\n@attribute legs real\n@data\n4\n2\n", "an ARFF file"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04"), "an R data file"),
        (b'[{"a": 1}]', "JSON"),
        (pickle.dumps([1]), "pickle"),
        (zipped(TEXT, ["a.csv", "b.csv"]), "archive of 'a.csv', 'b.csv'"),
        (gzip.compress(TEXT.encode())[:-9], "damaged"),
        (parquet(pl.DataFrame({"a": [1]}))[:-9], "damaged"),
        (saved(np.save, np.eye(9))[:-9], "damaged"),
        (saved(np.savez, X=np.eye(9))[:-9], "damaged"),
        (zipped("<x>", ["xl/workbook.xml"]), "damaged"),
        (saved(np.save, np.array([{}])), "pickled"),
        (saved(np.save, np.eye(2) * 1j), "real numbers"),
        (saved(np.save, np.empty((0, 3))), "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_gets_a_message(read, content, said):
    with pytest.raises(InputError, match=said):
        read(content)


def test_folders_and_missing_files(read):
    with pytest.raises(InputError, match="is a folder"):
        read(read.folder)
    with pytest.raises(InputError, match=r"no file .*Did you mean .*table\.csv"):
        read(read.write(TEXT).with_name("tabel.csv"))


@pytest.mark.parametrize(
    "options", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "rot13"}, {"skip_lines": -1}]
)
def test_impossible_options(read, options):
    with pytest.raises(InputError):
        read(TEXT, **options)


@pytest.mark.filterwarnings("ignore:Read the array")
def test_npz_has_names_and_labels(read):
    X, y = np.arange(6.0).reshape(3, 2), np.array([0, 1, 0])
    path = read.write(saved(np.savez, X=X, y=y, feature_names=["a", "b"], Z=np.eye(2)), "d.npz")
    assert open_table(path, FileFormat()).labels == ("y",)
    assert read(path).to_dict(as_series=False) == {"a": [0, 2, 4], "b": [1, 3, 5], "y": [0, 1, 0]}
    assert read(path, array="Z").rows() == [(1, 0), (0, 1)]
    with pytest.raises(InputError, match="no array named 'W'"):
        read(path, array="W")


@pytest.mark.parametrize(
    ("array", "rows"),
    [
        (np.array([1, 2]), [(1,), (2,)]),
        (np.arange(8).reshape(2, 2, 2), [(0, 1, 2, 3), (4, 5, 6, 7)]),
        (np.asfortranarray([[1, 2], [3, 4]], dtype=">f2"), [(1, 2), (3, 4)]),
        (np.array([(1, b"a")], dtype=[("n", "i4"), ("s", "S1")]), [(1, "a")]),
    ],
)
def test_npy(read, array, rows):
    assert read(saved(np.save, array), "a.npy").rows() == rows


def test_workbook(read):
    path = read.folder / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["about", "this"])
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Results")
        sheet.write_row(2, 1, ["code", "x", "day"])
        sheet.write_row(3, 1, ["007", 1 / 3, datetime.date(2024, 2, 1)])
        sheet.write_row(4, 1, ["008", "n/a", datetime.date(2024, 3, 1)])
        sheet.write_row(6, 1, ["009", 1e-12, datetime.date(2024, 4, 1)])
        sheet.write(8, 1, "Source: the lab")
    table = read(path)
    assert table["code"].to_list() == ["007", "008", "009"]
    assert table["x"].to_list() == [1 / 3, None, 1e-12]
    assert table["day"][0] == datetime.date(2024, 2, 1)
    assert "sheet 'Data'" in read.notices
    assert "line 9" in read.notices
    assert read(path, sheet="Notes").rows() == read(path, sheet="1").rows() == [("this",)]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(path, sheet="Dta")


def test_a_workbook_names_the_extra_that_it_needs(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(MissingExtraError, match="excel"):
        read(zipped("", ["xl/workbook.xml"]))


@pytest.mark.filterwarnings("ignore:Read .* as separated by semicolons")
@pytest.mark.filterwarnings("ignore:Read 'NA' as missing")
@pytest.mark.filterwarnings("ignore:Read a comma")
def test_late_rows_decide_the_type_of_every_batch(read, small_blocks):
    late = ["0.5", "007", "word", "NA", "3", "1,5"]
    rows = [f"{i};{i};1.50;{i};;2.000" for i in range(600)] + [";".join(late)] * 200
    path = read.write("float;padded;text;gap;empty;comma\n" + "\n".join(rows))
    source = open_table(path, FileFormat())
    source.declare(["text"])
    batches, whole = list(source.batches()), read(path, categorical="text")
    assert len(batches) > 3
    assert_frame_equal(pl.concat(batches), whole)
    assert whole.row(1) == (1.0, "1", "1.50", 1, None, 2000.0)
    assert whole.row(-1) == (0.5, "007", "word", None, 3, 1.5)


def test_blocks_are_not_cut_inside_quotes(read, small_blocks):
    table = read("n,note\n" + "".join(f'{i},"a\nb\nc"\n' for i in range(700)))
    assert table.rows() == [(i, "a\nb\nc") for i in range(700)]


@pytest.mark.parametrize("name", ["t.parquet", "t.npy"])
def test_typed_files_come_in_batches(read, small_blocks, monkeypatch, name):
    monkeypatch.setattr("suffice.io.parquet._FETCHED_BYTES", 100)
    matrix = np.arange(700.0).reshape(-1, 2)
    path = read.write(
        saved(np.save, matrix) if "npy" in name else parquet(pl.DataFrame(matrix)), name
    )
    batches = list(open_table(path, FileFormat()).batches())
    assert [batch.height for batch in batches] == [100, 100, 100, 50]
    np.testing.assert_array_equal(pl.concat(batches).to_numpy(), matrix)


@pytest.mark.parametrize(
    ("limit", "content", "said"),
    [
        ("MAX_COLUMNS", ",".join(["1"] * 60), "60 columns"),
        ("MAX_COLUMNS", saved(np.save, np.ones((2, 60))), "60 columns"),
        ("MAX_CELLS", "a,b\n" + "1,2\n" * 99, "at most 50"),
        ("MAX_CELLS", saved(np.savez_compressed, X=np.ones((60, 2))), "at most 50"),
        ("MAX_LINE_BYTES", "1," * 99, "line longer"),
        ("MAX_UNPACKED_BYTES", zipped("1,2\n" * 99), "expands"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_limits(read, monkeypatch, limit, content, said):
    monkeypatch.setattr(streams, limit, 50)
    with pytest.raises(InputError, match=said):
        read(content)


def test_a_workbooks_numbers_are_not_swayed_by_its_text(read):
    path = read.folder / "book.xlsx"
    pl.DataFrame({"typed": ["1,5", "2,25"], "real": [1.234, 2.345]}).write_excel(path)
    assert read(path).rows() == [(1.5, 1.234), (2.25, 2.345)]
    pl.DataFrame({"typed": ["1.500", "2,25"], "real": [1.234, 2.345]}).write_excel(path)
    assert read(path, decimal=",").rows() == [(1500, 1.234), (2.25, 2.345)]


def test_huge_numbers_in_a_workbook_are_numbers_and_their_text_is_text(read):
    table = pl.DataFrame({"mass": [1e18, 2.5e19, 3e30], "code": [f"{n}0{'0' * 18}" for n in "123"]})
    table.write_excel(read.folder / "book.xlsx")
    assert_frame_equal(read(read.folder / "book.xlsx"), table)


def test_a_far_off_cell_is_refused_before_its_sheet_is_loaded(read):
    path = read.folder / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name, stray in [("Good", None), ("Stray", "x")]:
            sheet = book.add_worksheet(name)
            sheet.write_column(0, 0, ["n", 4, 5])
            sheet.write(900_000, 16_000, stray, book.add_format({"bold": True}))
    for sheet in (None, "Stray"):
        with pytest.raises(InputError, match=r"'Stray' .* row 900,001 and column 16,001.*--sheet"):
            read(path, sheet=sheet)
    assert read(path, sheet="Good").rows() == [(4,), (5,)]


def test_a_binary_sheet_declares_its_extent():
    records = b"\x81\x01\x00\x94\x01\x10" + struct.pack("<4I", 0, 999_999, 0, 16_000)
    assert _scan(io.BytesIO(records), binary=True)[:2] == (1_000_000, 16_001)


@pytest.mark.parametrize("cell", ["x^3", "x\u0680"])
def test_a_first_cell_that_starts_as_zlib_does_is_text(read, cell):
    assert read(f"power,n\n{cell},8\ny,2\n", encoding="utf-8").rows() == [(cell, 8), ("y", 2)]


def test_an_anndata_file_from_a_newer_version_is_refused(tmp_path):
    anndata.AnnData(np.eye(2)).write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "a") as file:
        file["obs"].attrs["encoding-version"] = "7.0.0"
    with pytest.raises(InputError, match="upgrade anndata"):
        read_h5ad(tmp_path / "cells.h5ad")


def test_a_workbooks_durations_are_seconds_and_its_failed_formulas_are_counted(read):
    with xlsxwriter.Workbook(path := read.folder / "stays.xlsx") as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_row(0, 0, ["stay", "ratio"])
        for row, result in enumerate([2, "#DIV/0!", 3, "#REF!"], 1):
            sheet.write_number(row, 0, row * 0.625, hours)
            sheet.write_formula(row, 1, "=1/0", None, result)
    assert read(path).rows() == [(54_000, 2), (108_000, None), (162_000, 3), (216_000, None)]
    assert "Read 2 cells" in read.notices
