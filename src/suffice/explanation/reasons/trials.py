"""What reasons are tried on: the user's model, or the explainer's predictor in its place.

Each class holds some encoded rows that have the class ``wanted``. A mask marks columns of them.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.reasons.decisions import model_decisions
from suffice.explanation.reasons.mixing import MixedRows
from suffice.explanation.reasons.ranking import margins_of
from suffice.support.arrays import Array, Flags, Index
from suffice.support.errors import silenced
from suffice.support.progress import listening


class Trials(ABC):
    """Some rows, and the ``donors`` whose values are tried in them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], donors: NDArray[Any]
    ) -> None:
        self._explainer, self._wanted = explainer, wanted
        self._values, self._donors = values, donors

    def changes(self) -> Flags:
        """Mark, as rows x donors x columns, the replacements that would change a value."""
        return self._values[:, None] != self._donors

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        """Return the margin of each row, once the columns in its mask have its donor's values."""
        # Donors share many values, so about a third of the trials on a table of categories repeat.
        keys = np.ascontiguousarray(
            np.column_stack([rows, self._mixed_values(rows, donors, masks)])
        )
        _, firsts, places = np.unique(keys.view(f"V{keys[0].nbytes}")[:, 0], True, True)
        return self._run(rows[firsts], donors[firsts], masks[firsts])[places]

    @abstractmethod
    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        """Compute ``margins``."""

    def _mixed_values(self, rows: Index, donors: Index, masks: Flags) -> NDArray[Any]:
        return np.where(masks, self._donors[donors], self._values[rows])


class ModelTrials(Trials):
    """Runs the user's model. ``X`` and ``donors`` are tables as it takes them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], X: Any, donors: Any
    ) -> None:
        with silenced():  # Fitting, or reading X, has given the notices about these rows.
            super().__init__(explainer, wanted, values, explainer._encode(donors))
            self._mixed = MixedRows(X, donors, explainer.schema_)

    def reversed_by(self, masks: Flags) -> Array:
        """Return, for each row, the share of donors whose values in its mask reverse it."""
        replaced = masks[:, None] & self.changes()
        rows, donors = np.indices(replaced.shape[:2]).reshape(2, -1)
        with listening(None):
            mixed = self._mixed(rows, donors, replaced[rows, donors])
            decisions = model_decisions(self._explainer, mixed)
        return (decisions != self._wanted).reshape(len(masks), -1).mean(axis=1)

    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        explainer, target = self._explainer, self._explainer.outcome_.target
        with listening(None):
            mixed = self._mixed(rows, donors, masks)
            outputs = explainer._call_model(mixed, decisions=False)
        if (chances := outputs.probabilities) is None:
            return np.where(target.encode(outputs.decisions) == self._wanted, 1.0, -1.0)
        return margins_of(chances, self._wanted, target.positive, explainer.decision_threshold_)


class PredictorTrials(Trials):
    """Runs the explainer's own predictor on the features that are ``visible`` in each row."""

    def __init__(
        self,
        explainer: Any,
        wanted: int,
        values: NDArray[Any],
        donors: NDArray[Any],
        visible: Flags,
    ) -> None:
        super().__init__(explainer, wanted, values, donors)
        self._visible, self._owner = visible, explainer.space_.owner

    def changes(self) -> Flags:
        return super().changes() & self._visible[:, None, self._owner]

    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        return self._predict(self._mixed_values(rows, donors, masks), self._visible[rows])

    def _predict(self, values: NDArray[Any], visible: Flags) -> Array:
        explainer = self._explainer
        chances, target = explainer._estimates_from(values, visible), explainer.outcome_.target
        return margins_of(chances, self._wanted, target.positive, explainer.decision_threshold_)


class HidingTrials(PredictorTrials):
    """Hides a feature where the others replace it, for the older model files that lack donors."""

    def __init__(self, explainer: Any, wanted: int, values: NDArray[Any], visible: Flags) -> None:
        # Two blank donors differ from every value, and give the features an order and its reverse.
        super().__init__(explainer, wanted, values, np.full((2, values.shape[1]), np.nan), visible)

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        visible, (trials, columns) = self._visible[rows], np.nonzero(masks)
        visible[trials, self._owner[columns]] = False
        return self._predict(self._values[rows], visible)
