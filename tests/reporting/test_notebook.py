"""What results show in a notebook, and their tables."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
from nbclient import NotebookClient
from sklearn.datasets import load_iris

import suffice

pytestmark = pytest.mark.brief_fits

# Each cell, and a part of what it shows.
CELLS = {
    "import suffice\nfrom sklearn.datasets import load_iris\n"
    "X, y = load_iris(return_X_y=True, as_frame=True)\nsuffice.Flowchart()": "max_leaves",
    "chart = suffice.Flowchart(budget=1, effort=0.2).fit(X, y)\nchart": 'class="question"',
    "explanation = chart.explain(X)\nexplanation": "<article>",
    "explanation[0]": "Chance of 0",
    "chart.next_feature({})": "Find out petal",
    "chart.decision_report(X, y)": "Sensitivity",
    "result = suffice.evaluate(suffice.ColumnSelector(2), X)\nresult": "<svg",
    "result.tables['features']": 'class="dataframe"',
    "suffice.report(result)": "<iframe",
}


def test_a_notebook_runs_and_every_cell_shows_its_result(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for cell, wanted in zip(notebook.cells, CELLS.values(), strict=True):
        (output,) = cell.outputs
        assert wanted in output.data["text/html"], cell.source
        assert len(output.data["text/plain"]) < 1000


@pytest.fixture
def results(assessment, subset, stability, table):
    explanation = assessment.explainer.explain(table[0][:20])
    return [assessment.audit, assessment.decisions, subset, stability, explanation, explanation[0]]


def test_text_stays_text_and_the_notebook_keeps_its_styles(visit, results, hostile_names):
    outputs = "".join(result._repr_html_() for result in results)
    with visit(f"<p id=own>A cell</p>{outputs}") as tab:
        assert (tab.evaluate("window.broken"), tab.locator("script").count()) == (None, 0)
        assert hostile_names[0] in tab.text_content("body")
        assert tab.locator(".suffice").count() == len(results)
        assert tab.evaluate("getComputedStyle(own).marginBottom") == "16px"
        assert (
            tab.evaluate("getComputedStyle(document.querySelector('.suffice p')).marginTop")
            == "0px"
        )


def test_a_card_names_the_position_of_its_row():
    X, y = load_iris(return_X_y=True)
    explanation = suffice.Flowchart(budget=1, effort=0.2).fit(X, y).explain(X[::50])
    cards = re.findall(r"<span>Position (\d+)</span>.*?<b>(\d)</b>", explanation._repr_html_())
    assert dict(cards) == {str(i): str(explanation[i].decision) for i in range(3)}


def test_a_guarantee_shows_its_bounds():
    guarantee = suffice.load(
        Path(__file__).parents[1] / "storage/version_3/guarantee.suffice"
    ).guarantee_
    assert guarantee.tables["guarantee"]["at_most_differ"].to_list() == [
        *guarantee.limits().values()
    ]
    assert "95% confidence" in guarantee._repr_html_()


@pytest.mark.filterwarnings("ignore::suffice.Notice")
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_tables_are_frames_of_the_callers_kind(assessment, table, kind):
    X, y, explainer = kind(table[0][:200]), table[1][:200].to_numpy(), assessment.explainer
    explanation, audited = explainer.explain(X), suffice.audit(X, y, explainer, effort=0.01)
    stable = suffice.stability(suffice.ColumnSelector(2), X, n_resamples=4, n_left_out=1)
    for result in explanation, audited, stable, explainer.decision_report(X, y):
        assert {type(frame) for frame in result.tables.values()} == {kind}
    assert audited.tables["rivals"]["auroc"][0] == audited.prediction_score
    shares = dict(
        zip(*(explanation.tables["features"][c] for c in ("feature", "rows_shown")), strict=True)
    )
    assert sum(shares.values()) == pytest.approx(explanation.masks.sum(axis=1).mean())


def test_a_notice_points_to_the_cell_that_caused_it():
    X = pd.DataFrame({"id": range(40), "a": np.arange(40) % 7, "b": np.arange(40) % 11})
    with pytest.warns(suffice.Notice, match="Set aside 'id'") as caught:
        suffice.evaluate(suffice.Flowchart(effort=0.01), X, X["a"] > 2)
    assert {notice.filename for notice in caught} == {__file__}
