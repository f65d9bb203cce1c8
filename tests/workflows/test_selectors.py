"""``evaluate`` and ``report`` for selectors of columns and of rows."""

import anndata
import dask.array as da
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

from suffice import ColumnSelector, CoreRows, InputError, evaluate, report
from suffice.baselines import PFA
from suffice.workflows import panels as selectors

pytestmark = pytest.mark.usefixtures("few_random_panels")


def traits(n_rows):
    """Three traits with three items each. Items 0, 3 and 6 are the least noisy."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(n_rows, 9)) * np.tile([0.1, 0.7, 0.7], 3)
    return np.repeat(rng.normal(size=(n_rows, 3)), 3, axis=1) + noise


def test_a_copy_is_fitted_at_the_knee_of_the_held_out_curve():
    selector = ColumnSelector()
    result = evaluate(selector, traits(400))
    assert (selector.k, hasattr(selector, "selected_")) == (None, False)
    assert (result.model.k, result.model.selected_.tolist()) == (3, [0, 3, 6])
    assert "held-out curve" in result.summary["size_rule"]
    assert result.summary["explained_unchosen"] == pytest.approx(1 / 1.49, abs=0.04)
    assert report(result).summary == result.summary


def test_a_sparse_matrix_gives_the_figures_of_the_dense_one():
    X = (traits(200) + 1).clip(0)
    dense, packed = (evaluate(ColumnSelector(3), rows).summary for rows in (X, sparse.csr_array(X)))
    assert packed["explained"] == pytest.approx(dense["explained"], abs=1e-6)
    first = int(packed["selected"][0].removeprefix("column_")) - 1
    assert packed["features"][0]["detection_rate"] == pytest.approx(np.mean(X[:, first] > 0))


def test_a_panel_remembers_its_layer():
    X = (traits(200) + 1).clip(0)
    adata = anndata.AnnData(np.ones_like(X), layers={"log": X})
    result = evaluate(ColumnSelector(3), adata, layer="log")
    assert result.summary["matrix"] == ".layers['log']"
    plain = ColumnSelector(3, scale=False).fit(X)
    assert result.model.score(adata) == pytest.approx(plain.score(X))


def test_genes_weigh_by_their_variance_unless_scale_is_given():
    rng = np.random.default_rng(0)
    strong, faint = rng.random((2, 300, 1))
    X = np.hstack(
        [5 * strong + 0.1 * rng.random((300, 2)), 0.1 * faint + 0.01 * rng.random((300, 6))]
    )
    adata = anndata.AnnData(X)
    in_chunks = ColumnSelector(1).partial_fit(adata)
    for panel in (
        ColumnSelector(1).fit(adata),
        evaluate(ColumnSelector(1), adata).model,
        in_chunks,
    ):
        assert panel.selected_[0] < 2
    assert ColumnSelector(1, scale=True).fit(adata).selected_[0] >= 2
    assert ColumnSelector(1).fit(X).selected_[0] >= 2


def test_a_pixels_colours_are_one_feature():
    images = np.zeros((60, 4, 6, 3))
    images[:, 2, 5] = np.random.default_rng(0).random((60, 3))
    summary = evaluate(ColumnSelector(1, scale=False), images).summary
    assert (summary["images"]["pixels"], summary["usable"]) == ([[2, 5]], 72)
    assert summary["nothing_to_rebuild"]


@pytest.mark.parametrize("roles", [{}, {"time": "day"}, {"groups": "day", "y": "total"}])
def test_a_lazy_frame_gives_the_result_of_the_collected_one(roles, monkeypatch):
    monkeypatch.setattr(selectors, "_CHUNK_VALUES", 7000)
    X = traits(2400)
    extra = pl.DataFrame({"day": np.arange(2400) // 40, "total": X[:, 1] + X[:, 4]})
    frame = pl.DataFrame(X).hstack(extra[sorted(roles.values())].get_columns() if roles else [])
    selector = ColumnSelector(2, rebuild="y" if "y" in roles else None)
    streamed = evaluate(selector, frame.lazy(), **roles).summary
    held = evaluate(selector, pl.DataFrame(X), **{k: extra[v] for k, v in roles.items()}).summary
    assert (streamed["selected"], streamed["protocol"]) == (held["selected"], held["protocol"])
    assert streamed["explained"] == pytest.approx(held["explained"], abs=1e-5)


def test_a_baselines_own_explained_is_not_taken_for_a_size_rule():
    assert evaluate(PFA(3, explained=0.99), traits(100)).summary["size_rule"] is None


@pytest.mark.parametrize(
    ("estimator", "X", "options", "message"),
    [
        (ColumnSelector(2), da.ones((20, 3)), {}, "Dask collection"),
        (CoreRows(2), da.ones((20, 3)), {}, "Dask collection"),
        (PFA(2), pl.LazyFrame(traits(20)), {}, "Collect X"),
        (ColumnSelector(2), pl.LazyFrame(traits(20)), {"time": range(20)}, "name its columns"),
        (ColumnSelector(2), traits(20), {"layer": "log"}, "for AnnData"),
        (ColumnSelector(2), traits(20), {"image_shape": (2, 4)}, "8 values"),
        (ColumnSelector(2), traits(20), {"model_outputs": True}, "does not apply"),
        (PFA(2), traits(20), {"batches": np.arange(20) % 2}, "takes no batches"),
        (CoreRows(2), traits(20), {"stability": True}, "does not apply to CoreRows"),
    ],
)
def test_what_does_not_apply_is_refused(estimator, X, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(estimator, X, **options)


def test_core_rows_tell_structure_from_noise():
    digits, noise = load_digits().data[:400], np.random.default_rng(0).normal(size=(200, 30))
    good, empty = (
        evaluate(CoreRows(6, keep=range(30)), X).summary for X in (digits[:, :30], noise)
    )
    assert good["beats_random"]
    assert good["random_explained"] < good["explained_interval"][0] < good["explained"]
    assert good["explained"] < good["pca_explained"]
    assert not empty["beats_random"]
    assert empty["explained"] == pytest.approx(6 / 30, abs=0.03)


def test_core_rows_are_scored_on_the_latest_rows():
    X = traits(400)
    X[390, :3] = 30, -30, 30
    summary = report(CoreRows(3).fit(X), X, time=np.arange(400)).summary
    assert summary["explained"] == pytest.approx(CoreRows(3).fit(X[:300]).score(X[300:]))
    assert (summary["held_out_rows"], summary["worst"][0]["row"]) == (100, 391)


def test_a_core_row_is_described_by_its_extreme_values():
    frame = pl.DataFrame({"age": [40.0] * 8 + [90, 40], "kind": ["a"] * 9 + ["b"]})
    summary = report(CoreRows(2).fit(frame)).summary
    described = dict(zip(summary["selected"], summary["traits"], strict=True))
    assert described[10] == ["kind=b", "low age"]
    assert not summary["held_out"]
