"""Set calibration rows aside, train on the others, and certify a stop rule."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.dataset import Dataset
from suffice.explanation.evaluator.ceiling import ceiling_for_model
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.frontier import Frontier
from suffice.explanation.sequential.guarantee.bounds import ALL_ROWS, Bounds
from suffice.explanation.sequential.guarantee.certifying import (
    ALONE,
    RISK_ALONE,
    certify,
    plan_for_model,
)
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
    risk = (1 - bounds.confidence) * (RISK_ALONE if of_model else 1)
    labels = dataset.rows.codes[split.training]
    if of_model:
        bounds = bounds.among(np.r_[labels, dataset.rows.codes[split.calibration]])
        split.check(dataset.rows.codes[split.calibration], bounds, dataset)
    elif bounds.classes[0] == ALL_ROWS:  # Our own decisions are not known before training.
        overall = replace(bounds, limits=bounds.limits[:1], classes=bounds.classes[:1])
        split.check(dataset.rows.codes[split.calibration], overall, dataset)
    expected = bounds.loosened(bounds.members(labels).mean(axis=1) * len(split.calibration), risk)
    setup = dataset.setup(*dataset.split(seed, split.training)).under(constraints)
    tracer, frontier, rule = train_for_guarantee(setup, constraints, expected, trained_depth, rng)
    tracer = replace(tracer, ceiling=ceiling_for_model(setup, tracer.predictor, rng))

    def decided(rows: Rows) -> Decided:
        return Decided(rows.values, full_decisions(setup, tracer.predictor, rows, bounds))

    if dataset.dependence.time is not None:
        # Spells of hard rows can be longer than the spells of any one decision.
        trace = tracer.trace(decided(dataset.rows[split.calibration]), rule, depth).eased(rule)
        split = split.spaced((trace.doubts <= max(rule.level, 0)).argmax(axis=1))
    calibration = decided(dataset.rows[split.calibration])
    if not of_model:
        bounds = bounds.among(np.r_[calibration.full, decided(setup.train[:_PLANNING_ROWS]).full])
    split.check(calibration.full, bounds, dataset)
    counts = bounds.members(calibration.full).sum(axis=1)
    tracer = replace(tracer, bounds=bounds.loosened(counts, risk))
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
