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
    for header, cells, numeric in table.columns:
        name = re.sub(r"\W+", "_", header.replace("²", "2").replace("#", "rank")).strip("_").lower()
        if any(cell.value is not None for cell in cells) or not numeric:
            columns[name] = [cell.value if numeric else cell.text or None for cell in cells]
        else:
            name = [*columns][-1]  # These are the intervals of the column before.
        if any(cell.interval for cell in cells):
            for end, side in enumerate(["low", "high"]):
                columns[f"{name}_{side}"] = [cell.interval and cell.interval[end] for cell in cells]
    return {name: pl.Series(name, values, strict=False) for name, values in columns.items()}
