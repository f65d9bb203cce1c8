"""NumPy and JAX run one forward pass, and a running sum gives what the whole product does."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice.data.schema import Schema
from suffice.explanation.evaluator.networks import Head
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.sequential.policy import Openings, Policy, Prices
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.dense import MaskedMLP
from suffice.neural.inference import compiled_outputs, fitted_outputs, numpy_outputs, reader

pytestmark = pytest.mark.brief_fits
ROWS, FEATURES = 300, 4


@pytest.fixture(scope="module")
def table():
    """Encoded rows with repeated values, gaps and a group, and a network's inputs for them."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice(["north", "south", None], ROWS),
            "visits": rng.poisson(2, ROWS),
            "hdl": np.where(rng.random(ROWS) < 0.2, np.nan, rng.normal(size=ROWS)),
            "ldl": rng.integers(3, size=ROWS),
            "income": rng.lognormal(size=ROWS),
        }
    )
    space = TableSpace.fit(X, Schema.infer(X), {"lipids": ["hdl", "ldl"]})
    amplitude = rng.random(len(space.inputs), np.float32)
    return space.encode(X), replace(space.inputs, amplitude=amplitude)


def draw(inputs, n_out):
    network = MaskedMLP.random(np.random.default_rng(1), inputs, FEATURES, [16, 16, n_out])
    layers = [replace(d, weight=3 * d.weight, bias=d.bias + 0.1) for d in network.mlp.layers]
    return replace(network, mlp=replace(network.mlp, layers=tuple(layers)))


@pytest.mark.parametrize(("activation", "places"), [("silu", None), ("selu", [-1, 0, 2])])
def test_a_predictor_gives_the_same_in_numpy_and_jax(table, activation, places):
    values, inputs = table
    head = Head(np.log(np.float32([0.2, 0.3, 0.5])), places and np.float32(places))
    predictor = Predictor(replace(draw(inputs, head.n_inputs), activation=activation), head)
    masks = np.random.default_rng(2).random((ROWS, FEATURES)) < 0.6
    found = predictor.log_probabilities(values, masks)
    assert found.std(axis=0).min() > 0.05
    np.testing.assert_allclose(found, compiled_outputs(predictor, values, masks), 1e-4, 1e-5)


@pytest.mark.parametrize("kind", ["network", "prototypes"])
def test_a_policy_gives_the_same_in_numpy_and_jax(table, kind):
    values, inputs = table
    rng, network = np.random.default_rng(3), draw(inputs, FEATURES)
    if kind == "prototypes":
        means = rng.uniform(0.1, 0.9, (2, 5, 4)).astype(np.float32)
        ranges, counts = np.float32([[-2] * 4, [4] * 4]), np.zeros((2, 5), np.float32)
        owner = np.array([1, 2, 2, 3])
        network = Prototypes(np.arange(1, 5), owner, *ranges, means, counts, np.array(2.0))
    prices = Prices(np.float32([1, 0.5, 2, 0.5]), np.array(1.0))
    policy = Policy(network, prices, Openings(np.float32([0.05]), np.array([2])))
    followers = policy.gains_in_numpy(values, 0.04), policy.compiled_gains(values, 0.04)
    masks = np.zeros((ROWS, FEATURES), bool)
    for _ in range(3):
        found, expected = (gains(np.arange(ROWS), masks, ~masks) for gains in followers)
        np.testing.assert_allclose(found, expected, 1e-4, 1e-6)
        masks = masks | (rng.random(masks.shape) < 0.3)


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), share=st.floats(0.05, 0.6), count=st.sampled_from([1, 2, ROWS]))
def test_a_running_sum_equals_the_whole_product_to_the_last_bit(table, seed, share, count):
    (values, inputs), rng = table, np.random.default_rng(seed)
    network, rows = draw(inputs, 3), np.arange(count)
    read, masks = reader(network, values[:count]), np.zeros((ROWS, FEATURES), bool)
    while len(rows):
        masks |= rng.random(masks.shape) < share
        expected = numpy_outputs(network, values, masks)
        np.testing.assert_array_equal(read(rows, masks[rows]), expected[rows])
        np.testing.assert_array_equal(fitted_outputs(network, values, masks), expected)
        alone = fitted_outputs(network, values[rows[-1:]], masks[rows[-1:]])
        np.testing.assert_array_equal(alone, expected[rows[-1:]])
        rows = rows[rng.random(len(rows)) < 0.4]
