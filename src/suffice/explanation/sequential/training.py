"""Teach the sequential policy what each reveal is worth, against a frozen predictor."""

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.networks import draw_scorer
from suffice.explanation.evaluator.predictor import Predictor, divergence, outputs
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.sequential.policy import Policy, Prices
from suffice.explanation.sequential.targets import FirstOrderTargets, RollOutTargets
from suffice.neural.batches import Batches
from suffice.neural.chunks import on_device
from suffice.neural.training import Schedule, train

MOST_FOR_ROLL_OUTS = 64


def fit_policy(
    setup: TrainingSetup,
    predictor: Predictor,
    constraints: MaskConstraints,
    depth: int,
    rng: np.random.Generator,
) -> Policy:
    """Train a policy for every penalty at once, on paths of up to ``depth`` reveals."""
    network = draw_scorer(setup.space, rng, predictor.network)
    predictor, sample = on_device(predictor), setup.train.sample(1024)
    start = constraints.start(sample.available)
    everything = outputs(predictor, sample.values, start | constraints.allowed(sample.available))
    information = divergence(everything, outputs(predictor, sample.values, start)).mean()
    prices = Prices(constraints.relative_costs, np.array(max(information, 1e-6), np.float32))
    kind = RollOutTargets if len(constraints.costs) <= MOST_FOR_ROLL_OUTS else FirstOrderTargets
    targets = kind(setup.train, predictor, constraints, depth, rng)
    hyperparameters = setup.space.hyperparameters()
    rounds = setup.rounds(min(targets.steps(), hyperparameters.steps(len(setup.train))))
    schedule = Schedule(
        rounds,
        ROUND_STEPS,
        hyperparameters.learning_rate,
        final_rate=0.05,
        averaging=0.99,
        epsilon=1e-11,
    )
    objective, label = Batches(kind.loss, targets.draw), "Learning what to reveal"
    return train(Policy(network, prices), objective, schedule, label=label).model
