import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import suffice
from suffice import ColumnSelector, InputError, Notice
from suffice.selection.genes import select_genes


@pytest.fixture
def adata():
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 300)
    rates = np.full((3, 40), 0.5)
    rates[[0, 1, 2], [5, 6, 7]] = 30
    counts = rng.poisson(rates[kinds])
    cells = pd.DataFrame({"kind": pd.Categorical(kinds.astype(str))}, index=map(str, range(300)))
    genes = pd.DataFrame({"highly_variable": True}, index=[f"G{j}" for j in range(40)])
    result = anndata.AnnData(sparse.csr_matrix(np.log1p(counts)), cells, genes)
    result.layers["counts"] = sparse.csc_matrix(counts)
    return result


def test_the_panel_is_recorded_as_scanpy_would(adata, tmp_path):
    panel = select_genes(adata, 3, label_key="kind", include="G0", key_added="mine")
    adata.write_h5ad(tmp_path / "marked.h5ad")
    saved = anndata.read_h5ad(tmp_path / "marked.h5ad")
    genes = saved.uns["mine"]["genes"].tolist()
    assert genes[0] == "G0"
    assert set(genes[1:]) < {"G5", "G6", "G7"}
    assert saved.var.mine_rank.dropna().sort_values().index.tolist() == genes
    assert saved.var_names[saved.var.mine].tolist() == panel.transform(adata).var_names.tolist()
    assert saved.var.highly_variable.all()
    assert saved.uns["mine"]["detection_rate"][0] == adata.X[:, 0].nnz / 300


def test_genes_are_matched_by_name(adata):
    panel = ColumnSelector(4).fit(adata)
    assert panel.score(adata[:, ::-1].copy()) == pytest.approx(panel.score(adata))
    assert panel.reconstruct(panel.transform(adata)).shape == (300, 40)


@pytest.mark.filterwarnings("ignore:.*looks like raw counts")
def test_the_panel_goes_on_reading_the_layer_that_it_was_fitted_on(adata):
    panel, counts = select_genes(adata, 4, layer="counts"), adata.layers["counts"]
    assert panel.score(adata) == pytest.approx(panel.training_score_)
    np.testing.assert_allclose(panel.reconstruct(panel.transform(adata)), panel.reconstruct(counts))


def test_raw_counts_draw_a_warning_and_logs_do_not(adata, recwarn):
    select_genes(adata, 2)
    assert not [warning for warning in recwarn if "raw counts" in str(warning.message)]
    with pytest.warns(Notice, match=r"layers\['counts'\] looks like raw counts"):
        select_genes(adata, 2, layer="counts")


def test_scaled_values_take_their_detection_from_raw(adata):
    adata.raw = adata
    scaled = adata[:, 3:].copy()
    scaled.X = scaled.X.toarray() - 1.5
    panel = select_genes(scaled, 3, min_detection=0.52)
    assert panel.get_feature_names_out().tolist() == ["G5", "G6", "G7"]
    with pytest.warns(Notice, match="'G0' is only in .raw"):
        select_genes(scaled, 2, use_raw=True, include="G0")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"layer": "count"}, "Did you mean 'counts'"),
        ({"use_raw": True}, "no .raw"),
        ({"batch_key": "kinds"}, "Did you mean 'kind'"),
        ({"key_added": "highly_variable"}, "belongs to scanpy"),
    ],
)
def test_bad_keys_are_refused(adata, params, message):
    with pytest.raises(InputError, match=message):
        select_genes(adata, 2, **params)


def test_raw_counts_are_refused_unless_their_layer_is_named(adata):
    counts = adata.copy()
    counts.X = np.random.default_rng(0).poisson(60, size=adata.shape).astype(np.float32)
    with pytest.raises(InputError, match=r"raw counts.*--layer"):
        ColumnSelector(4).fit(counts)
    with pytest.raises(InputError, match="fitted on smaller values"):
        suffice.apply(ColumnSelector(4).fit(adata), counts)
