"""The simpler things that masks have to beat: one fixed subset, and a small flow chart."""

import numpy as np

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.dataset import Dataset
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.support.arrays import Index

# A chart of a few leaves gains little from more rows than hold this many values.
_MOST_VALUES, _LEAST_ROWS = 1_000_000, 4000


def rival_flowchart(
    dataset: Dataset, rows: Index, constraints: MaskConstraints, budget: float, seed: int
) -> Flowchart | None:
    """Fit a chart of the default size on these rows of a table, if the budget buys a feature."""
    prices = constraints.costs[constraints.open]
    if dataset.table_schema is None or budget < prices.min() or budget == 0:
        return None
    names = np.array(dataset.space.features.names, dtype=object)
    chart = Flowchart(
        min(budget, prices.sum()),
        costs=dict(zip(names[constraints.open], prices, strict=True)),
        include=list(names[constraints.included]),
        exclude=list(names[~constraints.included & ~constraints.open]),
        effort=dataset.settings.effort / 3,
        random_state=seed,
    )
    most = max(_MOST_VALUES // dataset.rows.values.shape[1], _LEAST_ROWS)
    return chart.fit_encoded(dataset, np.random.default_rng(seed).permutation(rows)[:most])
