"""Each figure of a selector describes what stands beside it, and its protocol is true."""

import numpy as np
import polars as pl
import pytest

import suffice
from suffice import ColumnSelector, CoreRows, InputError, Notice, evaluate, report
from suffice.data.splits import Dependence
from suffice.reporting.document import document_of
from suffice.reporting.terminal import print_document
from suffice.selection.evaluation import fold_scorer
from suffice.selection.scoring import ScaledRows, split_rows

pytestmark = pytest.mark.usefixtures("few_random_panels")


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def factors(rows, columns=8):
    return noise(rows, 2) @ noise(2, columns, 1) + 0.5 * noise(rows, columns, 2)


def repeated(rows=30, columns=40):
    return noise(rows, columns)[np.random.default_rng(1).permutation(5 * rows) % rows]


@pytest.mark.parametrize("how", ["rows", "stream", "time"])
def test_copies_stay_on_one_side(how):
    X = pl.DataFrame(repeated()).lazy() if how == "stream" else repeated()
    with pytest.warns(Notice, match="Found 120 rows equal"):
        found = evaluate(ColumnSelector(12), X, time=np.arange(150) if how == "time" else None)
    assert found.summary["explained_unchosen"] < 0.02
    assert "copies of a row kept together" in found.summary["protocol"]
    assert "subject" not in found.summary["protocol"]


def test_copies_do_not_flatter_core_rows_or_stability():
    with pytest.warns(Notice, match="Copies"):
        assert evaluate(CoreRows(15), repeated(30, 200)).summary["explained"] < 0.2
    with pytest.warns(Notice, match="Copies"):
        found = suffice.stability(ColumnSelector(3), repeated(), n_resamples=10, n_left_out=5)
    assert (found.verdict, found.n_rows) == ("unstable", 30)


def test_copies_do_not_straddle_a_validation_split():
    copies = np.arange(100) % 20
    rows = ScaledRows(
        copies[:, None].astype(float), np.arange(1), 1, 0, Dependence(100, copies=copies)
    )
    fitting, validation = split_rows(rows, 0.2)
    assert len(validation) == 20
    assert not np.isin(validation, fitting.matrix).any()


def test_copies_are_no_evidence_for_the_ridge():
    once, often = (ColumnSelector(8).fit(X) for X in (noise(30, 40), repeated()))
    assert often.ridge_.strength == once.ridge_.strength


@pytest.mark.parametrize("X", [noise(2000, 8) > 0, noise(50, 40)[np.arange(52) % 50]])
def test_a_fit_seeks_no_copies_where_they_would_not_matter(X, monkeypatch):
    monkeypatch.setattr("suffice.selection.inputs.sample.find_copies", pytest.fail)
    assert ColumnSelector(2).fit(X.astype(float)).n_samples_seen_ == len(X)


@pytest.mark.parametrize("rebuild", [None, [1, 4, 6], {"sum": {0: 1, 3: 2, 5: 1, 7: 1}}])
def test_the_shortcut_for_tall_folds_changes_no_figure(rebuild, monkeypatch):
    X = factors(400) + 0.5 * noise(400, 8, 3)
    X[0, 2] = 1e4  # When this is held out, it is clipped.
    curves = []
    for tall in 0, np.inf:
        monkeypatch.setattr(fold_scorer, "_TALL", tall)
        curve = evaluate(ColumnSelector(2, rebuild=rebuild), X).summary["curve"]
        curves.append([(p["explained"], p["random"] or 0, *p["interval"]) for p in curve])
    np.testing.assert_allclose(*curves, atol=2e-6)


def test_gaps_do_not_make_the_rebuild_overfit():
    X = noise(300, 20)
    X[np.random.default_rng(1).random(X.shape) < 0.5] = np.nan
    assert ColumnSelector(5).fit(X).score(noise(5000, 20, 2)) == pytest.approx(0.25, abs=0.01)


def test_many_gaps_do_not_shrink_a_real_rebuild_away():
    X = noise(2300, 4) @ noise(4, 30, 1) + noise(2300, 30, 2)
    gappy = np.where(np.random.default_rng(3).random((300, 30)) < 0.75, np.nan, X[:300])
    complete = ColumnSelector(6).fit(X[:300]).score(X[300:])
    assert ColumnSelector(6).fit(gappy).score(X[300:]) > 0.7 * complete


