"""The policy's training targets: the worth of a reveal, by roll-outs or to first order."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, divergence, in_steps, outputs, slopes
from suffice.explanation.evaluator.random_masks import masks_of_size, top_features
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import ROUND_STEPS
from suffice.explanation.sequential.policy import (
    Paths,
    Policy,
    draw_penalties,
    net_gains,
    prefixes,
    to_the_end,
    walk,
    while_gaining,
)
from suffice.explanation.spaces.space import Masks
from suffice.neural.masked import roughness

_BATCH = 256
_LOOK_AHEAD = 3
_LONGEST_PATH = 16
_TRIED_FEATURES = 12
_REPLAYED_ROUNDS = 16

Arrays = tuple[NDArray[Any], ...]


@dataclass
class PolicyTargets:
    """Draws a round's batches of values, masks, penalties, worths, and which worths are known."""

    rows: Rows
    predictor: Predictor
    constraints: MaskConstraints
    depth: int
    rng: np.random.Generator

    def _walked(
        self, policy: Policy, count: int, steps: int
    ) -> tuple[Rows, NDArray[np.float32], Paths]:
        """Draw rows, each with its own penalty, and follow the policy on them."""
        rows = self.rows[self.rows.draw(self.rng, count)]
        penalty = draw_penalties(self.rng, count)
        start, allowed = (
            self.constraints.start(rows.available),
            self.constraints.allowed(rows.available),
        )
        return (
            rows,
            penalty,
            walk(policy, rows.values, start, allowed, penalty, steps, to_the_end),
        )


def _errors(policy: Policy, batch: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Return the errors of the known worths, their number, and the largest, for each state."""
    values, masks, penalty, targets, known = batch
    worth = jnp.where(known, policy.worth(values, masks, penalty), 0)
    count = jnp.maximum(known.sum(axis=1), 1)
    return worth - targets * known, count, jax.lax.stop_gradient(worth.max(axis=1))


@dataclass
class RollOutTargets(PolicyTargets):
    """Reveal a feature, follow the policy for a few steps, and see what was learned.

    Looking ahead finds features that matter only together. Recent rounds are replayed.
    """

    recent: list[Arrays] = field(default_factory=list)

    def steps(self) -> int:
        """Roll-outs are costly, so only a large table, with more to learn, gets many."""
        return min(max(len(self.rows) // 5, 2000), 4000)

    @staticmethod
    def loss(policy: Policy, batch: Any, state: None, progress: Any) -> Any:
        """Weigh errors in the differences among a state's features above errors in their mean.

        All of a state's features were tried on one row, so the differences are far less noisy.
        Noise also grows with the worth, and it is small worths that decide where rows stop.
        """
        errors, count, largest = _errors(policy, batch)
        common = errors.sum(axis=1) / count
        loss = ((errors**2).sum(axis=1) / count - 0.9 * common**2) / (largest + 0.1) ** 2
        return loss.mean() + 0.005 * roughness(policy.network, progress), state

    def draw(self, policy: Policy, progress: float) -> Arrays:
        """Add a round of new states to the recent ones, and sample batches from them all."""
        count = 2048 if len(self.rows) > 12_000 else 1024
        rows, penalty, paths = self._walked(policy, count, min(self.depth, _LONGEST_PATH))
        masks = self._states(rows, paths)
        examples = (rows.values, masks, penalty, *self._try(policy, rows, masks, penalty))
        self.recent = [*self.recent, examples][-_REPLAYED_ROUNDS:]
        arrays = [np.concatenate(parts) for parts in zip(*self.recent, strict=True)]
        chosen = self.rng.integers(len(arrays[0]), size=ROUND_STEPS * _BATCH)
        return in_steps(*(array.take(chosen, axis=0) for array in arrays))

    def _states(self, rows: Rows, paths: Paths) -> Masks:
        """Most states lie on the policy's own paths, up to a little past where it stops."""
        start, allowed = (
            self.constraints.start(rows.available),
            self.constraints.allowed(rows.available),
        )
        stops = np.cumprod(paths.gains > 0, axis=1).sum(axis=1)
        masks = prefixes(start, paths.order, self.rng.integers(np.minimum(stops + 3, self.depth)))
        off_path = self.rng.random(len(rows)) < 0.3
        sizes = (self.depth * self.rng.random(off_path.sum()) ** 1.5).astype(int)
        masks[off_path] = start[off_path] | masks_of_size(self.rng, allowed[off_path], sizes)
        return masks

    def _try(
        self, policy: Policy, rows: Rows, masks: Masks, penalty: NDArray[np.float32]
    ) -> Arrays:
        allowed = self.constraints.allowed(rows.available)
        tried = allowed & ~masks
        if masks.shape[1] > _TRIED_FEATURES:
            gains = net_gains(policy, rows.values, masks, allowed, penalty)
            most_promising = top_features(gains, tried, _TRIED_FEATURES // 3)
            tried = top_features(
                self.rng.random(masks.shape) + most_promising, tried, _TRIED_FEATURES
            )
        row, feature = np.nonzero(tried)
        values, first = rows.values[row], masks[row]
        first[np.arange(len(row)), feature] = True
        steps = min(_LOOK_AHEAD, self.depth - 1)
        last = walk(policy, values, first, allowed[row], penalty[row], steps, while_gaining).masks
        before = outputs(self.predictor, rows.values, masks)[row]
        learned = divergence(outputs(self.predictor, values, last), before)
        paid = penalty[row] * ((last & ~first) @ self.constraints.relative_costs)
        worths = np.zeros(masks.shape, np.float32)
        worths[row, feature] = learned / np.asarray(policy.prices.information) - paid
        return worths, tried


class FirstOrderTargets(PolicyTargets):
    """For many features: estimate every reveal of a state from one backward pass.

    The worth is the rise in the probability of the row's label, with its log odds taken to be
    linear in the mask. There is no looking ahead.
    """

    def steps(self) -> int:
        """The most steps that are worth taking."""
        return 4000

    @staticmethod
    def loss(policy: Policy, batch: Any, state: None, progress: Any) -> Any:
        """Regress on the worths, weighing down the states where they are large and noisy."""
        errors, count, largest = _errors(policy, batch)
        return ((errors**2).sum(axis=1) / count / (largest + 0.01)).mean(), state

    def draw(self, policy: Policy, progress: float) -> Arrays:
        """Take many states from each of a few paths."""
        rows, penalty, paths = self._walked(policy, 512, self.depth)
        row = self.rng.permutation(ROUND_STEPS * _BATCH) % len(rows)
        rows, lengths = rows[row], (self.depth * self.rng.random(len(row)) ** 1.5).astype(int)
        masks = prefixes(self.constraints.start(rows.available), paths.order[row], lengths)
        shares = rows.labels * np.exp(outputs(self.predictor, rows.values, masks))
        total = shares.sum(axis=1, keepdims=True) + 1e-30
        chance = total.clip(1e-4, 1 - 1e-4)
        rises = slopes(self.predictor, rows.values, masks, shares / total / (1 - chance))
        worths = (expit(logit(chance) + rises) - chance) / np.asarray(policy.prices.information)
        return in_steps(
            rows.values,
            masks,
            penalty[row],
            worths,
            self.constraints.allowed(rows.available) & ~masks,
        )
