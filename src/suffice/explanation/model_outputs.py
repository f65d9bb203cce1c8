"""Read what is to be predicted: labels, or the outputs of a user's fitted model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.containers import count_rows, take_rows
from suffice.data.target import Target
from suffice.explanation.settings import Settings
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import TableSpace
from suffice.supervised.scores import decide
from suffice.support.arrays import Array
from suffice.support.checks import check_number
from suffice.support.errors import InputError, notify
from suffice.support.progress import track

_PICK_ONE = "Explain one output at a time, as in model=lambda X: fitted.predict(X)[:, 0]."
# Calibrated probabilities, such as an SVM's, contradict the decisions of a few rows.
_NEGLIGIBLE_SHARE = 0.02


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
        target = Target(column, self.classes, len(self.classes) - 1)
        return (
            target if positive is None else replace(target, positive=target.class_index(positive))
        )

    def cut_at(self, threshold: float | None, target: Target) -> "ModelOutputs":
        """Decide from the probabilities as the explainer does, if it has a threshold."""
        if threshold is None or self.probabilities is None:
            return self
        decisions = target.classes[decide(self.probabilities, target.positive, threshold)]
        return replace(self, decisions=decisions)

    def warn_of_own_threshold(self, target: Target) -> None:
        """Say so if the model's decisions are not its likeliest classes."""
        if self.probabilities is None or len(target.classes) != 2:
            return
        positive = target.encode(self.decisions) == target.positive
        chances = self.probabilities[:, target.positive]
        if np.mean(positive != (chances > 0.5)) > _NEGLIGIBLE_SHARE:
            cut = np.quantile(chances, 1 - positive.mean())
            notify(
                f"The model decides at a chance of about {cut:.2g}, and the explainer at 0.5. "
                "Pass the model's cut-off as decision_threshold=, so that both use it."
            )


def read_target(
    X: Any, y: Any, settings: Settings, space: Space, model_outputs: bool, known: Target | None
) -> tuple[Target, Array, Array | None]:
    """Return the target, unless it is ``known``, each row's code, and any probabilities.

    They come from y, or from ``settings.model``. With ``model_outputs``, y may hold the model's
    probabilities of the second class.
    """
    threshold, task, positive = settings.decision_threshold, settings.task, settings.positive
    classify = task == "classification" or threshold is not None
    if threshold is not None:
        check_number("decision_threshold", threshold, below=1)
    if settings.model is not None:
        # Beside a model, y only names the classes of a function that has no names of its own.
        unnamed = y is not None and not hasattr(settings.model, "classes_")
        names = (known or Target.infer(y, task)).classes if unnamed else None
        outputs = call_model(settings.model, X, space, classify, names)
        target = known or outputs.target(task, positive)
        if threshold is None:
            outputs.warn_of_own_threshold(target)
        codes = target.encode_to_score(outputs.cut_at(threshold, target).decisions)
        return target, codes, outputs.probabilities
    if model_outputs and classify and (numbers := Target.infer(y)).task == "regression":
        chances = numbers.encode(y)
        if _are_chances(filled := np.nan_to_num(chances)):
            outputs = ModelOutputs.of_chances(filled)
            target = known or outputs.target("auto", positive, numbers.column.name)
            codes = target.encode(outputs.cut_at(threshold, target).decisions)
            return target, np.where(np.isnan(chances), np.nan, codes), outputs.probabilities
    target = known or Target.infer(y, task, positive)
    return target, target.encode_to_score(y), None


def call_model(
    model: Any, X: Any, space: Space, classify: bool, classes: NDArray[Any] | None = None
) -> ModelOutputs:
    """Run ``model`` on X as the caller gave it. ``classes`` names a function's columns.

    With ``classify``, one number from 0 to 1 a row is the probability of the second class.
    """
    batch = 8192 if isinstance(space, TableSpace) else 64
    classes = getattr(model, "classes_", classes)
    if hasattr(model, "predict_proba"):
        found = ModelOutputs.of_chances(_in_batches(model.predict_proba, X, batch), classes)
        if hasattr(model, "predict"):
            return replace(found, decisions=_in_batches(model.predict, X, batch))
        return found
    function = getattr(model, "predict", model)
    if not callable(function):
        raise InputError(
            f"model is a {type(model).__name__}. Give a fitted estimator or a function."
        )
    outputs = _in_batches(function, X, batch)
    if outputs.ndim > 1 or (classify and _are_chances(outputs)):
        return ModelOutputs.of_chances(outputs, classes)
    return ModelOutputs(outputs, None, np.asarray(classes) if hasattr(model, "classes_") else None)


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
