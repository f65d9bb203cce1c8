"""Explainers with a guarantee, a cap, prerequisites or a sensitivity."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suffice
from suffice import Flowchart, InputError, Notice, SequentialExplainer
from suffice.explanation.sequential.guarantee.calibration import Decided, Trace
from suffice.explanation.sequential.guarantee.fitting import _in_reach, tune
from suffice.explanation.sequential.guarantee.statement import ALL_ROWS, Bounds

pytestmark = [pytest.mark.brief_fits, pytest.mark.filterwarnings("ignore::suffice.Notice")]
COSTS = {"pressure": 2, "sugar": 3, "height": 1, "smoker": 1, "town": 1}
TRIAGE = {"include": "ward", "costs": COSTS, "max_cost": 4, "prerequisites": {"sugar": "smoker"}}


def clinic(X):
    """A model's chances. The last digits of the pressure move them, which no network can learn."""
    odds = np.where(X.ward == "heart", (X.pressure - 120) / 5, 3 * (X.sugar - 5))
    risk = 1 / (1 + np.exp(-odds - 1.5 * np.sin(1e4 * X.pressure.to_numpy(float))))
    return np.c_[risk, 1 - risk]


@pytest.fixture(scope="module")
def mimic(train):
    bounds = {"ill": 0.02, "well": 0.04}
    return SequentialExplainer(max_disagreement=bounds, model=clinic, effort=0.1).fit(*train)


@pytest.fixture(scope="module")
def capped(train):
    return SequentialExplainer(max_disagreement=0.1, effort=0.2, **TRIAGE).fit(*train)


def full(X):
    return np.array(["ill", "well"])[clinic(X).argmax(axis=1)]


def test_each_decision_is_bounded_and_the_model_decides_the_unsure_rows(mimic, new):
    X, explanation = new[0], mimic.explain(new[0])
    wrong, referred = mimic.predict(X) != full(X), explanation.stops == "referred"
    assert wrong[full(X) == "ill"].mean() <= 0.02
    assert wrong[full(X) == "well"].mean() <= 0.04
    assert set(explanation.stops) == {"sure", "referred"}
    assert referred.mean() == pytest.approx(mimic.guarantee_.referred, abs=0.08)
    assert explanation.masks.sum(axis=1).mean() == pytest.approx(
        mimic.guarantee_.mean_features, abs=0.3
    )
    np.testing.assert_allclose(mimic.predict_proba(X)[referred], clinic(X)[referred])
    np.testing.assert_array_equal(explanation.differs, wrong)
    row = X.iloc[np.argmax(referred)].to_dict()
    assert mimic.predict(row) == full(X)[referred][0]


def test_a_loaded_explainer_states_only_what_holds_without_the_model(mimic, new, tmp_path):
    suffice.save(mimic, tmp_path / "model")
    loaded, X = suffice.load(tmp_path / "model"), new[0]
    np.testing.assert_array_equal(loaded.select(X), mimic.select(X))
    with pytest.warns(Notice, match="holds no model to decide them"):
        wrong = loaded.predict(X) != full(X)
    assert wrong.mean() > 0.04, "the guesses are too good for this test"
    for name, bound in loaded.guarantee_.max_disagreement.items():
        assert wrong[full(X) == name].mean() <= bound
    assert "holds no model" in str(loaded.guarantee_)
    assert loaded.set_params(model=clinic).guarantee_ == mimic.guarantee_


def test_another_budget_or_threshold_has_no_guarantee(mimic, new):
    cheaper = mimic.with_budget(2)
    assert cheaper.guarantee_ is None
    assert set(cheaper.explain(new[0]).stops) == {"enough"}
    moved = copy.copy(mimic).set_params(decision_threshold=0.2)
    assert moved.guarantee_ is None
    assert "% confidence" not in suffice.report(moved).html
    assert "With 95% confidence" in suffice.report(mimic).html
    assert copy.copy(mimic).set_params(max_features=2).guarantee_ is None
    with pytest.warns(Notice, match="guarantee does not hold at a budget of 2"):
        suffice.apply(mimic, new[0][:5], budget=2)


