"""Whose decisions get reasons: a model's, by calling it or from its outputs, or the explainer's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from suffice.data.column import Column
from suffice.data.containers import as_vector
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.table import RawColumn, read_vector
from suffice.labelled.target import decide
from suffice.support.arrays import Index
from suffice.support.errors import InputError, counted, listing, notify

# With fewer rows, much disagreement with the model may be chance.
_LEAST_ROWS_TO_DOUBT = 20


def model_decisions(explainer: Any, X: Any) -> Index:
    """Return the class that the user's model gives each row, at the user's cut-off."""
    return _indices(explainer.outcome_.target.encode(explainer._call_model(X).decisions))


class DecisionSource:
    """Gives the model's class for one batch of rows after another, where that can be known.

    ``outputs`` stand in for an explainer's ``model``: a column's name, one value a row, or None.
    ``column`` is the name of that column, once ``prepare`` has found one.
    """

    def __init__(self, explainer: Any, outputs: Any) -> None:
        if outputs is not None and explainer.model is not None:
            raise InputError("This explainer has its model, so it needs no model_outputs.")
        self._explainer, self._target, self._outputs = explainer, explainer.outcome_.target, outputs
        self.column: str | None = None
        self._counts: Counter[str] = Counter()
        # Fitting on a column of probabilities numbered the classes, and took it for class 1's.
        numbered = explainer.target_source_ == "model" and self._target.classes.tolist() == [0, 1]
        self._scored = 1 if numbered else self._target.positive

    @property
    def is_model(self) -> bool:
        """Whether the decisions are a model's, and not the explainer's own."""
        return any(it is not None for it in (self._explainer.model, self._outputs, self.column))

    def prepare(self, names: Sequence[str]) -> None:
        """Find the column of outputs among these: the one named, or else the one fitted on."""
        explainer, fitted = self._explainer, self._target.column.name
        if isinstance(self._outputs, str):
            self.column = names[positions([self._outputs], names)[0]]
        elif not self.is_model and explainer.target_source_ == "model":
            (place,) = match_names([fitted], names)
            # A target with no name is called y, and a column of that name may as well hold labels.
            if place < 0 or fitted == "y" or fitted in explainer.schema_.names:
                raise InputError(
                    "This explainer follows a model, whose decisions can differ from its own, so "
                    "some people would get reasons for a decision that they were not given. Name "
                    "the column of the model's outputs with --model-outputs (model_outputs=), or "
                    "in Python restore the model with set_params(model=...)."
                )
            self.column = names[place]

    def decisions(self, X: Any, columns: Mapping[str, Any], own: Index) -> Index:
        """Return each row's class, or -1 for a gap. ``own`` holds the explainer's."""
        if not self.is_model:
            return own
        if self._explainer.model is not None:
            decisions = model_decisions(self._explainer, X)
        else:
            outputs = self._outputs if self.column is None else columns[self.column]
            decisions = self._read(read_vector(as_vector(outputs, "model_outputs")))
        if len(decisions) != len(own):
            raise InputError(
                f"model_outputs has {counted(len(decisions), 'value')} for "
                f"{counted(len(own), 'row')}. Give one a row, or the name of a column."
            )
        known = decisions >= 0
        self._counts.update(
            known=known.sum(), gaps=(~known).sum(), disagreed=(known & (decisions != own)).sum()
        )
        return decisions

    def describe(self) -> str:
        """Say whose decisions they were, and at what cut-off."""
        explainer, read_chances = self._explainer, self._counts["batches of chances"] > 0
        source = "the model's" if self.is_model else "the explainer's own, not a model's"
        if self.column is not None:
            source += f", from the column {self.column!r}"
        if read_chances:
            source += f", read as the chance of {self._label(self._scored)}"
        threshold = explainer.decision_threshold_
        if read_chances or (threshold is not None and self.column is None):
            positive = self._label(self._target.positive)
            source += f". A row gets {positive} from a chance of {threshold or 0.5:g} up"
        return f"The decisions are {source}."

    def announce(self) -> None:
        """Issue the notices, with the counts of all batches."""
        counts = self._counts
        if counts["gaps"]:
            notify(f"Left out {counted(counts['gaps'], 'row')} with no output of the model.")
        if counts["known"] >= _LEAST_ROWS_TO_DOUBT and counts["disagreed"] > counts["known"] / 2:
            notice = (
                f"The explainer and the model decide differently in {counts['disagreed']:,} of "
                f"{counts['known']:,} rows. Check that it was fitted for this model"
            )
            if counts["batches of chances"]:
                notice += f", and that the probabilities are those of {self._label(self._scored)}"
            notify(f"{notice}.")

    def _read(self, raw: RawColumn) -> Index:
        """Read outputs as classes if they all are, and otherwise as probabilities."""
        target = self._target
        if not (unseen := target.column.unseen(raw)):
            return _indices(target.column.encode(raw))
        title = "model_outputs" if self.column is None else f"Column {self.column!r}"
        remedy = f"It must hold the explainer's classes, {listing(target.classes)}"
        if len(target.classes) > 2:
            raise InputError(f"{title} has {listing(list(unseen)[:3])}. {remedy}.")
        try:
            chances = Column(title, "numeric").encode(raw)
            odd = chances[(chances < 0) | (chances > 1)].tolist()
        except InputError:
            odd = list(unseen)
        if odd:
            raise InputError(
                f"{title} has {listing(odd[:3])}. {remedy}, or else the probability of "
                f"{self._label(self._scored)}, from 0 to 1."
            )
        self._counts["batches of chances"] += 1
        both = np.column_stack([1 - chances, chances] if self._scored else [chances, 1 - chances])
        decisions = decide(both, target.positive, self._explainer.decision_threshold_)
        return np.where(np.isnan(chances), -1, decisions)

    def _label(self, index: int) -> str:
        return repr(str(self._target.classes[index]))


def _indices(codes: Any) -> Index:
    return np.nan_to_num(codes, nan=-1).astype(np.intp)
