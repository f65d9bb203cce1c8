"""Describe what a call was given: hashes of its data, and its arguments as plain values."""

import hashlib
import inspect
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from narwhals import dependencies
from scipy import sparse

from suffice.data.containers import (
    as_table,
    in_memory,
    is_annotated,
    is_frame,
    is_pandas,
    is_series,
)
from suffice.data.images import LazyImages
from suffice.data.matrices import expression, source_within
from suffice.data.table import Dates, Labels, Table, declared_categorical
from suffice.support.errors import InputError, silenced

_CHUNK_VALUES = 1_000_000
_FLOATS = ("float32", "float64")
_SCALARS = {type(None), bool, int, float, str}
_MOST_VALUES = 300


def content_hash(value: Any, source: dict[str, Any] | None = None) -> str | None:
    """Return the SHA-256 of some data, or None for an object of any other kind.

    A frame is hashed by its names and values, so pandas and Polars agree, whether it is lazy or
    not. Of an AnnData object, ``source`` gives the ``layer`` and ``use_raw`` that were read.
    """
    digest, empty = hashlib.sha256(), True
    for part in _parts(value, source):
        digest.update(part)
        empty = False
    return None if empty else digest.hexdigest()


def _parts(value: Any, source: dict[str, Any] | None) -> Iterator[Any]:
    """Yield the bytes that stand for a value. An object that is no data yields none."""
    if dependencies.is_polars_lazyframe(value):
        size = max(_CHUNK_VALUES // len(value.collect_schema()), 1)
        yield from _columns(value.collect_batches(chunk_size=size))
    elif is_annotated(value):
        with silenced():
            matrix = expression(value, **source_within(value, source))
        yield from _parts([matrix.names, matrix.values], None)
    elif is_frame(value := in_memory(value)) or is_series(value):
        yield from _columns([as_table(value)])
    elif sparse.issparse(value):
        rows = value.tocsr()
        yield from _parts([rows.shape, rows.indptr, rows.indices, rows.data], None)
    elif isinstance(value, np.ndarray | np.generic):
        yield from _array(np.atleast_1d(value))
    elif isinstance(value, Mapping):
        yield from _parts(list(value.items()), source)
    elif isinstance(value, list | tuple | range):
        yield from _items(value, source)
    elif hasattr(value, "__array__"):
        yield from _array(value if isinstance(value, LazyImages) else np.atleast_1d(value))
    # An Explanation is identified by its masks, and one of SHAP's by its values.
    elif isinstance(array := getattr(value, "masks", getattr(value, "values", None)), np.ndarray):
        yield from _array(array)


def _items(items: Any, source: dict[str, Any] | None) -> Iterator[bytes]:
    if {*map(type, items)} <= _SCALARS:
        yield ascii(list(items)).encode()
    else:
        yield ascii([content_hash(item, source) or str(item) for item in items]).encode()


def _array(array: Any) -> Iterator[Any]:
    yield f"{array.dtype.str}{array.shape}".encode()
    step = max(_CHUNK_VALUES // max(array[:1].size, 1), 1)
    for start in range(0, len(array), step):
        values = np.ascontiguousarray(array[start : start + step]).ravel()
        # An array of objects holds their addresses, which differ from one process to the next.
        yield _text(map(str, values)) if array.dtype.hasobject else values.view(np.uint8)


def _columns(frames: Iterable[Any]) -> Iterator[bytes]:
    """Hash each column over all the frames, so that it does not matter where they were cut."""
    digests: dict[tuple[str, bool], Any] = defaultdict(hashlib.sha256)
    for frame in frames:
        if 0 in frame.shape:
            continue
        table, declared = Table(frame), declared_categorical(frame)
        # Reading many pandas columns one by one is slow, so a frame of floats is read at once.
        floats = is_pandas(frame) and all(str(kind) in _FLOATS for kind in set(frame.dtypes))
        numbers = frame.to_numpy(np.float64) if floats else None
        for j, name in enumerate(table.names):
            digest = digests[name, j in declared]
            with suppress(InputError):  # A column of lists or records can only have been ignored.
                digest.update(_column(table.column(j) if numbers is None else numbers[:, j]))
    yield ascii([(*column, digest.hexdigest()) for column, digest in digests.items()]).encode()


def _column(raw: Any) -> Any:
    if isinstance(raw, Labels):
        return _text(np.array([*map(str, raw.values), "\x01"], dtype=object)[raw.index])
    numbers = raw.days if isinstance(raw, Dates) else raw
    return np.where(np.isnan(numbers), np.nan, numbers)  # NaN has many bit patterns.


def _text(words: Iterable[str]) -> bytes:
    return ("\0".join(words) + "\0").encode(errors="surrogatepass")


def literal(value: Any) -> Any:
    """Return ``value`` as a few numbers, texts, lists and dicts, or raise ValueError."""
    room = _MOST_VALUES

    def plain(item: Any) -> Any:
        nonlocal room
        if isinstance(item, np.generic):
            item = item.item()
        if isinstance(item, str | os.PathLike):
            return str(item)
        if item is None or type(item) in (bool, int, float):
            return item
        kinds = Mapping | list | tuple | set | frozenset | range
        sized = isinstance(item, kinds) or is_series(item) or getattr(item, "ndim", 0) == 1
        if not sized or (room := room - len(item)) < 0:
            raise ValueError("The value is too large, or is not plain.")
        if isinstance(item, Mapping) or (is_pandas(item) and item.index.dtype.kind != "i"):
            return {plain(key): plain(part) for key, part in item.items()}
        parts = [*map(plain, item)]
        if isinstance(item, set | frozenset):
            return sorted(parts, key=str)  # A set's own order differs from one process to the next.
        return tuple(parts) if isinstance(item, tuple) else parts

    return plain(value)


def is_default(value: Any, parameter: inspect.Parameter | None) -> bool:
    """Whether ``value`` is what the parameter has if it is left out."""
    if parameter is None:
        return False
    alike = type(value) is type(parameter.default) and isinstance(value, str | int | float | None)
    return alike and value == parameter.default


def type_name(value: Any) -> str:
    """Name a function, or else the class of an object."""
    return f"function {value.__name__}" if inspect.isroutine(value) else type(value).__name__
