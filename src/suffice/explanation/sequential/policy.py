"""The sequential policy, and the walk in which it reveals features one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from suffice.explanation.spaces.space import Masks
from suffice.neural.chunks import by_chunks, on_device
from suffice.neural.training import Constant

# Penalties are shares of the information that all features together hold.
LEAST_PENALTY, MOST_PENALTY = 0.004, 0.5
# Part of the model format: they scale a saved network's input and outputs.
_CONTEXT_SCALE, LOG_WORTH_OFFSET, _MOST_LOG_WORTH = 1.5, -3, 3


class Prices(Constant):
    """Each feature's cost, relative to the mean, and the nats that all features hold."""

    costs: Any
    information: Any


class Openings(Constant):
    """The first feature to reveal under each of some penalties."""

    penalties: Any
    features: Any

    def put_first(self, gains: jax.Array, masks: jax.Array, penalty: jax.Array) -> jax.Array:
        """Where nothing is shown, lift the opening's gain above the others, unless it is barred."""
        nearest = abs(jnp.log(penalty[:, None] / self.penalties)).argmin(axis=1)
        opens = (jnp.arange(gains.shape[1]) == self.features[nearest, None]) & (gains > -jnp.inf)
        top = gains.max(axis=1, keepdims=True)
        return jnp.where(
            opens & ~masks.any(axis=1, keepdims=True), top + 1e-3 * abs(top) + 1e-6, gains
        )


class Policy(eqx.Module):
    """Predicts the worth of revealing each feature and then carrying on, from shown values only.

    Worth is the information gained, less the penalty for the features that follow, as a share
    of the information in all features. It was trained on the penalties in ``penalty_range``.
    """

    network: Any
    prices: Prices
    openings: Openings | None = None
    penalty_range: tuple[float, float] = eqx.field(
        static=True, default=(LEAST_PENALTY, MOST_PENALTY)
    )

    def worth(self, values: jax.Array, masks: jax.Array, penalty: jax.Array) -> jax.Array:
        """Return rows x features worths. ``penalty`` has one value a row."""
        least, most = self.penalty_range
        context = jnp.log(jnp.minimum(penalty, most) / np.sqrt(least * most)) / _CONTEXT_SCALE
        outputs = self.network(values, masks.astype("float32"), context)
        return jnp.exp(jnp.minimum(outputs + LOG_WORTH_OFFSET, _MOST_LOG_WORTH))

    def gains(self, values: Any, masks: Any, allowed: Any, penalty: Any) -> jax.Array:
        """Return each feature's worth less its own price, or -inf if it cannot be revealed."""
        net = self.worth(values, masks, penalty) - penalty[:, None] * self.prices.costs
        gains = jnp.where(allowed & ~masks, net, -jnp.inf)
        return gains if self.openings is None else self.openings.put_first(gains, masks, penalty)


_gains = jax.jit(Policy.gains)


def draw_penalties(rng: np.random.Generator, count: int) -> NDArray[np.float32]:
    """Draw penalties log-uniformly over the range that a policy learns."""
    logs = rng.uniform(np.log(LEAST_PENALTY), np.log(MOST_PENALTY), count)
    return np.exp(logs).astype(np.float32)


def net_gains(
    policy: Policy, values: NDArray[Any], masks: Masks, allowed: Masks, penalty: Any
) -> NDArray[np.float32]:
    """Apply ``Policy.gains`` to any number of rows."""
    penalties = np.broadcast_to(np.float32(penalty), len(values))
    if not masks.any() and allowed.all() and np.ptp(penalties) == 0:
        # With nothing shown all rows look alike, so one answers for all.
        first = by_chunks(_gains, policy, values[:1], masks[:1], allowed[:1], penalties[:1])
        return np.broadcast_to(first, masks.shape)
    return by_chunks(_gains, policy, values, masks, allowed, penalties)


@dataclass(frozen=True)
class Paths:
    """Where a walk went: rows x steps features, -1 after the last; their gains; the last masks."""

    order: NDArray[np.intp]
    gains: NDArray[np.float32]
    masks: Masks


Rule = Callable[[int, NDArray[np.intp], NDArray[np.float32], Masks], NDArray[np.bool_]]


def while_gaining(step: int, rows: Any, gains: NDArray[np.float32], masks: Masks) -> Any:
    """The policy's own rule: carry on while the best net gain is positive."""
    return gains > 0


def to_the_end(step: int, rows: Any, gains: NDArray[np.float32], masks: Masks) -> Any:
    """Carry on while any feature is left."""
    return np.ones(len(rows), dtype=bool)


def walk(
    policy: Policy,
    values: NDArray[Any],
    start: Masks,
    allowed: Masks,
    penalty: Any,
    steps: int,
    carry_on: Rule,
) -> Paths:
    """Reveal each row's best feature, for at most ``steps`` steps and while ``carry_on`` says so.

    ``carry_on(step, rows, best gains, masks)`` is given the rows that are still walking.
    """
    count = len(values)
    policy, masks = on_device(policy), start.copy()
    order = np.full((count, steps), -1, dtype=np.intp)
    gains = np.full((count, steps), -np.inf, dtype=np.float32)
    penalties = np.broadcast_to(np.float32(penalty), count)
    rows = np.arange(count)
    for step in range(steps):
        shown = masks.take(rows, axis=0)
        net = net_gains(
            policy, values.take(rows, axis=0), shown, allowed.take(rows, axis=0), penalties[rows]
        )
        best = net.argmax(axis=1)
        gain = net[np.arange(len(rows)), best]
        going = np.isfinite(gain) & carry_on(step, rows, gain, shown)
        rows, best = rows[going], best[going]
        if len(rows) == 0:
            break
        masks[rows, best] = True
        order[rows, step], gains[rows, step] = best, gain[going]
    return Paths(order, gains, masks)


def prefixes(start: Masks, order: NDArray[np.intp], lengths: NDArray[np.integer] | int) -> Masks:
    """Return the masks after the first ``lengths`` reveals of each row."""
    masks = start.copy()
    rows, steps = np.nonzero(
        (order >= 0) & (np.arange(order.shape[1]) < np.reshape(lengths, (-1, 1)))
    )
    masks[rows, order[rows, steps]] = True
    return masks
