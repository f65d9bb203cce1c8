"""One order of features for every row, which competes with the learned policy.

A network that serves every mask cannot draw a precise line through correlated columns, and choosing
row by row gains nothing where the truth is such a line.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.frontier import Frontier
from suffice.explanation.sequential.policy import LOG_GAIN_OFFSET, Policy, Prices
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.dense import MLP, Dense, MaskedMLP
from suffice.supervised.linear import Line, fit_line
from suffice.supervised.procedures import Rankings
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.support.arrays import Array

_MOST_LINES, _MOST_ROWS, _MOST_SWAPPED = 64, 5000, 8
_LINE_SHARES = (0.5, 1)
# Classes gain by letting sure rows stop early, so the order must lead by this many standard errors.
_LEAD_FOR_CLASSES = 1
# Numbers seldom gain so, and validation rows flatter the network that they have stopped. There the
# policy must lead, by this many standard errors or by this share of its own error.
_CLEAR_LEAD, _LARGE_LEAD = 2, 0.25


@dataclass(frozen=True, eq=False)
class FixedOrder:
    """Line i predicts the rows that show just ``masks[i]``, and has this ``share`` of the mean."""

    space: TableSpace
    masks: Masks
    lines: list[Line]
    share: float

    def improve(self, estimates: Array, values: NDArray[Any], masks: Masks) -> Array:
        """Average the lines into the network's estimates. Rows with other masks keep those."""
        improved, sizes = estimates.copy(), masks.sum(axis=1)
        for place in np.flatnonzero(np.isin(self.masks.sum(axis=1), sizes)):
            rows = np.flatnonzero((masks == self.masks[place]).all(axis=1))
            codes = self.space.unscaled(values[rows])[:, self.masks[place, self.space.owner]]
            improved[rows] += self.share * (self.lines[place].predict(codes) - estimates[rows])
        return improved


class Challenge:
    """Forward least squares on a table, for a ``budget``, judged on the validation rows."""

    def __init__(self, setup: TrainingSetup, constraints: MaskConstraints, budget: float) -> None:
        self._setup, self._constraints = setup, constraints
        self._space = cast(TableSpace, setup.space)
        budget = min(budget, constraints.max_cost or np.inf)
        limits = Limits(constraints.costs, constraints.included, constraints.open, budget=budget)
        self._limits = limits.budget_as_size()

    def winning_share(self, explainer: Any, network: Any, depth: int) -> float | None:
        """Return the lines' best share, if they beat the policy.

        ``explainer`` estimates encoded rows under the policy, and ``network`` under given masks.
        """
        setup, held = self._setup, self._setup.validation.thinned(_MOST_ROWS)
        train, scored = self._table(setup.train), self._table(held)
        mask = self._constraints.included.copy()
        mask[self._subset(train)[:depth]] = True
        if not mask.any():
            return None
        features, everyone = np.flatnonzero(mask), np.arange(len(scored))
        line = fit_line(train.narrowed(features)).predict(scored.narrowed(features).values)
        other = network(held.values, np.tile(mask, (len(scored), 1)))
        errors = {
            share: scored.errors(share * line + (1 - share) * other, everyone)
            for share in _LINE_SHARES
        }
        share = min(errors, key=lambda each: errors[each].sum())
        of_policy = scored.errors(explainer(held.values), everyone)
        return share if beats(errors[share], of_policy, setup.outcome.is_regression) else None

    def fitted(self, share: float, like: Policy, depth: int) -> tuple[FixedOrder, Policy, Frontier]:
        """Choose again, with the validation rows. Returns the lines, a policy and its frontier."""
        constraints = self._constraints
        rows = self._table(self._setup.validation + self._setup.train)
        head = self._subset(rows)
        is_head = np.isin(np.arange(len(constraints.costs)), head)
        among = replace(self._limits, open=is_head, size=None)
        beyond = self._limits.beyond(head)
        ranking = [
            j for each in (among, beyond) for j in Rankings(rows, each, 0).ranking("stepwise")
        ]
        within_cap = replace(self._limits, size=depth, budget=constraints.max_cost)
        order = np.array(within_cap.fill(ranking), np.intp)
        masks = np.tile(constraints.included, (len(order) + 1, 1))
        masks[1:, order] = np.tri(len(order), dtype=bool)
        listed = masks[masks.any(axis=1)][:_MOST_LINES]
        lines = [fit_line(rows.narrowed(np.flatnonzero(mask))) for mask in listed]
        policy = _policy_of(list(dict.fromkeys([*order, *ranking])), like, self._space)
        return FixedOrder(self._space, listed, lines, share), policy, _frontier(masks, constraints)

    def _subset(self, rows: TreeRows) -> list[int]:
        """Go forward, and then let each of a few features give way to the best for the others."""
        limits = self._limits
        subset = Rankings(rows, limits, 0).subset("stepwise")
        is_few = limits.budget is None and 1 < len(subset) <= _MOST_SWAPPED
        for _ in range(2 * len(subset) * is_few):
            kept = subset[1:]
            subset = kept + Rankings(rows, limits.beyond(kept, 1), 0).subset("stepwise")
        return subset

    def _table(self, rows: Rows) -> TreeRows:
        rows = rows.thinned(_MOST_ROWS)
        rows = replace(rows, values=self._space.unscaled(rows.values))
        return TreeRows.of(rows, self._space, self._setup.outcome)


def beats(of_order: Array, of_policy: Array, is_regression: bool) -> bool:
    """Whether a fixed order should replace the policy, given each validation row's errors."""
    leads = of_policy - of_order
    standard_error = leads.std() * len(leads) ** 0.5
    if is_regression:
        return -leads.sum() < min(_CLEAR_LEAD * standard_error, _LARGE_LEAD * of_policy.sum())
    return leads.sum() > _LEAD_FOR_CLASSES * standard_error


def _policy_of(order: list[int], like: Policy, space: TableSpace) -> Policy:
    """Make a policy that gives the nth feature a gain of 1 / n, whatever is shown."""
    count = len(space.features)
    gains = np.full(count, 1 / (count + 1))
    gains[order] = 1 / np.arange(1, len(order) + 1)
    first = Dense(np.zeros((len(space.inputs) + count + 1, 1), np.float32), np.zeros(1, np.float32))
    last = Dense(
        np.zeros((1, count), np.float32), (np.log(gains) - LOG_GAIN_OFFSET).astype(np.float32)
    )
    prices = Prices(np.zeros(count, np.float32), like.prices.information)
    return Policy(MaskedMLP(space.inputs, MLP((first, last))), prices)


def _frontier(masks: Masks, constraints: MaskConstraints) -> Frontier:
    """Put a threshold between each two gains. ``masks`` are those after 0, 1, 2, ... reveals."""
    must_reveal = not constraints.included.any()
    sizes = np.arange(int(must_reveal), len(masks))[None]
    costs = (masks @ constraints.costs)[sizes]
    return Frontier(np.array([0.1]), 1 / (sizes + 0.5), costs, sizes.astype(float), must_reveal)
