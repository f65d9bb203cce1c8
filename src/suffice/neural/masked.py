"""Dense networks that see only the shown features of a row.

Every masked network is called as ``network(values, masks)`` on a batch. A mask holds 1 for
a shown feature and 0 for a hidden one; gradient estimators also pass values in between.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.neural.backend import Constant, Module, jax, jnp, static
from suffice.neural.functions import library, selu, silu, take_columns
from suffice.neural.layers import MLP, Dense
from suffice.neural.table_inputs import Shape, TableInputs

_ACTIVATIONS = {"silu": silu, "selu": selu}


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
    """Return a table network's penalty, to be weighed by the number of rows.

    It is a group lasso on the first-layer weights of ramps, and later a lasso on all. The second
    part starts late, since features that matter only together show no signal at first and would
    be removed for good.
    """
    if not reads_table(network):
        return 0.0
    table, weight = network.inputs, network.mlp.layers[0].weight
    ramps = (table.shape == Shape.RAMP) * jnp.sqrt((weight[: len(table)] ** 2).sum(axis=1) + 1e-8)
    return 0.03 * ramps.sum() + 0.007 * jnp.clip(4 * progress - 0.5, 0, 1) * abs(weight).sum()