@pytest.mark.parametrize("rows", [slice(-1), slice(None, None, -1), slice(0, 60)])
def test_rows_that_the_panel_has_seen_are_not_called_held_out(rows):
    X = factors(60, 100) + 2 * noise(60, 100, 3)
    panel = ColumnSelector(8).fit(X[:50])
    summary, fresh = report(panel, X[rows]).summary, evaluate(ColumnSelector(8), X[rows]).summary
    assert summary["explained"] == pytest.approx(fresh["explained"], abs=0.01)
    assert summary["fitted_explained"] == pytest.approx(panel.score(X[rows]), abs=1e-6)
    assert "only if it was fitted on none of them" in summary["choice"]


def test_a_report_repeats_evaluate_with_its_seed_and_batches():
    batches = np.arange(90) % 3
    X = factors(90) + 3 * batches[:, None]
    result = evaluate(ColumnSelector(2, random_state=4), X, batches=batches)
    again = report(result.model, X, batches=batches).summary
    assert again["explained_interval"] == result.summary["explained_interval"]
    with pytest.warns(Notice, match="batches="):
        report(result.model, X)


@pytest.mark.parametrize(
    ("size", "sentence"),
    [({}, "size was chosen on the rows scored"), ({"explained": 0.8}, "was not chosen again")],
)
def test_a_size_that_saw_the_scored_rows_is_declared(size, sentence):
    assert sentence in evaluate(ColumnSelector(**size), factors(80)).summary["choice"]


def test_the_figure_beside_a_name_is_that_of_the_named_columns():
    X = factors(400)
    # Only a choice that sees the latest rows starts with this column.
    X[:, 0] = noise(400, 1, 3)[:, 0] * np.repeat([1.2, 6], [300, 100])
    result = evaluate(ColumnSelector(3, scale=False), X, time=np.arange(400))
    features, centred = result.summary["features"], X - X.mean(axis=0)
    assert features[0]["explained"] > result.summary["curve"][0]["explained"] + 0.1
    for size, feature in enumerate(features, start=1):
        listed = result.model.order_[:size]
        left = np.linalg.lstsq(centred[:, listed], centred)[1].sum() / np.square(centred).sum()
        assert feature["training_explained"] == pytest.approx(1 - left, abs=1e-5)
        assert feature["interval"][0] < feature["explained"] < feature["interval"][1]
    error = total = 0
    for start in range(200, 400, 50):
        early, late = np.split(X[: start + 50] - X[:start].mean(axis=0), [start])
        errors = late - late[:, listed] @ np.linalg.lstsq(early[:, listed], early)[0]
        error, total = error + np.square(errors).sum(), total + np.square(late).sum()
    assert features[-1]["explained"] == pytest.approx(1 - error / total, abs=0.01)


def test_the_protocol_names_both_the_subjects_and_the_time():
    rows = np.arange(120)
    summary = evaluate(ColumnSelector(2), factors(120), groups=rows % 12, time=rows).summary
    assert (
        summary["protocol"]
        == "the latest 30 held-out rows of 120, with each subject's rows kept together"
    )


@pytest.mark.parametrize("rebuild", [[0], {"sum": [0, 1, 2]}])
def test_named_quantities_get_no_trivial_pca(rebuild):
    page = report(evaluate(ColumnSelector(1, rebuild=rebuild), factors(80)))
    assert page.summary["pca_explained"] is page.summary["pca_components"] is None
    assert "PCA" not in page.html


def test_pca_is_shown_only_above_the_panels():
    for rebuild in None, [0, 1, 2]:
        summary = evaluate(ColumnSelector(2, rebuild=rebuild), factors(80)).summary
        assert 1 > summary["pca_explained"] > summary["explained"]
    summary = evaluate(ColumnSelector(3), np.exp(3 * noise(100, 10))).summary
    assert summary["pca_explained"] is None
    assert {point["pca"] for point in summary["curve"]} == {None}


@pytest.mark.parametrize("method", ["fit", "partial_fit", "score"])
@pytest.mark.parametrize(
    ("batches", "cause"), [(np.linspace(1, 2, 50), "weight"), (np.arange(50), "alone in its")]
)
def test_a_number_for_each_row_is_no_batch(method, batches, cause):
    panel = ColumnSelector(2).fit(factors(50)) if method == "score" else ColumnSelector(2)
    with pytest.raises(InputError, match=cause):
        getattr(panel, method)(factors(50), batches=batches)


