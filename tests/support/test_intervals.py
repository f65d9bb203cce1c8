import numpy as np
import pytest
from scipy import stats

from suffice.support.intervals import mean_interval, share_interval


@pytest.mark.parametrize("found", [0, 1, 17, 40])
def test_independent_rows_get_wilsons_interval(found):
    hits = np.arange(40) < found
    wilson = stats.binomtest(found, 40).proportion_ci(method="wilson")
    low, high = share_interval(hits, np.full(40, 3.0), np.arange(40))
    assert (low, high) == pytest.approx(tuple(wilson), abs=1e-9)
    assert low <= found / 40 <= high
    assert high - low > 0.08


@pytest.mark.parametrize("found", [0, 7, 20])
def test_repeating_each_subjects_row_adds_nothing(found):
    hits = np.arange(20) < found
    once = share_interval(hits, np.ones(20), np.arange(20))
    repeated = share_interval(np.repeat(hits, 30), np.ones(600), np.repeat(np.arange(20), 30))
    assert repeated == pytest.approx(once)


@pytest.mark.parametrize("share", [0.5, 0.97])
@pytest.mark.parametrize("alike", [0.01, 0.3, 0.9])
def test_shares_are_covered_with_subjects_and_weights(share, alike):
    rng, covered, spread = np.random.default_rng(0), [], 1 / alike - 1
    for _ in range(300):
        units = np.repeat(np.arange(30), rng.integers(1, 20, 30))
        chances = rng.beta(share * spread, (1 - share) * spread, 30)[units]
        weights = rng.lognormal(0, 0.7, len(units))
        low, high = share_interval(rng.random(len(units)) < chances, weights, units)
        covered.append(low <= share <= high)
    assert np.mean(covered) >= 0.92


def test_a_mean_of_subjects_gets_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    found = mean_interval(np.repeat(values, 5), np.ones(60), np.repeat(np.arange(12), 5))
    assert found == pytest.approx(tuple(expected))


def test_too_few_rows_have_no_interval():
    assert np.isnan(share_interval(np.ones(0), np.ones(0), np.arange(0))).all()
    assert np.isnan(mean_interval(np.arange(3.0), np.ones(3), np.zeros(3, int))).all()
