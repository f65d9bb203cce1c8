"""A user's measure: a scorer of scikit-learn, by its name or as a function."""

import re
import warnings
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from suffice.labelled.rows import Rows
from suffice.labelled.scores import CONCORDANCE, Measure, WeightedScore, measure_of, with_task_tags
from suffice.labelled.target import Target, decide
from suffice.support.arguments import ScoringArgument
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, unknown_name

_SHORT_NAMES = {
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "rmsle": "neg_root_mean_squared_log_error",
    "mape": "neg_mean_absolute_percentage_error",
    "auroc": "roc_auc",
    "auc": "roc_auc",
    "auprc": "average_precision",
    "ap": "average_precision",
    "logloss": "neg_log_loss",
    "brier": "neg_brier_score",
    "poisson": "neg_mean_poisson_deviance",
    "mcc": "matthews_corrcoef",
}
# A scorer takes about a millisecond for each call, so its intervals rest on fewer resamples.
_RESAMPLES = 200
_OF_SURVIVAL = ("concordance", "c", "c_index", "c-index", "cindex")
_IN_CAPITALS = ("mae", "mse", "rmse", "rmsle", "mape", "mcc")


class Scorer:
    """Scores predictions of a ``target``. More is better, so a loss is negative.

    A scorer with a name sees two classes as 0 and 1, with 1 for the positive class. A function sees
    the labels as they came.
    """

    def __init__(self, scoring: ScoringArgument, target: Target) -> None:
        self._target, self.is_named = target, isinstance(scoring, str)
        if isinstance(scoring, str) and target.task == "survival":
            if scoring.lower() not in _OF_SURVIVAL:
                raise InputError(
                    f"The measure {scoring} cannot score a time to an event, which is judged by "
                    "concordance. Leave it out, or in Python give a scorer of your own."
                )
            self.key, self.function = CONCORDANCE.key, None
        elif isinstance(scoring, str):
            self.key = _full_name(scoring, target)
            self.function = get_scorer(self.key)
        elif callable(scoring):
            self.key, self.function = getattr(scoring, "__name__", "score"), scoring
        else:
            raise InputError(
                f"scoring is {scoring!r}. Give one name, such as 'mae', or a scorer such as "
                "make_scorer returns."
            )

    def __call__(self, estimates: Array, decided: Any, codes: Array, weights: Array) -> float:
        """Score class probabilities with the class indices decided on, or means, given as both."""
        target, rows = self._target, np.arange(len(codes))
        if self.function is None:
            return CONCORDANCE.scorer(estimates, codes)(weights)
        labels, truth = target.classes, target.labels_of(codes) if estimates.ndim == 1 else codes
        if target.task == "classification":
            rows = rows[codes >= 0]  # Fitting did not see the classes of the others.
            if self.is_named:
                labels = np.arange(len(labels))
                if len(labels) == 2 and target.positive % 2 == 0:
                    estimates, decided, codes = estimates[:, ::-1], 1 - decided, 1 - codes
            truth, decided = labels[codes.astype(np.intp).clip(0, len(labels) - 1)], labels[decided]
        if is_whole := not (weights % 1).any():  # A resample repeats rows, which any scorer takes.
            rows = rows.repeat(weights[rows].astype(np.intp))
        model = _Predicted(estimates, decided, labels)
        return self.of_model(model, rows, truth[rows], None if is_whole else weights[rows])

    def of_model(self, model: Any, X: Any, y: Any, weights: Array | None) -> float:
        """Call the scorer on a fitted model."""
        assert self.function is not None
        weighted = {} if weights is None or np.ptp(weights) == 0 else {"sample_weight": weights}
        with (
            warnings.catch_warnings(action="ignore"),
            config_context(skip_parameter_validation=True),
        ):
            return float(self.function(model, X, y, **weighted))

    def ideal(self, rows: Rows) -> float:
        """Score perfect predictions of these rows, or raise if the scorer does not suit them."""
        classifies = self._target.task == "classification"
        of_amounts = self.is_named and re.search("error|deviance|r2|variance", self.key)
        if classifies and of_amounts:
            raise InputError(
                f"The measure {self.key} cannot score this target, which was read as classes. If "
                "it holds amounts, pass --task regression (task=)."
            )
        perfect = rows.labels.astype(np.float64) if classifies else rows.codes
        if self._target.task == "survival":
            perfect = -abs(perfect)
        if "deviance" in self.key:  # A deviance takes no prediction of 0.
            perfect = np.where(perfect == 0, 1e-300, perfect)
        decided = rows.codes.astype(np.intp) if classifies else perfect
        try:
            return self(perfect, decided, rows.codes, rows.weights)
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            kind = f"{len(self._target.classes)} classes" if classifies else "a number"
            raise InputError(
                f"The measure {self.key} cannot score this target, which is {kind}: "
                f"{str(error).rstrip('.')}. Give another with --metric (scoring=), or set --task."
            ) from None

    def measure(self, rows: Rows, threshold: float | None) -> Measure:
        """Describe this as a measure of estimates, which are decided at ``threshold``."""
        best, target = self.ideal(rows), self._target
        if self.key in ("r2", "roc_auc", "roc_auc_ovr", CONCORDANCE.key) and self.is_named:
            return measure_of(target)

        def scorer(estimates: Array, codes: Array) -> WeightedScore:
            decided = (
                estimates if estimates.ndim == 1 else decide(estimates, target.positive, threshold)
            )

            def score(weights: Array) -> float:
                try:
                    return self(estimates, decided, codes, weights)
                except ValueError:  # A resample may lack a class.
                    return np.nan

            return score

        is_loss, key = self.key.startswith("neg_"), self.key.removeprefix("neg_")
        short = [name.upper() for name in _IN_CAPITALS if _SHORT_NAMES[name] == self.key]
        name = short[0] if short else "F1" + key[2:] if key.startswith("f1") else key
        meaning = f"The {name} is better the {'lower' if is_loss else 'higher'} it is."
        name, meaning = name.replace("_", " "), meaning.replace("_", " ")
        return Measure(key, name, meaning, scorer, None, -np.inf, best, is_loss, _RESAMPLES)


class _Predicted(BaseEstimator):
    """Stands in for a fitted model. Its X is the positions of rows that are predicted already."""

    def __init__(self, estimates: Array, decided: Any, classes: Any) -> None:
        self.estimates, self.decided, self.classes = estimates, decided, classes

    @property
    def classes_(self) -> Any:
        return self.classes

    def predict(self, X: Index) -> Any:
        return self.decided[X]

    @available_if(lambda self: len(self.classes))
    def predict_proba(self, X: Index) -> Array:
        return self.estimates[X]

    def __sklearn_tags__(self) -> Tags:
        task = "classification" if len(self.classes) else "regression"
        return with_task_tags(super().__sklearn_tags__(), task)


def _full_name(name: str, target: Target) -> str:
    known, typed = get_scorer_names(), name.strip().lower().replace("-", "_")
    full = _SHORT_NAMES.get(typed, f"neg_{typed}" if f"neg_{typed}" in known else typed)
    if full not in known:
        raise unknown_name(name, [*_SHORT_NAMES, *known], "measure")
    return "roc_auc_ovr" if full == "roc_auc" and len(target.classes) > 2 else full
