"""SPSS, Stata and SAS files, and answers in words."""

import gzip
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from suffice import InputError, Notice
from suffice.cli.lists import answer_levels
from suffice.io.format import FileFormat
from suffice.io.read import open_table

SCALE = {1: "Never", 2: "Sometimes", 3: "Often"}
ANSWERS = pd.DataFrame(
    {"q1": [1, 2, 9.0], "q2": [3, np.nan, 1], "q3": [2, 2, 3.0], "region": [1, 3, 2.0]}
)
LABELS = dict.fromkeys(["q1", "q2", "q3"], SCALE) | {"region": {1: "N", 2: "S", 3: "W"}}


def test_spss_brings_its_gaps_wording_and_labels(tmp_path, read):
    path = tmp_path / "no extension"
    pyreadstat.write_sav(
        ANSWERS,
        path,
        column_labels={"q1": "I worry"},
        variable_value_labels=LABELS,
        missing_ranges={"q1": [9]},
        variable_measure=dict.fromkeys(ANSWERS, "nominal"),
    )
    expected = [(1, 3, 2, "N"), (2, None, 2, "W"), (None, 1, 3, "S")]
    assert read(path).rows() == read(gzip.compress(path.read_bytes())).rows() == expected
    assert read(path, categorical="q2")["q2"].to_list() == ["Often", None, "Never"]
    assert open_table(path, FileFormat()).wording == {"q1": "I worry"}
    with pytest.raises(InputError, match="damaged or incomplete"):
        read(path.read_bytes()[:300])


@pytest.mark.parametrize("version", [8, 12, 15])
def test_stata_labels_that_have_no_order_are_categories(tmp_path, read, version):
    pyreadstat.write_dta(ANSWERS, tmp_path / "a", variable_value_labels=LABELS, version=version)
    assert read(tmp_path / "a")["region"].to_list() == ["N", "W", "S"]
    assert read(tmp_path / "a", numeric="region")["region"].to_list() == [1, 3, 2]


@pytest.mark.parametrize(
    ("name", "display", "stored", "meant"),
    [
        ("a.sav", "DTIME11", 200_000.0, 200_000),
        ("a.dta", "%tdCCYY-NN-DD", 366.0, date(1961, 1, 1)),
        ("a.dta", "%tq", 5.0, date(1961, 4, 1)),
    ],
)
def test_a_display_format_says_what_a_number_means(tmp_path, read, name, display, stored, meant):
    write = pyreadstat.write_sav if name == "a.sav" else pyreadstat.write_dta
    write(pd.DataFrame({"x": [stored]}), tmp_path / name, variable_format={"x": display})
    assert read(tmp_path / name)["x"].item() == meant


def test_a_labelled_refusal_beyond_the_scale_is_a_gap(tmp_path, read):
    labels = {"q": {1: "Never", 5: "Always", 7: "Prefer not to say"}}
    answers = pd.DataFrame({"q": [1.0, 3, 5, 7]})
    pyreadstat.write_sav(answers, tmp_path / "a.sav", variable_value_labels=labels)
    assert read(tmp_path / "a.sav")["q"].to_list() == [1, 3, 5, None]
    assert read(tmp_path / "a.sav", missing={"q": 5})["q"].to_list() == [1, 3, None, None]


def test_a_stata_file_takes_pythons_names_for_an_encoding(tmp_path, read):
    pd.DataFrame({"town": ["Besançon"]}).to_stata(tmp_path / "a", version=114, write_index=False)
    assert read(tmp_path / "a", encoding="latin_1")["town"].item() == "Besançon"


def test_each_data_set_of_a_transport_file_is_read_alone(tmp_path, read):
    for name, count in ("VISITS", 3), ("LABS", 5):
        rows = pd.DataFrame({"x": np.arange(count) + 0.5})
        pyreadstat.write_xport(rows, tmp_path / name, table_name=name, file_format_version=5)
    both = (tmp_path / "VISITS").read_bytes() + (tmp_path / "LABS").read_bytes()[240:]
    assert [read(both, sheet=name).height for name in ("visits", "labs")] == [3, 5]
    with pytest.raises(InputError, match="'VISITS', 'LABS'"):
        read(both)


def test_sas_transport_files_have_gaps_for_empty_text(tmp_path, read):
    pyreadstat.write_xport(pd.DataFrame({"x": [0.5, 2], "town": ["Ayr", ""]}), tmp_path / "a")
    assert read(tmp_path / "a").rows() == [(0.5, "Ayr"), (2.0, None)]


def test_sas_data_sets_bring_their_gaps_and_wording(read):
    # pyreadstat cannot write this format. The readstat command made the file from a Stata one.
    path = Path(__file__).with_name("three_rows.sas7bdat.gz")
    assert read(path).rows() == [(0.5, 1, "Ayr"), (None, 2, None), (2.0, 3, "Tromsø")]
    assert open_table(path, FileFormat()).wording == {"x": "I worry"}


def test_spss_portable_files_are_not_taken_for_text(tmp_path, read):
    pyreadstat.write_por(ANSWERS[["q2", "q3"]], tmp_path / "a")
    assert read(tmp_path / "a").rows() == [(3, 2), (None, 2), (1, 3)]


def test_an_export_keeps_its_questions(read):
    text = "Duration,q1,q2\nTime in seconds,I worry,I plan ahead\n" + "30,1,2\n45,2,3\n" * 5
    with pytest.warns(Notice, match="under the header"):
        assert open_table(read.write(text), FileFormat()).wording["q2"] == "I plan ahead"


def test_levels_number_the_columns_that_use_them(read):
    text = "q1,q2,town\nnever,Often,Ayr\nOFTEN,,Never\nSometimes,Unsure,Ely\nNA,Never,Rye\n"
    table = read(text, levels=list(SCALE.values()), missing={"q2": "Unsure"}, header=True)
    assert table.rows() == [(1, 3, "Ayr"), (3, None, "Never"), (2, None, "Ely"), (None, 1, "Rye")]
    halves = {"Never": 0, "Sometimes": 0.5, "Often": 1, "Unsure": None}
    assert read(text, levels=halves, header=True)["q2"].to_list() == [1, None, None, 0]
    with pytest.raises(InputError, match=r"'q2' has answers that --levels .* lacks: 'Unsure'"):
        read(text, levels=list(SCALE.values()), header=True)
    with pytest.raises(InputError, match="No column"):
        read(text, levels=["Low", "High"], header=True)


def test_levels_give_every_batch_the_same_types(read, small_blocks):
    path = read.write("n,q\n" + "1,\n" * 300 + "2,Often\n" * 5)
    source = open_table(path, FileFormat(levels=list(SCALE.values())))
    with pytest.warns(Notice, match="never = 1, sometimes = 2, often = 3"):
        batches = list(source.batches())
    assert len(batches) > 1
    assert pl.concat(batches)["q"].sum() == 15


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("No, never\nYes, often\n", ["No, never", "Yes, often"]),
        (
            'answer,value\n"No, never",0\nYes,1\nUnsure,\n',
            {"No, never": 0, "Yes": 1, "Unsure": None},
        ),
        ("1;Low\n2;High\n", {"Low": 1, "High": 2}),
        ("Low\t-1\nHigh\t1\n", {"Low": -1, "High": 1}),
    ],
)
def test_a_file_of_levels(read, text, levels):
    assert answer_levels(read.write(text)) == levels
