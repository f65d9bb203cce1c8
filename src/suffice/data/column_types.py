"""Decide what kind of column a run of values is."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, SetAside, as_labels, spelling
from suffice.data.containers import has_long_integers
from suffice.data.parsing.words import GAP_WORDS, IDENTIFIER_NAME, cell_kind
from suffice.data.privacy import least_rows
from suffice.data.table import Dates, Labels, RawColumn
from suffice.support.errors import listing, notify

_DECLARE = "pass --categorical (categorical=, or give it a categorical dtype)."
_FEWEST_ROWS = 5
# Below this many, distinct values say little about what a column is.
_ENOUGH_VALUES = 20
_MOST_CATEGORIES = 1000
_ROW_LABELS_NAME = re.compile(
    r"(?i)^(index|idx|row|row[ _.]?(names?|num(ber)?|no)|unnamed: \d+|__index_level_\d+__"
    r"|\.\.\.1)?$"
)
# 12 kg, CHF 1200, 1.5k, 12:30 and 120/80 start like this, and are more than digits.
_QUANTITY = re.compile(r"([A-Z]{3} |[A-Z]{1,2}\$ ?)\d|-?\d[\d.,]*[^\d.,]")
_MOST_BANDS = 12
# A scale from 0 to 10 has this many.
_MOST_WHOLE_VALUES = 11


def guess_column(
    name: str,
    raw: RawColumn,
    *,
    categorical: bool,
    keep: bool,
    gap_codes: tuple[Any, ...],
    verbatim: bool = False,
    row_labels: bool = False,
) -> Column:
    """Describe a column. Unless ``keep``, one that cannot serve as a feature is ignored.

    With ``verbatim``, categories that differ in any way stay apart. ``row_labels`` says that the
    column stands where pandas and R write theirs: first, and without a name.
    """
    column = Column(name, "numeric", gap_codes=gap_codes)
    gaps = GAP_WORDS | {spelling(code) for code in gap_codes}
    merged: list[Any] = []
    if isinstance(raw, Dates):
        column = replace(column, kind="date")
    elif isinstance(raw, Labels) and _are_long_integers(raw.values):
        categorical |= len(set(map(float, raw.values))) < len(raw.values)
    elif isinstance(raw, Labels) and not categorical:
        column = _typed_text(column, raw, lenient=keep and len(raw.values) <= _ENOUGH_VALUES)
    if categorical or column.kind == "categorical":
        labels = as_labels(raw)
        if verbatim and not _are_numbers_and_gaps(labels, gaps):
            gaps = gaps - GAP_WORDS | {""}
        categories, merged = _categories(labels, gaps, verbatim)
        column = replace(column, kind="categorical", categories=categories)
    codes = column.encode(raw)
    present = codes[~np.isnan(codes)]
    column = replace(column, has_gaps=len(present) < len(codes))
    if len(present) and column.kind != "categorical":
        whole = bool((present == np.floor(present)).all())
        column = replace(column, low=float(present.min()), high=float(present.max()), whole=whole)
    named_as_id = row_labels or bool(_ROW_LABELS_NAME.search(name) or IDENTIFIER_NAME.search(name))
    reason = None if keep or len(codes) < _FEWEST_ROWS else _unusable(column, present, named_as_id)
    if not reason:
        guessed = column.kind == "categorical" and not verbatim
        if guessed and (dropped := _words_for_gaps(raw, column, gaps)):
            notify(
                f"In column {name!r}, {listing(dropped)} counts as a gap. If it is a category, "
                f"{_DECLARE}"
            )
        if not (categorical or keep) and _are_quantities(column.categories):
            notify(
                f"Column {name!r} has values such as {column.categories[0]!r}, and was read as "
                f"{len(column.categories):,} categories. If they are amounts or times, write them "
                f"as plain numbers. If they are categories, {_DECLARE}"
            )
        if merged:
            notify(
                f"In column {name!r}, spellings that differ only in case or spacing count as one "
                f"category: {listing(merged)}. To keep them apart, {_DECLARE}"
            )
        return column
    constant = tuple(column.decode(present[:1]).tolist()) if reason is SetAside.CONSTANT else ()
    if column.kind == "date":
        constant = tuple(map(str, constant))
    return Column(name, "ignored", categories=constant, set_aside=reason)


def few_whole_values(codes: NDArray[Any], columns: NDArray[np.intp]) -> dict[int, list[int]]:
    """List the values of each of the ``columns`` whose ``codes`` are only a few whole numbers.

    So as not to give away a rare value, a column that has one lists its whole range, or nothing.
    """
    found = {}
    # The first rows rule out most columns, which then need no sorting.
    for place in np.flatnonzero(~(codes[:100] % 1 > 0).any(axis=0)):
        values, counts = np.unique(codes[~np.isnan(codes[:, place]), place], return_counts=True)
        if len(values) > _MOST_WHOLE_VALUES or (values % 1).any():
            continue
        if (counts[1:-1] >= least_rows(len(codes))).all():
            found[int(columns[place])] = [int(value) for value in values]
        elif values[-1] - values[0] < _MOST_WHOLE_VALUES:
            found[int(columns[place])] = list(range(int(values[0]), int(values[-1]) + 1))
    return found


def _are_numbers_and_gaps(labels: Labels, gaps: frozenset[str]) -> bool:
    """Beside words, NA may be a country and ? an answer. Beside numbers alone, both are gaps."""
    values = [value for value in labels.values if spelling(value) not in gaps]
    return bool(values) and all(cell_kind(str(value)) == "number" for value in values)


def _are_quantities(categories: tuple[Any, ...]) -> bool:
    """Whether most look like numbers with a unit, and are too many to be bands such as 18-25."""
    alike = sum(bool(_QUANTITY.match(str(category))) for category in categories)
    return alike > max(_MOST_BANDS, len(categories) / 2)


def _are_long_integers(values: list[Any]) -> bool:
    """These are numbers, unless some differ only in digits that a float would lose."""
    return all(isinstance(value, int) for value in values) and has_long_integers(values)


def _typed_text(column: Column, labels: Labels, lenient: bool) -> Column:
    """Type a column of text by the rules that files are read by."""
    gaps = {str(code).lower() for code in column.gap_codes}
    words = [str(v).lower() not in gaps and cell_kind(str(v)) == "word" for v in labels.values]
    counts = labels.counts()
    # A column that is plainly words needs no survey, and so no Polars.
    if 2 * counts[np.array(words, dtype=bool)].sum() <= counts.sum() or np.mean(words) < 0.2:
        from suffice.data.parsing.frames import guess_format

        found = guess_format(column.name, labels, column.gap_codes, lenient)
        if found.dtype.is_numeric():
            return replace(column, decimal=found.decimal)
        if found.dtype.is_temporal():
            return replace(column, kind="date", day_first=found.day_first)
    empty = all(spelling(value) in GAP_WORDS | gaps for value in labels.values)
    return column if empty else replace(column, kind="categorical")


def _words_for_gaps(raw: RawColumn, column: Column, gaps: frozenset[str]) -> list[str]:
    """Find the words, such as NA, that were taken for gaps unasked and might be categories."""
    guessed = (gaps & {"na", "nan", "null"}) - {spelling(code) for code in column.gap_codes}
    values = raw.values if isinstance(raw, Labels) and guessed else []
    return [value for value in values if str(value).strip().lower() in guessed]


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
        if not isinstance(value, int | float):
            value = str(value) if verbatim else str(value).strip()
        key = spelling(value)
        if key not in gaps and chosen.setdefault(str(value) if verbatim else key, value) != value:
            merged.append(value)
    numeric = all(isinstance(value, int | float) for value in chosen.values())
    return tuple(sorted(chosen.values(), key=None if numeric else spelling)), merged


def _unusable(column: Column, present: NDArray[np.float64], named_as_id: bool) -> SetAside | None:
    """Say why a column is no feature, or return None if it is one."""
    if len(present) == 0:
        return SetAside.EMPTY
    if present.min() == present.max() and not column.has_gaps:
        return SetAside.CONSTANT
    if column.kind == "categorical":
        return _unusable_words(column, len(present), named_as_id)
    if column.kind == "date" or (present[:100] % 1).any() or len(present) < _FEWEST_ROWS:
        return None
    counts_up = len(present) >= _ENOUGH_VALUES and (np.diff(present[:100]) == 1).all()
    years = 1800 <= present[0] <= present[-1] <= 2200
    if counts_up and not years and (np.diff(present) == 1).all():
        return SetAside.ROW_NUMBERS
    if named_as_id and len(np.unique(present)) >= min(_ENOUGH_VALUES, len(present)):
        return SetAside.IDENTIFIER
    return None


def _unusable_words(column: Column, rows: int, named_as_id: bool) -> SetAside | None:
    distinct = len(column.categories)
    named_as_id &= distinct >= min(_ENOUGH_VALUES, rows)
    if (
        named_as_id
        or distinct == rows >= _ENOUGH_VALUES / 2
        or _ENOUGH_VALUES <= distinct > rows / 2
    ):
        spaces = np.mean([str(value).count(" ") for value in column.categories[:200]])
        return SetAside.FREE_TEXT if spaces >= 2 else SetAside.IDENTIFIER
    return SetAside.MANY_CATEGORIES if distinct > _MOST_CATEGORIES else None
