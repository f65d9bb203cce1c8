"""Train the networks and the stop rule of an explainer with a guarantee.

The predictor gives the estimates, as under a budget. A second network, the forecaster, learns the
full model's decision, and the policy learns which reveals settle that.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.evaluator.soft_labels import with_soft_labels
from suffice.explanation.sequential.fine_tuning import fine_tune
from suffice.explanation.sequential.frontier import Frontier
from suffice.explanation.sequential.guarantee.bounds import Bounds
from suffice.explanation.sequential.guarantee.stopping import StopRule
from suffice.explanation.sequential.guarantee.traces import Decided, Tracer
from suffice.explanation.sequential.guarantee.tuning import tune
from suffice.explanation.sequential.training import fit_policy
from suffice.explanation.spaces.table import TableSpace
from suffice.support.arrays import Array

_TUNING_ROWS, _SHORT_WALK, _MOST_FINE_TUNING_ROWS = 8192, 24, 100_000
# Fine-tuning follows a row until its doubt is this share of the level at which it would stop.
_BEYOND_THE_STOP = 0.03


def train_for_guarantee(
    setup: TrainingSetup,
    constraints: MaskConstraints,
    bounds: Bounds,
    depth: int,
    rng: np.random.Generator,
) -> tuple[Tracer, Frontier, StopRule]:
    """Train for paths of up to ``depth`` reveals. The rule's level is yet to be calibrated."""
    setup = with_soft_labels(replace(setup, closely=setup.about == "model"), rng)
    predictor = fit_predictor(setup, rng)
    decided = _with_decisions(setup, predictor, bounds)
    forecaster = predictor
    if decided is not setup:
        forecaster = fit_predictor(decided, rng, start=predictor, label="Learning the decisions")
    policy = fit_policy(decided, forecaster, constraints, depth, rng)
    frontier = Frontier.measure(decided, policy, forecaster, constraints, depth)
    tracer = Tracer(setup.space, setup.outcome, constraints, bounds, policy, 0, predictor)
    tracer, rule = tune(tracer, forecaster, _to_tune_on(decided, depth), frontier.penalties, depth)
    if not isinstance(setup.space, TableSpace):
        return tracer, frontier, rule
    deeper = replace(rule, level=_BEYOND_THE_STOP * rule.level)
    orders = partial(tracer.orders, rule=deeper, depth=depth)
    setup = replace(setup, train=setup.train[:_MOST_FINE_TUNING_ROWS])
    predictor = forecaster = fine_tune(setup, predictor, orders, constraints, rng, share=1)
    if (decided := _with_decisions(setup, predictor, bounds)) is not setup:
        forecaster = fine_tune(decided, predictor, orders, constraints, rng)
    tracer = replace(tracer, predictor=predictor)
    tracer, rule = tune(tracer, forecaster, _to_tune_on(decided, depth), [tracer.penalty], depth)
    return tracer, frontier, rule


def full_decisions(setup: TrainingSetup, predictor: Predictor, rows: Rows, bounds: Bounds) -> Array:
    """Return the decisions of the user's model, or else of ``predictor`` on all usable features."""
    if setup.about == "model":
        return rows.codes
    logs = predictor.log_probabilities(rows.values, rows.available & setup.usable)
    return setup.outcome.decisions(setup.outcome.estimates(logs), bounds.threshold).astype(float)


def _with_decisions(setup: TrainingSetup, predictor: Predictor, bounds: Bounds) -> TrainingSetup:
    """Label the rows with those decisions. If they are so already, return ``setup`` itself."""

    def relabelled(rows: Rows) -> Rows:
        full = full_decisions(setup, predictor, rows, bounds)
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
