"""The whole trade-off of one policy, so that a budget is a look-up and not a refit.

A setting is a penalty, which fixes the order of the reveals, and a threshold that a reveal's
net gain must pass. The mean cost can jump between penalties, but the threshold moves it row by
row, and by shown values alone. Unless some features are included, the first reveal is always made,
since all rows look alike before it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.policy import (
    Policy,
)
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.explanation.sequential.walk import (
    Paths,
    prefixes,
    to_the_end,
    walk,
)
from suffice.labelled.rows import Rows
from suffice.labelled.scores import scorer
from suffice.labelled.spaces.encoded import EncodedSpace
from suffice.labelled.spaces.space import Masks
from suffice.neural.inference import compiled_outputs, on_device
from suffice.support.arrays import Array
from suffice.support.progress import track

_THRESHOLDS = 1024
_PENALTIES = np.geomspace(0.01, 0.3, 5)
_MOST_POINTS = 16
_SHORT_WALK = 24
_ENOUGH_VALIDATION_ROWS = 700
# A share of the most that can be spent, and a share of the most that can be learned.
_NEARLY_ALL, _CLEARLY_MORE = 0.93, 0.02


@dataclass(frozen=True)
class CurvePoint:
    """A budget, the mean number of features that it shows, and their score."""

    budget: float
    mean_features: float
    score: float

    @classmethod
    def of(
        cls, budget: float, masks: Masks, estimates: NDArray[np.float64], rows: Rows
    ) -> "CurvePoint":
        """Score the estimates that were made from these masks."""
        shown = float(np.average(masks.sum(axis=1), weights=rows.weights))
        return cls(float(budget), shown, scorer(estimates, rows.codes)(rows.weights))


@dataclass(frozen=True)
class Frontier:
    """For each penalty and threshold, the mean cost of a row and the nats that it gains.

    With ``must_reveal``, the first reveal is made whatever the threshold.
    """

    penalties: NDArray[np.float64]
    thresholds: NDArray[np.float64]
    costs: NDArray[np.float64]
    information: NDArray[np.float64]
    must_reveal: bool

    @classmethod
    def measure(
        cls,
        setup: TrainingSetup,
        policy: Policy,
        predictor: Predictor,
        constraints: MaskConstraints,
        depth: int,
        look_ahead: bool,
    ) -> "Frontier":
        """Walk some rows to ``depth`` under each penalty. No label is read."""
        rows, weights = _rows_to_price(setup, policy, 4096 if depth <= _SHORT_WALK else 2048)
        penalties = penalties_to_try(setup, constraints, depth, look_ahead)
        start = constraints.start(rows.available)
        predictor = on_device(predictor)
        everything = compiled_outputs(predictor, rows.values, start | constraints.open)
        tables, must_reveal = [], not constraints.included.any()
        with track("Pricing the budgets", len(penalties)) as advance:
            for penalty in penalties:
                paths = walk(
                    policy.compiled_gains(rows.values, penalty),
                    start,
                    constraints,
                    depth,
                    to_the_end,
                )
                gained = _information_by_step(setup, predictor, rows, start, paths, everything)
                costs = weights * constraints.costs[paths.order]
                tables.append(_sweep(paths, costs, weights * gained, must_reveal))
                advance(1)
        thresholds, costs, information = np.stack(tables, axis=1)
        return cls(penalties, thresholds, costs, information, must_reveal)

    def setting(self, budget: float) -> tuple[float, float, float]:
        """Return the penalty and threshold that learn most within the budget, and their cost.

        Rows with equal shown values move together, so the mean cost rises in small jumps. If
        the budget lies just below the top of a jump, it is exceeded by up to 2%.
        """
        at = self._best(budget)
        if self.costs[at] < 0.97 * budget:
            at = self._best(1.02 * budget)
        return float(self.penalties[at[0]]), float(self.thresholds[at]), float(self.costs[at])

    def _best(self, most: float) -> tuple[int, int]:
        """Prefer a setting that spends nearly all it may, unless another learns clearly more."""
        fits = self.costs <= max(most * (1 + 1e-9), self.costs.min())
        widest = np.maximum(fits.sum(axis=1) - 1, 0)
        each = np.arange(len(self.penalties)), widest
        spends_it = self.costs[each] >= _NEARLY_ALL * self.costs[fits].max()
        merits = self.information[each] + spends_it * _CLEARLY_MORE * abs(self.information).max()
        best = np.argmax(np.where(fits[each], merits, -np.inf))
        return int(best), int(widest[best])

    def budgets(self, constraints: MaskConstraints) -> list[float]:
        """List round budgets from the least to the most that rows can spend."""
        low, high = self.costs.min(), self.costs.max()
        equal_costs = (constraints.costs[constraints.open] == 1).all()
        if np.allclose([low, high], [self.must_reveal, round(high)]) and equal_costs:
            high = float(round(high))
            spaced = np.geomspace(8, max(high, 8), _MOST_POINTS - 7).round()
            return np.unique(np.minimum([*range(round(low), 8), *spaced], high)).tolist()
        spaced = np.geomspace(max(low, high / 100, 1e-9), max(high, 1e-9), _MOST_POINTS)
        rounded = [float(f"{b:.2g}") for b in spaced] + [0] * (not self.must_reveal)
        return np.unique(np.clip(rounded, low, high)).tolist()

    def masks(
        self,
        budgets: list[float],
        policy: Policy,
        constraints: MaskConstraints,
        rows: Rows,
        depth: int,
    ) -> list[Masks]:
        """Return the masks of ``rows`` at each budget, with one walk for each penalty."""
        start = constraints.start(rows.available)
        settings = [self.setting(budget)[:2] for budget in budgets]
        walks = {
            p: walk(policy.compiled_gains(rows.values, p), start, constraints, depth, to_the_end)
            for p in dict(settings)
        }
        return [
            prefixes(
                start, walks[p].order, (_needed(walks[p], self.must_reveal) > threshold).sum(axis=1)
            )
            for p, threshold in settings
        ]


def penalties_to_try(
    setup: TrainingSetup, constraints: MaskConstraints, depth: int, look_ahead: bool
) -> NDArray[np.float64]:
    """List the penalties among which a budget chooses."""
    some = _PENALTIES[:: 1 if depth <= _SHORT_WALK and not setup.few_rows else 2]
    if np.ptp(constraints.costs[constraints.open]) > 0:
        # The last is so high that the cheapest feature comes first, for the least budgets.
        return np.append(some, 1e4)
    # With equal costs and no looking ahead, the order is the same under every penalty.
    return some if look_ahead else _PENALTIES[2:3]


def _rows_to_price(setup: TrainingSetup, policy: Policy, most: int) -> tuple[Rows, Array]:
    """Choose rows that spend as new ones will, and a column of their weights.

    Training rows look surer than new ones, and so stop sooner. Validation rows do not, and count
    for more the more of them there are. Prototypes, and a network on an encoder's vectors, know
    the training rows too well to use any.
    """
    if isinstance(policy.network, Prototypes) or isinstance(setup.space, EncodedSpace):
        rows = setup.validation.sample(most)
        return rows, np.full((len(rows), 1), 1 / len(rows))
    seen, unseen = setup.train.sample(most - most // 4), setup.validation.sample(most // 4)
    share = min(0.5, len(setup.validation) / _ENOUGH_VALIDATION_ROWS)
    weights = np.repeat([(1 - share) / len(seen), share / len(unseen)], [len(seen), len(unseen)])
    return seen + unseen, weights[:, None]


def _needed(paths: Paths, must_reveal: bool) -> NDArray[np.float64]:
    """Return the threshold below which each reveal is made: the least gain so far."""
    gains = paths.gains.astype(np.float64)
    if must_reveal:
        gains[:, 0] = np.inf
    return np.minimum.accumulate(gains, axis=1)


def _information_by_step(
    setup: TrainingSetup,
    predictor: Predictor,
    rows: Rows,
    start: Masks,
    paths: Paths,
    everything: NDArray[np.float32],
) -> NDArray[np.float64]:
    """Measure how much nearer each reveal brings the prediction to that from ``everything``.

    Late reveals tell little, so they are measured four at a time and share the gain.
    """
    depth = paths.order.shape[1]
    lengths = np.unique([*range(min(depth, 16)), *range(16, depth, 4), depth])
    distances = [
        setup.information(everything, compiled_outputs(predictor, rows.values, masks))
        for masks in (prefixes(start, paths.order, length) for length in lengths)
    ]
    reveals = np.diff(lengths)
    return np.repeat(-np.diff(distances, axis=0).T / reveals, reveals, axis=1)


def _sweep(
    paths: Paths, costs: NDArray[np.float64], gained: NDArray[np.float64], must_reveal: bool
) -> NDArray[np.float64]:
    """Return falling thresholds, with the sums of the costs and gains that each admits."""
    made = paths.order >= 0
    needed = _needed(paths, must_reveal)[made]
    order = np.argsort(-needed, kind="stable")
    needed = np.append(needed[order], -np.inf)
    ends = np.flatnonzero(needed[:-1] > needed[1:])
    spent, learned = (np.cumsum(values[made][order]) for values in (costs, gained))
    # Keep the first setting to reach each level of cost, so that the top of each jump is kept.
    levels = np.linspace(0, 1, _THRESHOLDS) ** 2 * spent[-1]
    ends = ends[np.searchsorted(spent[ends], levels).clip(max=len(ends) - 1)]
    below = needed[ends + 1]
    above = np.minimum(needed[ends], below + 1e6)
    # Halfway between two gains, rounding cannot move a row across.
    with np.errstate(invalid="ignore"):
        thresholds = np.where(np.isinf(below), below, (above + below) / 2)
    table = np.array([thresholds, spent[ends], learned[ends]])
    # Where no reveal is owed, an infinite threshold costs nothing.
    return table if must_reveal else np.c_[[np.inf, 0, 0], table]
