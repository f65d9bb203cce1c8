"""EVAL-X: a network q(y | shown features), trained on masks that ignore the row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.evaluator.networks import Head, draw_network
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks
from suffice.neural.backend import Module, jax
from suffice.neural.dense import roughness
from suffice.neural.inference import Reader, by_chunks, compiled_outputs, fitted_outputs, reader
from suffice.neural.training import Batches, Schedule, train
from suffice.support.arrays import Index

_VALIDATION_ROWS = 4096

MaskSampler = Callable[[Index], Masks]
"""Draws a mask for the row at each of these positions."""
_LEVELS = 2**16
# Among more features than this, a few are found faster by partitioning than by sorting.
_WIDE = 1000


class Predictor(Module):
    """Log probabilities of the outcome's levels, from values and masks."""

    network: Any
    head: Head

    @classmethod
    def random(cls, rng: np.random.Generator, setup: TrainingSetup) -> Predictor:
        """Draw an untrained predictor, which returns about the prior."""
        head = Head.of(setup.outcome, setup.train.labels * setup.train.weights[:, None])
        return cls(draw_network(setup, rng, head.n_inputs), head)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        return self.head(self.network(values, masks.astype("float32")))

    def log_probabilities(self, values: NDArray[Any], masks: Masks) -> NDArray[np.float32]:
        """Predict any number of rows, once training is over."""
        return self.head(fitted_outputs(self.network, values, masks))

    def reader(self, values: NDArray[Any]) -> Reader:
        """Follow the log probabilities of these rows as their features are revealed."""
        read = reader(self.network, values)
        return lambda rows, masks: self.head(read(rows, masks))


def log_losses(predictor: Predictor, rows: Rows, masks: Masks) -> NDArray[np.float32]:
    """Return each row's log loss, in nats."""
    return -(rows.labels * compiled_outputs(predictor, rows.values, masks)).sum(axis=1)


def cross_entropy(predictor: Predictor, values: Any, masks: Any, labels: Any) -> jax.Array:
    """Return the mean log loss of a batch."""
    return -(labels * predictor(values, masks)).sum(axis=1).mean()


