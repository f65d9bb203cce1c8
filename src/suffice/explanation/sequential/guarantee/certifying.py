"""Set the level of a stop rule on the calibration rows, and state what it guarantees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.explanation.sequential.guarantee.bounds import ALL_ROWS, Bounds
from suffice.explanation.sequential.guarantee.calibration import LEVELS, loosest_level, upper_bounds
from suffice.explanation.sequential.guarantee.statement import Guarantee
from suffice.explanation.sequential.guarantee.stopping import StopRule
from suffice.explanation.sequential.guarantee.traces import Decided, Trace, Tracer
from suffice.explanation.sequential.guarantee.tuning import in_reach, least_cost
from suffice.support.arrays import Array
from suffice.support.errors import InputError

# A guarantee that refers no row is tried first if it is within reach. If the model is at hand, it
# must also raise the mean cost by at most this factor.
_PRICE_ALONE = 1.02
# That try takes this share of the risk, and leaves the rest for referring rows to the model.
RISK_ALONE = 0.75

Plan = Sequence[tuple[bool, float]]
"""For each attempt: whether it refers rows to the model, and its share of the risk."""

ALONE: Plan = [(False, 1.0)]


def plan_for_model(
    tracer: Tracer, rule: StopRule, validation: Decided, depth: int, has_model: bool
) -> Plan:
    """Decide whether to refer rows to the user's model, before any calibration row is read.

    A guarantee that refers no row survives saving, so it comes first where it is within reach.
    """
    bounds, constraints = tracer.bounds, tracer.constraints
    everything = constraints.costs[constraints.open]
    cap = np.inf if constraints.max_cost is None else constraints.max_cost
    if depth < len(everything) or cap < everything.sum():
        return ALONE  # The model needs every feature, which no row may show.
    trace = tracer.trace(validation, rule, depth).eased(rule)
    is_cheap = least_cost(trace, bounds, False) <= _PRICE_ALONE * least_cost(trace, bounds, True)
    if in_reach(trace, bounds, False) and (is_cheap or not has_model):
        return [(False, RISK_ALONE), (True, 1 - RISK_ALONE)]
    return [(True, 1.0)]


def certify(
    tracer: Tracer, rule: StopRule, calibration: Decided, depth: int, plan: Plan, **facts: Any
) -> tuple[StopRule, Guarantee]:
    """Return the rule at its certified level, and its guarantee, which also gets the ``facts``."""
    trace = tracer.trace(calibration, rule, depth).eased(rule)
    classes = tracer.outcome.target.classes
    level, refers = certified_level(trace, tracer.bounds, plan, classes.tolist())
    guarantee = _guarantee_at(trace, tracer, level, refers, **facts)
    return replace(rule, level=float(LEVELS[level]), refers=refers), guarantee


def certified_level(
    trace: Trace, bounds: Bounds, plan: Plan, classes: Sequence[Any] = ()
) -> tuple[int, bool]:
    """Find the loosest level that calibration rows allow, and say whether it refers rows.

    ``classes`` names the decisions in the error that is raised if there is no such level.
    """
    for refers, share in plan:
        risk = share * (1 - bounds.confidence)
        level = loosest_level(trace.misses(refers), trace.counts, bounds.limits, risk)
        if level >= 0:
            return level, refers
    if refers:  # If the model decides every row, none differs.
        return 0, True
    raise InputError(_out_of_reach(trace, bounds, classes))


def _out_of_reach(trace: Trace, bounds: Bounds, classes: Sequence[Any]) -> str:
    """Explain that no level passes. That takes a cap, since a row could else show everything."""
    misses, risk = trace.misses(False)[:, 0], 1 - bounds.confidence
    shares = upper_bounds(misses, trace.counts, risk)
    worst = int(np.argmax(shares / bounds.limits))
    # A looser bound is fitted anew, and may get only half as many calibration rows.
    fewer = (trace.counts + 1) // 2
    enough = np.ceil(100 * upper_bounds(shares * fewer, fewer, risk)[worst]) / 100
    code = bounds.classes[worst]
    which = f" for {str(classes[code])!r}" if code != ALL_ROWS and classes else ""
    own = "" if bounds.adjustable[worst] else which
    return (
        f"A bound of {100 * bounds.limits[worst]:g}%{which} cannot be guaranteed with --max-cost "
        f"or --max-features (max_cost=, max_features=). With all that a row may then show, "
        f"{misses[worst]:,.0f} of {trace.counts[worst]:,} calibration rows still differ from the "
        "full model. A higher cap may not be enough, so remove it: an unsure row can then show "
        "every feature and be decided by the full model."
    ) + f" Or keep it, and give a max_disagreement of {enough:g}{own}." * bool(enough < 0.5)


def _guarantee_at(
    trace: Trace, tracer: Tracer, level: int, refers: bool, **facts: Any
) -> Guarantee:
    """Write down what the calibration rows have shown."""
    bounds, target = tracer.bounds, tracer.outcome.target
    limits = bounds.labelled(bounds.limits, target)
    apart = bool(bounds.adjustable.any())
    shown = np.arange(trace.doubts.shape[1]) + tracer.constraints.included.sum()
    guarantee = Guarantee(
        max_disagreement=limits,
        confidence=bounds.confidence,
        tolerance=bounds.tolerance,
        decision_threshold=bounds.threshold,
        calibration_rows=len(trace.doubts),
        mean_features=float(trace.means(shown)[level]),
        mean_cost=max(float(trace.means(trace.costs)[level]), 0),
        by_decision=bounds.named(bounds.limits, target) if apart else None,
        **facts,
    )
    if not refers:
        return guarantee
    # The same rows chose the level, so this bound has to hold for all levels at once.
    risk = (1 - bounds.confidence) / len(LEVELS) / len(bounds.limits)
    alone: Array = upper_bounds(trace.misses(False)[:, level], trace.counts, risk)
    alone = np.maximum(np.ceil(1e4 * alone) / 1e4, bounds.limits)
    return replace(
        guarantee,
        referred=float(trace.means(trace.complete)[level]),
        without_model=bounds.labelled(alone, target),
        by_decision_without_model=bounds.named(alone, target) if apart else None,
        with_model=limits,
        by_decision_with_model=guarantee.by_decision,
    )
