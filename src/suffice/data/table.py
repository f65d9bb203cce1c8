"""One view of arrays and of pandas and Polars frames, a column at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import (
    LONG_INTEGER,
    as_array,
    has_long_integers,
    in_memory,
    is_frame,
    is_pandas,
    to_polars,
)
from suffice.data.labels import default_names, is_made_up, names_of
from suffice.data.matrices import Matrix, dense
from suffice.support.errors import InputError, listing

_MICROSECONDS_A_DAY = 86_400e6
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_FLOATS = (str, bytes, date, time, timedelta, Decimal, UUID)


@dataclass(frozen=True)
class Labels:
    """A column that is not stored as numbers: ``values[index[i]]`` is row i, and -1 a gap."""

    index: NDArray[np.intp]
    values: list[Any]

    def counts(self) -> NDArray[np.intp]:
        """Count the rows of each value."""
        return np.bincount(self.index + 1, minlength=len(self.values) + 1)[1:]


@dataclass(frozen=True)
class Dates:
    """A column of dates or times, as days since 1970."""

    days: NDArray[np.float64]


RawColumn = NDArray[np.float64] | Labels | Dates


class Header(NamedTuple):
    """The columns of a table or a file, which messages call ``title``.

    ``named`` is false if the ``names`` were made up. The columns in ``beside`` lie beside the
    table proper, as a target does, and are matched by name even if the others are not.
    """

    names: Sequence[str]
    named: bool
    title: str = "X"
    beside: Collection[str] = ()


class Table:
    """Wrap X, without copying it. ``matrix`` is set when X is an array of numbers or a Matrix."""

    def __init__(self, X: Any) -> None:
        self.matrix: Any = None
        X, labels = in_memory(X), None
        if isinstance(X, Matrix):
            self._source = self.matrix = X.values
            labels = X.names
        elif is_frame(X):
            self._source = X if is_pandas(X) else to_polars(X)
            labels = names_of(self._source.columns)
        else:
            self._source = _with_numbers_as_floats(as_array(X))
            if self._source.dtype.kind in "biuf":
                self.matrix = self._source
        self.named = bool(labels and not is_made_up(labels[0]))
        self.n_rows, width = self._source.shape
        if self.n_rows == 0 or width == 0:
            raise InputError(f"The table is empty: it has {self.n_rows} rows and {width} columns.")
        self.names: list[str] = labels or default_names(width)
        if self.named and len(set(self.names)) < width:
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"Several columns are named {listing(repeated)}. Rename them.")

    @property
    def header(self) -> Header:
        """The columns' names."""
        return Header(self.names, self.named)

    def column(self, position: int) -> RawColumn:
        """Read one column."""
        if position in self._floats:
            return self._floats[position]
        if not is_frame(self._source):
            return read_vector(dense(self._source[:, position : position + 1])[:, 0])
        if is_pandas(self._source):
            return read_vector(self._source.iloc[:, position])
        return read_vector(self._source.to_series(position))

    @cached_property
    def _floats(self) -> dict[int, NDArray[np.float64]]:
        """A wide pandas frame's floats, taken at once: one by one costs more than their rows do."""
        if not is_pandas(self._source) or len(self.names) < self.n_rows / 10:
            return {}
        places = [j for j, kind in enumerate(self._source.dtypes) if kind == np.float64]
        return dict(zip(places, self._source.iloc[:, places].to_numpy().T, strict=True))


def read_vector(values: Any) -> RawColumn:
    """Read a one-dimensional array, or a pandas or Polars series.

    Durations and times of day become seconds. Whole numbers that floats would round stay as they
    are, in ``Labels``, because they may be identifiers.
    """
    if is_pandas(values):
        return _from_pandas(values)
    if nw.dependencies.is_polars_series(values):
        return _from_polars(values)
    if values.dtype.kind in "iuf":
        numbers = values.astype(np.float64, copy=False)
        if values.dtype.kind == "f" or not _are_rounded(numbers):
            return numbers
    if values.dtype.kind == "M":
        return _from_datetimes(values)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return read_objects(values.tolist())


def without_codes(values: Any, codes: Iterable[object]) -> Any:
    """Turn the values of a pandas or Polars series that ``codes`` name into gaps."""
    words, series = [str(code).lower() for code in codes], nw.from_native(values, series_only=True)
    if not words or series.dtype == nw.Duration or series.dtype.is_nested():
        return values
    if series.dtype.is_numeric():
        import polars as pl

        numbers = pl.Series(words).cast(pl.Float64, strict=False).drop_nulls()
        coded = series.cast(nw.Float64).is_in(numbers.to_list())
    else:
        coded = series.cast(nw.String).str.to_lowercase().is_in(words)
    gaps = coded.fill_null(False).to_native()
    return values.mask(gaps) if is_pandas(values) else values.set(gaps, None)


def read_objects(values: list[Any], name: object = None) -> RawColumn:
    """Read a list of Python's objects. Times and decimals are numbers, and the rest labels."""
    seen: dict[Any, int] = {}
    try:
        index = [-1 if is_null(value) else seen.setdefault(value, len(seen)) for value in values]
    except TypeError:
        raise _unreadable(name, "lists or records") from None
    return _by_type(Labels(np.array(index, dtype=np.intp), list(seen)), name)