def in_steps(*arrays: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Cut the rows of a round into its steps' batches."""
    return tuple(array.reshape(ROUND_STEPS, -1, *array.shape[1:]) for array in arrays)


def predictor_loss(predictor: Predictor, batch: Any, shrinkage: Any, progress: Any) -> Any:
    """Return the penalised loss of a batch of values, masks and labels."""
    penalty = shrinkage * roughness(predictor.network, progress)
    return cross_entropy(predictor, *batch) + penalty, shrinkage


def train_network(
    setup: TrainingSetup, model: Any, objective: Batches, steps: float, label: str
) -> Any:
    """Train on labels until the validation loss no longer falls."""
    hyperparameters, rounds = setup.space.hyperparameters(), setup.rounds(steps)
    schedule = Schedule(
        rounds,
        ROUND_STEPS,
        hyperparameters.learning_rate,
        final_rate=0.02,
        # With many rows, weight decay only adds bias, so it falls as they grow.
        weight_decay=hyperparameters.weight_decay * min(1, 25_000 / len(setup.train)),
        averaging=0.995,
        # With many rows a network seldom overfits, and gains most as the learning rate falls.
        patience=max(6, int(rounds * max(0.25, len(setup.train) / 20_000))),
    )
    shrinkage = setup.predictor_shrinkage if isinstance(model, Predictor) else setup.shrinkage
    return train(model, objective, schedule, carried=shrinkage, label=label).model


def fit_predictor(
    setup: TrainingSetup,
    rng: np.random.Generator,
    *,
    rate: float | None = None,
    like: tuple[Masks, Masks] | None = None,
    start: Predictor | None = None,
    label: str = "Learning from random masks",
) -> Predictor:
    """Train a predictor, and stop when the validation rows no longer improve.

    ``rate`` is the chance that a feature is shown, or None to draw one for each row. ``like``
    holds an explainer's masks of the training and validation rows. Half of the masks are then
    taken from those of other rows: they are of the kind to be judged, yet still carry no code.
    ``start`` is a predictor of a similar target, which is then only trained further.
    """

    def sampler(rows: Rows, known: Masks | None) -> MaskSampler:
        def masks_for(chosen: Index) -> Masks:
            available = rows.available[chosen]
            masks = random_masks(rng, available, rate, setup.salience)
            if known is not None:
                masks[::2] = others_masks(rng, known[chosen[::2]], available[::2])
            return masks

        return masks_for

    samplers = sampler(setup.train, like and like[0]), sampler(setup.validation, like and like[1])
    objective = masked_objective(setup, rng, *samplers)
    if start is not None:
        return train_further(setup, start, objective, 0.5, label)
    steps = setup.steps
    return train_network(setup, Predictor.random(rng, setup), objective, steps, label)


def train_further(
    setup: TrainingSetup, predictor: Predictor, objective: Batches, share: float, label: str
) -> Predictor:
    """Train on for a ``share`` of the usual steps, unless validation rows gain nothing by it."""
    steps = share * setup.steps
    trained = train_network(setup, predictor, objective, steps, label)
    assert objective.validate is not None
    return min(predictor, trained, key=objective.validate)


def masked_objective(
    setup: TrainingSetup, rng: np.random.Generator, training: MaskSampler, validation: MaskSampler
) -> Batches:
    """Make a predictor's objective, given how to draw masks for training and validation rows."""

    def draw(predictor: Predictor) -> Any:
        chosen = setup.train.draw(rng, ROUND_STEPS * setup.batch)
        return in_steps(setup.train.values[chosen], training(chosen), setup.train.labels[chosen])

    chosen = setup.validation.draw(rng, min(_VALIDATION_ROWS, 16 * len(setup.validation)))
    held_out = setup.validation[chosen], validation(chosen)
    return Batches(predictor_loss, draw, lambda model: log_losses(model, *held_out).mean())


def _slopes(predictor: Predictor, values: Any, masks: Any, weights: Any) -> jax.Array:
    return jax.grad(lambda m: (weights * predictor(values, m)).sum())(masks.astype("float32"))


def slopes(
    predictor: Predictor, values: NDArray[Any], masks: Masks, weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return how the weighted log probabilities change as each feature fades in.

    One backward pass thus estimates, to first order, the effect of every possible reveal.
    """
    return by_chunks(_slopes, predictor, values, masks, weights)


def random_masks(
    rng: np.random.Generator,
    available: Masks,
    rate: float | None = None,
    salience: NDArray[np.float32] | None = None,
) -> Masks:
    """Show each available feature with probability ``rate``, or with a rate drawn per row.

    Drawn rates cover sparse masks, which explanations use, and full ones, which score the
    ceiling. A feature of ``salience`` 2 gets two chances to be shown.
    """
    count, width = len(available), len(available.T)
    if rate is None:
        sparse = np.exp(rng.uniform(np.log(min(0.25, 4 / width)), 0, count))
        broad = np.minimum(1, rng.uniform(0, 1.15, count))
        # An explanation of a wide table shows a smaller share of it.
        sparse_share = np.interp(width, [64, 256], [0.3, 0.8])
        rates = np.where(rng.random(count) < sparse_share, sparse, broad)
    else:
        rates = np.full(count, rate)
    chances = rates.astype(np.float32)[:, None]
    if salience is not None and rate is None:
        chances = 1 - np.exp(np.log(np.maximum(1 - chances, np.float32(1e-30))) * salience)
    return available & (rng.integers(0, _LEVELS, (count, width), np.uint16) < chances * _LEVELS)


def masks_of_size(rng: np.random.Generator, available: Masks, sizes: NDArray[np.integer]) -> Masks:
    """Show ``sizes[i]`` of row i's available features, each as likely as another."""
    return top_features(rng.random(available.shape, np.float32), available, sizes)


def top_features(
    scores: NDArray[np.floating], available: Masks, sizes: NDArray[np.integer] | int
) -> Masks:
    """Show the available features with the highest scores, ``sizes`` of them in each row."""
    keys = np.where(available, -scores, np.inf)
    if isinstance(sizes, int) and 0 < sizes < keys.shape[1] // 16 and keys.shape[1] > _WIDE:
        masks = np.zeros(keys.shape, dtype=bool)
        np.put_along_axis(masks, np.argpartition(keys, sizes, axis=1)[:, :sizes], True, axis=1)
        return masks & available
    order = np.argsort(keys, axis=1, kind="stable")
    masks = np.empty(scores.shape, dtype=bool)
    np.put_along_axis(masks, order, np.arange(scores.shape[1]) < np.reshape(sizes, (-1, 1)), axis=1)
    return masks & available


def others_masks(rng: np.random.Generator, masks: Masks, available: Masks) -> Masks:
    """Give each row the mask of a random row that has as many features available."""
    lengths = available.sum(axis=1)
    shuffled = np.empty_like(masks)
    shuffled[np.argsort(lengths)] = masks[np.lexsort((rng.random(len(masks)), lengths))]
    return shuffled & available
