"""What an estimator is given to train on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from suffice.data.splits import Dependence, Split
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.screening import FINE, USUAL, FeatureScreening
from suffice.labelled.dataset import Dataset
from suffice.labelled.outcome import Outcome, divergence
from suffice.labelled.rows import Rows
from suffice.labelled.settings import Settings
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.supervised.search.problem import TreeRows
from suffice.support.checks import check_number

ROUND_STEPS = 50
_FEW_BITS, _MOST_EXTRA_SHRINKAGE, _SMALL_BATCH, _FEWEST_STEPS = 550, 30, 128, 400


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
        """The ``shrinkage`` of a predictor, which needs far more of it on a few hundred rows."""
        factor = np.clip((_FEW_BITS / self.label_bits) ** 3, 1, _MOST_EXTRA_SHRINKAGE)
        return np.array(factor * self.shrinkage, np.float32)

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
        return float(np.exp(entr(self.salience / len(self.salience)).sum()))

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
