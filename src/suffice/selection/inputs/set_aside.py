"""Set aside the columns that a panel should not hold: the rows' time, and a survey's details."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from suffice.data.column import Column, SetAside, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import is_frame
from suffice.data.matching import match_names
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.support.arrays import Array
from suffice.support.errors import listing, notify, silenced

_FEWEST_ITEMS, _MOST_ANSWERS, _FEWEST_ROWS = 5, 11, 20
_SURVEY_DETAIL = re.compile(
    r"(?i)duration.*|(interview|total)[ _]?time|time[ _]?(taken|spent).*|progress|finished|status"
    r"|location[ _]?(lat|long)itude|distribution[ _]?channel|user[ _]?language"
)


def without_bookkeeping(schema: Schema, X: Any, arguments: Any, k: Any) -> Schema:
    """Set such columns aside, with a notice, unless ``arguments`` name them or ``k`` needs them."""
    usable = {j: schema.columns[j] for j in schema.usable.tolist()}
    worded = _items([c for c in usable.values() if c.kind == "categorical"])
    many = len(worded) >= min(2 * _FEWEST_ITEMS, len(usable) / 3)
    if worded and many and isinstance(worded[0].categories[0], str):
        notify(
            f"{len(worded):,} columns share the answers {listing(worded[0].categories)}, which "
            "count as categories with no order. If they have one, give it with --levels (levels= "
            "in read_table)."
        )
    dates = [j for j, column in usable.items() if column.kind == "date"]
    if not dates:
        return schema
    numeric = [column for column in usable.values() if column.kind == "numeric"]
    items = {column.name for column in (*worded, *_items(numeric))}
    if 2 * len(items) > len(usable):
        reason, remedy = SetAside.SURVEY_DETAILS, "To use it"
        others = {j: column.name for j, column in usable.items() if column.name not in items}
        aside = [j for j, name in others.items() if j in dates or _SURVEY_DETAIL.fullmatch(name)]
    elif len(numeric) == len(usable) - 1 > 2 and _in_order(_days(usable[dates[0]], X, dates[0])):
        reason, aside = SetAside.TIME, dates
        remedy = (
            "It serves as --time (time=), unless that or --split-by (groups=) is given. To use it "
            "as a column"
        )
    else:
        return schema
    columns = list(schema.columns)
    named = {spelling(leaf) for each in arguments for leaf in _leaves(each)}
    # An argument names a column by its label, by its position, or in a mask.
    aside = [j for j in aside if named.isdisjoint({spelling(columns[j].name), str(j)})]
    if isinstance(k, Real) and len(usable) - len(aside) < float(k):
        return schema
    for j in aside:
        column = columns[j]
        columns[j] = Column(column.name, "ignored", set_aside=reason, day_first=column.day_first)
    if aside:
        notify(
            f"Set aside {listing(columns[j].name for j in aside)}: {columns[aside[0]].reason}. "
            f"{remedy}, pass --keep (keep=)."
        )
    return replace(schema, columns=tuple(columns))


def row_times(schema: Schema, X: Any) -> Array | None:
    """Read the column that was set aside as the time of each row, if X has it without gaps."""
    for column, position in _set_aside_as(SetAside.TIME, schema, X):
        days = _days(column, X, position)
        return None if np.isnan(days).any() else days
    return None


def ignored_times(schema: Schema, X: Any) -> Array | None:
    """Read a column that the user left out, as ``--time`` does, if X has dates in order there."""
    for column, position in _set_aside_as(SetAside.REQUESTED, schema, X):
        raw = Table(X).column(position)
        with silenced():
            found = guess_column(column.name, raw, categorical=False, keep=True, gap_codes=())
        if found.kind == "date" and _in_order(days := found.encode(raw)):
            return days
    return None


def _set_aside_as(reason: SetAside, schema: Schema, X: Any) -> list[tuple[Column, int]]:
    """Pair the columns that were set aside for this reason with their positions, if X has them."""
    columns = [column for column in schema.columns if column.set_aside is reason]
    if not (columns and is_frame(X)):
        return []
    places = match_names([column.name for column in columns], Table(X).names)
    return [(column, j) for column, j in zip(columns, places, strict=True) if j >= 0]


def _items(columns: list[Column]) -> list[Column]:
    """Find the most columns that share one short scale of answers, if they are many."""
    scales = [c.categories or (c.low, c.high) for c in columns]
    sizes = [len(c.categories) or c.high - c.low + 1 for c in columns]
    short = [s for s, n in zip(scales, sizes, strict=True) if n in range(3, _MOST_ANSWERS + 1)]
    for scale, count in Counter(short).most_common(1):
        if count >= _FEWEST_ITEMS:
            return [c for c, own in zip(columns, scales, strict=True) if own == scale]
    return []


def _days(column: Column, X: Any, position: int) -> Array:
    return replace(column, kind="date").encode(Table(X).column(position))


def _in_order(days: Array) -> bool:
    """Whether dates rise or fall down the rows, and seldom repeat."""
    steps = np.sign(np.diff(days))
    sorted_ = (steps >= 0).all() or (steps <= 0).all()
    return bool(len(days) >= _FEWEST_ROWS and sorted_ and abs(steps.mean()) > 0.9)


def _leaves(value: Any) -> Iterator[Any]:
    """Yield the names and positions in nested arguments, but no weight, cost or bound."""
    if not _is_list(value):
        yield value
        return
    parts = list(value)
    if all(isinstance(part, bool | np.bool_) for part in parts):
        parts = np.flatnonzero(parts).tolist()
    elif isinstance(value, Mapping):
        parts += [part for part in value.values() if not isinstance(part, Real)]
    elif any(map(_is_list, parts)):  # A quota is a list of columns, followed by its bounds.
        parts = [part for part in parts if not isinstance(part, Real)]
    for part in parts:
        yield from _leaves(part)


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)
