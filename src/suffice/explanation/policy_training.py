"""Teach the sequential policy what each reveal is worth, against a frozen predictor."""

import jax
import numpy as np

from suffice.explanation.lessons import FirstOrderLessons, RollOutLessons
from suffice.explanation.policy import Policy, Prices
from suffice.explanation.predictor import ROUND_STEPS, Predictor, Problem, divergence, outputs
from suffice.explanation.terms import Terms
from suffice.neural.batches import Batches
from suffice.neural.chunks import on_device
from suffice.neural.training import Schedule, train

MOST_FOR_ROLL_OUTS = 64


def fit_policy(
    problem: Problem, predictor: Predictor, terms: Terms, depth: int, rng: np.random.Generator
) -> Policy:
    """Train a policy for every penalty at once, on paths of up to ``depth`` reveals."""
    network = problem.space.scorer(rng, predictor.network)
    predictor, sample = on_device(predictor), problem.train[:1024]
    start = terms.start(sample.available)
    everything = outputs(predictor, sample.values, start | terms.allowed(sample.available))
    information = divergence(everything, outputs(predictor, sample.values, start)).mean()
    prices = Prices(terms.relative_costs, np.array(max(information, 1e-6), np.float32))
    kind = RollOutLessons if len(terms.costs) <= MOST_FOR_ROLL_OUTS else FirstOrderLessons
    lessons, plan = kind(problem.train, predictor, terms, depth, rng), problem.space.plan()
    rounds = problem.rounds(min(lessons.steps(), plan.steps(len(problem.train))))
    schedule = Schedule(
        rounds, ROUND_STEPS, plan.learning_rate, final_rate=0.05, averaging=0.99, epsilon=1e-11
    )
    objective, label = Batches(kind.loss, lessons.draw), "Learning what to reveal"
    return train(Policy(network, prices), objective, schedule, jax.random.key(0), label=label).model
