"""NumPy's ``.npy`` and ``.npz`` files. Nothing in them is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from suffice.data.labels import default_names
from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.source import TypedSource
from suffice.io.streams import DAMAGE, InputFile, as_damage
from suffice.io.text.header import distinct_names
from suffice.support.errors import InputError, listing, notify, unknown_name

_NAME_ARRAYS = ("feature_names", "columns")


class ArraySource(TypedSource):
    """One array as a table. In a ``.npz``, each array with one value a row is a column too."""

    def __init__(self, file: InputFile, stated: FileFormat, *, zipped: bool) -> None:
        super().__init__(file, stated)
        self._matrix: NDArray[Any] | None = None
        self._beside: dict[str, NDArray[Any]] = {}
        given = self._unzip() if zipped else None
        matrix = self._load()
        if matrix.ndim == 0 or matrix.size == 0:
            raise InputError(f"{self.name} is empty: its array has the shape {matrix.shape}.")
        self.height, self.shape = len(matrix), matrix.shape[1:]
        given = given or list(matrix.dtype.names or ())
        width = len(matrix.dtype.names or ()) or math.prod(self.shape)
        streams.check_width(self.name, width)
        if given and len(given) != width:
            raise InputError(f"{self.name} has {len(given):,} names for {width:,} columns.")
        self.has_header = bool(given)
        self.names = distinct_names([*(given or default_names(width)), *self._beside])
        self.labels = tuple(self.names[width:])

    def _load(self) -> NDArray[Any]:
        # A new mapping for each batch lets go of the pages of the last one.
        with self._guarded():
            return np.load(self._file.path, mmap_mode="r") if self._matrix is None else self._matrix

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        rows = np.asarray(self._load()[start : start + count])
        if rows.dtype.names:
            columns = [rows[field] for field in rows.dtype.names]
        else:
            columns = list(np.array(rows.reshape(len(rows), -1).T, order="C"))
        columns += [values[start : start + count] for values in self._beside.values()]
        return pl.DataFrame(list(map(self._series, self.names, columns)))

    def _series(self, name: str, values: NDArray[Any]) -> pl.Series:
        kind = values.dtype.kind
        if kind not in "biufSUM" or values.ndim > 1:
            raise InputError(f"{self.name} holds {values.dtype} values. Save real numbers or text.")
        if kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(np.float64)
        elif kind == "S":
            values = np.char.decode(values, errors="replace")
        elif kind == "M":
            values = values.astype("datetime64[us]")
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))

    def _unzip(self) -> list[str] | None:
        """Load the matrix and the arrays beside it, and return the stored column names."""
        with self._guarded(), np.load(self._file.path) as archive:
            shapes = _shapes(archive.zip)
            if {"indptr", "format"} <= shapes.keys():
                raise InputError(f"{self.name} holds a SciPy sparse matrix. Save it as .h5ad.")
            chosen = self._choose(shapes)
            streams.check_cells(self.name, math.prod(shapes[chosen]))
            self._matrix = archive[chosen]
            rows = shapes[chosen][:1]
            self._beside = {
                name: archive[name].ravel()
                for name, shape in shapes.items()
                if shape in (rows, (*rows, 1)) and name not in (chosen, *_NAME_ARRAYS)
            }
            stored = next((archive[name] for name in _NAME_ARRAYS if name in shapes), None)
        return None if stored is None else stored.astype(str).ravel().tolist()

    def _choose(self, shapes: dict[str, tuple[int, ...]]) -> str:
        if self._stated.array is not None:
            if self._stated.array not in shapes:
                raise unknown_name(self._stated.array, shapes, "array")
            return self._stated.array
        matrices = [name for name, shape in shapes.items() if len(shape) > 1] or list(shapes)
        chosen = "X" if "X" in shapes else max(matrices, key=lambda name: math.prod(shapes[name]))
        if len(matrices) > 1:
            notify(f"Read the array {chosen!r}, one of {listing(matrices)} (--array).")
        return chosen

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with as_damage(self.name, ValueError, *DAMAGE):
            try:
                yield
            except ValueError as error:
                if isinstance(error, InputError) or "object" not in str(error).lower():
                    raise
                raise InputError(
                    f"{self.name} holds pickled Python objects, which are not loaded because "
                    "they can run code. Save the array as numbers, or as text with astype(str)."
                ) from None


def _shapes(archive: zipfile.ZipFile) -> dict[str, tuple[int, ...]]:
    """Read each array's shape from its header, without unpacking the rest."""
    shapes = {}
    for member in archive.namelist():
        with archive.open(member) as file:
            major, _ = npy.read_magic(file)
            read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
            shapes[member.removesuffix(".npy")] = read(file)[0]
    return shapes
