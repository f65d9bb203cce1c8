"""Train the sequential explainer: a predictor, a policy against it, and their frontier.

A predictor of random masks spreads itself over subsets that never occur, so under a budget it may
be fine-tuned on the policy's masks. Those follow from shown values alone, so the optimum on them is
still P(y | shown values).
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.networks import draw_policy
from suffice.explanation.evaluator.predictor import (
    MaskSampler,
    Predictor,
    fit_predictor,
    log_losses,
    masked_objective,
    random_masks,
    train_further,
)
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.evaluator.soft_labels import with_soft_labels
from suffice.explanation.evaluator.tree_blend import fit_tree_blend
from suffice.explanation.sequential.frontier import Frontier, penalties_to_try
from suffice.explanation.sequential.model import RevealModel
from suffice.explanation.sequential.openings import choose_openings
from suffice.explanation.sequential.plan import TrainingPlan
from suffice.explanation.sequential.policy import (
    LEAST_PENALTY,
    Policy,
    Prices,
    draw_penalties,
)
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.explanation.sequential.shortlist import Shortlist
from suffice.explanation.sequential.targets import FirstOrderTargets, LookAheadTargets
from suffice.explanation.sequential.walk import (
    prefixes,
    to_the_end,
    walk,
    while_gaining,
)
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks
from suffice.neural.inference import compiled_outputs, on_device
from suffice.neural.training import Batches, Schedule, train
from suffice.support.arrays import Index
from suffice.support.errors import notify

# A policy is tried on paths of this many reveals.
_TRIAL_STEPS, _TRIAL_ROWS = 20, 1024
_SHARPNESSES = (0.3, 1, 2, 3)
# A first-order policy is tried at a share of the effort. Full training may lower its loss by up to
# the second share.
_TRIAL_EFFORT, _ROOM_TO_IMPROVE = 0.15, 0.15
# ``next_feature`` meets any mask, when values are volunteered or cannot be had.
_RANDOM_SHARE = 0.25
# The rows of a small table are walked under several penalties, up to about this many paths.
_PATHS, _MOST_WALKS = 16_000, 4


class TrainedModel(NamedTuple):
    """A model that has no budget yet, the frontier that sets one, and the mechanisms that ran."""

    model: RevealModel
    frontier: Frontier
    plan: TrainingPlan


class Goal:
    """The steps of training that depend on what it is for. These serve every budget."""

    def forecast(
        self, setup: TrainingSetup, predictor: Predictor, rng: np.random.Generator
    ) -> tuple[TrainingSetup, Predictor]:
        """Return the rows and the network whose outputs the policy learns to settle."""
        return setup, predictor

    def with_stop_rule(
        self, model: RevealModel, setup: TrainingSetup, forecaster: Predictor, penalties: Any
    ) -> RevealModel:
        """Settle when rows stop, given the results of ``forecast``. A budget does that later."""
        return model


def train_model(
    whole: TrainingSetup,
    constraints: MaskConstraints,
    depth: int,
    plan: TrainingPlan,
    goal: Goal,
    rng: np.random.Generator,
) -> TrainedModel:
    """Train for paths of up to ``depth`` reveals."""
    setup, shortlist = replace(whole, high_fidelity=plan.high_fidelity), None
    allowed = constraints
    if plan.shortlist:
        shortlist = Shortlist.of(setup, constraints, plan.shortlist)
        setup, allowed = shortlist.narrow_setup(setup), shortlist.narrow_constraints(constraints)
        notify(
            f"There are few rows for so many features, so the explainer uses only the "
            f"{allowed.open.sum():,} most promising of the {constraints.open.sum():,} features. "
            "A larger --max-features (max_features=) keeps more."
        )
    if plan.soft_labels:
        setup = with_soft_labels(setup, rng)
    predictor = fit_predictor(setup, rng)
    taught, forecaster = goal.forecast(setup, predictor, rng)
    plan = plan.after_screening(taught.features_in_play)
    policy = _fit_policy(taught, forecaster, allowed, depth, plan, rng)
    frontier = Frontier.measure(taught, policy, forecaster, allowed, depth, plan.look_ahead)
    model = RevealModel(
        setup.space, setup.outcome, allowed, predictor, policy, depth, frontier.must_reveal
    )
    model = goal.with_stop_rule(model, taught, forecaster, frontier.penalties)
    if plan.fine_tuning:
        model = replace(model, predictor=fine_tune(model, setup, rng))
    if shortlist:
        predictor, policy = (
            shortlist.widen_predictor(model.predictor),
            shortlist.widen_policy(policy),
        )
        model = replace(
            model, space=whole.space, constraints=constraints, predictor=predictor, policy=policy
        )
        if constraints.max_cost is not None:
            # A row that can afford no more listed features may still afford others.
            frontier = Frontier.measure(
                whole, policy, predictor, constraints, depth, plan.look_ahead
            )
    if plan.tree_blend:
        blend = fit_tree_blend(whole, model.predictor, int(rng.integers(2**31)))
        model = replace(model, tree_blend=blend)
    return TrainedModel(
        model, frontier, replace(plan, prototypes=isinstance(policy.network, Prototypes))
    )


def _fit_policy(
    setup: TrainingSetup,
    predictor: Predictor,
    constraints: MaskConstraints,
    depth: int,
    plan: TrainingPlan,
    rng: np.random.Generator,
) -> Policy:
    """Learn which reveals tell ``predictor`` most."""
    if not plan.look_ahead:
        targets = FirstOrderTargets(setup, predictor, constraints, depth, rng)
        return _policy_or_prototypes(targets) if plan.prototypes else _train_policy(targets)
    policy = _train_policy(LookAheadTargets(setup, predictor, constraints, depth, rng))
    if not plan.openings:
        return policy
    penalties = penalties_to_try(setup, constraints, depth, look_ahead=True)
    return replace(
        policy, openings=choose_openings(setup, policy, predictor, constraints, penalties, depth)
    )


def _policy_or_prototypes(targets: FirstOrderTargets) -> Policy:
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
    network = draw_policy(setup, targets.rng, targets.predictor.network)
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


def fine_tune(model: RevealModel, setup: TrainingSetup, rng: np.random.Generator) -> Predictor:
    """Train the predictor on the masks that it will meet, unless validation rows gain nothing."""
    policy, constraints = model.policy, model.constraints

    def sampler(rows: Rows) -> MaskSampler:
        start = constraints.start(rows.available)
        walks = np.clip(_PATHS // len(rows), 1, _MOST_WALKS)
        # Random penalties cover every budget.
        gains = [
            policy.compiled_gains(rows.values, draw_penalties(rng, len(rows))) for _ in range(walks)
        ]
        orders = np.array(
            [walk(each, start, constraints, model.depth, while_gaining).order for each in gains]
        )

        def masks_for(chosen: Index) -> Masks:
            order = orders[rng.integers(len(orders), size=len(chosen)), chosen]
            # Half of the paths are followed to their end, and the others stop anywhere before.
            lengths = np.ceil((order >= 0).sum(axis=1) * 2 * rng.random(len(chosen)))
            masks = prefixes(start[chosen], order, lengths)
            random = rng.random(len(chosen)) < _RANDOM_SHARE
            masks[random] = random_masks(rng, rows.available[chosen[random]], None, setup.salience)
            return masks

        return masks_for

    objective = masked_objective(setup, rng, sampler(setup.train), sampler(setup.validation))
    return train_further(setup, model.predictor, objective, 0.5, "Fine-tuning the predictor")
