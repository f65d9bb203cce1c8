"""Turn new rows into the kind of table that a user's own model was fitted on."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pyarrow, is_pyarrow_table

from suffice.data.column import Column, as_labels, spelling
from suffice.data.containers import build_frame, columns_of, is_frame, is_pandas, take_columns
from suffice.data.labels import are_strings, label_of
from suffice.data.matching import match_names
from suffice.data.new_rows.records import Records
from suffice.data.schema import Schema
from suffice.data.table import Header, Labels, RawColumn, Table, read_objects, to_datetimes
from suffice.support.errors import InputError, listing, silenced

# Where scikit-learn, LightGBM, CatBoost and XGBoost keep the names of a model's columns.
_NAME_ATTRIBUTES = "feature_names_in_ feature_name_ feature_name feature_names_ feature_names"


def columns_read(model: Any, schema: Schema) -> list[int]:
    """List the columns that a user's model reads, in its order: those that it names, or else all.

    A model with no names that takes just as many columns as are usable gets those.
    """
    attributes = (getattr(model, name, None) for name in _NAME_ATTRIBUTES.split())
    names = next((found for found in attributes if found is not None), ())
    names = [str(name) for name in (names() if callable(names) else names)]
    # LightGBM writes spaces as underscores.
    joined = match_names(names, [name.replace(" ", "_") for name in schema.names])
    found = [
        i if i >= 0 else j for i, j in zip(match_names(names, schema.names), joined, strict=True)
    ]
    if found and -1 not in found:
        return found
    if schema.labelled and max(found, default=-1) >= 0 and are_strings(schema.names):
        lacking = [name for name, j in zip(names, found, strict=True) if j < 0]
        raise InputError(f"The model was fitted on {listing(lacking)}, which X lacks. Add that.")
    if getattr(model, "n_features_in_", None) == len(schema.usable):
        return schema.usable.tolist()
    return list(range(len(schema.names)))


def as_fitted(model: Any, X: Any, schema: Schema) -> Any:
    """Give a table just the columns that ``model`` reads, in its order and under their names."""
    read = columns_read(model, schema)
    if not is_frame(X):
        whole = isinstance(X, np.ndarray) and X.shape[1:] == (len(schema.names),)
        return X[:, read] if whole and read != list(range(X.shape[1])) else X
    header, names = Table(X).header, [schema.names[j] for j in read]
    if list(header.names) == names:
        return X
    keyed = schema.is_keyed(header := schema.understand(header))
    sources = match_names(names, header.names) if keyed else read
    if -1 in sources:
        locate_for_model(read, header, schema)  # It raises, and names the columns.
    taken = take_columns(X, np.array(sources))
    if not keyed or list(Table(taken).names) == names:
        return taken
    return build_frame(dict(zip(names, columns_of(taken).values(), strict=True)), taken)


def locate_for_model(
    columns: Iterable[int], header: Header, schema: Schema, partial: Collection[str] = ()
) -> list[int]:
    """Return where the schema's columns lie, or raise if the model's ``columns`` are not all there.

    The columns in ``partial`` are absent from some rows.
    """
    by_name = schema.labelled or not set(schema.names).isdisjoint(header.names)
    with silenced():
        sources = schema.locate(header, optional=schema.usable.tolist() if by_name else ())
    lacking = [j for j in columns if sources[j] < 0 or header.names[sources[j]] in partial]
    if lacking:
        raise InputError(
            f"{header.title} lacks {listing(label_of(schema.names[j]) for j in lacking)}. The "
            "explainer does without that, but the model that was passed as model= was given it. "
            "Add it, as None if the model does not read it."
        )
    return sources


@dataclass(frozen=True)
class ModelInput:
    """The container and the types of a table.

    ``empty`` is the table without its rows. ``spellings`` has, for each categorical column, its
    distinct values as the table had them, which may be `` Private`` for the category ``Private``.
    """

    schema: Schema
    empty: Any
    spellings: dict[int, list[Any]]

    @classmethod
    def of(cls, X: Any, schema: Schema) -> "ModelInput":
        """Describe the table X."""
        table = Table(X)
        spellings = {
            j: raw.values
            for j, column in enumerate(schema.columns)
            if column.kind == "categorical" and isinstance(raw := table.column(j), Labels)
        }
        if is_frame(X):
            empty = _without_rows(X)
        else:
            empty = np.empty((0, len(schema.names)), getattr(X, "dtype", _array_type(schema)))
        return cls(schema, empty, spellings)

    @classmethod
    def guess(cls, schema: Schema) -> "ModelInput":
        """Describe the table of a loaded explainer, whose file has only the schema.

        A frame is pandas's if the program has imported that, and else Polars's.
        """
        if not schema.labelled:
            return cls(schema, np.empty((0, len(schema.names)), _array_type(schema)), {})
        like = sys.modules["pandas"].DataFrame() if "pandas" in sys.modules else None
        columns = {column.name: _example(column) for column in schema.columns}
        return cls(schema, _without_rows(build_frame(columns, like)), {})

    def table(self, records: Records, model: Any) -> Any:
        """Lay the records out for ``model``. A constant column need not be among them."""
        schema, framed = self.schema, is_frame(self.empty)
        read = columns_read(model, schema) if framed else list(range(len(schema.names)))
        varied = [j for j in read if not schema.columns[j].never_varied]
        sources = locate_for_model(varied, records.header, schema, records.partial)
        empties = list(columns_of(self.empty).values())
        columns = {}
        for j in read:
            column = schema.columns[j]
            constant = [*column.categories, None][:1] * len(records)
            raw = records.column(sources[j]) if sources[j] >= 0 else read_objects(constant)
            with silenced():
                columns[column.name] = self._values(j, raw, _kind(empties[j]))
        if not framed:
            return _as_array(list(columns.values()), self.empty.dtype)
        convert = _as_pandas if is_pandas(self.empty) else _as_polars
        series = map(convert, columns.values(), (empties[j] for j in read))
        frame = build_frame(dict(zip(columns, series, strict=True)), self.empty)
        return _with_arrow_text(frame, self.empty) if is_pyarrow_table(frame) else frame

    def _values(self, j: int, raw: RawColumn, kind: str) -> list[Any]:
        """Convert a column to Python's values of this kind, with None for a gap.

        The model was fitted on codes for a gap, such as 999, so those stay as they are.
        """
        column = self.schema.columns[j]
        if kind == "date":
            return to_datetimes(replace(column, kind="date").encode(raw)).tolist()
        if kind == "number" or (column.kind == "numeric" and not isinstance(raw, Labels)):
            words = tuple(code for code in column.gap_codes if isinstance(code, str))
            numbers = replace(column, kind="numeric", gap_codes=words).encode(raw)
            exact = isinstance(raw, Labels) and all(type(value) is int for value in raw.values)
            raw = raw if exact else numbers
        labels = as_labels(raw)
        values = labels.values
        if column.kind == "categorical" and kind != "number":
            values = _respelt(values, column, self.spellings.get(j, list(column.categories)))
        return [None if i < 0 else values[i] for i in labels.index.tolist()]


def _respelt(values: list[Any], column: Column, known: list[Any]) -> list[Any]:
    """Write each value as the fitted table did. One that it never had stays, unless it is a gap."""
    by_code = dict(zip(column.encode(read_objects(known)).tolist(), known, strict=True))
    codes = column.encode(read_objects(values)).tolist()
    unseen = column.unseen(read_objects(values))
    by_spelling = {spelling(value): value for value in known}

    def respell(value: Any, code: float) -> Any:
        if value in known:
            return known[known.index(value)]
        return value if value in unseen else by_code.get(code, by_spelling.get(spelling(value)))

    return list(map(respell, values, codes))


def _kind(empty: Any) -> str:
    """Say whether a column's type is a "number", a "date" or "other"."""
    if hasattr(empty.dtype, "kind"):
        number, date = empty.dtype.kind in "iuf", empty.dtype.kind == "M"
    else:
        number, date = empty.dtype.is_numeric(), str(empty.dtype).startswith("Date")
    return "number" if number else "date" if date else "other"


