"""Set aside the columns that a panel should not hold: the rows' time, and a survey's details."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.data.column import Column, SetAside, spelling
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.support.arrays import Array
from suffice.support.errors import listing, notify

_FEWEST_ITEMS, _MOST_ANSWERS, _FEWEST_ROWS = 5, 11, 20
_SURVEY_DETAIL = re.compile(
    r"(?i)duration.*|(interview|total)[ _]?time|time[ _]?(taken|spent).*|progress|finished|status"
    r"|location[ _]?(lat|long)itude|distribution[ _]?channel|user[ _]?language"
)


def without_bookkeeping(schema: Schema, X: Any, arguments: Any) -> Schema:
    """Set such columns aside, with a notice, unless some of the ``arguments`` name them."""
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
        remedy = "It serves as --time (time=) does, unless that is given. To use it as a column"
    else:
        return schema
    columns, named = list(schema.columns), set(map(spelling, _leaves(arguments)))
    # An argument names a column by its label, by its position, or in a mask.
    aside = [j for j in aside if named.isdisjoint({spelling(columns[j].name), str(j), "true"})]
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
    for column in schema.columns:
        if column.set_aside is SetAside.TIME and column.name in (names := Table(X).names):
            days = _days(column, X, names.index(column.name))
            return None if np.isnan(days).any() else days
    return None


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
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, str) or not np.iterable(value):
        yield value
    else:
        for part in value:
            yield from _leaves(part)
