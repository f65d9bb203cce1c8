"""The policy's training targets: the gain of a reveal, by looking ahead or to first order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, in_steps, slopes, top_features
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.sequential.policy import (
    Policy,
    draw_penalties,
    net_gains,
)
from suffice.explanation.sequential.walk import (
    prefixes,
    to_the_end,
    walk,
)
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.encoded import EncodedSpace
from suffice.labelled.spaces.space import Masks
from suffice.neural.backend import jax, jnp
from suffice.neural.dense import roughness
from suffice.neural.inference import compiled_outputs

_BATCH = 256
_PATHS, _STATES_A_PATH, _TRIED_FEATURES, _REPLAYED_ROUNDS = 1024, 2, 12, 16
# A path goes on for this many reveals that do not pay, so that the policy learns where to stop.
_WASTED_REVEALS = 2
_EXPLORING_SHARE, _FOLLOWING_FEATURES = 0.5, 64

Arrays = tuple[NDArray[Any], ...]


@dataclass
class PolicyTargets:
    """Draws a round's batches of values, masks, penalties, gains, and which gains are known."""

    setup: TrainingSetup
    predictor: Predictor
    constraints: MaskConstraints
    depth: int
    rng: np.random.Generator

    @property
    def batch(self) -> int:
        """The states of a training step."""
        return _BATCH // 2 if self.setup.few_rows else _BATCH

    def _drawn(self, count: int) -> tuple[Rows, NDArray[np.float32], Masks, Masks]:
        """Draw rows, each with its own penalty, its first mask and the features that it may add."""
        rows = self.setup.train[self.setup.train.draw(self.rng, count)]
        limits = self.constraints.start(rows.available), self.constraints.allowed(rows.available)
        return rows, draw_penalties(self.rng, count), *limits


