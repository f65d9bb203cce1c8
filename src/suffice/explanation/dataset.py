"""From the caller's X and y to encoded rows that can be split and trained on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from suffice.data.containers import in_memory
from suffice.data.new_rows.model_input import ModelInput
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.outcome import Outcome
from suffice.explanation.reasons.donors import Background
from suffice.explanation.settings import Settings, fit_space
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import RawTableSpace, TableSpace
from suffice.explanation.user_model import read_target
from suffice.supervised.labelled import Examples, LabelledData, usable_rows
from suffice.supervised.scores import check_threshold
from suffice.supervised.target_leakage import without_restatements
from suffice.supervised.task import with_settled_task
from suffice.support.arrays import Index
from suffice.support.checks import check_number

_ABOUT_ONE_CLASS = ("sensitivity", "decision_threshold")


@dataclass(frozen=True)
class Dataset(LabelledData[Rows]):
    """Rows as an explainer sees them.

    ``about`` says what the target is: "labels", or the outputs of a "model".
    ``model_input`` describes the table that ``settings.model`` was given, if there are both.
    ``background`` then holds some of its rows, against which reason codes are checked.
    ``cutoff`` is the chance from which that model decides, if it does not take the likeliest class.
    """

    space: Space
    outcome: Outcome
    settings: Settings
    about: str
    model_input: ModelInput | None = None
    background: Background | None = None
    cutoff: float | None = None

    @classmethod
    def of(
        cls,
        given: Examples,
        settings: Settings,
        model_outputs: bool = False,
        like: "Dataset | None" = None,
    ) -> "Dataset":
        """Encode X, and y or the outputs of ``settings.model``, for an estimator to learn from.

        Test rows are read ``like`` the training rows. ``model_outputs`` says that y itself holds
        a model's outputs.
        """
        given = given._replace(X=in_memory(given.X), y=in_memory(given.y))
        read = partial(
            cls._read, given, settings, like.space if like else None, model_outputs, like
        )
        if like is not None:
            return read(like.keys.of_new_rows(given.X, given.groups))
        keys = RowKeys.find(given.X, given.groups, given.time, _wanted(settings, None))
        if settings.model is not None:  # Its outputs may well follow from one column.
            return read(keys)
        return without_restatements(read, keys, [settings.keep, getattr(settings, "include", None)])

    @classmethod
    def as_given(
        cls, given: Examples, settings: Settings, space: Space | None, model_outputs: bool = False
    ) -> "Dataset":
        """Like ``of``, but for masks that exist already, and so in any ``space`` that they have."""
        given = given._replace(X=in_memory(given.X), y=in_memory(given.y))
        keys = RowKeys.find(given.X, given.groups, given.time, _wanted(settings, space))
        return cls._read(given, settings, space, model_outputs, None, keys)

    @classmethod
    def _read(
        cls,
        given: Examples,
        settings: Settings,
        space: Space | None,
        model_outputs: bool,
        like: "Dataset | None",
        keys: RowKeys,
    ) -> "Dataset":
        check_number("effort", settings.effort)
        X, y, is_new, outcome = given.X, given.y, space is None, like.outcome if like else None
        space = space or fit_space(X, settings, keys)
        values, known = space.encode(X), outcome.target if outcome else None
        target, codes, chances, cutoff = read_target(X, y, settings, space, model_outputs, known)
        schema = space.schema if isinstance(space, TableSpace) else None
        needs = [name for name in _ABOUT_ONE_CLASS if getattr(settings, name, None) is not None]
        if not known and settings.positive is None:
            if needs and len(target.classes):
                target.check_positive(needs[0].removeprefix("decision_"))
            elif schema and not needs and settings.task == "auto" and settings.model is None:
                settled = with_settled_task(target, y, values, schema, keys)
                target, codes = settled, codes if settled is target else settled.encode(y)
        check_threshold(settings.decision_threshold, target)
        kept, weights, dependence = usable_rows(
            values, codes, target, keys, given.sample_weight, schema, like is None
        )
        n_given, values, codes = len(codes), values[kept], codes[kept]
        outcome = outcome or Outcome.fit(target, codes)
        labels = outcome.labels(codes) if chances is None else chances[kept].astype(np.float32)
        rows = Rows(values, space.available(values), labels, codes, weights)
        about = "model" if model_outputs or settings.model is not None else "labels"
        dataset = cls(
            outcome.target, rows, kept, n_given, keys, dependence, space, outcome, settings, about
        )
        dataset = replace(dataset, cutoff=cutoff)
        if settings.model is not None and isinstance(space, TableSpace) and is_new:
            sample = None if outcome.is_regression else Background.of(X, kept, rows)
            return replace(dataset, model_input=ModelInput.of(X, space.schema), background=sample)
        return dataset

    @property
    def threshold(self) -> float | None:
        """The cut-off that the user gave, or else that of their model."""
        return self.settings.decision_threshold or self.cutoff

    @property
    def table_schema(self) -> Schema | None:
        return self.space.schema if isinstance(self.space, TableSpace) else None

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
            dependence=self.dependence[np.r_[train, validation]],
        )


def _wanted(settings: Settings, space: Space | None) -> list[Any]:
    """List the arguments that make columns features, even if they name the subject or the time."""
    if isinstance(space, TableSpace):
        return [space.schema.names[j] for j in space.schema.usable]
    include = getattr(settings, "include", None)
    return [settings.keep, settings.categorical, settings.feature_groups, include]
