"""The sequential policy: what revealing each feature would gain, given the values shown."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.sequential.walk import GainsOf
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.backend import Constant, Module, library, static
from suffice.neural.dense import reads_table
from suffice.neural.inference import by_chunks, numpy_outputs, on_device, reader
from suffice.support.arrays import Index

# Penalties are shares of the information that all features together hold.
LEAST_PENALTY, MOST_PENALTY = 0.004, 0.5
# Part of the model format: they scale a saved network's input and outputs.
_CONTEXT_SCALE, LOG_GAIN_OFFSET, _MOST_LOG_GAIN = 1.5, -3, 3


class Prices(Constant):
    """Each feature's cost, relative to the mean, and the nats that all features hold."""

    costs: Any
    information: Any


class Openings(Constant):
    """The first feature to reveal under each of some penalties."""

    penalties: Any
    features: Any

    def put_first(self, gains: Any, masks: Any, penalty: Any) -> Any:
        """Where nothing is shown, lift the opening's gain above the others, unless it is barred."""
        xp = library(gains)
        nearest = abs(xp.log(penalty[:, None] / self.penalties)).argmin(axis=1)
        opens = (xp.arange(gains.shape[1]) == self.features[nearest, None]) & (gains > -xp.inf)
        top = gains.max(axis=1, keepdims=True, initial=-1e30)
        return xp.where(
            opens & ~masks.any(axis=1, keepdims=True), top + 1e-3 * abs(top) + 1e-6, gains
        )


class Policy(Module):
    """Predicts the gain from revealing each feature and then carrying on, from shown values only.

    The expected gain is the information gained, less the penalty for the features that follow, as
    a share of the information in all features. It was trained on the penalties in
    ``penalty_range``.
    """

    network: Any
    prices: Prices
    openings: Openings | None = None
    penalty_range: tuple[float, float] = static(default=(LEAST_PENALTY, MOST_PENALTY))

    def context(self, penalty: Any) -> Any:
        """Turn each row's penalty into the number that the network is told."""
        xp, (least, most) = library(penalty), self.penalty_range
        return xp.log(xp.minimum(penalty, most) / math.sqrt(least * most)) / _CONTEXT_SCALE

    def expected_gain(self, values: Any, masks: Any, penalty: Any) -> Any:
        """Return rows x features expected gains. ``penalty`` has one value a row."""
        return _expected_gain(self.network(values, masks.astype("float32"), self.context(penalty)))

    def gains(self, values: Any, masks: Any, choices: Any, penalty: Any) -> Any:
        """Return each feature's expected gain less its own price, or -inf outside ``choices``."""
        return self._opened(
            self._net(self.expected_gain(values, masks, penalty), choices, penalty), masks, penalty
        )

    def fitted_gains(self, space: Space, values: NDArray[Any], penalty: float) -> GainsOf:
        """Follow the gains of some rows as their features are revealed, once training is over."""
        follow = self.gains_in_numpy if isinstance(space, TableSpace) else self.compiled_gains
        return follow(values, penalty)

    def gains_in_numpy(self, values: NDArray[np.float32], penalty: float) -> GainsOf:
        """Follow the gains of a table's rows, without JAX."""
        price, read = np.array([penalty], np.float32), None
        if reads_table(self.network):
            read = reader(self.network, values, float(self.context(price)[0]))

        def gains_of(rows: Index, masks: Masks, choices: Masks) -> NDArray[np.float32]:
            begun = masks.any(axis=1)
            # With nothing shown all rows look alike, so one answers for all.
            some = slice(None if begun.any() else 1)
            if read is None:
                outputs = numpy_outputs(self.network, values[rows[some]], masks[some])
            else:
                outputs = read(rows[some], masks[some])
            gains = self._net(_expected_gain(outputs), choices[some], price)
            if begun.all():
                return gains
            return np.broadcast_to(self._opened(gains, masks[some], price), masks.shape)

        return gains_of

    def compiled_gains(self, values: NDArray[Any], penalty: Any) -> GainsOf:
        """Do the same with JAX, for any kind of rows. Each may have its own penalty."""
        policy, penalties = on_device(self), np.broadcast_to(np.float32(penalty), len(values))
        return lambda rows, masks, choices: net_gains(
            policy, values.take(rows, axis=0), masks, choices, penalties[rows]
        )

    def _net(self, expected: Any, choices: Any, penalty: Any) -> Any:
        return library(expected).where(
            choices, expected - penalty[:, None] * self.prices.costs, -np.inf
        )

    def _opened(self, gains: Any, masks: Any, penalty: Any) -> Any:
        return gains if self.openings is None else self.openings.put_first(gains, masks, penalty)


def _expected_gain(outputs: Any) -> Any:
    xp = library(outputs)
    return xp.exp(xp.minimum(outputs + LOG_GAIN_OFFSET, _MOST_LOG_GAIN))


def draw_penalties(rng: np.random.Generator, count: int) -> NDArray[np.float32]:
    """Draw penalties log-uniformly over the range that a policy learns."""
    logs = rng.uniform(np.log(LEAST_PENALTY), np.log(MOST_PENALTY), count)
    return np.exp(logs).astype(np.float32)


def net_gains(
    policy: Policy, values: NDArray[Any], masks: Masks, choices: Masks, penalty: Any
) -> NDArray[np.float32]:
    """Apply ``Policy.gains`` to any number of rows, with JAX."""
    penalties = np.broadcast_to(np.float32(penalty), len(values))
    if not masks.any() and choices.all() and np.ptp(penalties) == 0:
        first = by_chunks(Policy.gains, policy, values[:1], masks[:1], choices[:1], penalties[:1])
        return np.broadcast_to(first, masks.shape)
    return by_chunks(Policy.gains, policy, values, masks, choices, penalties)
