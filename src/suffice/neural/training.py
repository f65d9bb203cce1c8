"""The one training loop: Adam, in compiled rounds, with averaging and early stopping.

The compiled loop sees only the batches, so folds, audits and refits of one table share a
compilation. NumPy also draws random masks faster than JAX does on a CPU.

A method states its problem as ``Batches``. Each round of steps is one compiled loop.
Between rounds Python checks the validation loss, reports progress and can be interrupted.
Every number in ``Schedule`` is traced, so fits of the same shapes share one compilation.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from suffice.neural.backend import Constant, eqx, jax, jnp, optax
from suffice.neural.inference import on_device
from suffice.support.errors import TrainingError
from suffice.support.progress import track

_MOST_PADDED_VALUES = 10_000_000
Model = TypeVar("Model")


def _unconstrained(model: Any) -> Any:
    return model


@dataclass(frozen=True)
class Batches:
    """An objective, as a few functions.

    ``batch_loss(model, batch, carried, progress)`` returns the loss and the next ``carried``,
    which is any state that is not learned. ``progress`` runs from 0 to 1 over the schedule.
    ``draw(model)`` returns a round's batches, as arrays whose first axis is the step.
    ``validate(model)`` scores a model after a round. ``constrain(model)`` projects it back into
    its allowed set after a step.

    ``batch_loss`` and ``constrain`` are compiled. Each must be a module-level function, or an
    ``eqx.Partial`` of one, since a closure would compile anew for each fit.
    """

    batch_loss: Callable[..., tuple[jax.Array, Any]]
    draw: Callable[[Any], Any] = lambda model: None
    validate: Callable[[Any], Any] | None = None
    constrain: Callable[[Any], Any] = _unconstrained


class RowBatch(NamedTuple):
    """Some rows, their weights, which sum to 1, a random key, and the progress of training."""

    rows: jax.Array
    weights: jax.Array
    key: jax.Array
    progress: jax.Array

    def error(self, rebuilt: jax.Array) -> jax.Array:
        """The mean squared error of ``rebuilt``, over all entries."""
        return jnp.mean((rebuilt - self.rows) ** 2, axis=1) @ self.weights


def shuffled_rows(
    loss: Callable[[Any, RowBatch], jax.Array],
    rows: np.ndarray,
    batch_size: int,
    steps: int,
    rng: np.random.Generator,
) -> Batches:
    """Minimise ``loss`` over ``steps`` batches a round, which show each row once an epoch.

    The rows stay on the device, and only their positions are drawn. A small table is padded to a
    power of two, so that tables of about its height share a compilation.
    """
    n_rows = len(rows)
    height = 1 << (n_rows - 1).bit_length()
    batch_size = min(batch_size, height)
    if rows.size <= _MOST_PADDED_VALUES:
        rows = np.pad(rows, ((0, height - n_rows), (0, 0)))
    # The position -1 fills up an epoch's last batch, and has no weight.
    filler = np.full(-n_rows % batch_size, -1)
    epochs = -(-steps * batch_size // (n_rows + len(filler)))

    def draw(model: Any) -> tuple[np.ndarray, np.ndarray]:
        order = np.concatenate([np.r_[rng.permutation(n_rows), filler] for _ in range(epochs)])
        seeds = rng.integers(2**31, size=steps, dtype=np.int32)
        return order.reshape(-1, batch_size)[:steps].astype(np.int32), seeds

    return Batches(eqx.Partial(_loss_at, loss, rows), draw)


def _loss_at(
    loss: Any, rows: jax.Array, model: Any, batch: Any, carried: Any, progress: jax.Array
) -> tuple[jax.Array, Any]:
    positions, seed = batch
    real = (positions >= 0).astype(rows.dtype)
    drawn = RowBatch(rows[positions], real / real.sum(), jax.random.key(seed), progress)
    return loss(model, drawn), carried


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    The learning rate falls along a cosine to ``final_rate`` times its first value. The model
    returned is a running average of the weights that keeps ``averaging`` of itself each step.
    Training stops after ``patience`` rounds with no better validation loss.
    """

    rounds: int
    steps: int
    learning_rate: float
    final_rate: float = 1.0
    weight_decay: float = 0.0
    averaging: float = 0.0
    patience: int | None = None
    epsilon: float = 1e-8


class Trained(NamedTuple, Generic[Model]):
    """The best model, the last carried state, and each round's training loss."""

    model: Model
    carried: Any
    losses: list[float]


