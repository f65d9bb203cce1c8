"""The one adapter to a user's fitted model: its columns, its classes and its cut-off."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.containers import count_rows, take_rows
from suffice.data.images import LazyImages
from suffice.data.new_rows.model_input import as_fitted
from suffice.labelled.follow_up import EventBy, FollowUp, as_pair
from suffice.labelled.settings import TableSettings
from suffice.labelled.several_targets import SeveralTargets, as_several
from suffice.labelled.spaces.space import Space
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.target import Target, decide
from suffice.support.arguments import check_number
from suffice.support.arrays import Array
from suffice.support.errors import InputError
from suffice.support.progress import listening, track

_PICK_ONE = "Explain one output at a time, as in model=lambda X: fitted.predict(X)[:, 0]."
# Chances may contradict this share of a decision's rows, as calibrated ones do, and still teach it.
_NEGLIGIBLE_SHARE = 0.05


@dataclass(frozen=True)
class ModelOutputs:
    """A model's decisions or values, and its class probabilities if it gives any."""

    decisions: NDArray[Any]
    probabilities: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None

    @classmethod
    def of_chances(cls, outputs: NDArray[Any], classes: Any = None) -> "ModelOutputs":
        """Read a row of probabilities, or the second class's alone, for each row."""
        chances = _probabilities(outputs)
        named = classes is not None and len(classes) == chances.shape[1]
        names = np.asarray(classes) if named else np.arange(chances.shape[1])
        return cls(names[chances.argmax(axis=1)], chances, names)

    def target(self, task: str, positive: Any, name: str = "model") -> Target:
        """Describe these outputs as a target."""
        if self.classes is None:
            return Target.infer(self.decisions, task, positive)
        if task == "regression":
            raise InputError("The model gives classes, so task cannot be 'regression'.")
        column = Column(name, "categorical", tuple(self.classes.tolist()))
        return Target(column, self.classes).with_positive(positive)

    def cut_at(self, threshold: float | None, target: Target) -> "ModelOutputs":
        """Decide from the probabilities as the explainer does, if it has a threshold."""
        if threshold is None or self.probabilities is None:
            return self
        decisions = target.classes[decide(self.probabilities, target.positive, threshold)]
        return replace(self, decisions=decisions)

    def to_learn(self, codes: Array, target: Target) -> "Truth":
        """Find the cut-off at which the chances give the decisions, which are ``codes``.

        If no cut-off does, as when rules override a score, only the decisions are learned.
        """
        chances = self.probabilities
        if chances is None or not (differs := chances.argmax(axis=1) != codes).any():
            return Truth(target, codes, chances)
        risks, decided = chances[:, target.positive], codes == target.positive
        low, high = risks[~decided].max(initial=0), risks[decided].min(initial=1)
        if low < high and not (len(target.classes) == 2 and low <= 0.5 <= high):
            rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
            cut = next((cut for cut in rounded if low < cut <= high and cut < 1), None)
            if (decide(chances, target.positive, cut) == codes).all():
                return Truth(target, codes, chances, cut)
        worst = max(differs[codes == code].mean() for code in np.unique(codes))
        return Truth(target, codes, chances if worst <= _NEGLIGIBLE_SHARE else None)


class Truth(NamedTuple):
    """What is to be predicted: each row's code, any class probabilities, and a model's cut-off."""

    target: Target
    codes: Array
    chances: Array | None = None
    cutoff: float | None = None


@dataclass(frozen=True)
class UserModel:
    """A fitted estimator or a function, which reads the rows of a ``space``.

    ``known_classes`` names the outputs of one that has no ``classes_``. With ``classifies``, one
    number from 0 to 1 a row is the probability of the second class.
    """

    model: Any
    space: Space
    classifies: bool
    known_classes: NDArray[Any] | None = None

    def __call__(self, X: Any, decisions: bool = True) -> ModelOutputs:
        """Run the model on X. Without ``decisions``, a model that gives chances runs only once."""
        model, own = self.model, own_classes(self.model)
        classes, batch = self.known_classes if own is None else own, 64
        if isinstance(self.space, TableSpace):
            X, batch = as_fitted(model, X, self.space.schema), 8192
        if hasattr(model, "predict_proba"):
            found = ModelOutputs.of_chances(_in_batches(model.predict_proba, X, batch), classes)
            if decisions and hasattr(model, "predict"):
                return replace(found, decisions=_in_batches(model.predict, X, batch))
            return found
        if not callable(function := getattr(model, "predict", model)):
            raise InputError(
                f"model is a {type(model).__name__}. Give a fitted estimator or a function."
            )
        outputs = _in_batches(function, X, batch)
        # A few rows that all get the label 1.0 would look like chances.
        floats = classes is not None and classes.dtype.kind == "f"
        are_labels = own is not None or (floats and np.isin(outputs, np.asarray(classes)).all())
        if outputs.ndim > 1 or (self.classifies and _are_chances(outputs) and not are_labels):
            return ModelOutputs.of_chances(outputs, classes)
        return ModelOutputs(outputs, None, own)


def own_classes(model: Any) -> NDArray[Any] | None:
    """Return a classifier's classes. Some regressors have an empty list of them."""
    classes = getattr(model, "classes_", None)
    return np.asarray(classes) if classes is not None and len(classes) else None


