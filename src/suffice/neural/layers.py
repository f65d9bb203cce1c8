"""Dense layers that hold nothing but arrays, and act on the last axis of any input.

Weights are drawn with NumPy, because JAX would compile a sampler for each new shape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.neural.backend import Module
from suffice.neural.functions import silu


class Dense(Module):
    """``x @ weight + bias``."""

    weight: Any
    bias: Any

    @classmethod
    def random(cls, rng: np.random.Generator, n_in: int, n_out: int, gain: float = 1) -> Dense:
        """Draw Glorot normal weights, times ``gain``, with zero biases."""
        weight = rng.normal(0, gain * np.sqrt(2 / (n_in + n_out)), (n_in, n_out))
        return cls(weight.astype(np.float32), np.zeros(n_out, np.float32))

    def __call__(self, x: Any) -> Any:
        return x @ self.weight + self.bias


class MLP(Module):
    """Dense layers with an activation between each two."""

    layers: tuple[Dense, ...]

    @classmethod
    def random(cls, rng: np.random.Generator, sizes: Sequence[int], last_gain: float = 1) -> MLP:
        """Draw layers from ``sizes[0]`` inputs to ``sizes[-1]`` outputs."""
        gains = [1.0] * (len(sizes) - 2) + [last_gain]
        pairs = zip(pairwise(sizes), gains, strict=True)
        return cls(tuple(Dense.random(rng, *shape, gain) for shape, gain in pairs))

    def __call__(self, x: Any, activation: Callable[[Any], Any] = silu) -> Any:
        return self.after_first(self.layers[0](x), activation)

    def after_first(self, x: Any, activation: Callable[[Any], Any] = silu) -> Any:
        """Go on from the outputs of the first layer."""
        for layer in self.layers[1:]:
            x = layer(activation(x))
        return x
