"""Writing is atomic, streams, and leaves text as text."""

import os
import sys
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from suffice import InputError
from suffice.io.write import write_batches, write_table
from suffice.support.atomic import MODEL, discard_unfinished, replacing

TABLE = pl.DataFrame({"=sum": ["=1+1", "@x", "-2+3", "-5", "<b>", "http://a.b"], "n": range(6)})
EXTENSIONS = [".csv", ".TSV", ".csv.gz", ".parquet", ".xlsx"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_batches_make_one_table(read, extension):
    path = read.folder / f"out{extension}"
    write_batches(TABLE.iter_slices(2), path)
    assert_frame_equal(read(path), TABLE)
    assert list(read.folder.iterdir()) == [path]


def test_formulas_are_defused_in_csv(tmp_path):
    write_table(TABLE, tmp_path / "out.csv")
    first = [line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert first == ["'=sum", "'=1+1", "'@x", "'-2+3", "-5", "<b>", "http://a.b"]


def test_a_workbook_has_no_formula_or_link(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<f>" not in sheet
    assert "hyperlink" not in sheet


@pytest.mark.parametrize("extension", [".csv", ".xlsx"])
def test_gaps_lists_and_long_numbers(read, extension):
    table = pl.DataFrame({"x": [np.nan, 1.5], "list": [["a"], None], "id": [10**17 + 1, 2]})
    write_table(table, read.folder / f"out{extension}")
    assert read(read.folder / f"out{extension}").rows() == [
        (None, "['a']", str(10**17 + 1)),
        (1.5, None, "2"),
    ]


def test_npy_takes_only_numbers(tmp_path):
    write_table(TABLE.select("n"), tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").ravel().tolist() == list(range(6))
    with pytest.raises(InputError, match="only numbers"):
        write_table(TABLE, tmp_path / "out.npy")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, extension):
    def batches():
        yield from TABLE.iter_slices(2)
        raise KeyboardInterrupt

    path = tmp_path / f"out{extension}"
    write_table(TABLE.head(1), path)
    old = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write_batches(batches(), path)
    assert path.read_bytes() == old
    assert list(tmp_path.iterdir()) == [path]


def test_an_abrupt_exit_can_remove_scratch_files(tmp_path):
    with replacing(tmp_path / "out", MODEL) as scratch:
        scratch.write_text("half")
        discard_unfinished()
        assert list(tmp_path.iterdir()) == []
        scratch.write_text("whole")


def test_links_permissions_and_devices_survive(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    write_table(TABLE, link)
    assert link.is_symlink()
    assert real.stat().st_size > 0
    assert real.stat().st_mode & 0o777 == 0o600
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with replacing(pipe, MODEL) as scratch:
        assert scratch == pipe
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "said"), [("out.doc", "which format"), ("no/out.csv", "folder")])
def test_impossible_paths(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        write_table(TABLE, tmp_path / name)


def test_a_sheet_keeps_every_digit_of_a_long_decimal(read):
    digits = ["12345678901234567891", "12345678901234567892"]
    table = pl.DataFrame({"key": digits, "x": [0.5, 1.5]}).cast({"key": pl.Decimal(38, 0)})
    write_table(table, read.folder / "out.xlsx")
    assert read(read.folder / "out.xlsx")["key"].to_list() == digits


def test_an_array_rounds_no_long_whole_number(tmp_path):
    table = pl.DataFrame({"key": [10**17 + 1], "x": [0.5]})
    with pytest.raises(InputError, match="would round the long whole numbers in 'key'"):
        write_table(table, tmp_path / "out.npy")
    write_table(table.select("key"), tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").item() == 10**17 + 1


@pytest.mark.parametrize("extension", [".csv", ".xlsx"])
def test_instants_and_durations_come_back_the_same(read, extension):
    noon = pl.Series([datetime(2021, 7, 1, 12)] * 2).dt.replace_time_zone("America/Lima")
    table = pl.DataFrame({"at": noon, "stay": [timedelta(hours=30), timedelta(seconds=-1.5)]})
    write_table(table, path := read.folder / f"out{extension}")
    assert read(path).rows() == [(datetime(2021, 7, 1, 17), stay) for stay in (108_000, -1.5)]


def test_a_text_too_long_for_a_sheet_is_refused(tmp_path):
    with pytest.raises(InputError, match="Row 2 has a text of 40,000 characters"):
        write_table(pl.DataFrame({"note": ["a", "b" * 40_000]}), tmp_path / "out.xlsx")


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_control_codes_spelt_out(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    write_table(pl.DataFrame({"a\x07": ["\x1b[2Jé\x9b"]}), "-")
    spelt, exact = "a\\x07\n\\x1b[2Jé\\x9b\n", "a\x07\n\x1b[2Jé\x9b\n"
    assert capsys.readouterr().out == (spelt if terminal else exact)