@pytest.mark.parametrize("model", [ColumnSelector(2), CoreRows(2)])
def test_rows_with_no_variance_have_no_score(model):
    model.fit(factors(50))
    with pytest.warns(Notice, match="Nothing that is to be rebuilt varies"):
        assert np.isnan(model.score(np.tile(model.mean_, (5, 1))))
    with pytest.warns(Notice, match="all alike"):
        assert model.score(np.ones((5, 8))) < 1


@pytest.mark.parametrize("panel", [ColumnSelector(8), ColumnSelector(2, rebuild=[1, 4])])
def test_a_panel_that_holds_all_its_targets_has_no_score(panel, capsys):
    result = evaluate(panel, factors(50))
    assert result.summary["finding"].startswith("Nothing is left to rebuild")
    assert result.summary["verdict"] is None
    with pytest.warns(Notice, match="itself chosen"):
        assert np.isnan(result.model.score(factors(50)))
    assert np.isnan(result.model.training_score_)
    assert result.summary.keys() == evaluate(ColumnSelector(2), factors(50)).summary.keys()
    for page in report(result), report(result.model), report(result.model, factors(50)):
        summary = page.summary
        assert summary["explained"] is summary["fitted_explained"] is None
        parts = [summary, *summary["curve"], *summary["features"], *summary["targets"]]
        assert not [k for p in parts for k, v in p.items() if "explained" in k and v == 1]
    assert "Rebuilt by these" not in report(result).html
    print_document(document_of(result.summary), details=True)
    assert "100" not in capsys.readouterr().out


def test_a_panel_that_holds_all_that_varies_says_so():
    X = np.column_stack([factors(50, 3), np.ones(50)])
    page = report(evaluate(ColumnSelector(3, scale=False, keep=[3]), X))
    assert page.summary["explained"] is None
    assert "Nothing is left to rebuild" in page.html


def test_stability_and_core_rows_say_when_nothing_is_left():
    with pytest.warns(Notice, match="no column to leave out"):
        suffice.stability(ColumnSelector(3), factors(40, 3), n_resamples=2, n_left_out=5)
    with pytest.warns(Notice, match="span every possible row"):
        assert np.isnan(CoreRows(3).fit(factors(40, 3)).score(noise(9, 3)))
    page = report(evaluate(CoreRows(3), factors(40, 3)))
    assert page.summary["explained"] is page.summary["random_explained"] is None
    assert "leaves nothing to rebuild" in page.html


def test_a_chosen_column_that_is_no_longer_measured_is_named():
    X = pl.DataFrame(factors(120, 4), list("abcd"))
    X = X.with_columns(pl.when(pl.int_range(120) < 60).then("c"))
    summary = evaluate(ColumnSelector(2, include="c"), X, time=np.arange(120)).summary
    assert summary["cautions"][-1].startswith("No held-out row has a value for 'c'.")
    assert summary["features"][0]["explained"] == 0


def test_reverse_keyed_items_are_reflected(tmp_path):
    X = pl.DataFrame(np.random.default_rng(0).integers(1, 6, size=(60, 3)), ["a", "b", "c"])
    key = {"calm": {"a": 1, "b": -1}}
    with pytest.warns(Notice, match="range of the answers, 1 to 5"):
        found = suffice.apply(ColumnSelector(2, rebuild=key).fit(X), X)
    np.testing.assert_allclose(found["calm (estimate)"], X["a"] + 6 - X["b"], atol=1e-6)
    contrast = suffice.apply(ColumnSelector(2, rebuild=key).fit(X / 7), X / 7)
    np.testing.assert_allclose(contrast["calm (estimate)"], (X["a"] - X["b"]) / 7, atol=1e-6)
    plain = suffice.apply(ColumnSelector(2, rebuild=key, item_range=False).fit(X), X)
    np.testing.assert_allclose(plain["calm (estimate)"], X["a"] - X["b"], atol=1e-6)
    panel = ColumnSelector(2, rebuild=key, item_range=(1, 5)).fit(X)
    suffice.save(panel, tmp_path / "form")
    scores = suffice.apply(tmp_path / "form", X)["calm (estimate)"]
    np.testing.assert_allclose(scores, X["a"] + 6 - X["b"], atol=1e-6)
    assert panel.rebuild_weights()["intercept"][0] == pytest.approx(6)
    with pytest.raises(InputError, match="'b' runs from 1 to 5"):
        ColumnSelector(2, rebuild=key, item_range=(0, 4)).fit(X)
