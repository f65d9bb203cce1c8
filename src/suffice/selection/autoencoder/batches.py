"""Shuffled minibatches of a matrix's rows, for the networks that learn to rebuild them."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from suffice.neural.training import Clock, Objective

_MOST_PADDED_VALUES = 10_000_000


class RowObjective(Objective):
    """A loss over ``steps`` batches a round, drawn from ``rows`` without replacement.

    An epoch's last batch may be short. It is padded with the index -1, which weighs nothing.
    """

    rows: Any
    batch_size: int = eqx.field(static=True)
    steps: int = eqx.field(static=True)

    def batch_loss(
        self, model: Any, batch: jax.Array, weights: jax.Array, key: jax.Array, clock: Clock
    ) -> jax.Array:
        """Return the loss of one batch, whose rows have ``weights`` that sum to 1."""
        raise NotImplementedError

    def in_loop(self) -> "RowObjective":
        """Pad a small table with rows that are never drawn, so that its refits compile once."""
        if self.rows.size > _MOST_PADDED_VALUES:
            return self
        padding = ((0, _power_of_two(len(self.rows)) - len(self.rows)), (0, 0))
        return replace(self, rows=jax.device_put(np.pad(np.asarray(self.rows), padding)))

    def refresh(self, model: Any, state: Any, key: jax.Array, progress: float) -> Any:
        rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        n_rows = len(self.rows)
        padding = np.full(-n_rows % self.batch_size, -1)
        epochs = -(-self.steps // batches_an_epoch(n_rows, self.batch_size))
        order = np.concatenate([np.r_[rng.permutation(n_rows), padding] for _ in range(epochs)])
        return order.reshape(-1, self.batch_size)[: self.steps].astype(np.int32)

    def loss(self, model: Any, state: Any, key: jax.Array, clock: Clock) -> tuple[jax.Array, Any]:
        index = state[clock.step]
        real = (index >= 0).astype(self.rows.dtype)
        return self.batch_loss(model, self.rows[index], real / real.sum(), key, clock), state


def usable_batch_size(n_rows: int, batch_size: int) -> int:
    """Shrink a batch that is larger than the table, to a size that similar tables share."""
    return min(batch_size, _power_of_two(n_rows))


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def batches_an_epoch(n_rows: int, batch_size: int) -> int:
    """Count the batches that show each row once."""
    return -(-n_rows // batch_size)


def weighted_mse(rebuilt: jax.Array, batch: jax.Array, weights: jax.Array) -> jax.Array:
    """The mean squared error over all entries, with a weight for each row."""
    return jnp.mean((rebuilt - batch) ** 2, axis=1) @ weights
