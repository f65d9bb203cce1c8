"""Decide what kind of column a run of values is."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import GAP_WORDS, Column, SetAside, as_days, as_labels, as_number, spelling
from suffice.data.table import Dates, Labels, RawColumn
from suffice.support.errors import listing, notify

_FEWEST_ROWS = 5
# Below this many, distinct values say little about what a column is.
_ENOUGH_VALUES = 20
_MOST_CATEGORIES = 1000
_IDENTIFIER_NAME = re.compile(
    r"(?i:^(index|idx|row|row[ _.]?(names?|num(ber)?|no)|unnamed: \d+|__index_level_\d+__)$"
    r"|(^|[ _.-])(id|uuid|identifier)$|^id[ _.-]"
    r"|^(customer|client|user|patient|subject|sample|record|case|account|serial|order)"
    r"[ _.-]?(id|no\.?|number)$)|[a-z]I[Dd]$"
)
_DATE_LIKE = re.compile(r"\s*\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d")


def guess_column(
    name: str,
    raw: RawColumn,
    *,
    categorical: bool,
    keep: bool,
    gap_codes: tuple[Any, ...],
    verbatim: bool = False,
) -> Column:
    """Describe a column. Unless ``keep``, one that cannot serve as a feature is ignored.

    With ``verbatim``, categories that differ in any way stay apart.
    """
    column = Column(name, "numeric", gap_codes=gap_codes)
    gaps = GAP_WORDS | {spelling(code) for code in gap_codes}
    merged: list[Any] = []
    if isinstance(raw, Dates) and not categorical:
        column = replace(column, kind="date")
    elif isinstance(raw, Labels) and not categorical and _holds_dates(raw, gaps):
        column = replace(column, kind="date", day_first=_day_comes_first(name, raw))
    elif categorical or (isinstance(raw, Labels) and _holds_words(raw, gaps)):
        gaps = gaps - GAP_WORDS | {""} if verbatim else gaps
        categories, merged = _categories(as_labels(raw), gaps, verbatim)
        column = replace(column, kind="categorical", categories=categories)
    codes = column.encode(raw)
    present = codes[~np.isnan(codes)]
    column = replace(column, has_gaps=len(present) < len(codes))
    if len(present) and column.kind != "categorical":
        column = replace(column, low=float(present.min()), high=float(present.max()))
    reason = None if keep or len(codes) < _FEWEST_ROWS else _unusable(column, present, raw)
    if not reason:
        if merged:
            notify(
                f"In column {name!r}, spellings that differ only in case or spacing count as one "
                f"category: {listing(merged)}. To keep them apart, pass --keep (keep=)."
            )
        return column
    constant = tuple(column.decode(present[:1]).tolist()) if reason is SetAside.CONSTANT else ()
    if column.kind == "date":
        constant = tuple(map(str, constant))
    return Column(name, "ignored", categories=constant, set_aside=reason)


def _holds_dates(labels: Labels, gaps: frozenset[str]) -> bool:
    """Whether nearly all values are dates. ``encode`` reports those that are not."""
    probe = [value for value in labels.values[:200] if spelling(value) not in gaps]
    if not probe or sum(bool(_DATE_LIKE.match(str(value))) for value in probe) < 0.9 * len(probe):
        return False
    return min(as_days(probe, order).count(None) for order in (True, False)) <= 0.1 * len(probe)


def _day_comes_first(name: str, labels: Labels) -> bool:
    day_first, month_first = as_days(labels.values, True), as_days(labels.values, False)
    if day_first.count(None) == month_first.count(None) and day_first != month_first:
        notify(
            f"The dates in column {name!r} are ambiguous, and were read with the month first. "
            "If the day comes first, convert the column to dates before fitting."
        )
    return day_first.count(None) < month_first.count(None)


def _holds_words(labels: Labels, gaps: frozenset[str]) -> bool:
    """A few words among many different numbers are typing errors, which ``encode`` reports."""
    if any(isinstance(value, bool | np.bool_) for value in labels.values):
        return True
    present = np.array([spelling(value) not in gaps for value in labels.values], dtype=bool)
    words = present & np.array([as_number(value) is None for value in labels.values], dtype=bool)
    counts = labels.counts()
    many_numbers = (present & ~words).sum() > 10 * words.sum()
    return bool(counts[words].sum() > (0.2 if many_numbers else 0.01) * counts[present].sum())


def _categories(
    labels: Labels, gaps: frozenset[str], verbatim: bool
) -> tuple[tuple[Any, ...], list[Any]]:
    """Sort the categories, each under its commonest spelling, and list the other spellings."""
    counts = labels.counts()
    chosen: dict[str, Any] = {}
    merged = []
    for i in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        value = labels.values[i]
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        value = value if isinstance(value, int | float) else str(value).strip()
        key = spelling(value)
        if key not in gaps and chosen.setdefault(str(value) if verbatim else key, value) != value:
            merged.append(value)
    numeric = all(isinstance(value, int | float) for value in chosen.values())
    return tuple(sorted(chosen.values(), key=None if numeric else spelling)), merged


def _unusable(column: Column, present: NDArray[np.float64], raw: RawColumn) -> SetAside | None:
    """Say why a column is no feature, if it is none."""
    if len(present) == 0:
        return SetAside.EMPTY
    if present.min() == present.max() and not column.has_gaps:
        return SetAside.CONSTANT
    if column.kind == "categorical":
        return _unusable_words(column, len(present))
    if column.kind == "date" or (present[:100] % 1).any() or len(present) < _FEWEST_ROWS:
        return None
    counts_up = len(present) >= _ENOUGH_VALUES and (np.diff(present[:100]) == 1).all()
    years = 1800 <= present[0] <= present[-1] <= 2200
    if counts_up and not years and (np.diff(present) == 1).all():
        return SetAside.ROW_NUMBERS
    if _IDENTIFIER_NAME.search(column.name):
        return (
            SetAside.IDENTIFIER
            if len(np.unique(present)) >= min(_ENOUGH_VALUES, len(present))
            else None
        )
    padded = isinstance(raw, Labels) and any(re.match(r"0\d\d", str(v)) for v in raw.values)
    return SetAside.IDENTIFIER if padded and len(np.unique(present)) > 0.9 * len(present) else None


def _unusable_words(column: Column, rows: int) -> SetAside | None:
    distinct = len(column.categories)
    named_so = _IDENTIFIER_NAME.search(column.name) and distinct >= min(_ENOUGH_VALUES, rows)
    if named_so or distinct == rows >= _ENOUGH_VALUES / 2 or _ENOUGH_VALUES <= distinct > rows / 2:
        spaces = np.mean([str(value).count(" ") for value in column.categories[:200]])
        return SetAside.FREE_TEXT if spaces >= 2 else SetAside.IDENTIFIER
    return SetAside.MANY_CATEGORIES if distinct > _MOST_CATEGORIES else None
