import numpy as np

from suffice.selection.evaluation.result import Shares


def test_intervals_cover_the_truth_when_rows_come_in_subjects():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(30), 10)
    wholes = rng.uniform(1, 2, size=(300, 1000))
    parts = wholes * (0.5 + 0.1 * rng.normal(size=(30, 1000))[subjects])

    def coverage(units):
        low, high = Shares.of(parts, wholes, units).interval.T
        return np.mean((low < 0.5) & (high > 0.5))

    assert 0.93 < coverage(subjects) < 0.97
    assert coverage(np.arange(300)) < 0.6


def test_folds_add_up_to_the_whole():
    parts, wholes = np.random.default_rng(0).random((2, 50, 3))
    first, second, whole = (
        Shares.of(parts[rows], 1 + wholes[rows], np.arange(50)[rows])
        for rows in (slice(20), slice(20, None), slice(None))
    )
    np.testing.assert_allclose((first + second).sums, whole.sums)


def test_cross_validated_intervals_cover_a_share_of_zero():
    """The gain of a strongly shrunk slope is the product of the training and test covariances."""
    products = np.prod(np.random.default_rng(0).normal(size=(2, 5, 20, 1000, 20)), axis=0)
    slopes = (products.sum(axis=(0, 1)) - products.sum(axis=1)) / 80
    gains = (products * slopes[:, None]).sum(axis=-1)
    first, *others = (Shares.of(fold, np.full((20, 1), 100.0), np.arange(20)) for fold in gains)
    low, high = sum(others, first).interval.T
    assert 0.91 < np.mean((low < 0) & (high > 0)) < 0.97
