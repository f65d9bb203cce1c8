"""Rows with a target: which of them can be used, and how they are split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import as_vector, in_memory, take_rows
from suffice.data.copies import find_copies, keep_together
from suffice.data.schema import Schema
from suffice.data.splits import Split, evaluation_splits, holdout, subject_codes
from suffice.data.target import Target
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_weights
from suffice.support.errors import InputError, counted, listing, notify

_LEAST_ROWS = 10


class Examples(NamedTuple):
    """Rows with their target, subjects and weights, as an explainer's ``fit`` takes them."""

    X: Any
    y: Any = None
    groups: Any = None
    sample_weight: Any = None


class RowArrays:
    """The base of a dataclass whose every field has one entry a row.

    ``codes`` are class indices or numbers. For classes, ``labels`` has a distribution for each row.
    """

    values: NDArray[Any]
    labels: NDArray[Any]
    codes: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


_Rows = TypeVar("_Rows", bound=RowArrays)


@dataclass(frozen=True)
class LabelledData(Generic[_Rows]):
    """The rows that have a target. ``kept`` holds their positions in the caller's X.

    ``groups`` numbers the rows that must stay together: one subject's, and copies of a row.
    """

    target: Target
    rows: _Rows
    kept: Index
    n_given: int
    groups: Index | None

    @property
    def is_regression(self) -> bool:
        """Whether the target is a number."""
        return self.target.task == "regression"

    @property
    def table_schema(self) -> Schema | None:
        """The schema whose usable columns the rows hold, unless they are images or text."""
        raise NotImplementedError

    def with_test(self, test: Self) -> tuple[Self, Split]:
        """Append the test rows, except any copies of these rows, and return the split too."""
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

    def take(self, rows: Index) -> Self:
        """Keep the rows at these positions."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, rows=self.rows[rows], kept=self.kept[rows], groups=groups)

    @property
    def strata(self) -> Index:
        """The class, or the band of the target, by which splits are stratified."""
        return strata_of(self.rows.codes, self.is_regression)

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
        if len(np.unique(codes if self.is_regression else codes[codes >= 0])) < 2:
            raise InputError(
                "The held-out rows all have the same target, or classes that fitting did not see, "
                "so they cannot be scored. Give more rows, or split them another way."
            )
        return splits


def usable_rows(
    values: NDArray[Any],
    codes: Array,
    target: Target,
    groups: Any,
    sample_weight: Any,
    training: bool,
) -> tuple[Index, Array, Index | None]:
    """Find the rows with a target and a weight, and check that they are enough.

    Returns their positions, their weights scaled to a mean of 1, and their ``groups``.
    """
    if len(codes) != len(values):
        raise InputError(f"X has {len(values):,} rows, but y has {len(codes):,}.")
    weights = check_weights(sample_weight, len(codes))
    if dropped := np.isnan(codes).sum():
        notify(f"Dropped {dropped:,} rows that have no target.")
    kept = np.flatnonzero(~np.isnan(codes) & (weights > 0))
    if training and (weights == 0).any() and len(np.unique(codes[kept])) == 1:
        raise InputError("The rows that have a weight hold only one class, or one value.")
    if len(kept) < _LEAST_ROWS:
        raise InputError(
            f"There are too few rows to hold any out: n_samples = {len(kept)}, and at least "
            f"{_LEAST_ROWS} are needed."
        )
    subjects = None if groups is None else subject_codes(groups, len(codes))[kept]
    if len(kept) < len(codes):
        values, codes, weights = values[kept], codes[kept], weights[kept]
    if training:
        _check_subjects(subjects, codes)
        _warn_of_rare_classes(target, codes)
    units = keep_together(find_copies(values, codes), subjects, len(kept))
    return kept, weights / weights.mean(), units


def strata_of(codes: NDArray[Any], regression: bool) -> Index:
    """Return classes, or fifths of a regression's range."""
    if regression:
        return np.searchsorted(np.quantile(codes, [0.2, 0.4, 0.6, 0.8]), codes)
    return codes.astype(np.intp)


def read_test(test: Sequence[Any] | None) -> Examples | None:
    """Read the ``test`` argument of ``evaluate``."""
    if test is not None and not (isinstance(test, tuple | list) and 2 <= len(test) <= 4):
        raise InputError("test is a pair (X, y), which groups and sample_weight may follow.")
    return None if test is None else Examples(*map(in_memory, test))


def check_test(given: Examples, time: Any, test: Examples) -> None:
    """Raise if test rows come with a time, or share subjects with the training rows."""
    if time is not None:
        raise InputError("Give test rows or a time, not both: each says which rows to score.")
    if given.groups is not None and test.groups is not None:
        shared = {*np.asarray(given.groups).tolist()} & {*np.asarray(test.groups).tolist()}
        if shared := shared - {None}:
            raise InputError(
                f"The training and the test rows share subjects: {listing(shared, 3)}. Move each "
                "to one side, or leave out --split-by (groups=)."
            )
    if given.sample_weight is not None and test.sample_weight is None:
        notify("The test rows have no weights, so each counts alike in the figures.")


def _check_subjects(subjects: Index | None, codes: NDArray[np.float64]) -> None:
    """Raise if each class is one subject, as happens if class weights are passed as groups."""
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
