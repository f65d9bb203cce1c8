"""Turn a document's tables into frames, with figures as numbers."""

import re
from typing import Any

import polars as pl

from suffice.data.containers import build_frame
from suffice.reporting.document import Document, Table


def frames_of(document: Document, like: Any = None) -> dict[str, Any]:
    """Return each table by its name, as a frame of the library of ``like``, or else of Polars."""
    return {name: build_frame(_columns(table), like) for name, table in document.tables.items()}


def _columns(table: Table) -> dict[str, pl.Series]:
    """Name the columns in lower case. An interval becomes two, which end in _low and _high."""
    columns: dict[str, list[Any]] = {}
    names = [_snake_case(column.header) for column in table.columns]
    for (header, cells, numeric), name in zip(table.columns, names, strict=True):
        if names.count(name) > 1:  # Classes such as "a" and "A" keep their own spelling.
            name = header
        if any(cell.value is not None for cell in cells) or not numeric:
            columns[name] = [cell.value if numeric else cell.text or None for cell in cells]
        else:
            name = [*columns][-1]  # These are the intervals of the column before.
        if any(cell.interval for cell in cells):
            for end, side in enumerate(["low", "high"]):
                columns[f"{name}_{side}"] = [cell.interval and cell.interval[end] for cell in cells]
    return {name: pl.Series(name, values, strict=False) for name, values in columns.items()}


def _snake_case(header: str) -> str:
    """Join a header's words. One that opens with a sign, as "-1" or ">50K" does, stays as it is."""
    words = header.replace("²", "2").replace("#", "rank")
    return re.sub(r"\W+", "_", words).strip("_").lower() if words[:1].isalnum() else header
