"""Call a user's fitted model, in batches, and read what it returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.containers import count_rows, take_rows
from suffice.data.target import Target
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import TableSpace
from suffice.support.errors import InputError
from suffice.support.progress import track


@dataclass(frozen=True)
class ModelOutputs:
    """A model's decisions or values, and its class probabilities if it gives any."""

    decisions: NDArray[Any]
    probabilities: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None

    def target(self, task: str, positive: Any) -> Target:
        """Describe these outputs as a target."""
        if self.classes is None:
            return Target.infer(self.decisions, task, positive)
        if task == "regression":
            raise InputError("The model gives classes, so task cannot be 'regression'.")
        target = Target(
            Column("model", "categorical", tuple(self.classes.tolist())),
            self.classes,
            len(self.classes) - 1,
        )
        return (
            target
            if positive is None
            else Target(target.column, self.classes, target.class_index(positive))
        )


def call_model(
    model: Any, X: Any, space: Space, task: str, classes: NDArray[Any] | None = None
) -> ModelOutputs:
    """Run ``model`` on X as the caller gave it. ``classes`` names a function's columns."""
    batch = 8192 if isinstance(space, TableSpace) else 64
    if hasattr(model, "predict_proba"):
        probabilities = _probabilities(_in_batches(model.predict_proba, X, batch))
        classes = _class_names(getattr(model, "classes_", classes), probabilities)
        if hasattr(model, "predict"):
            return ModelOutputs(_in_batches(model.predict, X, batch), probabilities, classes)
        return ModelOutputs(classes[probabilities.argmax(axis=1)], probabilities, classes)
    function = getattr(model, "predict", model)
    if not callable(function):
        raise InputError(
            f"model is a {type(model).__name__}. Give a fitted estimator or a function."
        )
    outputs = _in_batches(function, X, batch)
    if outputs.ndim == 1 and not (task == "classification" and _are_risks(outputs)):
        known = getattr(model, "classes_", None)
        return ModelOutputs(outputs, None, None if known is None else np.asarray(known))
    probabilities = _probabilities(outputs)
    classes = _class_names(classes, probabilities)
    return ModelOutputs(classes[probabilities.argmax(axis=1)], probabilities, classes)


def _in_batches(function: Any, X: Any, batch: int) -> NDArray[Any]:
    count, parts = count_rows(X), []
    with track("Calling the model", count) as advance:
        for start in range(0, count, batch):
            rows = np.arange(start, min(start + batch, count))
            parts.append(np.asarray(function(take_rows(X, rows))))
            if parts[-1].shape[:1] != rows.shape or parts[-1].ndim > 2:
                raise InputError(
                    f"The model returned shape {parts[-1].shape} for {len(rows):,} rows. It must "
                    "return one value, or one row of class probabilities, for each."
                )
            advance(len(rows))
    outputs = np.concatenate(parts)
    if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
        raise InputError("The model returned a missing or infinite value.")
    return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs


def _are_risks(outputs: NDArray[Any]) -> bool:
    return outputs.dtype.kind == "f" and outputs.min() >= 0 and outputs.max() <= 1


def _probabilities(outputs: NDArray[Any]) -> NDArray[np.float64]:
    table = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
    if table.min() < -1e-6 or not np.allclose(table.sum(axis=1), 1, atol=1e-2):
        raise InputError(
            "The model's rows of outputs are not probabilities that sum to 1. If they are "
            "logits, apply a softmax."
        )
    return np.maximum(table, 0) / table.sum(axis=1, keepdims=True, dtype=np.float64)


def _class_names(classes: Any, probabilities: NDArray[np.float64]) -> NDArray[Any]:
    count = probabilities.shape[1]
    return (
        np.asarray(classes) if classes is not None and len(classes) == count else np.arange(count)
    )
