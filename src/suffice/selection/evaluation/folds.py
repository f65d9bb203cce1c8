"""Decide which rows to hold out from a selector, and measure the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from suffice.data.copies import keep_together
from suffice.data.splits import evaluation_splits, holdout, interval_units, sample_rows
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Index
from suffice.support.errors import InputError, counted

_FEWEST_ROWS = 6
# With fewer rows or subjects than these, one split would leave too few to judge by.
_FEW_ROWS, _FEW_SUBJECTS = 2000, 40
_FOLDS, _HELD_SHARE = 5, 0.25
_PERIODS, _FEWEST_FOR_PERIODS = 4, 80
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
    timed: bool = False

    @classmethod
    def of(cls, sample: Sample, seed: int, groups: Any = None, time: Any = None) -> "Folds":
        """Cut rows in memory into folds, stratified by the classes of an outside label."""
        most = most_scored(sample.encodings.width)
        time = sample.time if time is None and groups is None else time
        protocol, holdouts = plan_holdouts(
            len(sample), most, seed, groups, time, sample.copies, _classes(sample)
        )
        # Every fold then allows the same features under min_detection.
        sample = replace(sample, detection=sample.detection_rates())
        return cls(protocol, holdouts, sample, seed, timed=time is not None and groups is None)

    @classmethod
    def given(cls, training: TrainingSet, test: Sample, groups: Any, seed: int) -> "Folds":
        """Make one fold of rows that were kept apart by the user."""
        count = len(test)
        rows, units = rows_to_score(test, groups, seed)
        protocol = f"the {count:,} test rows"
        protocol += f", of which {len(rows):,} are scored" * (len(rows) < count)
        fold = Fold(training, test.take(rows), units)
        return cls(protocol, [Holdout(rows, units, rows)], seed=seed, ready=[fold])

    def __len__(self) -> int:
        return len(self.holdouts)

    def __iter__(self) -> Iterator[Fold]:
        if len(self) == 1 and not self.ready:
            self.ready.append(self._fold(self.holdouts[0]))
        return iter(self.ready) if self.ready else map(self._fold, self.holdouts)

    @property
    def n_held(self) -> int:
        """The number of rows that are scored."""
        return sum(len(each.test) for each in self.holdouts)

    def _fold(self, held: Holdout) -> Fold:
        assert self.sample is not None
        train = np.delete(np.arange(len(self.sample)), held.withheld)
        training = TrainingSet.of(self.sample.take(train), self.seed)
        return Fold(training, self.sample.take(held.test), held.units)


def plan_holdouts(
    n_rows: int,
    most: int,
    seed: int,
    groups: Any,
    time: Any,
    copies: Index | None,
    strata: Any = None,
    once: bool = False,
    periods: bool = True,
) -> tuple[str, list[Holdout]]:
    """Cross-validate if rows or subjects are few, and else hold out a quarter of the rows.

    At most ``most`` rows of each split are scored. ``once`` rules out cross-validation. The rows
    of a subject stay together, and so do ``copies``. Rows with a ``time`` are scored in successive
    ``periods``, or else in one. The holdouts come with a phrase that describes them.
    """
    if n_rows < _FEWEST_ROWS:
        raise InputError(
            f"There are too few rows to hold any out: {n_rows}, where {_FEWEST_ROWS} are needed."
        )
    together = keep_together(copies, groups, n_rows)
    few_units = together is not None and together.max() < _FEW_SUBJECTS
    distinct = n_rows if copies is None else copies.max() + 1
    few_rows = n_rows + 1 if (few_units or distinct < _FEW_ROWS) and not once else 0
    independent = together is None and time is None
    share = min(_HELD_SHARE, most / n_rows) if independent else _HELD_SHARE
    if time is not None and groups is None and periods and n_rows >= _FEWEST_FOR_PERIODS:
        return _successive_periods(n_rows, most, seed, time, together)
    if independent and strata is None and n_rows >= few_rows:
        tests = [sample_rows(n_rows, share, seed)]
    else:
        by = {"strata": strata, "groups": together, "time": time}
        splits = evaluation_splits(
            n_rows, seed, few_rows=few_rows, n_folds=_FOLDS, share=share, **by
        )
        tests = [test for _, test in splits]
    holdouts = []
    for test in tests:
        kept = np.sort(np.random.default_rng(seed).permutation(len(test))[:most])
        if groups is None and time is not None:
            units = _spans(test, n_rows, time, together)
        else:
            units = test if together is None else together[test]
        holdouts.append(Holdout(test[kept], units[kept], test))
    protocol = _protocol(holdouts, n_rows, groups is not None, time is not None, copies is not None)
    return protocol, holdouts


def _successive_periods(
    n_rows: int, most: int, seed: int, time: Any, copies: Index | None
) -> tuple[str, list[Holdout]]:
    """Cut the later half of the rows into periods, each scored by a fit on all earlier rows."""
    shares = np.arange(_PERIODS, 0, -1) / (2 * _PERIODS)
    later = [holdout(n_rows, share, seed, groups=copies, time=time)[1] for share in shares]
    units, holdouts = _spans(later[0], n_rows, time, copies), []
    for withheld, after in zip(later, [*later[1:], np.empty(0, np.intp)], strict=True):
        test = np.sort(
            np.random.default_rng(seed).permutation(np.setdiff1d(withheld, after))[:most]
        )
        if len(test):
            holdouts.append(Holdout(test, units[np.searchsorted(later[0], test)], withheld))
    protocol = (
        f"the latest {len(later[0]):,} held-out rows of {n_rows:,}, in "
        f"{counted(len(holdouts), 'successive period')}, each rebuilt from the rows before it"
    )
    if (scored := sum(len(each.test) for each in holdouts)) < len(later[0]):
        protocol += f", of which {scored:,} are scored"
    return protocol + ", with the copies of a row kept together" * (copies is not None), holdouts


def _spans(test: Index, n_rows: int, time: Any, copies: Index | None) -> Index:
    """Label held-out rows by their span of time. Copies count toward that of the latest one."""
    units = interval_units(test, n_rows, time=time)
    if copies is None:
        return units
    latest = np.zeros(n_rows, dtype=np.intp)
    np.maximum.at(latest, copies[test], units)
    return latest[copies[test]]


def _protocol(
    holdouts: list[Holdout], n_rows: int, subjects: bool, timed: bool, copies: bool
) -> str:
    protocol = f"{len(holdouts)}-fold cross-validation on {n_rows:,} rows"
    if len(holdouts) == 1:
        protocol = f"{len(holdouts[0].withheld):,} held-out rows of {n_rows:,}"
    if timed and subjects:
        protocol += " (all rows of the subjects seen last, so some may precede training rows)"
    elif timed:
        protocol = (
            f"{protocol} (the latest, and their copies)" if copies else f"the latest {protocol}"
        )
    scored = sum(len(each.test) for each in holdouts)
    if scored < sum(len(each.withheld) for each in holdouts):
        protocol += f", of which {scored:,} are scored"
    kept = ["each subject's rows"] * subjects + ["the copies of a row"] * copies
    return f"{protocol}, with {' and '.join(kept)} kept together" if kept else protocol


def rows_to_score(test: Sample, groups: Any, seed: int) -> tuple[Index, Index]:
    """Return all of these rows, or a sample if they are many, and the units of their intervals."""
    count = len(test)
    rows = sample_rows(count, min(most_scored(test.encodings.width) / count, 1), seed)
    return rows, interval_units(rows, count, groups, test.time)


def most_scored(width: int) -> int:
    """How many held-out rows of this many dimensions are worth scoring."""
    return int(np.clip(_HELD_VALUES // width, _LEAST_HELD, _MOST_HELD))


def _classes(sample: Sample) -> np.ndarray | None:
    encoding = sample.encodings.outside
    if encoding is None or sample.outside is None or encoding.level[0] < 0:
        return None
    return np.nan_to_num(sample.outside[:, 0], nan=-1)
