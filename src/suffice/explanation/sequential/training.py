"""Train the sequential explainer: a predictor, a policy against it, and their frontier."""

from dataclasses import replace

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.networks import draw_scorer
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor, log_losses
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.evaluator.soft_labels import with_soft_labels
from suffice.explanation.sequential.fine_tuning import fine_tune, under_any_penalty
from suffice.explanation.sequential.frontier import Frontier, penalties_to_try
from suffice.explanation.sequential.openings import choose_openings
from suffice.explanation.sequential.policy import (
    LEAST_PENALTY,
    Policy,
    Prices,
)
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.explanation.sequential.shortlist import Shortlist
from suffice.explanation.sequential.targets import FirstOrderTargets, LookAheadTargets, looks_ahead
from suffice.explanation.sequential.walk import (
    prefixes,
    to_the_end,
    walk,
)
from suffice.explanation.spaces.table import TableSpace
from suffice.neural.batches import Batches
from suffice.neural.chunks import on_device
from suffice.neural.inference import compiled_outputs
from suffice.neural.training import Schedule, train
from suffice.support.errors import notify

# A policy is tried on paths of this many reveals.
_TRIAL_STEPS, _TRIAL_ROWS = 20, 1024
_SHARPNESSES = (0.3, 1, 2, 3)
# A first-order policy is tried at a share of the effort. Full training may lower its loss by up to
# the second share.
_TRIAL_EFFORT, _ROOM_TO_IMPROVE = 0.15, 0.15


def fit_networks(
    setup: TrainingSetup, constraints: MaskConstraints, depth: int, rng: np.random.Generator
) -> tuple[Predictor, Policy, Frontier]:
    """Train for paths of up to ``depth`` reveals."""
    shortlist = Shortlist.of(setup, constraints, depth)
    if shortlist is None:
        return _fit_on_all(setup, constraints, depth, rng)
    narrow = shortlist.narrow_constraints(constraints)
    notify(
        f"There are few rows for so many features, so the explainer uses only the "
        f"{narrow.open.sum():,} most promising of the {constraints.open.sum():,} features. "
        "A larger --max-features (max_features=) keeps more."
    )
    predictor, policy, frontier = _fit_on_all(shortlist.narrow_setup(setup), narrow, depth, rng)
    predictor, policy = shortlist.widen_predictor(predictor), shortlist.widen_policy(policy)
    if constraints.max_cost is not None:
        # A row that can afford no more listed features may still afford others.
        frontier = Frontier.measure(setup, policy, predictor, constraints, depth)
    return predictor, policy, frontier


def _fit_on_all(
    setup: TrainingSetup, constraints: MaskConstraints, depth: int, rng: np.random.Generator
) -> tuple[Predictor, Policy, Frontier]:
    setup = with_soft_labels(setup, rng)
    predictor = fit_predictor(setup, rng)
    policy = fit_policy(setup, predictor, constraints, depth, rng)
    frontier = Frontier.measure(setup, policy, predictor, constraints, depth)
    if isinstance(setup.space, TableSpace) and not setup.few_rows:  # Few rows gain nothing.
        orders = under_any_penalty(policy, constraints, depth, rng)
        predictor = fine_tune(setup, predictor, orders, constraints, rng)
    return predictor, policy, frontier


def fit_policy(
    setup: TrainingSetup,
    predictor: Predictor,
    constraints: MaskConstraints,
    depth: int,
    rng: np.random.Generator,
) -> Policy:
    """Learn which reveals tell ``predictor`` most."""
    if not looks_ahead(setup):
        return _policy_for_many(FirstOrderTargets(setup, predictor, constraints, depth, rng))
    policy = _train_policy(LookAheadTargets(setup, predictor, constraints, depth, rng))
    if not isinstance(setup.space, TableSpace) or constraints.included.any():
        return policy
    penalties = penalties_to_try(setup, constraints, depth)
    return replace(
        policy, openings=choose_openings(setup, policy, predictor, constraints, penalties, depth)
    )


def _policy_for_many(targets: FirstOrderTargets) -> Policy:
    """Return prototypes or a first-order policy, whichever serves the validation rows better."""
    setup, constraints = targets.setup, targets.constraints
    rows, steps = setup.validation.sample(_TRIAL_ROWS), min(targets.depth, _TRIAL_STEPS)
    start = constraints.start(rows.available)

    def loss(policy: Policy) -> float:
        order = walk(
            policy.compiled_gains(rows.values, LEAST_PENALTY), start, constraints, steps, to_the_end
        ).order
        masks = (prefixes(start, order, length) for length in range(steps // 2 + 1, steps + 1))
        return float(np.mean([log_losses(targets.predictor, rows, shown) for shown in masks]))

    brief, prototypes = _train_policy(targets, _TRIAL_EFFORT), Prototypes.fit(setup)
    tried = [
        Policy(replace(prototypes, sharpness=np.array(sharpness, np.float32)), brief.prices)
        for sharpness in _SHARPNESSES
    ]
    losses = [loss(policy) for policy in tried]
    if min(losses) > (1 - _ROOM_TO_IMPROVE) * loss(brief):
        tried.append(_train_policy(targets))
        losses.append(loss(tried[-1]))
    return tried[int(np.argmin(losses))]


def _train_policy(targets: LookAheadTargets | FirstOrderTargets, effort: float = 1) -> Policy:
    """Train a policy network for every penalty at once, against a frozen predictor."""
    setup, constraints = targets.setup, targets.constraints
    network = draw_scorer(setup, targets.rng, targets.predictor.network)
    predictor, sample = on_device(targets.predictor), setup.train.sample(1024)
    start = constraints.start(sample.available)
    everything = compiled_outputs(
        predictor, sample.values, start | constraints.allowed(sample.available)
    )
    information = setup.information(
        everything, compiled_outputs(predictor, sample.values, start)
    ).mean()
    prices = Prices(constraints.relative_costs, np.array(max(information, 1e-6), np.float32))
    hyperparameters = setup.space.hyperparameters()
    schedule = Schedule(
        setup.rounds(effort * min(targets.steps(), setup.steps)),
        ROUND_STEPS,
        hyperparameters.learning_rate,
        final_rate=0.05,
        averaging=0.99,
        epsilon=1e-11,
    )
    objective = Batches(targets.loss, replace(targets, predictor=predictor).draw)
    return train(
        Policy(network, prices), objective, schedule, label="Learning what to reveal"
    ).model
