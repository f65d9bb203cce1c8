"""``CoreRows`` against least squares and closed forms."""

import equinox as eqx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from suffice import CoreRows, InputError, Notice
from suffice.neural.training import RowBatch
from suffice.selection.autoencoder.network import paper_start
from suffice.selection.core_rows.network import core_loss


@pytest.fixture
def blends():
    """Noisy blends of three rows, which appear clean at 4, 20 and 41."""
    rng = np.random.default_rng(0)
    pure = rng.normal(size=(3, 200))
    X = rng.dirichlet(np.ones(3), 60) @ pure + 0.3 * rng.normal(size=(60, 200))
    X[[4, 20, 41]] = pure
    return X


def test_the_search_finds_the_planted_rows(blends):
    assert CoreRows(3, scale=False).fit(blends).selected_.tolist() == [4, 20, 41]


def test_the_network_passes_over_rows_that_are_all_but_empty(blends):
    blends[15:] *= 0.01
    assert CoreRows(3, method="autoencoder", scale=False).fit(blends).selected_.max() < 15


def test_the_core_loss_matches_the_formula():
    rng = np.random.default_rng(0)
    A, network = rng.normal(size=(5, 6)), paper_start(np.arange(6), 2, False, rng)
    network.weight[:] = v = np.array([0.1, 0.9, 0.3, 0.0, 0.7, 0.2])
    C = network.encoder.weight @ network.decoder.weight
    kept, full = (np.mean((A - A @ np.diag(w) @ C) ** 2) for w in (v * (v > 0.5), v))
    found = eqx.filter_jit(core_loss)(network, RowBatch(A, np.full(5, 0.2), None, 0))
    assert found == pytest.approx(2 * kept + full + 0.01 * v.sum(), rel=1e-5)


def test_new_rows_are_rebuilt_by_least_squares_on_the_values_that_they_have(blends):
    core, new = CoreRows(4, scale=False).fit(blends[:50]), blends[50:].copy()
    basis = blends[core.selected_]
    new[0, :30] = np.nan
    for row, rebuilt in zip(new, core.reconstruct(new), strict=True):
        seen = ~np.isnan(row)
        assert_allclose(rebuilt, np.linalg.lstsq(basis.T[seen], row[seen])[0] @ basis, atol=1e-9)


def test_units_and_offsets_change_nothing(blends):
    units = np.logspace(-3, 6, 200)
    plain, moved = CoreRows(5).fit(blends), CoreRows(5).fit((blends + 1e4) * units)
    assert_array_equal(plain.order_, moved.order_)
    assert_allclose(
        moved.reconstruct((blends + 1e4) * units) / units - 1e4,
        plain.reconstruct(blends),
        atol=1e-6,
    )


def test_a_frame_comes_back_as_a_frame_and_spare_rows_are_announced():
    frame = pd.DataFrame({"colour": ["red", "blue", "green"] * 10, "size": [1.5, 2.5, 7.0] * 10})
    with pytest.warns(Notice, match="Only 2 of the 4"):
        core = CoreRows(4).fit(frame)
    assert len(set(core.selected_)) == 4
    pd.testing.assert_frame_equal(core.reconstruct(frame), frame)
    with pytest.raises(InputError, match="same order"):
        core.reconstruct(frame[["size", "colour"]])
    assert core.score(frame) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(6, 15), (15, 6)])
def test_self_expression_is_the_ridge_solution(shape):
    X = np.random.default_rng(0).normal(size=shape)
    expected = np.linalg.solve(X @ X.T + 0.7 * np.eye(len(X)), X @ X.T)
    assert_allclose(CoreRows.self_expression(X, 0.7), expected, atol=1e-10)


def test_impossible_sizes_are_refused(blends):
    with pytest.raises(InputError, match="more than the 60 rows"):
        CoreRows(61).fit(blends)
    with pytest.raises(InputError, match="limited to 20,000 rows"):
        CoreRows.self_expression(np.zeros((20_001, 1)))
