"""The terminal, the page and frames show the same sections, and the short answer is short."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import suffice
from suffice.reporting.document import Cell, Document, Section, Table, Text, document_of
from suffice.reporting.frames import frames_of
from suffice.reporting.terminal import print_document
from suffice.reporting.verdict import verdict_of

pytestmark = [pytest.mark.filterwarnings("ignore::suffice.Notice"), pytest.mark.brief_fits]


@pytest.fixture(scope="module", params=["panel", "rows", "target", "triage", "chart"])
def result(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 30))).add_prefix("<c>")
    X += rng.normal(size=X.shape)
    y, costs = X["<c>0"] + X["<c>1"] > rng.normal(size=1000), {"<c>0": 7.25}
    arguments = {
        "panel": (suffice.ColumnSelector(25), X),
        "rows": (suffice.CoreRows(25), X),
        "target": (suffice.SupervisedSelector(2), X.iloc[:, :4], y),
        "triage": (suffice.SequentialExplainer(9, costs=costs, sensitivity=0.9, effort=0.05), X, y),
        "chart": (suffice.Flowchart(costs=costs, max_leaves=None, effort=0.1), X, y),
    }
    return suffice.evaluate(*arguments[request.param])


def test_the_short_answer_fits_on_a_screen_and_opens_with_the_finding(result, capsys):
    print_document(document_of(result.details))
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == result.summary["finding"]
    assert len(lines) <= 30
    assert "nats" not in " ".join(lines)


def test_every_cell_is_in_the_details_on_the_page_and_in_a_frame(result, capsys):
    document = document_of(result.details)
    print_document(document, details=True)
    printed, page = capsys.readouterr().out, suffice.report(result).html
    assert document.tables.keys() == result.tables.keys() != set()
    for name, table in document.tables.items():
        assert isinstance(result.tables[name], pd.DataFrame)
        assert len(result.tables[name]) == len(table.rows)
        for cell in {cell.text for row in table.rows for cell in row}:
            assert cell in printed
            assert html.escape(cell, quote=False).replace("'", "&#39;") in page
    assert not re.search(r"cost \d+\.\d{3}", page)


def test_a_frame_has_numbers_and_the_ends_of_their_intervals():
    cells = {
        "Feature": ["a", "b"],
        "R² so far": [Cell.of(0.25, str), Cell.of(None, str)],
        "Interval": [Cell.span((0.1, 0.4), str), Cell("")],
        "Blank": ["", ""],
    }
    document = Document("", sections=[Section("", [Table.of("features", cells)])])
    expected = {"r2_so_far": [0.25, None], "r2_so_far_low": [0.1, None]}
    expected |= {"r2_so_far_high": [0.4, None]}
    assert frames_of(document)["features"].equals(pl.DataFrame({"feature": ["a", "b"]} | expected))


def test_the_short_answer_has_the_cautions_and_counts_the_rows_that_it_leaves_out(capsys):
    table = Table.of("t", {"Name": list("abcdef")}, brief=2)
    document = Document("Found.", sections=[Section("Title", [table, Text("Evidence.")])])
    print_document(replace(document, cautions=["Beware."]))
    words = capsys.readouterr().out.split()
    assert words[:3] == ["Found.", "Beware.", "Name"]
    assert " ".join(words[4:]) == "a b and 4 more, which --details lists"


@pytest.mark.parametrize("classes", [(">50K", "<=50K"), ("-1", "1"), ("a", "A")])
def test_frames_keep_apart_classes_that_differ_in_a_sign_or_in_case(classes):
    table = Table.of("rates", {name: [Cell.of(j, str)] for j, name in enumerate(classes)})
    frame = frames_of(Document("", sections=[Section("", [table])]))["rates"]
    assert frame.to_dicts() == [{classes[0]: 0, classes[1]: 1}]


def test_a_panel_with_nothing_to_rebuild_gets_no_green_verdict():
    X = np.random.default_rng(0).normal(size=(60, 3))
    summary = suffice.evaluate(suffice.ColumnSelector(3), X).summary
    assert verdict_of(summary, document_of(summary)).tone == "wary"


def test_a_panel_refuses_a_file_as_its_wording_before_it_is_fitted():
    with pytest.raises(suffice.InputError, match="maps each column"):
        suffice.evaluate(suffice.ColumnSelector(1), np.eye(9), wording="questions.csv")
