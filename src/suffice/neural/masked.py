"""Dense networks that see only the shown features of a row.

Every masked network is called as ``network(values, masks)`` on a batch. A mask holds 1 for
a shown feature and 0 for a hidden one; gradient estimators also pass values in between.
"""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from suffice.neural.layers import MLP, Dense
from suffice.neural.table_inputs import Shape, TableInputs
from suffice.neural.training import Constant

_ACTIVATIONS: dict[str, Any] = {"silu": jax.nn.silu, "selu": jax.nn.selu}
# Part of the model format, as are the numbers of ``Shape``: where each kind of input is cut off.
_RAMP_LIMIT, _BOWL_LIMIT, _LINE_LIMIT = 0.5, 3, 6


# ``TableInputs`` is defined without JAX, and becomes a pytree here.
jax.tree_util.register_dataclass(TableInputs)


def _expand(table: TableInputs, values: jax.Array, masks: jax.Array) -> jax.Array:
    gaps = jnp.isnan(values)
    filled = jnp.where(gaps, 0, values)
    t = (_take(filled, table.source) - table.centre) * table.slope
    limit = jnp.where(table.shape == Shape.BOWL, _BOWL_LIMIT, _LINE_LIMIT)
    limit = jnp.where(table.shape == Shape.RAMP, _RAMP_LIMIT, limit)
    cut = jnp.clip(t, -limit, limit)
    cut = jnp.where(table.shape == Shape.BOWL, (cut**2 - 1) / 2, cut)
    present = jnp.where(table.shape == Shape.CATEGORY, t == 0, cut * (table.shape != Shape.GAP))
    inputs = jnp.where(_take(gaps, table.source), table.shape == Shape.GAP, present)
    shown = inputs * _take(masks, table.owner)
    return shown if table.amplitude is None else shown * table.amplitude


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
        is_table = isinstance(self.inputs, TableInputs)
        shown = _expand(self.inputs, values, masks) if is_table else self.inputs(values, masks)
        inputs = jnp.hstack([shown, masks, extra[:, None]])
        return self.mlp(inputs, _ACTIVATIONS[self.activation])


def roughness(network: Any, progress: jax.Array) -> jax.Array | float:
    """Return a table network's penalty, to be weighed by the number of rows.

    It is a group lasso on the first-layer weights of ramps, and later a lasso on all. The second
    part starts late, since features that matter only together show no signal at first and would
    be removed for good.
    """
    if not (isinstance(network, MaskedMLP) and isinstance(network.inputs, TableInputs)):
        return 0.0
    table, weight = network.inputs, network.mlp.layers[0].weight
    ramps = (table.shape == Shape.RAMP) * jnp.sqrt((weight[: len(table)] ** 2).sum(axis=1) + 1e-8)
    return 0.03 * ramps.sum() + 0.007 * jnp.clip(4 * progress - 0.5, 0, 1) * abs(weight).sum()
