"""The one training loop: Adam, in compiled rounds, with averaging and early stopping.

A method states its problem as an ``Objective``. Each round of steps is one compiled loop.
Between rounds Python checks the validation loss, reports progress and can be interrupted.
Every number in ``Schedule`` is traced, so fits of the same shapes share one compilation.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from suffice.support.errors import TrainingError
from suffice.support.progress import track

Model = TypeVar("Model")


class Clock(NamedTuple):
    """The step within its round, and the share of all planned steps that is done."""

    step: jax.Array
    progress: jax.Array


class Constant(eqx.Module):
    """A part of a model whose arrays are never trained."""


class Objective(eqx.Module):
    """What to minimise. Its fields hold the data, and ``state`` whatever is not learned."""

    def loss(self, model: Any, state: Any, key: jax.Array, clock: Clock) -> tuple[jax.Array, Any]:
        """Return the loss of one batch, and the next state."""
        raise NotImplementedError

    def refresh(self, model: Any, state: Any, key: jax.Array, progress: float) -> Any:
        """Return the state that a round starts with, such as a new order of rows.

        This runs outside the compiled loop, so it compiles what it needs itself.
        """
        return state

    def in_loop(self) -> "Objective":
        """Return the part of the objective that ``loss`` and ``constrain`` need."""
        return self

    def constrain(self, model: Any) -> Any:
        """Project the model back into its allowed set after a step."""
        return model

    def validation_loss(self, model: Any, state: Any) -> float | None:
        """Score the model after a round, or return None to keep the last one.

        Like ``refresh``, this runs outside the compiled loop.
        """
        return None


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
    """The best model, the last state, and each round's mean training and validation loss."""

    model: Model
    state: Any
    losses: list[float]
    validation_losses: list[float]


def train(
    model: Model,
    objective: Objective,
    schedule: Schedule,
    key: jax.Array,
    *,
    state: Any = None,
    label: str = "Training",
) -> Trained[Model]:
    """Minimise ``objective``. A run that diverges is repeated once, at a tenth of the rate."""
    for rate in (schedule.learning_rate, schedule.learning_rate / 10):
        trained = _run(model, objective, replace(schedule, learning_rate=rate), key, state, label)
        if np.isfinite(trained.losses).all():
            return trained
    raise TrainingError(
        f"{label} diverged, also at a lower learning rate. Look for extreme values in the data."
    )


def to_numpy(model: Model) -> Model:
    """Move a model's arrays off the device, so that it can be pickled and saved anywhere."""
    return jax.tree.map(lambda leaf: np.array(leaf) if eqx.is_array(leaf) else leaf, model)


def _split(model: Any) -> tuple[Any, Any]:
    """Part the weights to train from everything else."""
    spec = jax.tree.map(eqx.is_inexact_array, model, is_leaf=lambda x: isinstance(x, Constant))
    return eqx.partition(model, spec)


def _run(
    model: Any, objective: Objective, schedule: Schedule, key: jax.Array, state: Any, label: str
) -> Trained[Any]:
    weights, fixed = _split(model)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), weights)
    carry = (weights, weights, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros))
    numbers = {name: np.float32(value or 0) for name, value in vars(schedule).items()}
    objective = jax.tree.map(lambda x: jax.device_put(x) if eqx.is_array(x) else x, objective)
    compiled = objective.in_loop()
    keys = jax.random.split(key, (schedule.rounds, 2))
    best, losses, validation = model, [], []
    with track(label, schedule.rounds) as advance:
        for index, (refresh_key, round_key) in enumerate(keys):
            current = eqx.combine(carry[0], fixed)
            state = objective.refresh(current, state, refresh_key, index / schedule.rounds)
            carry, state, loss = _compiled_round()(
                carry, fixed, state, compiled, numbers, round_key
            )
            losses.append(float(loss))
            if not np.isfinite(losses[-1]):
                break
            averaged = eqx.combine(carry[1], fixed)
            score = objective.validation_loss(averaged, state)
            if score is not None:
                validation.append(float(score))
            stale = len(validation) - 1 - int(np.argmin(validation)) if validation else 0
            if stale == 0:
                best = averaged
            advance(1)
            if schedule.patience is not None and stale >= schedule.patience:
                break
    return Trained(to_numpy(best), state, losses, validation)


@cache
def _compiled_round() -> Any:
    """Compile with XLA's older CPU code generator, where it exists: it takes a third less time."""
    options = {"xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(jnp.negative, compiler_options=options)(np.float32(0))
    except jax.errors.JaxRuntimeError:
        options = {}
    return eqx.filter_jit(_round, compiler_options=options)  # type: ignore[call-overload]


def _round(
    carry: Any, fixed: Any, state: Any, objective: Objective, numbers: Any, key: jax.Array
) -> tuple[Any, Any, jax.Array]:
    adam = optax.scale_by_adam(eps=numbers["epsilon"])

    def step(index: jax.Array, loop: Any) -> Any:
        (weights, average, moments), state, total = loop
        done = moments.count.astype(jnp.float32)
        clock = Clock(index, done / (numbers["rounds"] * numbers["steps"]))

        def loss_of(weights: Any) -> tuple[jax.Array, Any]:
            model = eqx.combine(weights, fixed)
            return objective.loss(model, state, jax.random.fold_in(key, index), clock)

        (loss, state), gradient = jax.value_and_grad(loss_of, has_aux=True)(weights)
        direction, moments = adam.update(gradient, moments)
        fall = (1 - numbers["final_rate"]) * (1 - jnp.cos(jnp.pi * clock.progress)) / 2
        rate = numbers["learning_rate"] * (1 - fall)
        weights = jax.tree.map(
            lambda w, d: w - rate * (d + numbers["weight_decay"] * w), weights, direction
        )
        weights, _ = _split(objective.constrain(eqx.combine(weights, fixed)))
        # A short memory at first, so that the average forgets the random start.
        memory = jnp.minimum(numbers["averaging"], done / (done + 9))
        average = optax.incremental_update(weights, average, 1 - memory)
        return (weights, average, moments), state, total + loss.astype(jnp.float32)

    steps = numbers["steps"].astype(jnp.int32)
    carry, state, total = jax.lax.fori_loop(0, steps, step, (carry, state, jnp.float32(0)))
    return carry, state, total / steps
