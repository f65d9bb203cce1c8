"""The short cuts that a covariance of many dimensions takes, against the plain computations."""

import numpy as np
import polars as pl
import pytest

import suffice
from suffice.data.row_keys import RowKeys
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.covariance.unsquared import Unsquared
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.span import Blocks


@pytest.fixture(scope="module")
def table():
    """1,081 dimensions. Six columns mostly repeat ``c0``, and three ``c7``."""
    rng = np.random.default_rng(0)
    levels = rng.integers(40, size=(2000, 27))
    for source, copies in (0, range(1, 7)), (7, range(8, 11)):
        for j in copies:
            levels[:, j] = np.where(rng.random(2000) < 0.8, levels[:, source], levels[:, j])
    frame = pl.DataFrame(np.char.add("k", levels.astype(str)), [f"c{j}" for j in range(27)])
    return frame.with_columns(number=rng.normal(size=2000))


@pytest.fixture(scope="module")
def training(table):
    return TrainingSet.of(Sample.read(table, RowKeys()))


@pytest.mark.parametrize("rebuild", [None, ["c3", "number"], {"twice": {"number": 2}}])
def test_rows_of_h_read_one_by_one_are_those_of_the_whole(training, rebuild):
    targets = training.targets(rebuild, scale=True)
    lazy = Unsquared(training.covariance.matrix, targets)
    whole = training.covariance.products(targets)
    for dims in [], [5, 1080, 7], [7, 130]:
        dims = np.array(dims, dtype=np.intp)
        np.testing.assert_allclose(lazy.rows(dims), whole.rows(dims), atol=1e-12)
    for dims in np.arange(1080).reshape(27, 40), np.array([[1080]]):
        np.testing.assert_allclose(lazy.blocks(dims), whole.blocks(dims), atol=1e-12)


def test_principal_axes_hold_the_variance_of_the_exact_ones(training):
    targets = training.targets(None, scale=True)
    matrix = targets.of(targets.of(training.covariance.matrix).T)
    axes = training.covariance.components(targets, 60)
    np.testing.assert_allclose(axes @ axes.T, np.eye(60), atol=1e-12)
    exact = np.linalg.eigvalsh(matrix)[-60:].sum()
    assert np.trace(axes @ matrix @ axes.T) == pytest.approx(exact, rel=1e-3)


def test_indicators_are_rebuilt_as_by_a_dense_product(training):
    covariance, dims = training.covariance, np.arange(80)
    ridge = covariance.ridge(training.targets(None, True), dims, covariance.rows(dims))
    chosen = training.sample.dense()[:, dims] - covariance.mean[dims]
    np.testing.assert_allclose(ridge.predict(chosen), chosen @ ridge.weights, atol=1e-12)


def test_many_categories_get_the_right_panel_and_a_curve_that_ends_there(table, training):
    assert Unsquared.pays(Blocks(training.encodings.table.owner), 2)
    result = suffice.evaluate(suffice.ColumnSelector(2), table)
    assert result.model.order_.tolist() == [0, 7]
    assert [point["k"] for point in result.summary["curve"]] == [1, 2]
    assert result.summary["suggested_k"] is None
