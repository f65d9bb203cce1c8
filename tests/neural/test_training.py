import jax
import jax.numpy as jnp
import numpy as np
import pytest

from suffice import TrainingError
from suffice.neural.backend import Constant
from suffice.neural.dense import Dense
from suffice.neural.images import _windows
from suffice.neural.training import Batches, Schedule, shuffled_rows, train

RNG = np.random.default_rng(0)
X = RNG.normal(size=(64, 3)).astype(np.float32)
Y = (X @ [[1.0], [-2.0], [0.5]] + RNG.normal(size=(64, 1))).astype(np.float32)


class Offset(Constant):
    value: np.ndarray


def squared_error(model, batch, carried, progress):
    layer, offset = model
    return ((layer(batch[0]) + offset.value - batch[1]) ** 2).mean(), carried


def fit(schedule, validate=None, targets=Y):
    objective = Batches(
        squared_error, lambda *_: (np.tile(X, (50, 1, 1)), np.tile(targets, (50, 1, 1))), validate
    )
    start = Dense.random(np.random.default_rng(1), 3, 1), Offset(np.ones(1, np.float32))
    return train(start, objective, schedule)


def test_it_reaches_least_squares_and_leaves_constants_alone():
    layer, offset = fit(Schedule(10, 50, 0.05, final_rate=0.01, averaging=0.9)).model
    exact = np.linalg.lstsq(np.column_stack([X, np.ones(64)]), Y - 1)[0]
    np.testing.assert_allclose(np.vstack([layer.weight, layer.bias]), exact, atol=1e-3)
    assert offset.value == 1


def test_it_stops_early_and_returns_the_best_round():
    scores, seen = iter([3, 1, 2, 2, 0]), []

    def validate(model):
        seen.append(np.array(model[0].weight))
        return next(scores)

    trained = fit(Schedule(5, 50, 0.001, patience=2), validate)
    assert len(seen) == len(trained.losses) == 4
    np.testing.assert_array_equal(trained.model[0].weight, seen[1])


def test_divergence_is_reported():
    with pytest.raises(TrainingError, match="diverged"):
        fit(Schedule(3, 50, 0.05), targets=Y * np.float32(1e30))


def test_each_epoch_shows_each_row_once():
    objective = shuffled_rows(None, np.zeros((10, 2)), batch_size=4, steps=6, rng=RNG)
    positions, seeds = objective.draw(None)
    first, second = positions.reshape(2, -1)
    assert sorted(first) == sorted(second) == [-1, -1, *range(10)]
    assert first.tolist() != second.tolist()
    assert len(set(seeds)) == 6


@pytest.mark.parametrize("side", [5, 6])
def test_windows_times_a_matrix_is_a_convolution(side):
    images, kernel = RNG.normal(size=(2, side, 7, 3)), RNG.normal(size=(3, 3, 3, 4))
    expected = jax.lax.conv_general_dilated(
        jnp.array(images),
        jnp.array(kernel),
        (2, 2),
        [(1, 1)] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )
    np.testing.assert_allclose(_windows(images) @ kernel.reshape(27, 4), expected, atol=1e-4)
