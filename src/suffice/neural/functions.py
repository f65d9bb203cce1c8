"""The few functions that NumPy and JAX spell differently, for arrays of either library.

With these and ``library``, a network's forward pass is written once. JAX runs it for training, and
NumPy for a fitted table model.
"""

from typing import Any

import numpy as np

from suffice.neural.backend import jax, jnp

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
# Its exponential still fits in a float32.
_MOST_EXPONENT = 80


def library(array: Any) -> Any:
    """Return ``numpy`` for a NumPy array, and else ``jax.numpy``."""
    return np if isinstance(array, np.ndarray) else jnp


def silu(x: Any) -> Any:
    """x times its sigmoid."""
    if library(x) is jnp:
        return jax.nn.silu(x)
    result = np.minimum(-x, _MOST_EXPONENT)
    np.exp(result, out=result)  # Without AVX-512, this takes half as long as tanh.
    result += 1
    return np.divide(x, result, out=result)


def selu(x: Any) -> Any:
    """The scaled exponential linear unit."""
    if library(x) is jnp:
        return jax.nn.selu(x)
    return _SELU_SCALE * np.where(x > 0, x, _SELU_ALPHA * np.expm1(np.minimum(x, 0)))


def log_softmax(x: Any) -> Any:
    """Normalise log weights along the last axis."""
    if library(x) is jnp:
        return jax.nn.log_softmax(x)
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def take_columns(rows: Any, columns: Any) -> Any:
    """Return ``rows[:, columns]``."""
    if library(rows) is jnp:
        return rows.T.at[columns].get(mode="promise_in_bounds").T
    return rows.take(columns, axis=1)


def sum_columns(rows: Any, owner: Any, count: int) -> Any:
    """Add up the columns that have the same ``owner``, of which there are ``count``."""
    if library(rows) is jnp:
        return jax.ops.segment_sum(rows.T, owner, count).T
    sums = np.zeros((count, len(rows)), rows.dtype)
    np.add.at(sums, owner, rows.T)
    return sums.T
