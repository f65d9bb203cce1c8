"""What masks have to beat, at their own cost: random masks, a fixed subset and a flow chart."""

from typing import cast

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import (
    Predictor,
    masked_objective,
    masks_of_size,
    train_further,
)
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.labelled.dataset import Dataset
from suffice.labelled.settings import Settings
from suffice.labelled.spaces.space import Masks
from suffice.supervised.choice import best_within
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.support.arrays import Index

# A chart of a few leaves gains little from more rows than hold this many values.
_MOST_VALUES, _LEAST_ROWS = 1_000_000, 4000


def rival_masks(
    own: Masks, available: Masks, constraints: MaskConstraints, rng: np.random.Generator
) -> Masks:
    """Give each row random features, for as long as it can pay with what its ``own`` cost."""
    masks, allowed, costs = (
        constraints.start(available),
        constraints.allowed(available),
        constraints.costs,
    )
    if not constraints.prerequisites and np.ptp(costs[constraints.open]) == 0:
        return masks | masks_of_size(rng, allowed, (own & allowed).sum(axis=1))
    left, order = own @ costs * (1 + 1e-9), rng.random(masks.shape)
    while (choices := constraints.choices(masks) & allowed & (costs <= left[:, None])).any():
        rows = np.flatnonzero(choices.any(axis=1))
        features = np.where(choices, order, -1)[rows].argmax(axis=1)
        masks[rows, features] = True
        left[rows] -= costs[features]
    return masks


def rival_subset(
    dataset: Dataset, rows: Index, constraints: MaskConstraints, budget: float, seed: int
) -> Masks:
    """Mark the features of a table that predict these rows best, within the budget."""
    data = dataset.take(rows)
    table = TreeRows.of_dataset(data)
    costs = constraints.costs
    if constraints.prerequisites:  # A feature also pays for those that must come before it.
        costs = constraints.with_prerequisites(np.eye(len(costs), dtype=bool)) @ costs
    limits = Limits(costs, constraints.included, constraints.open, budget=budget)
    subset = constraints.included.copy()
    if limits.addable(frozenset()).any():
        subset[best_within(table, limits, seed)] = True
    return constraints.with_prerequisites(subset)


def adapted_to(
    subset: Masks, evaluator: Predictor, setup: TrainingSetup, rng: np.random.Generator
) -> Predictor:
    """Fine-tune the evaluator on one subset, unless validation rows gain nothing.

    It has learned from masks like those that it judges, and would understate any other subset.
    """

    def always(chosen: Index) -> Masks:
        return np.tile(subset, (len(chosen), 1))

    objective = masked_objective(setup, rng, always, always)
    return train_further(setup, evaluator, objective, 0.2, "Scoring a fixed subset")


def rival_flowchart(
    dataset: Dataset, rows: Index, constraints: MaskConstraints, budget: float, seed: int
) -> Flowchart | None:
    """Fit a chart of the default size on these rows of a table, if the budget buys a feature."""
    prices = constraints.costs[constraints.open]
    if budget < constraints.cheapest or budget == 0:
        return None
    names = np.array(dataset.space.features.names, dtype=object)
    earlier: dict[str, list[str]] = {}
    for later, before in constraints.prerequisites:
        earlier.setdefault(names[later], []).append(names[before])
    costs = dict(zip(names[constraints.open], prices, strict=True))
    chart = Flowchart(
        min(budget, prices.sum(), constraints.max_cost or np.inf),
        costs=costs if (prices != 1).any() else None,
        decision_threshold=dataset.threshold,
        include=list(names[constraints.included]),
        exclude=list(names[~constraints.usable]),
        max_cost=constraints.max_cost,
        prerequisites=earlier,
        effort=cast(Settings, dataset.settings).effort / 3,
        random_state=seed,
    )
    most = max(_MOST_VALUES // dataset.rows.values.shape[1], _LEAST_ROWS)
    return chart._fit_encoded(dataset, np.random.default_rng(seed).permutation(rows)[:most])
