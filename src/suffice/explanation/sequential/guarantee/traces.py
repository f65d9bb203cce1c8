"""Walk rows to their end once, so that every level of doubt can be judged without another walk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.ceiling import Ceiling, estimates_reader
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.outcome import Outcome
from suffice.explanation.sequential.guarantee.bounds import Bounds, differs
from suffice.explanation.sequential.guarantee.calibration import totals_by_level
from suffice.explanation.sequential.guarantee.stopping import StopRule
from suffice.explanation.sequential.policy import Policy
from suffice.explanation.sequential.walk import Paths, Rule, walk
from suffice.explanation.spaces.space import Masks, Space
from suffice.neural.inference import SUMMED_ROWS
from suffice.support.arrays import Array, Index


class Decided(NamedTuple):
    """Encoded rows, and the full model's decision or estimate for each."""

    values: NDArray[Any]
    full: NDArray[Any]


@dataclass(frozen=True)
class Trace:
    """For each row and each number of reveals: its doubt, its cost, and whether it differs.

    ``complete`` marks where every feature is shown, and ``members`` the rows under each limit.
    """

    doubts: Array
    costs: Array
    differs: Masks
    complete: Masks
    members: Masks

    def __getitem__(self, rows: Index) -> "Trace":
        by_step = self.doubts[rows], self.costs[rows], self.differs[rows], self.complete[rows]
        return Trace(*by_step, self.members[:, rows])

    def eased(self, rule: StopRule) -> "Trace":
        """Apply a rule's easing to the doubts."""
        return replace(self, doubts=rule.eased(self.doubts, np.arange(self.doubts.shape[1])))

    def means(self, amounts: NDArray[Any]) -> Array:
        """Return, for each level, the mean of ``amounts`` where the rows stop."""
        amounts = np.broadcast_to(amounts, self.doubts.shape)
        return totals_by_level(self.doubts, amounts) / len(self.doubts)

    def misses(self, refers: bool) -> Array:
        """Count the rows that differ, for each limit and level. A referred row does not."""
        missed = self.differs & ~(self.complete & refers)
        return np.array([totals_by_level(self.doubts[own], missed[own]) for own in self.members])

    @property
    def counts(self) -> Index:
        """The rows under each limit."""
        return self.members.sum(axis=1)


@dataclass(frozen=True)
class Tracer:
    """The parts of an explainer that walk and decide, as ``SequentialExplainer`` then will."""

    space: Space
    outcome: Outcome
    constraints: MaskConstraints
    bounds: Bounds
    policy: Policy
    penalty: float
    predictor: Predictor
    ceiling: Ceiling | None = None

    def trace(self, rows: Decided, rule: StopRule, depth: int) -> Trace:
        """Reveal up to ``depth`` features of each row. The rule's level plays no part."""
        constraints, (values, full), shape = self.constraints, rows, (len(rows.full), depth + 1)
        doubts, costs = np.full(shape, -np.inf), np.zeros(shape)
        wrong, complete = np.zeros((2, *shape), dtype=bool)
        decisions_of, doubts_of = self._decisions(values), rule.doubts(values, self.outcome)

        def record(step: int, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            decisions, going = decisions_of(rows, masks), np.isfinite(gains) & (step < depth)
            doubt = doubts_of(rows, masks, decisions)
            must_reveal = step == 0 and not constraints.included.any()
            doubts[rows, step] = np.where(going, np.inf if must_reveal else doubt, -np.inf)
            wrong[rows, step] = differs(decisions, full[rows], self.bounds.tolerance)
            costs[rows, step] = masks @ constraints.costs
            complete[rows, step] = step == constraints.open.sum()
            return going

        self._walk(values, depth + 1, record)
        return Trace(doubts, costs, wrong, complete, self.bounds.members(full))

    def orders(self, rows: Rows, rule: StopRule, depth: int) -> Index:
        """Walk each row once under a rule, for fine-tuning."""
        must_reveal, orders = not self.constraints.included.any(), []
        for values in np.split(rows.values, range(SUMMED_ROWS, len(rows), SUMMED_ROWS)):
            unsure = rule.while_unsure(values, self.outcome, self._decisions(values), must_reveal)
            orders.append(self._walk(values, depth, unsure).order)
        return np.concatenate(orders)[None]

    def _walk(self, values: NDArray[Any], steps: int, rule: Rule) -> Paths:
        start = np.tile(self.constraints.included, (len(values), 1))
        gains = self.policy.fitted_gains(self.space, values, self.penalty)
        return walk(gains, start, self.constraints, steps, rule)

    def _decisions(self, values: NDArray[Any]) -> Callable[[Index, Masks], NDArray[Any]]:
        read = estimates_reader(self.predictor, self.ceiling, self.outcome, values)
        return lambda rows, masks: self.outcome.decisions(read(rows, masks), self.bounds.threshold)
