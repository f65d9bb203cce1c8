"""What the training loop minimises: a loss over batches that NumPy draws, a round at a time.

The compiled loop sees only the batches, so folds, audits and refits of one table share a
compilation. NumPy also draws random masks faster than JAX does on a CPU.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suffice.neural.backend import eqx, jax, jnp

_MOST_PADDED_VALUES = 10_000_000


def _unconstrained(model: Any) -> Any:
    return model


@dataclass(frozen=True)
class Batches:
    """An objective, as a few functions.

    ``batch_loss(model, batch, carried, progress)`` returns the loss and the next ``carried``,
    which is any state that is not learned. ``progress`` runs from 0 to 1 over the schedule.
    ``draw(model, progress)`` returns a round's batches, as arrays whose first axis is the step.
    ``validate(model)`` scores a model after a round. ``constrain(model)`` projects it back into
    its allowed set after a step.

    ``batch_loss`` and ``constrain`` are compiled. Each must be a module-level function, or an
    ``eqx.Partial`` of one, since a closure would compile anew for each fit.
    """

    batch_loss: Callable[..., tuple[jax.Array, Any]]
    draw: Callable[[Any, float], Any] = lambda model, progress: None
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

    def draw(model: Any, progress: float) -> tuple[np.ndarray, np.ndarray]:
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
