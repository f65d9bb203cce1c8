"""``suffice export``: what it refuses, the score that it states, and the wording that it reads."""

import copy
import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import suffice
from suffice import InputError, Notice
from suffice.data.column import Column
from suffice.io.wording import Phrasing
from suffice.reporting.form.page import NO_SCORE
from suffice.reporting.form.questions import category_labels
from suffice.workflows.result import record_figures, recorded_figures

SAVED = Path(__file__).parents[1] / "storage"
SEQUENTIAL = SAVED / "version_1" / "sequential.suffice"


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": rng.integers(0, 2, 300), "scan": rng.choice([3, 6, 7], 300)})
    X["pain"], X["dose"] = rng.integers(1, 5, 300), rng.integers(0, 9, 300) / 2
    X["mood"] = rng.choice([1, 2, 3, 9], 300)
    y = X["sex"] + (X["scan"] > 3) + (X["pain"] == 4) + rng.normal(0, 0.5, 300) > 1.5
    return X, y.astype(int).rename("ill")


@pytest.fixture(scope="module")
def chart(clinic):
    options = {"include": ["sex", "scan", "dose", "mood"], "missing": {"mood": 9}}
    return suffice.Flowchart(categorical="pain", effort=0.2, **options).fit(*clinic)


@pytest.fixture(scope="module")
def evaluated(clinic):
    X, y = clinic
    selector = suffice.SupervisedSelector(2, include=["sex", "scan"], ignore="mood")
    return suffice.evaluate(selector, X[:200], y[:200], test=(X[200:], y[200:]))


def contents(path):
    return json.loads(re.search(r'json">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def questions(path):
    features = contents(path)["features"]
    return {asked["name"]: asked for feature in features for asked in feature["questions"]}


def buttons(path):
    return {
        name: ([(choice["code"], choice["label"]) for choice in asked["choices"]], asked["typed"])
        for name, asked in questions(path).items()
    }


def test_the_command_writes_what_python_does(cli):
    outcome = cli("export", SEQUENTIAL, "-o", "a.html", "--budget", 3, "--title", "Ward 2")
    assert (outcome.status, outcome.out[:13]) == (0, "Wrote a.html ")
    suffice.export(suffice.load(SEQUENTIAL).with_budget(3), "b.html", title="Ward 2")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert contents("a.html")["score"] == NO_SCORE


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("version_1/panel", [], "is a panel with no scoring key"),
        ("version_1/realx", ["--budget", 2], "is of type RealX"),
        ("version_1/images", [], "explains images"),
        ("version_2/supervised", ["--budget", 2], "--budget"),
        ("version_2/flowchart", ["--wording", "absent.csv"], "absent.csv"),
    ],
)
def test_refusals(cli, model, options, words):
    outcome = cli("export", SAVED / f"{model}.suffice", "-o", "form.html", *options)
    assert (outcome.status, words in outcome.err, Path("form.html").exists()) == (2, True, False)


def test_the_output_is_a_page_and_never_the_model(cli, chart):
    assert "form.html" in cli("export", SEQUENTIAL, "-o", "form.csv").err
    suffice.save(chart, "model")
    with pytest.raises(InputError, match="not overwritten"):
        suffice.export("model", "./model")


def test_the_held_out_score_travels_in_the_model_file(cli, evaluated):
    suffice.save(evaluated.model, "model")
    assert cli("export", "model", "-o", "form.html").status == 0
    page, summary = html.unescape(Path("form.html").read_text("utf-8")), evaluated.summary
    low, high = summary["score_interval"]
    assert f"AUROC {summary['score']:.3f} (95% interval {low:.3f} to {high:.3f})" in page
    assert f"{summary['accuracy']:.1%} of its decisions were right" in page
    assert "from 100 test rows" in page


