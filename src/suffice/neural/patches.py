"""Networks on the vectors that an encoder has made of an image's patches, laid end to end."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.neural.backend import Constant, Module, jax, jnp
from suffice.neural.dense import MLP, Dense, MaskedMLP

_WIDTH = 32


class PatchPool(Module):
    """The inputs of a ``MaskedMLP``: a weighted sum of the shown patches' embeddings.

    The first output of ``embed`` sets a patch's weight, so that background can count for little.
    ``places`` scales the other outputs for each position.
    """

    embed: Dense
    places: Any

    @classmethod
    def random(cls, rng: np.random.Generator, n_patches: int, n_values: int) -> PatchPool:
        """Draw a pool for patches of ``n_values`` each, which starts alike at every position."""
        places = np.zeros((n_patches, _WIDTH), np.float32)
        return cls(Dense.random(rng, n_values, _WIDTH + 1, gain=0.3), places)

    def __len__(self) -> int:
        return _WIDTH

    def each(self, values: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return each patch's weight, which is 0 if it is hidden, and its embedding."""
        outputs = self.embed(values.reshape(*masks.shape, -1))
        return 2 * jax.nn.sigmoid(outputs[..., 0]) * masks, outputs[..., 1:] * (1 + self.places)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        weights, embeddings = self.each(values, masks)
        # Patches of one image repeat each other, so their evidence grows slower than their number.
        total = (weights[..., None] * embeddings).sum(axis=1)
        return total / jnp.sqrt(1 + weights.sum(axis=1, keepdims=True))

    def roughness(self) -> jax.Array:
        """An L2 penalty, since a vector has about as many values as a small set has images."""
        return 3 * (self.embed.weight**2).sum() + 0.01 * (self.places**2).sum()


class Evidence(Constant):
    """The inputs of a policy: a trained ``network``'s outputs, and the weights in its pool.

    From the vectors themselves, a policy would learn each training image's best patches by heart.
    """

    network: MaskedMLP

    def __len__(self) -> int:
        return len(self.network.mlp.layers[-1].bias) + len(self.network.inputs.places)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        weights, _ = self.network.inputs.each(values, masks)
        return jnp.hstack([self.network(values, masks), weights - masks])


class PatchScorer(Module):
    """Score each patch from its own embedding and the pool of all, for a one-pass explainer."""

    pool: PatchPool
    mlp: MLP
    by_place: Any

    @classmethod
    def from_pool(cls, rng: np.random.Generator, pool: PatchPool) -> PatchScorer:
        """Start from what a predictor has learned of the patches."""
        mlp = MLP.random(rng, [2 * _WIDTH + 1, _WIDTH, 1], last_gain=0.1)
        return cls(pool, mlp, np.zeros(len(pool.places), np.float32))

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        weights, embeddings = self.pool.each(values, masks)
        whole = jnp.broadcast_to(self.pool(values, masks)[:, None], embeddings.shape)
        inputs = jnp.concatenate([weights[..., None], embeddings * masks[..., None], whole], axis=2)
        return self.mlp(inputs)[..., 0] + self.by_place
