"""What a few boosted trees find out about a table, before any network is trained on it.

A network learns smooth effects well, but blurs a sharp threshold, and drowns in columns that do
not matter. Trees find both quickly, so they set up the network's inputs.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import Boosted, TreeSettings
from suffice.labelled.spaces.space import Masks
from suffice.neural.table_inputs import Shape, TableInputs
from suffice.supervised.search.problem import TreeRows
from suffice.supervised.search.screening import Screen

_MOST_ROWS, _MOST_PAIRS = 10_000, 4
# A feature that the trees never use keeps this much of the average salience.
_LEAST_SALIENCE = 0.1
# So few trees cannot credit each of this many features that predict alone. As their number nears
# it, those features all get salience.
_MOST_CREDITED = 256


@dataclass(frozen=True)
class Detail:
    """How closely to look for sharp thresholds, at each of which the inputs get a step.

    A step needs the share ``least_gain`` of the trees' gain, and rises over the share ``rise`` of
    the rows.
    """

    trees: TreeSettings
    most_steps: int
    steps_a_column: int
    least_gain: float
    rise: float


# Each tree sees half of the columns, so that a feature's near copies get credit too.
_TREES = TreeSettings(
    learning_rate=0.25, max_rounds=30, max_trees=120, max_leaves=12, column_share=0.5
)
USUAL = Detail(_TREES, most_steps=24, steps_a_column=4, least_gain=0.003, rise=0.01)
FINE = Detail(
    replace(_TREES, max_rounds=100, max_trees=200, max_leaves=16, min_leaf_rows=5),
    most_steps=96,
    steps_a_column=16,
    least_gain=0.0001,
    rise=0.001,
)


@dataclass(frozen=True)
class FeatureScreening:
    """A network's inputs, and each feature's salience, which is 1 on average."""

    inputs: TableInputs
    salience: NDArray[np.float32]

    @classmethod
    def of(
        cls, inputs: TableInputs, rows: TreeRows, excluded: Masks, detail: Detail = USUAL
    ) -> "FeatureScreening":
        """Adapt ``inputs`` to the training rows. The ``excluded`` features can take no credit."""
        rng, count = np.random.default_rng(0), len(excluded)
        rows = rows.sample(_MOST_ROWS, rng)
        rows = replace(rows, values=np.where(excluded[rows.owner], 0, rows.values))
        trees = rows.boost(range(count), (np.arange(len(rows)), np.arange(0)), detail.trees, 0)
        gains = rows.by_feature(range(count), trees.gains())
        # Trees split on one column at a time, so they miss features that matter only together.
        screen = Screen(rows, rng)
        pairs = screen.pairs(trees.predict(rows.values), gains)
        gains[[feature for pair in pairs[:_MOST_PAIRS] for feature in pair]] = max(
            gains.max(), 0.1 * gains.sum()
        )
        useful = screen.significant(rows.prior())
        salience = gains / (gains.mean() or 1) + _LEAST_SALIENCE
        salience += useful * min(1, useful.sum() / _MOST_CREDITED) ** 2
        salience = (salience / salience.mean()).astype(np.float32)
        inputs = _with_steps(inputs, trees, rows, detail)
        return cls(replace(inputs, amplitude=np.sqrt(salience.clip(max=1))[inputs.owner]), salience)


def _with_steps(inputs: TableInputs, trees: Boosted, rows: TreeRows, detail: Detail) -> TableInputs:
    """Add a steep ramp at each of the thresholds that gained most.

    Flat ramps fill up the list, so that the folds of a table share a compilation.
    """
    columns, thresholds, gains = trees.splits()
    # A split that only parts the gaps from the numbers has a huge threshold.
    usable = ~rows.categorical[columns] & (abs(thresholds) < 1e30)
    places, place = np.unique(np.c_[columns, thresholds][usable], axis=0, return_inverse=True)
    totals = np.bincount(place, gains[usable], len(places))
    count = min(detail.most_steps, detail.steps_a_column * int((~rows.categorical).sum()))
    source, (centre, slope) = np.zeros(count, np.intp), np.zeros((2, count))
    best = np.argsort(-totals)[: min(count, (totals > detail.least_gain * gains.sum()).sum())]
    for step, (column, threshold) in enumerate(places[best]):
        source[step], centre[step] = column, threshold
        distances = abs(rows.values[:, source[step]] - threshold)
        slope[step] = 0.5 / max(np.nanquantile(distances, detail.rise), 1e-9)
    added = source, rows.owner[source], np.full(count, Shape.RAMP), centre, slope
    own = inputs.source, inputs.owner, inputs.shape, inputs.centre, inputs.slope
    return TableInputs(*(np.r_[a, b].astype(a.dtype) for a, b in zip(own, added, strict=True)))
