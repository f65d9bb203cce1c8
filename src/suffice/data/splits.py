"""Which rows depend on each other, and the splits, folds and resamples that respect that."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.data.column import as_labels
from suffice.data.column_types import guess_column
from suffice.data.containers import as_vector
from suffice.data.table import read_vector
from suffice.support.arguments import check_count
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, counted, notify
from suffice.support.intervals import correlation_time

Split = tuple[Index, Index]
"""The positions of the rows to fit on, and of those held out. Some rows may be in neither."""

_FEWEST_PERIODS, _PERIODS = 3, 20
# Subjects that span a cut in time are held out in this many turns, so most stay to be fitted on.
_TURNS = 3


@dataclass(frozen=True, eq=False)
class Dependence:
    """The subjects, copies and times of ``n_rows`` rows. With none, each row stands alone.

    ``subjects`` and ``copies`` each give one number to rows that belong together. A *unit* is a
    set of rows that either of them links, and no split parts one. ``time`` orders the rows.
    """

    n_rows: int
    subjects: Index | None = None
    copies: Index | None = None
    time: Array | None = None

    @classmethod
    def of(cls, n_rows: int, groups: Any = None, time: Any = None) -> "Dependence":
        """Read each row's subject and time as a user gives them."""
        subjects = None if groups is None else subject_codes(groups, n_rows)
        return cls(n_rows, subjects, None, None if time is None else times(time, n_rows))

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Index | slice) -> "Dependence":
        parts: tuple[Any, ...] = self.subjects, self.copies, self.time
        count = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return Dependence(count, *(None if part is None else part[rows] for part in parts))

    def followed_by(self, new: "Dependence") -> "Dependence":
        """Append rows that share no subject or copy with these, and that come after them."""

        def joined(first: Any, second: Any) -> Any:
            first = np.arange(len(self)) if first is None else first
            second = np.arange(len(new)) if second is None else second
            return np.r_[first, second - second.min() + first.max() + 1]

        pairs = (self.subjects, new.subjects), (self.copies, new.copies)
        subjects, copies = (None if a is None and b is None else joined(a, b) for a, b in pairs)
        time = None if self.time is None else joined(self.time, new.time)
        return Dependence(len(self) + len(new), subjects, copies, time)

    def with_copies(self, copies: Index | None) -> "Dependence":
        """Keep these copies together too, and say so if that ties more rows."""
        if copies is None:
            return self
        if (found := replace(self, copies=copies)).n_units < self.n_units:
            notify(
                f"Found {counted(len(self) - copies.max() - 1, 'row')} equal or nearly equal to an "
                "earlier row, more than chance explains. Copies stay on one side of every split."
            )
        return found

    @property
    def independent(self) -> bool:
        """Whether nothing ties any row to another."""
        return self.subjects is None and self.copies is None and self.time is None

    @cached_property
    def units(self) -> Index:
        """Number each row's unit, from 0 up."""
        given = [part for part in (self.subjects, self.copies) if part is not None]
        codes = [np.unique(part, return_inverse=True)[1] for part in given]
        if len(codes) < 2:
            return codes[0] if codes else np.arange(self.n_rows)
        from scipy.sparse.csgraph import connected_components

        ends = codes[0], codes[0].max() + 1 + codes[1]
        links = sparse.coo_array((np.ones(self.n_rows), ends), shape=(ends[1].max() + 1,) * 2)
        return connected_components(links, directed=False)[1][codes[0]].astype(np.intp)

    @property
    def n_units(self) -> int:
        """The number of units."""
        return int(self.units.max(initial=-1)) + 1

    def interval_units(self, rows: Index | None = None, series: Any = None) -> Index:
        """Label all rows, or these, by what an interval may take to be independent.

        That is their unit. Neighbours in time resemble one another, so with a time it is one of
        20 periods, unless the subjects are fewer than that. The periods are longer and fewer if a
        column of ``series``, which has a row for each label, changes slowly.
        """
        if self.independent:
            return np.arange(self.n_rows) if rows is None else rows
        held = self if rows is None else self[rows]
        if self.time is None or (self.subjects is not None and held.n_units <= _PERIODS):
            return self.units if rows is None else self.units[rows]
        periods = _PERIODS
        if series is not None:
            length = correlation_time(series[np.argsort(held._places_in_time, kind="stable")])
            periods = min(max(len(held) // (2 * length), _FEWEST_PERIODS), _PERIODS)
        if self.subjects is None or held._subjects_span_time():
            return (held._places_in_time * periods).astype(np.intp)
        return (held._places_by_last_row(0) * periods).astype(np.intp)

    def holdout(self, share: float, seed: int, strata: NDArray[Any] | None = None) -> Split:
        """Divide all rows into those to fit on and about ``share`` of them, to validate on.

        Each of the ``strata`` is shared out in proportion. With a time, the units that were
        seen last are held out.
        """
        rows = self._divisible()
        place = (
            rows._shuffled(seed, strata) if rows.time is None else rows._places_by_last_row(seed)
        )
        cut = np.clip(1 - share, np.nextafter(place.min(), 2), place.max())
        return np.flatnonzero(place < cut), np.flatnonzero(place >= cut)

    def folds(self, count: int, seed: int, strata: NDArray[Any] | None = None) -> list[Split]:
        """Make about ``count`` splits that hold out each row once.

        With a time, each holds out a period, the latest first. A period whose subjects fill the
        other periods too takes several splits.
        """
        rows = self._divisible()
        place = rows._shuffled(seed, strata) if rows.time is None else rows._places_in_time
        fold = (place * count).astype(int)
        if fold.min() == fold.max():
            fold = np.unique(rows.units if rows.time is None else place, return_inverse=True)[1]
            fold %= count
        splits = [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)]
        if rows.time is None:
            return splits
        turns = [rows._apart(*split, seed + i) for i, split in enumerate(reversed(splits))]
        return [split for split in chain(*zip_longest(*turns)) if split is not None]

    def halves(self, seed: int, strata: NDArray[Any] | None = None) -> Split:
        """Draw two disjoint half-samples, of whole units or periods."""
        if self.time is None:
            return self.folds(2, seed, strata)[0]
        return Dependence(self.n_rows, self._resampled()).folds(2, seed)[0]

    def chunks(self, most: int, seed: int) -> list[Index]:
        """Cut the rows into up to ``most`` parts from which to put resamples together.

        They are successive periods if ``by_period``, and else shuffled units.
        """
        if self.by_period:
            labels = self._resampled()
            return [np.flatnonzero(labels == label) for label in np.unique(labels)]
        return [held for _, held in replace(self, time=None).folds(most, seed)]

    @property
    def by_period(self) -> bool:
        """Whether resamples are of periods: there is a time, and no subject spans much of it."""
        return self.time is not None and not self._subjects_span_time()

    def evaluation_splits(
        self,
        seed: int,
        *,
        few_rows: int,
        n_folds: int,
        share: float,
        strata: NDArray[Any] | None = None,
    ) -> list[Split]:
        """Choose the rows to score: by folds below ``few_rows``, and else ``share`` of them.

        With a time, the latest rows are scored, by fits on earlier rows of other units.
        """
        if self.n_units < 2:
            what = "sample" if self.subjects is None else "subject"
            raise InputError(f"There are too few rows to hold any out: only {self.n_units} {what}.")
        if self.time is not None:
            return self.later(share, seed)
        if self.n_rows < few_rows:
            return self.folds(n_folds, seed, strata)
        return [self.holdout(share, seed, strata)]

    def later(self, share: float, seed: int) -> list[Split]:
        """Hold out the latest ``share`` of the rows, from fits on earlier rows of other units."""
        place = self._places_in_time
        if place.min() == place.max():
            raise InputError("No later rows can be held out, because all rows have the same time.")
        cut = np.clip(1 - share, np.nextafter(place.min(), 2), place.max())
        return self._apart(np.flatnonzero(place < cut), np.flatnonzero(place >= cut), seed)

    def describe(self, held_out: list[Index]) -> str:
        """Say which rows the ``evaluation_splits`` hold out, and what they keep together."""
        scored = counted(sum(map(len, held_out)), "held-out row")
        if self.time is not None:
            return f"the latest {scored} of {self.n_rows:,}{self.kept_together}"
        if len(held_out) == 1:
            return f"{scored} of {self.n_rows:,}{self.kept_together}"
        return f"{len(held_out)}-fold cross-validation on {self.n_rows:,} rows{self.kept_together}"

    @property
    def kept_together(self) -> str:
        """A clause that names what no split parted, or nothing."""
        kept = ["each subject's rows"] * (self.subjects is not None)
        kept += ["the copies of a row"] * (self.copies is not None)
        return f", with {' and '.join(kept)} kept together" if kept else ""

    def _divisible(self) -> "Dependence":
        """Drop what allows no split. Validation only guides a fit, so it may share one subject."""
        if self.n_rows < 2:
            raise InputError(f"There are too few rows to hold any out: only {self.n_rows} sample.")
        rows = self if self.n_units > 1 else Dependence(self.n_rows, time=self.time)
        timed = rows.time is not None and np.ptp(rows._places_in_time) > 0
        return rows if timed or rows.time is None else replace(rows, time=None)

    def _apart(self, fit: Index, held: Index, seed: int) -> list[Split]:
        """Leave the units of the ``held`` rows out of the ``fit``, in turns if they fill it."""
        units, parts = self.units, [held]
        if np.isin(units[fit], units[held]).mean() > 1 / _TURNS and np.ptp(units[held]):
            labels = np.unique(units[held], return_inverse=True)[1]
            turn = np.random.default_rng(seed).permutation(labels.max() + 1)[labels] % _TURNS
            parts = [held[turn == each] for each in np.unique(turn)]
        splits = [(fit[~np.isin(units[fit], units[part])], part) for part in parts]
        # A lone subject may hold every earlier row, and then there is nothing to predict it from.
        return [split for split in splits if len(split[0])] or [(fit, held)]

    def _resampled(self) -> Index:
        """Label rows by their unit, or by the period in which it was last seen."""
        if not self.by_period:
            return self.units
        return (self._places_by_last_row(0) * _PERIODS).astype(np.intp)

    def _subjects_span_time(self) -> bool:
        """Whether a row's subject is, on average, still seen a quarter of all rows later."""
        place = self._places_in_time
        return bool(np.mean(_latest(place, self.units) - place) > 0.25)

    def _shuffled(self, seed: int, strata: NDArray[Any] | None) -> Array:
        """Spread the units of each stratum evenly over (0, 1), in a random order."""
        rng, units = np.random.default_rng(seed), self.units
        stratum = np.zeros(self.n_units, dtype=np.intp)
        if strata is not None:
            _, inverse, counts = np.unique(strata, return_inverse=True, return_counts=True)
            commonest_first = np.argsort(-counts[inverse], kind="stable")
            stratum[units[commonest_first]] = inverse[commonest_first]  # A unit's rarest one wins.
        place = np.empty(len(stratum))
        for value in np.unique(stratum):
            members = rng.permutation(np.flatnonzero(stratum == value))
            place[members] = (np.arange(len(members)) + 0.5) / len(members)
        # Strata of one unit each would all sit in the middle.
        return place[units] if np.ptp(place) else self._shuffled(seed, None)

    @cached_property
    def _places_in_time(self) -> Array:
        """Give each row the share of rows before it. Copies stand with the latest of them."""
        assert self.time is not None
        return _shares_below(self.time if self.copies is None else _latest(self.time, self.copies))

    def _places_by_last_row(self, seed: int) -> Array:
        """Place each unit by its latest row. Subjects that end together take a random order."""
        if self.subjects is None:
            return self._places_in_time
        ties = np.random.default_rng(seed).random(self.n_units)[self.units] / self.n_rows
        return _shares_below(_latest(self._places_in_time, self.units) + ties)


def _latest(time: Array, labels: Index) -> Array:
    """Give each row the latest time among the rows with its label."""
    latest = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(latest, labels, time)
    return latest[labels]


def _shares_below(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values) / len(values)


def within(kept: NDArray[np.bool_], split: Split) -> Split:
    """Return a split of all rows as one of those that are ``kept``, which are numbered anew."""
    place, (fit, held) = np.cumsum(kept) - 1, split
    return place[fit[kept[fit]]], place[held[kept[held]]]


def draw_seed(random_state: Any) -> int:
    """Turn a ``random_state`` argument into a seed, without touching NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, int | np.integer):
        check_count("The seed", int(random_state), least=0)
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def sample_rows(n_rows: int, share: float, seed: int) -> Index:
    """Draw the rows to hold out, with no memory for the others, of which a stream has many."""
    size = max(1, round(share * n_rows))
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def subject_codes(groups: Any, n_rows: int) -> Index:
    """Number the subjects. A row with no subject is one of its own."""
    values = as_vector(groups, "groups")
    if len(values) != n_rows:
        raise InputError(f"groups has {len(values):,} values for {n_rows:,} rows.")
    raw = read_vector(values)
    fractional = isinstance(raw, np.ndarray) and np.nan_to_num(raw % 1).any()
    index = as_labels(raw).index
    if fractional and index.max() + 1 > 0.9 * n_rows:
        raise InputError(
            "groups has a fractional number for each row, which looks like a weight or a "
            "measurement. Give each row's subject. Weights go in --weight (sample_weight=)."
        )
    return np.unique(np.where(index < 0, -1 - np.arange(n_rows), index), return_inverse=True)[1]


def times(time: Any, n_rows: int) -> NDArray[np.float64]:
    """Turn numbers, dates or the text of either into numbers."""
    raw = read_vector(as_vector(time, "time"))
    column = guess_column("time", raw, categorical=False, keep=True, gap_codes=()).as_numeric()
    if column.kind == "categorical":
        raise InputError(f"The time must be a number or a date, not {column.categories[0]!r}.")
    numbers = column.encode(raw)
    if len(numbers) != n_rows:
        raise InputError(f"time has {len(numbers):,} values for {n_rows:,} rows.")
    if np.isnan(numbers).any():
        row = int(np.argmax(np.isnan(numbers))) + 1
        raise InputError(f"The time is missing in row {row:,}. Fill it in or remove the row.")
    return numbers
