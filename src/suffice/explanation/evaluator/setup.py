"""What an estimator is given to train on, and what boosted trees find out about it first.

A network learns smooth effects well, but blurs a sharp threshold, and drowns in columns that do
not matter. Trees find both quickly, so they set up the network's inputs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from suffice.boosting.fitting import Boosted, TreeSettings
from suffice.data.splits import Dependence, Split
from suffice.explanation.constraints import MaskConstraints
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Rows
from suffice.labelled.settings import Settings
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.target import Outcome, divergence
from suffice.neural.dense import Shape, TableInputs
from suffice.supervised.search.problem import TreeRows
from suffice.supervised.search.screening import Screen
from suffice.support.arguments import check_number

_MOST_ROWS, _MOST_PAIRS = 10_000, 4
# A feature that the trees never use keeps this much of the average salience.
_LEAST_SALIENCE = 0.1
# So few trees cannot credit each of this many features that predict alone. As their number nears
# it, those features all get salience.
_MOST_CREDITED = 256
ROUND_STEPS = 50
_FEW_BITS, _MOST_EXTRA_SHRINKAGE, _SMALL_BATCH, _FEWEST_STEPS = 550, 30, 128, 400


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
        cls, inputs: TableInputs, rows: TreeRows, excluded: Masks, detail: Detail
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


@dataclass(frozen=True)
class TrainingSetup:
    """Everything that training needs.

    ``effort`` scales the number of steps, and ``target_source`` is the ``Dataset``'s.
    ``excluded`` marks features that will never be shown. With ``high_fidelity``, the target is a
    model that has to be followed in its details, so the networks get finer inputs and less
    shrinkage. ``dependence`` says which belong together, of the training and then the validation
    rows.
    """

    space: Space
    outcome: Outcome
    train: Rows
    validation: Rows
    effort: float = 1.0
    network: Any = None
    target_source: str = "labels"
    excluded: Masks | bool = False
    high_fidelity: bool = False
    dependence: Dependence | None = None

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> "TrainingSetup":
        """Take the training and the validation rows of a data set."""
        settings, (train, validation) = cast(Settings, dataset.settings), split
        check_number("effort", settings.effort)
        return cls(
            dataset.space,
            dataset.outcome,
            dataset.rows[train],
            dataset.rows[validation],
            settings.effort,
            settings.network,
            dataset.target_source,
            dependence=dataset.dependence[np.r_[train, validation]],
        )

    def under(self, constraints: MaskConstraints) -> "TrainingSetup":
        """Return a setup that knows which features the constraints exclude."""
        return replace(self, excluded=~constraints.usable)

    def on(self, train: Rows, validation: Rows) -> "TrainingSetup":
        """Return a setup with other rows of a table, which keeps this one's screening."""
        other = replace(self, train=train, validation=validation)
        vars(other)["screening"] = self.screening
        return other

    @property
    def shrinkage(self) -> NDArray[np.float32]:
        """The weight of a network's roughness, which fades as rows make overfitting less likely."""
        rows = len(self.train)
        return np.array(min(rows**-0.5, 50 / rows) * (0.1 if self.high_fidelity else 1), np.float32)

    @cached_property
    def label_bits(self) -> float:
        """How much the training labels hold: a bit a row, or more if there are many classes."""
        shares = np.ones(1) if self.outcome.is_regression else self.train.labels.mean(axis=0)
        return len(self.train) * max(1, float(entr(shares).sum() / np.log(2)))

    @property
    def few_rows(self) -> bool:
        """Whether this is a table with so little to learn from that short training covers it."""
        return isinstance(self.space, TableSpace) and self.label_bits <= _FEW_BITS

    @property
    def predictor_shrinkage(self) -> NDArray[np.float32]:
        """The ``shrinkage`` of a predictor, which needs far more of it on a small table."""
        factor = np.clip((_FEW_BITS / self.label_bits) ** 3, 1, _MOST_EXTRA_SHRINKAGE)
        return np.array((factor if self.few_rows else 1) * self.shrinkage, np.float32)

    @property
    def steps(self) -> int:
        """The steps that train a predictor, at normal effort."""
        usual = self.space.hyperparameters().steps(len(self.train))
        return min(usual, max(_FEWEST_STEPS, int(2 * self.label_bits))) if self.few_rows else usual

    @property
    def batch(self) -> int:
        """The rows of a training step."""
        return _SMALL_BATCH if self.few_rows else self.space.hyperparameters().batch

    def rounds(self, steps: float) -> int:
        """The rounds that make up about ``steps`` steps at normal effort."""
        return max(2, round(self.effort * steps / ROUND_STEPS))

    @property
    def usable(self) -> Masks:
        """Mark the features that may be shown."""
        return ~np.broadcast_to(self.excluded, len(self.space.features))

    @cached_property
    def screening(self) -> FeatureScreening:
        """What boosted trees find out about a table's training rows."""
        assert isinstance(self.space, TableSpace)
        rows = TreeRows.of(self.train, self.space, self.outcome)
        return FeatureScreening.of(
            self.space.inputs, rows, ~self.usable, FINE if self.high_fidelity else USUAL
        )

    @property
    def salience(self) -> NDArray[np.float32] | None:
        """How often, relatively, random masks should show each feature, if not alike."""
        return (
            self.screening.salience if isinstance(self.space, TableSpace) else self.space.salience()
        )

    @property
    def features_in_play(self) -> float:
        """About how many features matter: the perplexity of their salience."""
        if self.salience is None:
            return len(self.space.features)
        return float(np.exp(entr(self.salience / self.salience.sum(dtype=float)).sum()))

    def information(
        self, after: NDArray[np.float32], before: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Measure in nats how far each row's log probabilities have moved.

        A number is judged by its squared error, which a few large values can dominate. So half
        of its measure is the divergence of two normal curves that are as wide as the target.
        """
        nats = divergence(after, before)
        if not self.outcome.is_regression:
            return nats
        return (nats + ((np.exp(after) - np.exp(before)) @ self._standard_knots) ** 2) / 2

    def uncertainty(self, log_probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the ``information`` that each row can expect from learning its outcome."""
        chances = np.exp(log_probabilities)
        nats = entr(chances).sum(axis=1)
        if not self.outcome.is_regression:
            return nats
        knots = self._standard_knots
        return (nats + chances @ knots**2 - (chances @ knots) ** 2) / 2

    @cached_property
    def _standard_knots(self) -> NDArray[np.float32]:
        codes = self.train.codes
        return ((self.outcome.knots - codes.mean()) / (codes.std() or 1)).astype(np.float32)
