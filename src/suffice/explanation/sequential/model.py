"""A fitted sequential model: how it reveals, stops and decides. Calibration runs the same code."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.tree_blend import TreeBlend, estimates_reader
from suffice.explanation.sequential.fixed_order import FixedOrder
from suffice.explanation.sequential.policy import Policy
from suffice.explanation.sequential.walk import GainsOf, Paths, Rule, walk
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.target import Outcome
from suffice.neural.inference import SUMMED_ROWS
from suffice.support.arrays import Array, Index


@dataclass(frozen=True)
class StopRule:
    """A row stops when its disagreement risk, after the depth discount, is at most ``level``.

    The ``forecaster`` gives the chance of each decision of the full model, from the shown values.
    The risk is the chance of those that differ from the row's own, each times its ``weights``.
    For a regression it is s / (s + tolerance²), where s is the expected squared distance from the
    full model's estimate.

    If the rule ``refers``, a row that shows every feature is left to the user's model.
    """

    forecaster: Predictor
    weights: Array
    tolerance: float | None
    depth_discount: float
    level: float
    refers: bool

    def disagreement_risk(
        self, values: NDArray[Any], outcome: Outcome
    ) -> Callable[[Index, Masks, Any], Array]:
        """Follow the risk of each row, given its mask and its decision."""
        read = self.forecaster.reader(values)

        def risk_of(rows: Index, masks: Masks, decisions: NDArray[Any]) -> Array:
            chances = np.exp(read(rows, masks).astype(np.float64))
            if self.tolerance is None:
                others = np.arange(chances.shape[1]) != decisions[:, None]
                return (chances * others * self.weights).sum(axis=1)
            spread = (chances * (outcome.knots - decisions[:, None]) ** 2).sum(axis=1)
            return spread / (spread + self.tolerance**2)

        return risk_of

    def discounted(self, risks: Array, reveals: Any) -> Array:
        """Lower the risks after this many reveals, so that a long walk stops more readily."""
        return risks / (1 + self.depth_discount * reveals)


@dataclass(frozen=True)
class RevealModel:
    """Reveals up to ``depth`` features of encoded rows, by the ``policy`` at one ``penalty``.

    Under a guarantee, rows carry on until the ``stop_rule`` holds. Under a budget, they do so while
    their best net gain exceeds ``least_gain``, or their chance is within ``band`` of the
    ``cutoff``. With ``must_reveal``, the first reveal is made in any case. All of this reads shown
    values only.
    """

    space: Space
    outcome: Outcome
    constraints: MaskConstraints
    predictor: Predictor
    policy: Policy
    depth: int
    must_reveal: bool
    penalty: float = 0.0
    tree_blend: TreeBlend | None = None
    fixed_order: FixedOrder | None = None
    cutoff: float | None = None
    stop_rule: StopRule | None = None
    least_gain: float = -np.inf
    band: float | None = None

    def gains(self, values: NDArray[Any]) -> GainsOf:
        """Follow the net gain of each choice that these rows have."""
        return self.policy.fitted_gains(self.space, values, self.penalty)

    def estimates(self, values: NDArray[Any]) -> Callable[[Index, Masks], Array]:
        """Follow their class probabilities, or a regression's means."""
        blends = self.fixed_order, self.tree_blend
        return estimates_reader(self.predictor, blends, self.outcome, values)

    def decisions(self, values: NDArray[Any]) -> Callable[[Index, Masks], NDArray[Any]]:
        """Follow their class indices, or a regression's means."""
        read = self.estimates(values)
        return lambda rows, masks: self.outcome.decisions(read(rows, masks), self.cutoff)

    def rule(self, values: NDArray[Any]) -> Rule:
        """Say which of these rows carry on."""
        wants_more = (
            self._unsure(values, self.stop_rule) if self.stop_rule else self._gaining(values)
        )

        def carry_on(step: Any, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            return wants_more(step, rows, gains, masks) | ((step == 0) & self.must_reveal)

        return carry_on

    def walk(self, values: NDArray[Any], rule: Rule, steps: int) -> Paths:
        """Reveal up to ``steps`` features of each row, for as long as any ``rule`` says so."""
        start = self.constraints.start(self.space.available(values))
        return walk(self.gains(values), start, self.constraints, steps, rule)

    def paths(self, values: NDArray[Any]) -> Paths:
        """Walk any number of rows by the model's own rule."""
        parts = np.split(values, range(SUMMED_ROWS, len(values), SUMMED_ROWS))
        found = (vars(self.walk(part, self.rule(part), self.depth)).values() for part in parts)
        return Paths(*map(np.concatenate, zip(*found, strict=True)))

    def referred(self, masks: Masks) -> Masks:
        """Mark the rows that, with these masks, are left to the user's model."""
        refers = self.stop_rule is not None and self.stop_rule.refers
        return refers & np.all(masks >= self.constraints.open, axis=1)

    def stops(self, values: NDArray[Any], masks: Masks, barred: Any = False) -> NDArray[np.str_]:
        """Say why rows went no further than these masks. ``barred`` features cannot be had."""
        constraints, enough = self.constraints, "sure" if self.stop_rule else "enough"
        left = replace(constraints, max_cost=None).choices(masks) & np.logical_not(barred)
        steps = (masks & constraints.open).sum(axis=1)
        stops = np.where(steps >= self.depth, "max_features", enough)
        if constraints.max_cost is not None:
            rows = np.arange(len(values))
            gains = self.gains(values)(rows, masks, left).max(axis=1)
            stops[self.rule(values)(steps, rows, gains, masks) & (stops == enough)] = "max_cost"
        stops[~left.any(axis=1)] = "exhausted"
        stops[self.referred(masks)] = "referred"
        return stops

    def _unsure(self, values: NDArray[Any], rule: StopRule) -> Rule:
        risk_of, decisions_of = rule.disagreement_risk(values, self.outcome), self.decisions(values)

        def is_unsure(step: Any, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            risks = risk_of(rows, masks, decisions_of(rows, masks))
            return rule.discounted(risks, step) > rule.level

        return is_unsure

    def _gaining(self, values: NDArray[Any]) -> Rule:
        read = self.estimates(values) if self.band else None

        def is_gaining(step: Any, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            going = gains.astype(np.float64) > self.least_gain
            if self.band and read:
                chances = read(rows, masks)[:, self.outcome.target.positive]
                going |= abs(chances - (self.cutoff or 0.5)) <= self.band
            return going

        return is_gaining
