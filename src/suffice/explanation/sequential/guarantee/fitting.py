"""Set calibration rows aside, train on the others, and certify a stop rule."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.dataset import Dataset
from suffice.explanation.evaluator.ceiling import ceiling_for_model
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.frontier import Frontier
from suffice.explanation.sequential.guarantee.bounds import Bounds
from suffice.explanation.sequential.guarantee.certifying import ALONE, certify, plan_for_model
from suffice.explanation.sequential.guarantee.rows import CalibrationSplit
from suffice.explanation.sequential.guarantee.statement import Guarantee
from suffice.explanation.sequential.guarantee.stopping import StopRule
from suffice.explanation.sequential.guarantee.traces import Decided, Tracer
from suffice.explanation.sequential.guarantee.training import full_decisions, train_for_guarantee
from suffice.support.arrays import Index

_PLANNING_ROWS = 2048


class Guaranteed(NamedTuple):
    """The rows that were trained on, the fitted parts of an explainer, and their guarantee."""

    setup: TrainingSetup
    tracer: Tracer
    frontier: Frontier
    rule: StopRule
    guarantee: Guarantee


def fit_guarantee(
    dataset: Dataset,
    rows: Index | None,
    constraints: MaskConstraints,
    bounds: Bounds,
    depths: tuple[int, int],
    seed: int,
) -> Guaranteed:
    """Fit on these rows, or all. ``depths`` are the reveals to train for, and those allowed."""
    (trained_depth, depth), rng = depths, np.random.default_rng(seed)
    split, of_model = CalibrationSplit.of(dataset, rows, bounds, seed), dataset.about == "model"
    held = dataset.rows[split.calibration]
    if of_model or not bounds.classes:  # Our own decisions are not known before training.
        split.check(held.codes, bounds, dataset)
    setup = dataset.setup(*dataset.split(seed, split.training)).under(constraints)
    tracer, frontier, rule = train_for_guarantee(setup, constraints, bounds, trained_depth, rng)
    tracer = replace(tracer, ceiling=ceiling_for_model(setup, tracer.predictor, rng))
    calibration = Decided(held.values, full_decisions(setup, tracer.predictor, held, bounds))
    split.check(calibration.full, bounds, dataset)
    plan = ALONE
    if of_model:
        unseen = setup.validation.sample(_PLANNING_ROWS)
        has_model = dataset.settings.model is not None
        plan = plan_for_model(tracer, rule, Decided(unseen.values, unseen.codes), depth, has_model)
    rule, guarantee = certify(
        tracer,
        rule,
        calibration,
        depth,
        plan,
        full_model="model" if of_model else "own",
        by_subject=split.by_subject,
        weighted=split.weighted,
    )
    return Guaranteed(setup, tracer, frontier, rule, guarantee)
