"""``stability`` on tables whose answer is planted."""

from functools import reduce
from operator import add

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest

from suffice import ColumnSelector, CoreRows, InputError, Notice, select_genes, stability
from suffice.baselines.spectral import LaplacianScore
from suffice.data.row_keys import RowKeys
from suffice.selection.stability.agreement import corrected_overlap
from suffice.selection.stability.refits import Refits

QUICK = {"n_resamples": 20, "n_left_out": 1}


def planted(seed=0, twin_noise=0.05, n_rows=400):
    """Three sources with noisy echoes. The third is seen only through two near-duplicates."""
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(n_rows, 3))
    twins = sources[:, 2:] + twin_noise * rng.normal(size=(n_rows, 2))
    echoes = np.repeat(sources, 5, axis=1) + 0.8 * rng.normal(size=(n_rows, 15))
    names = ["a", "b", "twin1", "twin2", *(f"echo{i}" for i in range(15))]
    return pd.DataFrame(np.c_[sources[:, :2], twins, echoes], columns=names)


def greedy(k, **settings):
    return ColumnSelector(k, swaps=False, **settings)


@pytest.mark.parametrize(("seed", "twin_noise"), [(0, 0), (1, 0.05), (2, 0.2), (3, 0.2)])
def test_firm_columns_are_firm_and_near_duplicates_interchangeable(seed, twin_noise):
    result = stability(greedy(3), planted(seed, twin_noise), **QUICK)
    assert sorted(result.firm) == ["a", "b"]
    assert result.interchangeable in ({"twin1": ["twin2"]}, {"twin2": ["twin1"]})
    assert result.verdict == "interchangeable"
    assert result.frequency.sum() == pytest.approx(3)
    assert "Interchangeable: 'twin" in str(result)


def test_selections_that_differ_by_twins_span_one_another():
    result = stability(greedy(3), planted(1), **QUICK)
    assert result.overlap < 1
    assert result.span > 0.98 > 0.7 > result.random_span


def test_plenty_of_rows_and_no_twins_is_stable():
    """There are more rows than losses are measured on."""
    result = stability(greedy(3), planted(n_rows=60_000).drop(columns="twin2"), **QUICK)
    assert (result.verdict, result.overlap, result.more_rows_help) == ("stable", 1, False)
    changes = [size.leave_one_out for size in result.sizes]
    assert 0 < changes[-1] < changes[0]


@pytest.mark.parametrize(("shape", "k"), [((300, 40), 4), ((300, 10), 5), ((40, 500), 4)])
def test_pure_noise_is_unstable(shape, k):
    result = stability(greedy(k), np.random.default_rng(0).normal(size=shape), **QUICK)
    assert result.verdict == "unstable"
    assert abs(result.overlap) < 0.3
    assert not result.interchangeable
    assert "The selection is unstable" in str(result)


def test_more_rows_help_when_there_are_few():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)) @ rng.normal(size=(8, 50)) + rng.normal(size=(60, 50))
    result = stability(greedy(8), X, **QUICK)
    assert result.more_rows_help
    assert result.sizes[-2].train_gap > result.sizes[-1].train_gap > 0


def test_gaps_match_the_theory_of_least_squares():
    """A fixed regression with p coefficients has a gap of about 2p/n of its error."""
    X = planted(n_rows=500)
    result = stability(greedy(3, include=["a", "b", "twin1"]), X, n_resamples=2, n_left_out=40)
    for size in result.sizes[1:]:
        assert size.train_gap == pytest.approx(2 * 4 / size.rows * size.test_error, rel=0.35)
        assert abs(size.left_out_gap) < size.train_gap / 2


def test_merged_moments_give_the_fit_that_the_rows_give():
    X = planted().to_numpy() + 1e6
    refits = Refits(ColumnSelector(4), X, RowKeys(), None, None, seed=0)
    chunks = [np.arange(0, 70), np.arange(200, 330), np.array([399])]
    merged = refits.fit(reduce(add, map(refits.subsample, chunks)))
    direct = ColumnSelector(4).fit(X[np.concatenate(chunks)])
    assert_array_equal(merged.columns, direct.selected_)
    assert_allclose(merged.errors(X), X - direct.reconstruct(X), atol=1e-6)


