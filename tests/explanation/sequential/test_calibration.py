"""The statistics of the guarantee, against brute force and simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from suffice import Guarantee, InputError, SequentialExplainer
from suffice.explanation.sequential.guarantee.calibration import (
    LEVELS,
    NO_REFERRAL,
    CalibrationSplit,
    Trace,
    certified_level,
    loosest_level,
    rows_needed,
    totals_by_level,
    upper_bounds,
)
from suffice.explanation.sequential.guarantee.statement import ALL_ROWS, Bounds
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.scores import threshold_for_sensitivity


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32))
def test_totals_are_those_of_stopping_each_row_at_each_level(seed):
    rng = np.random.default_rng(seed)
    doubts, amounts = rng.choice([*LEVELS[1::40], 0, 0.3, np.inf], (9, 5)), rng.random((9, 5))
    doubts[np.arange(9), rng.integers(5, size=9)] = -np.inf
    expected = [amounts[np.arange(9), (doubts <= level).argmax(axis=1)].sum() for level in LEVELS]
    np.testing.assert_allclose(totals_by_level(doubts, amounts), expected)


def test_levels_are_tested_in_order_until_one_fails():
    passes = [k for k in range(20) if stats.binomtest(k, 500, 0.02, "less").pvalue <= 0.05]
    most, limit, count = max(passes), np.array([0.02]), np.array([500])
    assert loosest_level(np.array([[0, most, most + 1, 0]]), count, limit, 0.05) == 1
    assert loosest_level(np.array([[most + 1, 0]]), count, limit, 0.05) == -1
    both = np.array([[0, 0, 0], [0, most + 1, 0]])
    assert loosest_level(both, count.repeat(2), limit.repeat(2), 0.05) == 0


@pytest.mark.parametrize("misses", [0, 3, 40])
def test_upper_bounds_are_the_exact_ones(misses):
    exact = stats.binomtest(misses, 40, alternative="less").proportion_ci(0.95).high
    assert upper_bounds(np.array([misses]), np.array([40]), 0.05)[0] == pytest.approx(exact)


@pytest.mark.parametrize("limit", [0.2, 0.02, 0.001])
def test_the_rows_needed_are_the_fewest_that_can_pass(limit):
    limits, none = np.array([limit]), np.zeros((1, 1))
    needed = rows_needed(limits, 0.05)
    assert loosest_level(none, needed, limits, 0.05) == 0
    assert loosest_level(none, needed - 1, limits, 0.05) == -1


@pytest.mark.parametrize(("limits", "classes"), [([0.05], (ALL_ROWS,)), ([0.03, 0.1], (0, 1))])
def test_over_many_draws_the_bound_fails_no_more_than_its_confidence_allows(limits, classes):
    """The full model is the sign of a sum of six normal values, and rows show one after another."""
    rng, bounds = (
        np.random.default_rng(0),
        Bounds(np.array(limits), classes, 0.9, None, None, (ALL_ROWS,) * len(classes)),
    )
    sums = rng.normal(size=(20_000, 6)).cumsum(axis=1) - 1.5
    doubts = np.c_[stats.norm.sf(abs(sums[:, :5]) / np.sqrt([5, 4, 3, 2, 1])), [-np.inf] * 20_000]
    wrong = (sums > 0) != (sums[:, -1:] > 0)
    everyone = Trace(doubts, doubts, wrong, wrong & False, bounds.members(sums[:, -1] > 0))
    truth = everyone.misses(False) / everyone.counts[:, None]
    draws = rng.integers(20_000, size=(400, 800))
    levels = [certified_level(everyone[drawn], bounds, NO_REFERRAL)[0] for drawn in draws]
    used = (truth[:, levels] / bounds.limits[:, None]).max(axis=0)
    assert 0 < np.mean(used > 1) <= 0.1
    assert np.median(used) > 0.65


def split_of(count, limit=0.05, time=None, **given):
    X = np.random.default_rng(0).normal(size=(count, 2))
    dataset = Dataset.of(Examples(X, X[:, 0] > 1, time=time, **given), SequentialExplainer())
    bounds = Bounds.of(limit, 0.95, None, None, dataset.target)
    split = CalibrationSplit.of(dataset, None, bounds, 0)
    split.check(dataset.rows.codes[split.calibration], bounds, dataset)
    return split


def test_calibration_takes_one_row_of_each_subject_that_training_does_not_see():
    subjects = np.arange(3000) // 5
    split = split_of(3000, groups=subjects)
    calibrated = subjects[split.calibration]
    assert len(set(calibrated)) == len(calibrated) == 600 - len(set(subjects[split.training]))
    assert set(calibrated).isdisjoint(subjects[split.training])
    assert split.by_subject
    assert not split.weighted


def test_calibration_takes_the_latest_rows():
    days = np.random.default_rng(1).integers(100, size=1000)
    split = split_of(1000, time=days)
    assert days[split.training].max() < days[split.calibration].min()


def test_calibration_rows_stand_for_the_weighted_rows():
    heavy = np.arange(8000) % 2 == 0
    split = split_of(8000, weights=np.where(heavy, 4, 1))
    assert heavy[split.calibration].mean() == pytest.approx(0.8, abs=0.04)
    assert split.weighted


@pytest.mark.parametrize("limit", [0.01, {True: 0.05}])
def test_too_few_rows_are_told_a_number_that_is_enough(limit):
    with pytest.raises(InputError, match=r"needs at least (299|59) calibration rows") as raised:
        split_of(300, limit)
    enough = int(str(raised.value).split("Give about ")[1].split()[0].replace(",", ""))
    assert len(split_of(enough, limit).calibration) < enough
    with pytest.raises(InputError, match="needs at least"):
        split_of(enough // 2, limit)


def test_the_statement_claims_no_more_than_was_shown():
    def words(limit, by_subject=False, **facts):
        return str(Guarantee(limit, 0.95, None, "model", None, 100, by_subject, 1, 1, **facts))

    assert words(0.02) == (
        "With 95% confidence, these features give the model's decision on at least 98% of rows "
        "like these."
    )
    assert "least 96.2% of" in words(0.0371)
    assert "least 99.95% of" in words(0.0005)
    assert "99% of its 'a' decisions and 90% of its 'b' decisions" in words({"a": 0.01, "b": 0.1})
    assert words(0.02, True, weighted=True).endswith("(one from each subject, by weight).")


def test_a_bound_out_of_reach_is_told_one_that_fewer_rows_can_show():
    def capped(count, misses):
        shape, wrong = (count, 1), np.arange(count)[:, None] < misses
        no_more = np.full(shape, -np.inf)
        return Trace(
            no_more, np.ones(shape), wrong, np.zeros(shape, bool), np.ones((1, count), bool)
        )

    def bounds(limit):
        return Bounds(np.array([limit]), (1,), 0.95, None, None, (ALL_ROWS,))

    with pytest.raises(InputError, match=r"2% for 'ill' .* 2 of 160 .* remove it") as raised:
        certified_level(capped(160, 2), bounds(0.02), NO_REFERRAL, ["well", "ill"])
    advised = float(str(raised.value).split("max_disagreement of ")[1].split()[0])
    assert advised < 0.12
    assert certified_level(capped(80, 3), bounds(advised), NO_REFERRAL)[0] >= 0


def test_a_threshold_reaches_its_sensitivity_in_most_samples():
    samples = np.random.default_rng(0).random((300, 100))
    reached = 1 - np.array([threshold_for_sensitivity(s, np.ones(100), 0.9) for s in samples])
    assert 0.75 < np.mean(reached >= 0.9) < 0.95
    assert 0.24 < threshold_for_sensitivity(np.full(9, 0.25), np.ones(9), 0.9) < 0.25


def each_decision_split(y, time=None):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    dataset = Dataset.of(Examples(X, y, time=time), SequentialExplainer())
    bounds = Bounds.of(0.02, 0.95, None, None, dataset.target, each_decision=True)
    split = CalibrationSplit.of(dataset, None, bounds, 0)
    split.check(full := dataset.rows.codes[split.calibration], bounds, dataset)
    return split, bounds.loosened(bounds.members(full).sum(axis=1), 0.05), full


def test_a_rare_decision_gets_the_tightest_bound_that_its_rows_can_certify():
    _, bounds, full = each_decision_split(np.arange(4000) % 50 == 0)
    overall, common, rare = bounds.limits
    assert overall == common == 0.02
    assert (1 - rare) ** full.sum() <= 0.05 < (1 - rare + 0.001) ** full.sum()
    looser = {"by_decision": {"approve": 0.02, "decline": 0.073}}
    assert "92.7% of its 'decline' decisions (too few for 98%) and 98% of its 'approve'" in str(
        Guarantee(0.02, 0.95, None, "model", None, 100, False, 1, 1, **looser)
    )


def test_a_decision_too_rare_for_any_promise_is_refused():
    with pytest.raises(InputError, match=r"149 .* as 'True'.*Give about .*--no-each-decision"):
        each_decision_split(np.arange(2000) % 200 == 0)


def test_calibration_rows_lie_further_apart_than_the_spells_of_a_decision():
    y = np.repeat(np.random.default_rng(0).random(1500) < 0.5, 8)
    split = each_decision_split(y, np.arange(len(y)))[0]
    assert np.diff(split.calibration).min() == split.spacing >= 7
    with pytest.raises(InputError, match="Neighbours in time are alike"):
        each_decision_split(y[:1000], np.arange(1000))