def test_a_score_is_dropped_once_it_no_longer_applies(clinic, evaluated, chart):
    model = copy.deepcopy(evaluated.model)
    assert recorded_figures(model.set_params(decision_threshold=0.2)) is None
    assert recorded_figures(model.set_params(decision_threshold=None)) is not None
    assert recorded_figures(model.fit(*clinic)) is None
    own = {"prediction_score": 0.9, "prediction_interval": [0.8, 1]}
    for model in copy.copy(chart), suffice.load(SEQUENTIAL):
        record_figures(model, evaluated.summary | own)
        assert recorded_figures(model)["score"] == 0.9
        assert recorded_figures(other := model.with_budget(1)) is None
        assert recorded_figures(other.set_params(budget=model.budget)) is None
    assert recorded_figures(model.set_params(band=0.1)) is None


def test_a_few_whole_numbers_get_buttons(chart, evaluated, tmp_path):
    suffice.save(chart, tmp_path / "model")
    suffice.export(tmp_path / "model", path := tmp_path / "form.html")
    found = buttons(path)
    assert found["sex"] == ([(0, "0"), (1, "1")], None)
    assert found["scan"] == ([(3, "3"), (6, "6"), (7, "7")], "number")
    assert found["dose"] == ([], "number")
    suffice.export(evaluated.model, path)
    assert buttons(path) == {name: found[name] for name in ("sex", "scan")}


def test_wording_units_and_labels_from_a_file(cli, chart):
    suffice.save(chart, "model")
    Path("words.csv").write_text(
        "column,reason,question,unit,values\n"
        "SEX,Is male,Sex at birth,,0=Female; 1=Male\n"
        "pain,,Chest pain,,4=None; 1=Typical; 2=Other; 3=Other\n"
        "dose,,Dose,mg,\n"
        "mood,,Mood,,1=Low; 3=High; 9=Refused\n"
        "scan,,Scan,,3=Normal; 6=Fixed; 7=Reversible; 99=Not done\n"
        "ill,,Heart disease,,0=Absent; 1=Present\n"
    )
    with pytest.warns(Notice, match="seldom or never: 'scan=99'"):
        assert cli("export", "model", "-o", "form.html", "--wording", "words.csv").status == 0
    assert buttons("form.html") == {
        "sex": ([(0, "Female"), (1, "Male")], None),
        "scan": ([(3, "Normal"), (6, "Fixed"), (7, "Reversible")], "number"),
        "pain": ([(3, "None"), (0, "Typical"), (1, "Other (2)"), (2, "Other (3)")], None),
        "dose": ([], "number"),
        "mood": ([(1, "1 (Low)"), (2, "2"), (3, "3 (High)")], "number"),
    }
    asked, form = questions("form.html"), contents("form.html")
    assert (asked["sex"]["wording"], asked["dose"]["unit"]) == ("Sex at birth", "mg")
    assert (form["title"], form["outcome"]["classes"]) == ("Heart disease", ["Absent", "Present"])


def test_an_spss_file_lends_its_wording_and_labels(chart, clinic, tmp_path):
    labels = {"sex": {0: "Female", 1: "Male"}}
    about = {"column_labels": {"sex": "Sex at birth"}, "variable_value_labels": labels}
    pyreadstat.write_sav(clinic[0], tmp_path / "data.sav", **about)
    with pytest.warns(Notice, match="no wording for 'scan', 'pain', 'dose', 'mood'"):
        suffice.export(chart, path := tmp_path / "form.html", wording=tmp_path / "data.sav")
    assert questions(path)["sex"]["wording"] == "Sex at birth"
    assert buttons(path)["sex"] == ([(0, "Female"), (1, "Male")], None)


def test_categories_that_were_read_as_their_labels_are_not_labelled_again():
    children = Column("children", "categorical", ("0", "1", "2 or more"))
    labels = category_labels(children, Phrasing(values={1: "0", 2: "1", 3: "2 or more"}), [])
    assert labels == {0: "0", 1: "1", 2: "2 or more"}


@pytest.mark.parametrize(
    "wording",
    [["sex"], {"sx": "Sex"}, {"sex": 3}, {"sex": {"units": "x"}}, {"sex": {"values": [1]}}],
)
def test_wording_that_cannot_be_meant_is_refused(chart, tmp_path, wording):
    with pytest.raises(InputError, match="sex"):
        suffice.export(chart, tmp_path / "form.html", wording=wording)
