"""From the caller's X and y to encoded rows that can be split and trained on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import as_vector, in_memory, take_rows
from suffice.data.copies import find_copies, keep_together
from suffice.data.splits import Split, evaluation_splits, holdout, subject_codes
from suffice.data.table import read_vector
from suffice.data.target import Target
from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.model_outputs import read_target
from suffice.explanation.outcome import Outcome
from suffice.explanation.settings import Settings, fit_space
from suffice.explanation.spaces.space import Space
from suffice.support.arrays import Index
from suffice.support.checks import check_number, check_weights
from suffice.support.errors import InputError, counted, listing, notify

_LEAST_ROWS = 10
_P = ParamSpec("_P")
_Fitted = TypeVar("_Fitted")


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
        sample_weight: Any = None,
        outcome: Outcome | None = None,
    ) -> "Dataset":
        """Encode X, and y or the outputs of ``settings.model``.

        ``space`` and ``outcome`` are learned from these rows unless they are given.
        ``model_outputs`` says that y itself holds a model's outputs.
        """
        check_number("effort", settings.effort)
        X, y = in_memory(X), in_memory(y)
        space = space or fit_space(X, settings)
        values, known = space.encode(X), outcome.target if outcome else None
        target, codes, chances = read_target(X, y, settings, space, model_outputs, known)
        if len(codes) != len(values):
            raise InputError(f"X has {len(values):,} rows, but y has {len(codes):,}.")
        check_threshold(settings.decision_threshold, target)
        weights = check_weights(sample_weight, len(codes))
        if dropped := np.isnan(codes).sum():
            notify(f"Dropped {dropped:,} rows that have no target.")
        kept = np.flatnonzero(~np.isnan(codes) & (weights > 0))
        if outcome is None and (weights == 0).any() and len(np.unique(codes[kept])) == 1:
            raise InputError("The rows that have a weight hold only one class, or one value.")
        if len(kept) < _LEAST_ROWS:
            raise InputError(
                f"There are too few rows to hold any out: n_samples = {len(kept)}, and at least "
                f"{_LEAST_ROWS} are needed."
            )
        subjects = None if groups is None else subject_codes(groups, len(codes))[kept]
        n_given, values, codes, weights = len(codes), values[kept], codes[kept], weights[kept]
        if outcome is None:
            _check_subjects(subjects, codes)
            _warn_of_rare_classes(target, codes)
            outcome = Outcome.fit(target, codes)
        labels = outcome.labels(codes) if chances is None else chances[kept].astype(np.float32)
        rows = Rows(values, space.available(values), labels, codes, weights / weights.mean())
        units = keep_together(find_copies(values, codes), subjects, len(kept))
        about = "model" if model_outputs or settings.model is not None else "labels"
        return cls(space, outcome, rows, kept, n_given, units, settings, about)

    def with_test(self, test: "Dataset") -> tuple["Dataset", Split]:
        """Append test rows, but for those that copy one of these, and return the split too."""
        rows, count = self.rows + test.rows, len(self.rows)
        copies = find_copies(rows.values, rows.codes)
        fresh = np.arange(len(test.rows))
        if copies is not None and (seen := np.isin(copies[count:], copies[:count])).any():
            if (~seen).sum() < _LEAST_ROWS:
                raise InputError("The test rows are copies of the training rows. Give new ones.")
            notify(f"Left out {counted(seen.sum(), 'test row')} that the training rows hold too.")
            fresh = fresh[~seen]
        units = np.r_[self.units(np.arange(count)), self.n_given + test.units(fresh)]
        kept = np.r_[self.kept, self.n_given + test.kept[fresh]]
        both = replace(
            self,
            rows=self.rows + test.rows[fresh],
            kept=kept,
            n_given=self.n_given + test.n_given,
            groups=units,
        )
        return both, both._scorable([(np.arange(count), np.arange(count, len(kept)))])[0]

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
        if time is not None and len(time := as_vector(time, "time")) != self.n_given:
            raise InputError(f"time has {len(time):,} values for {self.n_given:,} rows.")
        splits = evaluation_splits(
            len(self.rows),
            seed,
            few_rows=few_rows,
            n_folds=n_folds,
            share=share,
            strata=self.strata,
            groups=self.groups,
            time=None if time is None else take_rows(time, self.kept),
        )
        return self._scorable(splits)

    def _scorable(self, splits: list[Split]) -> list[Split]:
        codes = self.rows.codes[np.concatenate([scored for _, scored in splits])]
        if len(np.unique(codes if self.outcome.is_regression else codes[codes >= 0])) < 2:
            raise InputError(
                "The held-out rows all have the same target, or classes that fitting did not see, "
                "so they cannot be scored. Give more rows, or split them another way."
            )
        return splits

    def setup(self, train: Index, validation: Index) -> TrainingSetup:
        """Gather what training on these rows needs."""
        sides = self.rows[train], self.rows[validation]
        return TrainingSetup(
            self.space, self.outcome, *sides, self.settings.effort, self.settings.network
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


def _check_subjects(subjects: Index | None, codes: NDArray[np.float64]) -> None:
    """Refuse one subject a class, which is also how class weights look if given as groups."""
    if subjects is None or not 1 < (count := len(np.unique(subjects))) < _LEAST_ROWS:
        return
    if len(np.unique(codes)) == count == len(np.unique(np.c_[subjects, codes], axis=0)):
        raise InputError(
            "Each class is one subject, so a class that is held out could not be learned. Leave "
            "out --split-by (groups=). For row weights, pass --weight (sample_weight=)."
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
