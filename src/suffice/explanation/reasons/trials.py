"""What reasons are tried on: the user's model, or the explainer's predictor in its place."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.model_outputs import call_model
from suffice.explanation.reasons.mixing import MixedRows
from suffice.explanation.reasons.ranking import Flags, margins_of
from suffice.support.arrays import Array, Index
from suffice.support.errors import silenced
from suffice.support.progress import listening


def model_decisions(explainer: Any, X: Any) -> Index:
    """Return the class that the user's model gives each row, at the explainer's cut-off."""
    target = explainer.outcome_.target
    outputs = call_model(explainer.model, X, explainer.space_, True, target.classes)
    decisions = outputs.cut_at(explainer.decision_threshold, target).decisions
    return np.nan_to_num(target.encode(decisions), nan=-1).astype(np.intp)


class Trials(ABC):
    """Some encoded rows that have the class ``wanted``, and the encoded donors to try on them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], donors: NDArray[Any] | None
    ) -> None:
        self.explainer, self.wanted, self.values, self.donors = explainer, wanted, values, donors

    def changes(self) -> Flags:
        """Mark, as rows x donors x columns, the replacements that would change a value."""
        return self.values[:, None] != self.donors

    @abstractmethod
    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        """Return the margin of each row, once the columns in its mask have its donor's values."""

    def _margins_of(self, chances: Array) -> Array:
        positive = self.explainer.outcome_.target.positive
        return margins_of(chances, self.wanted, positive, self.explainer.decision_threshold_)


class ModelTrials(Trials):
    """Runs the user's model. ``X`` and ``donors`` are tables as it takes them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], X: Any, donors: Any
    ) -> None:
        with silenced():  # Fitting, or reading X, has given the notices about these rows.
            super().__init__(explainer, wanted, values, explainer._encode(donors))
            self._mixed = MixedRows(X, donors, explainer.schema_)

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        model, target = self.explainer.model, self.explainer.outcome_.target
        mixed, function = self._mixed(rows, donors, masks), getattr(model, "predict_proba", model)
        with listening(None):
            outputs = call_model(function, mixed, self.explainer.space_, True, target.classes)
        if outputs.probabilities is None:
            return np.where(target.encode(outputs.decisions) == self.wanted, 1.0, -1.0)
        return self._margins_of(outputs.probabilities)

    def reversed_by(self, masks: Flags) -> Array:
        """Return, for each row, the share of donors whose values in its mask reverse it."""
        replaced = masks[:, None] & self.changes()
        rows, donors = np.indices(replaced.shape[:2]).reshape(2, -1)
        with listening(None):
            decisions = model_decisions(
                self.explainer, self._mixed(rows, donors, replaced[rows, donors])
            )
        return (decisions != self.wanted).reshape(len(masks), -1).mean(axis=1)


class PredictorTrials(Trials):
    """Runs the explainer's own predictor on the features that are ``visible`` in each row.

    Without donors, which older model files lack, a feature is hidden and not replaced.
    """

    def __init__(
        self,
        explainer: Any,
        wanted: int,
        values: NDArray[Any],
        donors: NDArray[Any] | None,
        visible: Flags,
    ) -> None:
        super().__init__(explainer, wanted, values, donors)
        self._visible, self._owner = visible, explainer.space_.owner

    def changes(self) -> Flags:
        visible = self._visible[:, None, self._owner]
        # Without donors, two blank ones give the features an order and its reverse.
        return visible.repeat(2, axis=1) if self.donors is None else visible & super().changes()

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        values, visible = self.values[rows], self._visible[rows]
        if self.donors is None:
            hidden, columns = np.nonzero(masks)
            visible[hidden, self._owner[columns]] = False
        else:
            values = np.where(masks, self.donors[donors], values)
        return self._margins_of(self.explainer.estimates_from(values, visible))
