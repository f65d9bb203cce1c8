"""Core-subspace learning: the Wu & Cheng network on a transposed table."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from suffice.neural.training import Clock, Schedule, train
from suffice.selection.autoencoder.batches import batches_an_epoch
from suffice.selection.autoencoder.network import Network, RowLoss, paper_start
from suffice.selection.autoencoder.training import PAPER_EPOCHS, PAPER_EPSILON, PAPER_RATE
from suffice.support.arrays import Array

# The supplement's λ₂, λ₃ and λ₄.
_KEPT_WEIGHT, _FULL_WEIGHT, _PENALTY = 2.0, 1.0, 0.01
# The penalty lowers each score by about the learning rate a step. After five batches an epoch,
# all scores would have reached zero.
_BATCHES_AN_EPOCH = 4


class CoreLoss(RowLoss):
    """Both branches' errors and an L1 penalty, over scores that stay non-negative."""

    def batch_loss(
        self, model: Network, batch: jax.Array, weights: jax.Array, key: jax.Array, clock: Clock
    ) -> jax.Array:
        error = super().batch_loss(model, batch, weights, key, clock)
        return _KEPT_WEIGHT * error + _PENALTY * model.weight.sum()

    def constrain(self, model: Network) -> Network:
        return replace(model, weight=jnp.maximum(model.weight, 0))


def row_scores(matrix: Array, k: int, seed: int) -> Array:
    """Score each row of ``matrix``, with the published settings. The k highest are the core."""
    columns = np.ascontiguousarray(matrix.T, dtype=np.float32)
    batch_size = -(-len(columns) // _BATCHES_AN_EPOCH)
    steps = batches_an_epoch(len(columns), batch_size)
    start = paper_start(np.arange(len(matrix)), k, False, np.random.default_rng(seed))
    loss = CoreLoss(columns, batch_size, steps, np.float32(_FULL_WEIGHT / _KEPT_WEIGHT))
    schedule = Schedule(PAPER_EPOCHS, steps, PAPER_RATE, epsilon=PAPER_EPSILON)
    trained = train(start, loss, schedule, jax.random.key(seed), label="Learning the core rows")
    return trained.model.scores().astype(np.float64)
