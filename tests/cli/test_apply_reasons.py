"""``suffice apply --reasons``."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import suffice
from suffice.io import source
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples

SAVED = Path(__file__).parents[1] / "storage" / "version_1"


@pytest.fixture
def loans(cli):
    """Write scored applications, and save a chart of those scores as ``chart``."""
    debt, income = np.random.default_rng(0).normal(size=(2, 300)).round(3)
    table = pl.DataFrame({"id": [f"{i:04d}" for i in range(300)], "debt": debt, "income": income})
    table = table.with_columns(risk=(1 / (1 + np.exp(3 * (income - debt)))).round(4))
    table.write_csv("loans.csv")
    chart = suffice.Flowchart(ignore="id", decision_threshold=0.5)
    found = chart._fit_encoded(
        Dataset.of(Examples(table.drop("risk"), table["risk"]), chart, model_outputs=True), None
    )
    suffice.save(found, "chart")
    return table


@pytest.mark.filterwarnings("ignore:.* got no reason")
def test_the_models_declines_are_listed_in_the_users_words(cli, loans, monkeypatch):
    Path("words.csv").write_text(
        'feature,wording\ndebt,"Debt of {value}, too high"\nincome,Low pay\n'
    )
    options = "--reasons", 1, "--wording", "words.csv", "--threshold", 0.7, "--top", 2
    monkeypatch.setattr(source, "BATCH_CELLS", 200)
    outcome = cli("apply", "chart", "loans.csv", *options, "-o", "out.parquet")
    assert (
        "from the column 'risk', read as the chance of '1'. A row gets '1' from a chance of 0.7"
        in outcome.out
    )
    assert "not checked against a model" in outcome.out
    written, declined = (
        pl.read_parquet("out.parquet"),
        loans.with_row_index(offset=1).filter(pl.col("risk") >= 0.7),
    )
    assert written["id"].to_list() == declined["id"].to_list()
    assert written["row_number"].to_list() == declined["index"].to_list()
    for reason, debt in zip(written["reason_1"], declined["debt"], strict=True):
        assert reason in ("Low pay", f"Debt of {debt:g}, too high")
    same = suffice.apply("chart", loans, reasons=1, wording="words.csv", threshold=0.7, top=2)
    assert_frame_equal(written, same)


def test_without_the_models_outputs_no_reasons_are_given(cli, loans):
    loans.drop("risk").write_csv("new.csv")
    outcome = cli("apply", "chart", "new.csv", "--reasons", 1)
    assert (outcome.status, outcome.out) == (2, "")
    assert "--model-outputs" in outcome.err


@pytest.mark.filterwarnings("ignore::suffice.Notice")
@pytest.mark.parametrize("name", ["sequential", "realx_penalty"])
def test_a_file_of_the_first_format_gives_reasons_among_its_shown_features(name):
    explainer = suffice.load(SAVED / f"{name}.suffice")
    given = json.loads((SAVED / f"{name}.json").read_text())["input"]
    X = pl.DataFrame(given) if isinstance(given, dict) else np.array(given)
    explanation = explainer.explain(X)
    outcome = explanation.decisions[0]
    codes = suffice.apply(explainer, X, reasons=outcome)
    rows = codes["row_number"].to_numpy() - 1
    assert rows.tolist() == np.flatnonzero(explanation.decisions == outcome).tolist()
    assert codes["reason_1"].is_not_null().any()
    for row, reason in zip(rows, codes["reason_1"], strict=True):
        assert reason is None or reason in explanation.names[row]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("chart", ["--wording", "loans.csv"], "--wording (wording=) needs --reasons"),
        ("chart", ["--reasons", "decline"], "no class named 'decline'"),
        ("chart", ["--reasons", 1, "--model-outputs", "debt"], "from 0 to 1"),
        ("chart", ["--reasons", 1, "--score"], "--score writes no table"),
        ("chart", ["--reasons", 1, "--wording", "absent.csv"], "absent.csv"),
        (SAVED / "panel.suffice", ["--reasons", 1], "does not apply to ColumnSelector"),
    ],
)
def test_a_wrong_request_is_refused(cli, loans, model, options, message):
    outcome = cli("apply", model, "loans.csv", *options)
    assert outcome.status == 2
    assert message in outcome.err
