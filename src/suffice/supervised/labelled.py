"""Rows with a target: which of them can be used, and how they are split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory
from suffice.data.copies import find_near_copies
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.splits import Dependence, Split
from suffice.data.target import Target
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_weights
from suffice.support.errors import InputError, counted, listing, notify

_LEAST_ROWS = 10


class Examples(NamedTuple):
    """Rows with their target, subjects, weights and times, as ``fit`` takes them."""

    X: Any
    y: Any = None
    groups: Any = None
    sample_weight: Any = None
    time: Any = None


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

    ``keys`` has the subject and the time of each row of that X, and ``dependence`` says which of
    the kept rows belong together.
    """

    target: Target
    rows: _Rows
    kept: Index
    n_given: int
    keys: RowKeys
    dependence: Dependence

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
        self.keys.check_apart(test.keys)
        if np.ptp(self.rows.weights) > 0 == np.ptp(test.rows.weights):
            notify("The test rows have no weights, so each counts alike in the figures.")
        rows, count, schema = self.rows + test.rows, len(self.rows), self.table_schema
        copies = find_near_copies(rows.values, rows.codes, schema.usable_dates if schema else ())
        fresh = np.arange(len(test.rows))
        if copies is not None and (seen := np.isin(copies[count:], copies[:count])).any():
            if (~seen).sum() < _LEAST_ROWS:
                raise InputError("The test rows are copies of the training rows. Give new ones.")
            notify(f"Left out {counted(seen.sum(), 'test row')} that the training rows hold too.")
            fresh = fresh[~seen]
        kept = np.r_[self.kept, self.n_given + test.kept[fresh]]
        both = replace(
            self,
            rows=self.rows + test.rows[fresh],
            kept=kept,
            n_given=self.n_given + test.n_given,
            dependence=self.dependence.followed_by(test.dependence[fresh]),
        )
        return both, both._scorable([(np.arange(count), np.arange(count, len(kept)))])[0]

    def units(self, rows: Index) -> Index:
        """Label these rows by the units that an interval may take to be independent."""
        series = None if self.dependence.time is None else self.take(rows).series
        return self.dependence.interval_units(rows, series)

    @property
    def series(self) -> NDArray[Any]:
        """The target as a column for each class, or as one of ranks."""
        codes = self.rows.codes
        if self.is_regression:
            return np.searchsorted(np.sort(codes), codes)[:, None]
        return codes[:, None] == np.unique(codes)

    def take(self, rows: Index) -> Self:
        """Keep the rows at these positions."""
        dependence = self.dependence[rows]
        return replace(self, rows=self.rows[rows], kept=self.kept[rows], dependence=dependence)

    @property
    def strata(self) -> Index:
        """The class, or the band of the target, by which splits are stratified."""
        return strata_of(self.rows.codes, self.is_regression)

    def split(self, seed: int, within: Index | None = None) -> Split:
        """Split the rows, or those ``within``, into training and validation rows."""
        within = np.arange(len(self.rows)) if within is None else within
        share = np.clip(1000 / len(within), 0.05, 0.15)
        train, validation = self.dependence[within].holdout(share, seed, self.strata[within])
        return np.random.default_rng(seed).permutation(within[train]), within[validation]

    def evaluation_splits(
        self, seed: int, *, few_rows: int, n_folds: int, share: float
    ) -> list[Split]:
        """Choose the rows to score."""
        splits = self.dependence.evaluation_splits(
            seed, few_rows=few_rows, n_folds=n_folds, share=share, strata=self.strata
        )
        return self._scorable(splits)

    def _scorable(self, splits: list[Split]) -> list[Split]:
        codes = self.rows.codes[np.concatenate([scored for _, scored in splits])]
        if len(np.unique(codes if self.is_regression else codes[codes >= 0])) < 2:
            remedy = ", or split them another way"
            if self.keys.time is not None:
                remedy = ", or pass --no-time (time=False) if their order does not matter"
            raise InputError(
                "The held-out rows all have the same target, or classes that fitting did not see, "
                f"so they cannot be scored. Give more rows{remedy}."
            )
        return splits


def usable_rows(
    values: NDArray[Any],
    codes: Array,
    target: Target,
    keys: RowKeys,
    sample_weight: Any,
    schema: Schema | None,
    training: bool,
) -> tuple[Index, Array, Dependence]:
    """Find the rows with a target and a weight, and check that they are enough.

    Returns their positions, their weights scaled to a mean of 1, and which belong together.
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
    dependence = keys.dependence(len(codes))[kept]
    if len(kept) < len(codes):
        values, codes, weights = values[kept], codes[kept], weights[kept]
    if training:
        _check_subjects(dependence.subjects, codes)
        _warn_of_rare_classes(target, codes)
    copies = find_near_copies(values, codes, schema.usable_dates if schema else ())
    return kept, weights / weights.mean(), dependence.with_copies(copies)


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


def _check_subjects(subjects: Index | None, codes: NDArray[np.float64]) -> None:
    """Raise if each class is one subject, as happens if class weights are passed as groups."""
    if subjects is None or not 1 < (count := len(np.unique(subjects))) < _LEAST_ROWS:
        return
    if len(np.unique(codes)) == count == len(np.unique(np.c_[subjects, codes], axis=0)):
        raise InputError(
            "Each class is one subject, so a class that is held out could not be learned. Pass "
            "--no-split-by (groups=False). For row weights, pass --weight (sample_weight=)."
        )


def _warn_of_rare_classes(target: Target, codes: NDArray[np.float64]) -> None:
    if target.task == "classification":
        rare = np.bincount(codes.astype(int), minlength=len(target.classes)) < 5
        if rare.any():
            notify(
                f"These classes have fewer than 5 rows, too few to learn: "
                f"{listing(target.classes[rare])}."
            )
