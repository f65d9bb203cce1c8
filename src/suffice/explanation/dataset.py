"""From the caller's X and y to encoded rows that can be split and trained on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from suffice.data.containers import as_vector, in_memory
from suffice.data.new_rows.model_input import ModelInput
from suffice.data.schema import Schema
from suffice.data.splits import times
from suffice.data.table import read_vector
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.model_outputs import read_target
from suffice.explanation.outcome import Outcome
from suffice.explanation.reasons.donors import Background
from suffice.explanation.settings import Settings, fit_space
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import RawTableSpace, TableSpace
from suffice.supervised.labelled import LabelledData, usable_rows
from suffice.supervised.scores import check_threshold
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_number
from suffice.support.errors import notify

_P = ParamSpec("_P")
_Fitted = TypeVar("_Fitted")


@dataclass(frozen=True)
class Dataset(LabelledData[Rows]):
    """Rows as an explainer sees them.

    ``about`` says what the target is: "labels", or the outputs of a "model".
    ``model_input`` describes the table that ``settings.model`` was given, if there are both.
    ``background`` then holds some of its rows, against which reason codes are checked.
    ``time`` has each row's time, if that is known.
    """

    space: Space
    outcome: Outcome
    settings: Settings
    about: str
    model_input: ModelInput | None = None
    background: Background | None = None
    time: Array | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        settings: Settings,
        space: Space | None = None,
        model_outputs: bool = False,
        sample_weight: Any = None,
        outcome: Outcome | None = None,
    ) -> "Dataset":
        """Encode X, and y or the outputs of ``settings.model``.

        ``space`` and ``outcome`` are learned from these rows unless they are given.
        ``model_outputs`` says that y itself holds a model's outputs.
        """
        check_number("effort", settings.effort)
        X, y, is_new = in_memory(X), in_memory(y), space is None
        space = space or fit_space(X, settings)
        values, known = space.encode(X), outcome.target if outcome else None
        target, codes, chances = read_target(X, y, settings, space, model_outputs, known)
        check_threshold(settings.decision_threshold, target)
        kept, weights, units = usable_rows(
            values, codes, target, groups, sample_weight, outcome is None
        )
        n_given, values, codes = len(codes), values[kept], codes[kept]
        outcome = outcome or Outcome.fit(target, codes)
        labels = outcome.labels(codes) if chances is None else chances[kept].astype(np.float32)
        rows = Rows(values, space.available(values), labels, codes, weights)
        about = "model" if model_outputs or settings.model is not None else "labels"
        dataset = cls(outcome.target, rows, kept, n_given, units, space, outcome, settings, about)
        if settings.model is not None and isinstance(space, TableSpace) and is_new:
            sample = None if outcome.is_regression else Background.of(X, kept, rows)
            return replace(dataset, model_input=ModelInput.of(X, space.schema), background=sample)
        return dataset

    @property
    def table_schema(self) -> Schema | None:
        return self.space.schema if isinstance(self.space, TableSpace) else None

    def at_times(self, time: Any) -> "Dataset":
        """Attach the time of each row of the caller's X, unless it is None."""
        return self if time is None else replace(self, time=times(time, self.n_given)[self.kept])

    def take(self, rows: Index) -> "Dataset":
        return replace(super().take(rows), time=None if self.time is None else self.time[rows])

    def for_networks(self) -> "Dataset":
        """Return the same rows with values that a network can read, if these are raw."""
        if not isinstance(self.space, RawTableSpace):
            return self
        space = TableSpace(**vars(self.space))
        rows = replace(self.rows, values=space.scaled(self.rows.values))
        return replace(self, space=space, rows=rows)

    def setup(self, train: Index, validation: Index) -> TrainingSetup:
        """Gather what training on these rows needs."""
        sides = self.rows[train], self.rows[validation]
        return TrainingSetup(
            self.space,
            self.outcome,
            *sides,
            self.settings.effort,
            self.settings.network,
            self.about,
            subjects=None if self.groups is None else self.groups[np.r_[train, validation]],
        )


def warn_of_unnamed_groups(fit: Callable[_P, _Fitted]) -> Callable[_P, _Fitted]:
    """Warn of whole numbers as ``fit``'s third argument, where scikit-learn has the weights.

    Their values cannot tell weights from subjects, but a call that names either one can.
    """

    @wraps(fit)
    def checked(*args: _P.args, **named: _P.kwargs) -> _Fitted:
        fitted = fit(*args, **named)
        if len(args) == 4 and args[3] is not None and named.get("sample_weight") is None:
            values = read_vector(as_vector(args[3], "groups"))
            if isinstance(values, np.ndarray) and (values >= 0).all() and not (values % 1).any():
                notify(
                    "The numbers in fit's third argument were taken for subjects, not for weights. "
                    "Pass weights as sample_weight=, and subjects as groups=."
                )
        return fitted

    return checked
