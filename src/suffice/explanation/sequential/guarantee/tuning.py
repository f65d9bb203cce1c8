"""Choose how to walk and how to weigh doubts, on rows that are not for calibration."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.sequential.guarantee.bounds import Bounds
from suffice.explanation.sequential.guarantee.calibration import LEVELS
from suffice.explanation.sequential.guarantee.stopping import StopRule
from suffice.explanation.sequential.guarantee.traces import Decided, Trace, Tracer
from suffice.support.arrays import Index

_EASINGS, _BALANCING_ROUNDS = (0, 0.3, 3), 4
# Calibration is likely to pass if, once rows show all they may, those that still differ use up at
# most this share of each limit.
_SAFE_SHARE = 0.6


def tune(
    tracer: Tracer, forecaster: Predictor, rows: Decided, penalties: Iterable[float], depth: int
) -> tuple[Tracer, StopRule]:
    """Find the penalty and the rule that keep these rows within the limits at the least cost."""
    bounds, weights = tracer.bounds, np.ones(len(tracer.outcome.target.classes))
    plain = StopRule(forecaster, weights, bounds.tolerance, easing=0, level=-1, refers=False)
    tried: list[tuple[Trace, Tracer, StopRule]] = []
    for penalty in penalties:
        priced = replace(tracer, penalty=float(penalty))
        trace = priced.trace(rows, plain, depth)
        rules = [replace(plain, easing=easing) for easing in _EASINGS]
        tried += [(trace.eased(rule), priced, rule) for rule in rules]
    tried = [min(tried, key=lambda each: _rank(each[0], bounds))]
    for _ in range(_BALANCING_ROUNDS if len(bounds.decisions) > 1 else 0):
        trace, tracer, rule = tried[-1]
        rule = _balanced(rule, trace, bounds)
        tried.append((tracer.trace(rows, rule, depth).eased(rule), tracer, rule))
    trace, tracer, rule = min(tried, key=lambda each: _rank(each[0], bounds))
    return tracer, replace(rule, level=LEVELS[max(_reached(trace, bounds).min(), 0)])


def least_cost(trace: Trace, bounds: Bounds, refers: bool = True) -> float:
    """Return the mean cost at the loosest level that keeps the rows within the limits."""
    return float(trace.means(trace.costs)[max(_reached(trace, bounds, refers).min(), 0)])


def in_reach(trace: Trace, bounds: Bounds, refers: bool) -> bool:
    """Whether rows that show all they may are well within the limits."""
    return _share_of_limits(trace, bounds, refers) <= _SAFE_SHARE


def _share_of_limits(trace: Trace, bounds: Bounds, refers: bool) -> float:
    """The largest share of a limit that is used up when rows show all they may."""
    allowed = np.maximum(bounds.limits * trace.counts, 1e-9)
    return float((trace.misses(refers)[:, 0] / allowed).max())


def _rank(trace: Trace, bounds: Bounds) -> tuple[float, float]:
    """Rank by feasibility and then cost, as a cheap walk may spend a cap on useless features."""
    return max(_share_of_limits(trace, bounds, True), _SAFE_SHARE), least_cost(trace, bounds)


def _balanced(rule: StopRule, trace: Trace, bounds: Bounds) -> StopRule:
    """Weigh the decisions so that all their limits are reached at about the same level."""
    classes = bounds.decisions
    own = rule.weights[classes] / LEVELS[_reached(trace, bounds)[-len(classes) :].clip(min=1)]
    # A decision with no limit counts as little as any that has one.
    weights = np.full(len(rule.weights), own.min())
    weights[classes] = own
    return replace(rule, weights=weights / weights.max())


def _reached(trace: Trace, bounds: Bounds, refers: bool = True) -> Index:
    """Find, for each limit, the last level within it, or -1."""
    within = trace.misses(refers) <= (bounds.limits * trace.counts)[:, None]
    return np.argmin(np.c_[within, np.zeros(len(within), bool)], axis=1) - 1
