"""Decide which rows to hold out from a selector, and measure the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from suffice.data.containers import as_table
from suffice.data.schema import Schema
from suffice.data.splits import folds, holdout, subject_codes
from suffice.selection.covariance.study import Study
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Index
from suffice.support.errors import InputError

_FEWEST_ROWS = 6
# With fewer rows or subjects than these, one split would leave too few to judge by.
_FEW_ROWS, _FEW_SUBJECTS = 2000, 40
_FOLDS, _HELD_SHARE = 5, 0.25
# Held-out rows are dense in memory, and more than these hardly narrow an interval.
_HELD_VALUES, _LEAST_HELD, _MOST_HELD = 4_000_000, 1000, 20_000
_PERIODS = 20


@dataclass(frozen=True)
class Split:
    """Rows to ``test`` on, the independent unit of each, and all rows withheld from fitting."""

    test: Index
    units: Index
    withheld: Index


@dataclass(frozen=True)
class Fold:
    """The study of the rows to fit on, and the held-out rows with their units."""

    study: Study
    test: Sample
    units: Index


@dataclass
class Folds:
    """Folds that can be gone through again. Several are measured afresh, to save memory."""

    protocol: str
    splits: Sequence[Split]
    sample: Sample | None = None
    seed: int = 0
    ready: list[Fold] = field(default_factory=list)

    @classmethod
    def of(cls, sample: Sample, seed: int, groups: Any = None, time: Any = None) -> "Folds":
        """Cross-validate if rows or subjects are few, and else hold some out."""
        count, strata = len(sample), _classes(sample)
        subjects = np.arange(count) if groups is None else subject_codes(groups, count)
        if count < _FEWEST_ROWS:
            raise InputError(
                f"There are too few rows to hold any out: {count}, where {_FEWEST_ROWS} are needed."
            )
        if time is None and (count < _FEW_ROWS or subjects.max() < _FEW_SUBJECTS):
            tests = [test for _, test in folds(count, _FOLDS, seed, strata=strata, groups=groups)]
            most = _most_held(sample.parts.width)
            splits = [_capped(test, subjects[test], most, seed) for test in tests]
            whole = ", with each subject's rows kept together" if groups is not None else ""
            protocol = f"{len(splits)}-fold cross-validation on {count:,} rows{whole}"
        else:
            splits = [single_split(count, sample.parts.width, seed, groups, time, strata)]
            protocol = describe(splits[0], count, groups is not None, time is not None)
        # Every fold then allows the same features under min_detection.
        return cls(protocol, splits, replace(sample, detection=sample.detection_rates()), seed)

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Fold]:
        if len(self) == 1 and not self.ready:
            self.ready.append(self._fold(self.splits[0]))
        return iter(self.ready) if self.ready else map(self._fold, self.splits)

    @property
    def n_held(self) -> int:
        """The number of rows that are scored."""
        return sum(len(split.test) for split in self.splits)

    def _fold(self, split: Split) -> Fold:
        assert self.sample is not None
        train = np.delete(np.arange(len(self.sample)), split.withheld)
        study = Study.of(self.sample.take(train), self.seed)
        return Fold(study, self.sample.take(split.test), split.units)


def single_split(
    count: int, width: int, seed: int, groups: Any, time: Any, strata: Any = None
) -> Split:
    """Hold out a quarter of the rows, or as many as are worth scoring."""
    most = _most_held(width)
    if groups is None and time is None:
        share = min(_HELD_SHARE, most / count)
        if strata is not None:
            test = holdout(count, share, seed, strata=strata)[1]
        else:  # This needs no memory for the other rows, of which a stream has any number.
            size = max(1, round(share * count))
            test = np.sort(np.random.default_rng(seed).choice(count, size, replace=False))
        return Split(test, test, test)
    test = holdout(count, _HELD_SHARE, seed, strata=strata, groups=groups, time=time)[1]
    units = _periods(time, test) if groups is None else subject_codes(groups, count)[test]
    return _capped(test, units, most, seed)


def describe(split: Split, count: int, by_subject: bool, by_time: bool) -> str:
    """Say which rows a single split scores."""
    held = len(split.withheld)
    which = f"the latest {held:,}" if by_time else f"{held:,}"
    scored = f", of which {len(split.test):,} are scored" if len(split.test) < held else ""
    whole = ", with each subject's rows kept together" if by_subject else ""
    return f"{which} held-out rows of {count:,}{scored}{whole}"


def _most_held(width: int) -> int:
    return int(np.clip(_HELD_VALUES // width, _LEAST_HELD, _MOST_HELD))


def _capped(test: Index, units: Index, most: int, seed: int) -> Split:
    kept = np.sort(np.random.default_rng(seed).permutation(len(test))[:most])
    return Split(test[kept], units[kept], test)


def _periods(time: Any, rows: Index) -> Index:
    """Neighbours in time resemble one another, so whole periods are the independent units."""
    table = as_table(time)
    times = Schema.infer(table, keep=[0]).codes(table)[rows, 0]
    return np.searchsorted(np.sort(times), times) * _PERIODS // len(rows)


def _classes(sample: Sample) -> np.ndarray | None:
    encoding = sample.parts.outside
    if encoding is None or sample.outside is None or encoding.level[0] < 0:
        return None
    return np.nan_to_num(sample.outside[:, 0], nan=-1)
