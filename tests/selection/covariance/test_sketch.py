import numpy as np
import pytest
from scipy import sparse

from suffice import ColumnSelector, InputError
from suffice.data.row_keys import RowKeys
from suffice.selection.covariance import sketch, training_set
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.span import among


@pytest.fixture(scope="module")
def cells(correlated):
    return sparse.csr_array(np.maximum(correlated(400, 700, rank=12, noise=1) - 4, 0))


@pytest.fixture
def sketched(monkeypatch):
    """Send small tables down the path of the largest ones."""
    monkeypatch.setattr(training_set, "MOST_FORMED", 10)
    monkeypatch.setattr(sketch, "_LEAST_RANK", 40)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_narrow_sparse_matrix_gives_the_dense_result(cells, form):
    X = form(cells[:, :60])
    panel, expected = ColumnSelector(5).fit(X), ColumnSelector(5).fit(X.toarray())
    assert panel.order_.tolist() == expected.order_.tolist()
    assert sparse.issparse(panel.transform(X))
    np.testing.assert_allclose(
        panel.reconstruct(panel.transform(X)), expected.reconstruct(X.toarray())
    )


@pytest.mark.parametrize(("dense", "dense_enough"), [(False, 0), (False, 1), (True, 0)])
def test_implicit_products_equal_the_covariance_within_batches(
    cells, dense, dense_enough, monkeypatch
):
    monkeypatch.setattr(sketch, "_DENSE_ENOUGH", dense_enough)
    X, batches = cells[:, :30].toarray(), np.arange(400) % 3
    X[5, 2] = np.nan
    y = np.arange(400.0) ** 0.5
    given = X + 1e9 if dense else sparse.csr_array(X)
    covariance = ImplicitCovariance(Sample.read(given, RowKeys(), y, batches))
    rows = np.column_stack([X, y])
    rows -= np.array([np.nanmean(rows[batches == b], axis=0) for b in range(3)])[batches]
    truth = np.nan_to_num(rows).T @ np.nan_to_num(rows) / 400
    np.testing.assert_allclose(covariance.variance, truth.diagonal(), atol=1e-6)
    np.testing.assert_allclose(covariance.rows(np.array([2, 30])), truth[[2, 30]], atol=1e-6)
    np.testing.assert_allclose(covariance.times(np.eye(31)), truth, atol=1e-6)


def test_the_factor_model_gives_consistent_blocks_and_rows(cells, sketched):
    fitted = TrainingSet.of(Sample.read(cells, RowKeys()))
    model = fitted.covariance.products(fitted.targets({"s": [1, 2, 9], "t": [2, 5]}, True))
    dims = np.array([1, 2, 40])
    formed = among(model, dims)
    np.testing.assert_allclose(model.blocks(dims[None]), [[formed.gram], [formed.cross]], atol=1e-9)


@pytest.mark.parametrize(
    "params",
    [
        {"k": 15},
        {"k": 15, "scale": False},
        {"k": 8, "rebuild": list(range(10)), "exclude": list(range(10))},
        {
            "k": 10,
            "include": [3],
            "quotas": {"a": (range(20), 4, None)},
            "feature_groups": [[8, 9]],
        },
    ],
)
def test_the_sketch_loses_little(cells, params, request):
    exact = ColumnSelector(**params).fit(cells.toarray())
    request.getfixturevalue("sketched")
    panel = ColumnSelector(**params).fit(cells)
    assert panel.error_curve_[-1] < 1.02 * exact.error_curve_[-1]
    assert panel.score(cells) == pytest.approx(panel.training_score_)


def test_the_sketch_finds_twins_that_no_leading_factor_shows(sketched):
    X = np.random.default_rng(0).normal(size=(1500, 1000))
    X[:, 500:503] = X[:, :3]
    assert sorted(ColumnSelector(3).fit(X).selected_ % 500) == [0, 1, 2]


def test_a_sparse_matrix_is_never_dense_as_a_whole(cells, monkeypatch, request):
    toarray = sparse.csr_array.toarray

    def guarded(self, *args, **kwargs):
        assert np.prod(self.shape) < np.prod(cells.shape) / 2
        return toarray(self, *args, **kwargs)

    monkeypatch.setattr(sparse.csr_array, "toarray", guarded)
    assert ColumnSelector(5).fit(cells).score(cells) > 0
    request.getfixturevalue("sketched")
    assert ColumnSelector(5).fit(cells).score(cells) > 0


def test_min_detection_keeps_rare_columns_out(cells):
    rates = (cells != 0).mean(axis=0)
    assert rates[ColumnSelector(10).fit(cells).selected_].min() < 0.2
    assert rates[ColumnSelector(10, min_detection=0.2).fit(cells).selected_].min() >= 0.2


def test_an_infinite_entry_names_its_column():
    with pytest.raises(InputError, match="'column_2' has an infinite value"):
        ColumnSelector(1).fit(sparse.csr_array([[0, 1.0], [2, -np.inf]]))
