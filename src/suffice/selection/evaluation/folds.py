"""Decide which rows to hold out from a selector, and measure the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from suffice.data.splits import evaluation_splits, independent_units, sample_rows, subject_codes
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Index
from suffice.support.errors import InputError

_FEWEST_ROWS = 6
# With fewer rows or subjects than these, one split would leave too few to judge by.
_FEW_ROWS, _FEW_SUBJECTS = 2000, 40
_FOLDS, _HELD_SHARE = 5, 0.25
# Held-out rows are dense in memory, and more than these hardly narrow an interval.
_HELD_VALUES, _LEAST_HELD, _MOST_HELD = 4_000_000, 1000, 20_000


@dataclass(frozen=True)
class Holdout:
    """Rows to ``test`` on, the independent unit of each, and all rows withheld from fitting."""

    test: Index
    units: Index
    withheld: Index


@dataclass(frozen=True)
class Fold:
    """The rows to fit on, measured, and the held-out rows with their units."""

    training: TrainingSet
    test: Sample
    units: Index


@dataclass
class Folds:
    """Folds to iterate over. A single one is kept, and several are measured afresh each time."""

    protocol: str
    holdouts: Sequence[Holdout]
    sample: Sample | None = None
    seed: int = 0
    ready: list[Fold] = field(default_factory=list)

    @classmethod
    def of(cls, sample: Sample, seed: int, groups: Any = None, time: Any = None) -> "Folds":
        """Cut rows in memory into folds, stratified by the classes of an outside label."""
        most = most_scored(sample.encodings.width)
        protocol, holdouts = plan_holdouts(len(sample), most, seed, groups, time, _classes(sample))
        # Every fold then allows the same features under min_detection.
        return cls(protocol, holdouts, replace(sample, detection=sample.detection_rates()), seed)

    def __len__(self) -> int:
        return len(self.holdouts)

    def __iter__(self) -> Iterator[Fold]:
        if len(self) == 1 and not self.ready:
            self.ready.append(self._fold(self.holdouts[0]))
        return iter(self.ready) if self.ready else map(self._fold, self.holdouts)

    @property
    def n_held(self) -> int:
        """The number of rows that are scored."""
        return sum(len(holdout.test) for holdout in self.holdouts)

    def _fold(self, holdout: Holdout) -> Fold:
        assert self.sample is not None
        train = np.delete(np.arange(len(self.sample)), holdout.withheld)
        training = TrainingSet.of(self.sample.take(train), self.seed)
        return Fold(training, self.sample.take(holdout.test), holdout.units)


def plan_holdouts(
    n_rows: int,
    most: int,
    seed: int,
    groups: Any,
    time: Any,
    strata: Any = None,
    once: bool = False,
) -> tuple[str, list[Holdout]]:
    """Cross-validate if rows or subjects are few, and else hold out a quarter of the rows.

    At most ``most`` rows of each split are scored. ``once`` feasible out cross-validation. The
    holdouts come with a phrase that describes them.
    """
    if n_rows < _FEWEST_ROWS:
        raise InputError(
            f"There are too few rows to hold any out: {n_rows}, where {_FEWEST_ROWS} are needed."
        )
    few_subjects = groups is not None and subject_codes(groups, n_rows).max() < _FEW_SUBJECTS
    few_rows = 0 if once else n_rows + 1 if few_subjects else _FEW_ROWS
    independent = groups is None and time is None
    share = min(_HELD_SHARE, most / n_rows) if independent else _HELD_SHARE
    if independent and strata is None and n_rows >= few_rows:
        tests = [sample_rows(n_rows, share, seed)]
    else:
        by = {"strata": strata, "groups": groups, "time": time}
        splits = evaluation_splits(
            n_rows, seed, few_rows=few_rows, n_folds=_FOLDS, share=share, **by
        )
        tests = [test for _, test in splits]
    holdouts = []
    for test in tests:
        kept = np.sort(np.random.default_rng(seed).permutation(len(test))[:most])
        units = independent_units(test, n_rows, groups, time)
        holdouts.append(Holdout(test[kept], units[kept], test))
    protocol = f"{len(tests)}-fold cross-validation on {n_rows:,} rows"
    if len(tests) == 1:
        latest = "" if time is None else "the latest "
        protocol = f"{latest}{len(tests[0]):,} held-out rows of {n_rows:,}"
        protocol += f", of which {most:,} are scored" if most < len(tests[0]) else ""
    whole = "" if groups is None else ", with each subject's rows kept together"
    return protocol + whole, holdouts


def most_scored(width: int) -> int:
    """How many held-out rows of this many dimensions are worth scoring."""
    return int(np.clip(_HELD_VALUES // width, _LEAST_HELD, _MOST_HELD))


def _classes(sample: Sample) -> np.ndarray | None:
    encoding = sample.encodings.outside
    if encoding is None or sample.outside is None or encoding.level[0] < 0:
        return None
    return np.nan_to_num(sample.outside[:, 0], nan=-1)
