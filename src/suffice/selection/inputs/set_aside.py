"""Set aside the details of how a survey was taken, which a short form should not hold."""

from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any

from suffice.data.column import Column, SetAside, spelling
from suffice.data.row_keys import SURVEY_DETAIL, leaves
from suffice.data.schema import Schema
from suffice.support.errors import listing, notify

_FEWEST_ITEMS, _MOST_ANSWERS = 5, 11


def without_survey_details(schema: Schema, arguments: Any, k: Any) -> Schema:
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
    if 2 * len(items) <= len(usable):
        return schema
    others = {j: column.name for j, column in usable.items() if column.name not in items}
    aside = [j for j, name in others.items() if j in dates or SURVEY_DETAIL.fullmatch(name)]
    columns = list(schema.columns)
    named = {spelling(leaf) for leaf in leaves(arguments)}
    # An argument names a column by its label, by its position, or in a mask.
    aside = [j for j in aside if named.isdisjoint({spelling(columns[j].name), str(j)})]
    if isinstance(k, Real) and len(usable) - len(aside) < float(k):
        return schema
    for j in aside:
        columns[j] = Column(columns[j].name, "ignored", set_aside=SetAside.SURVEY_DETAILS)
    if aside:
        notify(
            f"Set aside {listing(columns[j].name for j in aside)}: {columns[aside[0]].reason}. "
            "To use it, pass --keep (keep=)."
        )
    return replace(schema, columns=tuple(columns))


def _items(columns: list[Column]) -> list[Column]:
    """Find the most columns that share one short scale of answers, if they are many."""
    scales = [c.categories or (c.low, c.high) for c in columns]
    sizes = [len(c.categories) or c.high - c.low + 1 for c in columns]
    short = [s for s, n in zip(scales, sizes, strict=True) if n in range(3, _MOST_ANSWERS + 1)]
    for scale, count in Counter(short).most_common(1):
        if count >= _FEWEST_ITEMS:
            return [c for c, own in zip(columns, scales, strict=True) if own == scale]
    return []