def train(
    model: Model,
    objective: Batches,
    schedule: Schedule,
    *,
    carried: Any = None,
    label: str = "Training",
) -> Trained[Model]:
    """Minimise ``objective``. A run that diverges is repeated once, at a tenth of the rate."""
    for rate in (schedule.learning_rate, schedule.learning_rate / 10):
        trained = _run(model, objective, replace(schedule, learning_rate=rate), carried, label)
        if np.isfinite(trained.losses).all():
            return trained
    raise TrainingError(
        f"{label} diverged, also at a lower learning rate. Look for extreme values in the data."
    )


def to_numpy(model: Model) -> Model:
    """Move a model's arrays off the device, so that it can be pickled and saved anywhere."""
    return jax.tree.map(lambda leaf: np.array(leaf) if eqx.is_array(leaf) else leaf, model)


def _split(model: Any) -> tuple[Any, Any]:
    """Separate the weights to train from everything else."""
    spec = jax.tree.map(eqx.is_inexact_array, model, is_leaf=lambda x: isinstance(x, Constant))
    return eqx.partition(model, spec)


def _run(
    model: Any, objective: Batches, schedule: Schedule, carried: Any, label: str
) -> Trained[Any]:
    weights, fixed = _split(model)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), weights)
    state = (weights, weights, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros))
    numbers = {name: np.float32(value or 0) for name, value in vars(schedule).items()}
    functions = on_device((objective.batch_loss, objective.constrain))
    best, losses, validation = model, [], []
    with track(label, schedule.rounds) as advance:
        for _ in range(schedule.rounds):
            batches = objective.draw(eqx.combine(state[0], fixed))
            state, carried, loss = _compiled_round()(
                state, carried, fixed, batches, functions, numbers
            )
            losses.append(float(loss))
            if not np.isfinite(losses[-1]):
                break
            averaged = eqx.combine(state[1], fixed)
            if objective.validate is not None:
                validation.append(float(objective.validate(averaged)))
            stale = len(validation) - 1 - int(np.argmin(validation)) if validation else 0
            if stale == 0:
                best = averaged
            advance(1)
            if schedule.patience is not None and stale >= schedule.patience:
                break
    return Trained(to_numpy(best), carried, losses)


@cache
def _compiled_round() -> Any:
    """Compile with XLA's older CPU code generator, which is quicker in JAX 0.10.

    JAX 0.12 has no such option, and is as quick without it.
    """
    options = {"xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(jnp.negative, compiler_options=options)(np.float32(0))
    except jax.errors.JaxRuntimeError:
        options = {}
    return eqx.filter_jit(_round, compiler_options=options)  # type: ignore[call-overload]


def _round(state: Any, carried: Any, fixed: Any, batches: Any, functions: Any, numbers: Any) -> Any:
    """Take a step on each batch. ``state`` holds the weights, their average and Adam's moments."""
    adam, (batch_loss, constrain) = optax.scale_by_adam(eps=numbers["epsilon"]), functions

    def step(index: jax.Array, loop: Any) -> Any:
        (weights, average, moments), carried, total = loop
        done = moments.count.astype(jnp.float32)
        progress = done / (numbers["rounds"] * numbers["steps"])
        batch = jax.tree.map(lambda steps: steps[index], batches)

        def loss_of(weights: Any) -> tuple[jax.Array, Any]:
            return batch_loss(eqx.combine(weights, fixed), batch, carried, progress)

        (loss, carried), gradient = jax.value_and_grad(loss_of, has_aux=True)(weights)
        direction, moments = adam.update(gradient, moments)
        fall = (1 - numbers["final_rate"]) * (1 - jnp.cos(jnp.pi * progress)) / 2
        rate = numbers["learning_rate"] * (1 - fall)
        weights = jax.tree.map(
            lambda w, d: w - rate * (d + numbers["weight_decay"] * w), weights, direction
        )
        weights, _ = _split(constrain(eqx.combine(weights, fixed)))
        # A short memory at first, so that the average forgets the random start.
        memory = jnp.minimum(numbers["averaging"], done / (done + 9))
        average = optax.incremental_update(weights, average, 1 - memory)
        return (weights, average, moments), carried, total + loss.astype(jnp.float32)

    steps = numbers["steps"].astype(jnp.int32)
    state, carried, total = jax.lax.fori_loop(0, steps, step, (state, carried, jnp.float32(0)))
    return state, carried, total / steps