def test_the_report_checks_both_bounds_and_does_not_judge_by_the_score(train, new):
    asked = SequentialExplainer(max_disagreement=0.02, effort=0.1)
    X, outputs = new[0], full(new[0])
    result = suffice.evaluate(
        asked, train[0], full(train[0]), test=(X, outputs), model_outputs=True
    )
    explanation, lines = result.model.explain(X), result.summary["guarantee"]["held_out"]
    wrong = explanation.decisions != outputs
    assert lines[0]["share"] == pytest.approx(wrong.mean())
    assert lines[0]["bound"] > 0.02
    line, *by_decision = (line for line in lines if line["if_referred"])
    assert [each["bound"] for each in by_decision] == [0.02, 0.02]
    assert line["share"] == pytest.approx(np.mean(wrong & (explanation.stops != "referred")))
    assert line["bound"] == 0.02
    assert "and not at AUROC. By that score, choosing" in result.summary["fixed_finding"]
    assert result.summary["as_good"] == []


def test_too_few_rows_for_the_folds_are_refused_before_any_training(train):
    # All 320 rows could spare the 149 that 2% takes, but a fold's 240 cannot.
    asked, (X, y) = SequentialExplainer(max_disagreement=0.02), train
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("suffice.explanation.sequential.guarantee.fitting.train_model")
        with pytest.raises(InputError, match=r"only 120 could be set aside\. Give about 420 rows"):
            suffice.evaluate(asked, X[:320], y[:320])


@pytest.mark.parametrize("params", [{"effort": -1}, {"max_disagreement": 0.001}])
def test_a_failed_fit_leaves_nothing_fitted(capped, train, params):
    explainer = copy.copy(capped).set_params(**params)
    with pytest.raises(InputError):
        explainer.fit(*train)
    assert [name for name in vars(explainer) if name.endswith("_")] == []


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), limited=st.booleans())
def test_hidden_values_never_change_a_mask(mimic, capped, new, seed, limited):
    model, X, rng = capped if limited else mimic, new[0][:200], np.random.default_rng(seed)
    masks = model.select(X)
    others = new[0].iloc[rng.integers(600, size=200)].set_axis(X.index).astype(object)
    altered = X.astype(object).where(masks, others.where(rng.random(X.shape) < 0.8, None))
    np.testing.assert_array_equal(model.select(altered), masks)


@pytest.mark.parametrize("kind", ["sequential", "flowchart"])
def test_no_row_passes_the_cap_or_skips_a_prerequisite(kind, capped, train, new):
    model = capped if kind == "sequential" else Flowchart(**TRIAGE).fit(*train)
    explanation = model.explain(new[0])
    spent = [sum(COSTS.get(name, 0) for name in row) for row in explanation.features]
    np.testing.assert_allclose(explanation.costs, spent)
    assert max(spent) <= 4
    with_sugar = [row for row in explanation.features if "sugar" in row]
    assert with_sugar or kind == "flowchart"
    assert all("smoker" in row[: row.index("sugar")] for row in with_sugar)


def test_next_feature_retraces_a_guarantee_under_a_cap(capped, new):
    rows, capped = new[0][:40], copy.copy(capped)
    # At a stricter level, some rows are still unsure when they reach the cap.
    capped.stop_rule_ = replace(capped.stop_rule_, level=capped.stop_rule_.level / 10)
    for (_, row), expected in zip(rows.iterrows(), capped.explain(rows), strict=True):
        known = {}
        while not (advice := capped.next_feature(known)).enough:
            known[advice.feature] = row[advice.feature]
        assert list(known) == [reveal.feature for reveal in expected.reveals]
        assert (advice.stop, advice.prediction) == (expected.stop, expected.decision)
        assert advice.cost == sum(COSTS.get(name, 0) for name in known)
    assert {"sure", "max_cost"} <= set(capped.explain(rows).stops)
    barred = capped.next_feature({"ward": "general"}, unobtainable="smoker")
    assert "sugar" not in dict(barred.ranking)


def test_our_own_predictor_is_the_full_model_by_default(capped, new):
    values = capped.space_.encode(new[0])
    everything = capped._estimates_from(values, np.ones((600, 6), bool)).argmax(axis=1)
    assert np.mean(capped.predict(new[0]) != capped.classes_[everything]) <= 0.1
    assert (capped.guarantee_.full_model, capped.guarantee_.referred) == ("own", None)