def test_any_selector_works_and_is_left_unfitted():
    X, selector = planted(), SelectKBest(k=2)
    result = stability(selector, X, X.a + X.b > 0, **QUICK)
    assert sorted(result.firm) == ["a", "b"]
    assert not hasattr(selector, "scores_")
    assert stability(LaplacianScore(k=2), X[:100], **QUICK).frequency.sum() == pytest.approx(2)


def test_a_fitted_selector_is_judged_on_its_own_columns():
    X = planted()
    panel = greedy(3).fit(X.assign(a=np.random.default_rng(9).normal(size=len(X))))
    result = stability(panel, X, **QUICK)
    assert [column.index for column in result.columns] == panel.order_.tolist()
    assert [c.frequency for c in result.columns if c.name.startswith("echo")] == [0]


def test_categories_gaps_and_exclusions():
    X = planted().drop(columns=["twin1", "twin2"])
    X["grade"] = pd.cut(X.filter(regex="echo1[0-4]").mean(axis=1), 6, labels=list("uvwxyz"))
    X = X.assign(label=X.grade.astype(str) + "!", barred=X.b)
    X.loc[::7, "echo0"] = np.nan
    result = stability(greedy(3, exclude="barred"), X, **QUICK)
    assert sorted(result.firm) == ["a", "b"]
    assert result.interchangeable in ({"grade": ["label"]}, {"label": ["grade"]})


def test_subjects_stay_together():
    """Similar rows on both sides of a split would make noise look stable."""
    X = np.repeat(np.random.default_rng(0).normal(size=(30, 40)), 20, axis=0)
    X += 0.01 * np.random.default_rng(1).normal(size=X.shape)
    leaky = stability(greedy(3), X, **QUICK)
    honest = stability(greedy(3), X, groups=np.repeat(np.arange(30), 20), **QUICK)
    assert honest.overlap < 0.15 < leaky.overlap
    assert honest.sizes[-1].test_error > leaky.sizes[-1].test_error + 0.1


def test_more_columns_than_a_half_has_rows_is_announced():
    with pytest.warns(Notice, match="too few to tell 12 columns apart"):
        stability(greedy(12), planted(n_rows=20), n_resamples=2, n_left_out=1)


@pytest.mark.parametrize(
    ("selector", "n_rows", "settings", "message"),
    [
        (CoreRows(2), 100, {}, "needs a column selector"),
        (greedy(2), 10, {}, "needs 20 rows"),
        (greedy(2), 100, {"groups": np.arange(100) % 3}, "needs 5 subjects"),
        (greedy(2), 100, {"n_resamples": 0}, "n_resamples is 0"),
    ],
)
def test_bad_calls_are_named(selector, n_rows, settings, message):
    with pytest.raises(InputError, match=message):
        stability(selector, planted(n_rows=n_rows), **settings)


@given(st.integers(2, 7), st.data())
@settings(max_examples=25, deadline=None, derandomize=True)
def test_overlap_averages_zero_over_all_subsets_of_a_size(width, data):
    subsets = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(bool)
    first = subsets[data.draw(st.integers(1, 2**width - 2))]
    others = subsets[subsets.sum(axis=1) == data.draw(st.integers(1, width - 1))]
    assert np.mean([corrected_overlap(first, other) for other in others]) == pytest.approx(0)
    assert corrected_overlap(first, first) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:.* has gaps")
def test_gaps_do_not_make_the_errors_look_smaller():
    X = (rng := np.random.default_rng(0)).normal(size=(600, 5))
    y = np.where(rng.random(600) < 0.6, np.nan, X[:, 0] + rng.normal(size=600))
    panel = ColumnSelector(1, rebuild="y").fit(X, y)
    error = stability(panel, X, y).sizes[-1].test_error
    assert error == pytest.approx(1 - panel.score(X, y), abs=0.08)


def test_a_gene_panel_is_resampled_from_the_layer_that_it_was_fitted_on():
    rng = np.random.default_rng(0)
    layer = abs(rng.normal(size=(200, 2)) @ rng.normal(size=(2, 8)) + 5)
    cells = anndata.AnnData(rng.random((200, 8)), layers={"log": layer})
    assert stability(select_genes(cells, 3, layer="log"), cells).sizes[-1].test_error < 0.1
