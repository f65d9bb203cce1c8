"""Split rows: shuffled, stratified, by subject or by time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import as_labels
from suffice.data.column_types import guess_column
from suffice.data.containers import as_vector
from suffice.data.table import read_vector
from suffice.support.arrays import Index
from suffice.support.checks import check_count
from suffice.support.errors import InputError, notify

Split = tuple[Index, Index]
"""The positions of the rows to fit on, and of those held out."""

_PERIODS = 20


def draw_seed(random_state: Any) -> int:
    """Turn a ``random_state`` argument into a seed, without touching NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, int | np.integer):
        check_count("The seed", int(random_state), least=0)
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def subject_codes(groups: Any, n_rows: int) -> Index:
    """Number the subjects. A row with no subject is one of its own."""
    values = as_vector(groups, "groups")
    if len(values) != n_rows:
        raise InputError(f"groups has {len(values):,} values for {n_rows:,} rows.")
    raw = read_vector(values)
    if isinstance(raw, np.ndarray) and np.nan_to_num(raw % 1).any():
        if len(np.unique(raw)) > 0.9 * n_rows:
            raise InputError(
                "groups has a fractional number for each row, which looks like a weight or a "
                "measurement. Give each row's subject. An explainer's weights go in sample_weight=."
            )
        notify("groups holds fractional numbers. They are taken for subjects, not for weights.")
    index = as_labels(raw).index
    return np.unique(np.where(index < 0, -1 - np.arange(n_rows), index), return_inverse=True)[1]


def holdout(
    n_rows: int,
    share: float,
    seed: int,
    *,
    strata: NDArray[Any] | None = None,
    groups: Any = None,
    time: Any = None,
) -> Split:
    """Split rows into those to fit on and about ``share`` of them to hold out.

    Each of the ``strata`` is shared out in proportion, each of the ``groups`` stays on one
    side, and with ``time`` the latest rows are held out.
    """
    unit = _units(n_rows, groups)
    place = _places(unit, seed, strata) if time is None else _places_in_time(unit, time)
    if place.min() == place.max():
        raise InputError("No later rows can be held out, because all rows have the same time.")
    cut = np.clip(1 - share, np.nextafter(place.min(), 2), place.max())
    return np.flatnonzero(place < cut), np.flatnonzero(place >= cut)


def folds(
    n_rows: int,
    count: int,
    seed: int,
    *,
    strata: NDArray[Any] | None = None,
    groups: Any = None,
) -> list[Split]:
    """Make up to ``count`` splits that hold out each row once. See ``holdout``."""
    unit = _units(n_rows, groups)
    fold = (_places(unit, seed, strata) * count).astype(int)
    if fold.min() == fold.max():
        fold = unit % count
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)]


def evaluation_splits(
    n_rows: int,
    seed: int,
    *,
    few_rows: int,
    n_folds: int,
    share: float,
    strata: NDArray[Any] | None = None,
    groups: Any = None,
    time: Any = None,
) -> list[Split]:
    """Cross-validate below ``few_rows``. With more rows, or with ``time``, hold out ``share``."""
    if time is None and n_rows < few_rows:
        return folds(n_rows, n_folds, seed, strata=strata, groups=groups)
    return [holdout(n_rows, share, seed, strata=strata, groups=groups, time=time)]


def sample_rows(n_rows: int, share: float, seed: int) -> Index:
    """Draw the rows to hold out, with no memory for the others, of which a stream has many."""
    size = max(1, round(share * n_rows))
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def interval_units(rows: Index, n_rows: int, groups: Any = None, time: Any = None) -> Index:
    """Label held-out ``rows`` with the units that an interval may take to be independent.

    Those are subjects, or else periods, since neighbours in time resemble one another.
    """
    if groups is not None or time is None:
        return rows if groups is None else subject_codes(groups, n_rows)[rows]
    held = times(time, n_rows)[rows]
    return np.searchsorted(np.sort(held), held) * _PERIODS // len(rows)


def cohorts(n_rows: int, groups: Any, time: Any) -> Index:
    """Label each row with one of 20 successive periods: that in which its subject was last seen."""
    return (_places_in_time(_units(n_rows, groups), time) * _PERIODS).astype(np.intp)


def _units(n_rows: int, groups: Any) -> Index:
    """Number what stays on one side of a split: each subject, or else each row."""
    unit = np.arange(n_rows) if groups is None else subject_codes(groups, n_rows)
    if (count := int(unit.max(initial=-1)) + 1) < 2:
        what = "sample" if groups is None else "subject"
        raise InputError(f"There are too few rows to hold any out: only {count} {what}.")
    return unit


def _places(unit: Index, seed: int, strata: NDArray[Any] | None) -> NDArray[np.float64]:
    """Spread the units of each stratum evenly over (0, 1), in a random order."""
    rng = np.random.default_rng(seed)
    stratum = np.zeros(unit.max() + 1, dtype=np.intp)
    if strata is not None:
        _, inverse, counts = np.unique(strata, return_inverse=True, return_counts=True)
        commonest_first = np.argsort(-counts[inverse], kind="stable")
        stratum[unit[commonest_first]] = inverse[commonest_first]  # A subject's rarest one wins.
    place = np.empty(len(stratum))
    for value in np.unique(stratum):
        members = rng.permutation(np.flatnonzero(stratum == value))
        place[members] = (np.arange(len(members)) + 0.5) / len(members)
    # Strata of one unit each would all sit in the middle.
    return place[unit] if np.ptp(place) else _places(unit, seed, None)


def _places_in_time(unit: Index, time: Any) -> NDArray[np.float64]:
    """Place each unit by its latest row, so that equal times stay on one side."""
    time = times(time, len(unit))
    latest = np.full(unit.max() + 1, -np.inf)
    np.maximum.at(latest, unit, time)
    return np.searchsorted(np.sort(latest[unit]), latest[unit]) / len(unit)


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
