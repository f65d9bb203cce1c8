"""Train an explainer toward a guarantee, on rows that are not for calibration, and certify it.

The predictor gives the estimates, as under a budget. A second network, the forecaster, learns the
full model's decision, and the policy learns which reveals settle that.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.guarantee.calibration import (
    LEVELS,
    NO_REFERRAL,
    Attempts,
    CalibrationSplit,
    Decided,
    Trace,
    certify,
    trace_of,
)
from suffice.explanation.sequential.guarantee.statement import ALL_ROWS, Bounds, Guarantee
from suffice.explanation.sequential.model import RevealModel, StopRule
from suffice.explanation.sequential.plan import plan_training
from suffice.explanation.sequential.training import Goal, TrainedModel, train_model
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Rows
from suffice.support.arrays import Array, Index

_PLANNING_ROWS = 2048
_TUNING_ROWS, _SHORT_WALK = 8192, 24
# A guarantee that refers no row is tried first if it is within reach. If the model is at hand, it
# must also raise the mean cost by at most this factor.
_PRICE_OF_NO_REFERRAL = 1.02
# That try takes this share of the chance of failure, and leaves the rest for referring rows.
_NO_REFERRAL_SHARE = 0.75
_DEPTH_DISCOUNTS, _BALANCING_ROUNDS = (0, 0.3, 3), 4
# Calibration is likely to pass if, once rows show all they may, those that still differ use up at
# most this share of each limit.
_SAFE_SHARE = 0.6


def fit_guarantee(
    dataset: Dataset,
    rows: Index | None,
    constraints: MaskConstraints,
    bounds: Bounds,
    depths: tuple[int, int],
    seed: int,
) -> tuple[TrainingSetup, TrainedModel, Guarantee]:
    """Fit on these rows, or all. ``depths`` are the reveals to train for, and those allowed.

    Returns what was trained on, the model at its certified level, and what that guarantees.
    """
    (trained_depth, depth), rng = depths, np.random.default_rng(seed)
    split, of_model = (
        CalibrationSplit.of(dataset, rows, bounds, seed),
        dataset.target_source == "model",
    )
    failure_rate = (1 - bounds.confidence) * (_NO_REFERRAL_SHARE if of_model else 1)
    labels, subgroup = dataset.rows.codes, dataset.subgroup
    if of_model:
        both = np.r_[split.training, split.calibration]
        bounds = bounds.among(labels[both], subgroup[both])
        split.check(labels[split.calibration], bounds, dataset)
    elif bounds.classes[0] == ALL_ROWS:  # Our own decisions are not known before training.
        split.check(labels[split.calibration], bounds.only(~bounds.adjustable), dataset)
    # Subgroups share one rule, so only its level depends on them.
    expected = bounds.only(bounds.overall)
    shares = expected.members(labels[split.training]).mean(axis=1)
    expected = expected.loosened(shares * len(split.calibration), failure_rate)
    setup = TrainingSetup.of(dataset, dataset.split(seed, split.training)).under(constraints)
    plan = plan_training(setup, constraints, trained_depth, guarantee=True)
    trained = train_model(setup, constraints, trained_depth, plan, GuaranteeGoal(expected), rng)
    model = replace(trained.model, depth=depth)

    def decided(positions: Index) -> Decided:
        rows = dataset.rows[positions]
        full = _full_decisions(setup, model.predictor, rows, bounds)
        return Decided(rows.values, full, subgroup[positions])

    if dataset.dependence.time is not None:
        # Spells of hard rows can be longer than the spells of any one decision.
        trace = trace_of(model, decided(split.calibration), expected)
        split = split.spaced(
            (trace.risks <= max(cast(StopRule, model.stop_rule).level, 0)).argmax(axis=1)
        )
    calibration = decided(split.calibration)
    if not of_model:
        seen = np.random.default_rng(seed).permutation(split.training)[:_PLANNING_ROWS]
        bounds = bounds.among(*decided(np.r_[split.calibration, seen])[1:])
    split.check(calibration.full, bounds, dataset)
    counts = bounds.members(*calibration[1:]).sum(axis=1)
    bounds, attempts = bounds.loosened(counts, failure_rate), NO_REFERRAL
    if of_model:
        unseen = setup.validation.sample(_PLANNING_ROWS)
        has_model = dataset.settings._explained_model is not None
        attempts = _attempts_for_model(
            model, Decided(unseen.values, unseen.codes), bounds.only(bounds.overall), has_model
        )
    model, guarantee = certify(
        model,
        calibration,
        bounds,
        attempts,
        full_model="model" if of_model else "own",
        by_subject=split.by_subject,
        weighted=split.weighted,
    )
    return setup, trained._replace(model=model), guarantee


@dataclass(frozen=True)
class GuaranteeGoal(Goal):
    """Trains toward these ``bounds``. The stop rule's level is then yet to be calibrated."""

    bounds: Bounds

    def forecast(
        self, setup: TrainingSetup, predictor: Predictor, rng: np.random.Generator
    ) -> tuple[TrainingSetup, Predictor]:
        if (decided := _with_decisions(setup, predictor, self.bounds)) is setup:
            return setup, predictor
        return decided, fit_predictor(decided, rng, start=predictor, label="Learning the decisions")

    def with_stop_rule(
        self, model: RevealModel, setup: TrainingSetup, forecaster: Predictor, penalties: Any
    ) -> RevealModel:
        model, rows = replace(model, cutoff=self.bounds.threshold), _to_tune_on(setup, model.depth)
        return tune(model, forecaster, rows, self.bounds, penalties)