def _by_type(labels: Labels, name: object) -> RawColumn:
    kinds = set(map(type, labels.values))

    def only(kind: Any) -> bool:
        return bool(kinds) and all(issubclass(found, kind) for found in kinds)

    def each(number: Callable[[Any], float]) -> NDArray[np.float64]:
        return np.array([*map(number, labels.values), np.nan])[labels.index]

    if any(issubclass(kind, complex) for kind in kinds):
        raise _unreadable(name, "complex numbers")
    if only(date):
        return Dates(each(days_since_1970))
    if only(timedelta):
        return each(timedelta.total_seconds)
    if only(time):
        return each(lambda t: 3600 * t.hour + 60 * t.minute + t.second + t.microsecond / 1e6)
    if only(Decimal):
        whole = all(v.is_finite() and v == int(v) for v in labels.values)
        exact = whole and _are_rounded(each(float))
        return Labels(labels.index, [*map(int, labels.values)]) if exact else each(float)
    return labels


def days_since_1970(day: date) -> float:
    """Count the days up to a date or a time. One without a zone is in UTC."""
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return elapsed // timedelta(microseconds=1) / _MICROSECONDS_A_DAY


def _are_rounded(whole_numbers: NDArray[np.float64]) -> bool:
    return bool((np.abs(whole_numbers) >= LONG_INTEGER).any())


def _unreadable(name: object, what: str) -> InputError:
    column = "A column" if name is None else f"Column {name!r}"
    return InputError(f"{column} holds {what}. Leave it out with --ignore (ignore=).")


def _with_numbers_as_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype != object or has_long_integers(array.flat):
        return array
    if any(isinstance(value, _NO_FLOATS) for value in array.flat):
        return array
    gaps = np.frompyfunc(is_null, 1, 1)(array).astype(bool)
    return np.where(gaps, np.nan, array).astype(np.float64)


def is_null(value: Any) -> bool:
    """Whether a value is None, NaN, or pandas's mark for a gap."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _from_datetimes(values: NDArray[np.datetime64]) -> Dates:
    ticks = values.astype("datetime64[us]").astype(np.int64)
    return Dates(np.where(np.isnat(values), np.nan, ticks / _MICROSECONDS_A_DAY))


def to_datetimes(days: NDArray[np.floating]) -> NDArray[np.datetime64]:
    """Turn days since 1970 back into times, to the second."""
    seconds = np.round(np.nan_to_num(days) * 86_400).astype(np.int64).astype("datetime64[s]")
    return np.where(np.isnan(days), np.datetime64("NaT", "s"), seconds).astype("datetime64[us]")


def _from_pandas(series: Any) -> RawColumn:
    if hasattr(series.dtype, "pyarrow_dtype"):
        return _from_polars(in_memory(series.array.__arrow_array__()).alias(str(series.name)))
    if str(series.dtype).startswith("period"):
        series = series.dt.to_timestamp()
    kind = series.dtype.kind
    if kind in "iuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if kind == "f" or not _are_rounded(numbers):
            return numbers
    if kind == "M":
        naive = series.dt.tz_convert(None) if series.dt.tz else series
        return _from_datetimes(naive.to_numpy(dtype="datetime64[us]"))
    if kind == "m":
        return series.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
    try:
        index, values = series.factorize()
    except TypeError:
        raise _unreadable(series.name, "lists or records") from None
    labels = Labels(index, values.tolist())
    return labels if series.dtype == "category" else _by_type(labels, series.name)


def _from_polars(series: Any) -> RawColumn:
    import polars as pl

    if isinstance(series.dtype, pl.BaseExtension):
        series = series.ext.storage()
    if series.dtype.is_numeric():
        numbers = series.cast(pl.Float64).to_numpy()
        if series.dtype.is_float() or not _are_rounded(numbers):
            return numbers
    if series.dtype in (pl.Date, pl.Datetime):
        return _from_datetimes(series.to_numpy())
    if series.dtype == pl.Duration:
        return (series.dt.total_microseconds() / 1e6).to_numpy()
    if series.dtype == pl.Boolean:
        return Labels(series.cast(pl.Int64).fill_null(-1).to_numpy(), [False, True])
    if series.dtype.is_nested():
        raise _unreadable(series.name, "lists or records")
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return read_objects(series.to_list(), series.name)
    text = series.cast(pl.String)
    values = text.drop_nulls().unique(maintain_order=True)
    index = text.cast(pl.Enum(values)).to_physical().cast(pl.Int64).fill_null(-1)
    return Labels(index.to_numpy(), values.to_list())


def declared_categorical(X: Any) -> set[int]:
    """Find the columns whose own type says that they are categories."""
    if not is_frame(X := in_memory(X)):
        return set()
    has_dtypes = is_pandas(X) or nw.dependencies.is_polars_dataframe(X)
    kinds = X.dtypes if has_dtypes else nw.from_native(X).schema.dtypes()
    words = ("category", "categorical", "enum", "dictionary")
    return {j for j, kind in enumerate(kinds) if str(kind).lower().startswith(words)}


def declared_orders(X: Any) -> dict[int, list[Any]]:
    """Find the categories, in order, of each ordered pandas column and each Polars Enum."""
    if is_pandas(X := in_memory(X)):
        return {
            j: list(k.categories) for j, k in enumerate(X.dtypes) if getattr(k, "ordered", False)
        }
    if nw.dependencies.is_polars_dataframe(X):
        kinds: list[Any] = X.dtypes
        return {j: list(k.categories) for j, k in enumerate(kinds) if str(k).startswith("Enum")}
    return {}
