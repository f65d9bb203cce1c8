"""What the explainers that ask for one feature after another have in common."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from suffice.data.constraints import Constraints
from suffice.data.features import Features
from suffice.data.new_rows.cautions import cautions, lacking, without_values
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.explainer import Explainer
from suffice.explanation.next_feature import (
    NextFeature,
    PartlyKnown,
    partly_known,
    stop_when_lacking,
)
from suffice.labelled.rows import Rows
from suffice.labelled.scores import threshold_for_sensitivity
from suffice.labelled.spaces.space import Space
from suffice.support.arguments import Prerequisites
from suffice.support.arrays import Array
from suffice.support.checks import check_number
from suffice.support.errors import InputError, notify


@dataclass(kw_only=True, repr=False, eq=False)
class StepwiseExplainer(Explainer):
    """Chooses each feature from the values already shown, so it can keep to a cap and an order."""

    max_cost: float | None = None
    prerequisites: Prerequisites = None
    sensitivity: float | None = None

    def next_feature(self, known: Any, unobtainable: Any = None) -> NextFeature:
        """Rank what to find out next about one row of a table, or say that it is enough."""
        raise NotImplementedError

    def _copy_at(self, budget: float) -> Self:
        """Return a copy whose ``budget`` argument is another, for ``with_budget`` to finish."""
        check_is_fitted(self)
        self.constraints_.check_budget(budget)
        other = copy.copy(self)
        other.budget = budget
        if self.sensitivity is not None and budget != self.budget_:
            notify(
                f"The threshold stays at {self.decision_threshold_:.3g}, so the sensitivity will "
                "differ at this budget. Fit again to set it anew."
            )
        return other

    def _read_constraints(self, space: Space) -> MaskConstraints:
        if self.sensitivity is not None:
            check_number("sensitivity", self.sensitivity, below=1)
            self._require_classes()
            if self.decision_threshold is not None:
                raise InputError("Give a sensitivity or a threshold, not both: one sets the other.")
            if self.target_source_ == "model":
                raise InputError(
                    "A sensitivity is about true labels. To find most of a model's decisions of "
                    "one kind, bound them with --max-disagreement NAME=0.05 (max_disagreement=)."
                )
        return super()._read_constraints(space)

    def _reach_sensitivity(self, *samples: Rows, margin: float = 1) -> None:
        """Set a threshold that gives the ``sensitivity`` asked for, by each sample of rows."""
        if self.sensitivity is None:
            return
        positive, thresholds = self.outcome_.target.positive, []
        for cases in filter(len, (rows[rows.codes == positive] for rows in samples)):
            risks = self._from_selected(cases.values)[:, positive]
            thresholds.append(
                threshold_for_sensitivity(risks, cases.weights, self.sensitivity, margin)
            )
        if not thresholds:
            raise InputError("No row has the positive class, so there can be no sensitivity.")
        self.sensitivity_threshold_ = min(thresholds)

    def _constraints(self, features: Features) -> MaskConstraints:
        stated = Constraints.read(features, self.include, self.exclude, self.costs, self.max_cost)
        return MaskConstraints.of(stated, self.prerequisites)

    def _partly_known(self, known: Any, unobtainable: Any) -> PartlyKnown:
        """Read the arguments of ``next_feature``."""
        check_is_fitted(self)
        row, constraints = partly_known(self.space_, known, unobtainable), self.constraints_
        charged = row.charged & constraints.usable
        row = row._replace(shown=row.shown & charged, charged=charged)
        if constraints.max_cost is None or not (charged & row.barred).any():
            return row
        # What was spent on a group that stays hidden counts toward the cap too.
        room = constraints.max_cost * (1 + 1e-9) - charged @ constraints.costs
        return row._replace(barred=row.barred | (~charged & (constraints.costs > room)))

    def _lacks_wanted_answer(self, row: PartlyKnown) -> bool:
        """Up to its first absent answer, the row's own walk asks what an interview would."""
        by_column = self.space_.shown_values
        absent = by_column(row.barred) | (by_column(row.shown) & lacking(row.parsed))
        return bool(absent.any() and absent[by_column(self._feature_masks(row.values))].any())

    def _advice(
        self, ranking: list[tuple[Any, float]], stop: str | None, estimates: Array, row: PartlyKnown
    ) -> NextFeature:
        """Make the result of ``next_feature``, given the estimates of its one row."""
        cost = float(row.charged[0] @ self.constraints_.costs)
        used = self.space_.shown_values(row.shown)
        doubts = tuple(cautions(row.parsed, used).get(0, ()))
        if stop is not None and self._lacks_wanted_answer(row):
            stop = stop_when_lacking(stop, without_values(row.parsed, used)[0])
        if stop == "unanswered":
            return NextFeature(ranking, stop, None, None, cost, doubts)
        probabilities = None
        if not self.outcome_.is_regression:
            probabilities = dict(zip(self.classes_.tolist(), estimates[0].tolist(), strict=True))
        prediction = self._decide(estimates).tolist()[0]
        return NextFeature(ranking, stop, prediction, probabilities, cost, doubts)
