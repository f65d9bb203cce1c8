from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice.data.row_keys import RowKeys
from suffice.selection.covariance.moments import covariance_matrix, measure, merge, rearrange
from suffice.selection.covariance.training_set import sample_moments
from suffice.selection.inputs.sample import Sample


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 59), max_size=6), st.sampled_from([0, 0.3]), st.integers(0, 99))
def test_chunks_merge_to_the_moments_of_the_whole(cuts, gaps, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 4)) + np.arange(60)[:, None]
    X[20:][rng.random((40, 4)) < gaps] = np.nan
    merged, whole = reduce(merge, map(measure, np.split(X, sorted(cuts)))), measure(X)
    np.testing.assert_allclose(merged.mean, np.nanmean(X, axis=0))
    np.testing.assert_allclose(merged.products, whole.products, atol=1e-8)
    np.testing.assert_allclose(merged.pairwise(), whole.pairwise(), atol=1e-8)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_large_values_do_not_cancel(correlated, offset):
    X = correlated(500, 5)
    found, _ = covariance_matrix(reduce(merge, map(measure, np.split(X + offset, 5))))
    np.testing.assert_allclose(found, np.cov(X.T, bias=True), atol=1e-6)


def test_a_constant_column_has_exactly_no_variance():
    X = np.column_stack([np.full(1000, 0.1), np.arange(1000)])
    assert covariance_matrix(reduce(merge, map(measure, np.split(X, [300]))))[0][0, 0] == 0


def test_gaps_do_not_dilute_the_covariance(correlated):
    X = correlated(5000, 6)
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.4, np.nan, X)
    truth = np.cov(X.T)
    assert np.abs(covariance_matrix(measure(gappy))[0] - truth).max() < 0.08 * truth.max()


def test_pairs_that_contradict_each_other_still_give_a_covariance():
    a, X = np.random.default_rng(0).normal(size=90), np.full((90, 3), np.nan)
    X[:30, [0, 1]], X[30:60, [1, 2]] = a[:30, None], a[30:60, None]
    X[60:, [0, 2]] = a[60:, None] * [1, -1]
    assert np.linalg.eigvalsh(covariance_matrix(measure(X))[0]).min() > 0


def test_rearranging_adds_an_indicator_that_is_never_set():
    X = np.array([[1, 0, 2.0], [0, 1, 3], [np.nan, np.nan, 5], [1, 0, 4]])
    wider = rearrange(measure(X), np.array([0, 0, 1, 2]), np.array([True, False, True, True]))
    expected = measure(np.column_stack([X[:, 0], 0 * X[:, 0], X[:, 1:]]))
    np.testing.assert_allclose(wider.products, expected.products)
    np.testing.assert_allclose(wider.pairwise(), expected.pairwise(), atol=1e-12)


@pytest.mark.filterwarnings("ignore:Column 'rare' has more than")
@pytest.mark.parametrize("gap", [0.0, np.nan])
def test_counting_categories_gives_the_moments_of_their_indicators(gap):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "rare": [f"r{level}" for level in rng.integers(70, size=900)],
            "far": 1e9 + np.append(gap, rng.normal(size=899)),
            "gappy": [f"g{level}" if level else None for level in rng.integers(30, size=900)],
        }
    )
    sample = Sample.read(table, RowKeys(), y=rng.integers(3, size=900), batches=np.arange(900) % 2)
    assert sample.encodings.table.is_sparse
    found, expected = sample_moments(sample), measure(sample.dense(with_batches=True))
    np.testing.assert_allclose(found.mean, expected.mean)
    np.testing.assert_allclose(found.products, expected.products, atol=1e-6)
