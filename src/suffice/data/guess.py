"""Decide what kind of column a run of values is."""

import datetime
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import GAP_WORDS, Column, as_labels, as_number, spelling
from suffice.data.errors import listing, notify
from suffice.data.table import Dates, Labels, RawColumn

# Below this many rows, distinct or constant values say little about what a column is.
_ENOUGH_ROWS = 20
_IDENTIFIER_NAME = re.compile(
    r"(?i:^(index|idx|row|row[ _.]?(names?|num(ber)?|no)|unnamed: \d+)$|(^|[ _.-])(id|uuid)$)"
    r"|[a-z]I[Dd]$"
)


def guess_column(
    name: str, raw: RawColumn, *, categorical: bool, keep: bool, gap_codes: tuple[Any, ...]
) -> Column:
    """Describe a column. Unless ``keep``, one that cannot serve as a feature is ignored."""
    column = Column(name, "numeric", gap_codes=gap_codes)
    if categorical or (isinstance(raw, Labels) and _holds_words(raw, gap_codes)):
        categories = _categories(name, as_labels(raw), gap_codes)
        column = replace(column, kind="categorical", categories=categories)
    elif isinstance(raw, Dates) or (isinstance(raw, Labels) and _holds_dates(raw)):
        column = replace(column, kind="date")
    codes = column.encode(raw)
    present = codes[~np.isnan(codes)]
    column = replace(column, has_gaps=len(present) < len(codes))
    if len(present) and column.kind != "categorical":
        column = replace(column, low=float(present.min()), high=float(present.max()))
    reason = "" if keep or len(codes) < _ENOUGH_ROWS else _unusable(column, present)
    if not reason:
        return column
    constant = tuple(column.decode(present[:1]).tolist()) if reason == "constant" else ()
    if column.kind == "date":
        constant = tuple(map(str, constant))
    return Column(name, "ignored", categories=constant, reason=reason)


def _counts(labels: Labels) -> NDArray[np.intp]:
    return np.bincount(labels.index + 1, minlength=len(labels.values) + 1)[1:]


def _holds_dates(labels: Labels) -> bool:
    return bool(labels.values) and all(isinstance(v, datetime.date) for v in labels.values)


def _holds_words(labels: Labels, gap_codes: tuple[Any, ...]) -> bool:
    """A few words among many different numbers are typing errors, which ``encode`` reports."""
    if _holds_dates(labels):
        return False
    if any(isinstance(value, bool) for value in labels.values):
        return True
    gaps = GAP_WORDS | {spelling(code) for code in gap_codes}
    present = np.array([spelling(value) not in gaps for value in labels.values], dtype=bool)
    words = present & np.array([as_number(value) is None for value in labels.values], dtype=bool)
    counts = _counts(labels)
    many_numbers = (present & ~words).sum() > 10 * words.sum()
    return bool(counts[words].sum() > (0.2 if many_numbers else 0.01) * counts[present].sum())


def _categories(name: str, labels: Labels, gap_codes: tuple[Any, ...]) -> tuple[Any, ...]:
    """List the categories in sorted order, each under its commonest spelling."""
    gaps = GAP_WORDS | {spelling(code) for code in gap_codes}
    counts = _counts(labels)
    chosen: dict[str, Any] = {}
    merged = []
    for i in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        value = labels.values[i]
        value = value if isinstance(value, int | float) else str(value).strip()
        key = spelling(value)
        if key not in gaps and chosen.setdefault(key, value) != value:
            merged.append(value)
    if merged:
        notify(
            f"In column {name!r}, spellings that differ only in case or spacing count as one "
            f"category: {listing(merged)}."
        )
    numeric = all(isinstance(value, int | float) for value in chosen.values())
    return tuple(sorted(chosen.values(), key=None if numeric else spelling))


def _unusable(column: Column, present: NDArray[np.float64]) -> str:
    if len(present) == 0:
        return "empty"
    if present.min() == present.max() and not column.has_gaps:
        return "constant"
    named_so = bool(_IDENTIFIER_NAME.search(column.name))
    if column.kind == "categorical":
        distinct = len(column.categories)
        if distinct >= _ENOUGH_ROWS and (named_so or distinct > len(present) / 2):
            spaces = np.mean([str(value).count(" ") for value in column.categories[:200]])
            return "free text" if spaces >= 2 else "an identifier"
    elif column.kind == "numeric":
        if present[0] in (0, 1) and len(present) >= _ENOUGH_ROWS and (np.diff(present) == 1).all():
            return "row numbers"
        if named_so and (present % 1 == 0).all() and len(np.unique(present)) > len(present) / 2:
            return "an identifier"
    return ""
