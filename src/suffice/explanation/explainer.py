"""The surface that every explainer shares."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from suffice.data.constraints import Constraints
from suffice.data.containers import empty_frame, in_memory, is_dask, is_pandas, take_rows
from suffice.data.features import Features
from suffice.data.new_rows.parsed import ParsedRows
from suffice.data.row_keys import RowKeys
from suffice.explanation.confirmation import ModelOnWords
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.estimator import MaskedEstimator
from suffice.explanation.explanation import Explanation
from suffice.explanation.partitions import map_partitions
from suffice.explanation.reasons.codes import ReasonCoder
from suffice.labelled.dataset import Dataset
from suffice.labelled.decisions import DecisionReport
from suffice.labelled.donors import Background, ClassQuantiles, one_hot_sets
from suffice.labelled.rows import Rows
from suffice.labelled.scores import rows_to_score
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.user_model import ModelOutputs, UserModel
from suffice.support.arguments import Costs, Keys
from suffice.support.errors import UnusualValues, counted, notify, silenced


class Selection(NamedTuple):
    """Each row's mask; its chosen features in order, -1 after the last; and why it stopped."""

    masks: Masks
    order: NDArray[np.intp]
    stops: NDArray[np.str_]


@dataclass(repr=False, eq=False)
class Explainer(MaskedEstimator):
    """Chooses features for each row, and predicts from them. Subclasses write ``_choose``."""

    budget: float | None = None
    _: KW_ONLY
    costs: Costs = None
    include: Keys = None
    exclude: Keys = None

    if TYPE_CHECKING:
        constraints_: MaskConstraints = field(init=False)
        budget_: float | None = field(init=False)

    @cached_property
    def background_(self) -> Background | None:
        """With ``model=``, some fitted rows for ``reason_codes``. A model file never holds them."""
        return None

    @cached_property
    def quantiles_(self) -> ClassQuantiles | None:
        """Each column's quantiles in each class, for ``reason_codes``. Older files lack them."""
        return None

    @cached_property
    def one_hot_(self) -> dict[str, list[int]]:
        """The features that mark the levels of a category, by its name. Each set is a reason."""
        return {}

    def _fit(self, dataset: Dataset, rows: NDArray[np.intp] | None) -> None:
        super()._fit(dataset, rows)
        self.background_, self.quantiles_ = dataset.background, None
        if isinstance(self.space_, TableSpace) and not dataset.is_regression:
            usable = self.constraints_.usable[self.space_.owner]
            fitted = dataset.rows if rows is None else dataset.rows[rows]
            self.quantiles_ = ClassQuantiles.of(fitted, usable, self.space_.categorical)
            self.one_hot_ = one_hot_sets(self.space_, fitted.values)

    def select(self, X: Any) -> Any:
        """Mark each row's selected features.

        The result is rows x original columns for a table, rows x height x width for images,
        and rows x word positions for text. A Dask collection gives a lazy array.
        """
        if is_dask(X):
            check_is_fitted(self)
            none = np.zeros((1, len(self.features_)), dtype=bool)
            return map_partitions(self.select, X, self.space_.export_masks(none, X).shape[1:], bool)
        values = self._encode(X := self._read(X))
        return self.space_.export_masks(self._select(values, self._on_words(X)).masks, X)

    def predict(self, X: Any) -> Any:
        """Predict each row's class or value from its selected features alone.

        Notes
        -----
        **Rows.** Every method that predicts, explains or rebuilds takes the forms below, as well as
        frames and arrays. ``fit``, ``transform`` and the methods of ``CoreRows`` do not. One dict
        gives a result of length 1.

        - ``{"age": 41, "town": "Leeds"}``: one row.
        - A list of such dicts: several rows. The keys may come in any order.
        - ``{"age": [41, 56], "town": ["Leeds", "York"]}``: several rows, if every value is a list,
          an array or a series.
        - A pandas Series, such as ``X.iloc[0]``: one row. If the model has a single column or takes
          text, the Series is read as that column, unless its index contains the column's name.

        **Values.**

        - No key for a column that the model needs: you get an ``InputError``. An absent key is
          never treated as a missing value.
        - Extra keys: they are ignored. Only ``next_feature`` refuses them, because a misspelt
          answer would be lost.
        - ``None``, NaN, ``""``, ``"NA"``, or a code from ``missing=``: the value is missing.
        - A number or a date as text: ``"41"``, ``"$1,200"``, ``"2024-01-31T09:00Z"``: it is read by
          the rules for files, with the decimal mark and the date order from fitting.
        - ``True``, ``"true"`` or ``1`` in a boolean column: the value is true. ``True`` does not
          match the category ``Yes``.
        - A word or an infinity in a numeric column, or a list or dict as a value: you get an
          ``InputError`` that names the column.

        If the model was fitted on an array, the keys are ``0`` onward, or ``column_1`` onward.
        ``select`` returns one mask entry for each key, in the dict's order.

        **With a model.** Dicts are converted to the kind of table that the explainer was fitted on,
        with the same library, column order, types and spelling of categories.

        - The rows must have every column that your model was given, even an excluded column or an
          identifier. The exceptions are constant columns, and columns that are not in the model's
          ``feature_names_in_``.
        - A model file stores neither your model nor the types of its input. After
          ``suffice.load(path).set_params(model=pipeline)``, dicts become a pandas frame if pandas
          has been imported, or else a Polars frame. Numbers are floats and categories are plain
          text. If your model needs other types, pass a function that converts the frame first.
        """
        if is_dask(X):
            check_is_fitted(self)
            dtype = float if self.outcome_.is_regression else self.classes_.dtype
            return map_partitions(self.predict, X, (), dtype)
        return self._conclude(X)[1]

    @available_if(MaskedEstimator._may_classify)
    def predict_proba(self, X: Any) -> Any:
        """Return rows x classes probabilities, from the selected features alone."""
        if is_dask(X):
            check_is_fitted(self)
            return map_partitions(self.predict_proba, X, self.classes_.shape, float)
        return self._conclude(X)[0]

    def explain(self, X: Any) -> Explanation:
        """Return each row's features and values, with the prediction after each.

        Included features come first. With ``model=``, its own output stands beside each row.
        """
        values = self._encode(X := self._read(X))
        selection = self._select(values, on_words := self._on_words(X))
        included = np.flatnonzero(self.constraints_.included)
        order = np.hstack([np.where(selection.masks[:, included], included, -1), selection.order])
        read = on_words and on_words.reader(selection.masks)
        before, after, last = self._estimates_by_step(values, order, read)
        rows, steps = np.nonzero(order >= 0)
        features = order[rows, steps]
        model = None if self.model is None else self._call_model(self._for_model(X))
        lengths, referred = (
            np.bincount(rows, minlength=len(values)),
            self._referred(selection.masks),
        )
        last, decisions = self._with_referred(X, referred, last, model)
        after[np.cumsum(lengths)[referred] - 1] = last[referred]
        return Explanation(
            decisions,
            self.space_.export_masks(selection.masks, X),
            selection.stops,
            self.outcome_,
            self.space_,
            lengths,
            features,
            self.space_.raw_values(X, rows, features),
            before,
            after,
            model,
            X.index if isinstance(X, ParsedRows) or is_pandas(X) else None,
            costs=None if self.costs is None else selection.masks @ self.constraints_.costs,
        )

    def reason_codes(
        self,
        X: Any,
        outcome: Any,
        top: int = 4,
        wording: Any = None,
        *,
        model_outputs: Any = None,
        threshold: float | None = None,
    ) -> Any:
        """List each row of a table that is given the decision ``outcome``, with its reasons.

        A reason is a feature whose value pushes the row toward that decision, compared with the
        values of rows that get another. With ``model=``, the decisions are the model's, and the
        reasons are ranked and checked by running it. Otherwise they are not checked.

        Parameters
        ----------
        X : frame or array
        outcome : label
            The class to give reasons for, such as "decline".
        top : int, default=4
            The most reasons for one row.
        wording : mapping of feature to text, or the path of a file, optional
            What to write for each feature, or a dict of texts for "high", "low" and "missing".
            ``{value}`` and ``{direction}`` in a text stand for the row's.
        model_outputs : column name, or one value a row, optional
            Without ``model=``: the model's decisions, or its probabilities of the positive class.
            An explainer that was fitted on labels needs neither, and gives its own decisions.
        threshold : float, optional
            The cut-off, in place of ``decision_threshold``.

        Returns
        -------
        frame
            In X's library. It has X's identifiers, pandas's index or else each ``row``'s position,
            ``reason_1``, ``value_1`` and ``direction_1`` onward, ``decided_by`` and ``checked``. A
            model's decisions add ``agreement``, checked reasons ``reversed``, and a guarantee
            ``covered_1`` onward.

        Notes
        -----
        **The columns.**

        - Columns of X: identifiers, and any other column that is not a feature. A pandas frame
          keeps its index.
        - ``row`` or ``row_number``: without a pandas index, ``row`` is the position in X, from 0.
          ``apply`` writes ``row_number``, from 1.
        - ``reason_1`` onward: the reasons, most important first. A row has at most ``top``.
        - ``value_1`` onward: the row's value for each reason, as text.
        - ``direction_1`` onward: whether that value counts against the row by being ``high``,
          ``low`` or ``missing``. It is empty for a category with no order.
        - ``covered_1`` onward: under a guarantee, whether the reason is among the features that the
          row shows. The guarantee is about those features together, and says nothing of any other
          reason.
        - ``decided_by``: ``model`` or ``explainer``.
        - ``agreement``: for a model's decisions. ``agrees`` means that the features that
          ``explain`` shows lead to the same decision. ``extended`` means that more features had to
          be revealed before they did. ``differs`` means that they never did.
        - ``checked``: whether the reasons were tested on your model itself.
        - ``reversed``: for checked reasons, how often the decision reverses when all the row's
          reasons are replaced by a donor's values. The same donors were used to rank the reasons,
          so this is slightly optimistic.

        Only a sequential explainer can extend a row. It uses your model's output to do so, so the
        mask of an ``extended`` row can leak.

        **The ranking.**

        1. Each feature's Shapley value in log odds is estimated, by replacing the row's values with
           each donor's, one feature at a time. Half of the donors serve for that.
        2. A feature becomes a candidate if that value is positive, and at least a twentieth of the
           row's largest. The best five are kept, or one more than ``top``.
        3. ``reason_1`` is the candidate whose replacement comes closest to reversing the decision,
           on average over the donors. ``reason_2`` adds most to that, and so on. Going far past the
           threshold earns no extra credit, so that a few extreme donors do not decide the order.
        4. The list ends when no candidate closes another 2% of the way.

        If you load an explainer and give it your model with ``set_params(model=...)``, the donors
        are rows of X, so the reasons can vary with the batch. If no row of X has a different
        decision, the reasons are not checked.

        **Wording.**

        - ``{value}`` and ``{direction}`` are replaced by the row's.
        - Features with the same texts are tested together and given as one reason.
        - A feature with no text appears under its name, with a notice.
        - A plain text in English that claims the wrong direction, such as "too high" for a low
          value, is not written. The row gets "debt is low" instead, with a notice.
        - In a file with more than two columns, the column of text needs a heading that
          ``suffice.export`` accepts for a question.
        """
        check_is_fitted(self)
        return ReasonCoder(self, outcome, top, wording, model_outputs, threshold).frame(X)

    def decision_report(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> DecisionReport:
        """Measure calibration, sensitivity, specificity and the predictive values on new rows.

        The intervals allow for each row's subject and time, which are as in ``fit``.

        The predictive values (``ppv``, ``npv``) hold only where the positive class is as common as
        in these rows. A row whose class was not seen in fitting counts as wrong.
        """
        like = empty_frame(X)
        with silenced():
            keys = RowKeys.find(X := in_memory(X), groups, time)
        with silenced(UnusualValues):  # As in ``score``.
            values = self._encode(X := self._read(X))
            estimates, decisions = self._conclude(X)
        self._require_classes()
        table = values, getattr(self, "schema_", None)
        codes, weights = rows_to_score(self.outcome_.target, y, len(values), sample_weight, *table)
        labels = self.outcome_.labels(codes)
        rows = Rows(values, self.space_.available(values), labels, codes, weights)
        scored = np.flatnonzero(~np.isnan(codes) & (weights > 0))
        rows, units = rows[scored], keys.dependence(len(codes)).interval_units(scored)
        target, threshold = self.outcome_.target, self.decision_threshold_
        decided = target.encode(decisions[scored]).astype(np.intp)
        found = DecisionReport.of(target, estimates[scored], rows, threshold, units, decided)
        return replace(found, _like=like)

    def _feature_masks(self, values: NDArray[Any]) -> Masks:
        """Return rows x features masks for rows that are already encoded."""
        return self._choose(values).masks

    @property
    def _confirms(self) -> bool:
        """Whether the shown words are put to the user's model, which then makes the prediction."""
        return False

    def _on_words(self, X: Any) -> ModelOnWords | None:
        """Return the user's model on the words of X, if that is to confirm them."""
        return None

    def _select(self, values: NDArray[Any], on_words: ModelOnWords | None) -> Selection:
        """Choose, and let any model confirm the words."""
        return self._choose(values)

    def _masks_of(self, dataset: Dataset) -> Masks:
        """Return the masks that ``select`` gives to the rows of a data set."""
        values = dataset.rows.values
        if not isinstance(self.space_, TextSpace):
            return self._feature_masks(values)
        is_test = dataset.kept >= (dataset.first_test_row or np.inf)
        sides = filter(len, map(np.flatnonzero, (~is_test, is_test)))
        chosen = (self._select(values[s], self._on_words(dataset.inputs(s))) for s in sides)
        return np.concatenate([selection.masks for selection in chosen])

    def _first_features(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """Return the feature that each encoded row chooses first, or -1 if it chooses none."""
        return self._choose(values).order[:, :1].max(axis=1, initial=-1)

    def _reveal_until(self, values: NDArray[Any], wanted: NDArray[np.intp]) -> Selection:
        """Choose as usual, and then go on until each encoded row gets its ``wanted`` class.

        Only a sequential explainer can go on. These masks read ``wanted``, so they can leak it.
        """
        return self._choose(values)

    def _referred(self, masks: Masks) -> Masks:
        """Mark the rows that, with these masks, are left to the user's model."""
        return np.zeros(len(masks), dtype=bool)

    def _excluded_columns(self) -> set[int]:
        constraints, owner = self.constraints_, self.space_.features.owner
        if (used := constraints.usable).all():
            return set()
        return set(np.flatnonzero(~used[owner] & (owner >= 0)).tolist())

    def _choose(self, values: NDArray[Any]) -> Selection:
        raise NotImplementedError

    def _read_constraints(self, space: Space) -> MaskConstraints:
        constraints = self._constraints(space.features)
        if self.budget is not None:
            constraints.check_budget(self.budget)
        return constraints

    def _constraints(self, features: Features) -> MaskConstraints:
        return MaskConstraints.of(
            Constraints.read(features, self.include, self.exclude, self.costs)
        )

    def _conclude(self, X: Any) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Return each row's estimates and its decision."""
        values = self._encode(X := self._read(X))
        masks = self._select(values, on_words := self._on_words(X)).masks
        if on_words:
            estimates = on_words.estimates(np.arange(len(masks)), masks)
            return estimates, self._decide(estimates)
        return self._with_referred(X, self._referred(masks), self._estimates_from(values, masks))

    def _with_referred(
        self,
        X: Any,
        referred: Masks,
        estimates: NDArray[np.float64],
        model: ModelOutputs | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Return the estimates and the decisions, with the model's own for the ``referred`` rows.

        ``model`` has its outputs for all of X, if they are known. Overwrites ``estimates``.
        """
        decisions, rows = self._decide(estimates), np.flatnonzero(referred)
        if len(rows) and self.model is None:
            notify(
                f"{counted(len(rows), 'row')} of {len(referred):,} stayed unsure with every "
                "feature shown, and this explainer holds no model to decide them. They get its "
                "best guess, and their stop is 'referred'. Put them to the model itself."
            )
        elif len(rows):
            own = rows if model else slice(None)
            model = model or self._call_model(take_rows(self._for_model(X), rows))
            codes = self.outcome_.target.encode(model.decisions[own])
            if self.outcome_.is_regression:
                estimates[rows] = decisions[rows] = codes
            else:
                chances = model.probabilities
                estimates[rows] = self.outcome_.labels(codes) if chances is None else chances[own]
                decisions[rows] = self.classes_[codes.astype(np.intp)]
        return estimates, decisions

    def _call_model(self, X: Any, decisions: bool = True) -> ModelOutputs:
        target = self.outcome_.target
        model = UserModel(self.model, self.space_, len(target.classes) > 0, target.classes)
        return model(X, decisions).cut_at(self.decision_threshold, target)

    def _from_selected(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self._estimates_from(values, self._feature_masks(values))

    def _estimates_by_step(
        self, values: NDArray[Any], order: NDArray[np.intp], read_reveals: Any = None
    ) -> tuple[NDArray[np.float64], ...]:
        """Return the estimates before any feature, after each reveal, and at the end.

        ``read_reveals`` takes the predictor's place once a feature is shown.
        """
        made = order >= 0
        if len(values) == 1 and isinstance(self.space_, TableSpace):
            # For one row, a call costs more than its arithmetic, so one call takes every step.
            steps = np.zeros((made.sum() + 1, len(self.features_)), dtype=bool)
            steps[:, order[made]] = np.tri(len(steps), len(steps) - 1, -1, dtype=bool)
            course = self._estimates_from(values.repeat(len(steps), axis=0), steps)
            return course[:1], course[1:], course[-1:].copy()
        slot = np.cumsum(made).reshape(made.shape) - 1
        masks = np.zeros((len(values), len(self.features_)), dtype=bool)
        read, rows = self._estimates_reader(values), np.arange(len(values))
        alike = self.space_.available(values).all()  # Sentences differ even then, by length.
        before = read(rows[:1], masks[:1]) if alike else read(rows, masks)
        before = np.broadcast_to(before, (len(values), *before.shape[1:]))
        last, after = before.copy(), np.empty((made.sum(), *before.shape[1:]))
        read = read_reveals or read
        for step in np.flatnonzero(made.any(axis=0)):
            rows = np.flatnonzero(made[:, step])
            masks[rows, order[rows, step]] = True
            last[rows] = after[slot[rows, step]] = read(rows, masks.take(rows, axis=0))
        return before, after, last
