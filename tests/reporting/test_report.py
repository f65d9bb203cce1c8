"""What ``suffice.report`` accepts, and that its summaries say what the results do."""

import html
import json
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import suffice
from suffice.reporting import page
from suffice.reporting.explain.words import walk

pytestmark = pytest.mark.brief_fits


def test_an_assessment_lists_only_held_out_rows_with_their_own_values(explained, assessment, table):
    X, y = table
    summary = explained.summary
    rows = [int(example["row"].removeprefix("Index ")) for example in summary["examples"]]
    assert sorted(rows) == sorted(assessment.held_out)
    assert [example["actual"] for example in summary["examples"]] == y[rows].tolist()
    risks = assessment.explainer.predict_proba(X.iloc[rows])[:, 0]
    assert [e["prediction"] for e in summary["examples"]] == pytest.approx(risks, abs=1e-5)
    assert f"{assessment.audit.prediction_score:.3f}" in summary["finding"]
    json.dumps(summary, allow_nan=False)


def test_each_path_has_the_share_of_rows_that_take_it(assessment, table):
    explanation = assessment.explainer.explain(table[0])
    paths = suffice.report(explanation).summary["paths"]
    assert len(list(walk(paths))) > len(paths)
    for root in paths:
        rows = [names for names in explanation.features if names[0] == root["feature"]]
        assert root["share"] == pytest.approx(len(rows) / len(explanation))
        for second in {child["feature"] for child in root["children"]} - {None}:
            listed = sum(c["share"] for c in root["children"] if c["feature"] == second)
            taken = sum(names[1:2] == [second] for names in rows) / len(explanation)
            assert 0 < listed <= taken + 1e-9


def test_usage_is_the_mean_of_the_masks(assessment, table):
    X, explainer = table[0], assessment.explainer
    shares = dict(zip(X.columns, explainer.select(X).mean(axis=0), strict=True))
    del shares["id"]
    assert suffice.report(explainer, X).summary["usage"] == pytest.approx(shares)


def test_an_explainer_alone_owns_up_to_validation_rows(assessment):
    report = suffice.report(assessment.explainer.with_budget(2))
    point = next(point for point in assessment.explainer.curve_ if point.budget == 2)
    assert report.summary["score"] == pytest.approx(point.score)
    assert "validation rows" in report.html
    assert "leak" not in report.summary["finding"]


def test_an_explainer_with_labels_is_audited(assessment, table):
    X, y = (part.iloc[assessment.held_out] for part in table)
    summary = suffice.report(assessment.explainer, X, y).summary
    assert summary["scored_rows"] == len(X)
    assert "This method cannot leak" in summary["leak_finding"]
    assert summary["decisions"]["accuracy"] == assessment.explainer.score(X, y)


def test_agreement_is_counted_for_each_decision(with_model, table):
    X = table[0]
    theirs, ours = with_model.model(X), with_model.predict(X)
    summary = suffice.report(with_model, X).summary
    assert f"{np.mean(theirs == ours):.0%} of these rows" in summary["finding"]
    for line in summary["agreement"]:
        rows = theirs == line["decision"]
        assert line["rows"] == rows.sum()
        assert line["agreement"] == pytest.approx(np.mean(ours[rows] == line["decision"]))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"verdict": "leak"}, "their choice leaks"),
        ({"about": "model"}, "the model's outputs"),
        ({"advantage_interval": (-0.01, 0.01)}, "no better than showing every row"),
        ({"advantage_interval": (-0.02, -0.01)}, "worse than showing every row"),
        ({"full_interval": (0.45, 0.6)}, "no better than chance"),
        ({"random_score": 1.0}, "no better than as many random"),
        ({"score": np.nan, "score_interval": (np.nan, np.nan)}, "n/a"),
    ],
)
def test_an_audit_says_what_it_found(assessment, changes, words):
    assert words in html.unescape(suffice.report(replace(assessment.audit, **changes)).html)


def test_a_selector_without_rows_owns_up_to_training_figures(panel):
    assert "on the training rows" in suffice.report(panel[0]).html
    assert "on held-out rows" in suffice.report(*panel).html


def test_a_page_with_too_many_rows_drops_some(explained, monkeypatch):
    monkeypatch.setattr(page, "_MOST_BYTES", len(explained.html) * 3 // 4)
    smaller = suffice.report(explained.summary).html
    assert len(smaller.encode()) <= page._MOST_BYTES
    assert 0 < smaller.count("<article") < explained.html.count("<article")
    assert f"covers a sample of {smaller.count('<article')} of" in smaller


def test_a_page_neither_reads_nor_changes_matplotlib_settings(stability):
    plain = suffice.report(stability).html
    with mpl.rc_context({"font.size": 30, "text.usetex": True}):
        before = dict(mpl.rcParams.copy())
        assert suffice.report(stability).html == plain
        assert dict(mpl.rcParams.copy()) == before


def test_the_report_of_a_selector_needs_neither_jax_nor_pyplot():
    code = (
        "import sys, numpy, suffice; X = numpy.random.default_rng(0).normal(size=(60, 4));"
        "suffice.report(suffice.ColumnSelector(k=2).fit(X), X).html;"
        "assert not {'jax', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_failed_save_leaves_the_old_file(stability, tmp_path, monkeypatch):
    path = tmp_path / "page.html"
    suffice.report(stability).save(path)
    old = path.read_bytes()
    monkeypatch.setattr(page, "render", lambda summary: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        suffice.report(stability).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_the_brief_summary_has_few_rows_and_no_pixels(patches):
    examples = suffice.Evaluation(patches[0], suffice.report(*patches).summary).summary["examples"]
    assert [example["pixels"] for example in examples] == [None] * 5


def test_what_cannot_be_reported_is_refused(assessment, table, sentences):
    X, y = table
    for arguments, words in [
        ([X], "not a DataFrame"),
        ([assessment.audit, X], "needs no X"),
        ([assessment.explainer, None, y], "without X"),
        ([assessment.explainer.explain(X[:5]), X], "5 are explained"),
        ([assessment.explainer.explain(X[:5]), X[:5], y], "y has 1,200"),
        ([sentences[0]], "Pass some rows"),
    ]:
        with pytest.raises(suffice.InputError, match=words):
            suffice.report(*arguments)
    with pytest.raises(NotFittedError):
        suffice.report(suffice.SequentialExplainer())
