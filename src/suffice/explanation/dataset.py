"""From the caller's X and y to encoded rows that can be split and trained on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import take_rows
from suffice.data.copies import independent_units
from suffice.data.splits import Split, evaluation_splits, holdout, subject_codes
from suffice.data.target import Target
from suffice.explanation.evaluator.predictor import Rows, TrainingSetup
from suffice.explanation.model_outputs import ModelOutputs, are_chances, call_model
from suffice.explanation.outcome import Outcome
from suffice.explanation.settings import Settings, fit_space
from suffice.explanation.spaces.space import Space
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_number
from suffice.support.errors import InputError, listing, notify

_LEAST_ROWS = 10


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target. ``kept`` holds their positions in the caller's X.

    ``groups`` numbers the rows that must stay together: one subject's, and copies of a row.
    ``about`` says what the target is: "labels", or the outputs of a "model".
    """

    space: Space
    outcome: Outcome
    rows: Rows
    kept: Index
    n_given: int
    groups: Index | None
    settings: Settings
    about: str

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        settings: Settings,
        space: Space | None = None,
        model_outputs: bool = False,
    ) -> "Dataset":
        """Encode X, in ``space`` if one is given, and y or the outputs of ``settings.model``.

        ``model_outputs`` says that y itself holds a model's outputs.
        """
        check_number("effort", settings.effort)
        space = space or fit_space(X, settings)
        values = space.encode(X)
        target, codes, probabilities = _read_target(X, y, settings, space, model_outputs)
        if len(codes) != len(values):
            raise InputError(f"X has {len(values):,} rows, but y has {len(codes):,}.")
        check_threshold(settings.decision_threshold, target)
        kept = np.flatnonzero(~np.isnan(codes))
        if len(kept) < len(codes):
            notify(f"Dropped {len(codes) - len(kept):,} rows that have no target.")
        if len(kept) < _LEAST_ROWS:
            raise InputError(
                f"There are too few rows to hold any out: n_samples = {len(kept)}, and at least "
                f"{_LEAST_ROWS} are needed."
            )
        subjects = None if groups is None else subject_codes(groups, len(codes))[kept]
        n_given, values, codes = len(codes), values[kept], codes[kept]
        units = independent_units(values, subjects, codes)
        _warn_of_rare_classes(target, codes)
        outcome = Outcome.fit(target, codes)
        labels = (
            outcome.labels(codes)
            if probabilities is None
            else probabilities[kept].astype(np.float32)
        )
        rows = Rows(values, space.available(values), labels, codes)
        about = "model" if model_outputs or settings.model is not None else "labels"
        return cls(space, outcome, rows, kept, n_given, units, settings, about)

    def units(self, rows: Index) -> Index:
        """Label these rows by the independent unit that each belongs to."""
        return rows if self.groups is None else self.groups[rows]

    def take(self, rows: Index) -> "Dataset":
        """Keep the rows at these positions."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, rows=self.rows[rows], kept=self.kept[rows], groups=groups)

    @property
    def strata(self) -> Index:
        """Classes, or fifths of a regression's range, for splits to share out evenly."""
        codes = self.rows.codes
        if self.outcome.is_regression:
            return np.searchsorted(np.quantile(codes, [0.2, 0.4, 0.6, 0.8]), codes)
        return codes.astype(np.intp)

    def split(self, seed: int, within: Index | None = None) -> Split:
        """Split the rows, or those ``within``, into training and validation rows."""
        within = np.arange(len(self.rows)) if within is None else within
        share = np.clip(1000 / len(within), 0.05, 0.15)
        groups = None if self.groups is None else self.groups[within]
        if groups is not None and len(np.unique(groups)) < 2:
            groups = None  # These rows only decide when to stop, so one subject may share them.
        train, validation = holdout(
            len(within), share, seed, strata=self.strata[within], groups=groups
        )
        return np.random.default_rng(seed).permutation(within[train]), within[validation]

    def evaluation_splits(
        self, seed: int, time: Any, *, few_rows: int, n_folds: int, share: float
    ) -> list[Split]:
        """Choose the rows to score. ``time`` has a value for each row of the caller's X."""
        if time is not None and len(time) != self.n_given:
            raise InputError(f"time has {len(time):,} values for {self.n_given:,} rows.")
        return evaluation_splits(
            len(self.rows),
            seed,
            few_rows=few_rows,
            n_folds=n_folds,
            share=share,
            strata=self.strata,
            groups=self.groups,
            time=None if time is None else take_rows(time, self.kept),
        )

    def setup(self, train: Index, validation: Index) -> TrainingSetup:
        """Gather what training on these rows needs."""
        sides = self.rows[train], self.rows[validation]
        return TrainingSetup(
            self.space, self.outcome, *sides, self.settings.effort, self.settings.network
        )


def _warn_of_rare_classes(target: Target, codes: NDArray[np.float64]) -> None:
    if target.task == "classification":
        rare = np.bincount(codes.astype(int), minlength=len(target.classes)) < 5
        if rare.any():
            notify(
                f"These classes have fewer than 5 rows, too few to learn: "
                f"{listing(target.classes[rare])}."
            )


def check_threshold(threshold: Any, target: Target) -> None:
    """Raise unless ``threshold`` is None, or a probability for a classification."""
    if threshold is not None:
        check_number("decision_threshold", threshold, below=1)
        if target.task == "regression":
            raise InputError(
                "decision_threshold is for classification, but the target is a number. If it holds "
                "a model's probabilities, pass --model-outputs (model_outputs=)."
            )


def _read_target(
    X: Any, y: Any, settings: Settings, space: Space, model_outputs: bool
) -> tuple[Target, Array, Array | None]:
    """Return the target, each row's code, and a model's probabilities if it gives any."""
    threshold = settings.decision_threshold
    classify = settings.task == "classification" or threshold is not None
    if threshold is not None:
        check_number("decision_threshold", threshold, below=1)
    if settings.model is not None:
        # Beside a model, y only names the classes of a function that has no names of its own.
        unnamed = y is not None and not hasattr(settings.model, "classes_")
        names = Target.infer(y, settings.task).classes if unnamed else None
        outputs = call_model(settings.model, X, space, classify, names)
        target = outputs.target(settings.task, settings.positive)
        if threshold is None:
            outputs.warn_of_own_threshold(target)
        return (
            target,
            target.encode(outputs.cut_at(threshold, target).decisions),
            outputs.probabilities,
        )
    if model_outputs and classify and (column := Target.infer(y)).task == "regression":
        chances = column.encode(y)
        if are_chances(filled := np.nan_to_num(chances)):
            outputs = ModelOutputs.of_chances(filled)
            target = outputs.target("auto", settings.positive, column.column.name)
            codes = target.encode(outputs.cut_at(threshold, target).decisions)
            return target, np.where(np.isnan(chances), np.nan, codes), outputs.probabilities
    target = Target.infer(y, settings.task, settings.positive)
    return target, target.encode(y), None
