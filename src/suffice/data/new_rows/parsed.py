"""Encode new rows once, check them against those of fitting, and keep what a reader is shown."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.arrays.matrix import whole_columns
from suffice.data.column import Column, as_labels
from suffice.data.containers import as_table, in_memory, is_pandas, is_series
from suffice.data.new_rows.drift import Drift
from suffice.data.new_rows.records import Records, as_records
from suffice.data.schema import Schema, are_plain
from suffice.data.table import Header, Labels, RawColumn, Table


@dataclass(frozen=True)
class ParsedRows:
    """New rows, matched to a ``schema`` and encoded.

    Attributes
    ----------
    given : the caller's frame or array, or ``Records``.
    header : its columns.
    columns : the positions in the schema of the columns that were asked for.
    codes : rows x ``columns``, as ``Schema.codes`` gives them.
    raw : the values as they were given, by place in ``columns``, if the codes may not tell them.
    """

    schema: Schema
    given: Any
    header: Header
    columns: list[int]
    codes: NDArray[np.floating]
    raw: dict[int, RawColumn]

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def index(self) -> Any:
        """The rows' pandas index, if they have one."""
        if isinstance(self.given, Records):
            label = getattr(self.given.series, "name", None)
            return None if label is None else [label]
        return self.given.index if is_pandas(self.given) else None

    def readable(self, place: int, rows: NDArray[np.intp]) -> NDArray[Any]:
        """Return some rows of one of ``columns`` as Python's values, with None for a gap."""
        column, raw = self.schema.columns[self.columns[place]], self.raw.get(place)
        if column.kind == "categorical" and isinstance(raw, Labels):
            # An unseen category counts as a gap, but the reader should still see what it was.
            words = [v.strip() if isinstance(v, str) else v for v in raw.values]
            return np.array([*words, None], dtype=object)[raw.index[rows]]
        codes = self.codes[:, place][rows]
        values = column.decode(codes).astype(object)
        gaps = np.isnan(codes)
        values[gaps] = None
        if column.has_rare and raw is not None:
            labels = as_labels(raw)
            unseen = column.unseen(labels)
            given = np.array([*(v if v in unseen else None for v in labels.values), None], object)
            values[gaps] = given[labels.index[rows][gaps]]
        return values


def parse_rows(
    X: Any, schema: Schema, columns: list[int], unread: Collection[int] = ()
) -> ParsedRows:
    """Encode some ``columns`` of X, with a notice of unseen categories, odd values and new gaps.

    Those in ``unread`` come back as gaps, and X need not have them if its columns have names.
    """
    records = as_records(X, schema, [j for j in columns if j not in unread])
    if records is None:
        X = as_table(X) if is_series(X := in_memory(X)) else X
    table = Table(X) if records is None else records
    sources = schema.locate(table.header, columns, unread)
    wanted = [-1 if j in unread else sources[j] for j in columns]
    codes, raw = encode_and_check(table, wanted, [schema.columns[j] for j in columns])
    return ParsedRows(schema, X if records is None else records, table.header, columns, codes, raw)


def encode_and_check(
    table: Table | Records, sources: list[int], columns: list[Column]
) -> tuple[NDArray[np.floating], dict[int, RawColumn]]:
    """Return the codes and the ``raw`` of ``ParsedRows``. A source of -1 gives gaps."""
    todo = [place for place, source in enumerate(sources) if source >= 0]
    if isinstance(table, Records) and table.n_rows == 1:
        # NumPy's cost for each call would be most of the time that one row takes.
        usual = [
            np.nan if source < 0 else column.usual_code(table.columns[source][0])
            for column, source in zip(columns, sources, strict=True)
        ]
        codes = np.array([usual], dtype=np.float64)
        todo = [place for place in todo if usual[place] is None]
    elif isinstance(table, Table) and table.matrix is not None and are_plain(columns):
        # A wide array is checked as a whole, and only its doubtful columns one by one.
        single = table.matrix.dtype == np.float32
        codes = table.matrix[:, sources].astype(np.float32 if single else np.float64, copy=False)
        codes[:, np.less(sources, 0)] = np.nan
        low, high = np.array([(column.low, column.high) for column in columns]).T
        usual_columns = ((codes >= low) & (codes <= high)).all(axis=0)
        usual_columns &= np.less_equal([column.whole for column in columns], whole_columns(codes))
        todo = [place for place in todo if not usual_columns[place]]
    else:
        codes = np.full((table.n_rows, len(columns)), np.nan, order="F")
    raw = {place: table.column(sources[place]) for place in todo}
    if todo:
        drift = Drift()
        for place in todo:
            codes[:, place] = drift.encode(columns[place], raw[place])
        drift.announce()
    return codes, raw