def _full_decisions(
    setup: TrainingSetup, predictor: Predictor, rows: Rows, bounds: Bounds
) -> Array:
    """Return the decisions of the user's model, or else of ``predictor`` on all usable features."""
    if setup.target_source == "model":
        return rows.codes
    logs = predictor.log_probabilities(rows.values, rows.available & setup.usable)
    return setup.outcome.decisions(setup.outcome.estimates(logs), bounds.threshold).astype(float)


def _with_decisions(setup: TrainingSetup, predictor: Predictor, bounds: Bounds) -> TrainingSetup:
    """Label the rows with those decisions. If they are so already, return ``setup`` itself."""

    def relabelled(rows: Rows) -> Rows:
        full = _full_decisions(setup, predictor, rows, bounds)
        return replace(rows, labels=setup.outcome.labels(full), codes=full)

    train = relabelled(setup.train)
    if (train.labels == setup.train.labels).all():
        return setup
    return replace(setup, train=train, validation=relabelled(setup.validation))


def _to_tune_on(decided: TrainingSetup, depth: int) -> Decided:
    most = _TUNING_ROWS if depth <= _SHORT_WALK else _TUNING_ROWS // 4
    rows = decided.validation.sample(most // 2)
    rows += decided.train.sample(most - len(rows))
    return Decided(rows.values, rows.codes)


def _attempts_for_model(
    model: RevealModel, validation: Decided, bounds: Bounds, has_model: bool
) -> Attempts:
    """Decide whether to refer rows to the user's model, before any calibration row is read.

    A guarantee that refers no row survives saving, so it comes first where it is within reach.
    """
    constraints = model.constraints
    everything = constraints.costs[constraints.open]
    cap = np.inf if constraints.max_cost is None else constraints.max_cost
    if model.depth < len(everything) or cap < everything.sum():
        return NO_REFERRAL  # The model needs every feature, which no row may show.
    trace = trace_of(model, validation, bounds)
    is_cheap = _least_cost(trace, bounds, False) <= _PRICE_OF_NO_REFERRAL * _least_cost(
        trace, bounds, True
    )
    if _in_reach(trace, bounds) and (is_cheap or not has_model):
        return [(False, _NO_REFERRAL_SHARE), (True, 1 - _NO_REFERRAL_SHARE)]
    return [(True, 1.0)]


def tune(
    model: RevealModel,
    forecaster: Predictor,
    rows: Decided,
    bounds: Bounds,
    penalties: Iterable[float],
) -> RevealModel:
    """Find the penalty and the rule that keep these rows within the limits at the least cost."""
    weights = np.ones(len(model.outcome.target.classes))
    plain = StopRule(forecaster, weights, bounds.tolerance, 0, level=-1, refers=False)
    tried: list[tuple[Trace, RevealModel, StopRule]] = []
    for penalty in penalties:
        priced = replace(model, penalty=float(penalty), stop_rule=plain)
        trace = Trace.of(priced, rows, bounds)
        rules = [replace(plain, depth_discount=discount) for discount in _DEPTH_DISCOUNTS]
        tried += [(trace.discounted(rule), priced, rule) for rule in rules]
    tried = [min(tried, key=lambda each: _rank(each[0], bounds))]
    for _ in range(_BALANCING_ROUNDS if len(bounds.decisions) > 1 else 0):
        trace, model, rule = tried[-1]
        rule = _balanced(rule, trace, bounds)
        tried.append((trace_of(replace(model, stop_rule=rule), rows, bounds), model, rule))
    trace, model, rule = min(tried, key=lambda each: _rank(each[0], bounds))
    level = LEVELS[max(_reached(trace, bounds).min(), 0)]
    return replace(model, stop_rule=replace(rule, level=level))


def _least_cost(trace: Trace, bounds: Bounds, refers: bool = True) -> float:
    """Return the mean cost at the loosest level that keeps the rows within the limits."""
    return float(trace.means(trace.costs)[max(_reached(trace, bounds, refers).min(), 0)])


def _in_reach(trace: Trace, bounds: Bounds) -> bool:
    """Whether rows that show all they may are well within the limits, with none referred."""
    return _share_of_limits(trace, bounds, False) <= _SAFE_SHARE


def _share_of_limits(trace: Trace, bounds: Bounds, refers: bool) -> float:
    """The largest share of a limit that is used up when rows show all they may."""
    allowed = np.maximum(bounds.limits * trace.counts, 1e-9)
    return float((trace.misses(refers)[:, 0] / allowed).max())


def _rank(trace: Trace, bounds: Bounds) -> tuple[float, float]:
    """Rank by feasibility and then cost, as a cheap walk may spend a cap on useless features."""
    return max(_share_of_limits(trace, bounds, True), _SAFE_SHARE), _least_cost(trace, bounds)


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