def test_tuning_under_a_cap_passes_over_a_cheap_walk_that_cannot_keep_the_bound(capped, new):
    values, rule = capped.space_.encode(new[0]), capped.stop_rule_
    logs = capped.predictor_.log_probabilities(values, capped.space_.available(values))
    bounds = Bounds(np.array([0.1]), (ALL_ROWS,), 0.95, None, None, (ALL_ROWS,))
    model = replace(capped._reveal_model, penalty=1e4, depth=5)
    rows = Decided(values, logs.argmax(axis=1))
    assert not _in_reach(Trace.of(model, rows, bounds), bounds)
    # Neither walk keeps so tight a bound. The cheaper one is far further from it.
    tight = replace(bounds, limits=np.array([0.001]))
    assert tune(model, rule.forecaster, rows, tight, [1e4, capped.penalty_]).penalty < 1


def test_with_included_features_a_row_may_need_no_test(capped, train, new):
    for model in (capped.with_budget(0), Flowchart(0, include="ward").fit(*train)):
        assert set(map(tuple, model.explain(new[0]).features)) == {("ward",)}
        assert model.next_feature({"ward": "heart"}).stop == "enough"


def test_a_sensitivity_sets_the_threshold(train, new):
    chart = Flowchart(sensitivity=0.95, positive="ill").fit(*train)
    report = chart.decision_report(*new)
    assert report.threshold == chart.decision_threshold_ < 0.4
    assert 0.93 <= report.sensitivity < 1
    with pytest.warns(Notice, match="The threshold stays"):
        chart.with_budget(1)
    with pytest.warns(Notice, match="decides 'ill' for every row"):
        Flowchart(max_leaves=2, sensitivity=0.95, positive="ill").fit(*train)


def test_evaluate_checks_a_regression_guarantee_on_the_latest_rows(train):
    X = train[0].drop(columns="patient_id")
    outputs = np.where(X.ward == "heart", (X.pressure - 120) / 15, X.sugar - 5)
    asked = SequentialExplainer(max_disagreement=0.1, tolerance=0.5, effort=0.1)
    result = suffice.evaluate(asked, X, outputs, time=np.arange(2000), model_outputs=True)
    found, held = result.summary["guarantee"], result.held_out
    wrong = abs(result.model.predict(X.iloc[held]) - outputs[held]) > 0.5
    assert found["held_out"][0]["share"] == pytest.approx(wrong.mean())
    assert wrong.mean() <= found["max_disagreement"] == 0.1
    assert found["mean_features"] < 4
    assert "within 0.5 of the model&#39;s estimate" in suffice.report(result).html


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_disagreement": 2}, "below 0.5"),
        ({"max_disagreement": {"sick": 0.1}}, "no class named 'sick'"),
        ({"max_disagreement": 0.1, "budget": 2}, "do not go together"),
        ({"max_disagreement": 0.1, "confidence": 95}, "confidence is 95"),
        ({"max_disagreement": 0.1, "tolerance": 1}, "for regression"),
        ({"max_disagreement": 0.001}, "2,995 calibration rows"),
        ({"tolerance": 1}, "goes with max_disagreement"),
        ({"max_cost": 0.5}, "buys nothing"),
        ({"max_cost": 2, "budget": 3}, "any one row may cost"),
        ({"prerequisites": {"town": "sugar", "sugar": "town"}}, "circle"),
        ({"prerequisites": {"town": "sugar"}, "exclude": "sugar"}, "which is excluded"),
        ({"prerequisites": {"town": "sugar"}, "include": "town"}, "Include that too"),
        ({"prerequisites": ["town"]}, "maps a feature"),
        ({"sensitivity": 0.9, "decision_threshold": 0.2, "positive": "ill"}, "not both"),
        ({"sensitivity": 0.9, "model": clinic, "positive": "ill"}, "about true labels"),
    ],
)
def test_bad_arguments_are_named(train, params, message):
    with pytest.raises(InputError, match=message):
        SequentialExplainer(**params).fit(*train)