def read_target(
    X: Any, y: Any, settings: TableSettings, space: Space, model_outputs: bool, known: Target | None
) -> Truth:
    """Read y, or the outputs of ``settings.model``, by the ``known`` target if there is one.

    With ``model_outputs``, y may hold the model's probabilities of the second class.
    """
    threshold, task, positive = settings.decision_threshold, settings.task, settings.positive
    classify = task == "classification" or threshold is not None
    if threshold is not None:
        check_number("decision_threshold", threshold, below=1)
    if settings.horizon is not None and (model_outputs or settings._explained_model is not None):
        raise InputError(
            "A horizon is for observed times, and not for a model's outputs. Give the model's "
            "chance of the event by then, and leave the horizon out."
        )
    if (model := settings._explained_model) is not None:
        # Beside a model, y only names the classes of a function that has no names of its own.
        unnamed = y is not None and own_classes(model) is None
        names = (known or Target.infer(y, task)).classes if unnamed else None
        outputs = UserModel(model, space, classify, names)(X)
        target = known or outputs.target(task, positive)
        codes = target.encode_to_score(outputs.cut_at(threshold, target).decisions)
        if threshold is None:
            return outputs.to_learn(codes, target)
        return Truth(target, codes, outputs.probabilities)
    if model_outputs and classify and (numbers := Target.infer(y)).task == "regression":
        chances = numbers.encode(y)
        if _are_chances(filled := np.nan_to_num(chances)):
            outputs = ModelOutputs.of_chances(filled)
            target = known or outputs.target("auto", positive, numbers.column.name)
            codes = target.encode(outputs.cut_at(threshold, target).decisions)
            return Truth(target, np.where(np.isnan(chances), np.nan, codes), outputs.probabilities)
    target = known or _infer_target(y, settings)
    return Truth(target, target.encode_to_score(y))


def _infer_target(y: Any, settings: TableSettings) -> Target:
    task, positive, horizon = settings.task, settings.positive, settings.horizon
    is_expected = horizon is not None or task == "survival"
    if (pair := as_pair(y, is_expected)) is not None:
        if task not in ("auto", "survival" if horizon is None else "classification"):
            raise InputError(f"The target is a time to an event, so the task cannot be {task}.")
        if horizon is not None:
            return EventBy.of(pair, horizon, positive)
        if settings._needs_levels:
            raise InputError(
                "An explainer gives the chance of the event by a certain time. Name that time "
                "with --horizon (horizon=)."
            )
        return FollowUp.of(pair, positive)
    if is_expected:
        raise InputError(
            f"{'A horizon' if horizon is not None else 'This task'} needs a time to an event. Give "
            "--target TIME --event NAME, or y = (event, time)."
        )
    if (columns := as_several(y)) is None:
        return Target.infer(y, task, positive)
    if settings._needs_levels:
        raise InputError(f"y has {len(columns):,} columns. Explain one target at a time.")
    if positive is not None or settings.decision_threshold is not None:
        raise InputError("A positive class or a threshold is for one target, and not for several.")
    return SeveralTargets.of(
        [Target.infer(column, task, name=name) for name, column in columns.items()]
    )


def _are_chances(outputs: NDArray[Any]) -> bool:
    return outputs.dtype.kind == "f" and outputs.min() >= 0 and outputs.max() <= 1


def _in_batches(function: Any, X: Any, batch: int) -> NDArray[Any]:
    count, parts = count_rows(X), []
    with track("Calling the model", count) as advance:
        for start in range(0, count, batch):
            rows = np.arange(start, min(start + batch, count))
            parts.append(_call(function, take_rows(X, rows)))
            advance(len(rows))
    outputs = np.concatenate(parts)
    if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
        raise InputError("The model returned a missing or infinite value.")
    return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs


def _call(function: Any, X: Any) -> NDArray[Any]:
    if isinstance(X, LazyImages):
        with listening(None):
            X = np.asarray(X)
    try:
        returned = function(X)
    except TypeError as error:
        raise InputError(
            f"The model does not take a {type(X).__name__}: {str(error).rstrip('.')}. Pass a "
            "function that converts the rows, such as model=lambda X: "
            "booster.predict(xgboost.DMatrix(X)) for an XGBoost booster."
        ) from error
    if isinstance(returned, list | tuple) and returned and np.ndim(returned[0]) > 1:
        raise InputError(f"The model has {len(returned)} outputs. {_PICK_ONE}")
    outputs = np.asarray(returned)
    if outputs.shape[:1] != (count_rows(X),) or outputs.ndim > 2:
        raise InputError(
            f"The model returned shape {outputs.shape} for {count_rows(X):,} rows. It must "
            "return one value, or one row of class probabilities, for each."
        )
    return outputs


def _probabilities(outputs: NDArray[Any]) -> NDArray[np.float64]:
    table = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
    numbers = table.dtype.kind in "biuf"
    if not numbers or table.min() < -1e-6 or not np.allclose(table.sum(axis=1), 1, atol=1e-2):
        raise InputError(
            f"The model returns {table.shape[1]} values a row, which are not probabilities that "
            "sum to 1. If they are logits, apply a softmax. Or are they several outputs? "
            + _PICK_ONE
        )
    return np.maximum(table, 0) / table.sum(axis=1, keepdims=True, dtype=np.float64)
