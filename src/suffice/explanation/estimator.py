"""What ``EvalX`` and the explainers share as scikit-learn estimators."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import in_memory
from suffice.data.labels import are_strings, public_name
from suffice.data.new_rows.model_input import ModelInput, columns_read, locate_for_model
from suffice.data.new_rows.parsed import ParsedRows
from suffice.data.new_rows.records import Records
from suffice.data.splits import draw_seed
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.evaluator.tree_blend import Blend, blended, estimates_reader
from suffice.io.wording import Phrasings, read_wording
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples, with_plain_target
from suffice.labelled.scores import check_threshold, usual_score, with_task_tags
from suffice.labelled.settings import Settings
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.table import TableSpace
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, UnusualValues, silenced


@dataclass(kw_only=True, repr=False, eq=False)
class MaskedEstimator(Settings, BaseEstimator):
    """An estimator that predicts from some of a row's features. Subclasses write ``_train``."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Learn from X, a table, images or sentences, and from y or the outputs of ``model``.

        ``sample_weight`` says how much each row counts, in training and in the budget.
        ``groups`` and ``time`` give each row's subject and time, so that the rows that validate
        and calibrate are of other subjects, or the latest. By default they are looked for among
        the columns of X, and False turns that off.
        """
        self._forget()
        dataset = Dataset.of(with_plain_target(Examples(X, y, groups, sample_weight, time)), self)
        return self._fit_encoded(dataset, None)

    def _fit_encoded(self, dataset: Dataset, rows: NDArray[np.intp] | None) -> Self:
        """Fit on some rows of a data set that is already encoded, or on all.

        If that fails or is interrupted, the estimator is left with no fitted attribute.
        """
        self._forget()
        try:
            self._fit(dataset, rows)
        except BaseException:
            self._forget()
            raise
        return self

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _fit(self, dataset: Dataset, rows: NDArray[np.intp] | None) -> None:
        self.space_, self.outcome_ = dataset.space, dataset.outcome
        self.task_, self.target_source_ = self.outcome_.target.task, dataset.target_source
        if dataset.cutoff is not None:
            self.model_threshold_ = dataset.cutoff
        self._learn(dataset, rows, draw_seed(self.random_state))
        self.features_ = list(map(public_name, self.space_.features.names))
        self.n_features_in_ = len(self.space_.features.owner)
        if not self.outcome_.is_regression:
            self.classes_ = self.outcome_.target.classes
        if isinstance(self.space_, TableSpace):
            self.schema_ = self.space_.schema
            if self.schema_.named and are_strings(self.schema_.names):
                self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        if dataset.model_input is not None:
            self.model_input_ = dataset.model_input

    @property
    def decision_threshold_(self) -> float | None:
        """The chance from which the positive class is decided, or None for the likeliest class."""
        found = vars(self).get("sensitivity_threshold_", vars(self).get("model_threshold_"))
        return found if self.decision_threshold is None else self.decision_threshold

    def _learn(self, dataset: Dataset, rows: NDArray[np.intp] | None, seed: int) -> None:
        setup = TrainingSetup.of(dataset, dataset.split(seed, rows))
        self.predictor_ = self._train(setup, np.random.default_rng(seed))

    def _train(self, setup: TrainingSetup, rng: np.random.Generator) -> Predictor:
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        """Predict a class or a value for each row."""
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R², as scikit-learn's estimators do. See also ``audit``."""
        with silenced(UnusualValues):  # Every fold of a cross-validation has its outliers.
            predictions = self.predict(in_memory(X))
        return usual_score(self.outcome_.target, predictions, y, sample_weight)

    def _phrasings(self, wording: Any) -> Phrasings:
        """Read the user's words for the columns, the groups and the target."""
        features = self.space_.features
        names = [*features.column_names, *features.names, self.outcome_.target.column.name]
        return {} if wording is None else read_wording(wording, names)

    def _excluded_columns(self) -> set[int]:
        """Return the positions of the columns that are never shown, which new rows may lack."""
        return set()

    @cached_property
    def model_input_(self) -> ModelInput:
        """The kind of table that ``model`` takes. Fitting sets it, and a model file lacks it."""
        return ModelInput.guess(self.schema_)

    def _read(self, X: Any) -> Any:
        """Read new rows once, with their notices. The space and ``_encode`` take the result."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # It raises. It is too slow to call for every row of a service.
        check_threshold(self.decision_threshold, self.outcome_.target)
        return self.space_.read(X, self._excluded_columns())

    def _encode(self, X: Any) -> NDArray[Any]:
        rows = self._read(X)
        return self.space_.encode(rows)

    def _for_model(self, rows: Any) -> Any:
        """Return what ``_read`` gave in the form that ``model`` takes. A frame stays as it is."""
        if not isinstance(rows, ParsedRows):
            return rows
        if isinstance(rows.given, Records):
            return self.model_input_.table(rows.given, self.model)
        if excluded := self._excluded_columns():
            read = excluded.intersection(columns_read(self.model, self.schema_))
            locate_for_model(sorted(read), rows.header, self.schema_)
        return rows.given

    def _estimates_from(self, values: NDArray[Any], masks: Masks) -> NDArray[np.float64]:
        """Return probabilities, or a regression's means, from what masks show of encoded rows."""
        estimates = self.outcome_.estimates(self.predictor_.log_probabilities(values, masks))
        return blended(self._blends, estimates, values, masks)

    def _estimates_reader(self, values: NDArray[Any]) -> Callable[[Index, Masks], Array]:
        """Follow ``_estimates_from`` as the features of these rows are revealed."""
        return estimates_reader(self.predictor_, self._blends, self.outcome_, values)

    @property
    def _blends(self) -> list[Blend | None]:
        return [getattr(self, name, None) for name in ("fixed_order_", "tree_blend_")]

    def _decide(self, estimates: NDArray[np.float64]) -> NDArray[Any]:
        decisions = self.outcome_.decisions(estimates, self.decision_threshold_)
        return decisions if self.outcome_.is_regression else self.classes_[decisions]

    def _may_classify(self) -> bool:
        return getattr(self, "task_", self.task) != "regression"

    def _require_classes(self) -> None:
        if self.outcome_.is_regression:
            raise InputError("This needs classes, but the target is a number.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "features_")

    def __sklearn_clone__(self) -> Self:
        """Clone the arguments, but keep ``model``, ``encoder`` and ``network`` as they are."""
        bare = copy.copy(self)
        bare.model = bare.encoder = bare.network = None
        other = BaseEstimator.__sklearn_clone__(bare)
        other.model, other.encoder, other.network = self.model, self.encoder, self.network
        return other

    def __sklearn_tags__(self) -> Tags:
        tags = with_task_tags(super().__sklearn_tags__(), getattr(self, "task_", self.task))
        tags.target_tags.required = self.model is None
        return tags
