"""Core-subspace learning: the Wu & Cheng network on a transposed table."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from suffice.neural.backend import jax, jnp
from suffice.neural.training import RowBatch, Schedule, shuffled_rows, train
from suffice.selection.autoencoder.network import Network, paper_start, row_loss
from suffice.selection.autoencoder.training import PAPER_EPOCHS, PAPER_EPSILON, PAPER_RATE
from suffice.support.arrays import Array

# The supplement's λ₂, λ₃ and λ₄.
_KEPT_WEIGHT, _FULL_WEIGHT, _PENALTY = 2.0, 1.0, 0.01
# The penalty lowers each score by about the learning rate a step. After five batches an epoch,
# all scores would have reached zero.
_BATCHES_AN_EPOCH = 4


def row_scores(matrix: Array, k: int, seed: int) -> Array:
    """Score each row of ``matrix``, with the published settings. The k highest are the core."""
    columns, rng = np.ascontiguousarray(matrix.T, dtype=np.float32), np.random.default_rng(seed)
    batch_size = math.ceil(len(columns) / _BATCHES_AN_EPOCH)
    steps = math.ceil(len(columns) / batch_size)
    start = paper_start(np.arange(len(matrix)), k, False, rng)
    batches = shuffled_rows(core_loss, columns, batch_size, steps, rng)
    objective = replace(batches, constrain=_non_negative)
    schedule = Schedule(PAPER_EPOCHS, steps, PAPER_RATE, epsilon=PAPER_EPSILON)
    trained = train(start, objective, schedule, label="Learning the core rows")
    return trained.model.scores().astype(np.float64)


def core_loss(model: Network, batch: RowBatch) -> jax.Array:
    """Both branches' errors, and an L1 penalty on the non-negative scores."""
    error = row_loss(model, batch, _FULL_WEIGHT / _KEPT_WEIGHT)
    return _KEPT_WEIGHT * error + _PENALTY * model.weight.sum()


def _non_negative(model: Network) -> Network:
    return replace(model, weight=jnp.maximum(model.weight, 0))
