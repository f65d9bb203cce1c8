"""Rows that come as a dict, a list of dicts, a dict of columns or a pandas Series."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.data.containers import (
    LONG_INTEGER,
    build_frame,
    has_long_integers,
    is_pandas,
    is_series,
)
from suffice.data.labels import default_names, is_made_up, label_of, name_of, names_of
from suffice.data.matching import match_names
from suffice.data.schema import Schema
from suffice.data.table import Header, RawColumn, is_null, read_objects
from suffice.support.errors import InputError, counted, listing

_PLAIN = frozenset({str, int, float, bool, type(None)})


@dataclass(frozen=True)
class Records:
    """A table as lists of Python's values, one list a column. It is read as a ``Table`` is.

    ``partial`` names the columns that only some of the dicts had, which hold None for the others.
    ``series`` is the pandas Series that the one row came from, if it did.
    """

    header: Header
    columns: list[list[Any]]
    partial: frozenset[str] = frozenset()
    series: Any = None

    def __len__(self) -> int:
        return len(self.columns[0])

    n_rows = property(__len__)

    def column(self, position: int) -> RawColumn:
        """Read one column, as it would be read from a frame."""
        name, values = self.header.names[position], self.columns[position]
        if not _PLAIN.issuperset(map(type, values)):
            values = list(map(_as_python, values))
            if nested := [row for row, value in enumerate(values) if _is_nested(value)]:
                raise InputError(
                    f"Column {name!r} has a {type(values[nested[0]]).__name__} in row "
                    f"{nested[0] + 1:,}. Give one value: a number, text, a date or None."
                )
        numbers = all(type(value) in (int, float) or is_null(value) for value in values)
        if numbers and not has_long_integers(values):
            return np.array([np.nan if is_null(value) else value for value in values], np.float64)
        return read_objects(values, name)

    def to_frame(self, with_commas: Collection[int] = ()) -> Any:
        """Return a pandas frame for a Series, and else a Polars one.

        ``with_commas`` has the positions of the columns whose text has a decimal comma.
        """
        if self.series is not None:
            return self.series.to_frame().T.infer_objects()
        columns = [_of_one_type(values, j in with_commas) for j, values in enumerate(self.columns)]
        return build_frame(dict(zip(self.header.names, columns, strict=True)), like=None)


def as_records(X: Any, schema: Schema, needed: Sequence[int]) -> Records | None:
    """View X as records for a model that needs these columns, or return None if it is none."""
    if isinstance(X, Mapping) and not hasattr(X, "shape"):  # A sparse matrix can be a dict too.
        return _from_dict(X, schema, needed)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_dicts(X, schema, needed)
    if is_pandas(X) and is_series(X) and _is_row(X, schema, needed):
        values = [[value] for value in X.tolist()]
        return Records(_header(X.index.tolist(), "The row"), values, series=X)
    return None


def as_table_of_rows(X: Any, schema: Schema, needed: Sequence[int]) -> Any:
    """Turn records into a frame, and leave any other container as it is."""
    if (records := as_records(X, schema, needed)) is None:
        return X
    with_commas = [column.name for column in schema.columns if column.decimal == ","]
    return records.to_frame(match_names(with_commas, records.header.names))


def _is_row(series: Any, schema: Schema, needed: Sequence[int]) -> bool:
    """A model of one column takes a Series for that column, unless the index names the column."""
    if len(needed) != 1:
        return True
    if series.index.dtype.kind in "iu":
        return False
    return match_names([schema.names[needed[0]]], names_of(series.index))[0] >= 0


def _from_dict(given: Mapping[Any, Any], schema: Schema, needed: Sequence[int]) -> Records:
    values = list(given.values())
    if not (values and all(map(_is_sequence, values))):
        return Records(_header_of_keys(given, schema, needed, "The row"), [[v] for v in values])
    lengths = {len(column): key for key, column in given.items()}
    if len(lengths) > 1:
        found = " and ".join(f"{key!r} has {counted(n, 'value')}" for n, key in lengths.items())
        raise InputError(f"The columns differ in length: {found}. Give None for a gap.")
    if 0 in lengths:
        raise InputError("The columns are empty. Give at least one row.")
    return Records(_header_of_keys(given, schema, needed, "X"), list(map(list, values)))


def _from_dicts(rows: Sequence[Any], schema: Schema, needed: Sequence[int]) -> Records:
    """Match each distinct list of keys on its own, so that an absent key is never a gap."""
    key_names: dict[tuple[Any, ...], Sequence[str]] = {}
    columns: dict[str, list[Any]] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(
                f"Row {number + 1:,} is a {type(row).__name__}, but row 1 is a dict. "
                "Give every row as a dict."
            )
        if (keys := tuple(row)) not in key_names:
            key_names[keys] = names = _fitted_names(row, schema, needed, f"Row {number + 1:,}")
            columns |= {name: [None] * len(rows) for name in names if name not in columns}
        for name, value in zip(key_names[keys], row.values(), strict=True):
            columns[name][number] = value
    everywhere = set(columns).intersection(*key_names.values())
    header = Header(list(columns), named=True)
    return Records(header, list(columns.values()), frozenset(columns.keys() - everywhere))


def _fitted_names(
    row: Mapping[Any, Any], schema: Schema, needed: Sequence[int], title: str
) -> list[str]:
    """Name each key of a row as its column was named in fitting."""
    header = _header_of_keys(row, schema, needed, title)
    names = list(header.names)
    for name, source in zip(schema.names, schema.locate(header, needed), strict=True):
        if source >= 0:
            names[source] = name
    return names


def _header_of_keys(
    given: Mapping[Any, Any], schema: Schema, needed: Sequence[int], title: str
) -> Header:
    """Keys never match by their order, which JSON does not keep."""
    if not given:
        wanted = listing(label_of(schema.names[j]) for j in needed)
        raise InputError(f"{title} is an empty dict. Give a value for {wanted}.")
    if schema.named:
        return _header(list(given), title)
    numbered = default_names(len(schema.names))
    by_key = dict(enumerate(schema.names)) | dict(zip(numbered, schema.names, strict=True))
    names = [by_key.get(key) or name_of(key) for key in given]
    if absent := [numbered[j] for j in needed if schema.names[j] not in names]:
        raise InputError(
            f"{title} lacks {listing(absent)}. The model was fitted on columns without names, so "
            "a dict's keys are 0 onward, or column_1 onward. Or give the rows as an array."
        )
    return _distinct(Header(names, True, title))


def _header(labels: list[Any], title: str) -> Header:
    names = labels if all(type(label) is str for label in labels) else names_of(labels)
    return _distinct(Header(names, bool(names) and not is_made_up(names[0]), title))


def _distinct(header: Header) -> Header:
    if len(set(header.names)) < len(header.names):
        repeated = {name: None for name in header.names if header.names.count(name) > 1}
        raise InputError(f"{header.title} has {listing(repeated)} more than once. Keep one.")
    return header


def _is_sequence(value: Any) -> bool:
    return (
        isinstance(value, list | tuple | range)
        or getattr(value, "ndim", 0) == 1
        or (type(value) not in _PLAIN and is_series(value))
    )


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping | set | np.ndarray) or _is_sequence(value)


def _as_python(value: Any) -> Any:
    if not isinstance(value, np.generic):
        return value
    # At a finer unit than microseconds, NumPy would give a time as a whole number.
    kind = value.dtype.kind
    return (value.astype(f"{kind}8[us]") if kind in "mM" else value).item()


def _of_one_type(given: list[Any], with_comma: bool) -> Any:
    """Prepare a column for Polars. Values of several types become text, which is parsed again."""
    values = [None if is_null(value := _as_python(each)) else value for each in given]
    kinds = {type(value) for value in values if value is not None}
    if int in kinds:
        limit = 2**63 if kinds == {int} else LONG_INTEGER
        fits = kinds <= {int, float} and all(abs(v) < limit for v in values if type(v) is int)
    else:
        fits = len(kinds) <= 1 and not any(map(_is_nested, values))
    if not fits:
        values = [None if value is None else _as_text(value, with_comma) for value in values]
    return np.fromiter(values, object, len(values))


def _as_text(value: Any, with_comma: bool) -> str:
    return str(value).replace(".", ",") if with_comma and not isinstance(value, str) else str(value)
