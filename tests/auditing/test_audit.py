import numpy as np
import pytest
from scipy.stats import entropy

import suffice
from suffice.auditing.assessment import assess
from suffice.auditing.scoring import leak_verdict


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


def test_a_mask_that_follows_its_own_shown_value_does_not_leak(data):
    X, y = data
    masks = np.eye(4)[np.where(X[:, 0] > 0, 1, 2)] + np.eye(4)[0]
    result = suffice.audit(X, y, masks)
    assert result.verdict == "none_detected"
    assert abs(result.leak) < 0.008
    assert result.mean_features == 2
    assert result.random_interval[1] < result.score_interval[0] < 0.8 < result.score_interval[1]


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


def test_few_rows_are_cross_validated_and_inconclusive(data):
    X, y = data[0][:120], data[1][:120]
    result = suffice.audit(X, y, np.eye(4)[y.astype(int)], effort=0.1)
    assert (result.verdict, result.scored_rows, result.folds) == ("inconclusive", 120, 5)


def test_visits_of_a_subject_widen_the_interval(data):
    X, y = np.repeat(data[0][:150], 10, axis=0), np.repeat(data[1][:150], 10)
    X += 0.01 * data[0][:1500]
    subjects = np.repeat(np.arange(150), 10)
    naive, grouped = (
        suffice.audit(X, y, np.ones(X.shape), groups=g, effort=0.1) for g in (None, subjects)
    )
    assert np.ptp(grouped.score_interval) > 2 * np.ptp(naive.score_interval)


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
    assessment = assess(suffice.SequentialExplainer(1, effort=0.1), X, y, time=-np.arange(2000.0))
    np.testing.assert_array_equal(assessment.held_out, np.arange(400))
    assert assessment.decisions.accuracy == pytest.approx(
        assessment.explainer.score(X[:400], y[:400])
    )
    assert assessment.curve[0].score == pytest.approx(assessment.audit.score)
    again = suffice.audit(data[0][2000:3500], data[1][2000:3500], assessment.explainer)
    assert (again.usage["column_1"], again.verdict) == (1, "none_detected")


def test_noise_whose_rows_repeat_scores_chance():
    rng = np.random.default_rng(0)
    source = rng.permutation(np.repeat(np.arange(300), 4))
    X, y = rng.normal(size=(300, 4))[source], rng.integers(2, size=300)[source]
    with pytest.warns(suffice.Notice, match="900 rows equal to an earlier row"):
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
