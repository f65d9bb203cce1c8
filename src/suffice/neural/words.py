"""Networks on sentences, given as word numbers that are 0 beyond the last word."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.neural.backend import Module, jax, jnp
from suffice.neural.dense import MLP, Dense

_WIDTH = 8
# Part of the model format: they bring a saved network's inputs near unit size.
_LOG_COUNT_CENTRE, _SUM_SCALE = 2, 4


def _embeddings(rng: np.random.Generator, n_words: int) -> Any:
    return rng.normal(0, 0.01, (n_words, _WIDTH)).astype(np.float32)


def _look_up(embeddings: Any, words: jax.Array) -> jax.Array:
    return jnp.asarray(embeddings).at[words].get(mode="promise_in_bounds")


class BagOfWords(Module):
    """Sum the embeddings of the shown words.

    Of the hidden words it learns only how many there are. It sees no word's position.
    """

    embeddings: Any
    linear: Dense
    mlp: MLP

    @classmethod
    def random(cls, rng: np.random.Generator, n_words: int, n_out: int) -> BagOfWords:
        """Draw a network for a vocabulary of ``n_words``."""
        mlp = MLP.random(rng, [_WIDTH + 2, 16, n_out], last_gain=0.1)
        return cls(_embeddings(rng, n_words), Dense.random(rng, _WIDTH, n_out), mlp)

    def __call__(self, words: jax.Array, masks: jax.Array) -> jax.Array:
        shown = masks * (words > 0)
        total = (_look_up(self.embeddings, words) * shown[..., None]).sum(axis=1)
        counts = jnp.stack([shown.sum(axis=1), (words > 0).sum(axis=1)], axis=1)
        return self.linear(total) + self.mlp(
            jnp.hstack([total, jnp.log1p(counts) - _LOG_COUNT_CENTRE])
        )


class WordScorer(Module):
    """Score each word of a sentence from its embedding and the sum of the shown words' ones."""

    embeddings: Any
    mlp: MLP

    @classmethod
    def from_embeddings(cls, rng: np.random.Generator, embeddings: Any) -> WordScorer:
        """Start from what a predictor has learned of each word."""
        scaled = np.asarray(embeddings) / np.std(embeddings)
        return cls(scaled, MLP.random(rng, [2 * _WIDTH, 16, 1], last_gain=0.1))

    def __call__(self, words: jax.Array, masks: jax.Array) -> jax.Array:
        each = _look_up(self.embeddings, words)
        whole = (each * (masks * (words > 0))[..., None]).sum(axis=1, keepdims=True) / _SUM_SCALE
        both = jnp.concatenate([each, jnp.broadcast_to(whole, each.shape)], axis=-1)
        return self.mlp(both)[..., 0]
