"""REBAR (Tucker et al., 2017): an unbiased gradient of E[h(s)] for s ~ Bernoulli(p).

With u and v uniform, and σ the logistic function:

    z = logit p + logit u,   s = [z > 0]
    v′ = v·(1 − p) if s = 0, else v·p + 1 − p,   z̃ = logit p + logit v′
    gradient = [h(s) − h(σ(z̃/τ))]·∇log P(s | p) + ∇h(σ(z/τ)) − ∇h(σ(z̃/τ))
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from suffice.neural.backend import jax

TEMPERATURE = 0.1


def draw_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Draw logistic noise, which is logit u for a uniform u."""
    uniform = rng.random(shape, np.float32) * np.float32(1 - 2e-6) + np.float32(1e-6)
    return np.log(uniform / (1 - uniform))


def log_probability(logits: jax.Array, masks: jax.Array) -> jax.Array:
    """Return log P(mask | logits) for each row."""
    return (masks * logits - jax.nn.softplus(logits)).sum(axis=-1)


def rebar_surrogate(
    h: Callable[[jax.Array], jax.Array], logits: jax.Array, logit_u: jax.Array, logit_v: jax.Array
) -> jax.Array:
    """Return one number a row, whose gradient in ``logits`` is the REBAR estimate.

    ``h`` maps rows x features masks, relaxed ones too, to one reward a row.
    """
    z = logits + logit_u
    masks = (z > 0).astype(logits.dtype)
    # z̃ in closed form, which stays exact where p rounds to 0 or 1. The gradient passes
    # through v′ as well; stopping it there would bias the estimate.
    sign = 2 * masks - 1
    z_given_mask = sign * jax.nn.softplus(sign * logit_v + jax.nn.softplus(sign * logits))
    relaxed = h(jax.nn.sigmoid(z / TEMPERATURE))
    control = h(jax.nn.sigmoid(z_given_mask / TEMPERATURE))
    advantage = jax.lax.stop_gradient(h(masks) - control)
    return advantage * log_probability(logits, masks) + relaxed - control
