"""What the explainers that ask for one feature after another have in common."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from suffice.data.constraints import Constraints
from suffice.data.containers import columns_of, in_memory, is_frame
from suffice.data.features import Features, positions
from suffice.data.labels import label_of
from suffice.data.new_rows.parsed import (
    ParsedRows,
    cautions,
    encode_and_check,
    lacking,
    without_values,
)
from suffice.data.new_rows.records import Records
from suffice.data.table import Header
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.explainer import Explainer
from suffice.explanation.explanation import chance_in_words, value_in_words
from suffice.labelled.rows import Rows
from suffice.labelled.scores import threshold_for_sensitivity
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.support.arguments import Prerequisites, check_number
from suffice.support.arrays import Array
from suffice.support.display import Displayed
from suffice.support.errors import InputError, listing, notify


@dataclass(frozen=True, repr=False)
class NextFeature(Displayed):
    """What to find out next, and the prediction from what is known.

    ``ranking`` lists the features that can still be had, best first, each with the margin by
    which its expected gain beats its price at this budget; an included one has infinity. A flow
    chart lists only those that it asks for next, each with the chance that it does. ``stop`` is
    None while another is needed, and else one of an ``Explanation``'s ``stops``. If a wanted
    answer was lacking, it is "incomplete" in place of "enough" or "sure". If no value was given
    either, it is "unanswered", and there is no prediction. ``cost`` is what the known features
    cost, with any that are partly known. ``cautions`` describes the doubtful values.
    """

    ranking: list[tuple[Any, float]]
    stop: str | None
    prediction: Any
    probabilities: dict[Any, float] | None
    cost: float = 0.0
    cautions: tuple[str, ...] = ()

    @property
    def enough(self) -> bool:
        """Whether to stop asking."""
        return self.stop is not None

    @property
    def feature(self) -> Any:
        """The feature to find out next, or None when it is time to stop."""
        return None if self.enough else self.ranking[0][0]

    def __repr__(self) -> str:
        action = f"Stop ({self.stop})." if self.enough else f"Find out {self.feature}."
        if self.prediction is None:
            return f"{action} There is no prediction."
        chance = self.probabilities and f" ({chance_in_words(self.probabilities[self.prediction])})"
        return f"{action} The prediction is {value_in_words(self.prediction)}{chance or ''}."


def stop_when_lacking(stop: str, has_no_value: bool) -> str:
    """Correct the reason for stopping of a row that lacks an answer that was wanted."""
    if has_no_value:
        return "unanswered"
    return "incomplete" if stop in ("enough", "sure") else stop


class PartlyKnown(NamedTuple):
    """One row, as it was read and as the model's ``values``, and masks of 1 x features.

    ``shown`` features are known, and ``barred`` ones cannot be had. A barred group is still
    ``charged`` if some of its columns are known, since its test was done.
    """

    parsed: ParsedRows
    values: NDArray[np.floating]
    shown: Masks
    barred: Masks
    charged: Masks


def partly_known(space: Space, known: Any, unobtainable: Any) -> PartlyKnown:
    """Encode one row, and mark its known features and its unobtainable ones."""
    if not isinstance(space, TableSpace):
        raise InputError("next_feature is for tables.")
    if is_frame(known := in_memory(known)) and len(known) == 1:
        known = {label_of(name): values.to_list()[0] for name, values in columns_of(known).items()}
    if is_frame(known) or not hasattr(known, "items"):
        raise InputError(
            "Give one row, as a dict from the names of its known columns to their values."
        )
    schema, features = space.schema, space.features
    where = {name: j for j, name in enumerate(schema.names)}
    answers = {}
    for key, value in known.items():
        exact = type(key) is str and key in where
        j = where[key] if exact else positions([key], schema.names)[0]
        if j in answers:
            raise InputError(f"The row has {schema.names[j]!r} more than once. Keep one.")
        answers[j] = value
    row = Records(Header(schema.names, schema.named), [[answers.get(j)] for j in where.values()])
    usable = schema.usable.tolist()
    sources = [j if j in answers else -1 for j in usable]
    codes, raw = encode_and_check(row, sources, [schema.columns[j] for j in usable])
    charged, barred = np.zeros((2, 1, len(features)), dtype=bool)
    barred[0, features.find(unobtainable)] = True
    for feature in {features.owner[j] for j in answers} - {-1}:
        name = features.names[feature]
        absent = [schema.names[j] for j in features.columns(feature) if j not in answers]
        if absent and not barred[0, feature]:
            raise InputError(
                f"The group {name!r} comes as a whole, but {listing(absent)} is not given. "
                "Give None for a value that is missing, or list the group as unobtainable."
            )
        if barred[0, feature] and not absent:
            raise InputError(f"{name!r} is both known and unobtainable. Take it out of one.")
        charged[0, feature] = True
    parsed = ParsedRows(schema, row, row.header, usable, codes, raw)
    return PartlyKnown(parsed, space.scaled(codes), charged & ~barred, barred, charged)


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