def _as_pandas(values: list[Any], empty: Any) -> Any:
    """Make a series of ``empty``'s type, or of a wider one if a gap or a fraction needs that."""
    series, kind = type(empty), empty.dtype.kind
    if kind == "M":
        times = series(values, dtype="datetime64[us]")
        zoned = getattr(empty.dtype, "tz", None)
        return (times.dt.tz_localize("UTC") if zoned else times).astype(empty.dtype)
    if kind == "m":
        return (series(values, dtype=float) * np.timedelta64(10**9, "ns")).astype(empty.dtype)
    plain = isinstance(empty.dtype, np.dtype)
    filled = [np.nan if value is None and plain else value for value in values]
    if kind in "iu" and not _fit_integers(filled, getattr(empty.dtype, "numpy_dtype", empty.dtype)):
        return series(values, dtype=float)
    if kind == "b" and not all(isinstance(value, bool | None) for value in filled):
        return series(filled, dtype=object)
    if empty.dtype == "category":
        filled = [value if value in empty.dtype.categories else None for value in values]
    return series(filled, dtype=empty.dtype)


def _as_polars(values: list[Any], empty: Any) -> Any:
    import polars as pl

    series = pl.Series(values, strict=False)
    if empty.dtype == pl.Duration:
        return (series.cast(pl.Float64) * 1e6).cast(pl.Duration("us")).cast(empty.dtype)
    if empty.dtype == pl.Time:
        return (series.cast(pl.Float64) * 1e9).cast(pl.Int64).cast(pl.Time)
    if empty.dtype.is_integer() and not _fit_integers(values, empty.to_numpy().dtype):
        return series.cast(pl.Float64)
    if empty.dtype in (pl.Categorical, pl.Enum):
        series = series.cast(pl.String)
    return series if empty.dtype == pl.Null else series.cast(empty.dtype, strict=False)


