"""Gene panels, against scikit-learn's neighbours and discriminant analysis."""

import anndata
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.neighbors import kneighbors_graph

import suffice
from suffice import ColumnSelector
from suffice.selection.evaluation.fields.genes import _dispersions, _welch
from suffice.selection.evaluation.fold_scorer import FoldScorer


def cells(n_cells, seed):
    """Three types with three markers each, a few noisy genes, and many that are rarely seen."""
    rng = np.random.default_rng(seed)
    types = rng.choice(3, n_cells, p=[0.6, 0.3, 0.1])
    rates = np.full((n_cells, 30), 0.03)
    rates[:, :15] = rng.gamma(4, 0.25, (n_cells, 15))
    rates[:, :9] *= 1 + 5 * (np.arange(9) // 3 == types[:, None])
    values = np.log1p(rng.poisson(rates) * rng.uniform(0.8, 1.2, rates.shape))
    adata = anndata.AnnData(sparse.csr_matrix(values), {"type": np.array(list("TBN"))[types]})
    adata.var_names = [f"g{j}" for j in range(30)]
    return adata


TRAIN, TEST = cells(600, 0), cells(300, 1)


@pytest.fixture(scope="module")
def result():
    test = TEST, TEST.obs["type"]
    return suffice.evaluate(ColumnSelector(3, rebuild="y"), TRAIN, TRAIN.obs["type"], test=test)


def test_by_default_rare_genes_are_not_chosen_for_their_noise():
    assert suffice.select_genes(TRAIN.copy(), 12).order_.max() < 15
    assert suffice.select_genes(TRAIN.copy(), 12, scale=True).order_.max() >= 15


def test_types_are_those_of_discriminant_analysis(result):
    genes, chosen = result.summary["genes"], result.summary["selected"]
    model = LinearDiscriminantAnalysis(solver="lsqr").fit(
        TRAIN[:, chosen].X.toarray(), TRAIN.obs["type"]
    )
    scores = model.decision_function(TEST[:, chosen].X.toarray()) - np.log(model.priors_)
    applied = suffice.apply(result.model, TEST[:, chosen[::-1]].copy())
    predicted = applied.obs["type (predicted)"]
    assert np.mean(predicted == model.classes_[scores.argmax(axis=1)]) >= 0.98
    assert set(applied.var_names) == set(chosen)
    assert np.allclose(applied[:, chosen].X, TEST[:, chosen].X.toarray())
    accuracy = balanced_accuracy_score(TEST.obs["type"], predicted)
    assert genes["balanced_accuracy"] == pytest.approx(accuracy, abs=1e-5)
    found = [[entry["taken_for"].get(name, 0) for name in "TBN"] for entry in genes["types"]]
    assert found == confusion_matrix(TEST.obs["type"], predicted, labels=list("TBN")).tolist()
    scored = suffice.score_panel(result.model, TEST, TEST.obs["type"])
    assert scored["genes"]["types"] == genes["types"]
    assert genes["enough"] == 10  # Nine genes are markers.


def test_neighbours_kept():
    train, test = (
        anndata.AnnData(np.random.default_rng(s).gamma(2, size=(200, 9))) for s in (0, 1)
    )
    result = suffice.evaluate(ColumnSelector(4, scale=False), train, test=test)
    everything = kneighbors_graph(PCA().fit_transform(test.X), 20)
    kept = kneighbors_graph(test.X[:, result.model.selected_], 20).multiply(everything).sum()
    assert result.summary["genes"]["neighbours_kept"] == pytest.approx(kept / 4000, abs=1e-3)
    assert "nearest neighbours" in result.summary["finding"]


def test_the_rivals_are_top_markers_and_variable_genes(result):
    values, types = TRAIN.X.toarray(), TRAIN.obs["type"].to_numpy()
    tests = [
        stats.ttest_ind(values[types == t], values[types != t], equal_var=False) for t in "BNT"
    ]
    compared = result.summary["compared"]
    assert compared["top markers"]["selected"] == [f"g{t.statistic.argmax()}" for t in tests]
    counts = np.expm1(values)
    mean = counts.mean(axis=0)
    genes = TRAIN.var.assign(dispersion=np.log(counts.var(axis=0, ddof=1) / mean))
    edges = np.linspace(np.log1p(mean.min()), np.log1p(mean.max()), 21)[1:-1]
    bins = genes.groupby(np.digitize(np.log1p(mean), edges))["dispersion"]
    scores = ((genes["dispersion"] - bins.transform("mean")) / bins.transform("std")).fillna(1)
    assert compared["highly variable genes"]["selected"] == list(scores.nlargest(3).index)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_usual_rules_skip_gaps(container):
    values, types = TRAIN.X.toarray(), TRAIN.obs["type"].factorize()[0]
    gappy = np.where(np.random.default_rng(0).random(values.shape) < 0.05, np.nan, values)
    expected = stats.ttest_ind(
        gappy[types == 0], gappy[types > 0], equal_var=False, nan_policy="omit"
    )
    assert np.allclose(_welch(container(gappy), types, 3)[0], expected.statistic)
    with_blank_cell = np.vstack([values, np.full(30, np.nan)])
    assert np.allclose(_dispersions(container(with_blank_cell)), _dispersions(values))


def test_a_compared_list_is_fitted_once(monkeypatch):
    fitted, fit = [], FoldScorer.ridge

    def counting(scorer, dims, rows=None):
        fitted.append(dims.tolist())
        return fit(scorer, dims, rows)

    monkeypatch.setattr(FoldScorer, "ridge", counting)
    compare = {"old": ["g20", "g21", "g22", "g23"]}
    suffice.evaluate(ColumnSelector(3, scale=False), TRAIN, test=TEST, compare=compare)
    assert fitted.count([20, 21, 22, 23]) == 1