def _errors(policy: Policy, batch: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Return the errors of the known gains, their number, and the largest, for each state."""
    values, masks, penalty, targets, known = batch
    expected = jnp.where(known, policy.expected_gain(values, masks, penalty), 0)
    count = jnp.maximum(known.sum(axis=1), 1)
    return expected - targets * known, count, jax.lax.stop_gradient(expected.max(axis=1))


@dataclass
class LookAheadTargets(PolicyTargets):
    """Q-learning: a reveal gains what it tells, plus the best net gain of the next state.

    The second term finds features that matter only together. Recent rounds are replayed.
    """

    recent: list[Arrays] = field(default_factory=list)

    def steps(self) -> int:
        """Trying reveals is costly, so only a large table, with more to learn, gets many."""
        return min(max(len(self.setup.train) // 5, 2000), 4000)

    @property
    def discount(self) -> float:
        """How much the gains after a reveal count, beside its own.

        With no discount a useless reveal would cost only its price, which errors in the gains can
        outweigh. Those errors shrink with the root of the rows that each feature has.
        """
        errors = (self.setup.features_in_play / len(self.setup.train)) ** 0.5
        return float(np.clip(1 - 3 * errors, 0.4, 0.95))

    @staticmethod
    def loss(policy: Policy, batch: Any, state: None, progress: Any) -> Any:
        """Weigh errors in the differences among a state's features above errors in their mean.

        All of a state's features were tried on one row, so the differences are far less noisy.
        Noise also grows with the gain, and it is small gains that decide where rows stop.
        """
        errors, count, largest = _errors(policy, batch)
        common = errors.sum(axis=1) / count
        loss = ((errors**2).sum(axis=1) / count - 0.9 * common**2) / (largest + 0.02) ** 2
        return loss.mean() + 0.005 * roughness(policy.network, progress), state

    def draw(self, policy: Policy) -> Arrays:
        """Add a round of new states to the recent ones, and sample batches from them all."""
        rows, masks, penalty = self._states(policy)
        examples = (rows.values, masks, penalty, *self._try(policy, rows, masks, penalty))
        self.recent = [*self.recent, examples][-_REPLAYED_ROUNDS:]
        arrays = [np.concatenate(parts) for parts in zip(*self.recent, strict=True)]
        chosen = self.rng.integers(len(arrays[0]), size=ROUND_STEPS * self.batch)
        return in_steps(*(array.take(chosen, axis=0) for array in arrays))

    def _states(self, policy: Policy) -> tuple[Rows, Masks, NDArray[np.float32]]:
        """Draw states from the policy's own paths, up to a little past where it stops.

        Some paths begin with a few random features, so that the policy also learns the gain of
        the states that it does not yet choose.
        """
        is_encoded = isinstance(self.setup.space, EncodedSpace)  # Its policy has few inputs.
        count = _PATHS // 4 if self.setup.few_rows or is_encoded else _PATHS
        rows, penalty, start, allowed = self._drawn(count)
        sizes = (self.depth ** self.rng.random(count) ** 2).astype(int)
        sizes[self.rng.random(count) > _EXPLORING_SHARE] = 0
        start |= top_features(self._sampling_keys(start), allowed, sizes)
        wasted = np.zeros(count, np.intp)

        def a_little_longer(step: int, rows: Any, gains: Any, masks: Masks) -> Masks:
            wasted[rows] += gains <= 0
            return wasted[rows] <= _WASTED_REVEALS

        paths = walk(
            policy.compiled_gains(rows.values, penalty),
            start,
            self.constraints,
            self.depth,
            a_little_longer,
        )
        row = np.tile(np.arange(count), _STATES_A_PATH)
        lengths = self.rng.integers(np.minimum((paths.order >= 0).sum(axis=1) + 1, self.depth)[row])
        return rows[row], prefixes(start[row], paths.order[row], lengths), penalty[row]

    def _sampling_keys(self, masks: Masks) -> NDArray[np.float32]:
        """Score each row's features, so that the top ones are a sample weighted by salience."""
        salience = self.setup.salience
        waits = self.rng.standard_exponential(masks.shape, np.float32)
        return -waits if salience is None else -waits / salience

    def _try(
        self, policy: Policy, rows: Rows, masks: Masks, penalty: NDArray[np.float32]
    ) -> Arrays:
        allowed = self.constraints.allowed(rows.available)
        tried = self.constraints.choices(masks)
        if masks.shape[1] > _TRIED_FEATURES:
            gains = net_gains(policy, rows.values, masks, tried, penalty)
            most_promising = top_features(gains, tried, _TRIED_FEATURES // 3)
            tried = top_features(
                np.where(most_promising, np.inf, self._sampling_keys(masks)), tried, _TRIED_FEATURES
            )
        row, feature = np.nonzero(tried)
        values, first = rows.values[row], masks[row]
        first[np.arange(len(row)), feature] = True
        before = compiled_outputs(self.predictor, rows.values, masks)[row]
        after, unit = (
            compiled_outputs(self.predictor, values, first),
            np.asarray(policy.prices.information),
        )
        # The largest of many noisy gains is too large, and would grow from round to round. So it
        # is taken among features that are often tried, and held to what is left to learn.
        if masks.shape[1] > _FOLLOWING_FEATURES:
            allowed = top_features(self._sampling_keys(masks), allowed, _FOLLOWING_FEATURES)
        choices = allowed[row] & self.constraints.choices(first)
        following = net_gains(policy, values, first, choices, penalty[row]).max(axis=1)
        following = following.clip(0, np.maximum(self.setup.uncertainty(after) / unit, 0))
        targets = np.zeros(masks.shape, np.float32)
        targets[row, feature] = (
            self.setup.information(after, before) / unit + self.discount * following
        )
        return targets, tried


class FirstOrderTargets(PolicyTargets):
    """For many features: estimate every reveal of a state from one backward pass.

    The gain is the rise in the probability of the row's label, with its log odds taken to be
    linear in the mask. There is no looking ahead.
    """

    def steps(self) -> int:
        """The most steps that pay."""
        return 4000

    @staticmethod
    def loss(policy: Policy, batch: Any, state: None, progress: Any) -> Any:
        """Regress on the gains, weighing down the states where they are large and noisy."""
        errors, count, largest = _errors(policy, batch)
        return ((errors**2).sum(axis=1) / count / (largest + 0.01)).mean(), state

    def draw(self, policy: Policy) -> Arrays:
        """Take many states from each of a few paths."""
        rows, penalty, start, allowed = self._drawn(256 if self.setup.few_rows else 512)
        paths = walk(
            policy.compiled_gains(rows.values, penalty),
            start,
            self.constraints,
            self.depth,
            to_the_end,
        )
        row = self.rng.permutation(ROUND_STEPS * self.batch) % len(rows)
        rows, lengths = rows[row], (self.depth * self.rng.random(len(row)) ** 1.5).astype(int)
        masks = prefixes(start[row], paths.order[row], lengths)
        shares = rows.labels * np.exp(compiled_outputs(self.predictor, rows.values, masks))
        total = shares.sum(axis=1, keepdims=True) + 1e-30
        chance = total.clip(1e-4, 1 - 1e-4)
        rises = slopes(self.predictor, rows.values, masks, shares / total / (1 - chance))
        targets = (expit(logit(chance) + rises) - chance) / np.asarray(policy.prices.information)
        return in_steps(rows.values, masks, penalty[row], targets, allowed[row] & ~masks)