def _with_arrow_text(table: Any, empty: Any) -> Any:
    """Give text the types that it had in ``empty``, and not those that Polars hands over."""
    for j, field in enumerate(table.schema):
        if "string" in str(field.type):
            text = get_pyarrow().array(table.column(j).to_pylist(), "large_string")
            array = text.cast(empty.schema.field(field.name).type)
            table = table.set_column(j, field.name, array)
    return table


def _as_array(columns: list[list[Any]], dtype: np.dtype[Any]) -> Any:
    rows = [[np.nan if value is None else value for value in column] for column in columns]
    if dtype.kind == "b" or (dtype.kind in "iu" and not all(_fit_integers(c, dtype) for c in rows)):
        dtype = np.dtype(float)
    return np.array(rows, dtype=str if dtype.kind == "U" else dtype).T


def _fit_integers(values: list[Any], dtype: Any) -> bool:
    limits = np.iinfo(dtype)
    return all(v is None or (type(v) is int and limits.min <= v <= limits.max) for v in values)


def _example(column: Column) -> Any:
    """Make a vector of one value, from which a frame takes the column's usual type."""
    if column.kind in ("numeric", "date"):
        return column.decode(np.zeros(1))
    kinds = set(map(type, column.categories))
    return np.array([0.0 if float in kinds else [*column.categories, None][0]], dtype=object)


def _without_rows(frame: Any) -> Any:
    return frame.iloc[:0].copy() if is_pandas(frame) else nw.from_native(frame).head(0).to_native()


def _array_type(schema: Schema) -> Any:
    words = any(isinstance(v, str) for column in schema.columns for v in column.categories)
    return object if words else np.float64
