from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy
from sklearn.metrics import average_precision_score, roc_auc_score

import suffice
from suffice.auditing.assessment import assess
from suffice.auditing.leak import moved_masks
from suffice.auditing.scoring import leak_verdict
from suffice.explanation.evaluator.predictor import Predictor
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.settings import Settings
from suffice.support.threads import allowing_threads


@pytest.fixture(scope="module")
def data():
    """The label agrees with the sign of column 0 in four rows of five. The rest is noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 4))
    return X, (X[:, 0] > 0) ^ (rng.random(len(X)) < 0.2)


def test_a_position_code_leaks_its_mutual_information(data):
    X, y = data
    result = suffice.audit(X, y, np.eye(4)[np.where(X[:, 0] > 0, 1, 2)], effort=0.2)
    assert result.verdict == "leak"
    assert result.leak == pytest.approx(np.log(2) - entropy([0.2, 0.8]), abs=0.03)
    assert result.leak_interval[0] < result.leak < result.leak_interval[1]
    assert result.full_score == pytest.approx(0.8, abs=0.025)
    assert result.fixed_features == ["column_1"]
    assert "worse than showing" in str(result)
    assert "gives away the labels" in str(result)


def test_the_fixed_subset_is_not_understated_by_an_evaluator_that_never_learned_it(
    data, monkeypatch
):
    monkeypatch.setattr(
        "suffice.auditing.scoring.fit_predictor",
        lambda setup, rng, **_: Predictor.random(rng, setup),
    )
    X, y = data
    result = suffice.audit(X, y, np.eye(4)[np.ones(len(X), int)], effort=0.2)
    assert result.fixed_score == pytest.approx(0.8, abs=0.025)
    assert result.fixed_log_loss == pytest.approx(entropy([0.2, 0.8]), abs=0.06)


def test_a_mask_that_follows_its_own_shown_value_does_not_leak(data):
    X, y = data
    masks = np.eye(4)[np.where(X[:, 0] > 0, 1, 2)] + np.eye(4)[0]
    result = suffice.audit(X, y, masks)
    assert result.verdict == "none_detected"
    assert abs(result.leak) < 0.008
    assert result.mean_features == 2
    assert result.random_interval[1] < result.score_interval[0] < 0.8 < result.score_interval[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*'column_1' all but restates")
def test_a_regression_model_is_audited_from_attributions(data):
    X = data[0]
    honest = suffice.audit(
        X,
        None,
        np.tile([3, -2, 0, 0.1], (len(X), 1)),
        top_k=1,
        model=lambda X: X[:, 0] + X[:, 1],
        effort=0.3,
    )
    assert (honest.metric, honest.about, honest.verdict) == ("r2", "model", "none_detected")
    assert honest.score == pytest.approx(0.5, abs=0.04)
    assert "the model's outputs" in honest.verdict_in_words()
    coded = np.eye(4)[np.where(X[:, 0] > 0, 2, 3)]
    assert suffice.audit(X, X[:, 0], coded, effort=0.3).leak == pytest.approx(np.log(2), abs=0.2)


@pytest.mark.brief_fits
def test_few_rows_are_cross_validated_and_inconclusive(data):
    X, y = data[0][:120], data[1][:120]
    result = suffice.audit(X, y, np.eye(4)[y.astype(int)], effort=0.1)
    assert (result.verdict, result.scored_rows, result.folds) == ("inconclusive", 120, 5)


@pytest.mark.slow
def test_visits_of_a_subject_widen_the_interval(data):
    X, y = np.repeat(data[0][:150], 10, axis=0), np.repeat(data[1][:150], 10)
    X += 0.3 * data[0][:1500]
    subjects = np.repeat(np.arange(150), 10)
    grouped = suffice.audit(X, y, np.ones(X.shape), groups=subjects, effort=0.1)
    apart = suffice.audit(data[0][:1500], data[1][:1500], np.ones(X.shape), effort=0.1)
    assert np.ptp(grouped.score_interval) > 2 * np.ptp(apart.score_interval)


@pytest.mark.parametrize(
    ("interval", "rows", "minority", "verdict"),
    [
        ((0.01, 0.02), 5000, 900, "leak"),
        ((-0.001, 0.004), 5000, 900, "none_detected"),
        ((-0.01, 0.08), 5000, 900, "inconclusive"),
        ((0.004, 0.01), 1000, 400, "none_detected"),
        ((0, 0), 300, 100, "inconclusive"),
        ((0, 0), 5000, 12, "inconclusive"),
    ],
)
def test_verdicts(interval, rows, minority, verdict):
    assert leak_verdict(interval, rows, rows, minority) == verdict


def test_a_misspelt_argument_is_named(data):
    with pytest.raises(suffice.InputError, match="Did you mean 'ignore'"):
        suffice.audit(*data, np.ones((10_000, 4)), ignor="x")


def test_an_assessment_holds_out_the_latest_rows(data):
    X, y = data[0][:2000], data[1][:2000]
    assessment = assess(
        suffice.SequentialExplainer(1, effort=0.1), Examples(X, y, time=-np.arange(2000.0))
    )
    np.testing.assert_array_equal(assessment.held_out, np.arange(400))
    assert assessment.decisions.accuracy == pytest.approx(
        assessment.explainer.score(X[:400], y[:400])
    )
    risks = assessment.explainer.predict_proba(X[:400])[:, 1]
    assert assessment.audit.prediction_score == pytest.approx(roc_auc_score(y[:400], risks))
    assert assessment.curve[0].score == pytest.approx(assessment.audit.score)
    again = suffice.audit(data[0][2000:3500], data[1][2000:3500], assessment.explainer)
    assert (again.usage["column_1"], again.verdict) == (1, "none_detected")


@pytest.mark.slow
@pytest.mark.brief_fits
def test_folds_in_threads_give_the_figures_of_folds_in_turn(data):
    def figures():
        explainer = suffice.SequentialExplainer(1, effort=0.02, random_state=0)
        result = assess(explainer, Examples(data[0][:300], data[1][:300]))
        return result.audit.score, result.audit.prediction_score, result.curve

    in_turn = figures()
    with allowing_threads():
        assert figures() == in_turn


def test_noise_whose_rows_repeat_scores_chance():
    rng = np.random.default_rng(0)
    source = rng.permutation(np.repeat(np.arange(300), 4))
    X, y = rng.normal(size=(300, 4))[source], rng.integers(2, size=300)[source]
    with pytest.warns(suffice.Notice, match="900 rows equal or nearly equal to an earlier row"):
        result = suffice.evaluate(suffice.SequentialExplainer(2, effort=0.2), X, y)
    assert not set(source[result.held_out]) & set(np.delete(source, result.held_out))
    low, high = result.summary["full_interval"]
    assert low < 0.5 < high
    assert high - low > 0.2  # As wide as 60 rows make it, and not 240.


def test_a_rare_class_gets_its_own_figure(data):
    X = data[0]
    y = np.where(X[:, 1] + data[0][::-1, 2] > 2.9, "fraud", "normal")
    summary = suffice.report(suffice.audit(X, y, np.ones(X.shape), effort=0.1)).summary
    found = summary["decisions"]["recall"]["fraud"]
    assert summary["decisions"]["sensitivity"] > 0.95 > 0.5 > found
    assert (
        f"'fraud' is rare, with 2.0% of the rows, and {found:.1%}" in summary["decisions_finding"]
    )


def test_hidden_values_move_the_masks_of_a_selector_that_peeks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    dataset = Dataset.of(Examples(X, X[:, 0] > 0), Settings())

    def moved(_feature_masks):
        explainer = SimpleNamespace(space_=dataset.space, _feature_masks=_feature_masks)
        return moved_masks(explainer, dataset.rows, _feature_masks(dataset.rows.values), rng)

    # A third draw exceeds the larger of two a third of the time.
    assert moved(lambda X: X.max(axis=1, keepdims=True) == X) == pytest.approx(1 / 3, abs=0.03)
    assert moved(lambda X: np.column_stack([np.ones(len(X), bool), X[:, 0] > 0])) == 0


def test_weights_decide_what_is_learned_and_what_is_reported():
    """Column 0 decides in the many light rows, and column 1 in the few heavy ones."""
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(3000, 4)), rng.random(3000) < 0.2
    y, weights = np.where(heavy, X[:, 1], X[:, 0]) > 1.3, np.where(heavy, 50.0, 1.0)
    explainer = suffice.SequentialExplainer(1, effort=0.1)
    result = suffice.evaluate(explainer, X, y, sample_weight=weights)
    found, (X, y, weights) = result.summary, (each[result.held_out] for each in (X, y, weights))
    risks = result.model.predict_proba(X)[:, 1]
    assert (found["usage"]["column_2"], found["fixed_features"]) == (pytest.approx(1), ["column_2"])
    assert found["prediction_score"] == pytest.approx(
        roc_auc_score(y, risks, sample_weight=weights)
    )
    assert found["decisions"]["accuracy"] == pytest.approx(result.model.score(X, y, weights))
    precision = average_precision_score(y, risks, sample_weight=weights)
    assert found["decisions"]["average_precision"] == pytest.approx(precision)


def test_weights_in_the_place_of_groups_are_refused(data):
    X, y = data[0], data[1]
    for weights in (np.where(y, 5, 1), np.random.default_rng(0).random(len(y))):
        with pytest.raises(suffice.InputError, match="sample_weight="):
            suffice.EvalX().fit(X, y, groups=weights)
    with pytest.raises(suffice.InputError, match="weight of row 1 is missing"):
        suffice.EvalX().fit(X, y, sample_weight=np.ma.masked_equal(np.arange(len(y)), 0))


def test_given_test_rows_are_scored_unless_they_copy_training_rows(data):
    X, y = data[0], np.where(data[1], "up", "down").astype(object)
    y[1500:1520] = "sideways"
    explainer = suffice.SequentialExplainer(1, effort=0.1)
    test, weights = (X[900:1600], y[900:1600]), 1 + np.arange(1000) % 2
    with pytest.warns(suffice.Notice) as notices:
        result = suffice.evaluate(explainer, X[:1000], y[:1000], test=test, sample_weight=weights)
    assert sorted(str(each.message)[:22] for each in notices) == [
        "Left out 100 test rows",
        "The target has classes",
        "The test rows have no ",
    ]
    assert (result.summary["protocol"], len(result.held_out)) == ("600 test rows", 0)
    right = result.model.predict(X[1000:1600]) == y[1000:1600]
    assert result.summary["decisions"]["accuracy"] == pytest.approx(right.mean())
    with pytest.raises(suffice.InputError, match="copies of the training rows"):
        suffice.evaluate(explainer, X[:1000], y[:1000], test=(X[:500], y[:500]))
    renamed = X[1000:1400], np.where(y[1000:1400] == "up", "higher", "down")
    with pytest.raises(suffice.InputError, match="did not see"), pytest.warns(suffice.Notice):
        suffice.evaluate(explainer, X[:1000], y[:1000], test=renamed)


@pytest.mark.brief_fits
def test_a_model_gets_the_test_columns_in_the_order_of_the_training_ones():
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), list("abc"))
    explainer = suffice.SequentialExplainer(
        2, model=lambda X: X.to_numpy()[:, :2].sum(axis=1), effort=0.1
    )
    found = suffice.evaluate(explainer, X[:300], test=(X[300:, ::-1], None)).summary
    assert found["prediction_score"] > 0.9


@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_a_guarantee_is_audited_on_rows_that_lack_one_of_its_classes():
    X = np.random.default_rng(0).normal(size=(2500, 3))
    y = np.array(list("abc"))[np.digitize(X[:, 0], [-0.4, 0.4])]
    explainer = suffice.SequentialExplainer(max_disagreement=0.1, effort=0.1).fit(
        X[:1500], y[:1500]
    )
    rows = 1500 + np.flatnonzero(y[1500:] != "a")
    assert suffice.audit(X[rows], y[rows], explainer, effort=0.2).full_score > 0.95
