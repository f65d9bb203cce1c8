"""Dense networks that see only the shown features of a row, and the inputs that they make.

Weights are drawn with NumPy, because JAX would compile a sampler for each new shape.

Every masked network is called as ``network(values, masks)`` on a batch. A mask holds 1 for
a shown feature and 0 for a hidden one; gradient estimators also pass values in between.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.neural.backend import (
    Constant,
    Module,
    jax,
    jnp,
    library,
    selu,
    silu,
    static,
    take_columns,
)

# Part of the model format, as are the numbers of ``Shape``: where each kind of input is cut off.
_RAMP_LIMIT, _BOWL_LIMIT, _LINE_LIMIT = 0.5, 3, 6
_ACTIVATIONS = {"silu": silu, "selu": selu}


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


class Shape(IntEnum):
    """How an input responds to its column's value."""

    LINE = 0
    BOWL = 1
    RAMP = 2
    CATEGORY = 3
    GAP = 4


class TableInputs(Constant):
    """Expand each column into inputs that depend on its own value alone.

    Input i reads column ``source[i]``, which belongs to feature ``owner[i]``. With
    t = (value - centre) * slope, its ``shape`` makes it t, a parabola in t, t cut off at ±0.5,
    1 where t is 0, or 1 where the value is missing. It is then multiplied by ``amplitude[i]``, if
    there is one: a network is slow to learn from a faint input, and pays more for using it.
    """

    source: Any
    owner: Any
    shape: Any
    centre: Any
    slope: Any
    amplitude: Any = None

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, values: Any, masks: Any = None) -> Any:
        """Return rows x inputs, with 0 for those of the features that ``masks`` hides."""
        xp, (limit, is_bowl, is_category, is_gap) = library(values), self._kinds
        gaps = xp.isnan(values)
        t = (take_columns(xp.where(gaps, 0, values), self.source) - self.centre) * self.slope
        cut = xp.minimum(xp.maximum(t, -limit), limit)
        cut = xp.where(is_bowl, (cut**2 - 1) / 2, cut)
        present = xp.where(is_category, t == 0, cut * ~is_gap)
        inputs = xp.where(take_columns(gaps, self.source), is_gap, present)
        shown = inputs if masks is None else inputs * take_columns(masks, self.owner)
        return shown if self.amplitude is None else shown * self.amplitude

    @cached_property
    def _kinds(self) -> tuple[Any, ...]:
        xp, shape = library(self.shape), self.shape
        limit = xp.where(shape == Shape.BOWL, _BOWL_LIMIT, _LINE_LIMIT)
        limit = xp.where(shape == Shape.RAMP, _RAMP_LIMIT, limit)
        return limit, shape == Shape.BOWL, shape == Shape.CATEGORY, shape == Shape.GAP


class PixelInputs(Constant):
    """Show the pixels of flat images whose features are shown. Value i has feature ``owner[i]``."""

    owner: Any

    def __len__(self) -> int:
        return len(self.owner)

    def spread(self, masks: jax.Array) -> jax.Array:
        """Turn masks over features into masks over values."""
        return masks if masks.shape[1] == len(self) else take_columns(masks, self.owner)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        return values * self.spread(masks)


class MaskedMLP(Module):
    """An MLP on the shown inputs and on the mask, so that hidden differs from zero."""

    inputs: Any
    mlp: MLP
    activation: str = static(default="silu")

    @classmethod
    def random(
        cls, rng: np.random.Generator, inputs: Any, n_features: int, sizes: Sequence[int]
    ) -> MaskedMLP:
        """Draw a network with these hidden and output sizes."""
        return cls(inputs, MLP.random(rng, [len(inputs) + n_features + 1, *sizes], last_gain=0.1))

    def with_new_outputs(self, rng: np.random.Generator, count: int) -> MaskedMLP:
        """Keep what the hidden layers have learned, and draw a new last layer."""
        *hidden, last = self.mlp.layers
        return MaskedMLP(
            self.inputs, MLP((*hidden, Dense.random(rng, len(last.weight), count, 0.1)))
        )

    def __call__(self, values: Any, masks: Any, context: Any = None) -> Any:
        """``context`` is one more number a row, for networks that are told a setting."""
        xp = library(values)
        extra = xp.zeros(len(masks)) if context is None else context
        inputs = xp.hstack([self.inputs(values, masks), masks, extra[:, None]])
        return self.after_first(self.mlp.layers[0](inputs))

    def after_first(self, sums: Any) -> Any:
        """Go on from the outputs of the first layer."""
        return self.mlp.after_first(sums, _ACTIVATIONS[self.activation])


def reads_table(network: Any) -> bool:
    """Whether this is a network on a table's columns."""
    return isinstance(network, MaskedMLP) and isinstance(network.inputs, TableInputs)


def roughness(network: Any, progress: jax.Array) -> jax.Array | float:
    """Return a network's penalty, to be weighed by the number of rows.

    For a table it is a group lasso on the first-layer weights of ramps, and later a lasso on all.
    The second part starts late, since features that matter only together show no signal at first
    and would be removed for good.
    """
    if isinstance(network, MaskedMLP) and hasattr(network.inputs, "roughness"):
        return network.inputs.roughness() + 0.03 * sum(
            (d.weight**2).sum() for d in network.mlp.layers
        )
    if not reads_table(network):
        return 0.0
    table, weight = network.inputs, network.mlp.layers[0].weight
    ramps = (table.shape == Shape.RAMP) * jnp.sqrt((weight[: len(table)] ** 2).sum(axis=1) + 1e-8)
    return 0.03 * ramps.sum() + 0.007 * jnp.clip(4 * progress - 0.5, 0, 1) * abs(weight).sum()
