"""Dense networks that see only the shown features of a row.

Every masked network is called as ``network(values, masks)`` on a batch. A mask holds 1 for
a shown feature and 0 for a hidden one; gradient estimators also pass values in between.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from suffice.neural.layers import MLP, Dense
from suffice.neural.training import Constant

_ACTIVATIONS: dict[str, Any] = {"silu": jax.nn.silu, "selu": jax.nn.selu}
# Part of the model format, as are the numbers of ``Shape``: where each kind of input is cut off.
_RAMP_LIMIT, _BOWL_LIMIT, _LINE_LIMIT = 0.5, 3, 6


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
    1 where t is 0, or 1 where the value is missing.
    """

    source: Any
    owner: Any
    shape: Any
    centre: Any
    slope: Any

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        gaps = jnp.isnan(values)
        filled = jnp.where(gaps, 0, values)
        t = (_take(filled, self.source) - self.centre) * self.slope
        limit = jnp.where(self.shape == Shape.BOWL, _BOWL_LIMIT, _LINE_LIMIT)
        limit = jnp.where(self.shape == Shape.RAMP, _RAMP_LIMIT, limit)
        cut = jnp.clip(t, -limit, limit)
        cut = jnp.where(self.shape == Shape.BOWL, (cut**2 - 1) / 2, cut)
        present = jnp.where(self.shape == Shape.CATEGORY, t == 0, cut * (self.shape != Shape.GAP))
        inputs = jnp.where(_take(gaps, self.source), self.shape == Shape.GAP, present)
        return inputs * _take(masks, self.owner)

    def roughness(self, weight: jax.Array, progress: jax.Array) -> jax.Array:
        """Penalise first-layer weights: a group lasso on ramps, and later a lasso on all.

        The second part starts late, since features that matter only together show no signal
        at first and would be removed for good.
        """
        ramps = (self.shape == Shape.RAMP) * jnp.sqrt((weight[: len(self)] ** 2).sum(axis=1) + 1e-8)
        return 0.03 * ramps.sum() + 0.007 * jnp.clip(4 * progress - 0.5, 0, 1) * abs(weight).sum()


class PixelInputs(Constant):
    """Show the pixels of flat images whose features are shown. Value i has feature ``owner[i]``."""

    owner: Any

    def __len__(self) -> int:
        return len(self.owner)

    def spread(self, masks: jax.Array) -> jax.Array:
        """Turn masks over features into masks over values."""
        return masks if masks.shape[1] == len(self) else _take(masks, self.owner)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        return values * self.spread(masks)


def _take(rows: jax.Array, columns: jax.Array) -> jax.Array:
    return rows.T.at[columns].get(mode="promise_in_bounds").T


class MaskedMLP(eqx.Module):
    """An MLP on the shown inputs and on the mask, so that hidden differs from zero."""

    inputs: Any
    mlp: MLP
    activation: str = eqx.field(static=True, default="silu")

    @classmethod
    def random(
        cls, rng: np.random.Generator, inputs: Any, n_features: int, sizes: Sequence[int]
    ) -> "MaskedMLP":
        """Draw a network with these hidden and output sizes."""
        return cls(inputs, MLP.random(rng, [len(inputs) + n_features + 1, *sizes], last_gain=0.1))

    def with_new_outputs(self, rng: np.random.Generator, count: int) -> "MaskedMLP":
        """Keep what the hidden layers have learned, and draw a new last layer."""
        *hidden, last = self.mlp.layers
        return MaskedMLP(
            self.inputs, MLP((*hidden, Dense.random(rng, len(last.weight), count, 0.1)))
        )

    def __call__(
        self, values: jax.Array, masks: jax.Array, context: jax.Array | None = None
    ) -> jax.Array:
        """``context`` is one more number a row, for networks that are told a setting."""
        extra = jnp.zeros(len(masks)) if context is None else context
        inputs = jnp.hstack([self.inputs(values, masks), masks, extra[:, None]])
        return self.mlp(inputs, _ACTIVATIONS[self.activation])


def roughness(network: Any, progress: jax.Array) -> jax.Array | float:
    """Return a table network's penalty, to be weighed by the number of rows."""
    if isinstance(network, MaskedMLP) and isinstance(network.inputs, TableInputs):
        return network.inputs.roughness(network.mlp.layers[0].weight, progress)
    return 0.0
