"""The Wu & Cheng loss and its gradient, against a plain NumPy statement of the formula."""

import equinox as eqx
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from suffice.neural.dense import Dense
from suffice.neural.training import Batches, shuffled_rows
from suffice.selection.autoencoder.network import (
    GramLoss,
    Network,
    code_width,
    paper_start,
    row_loss,
)

pytestmark = pytest.mark.brief_fits

FULL_WEIGHT, K = 0.3, 2
NUMERIC, WITH_CATEGORIES = np.arange(6), np.array([0, 1, 1, 1, 2, 3])


def formula(X, parameters, owner, squared):
    w, encoder, encoder_bias, decoder, decoder_bias = parameters
    scores = w**2 if squared else np.abs(w)
    kept = np.where(scores >= np.sort(scores)[-K], scores, 0)

    def error(phi):
        rebuilt = (X @ np.diag(phi[owner]) @ encoder + encoder_bias) @ decoder + decoder_bias
        return np.mean((X - rebuilt) ** 2)

    return error(kept) + FULL_WEIGHT * error(scores)


def central_differences(function, parameters, step=1e-6):
    gradients = [np.zeros_like(array) for array in parameters]
    for array, gradient in zip(parameters, gradients, strict=True):
        for place in np.ndindex(array.shape):
            array[place] += step
            above = function()
            array[place] -= 2 * step
            gradient[place] = (above - function()) / (2 * step)
            array[place] += step
    return gradients


@pytest.mark.parametrize("solver", ["minibatch", "gram"])
@pytest.mark.parametrize(
    ("owner", "squared"), [(NUMERIC, False), (NUMERIC, True), (WITH_CATEGORIES, False)]
)
def test_loss_and_gradient_match_the_formula(solver, owner, squared):
    rng = np.random.default_rng(1)
    X, width = rng.normal(size=(9, 6)) + 1, code_width(owner, K)
    shapes = [owner.max() + 1, (6, width), width, (width, 6), 6]
    parameters = [rng.normal(size=shape) for shape in shapes]
    w, *layers = (array.astype(np.float32) for array in parameters)
    network = Network(w, Dense(*layers[:2]), Dense(*layers[2:]), None, owner, K, squared)
    if solver == "gram":
        objective = Batches(GramLoss(X.mean(axis=0), np.cov(X.T, bias=True), FULL_WEIGHT))
    else:  # A batch of twelve has three rows of padding.
        objective = shuffled_rows(eqx.Partial(row_loss, full_weight=FULL_WEIGHT), X, 12, 1, rng)
    batch = jax.tree.map(lambda steps: steps[0], objective.draw(network))

    def loss(network, batch_loss):
        return batch_loss(network, batch, None, 0)[0]

    value, gradient = eqx.filter_jit(eqx.filter_value_and_grad(loss))(network, objective.batch_loss)
    expected = central_differences(lambda: formula(X, parameters, owner, squared), parameters)
    assert value == pytest.approx(formula(X, parameters, owner, squared), rel=1e-5)
    for found, wanted in zip(jax.tree.leaves(gradient), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


def test_tied_weights_keep_exactly_the_k_that_the_ranking_names():
    network = paper_start(np.arange(500), 7, False, np.random.default_rng(0))
    assert len(np.unique(network.weight)) < 20
    inputs, _ = eqx.filter_jit(Network.kept_encoder)(network)
    assert inputs.tolist() == network.ranking()[:7].tolist()
