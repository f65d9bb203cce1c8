"""Wu & Cheng's two-branch network, and its loss from rows or from their moments.

The derivations are in docs/math/autoencoder.md.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.neural.backend import Module, eqx, jax, jnp, static
from suffice.neural.dense import MLP, Dense
from suffice.neural.training import RowBatch

PAPER_INTERVAL = (0.999999, 0.9999999)


class Network(Module):
    """A weight for each feature, and the encoder and decoder that both branches share.

    ``owner[j]`` is the feature that input j belongs to. ``mlp``, if there is one, adds a
    non-linear term to the decoder.
    """

    weight: Any
    encoder: Dense
    decoder: Dense
    mlp: MLP | None
    owner: Any
    k: int = static()
    squared: bool = static()

    def scores(self) -> Any:
        """Φ, for each feature."""
        return self.weight**2 if self.squared else abs(self.weight)

    def ranking(self) -> NDArray[np.intp]:
        """The features by falling score. Ties go to the first, as they do in training."""
        return np.argsort(-np.asarray(self.scores()), kind="stable")

    def full_encoder(self) -> jax.Array:
        """Φ W_E."""
        return self.scores()[self.owner, None] * self.encoder.weight

    def kept_encoder(self) -> tuple[jax.Array, jax.Array]:
        """The inputs of the k best features, and their rows of Φₖ W_E."""
        scores, width = self.scores(), len(self.encoder.bias)
        best = jax.lax.top_k(scores, self.k)[1]
        if len(self.owner) == len(scores):
            return best, scores[best, None] * self.encoder.weight[best]
        # Features differ in width and shapes must be fixed, so spare inputs are zeroed.
        kept = jnp.zeros_like(scores).at[best].set(1)[self.owner]
        inputs = jax.lax.top_k(kept, width)[1]
        return inputs, kept[inputs, None] * self.full_encoder()[inputs]

    def decode(self, projected: Any) -> jax.Array:
        """Rebuild rows from their product with ``full_encoder`` or ``kept_encoder``."""
        code = projected + self.encoder.bias
        return self.decoder(code) if self.mlp is None else self.decoder(code) + self.mlp(code)

    def rebuild(self, rows: jax.Array) -> jax.Array:
        """The selector's branch, which reads only the k best features."""
        inputs, encoder = self.kept_encoder()
        return self.decode(rows[:, inputs] @ encoder)


def code_width(owner: NDArray[np.integer], k: int) -> int:
    """The most inputs that k features can have: k, unless some are categorical."""
    return int(np.sort(np.bincount(owner))[-k:].sum())


def paper_start(
    owner: NDArray[np.integer], k: int, squared: bool, rng: np.random.Generator
) -> Network:
    """Draw the published start: weights all but equal to 1, and Glorot normal layers."""
    weight = rng.uniform(*PAPER_INTERVAL, owner.max() + 1).astype(np.float32)
    width = code_width(owner, k)
    encoder, decoder = Dense.random(rng, len(owner), width), Dense.random(rng, width, len(owner))
    return Network(weight, encoder, decoder, None, owner.astype(np.int32), k, squared)


def row_loss(model: Network, batch: RowBatch, full_weight: Any) -> jax.Array:
    """The paper's loss on a minibatch: the error of the k best features, and that of all."""
    full = model.decode(batch.rows @ model.full_encoder())
    return batch.error(model.rebuild(batch.rows)) + full_weight * batch.error(full)


class GramLoss(Module):
    """The same loss over all rows, for a linear decoder, from their mean and covariance."""

    mean: Any
    covariance: Any
    full_weight: Any

    def __call__(self, model: Network, batch: Any, carried: Any, progress: Any) -> tuple[Any, Any]:
        inputs, kept = model.kept_encoder()
        full = model.full_encoder()
        kept_error = self._error(model, kept, inputs, kept.T @ self.covariance[inputs])
        full_error = self._error(model, full, slice(None), full.T @ self.covariance)
        return kept_error + self.full_weight * full_error, carried

    def _error(self, model: Network, encoder: jax.Array, inputs: Any, cross: jax.Array) -> Any:
        """One branch's error, where ``cross`` is the covariance of its code with the columns."""
        decoder = model.decoder.weight
        spread = jnp.vdot(cross[:, inputs] @ encoder, decoder @ decoder.T)
        variance = jnp.trace(self.covariance) - 2 * jnp.vdot(cross, decoder) + spread
        bias = model.decode(self.mean[inputs] @ encoder) - self.mean
        return (variance + bias @ bias) / len(self.mean)


def rebuild_error(model: Network, rows: Any) -> jax.Array:
    """The mean squared error of the selector's branch."""
    return eqx.filter_jit(_rebuild_error)(model, rows)


def _rebuild_error(model: Network, rows: Any) -> jax.Array:
    return jnp.mean((model.rebuild(rows) - rows) ** 2)
