"""Matrices of numbers that are too large to read a column at a time: sparse ones, and AnnData."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.data.column import Column, SetAside, infinite_values
from suffice.data.containers import default_names
from suffice.data.features import positions
from suffice.data.schema import Schema
from suffice.data.table import Header
from suffice.support.errors import InputError


@dataclass(frozen=True)
class Matrix:
    """Numbers, dense or in CSR form, with the names of their columns if they have any.

    ``detection`` is each column's share of non-zero values, where the numbers themselves no
    longer show it.
    """

    values: Any
    names: list[str] | None = None
    detection: NDArray[np.float64] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.values.shape

    def schema(self, options: Mapping[str, Any] | None = None) -> Schema:
        """Describe the columns, all of which are numeric. ``options`` may ``ignore`` some."""
        options = options or {}
        if 0 in self.shape:
            raise InputError(f"The matrix is empty: its shape is {self.shape}.")
        if unusable := [name for name in ("categorical", "missing") if options.get(name)]:
            raise InputError(f"{unusable[0]} does not apply to sparse matrices or to AnnData.")
        names = self.names or default_names(self.shape[1])
        ignored = set(positions(options.get("ignore"), names))
        if len(ignored) == len(names):
            raise InputError("No column is left to use: every one is ignored.")
        columns = [
            Column(name, "ignored", set_aside=SetAside.REQUESTED)
            if j in ignored
            else Column(name, "numeric", low=low, high=high, has_gaps=gaps)
            for j, (name, low, high, gaps) in enumerate(zip(names, *self.ranges(), strict=True))
        ]
        return Schema(tuple(columns), named=self.names is not None)

    def codes(self, schema: Schema, columns: NDArray[np.intp] | None = None) -> Any:
        """Return the values of ``schema``'s columns, as ``Schema.codes`` does for a table."""
        wanted = np.arange(len(schema.columns)) if columns is None else columns
        header = Header(self.names or default_names(self.shape[1]), self.names is not None)
        sources = np.array(schema.locate(header, wanted.tolist()))[wanted]
        whole = np.array_equal(sources, np.arange(self.shape[1]))
        values = self.values if whole else self.values[:, sources]
        if np.isinf(values.data if sparse.issparse(values) else values).any():
            j = int(np.isinf(abs(values).sum(axis=0)).argmax())
            column = values[:, [j]].toarray() if sparse.issparse(values) else values[:, j]
            raise infinite_values(schema.names[wanted[j]], column.ravel())
        return values

    def detection_rates(self) -> NDArray[np.float64]:
        """The share of rows in which each column has a value other than zero."""
        return detection_rates(self.values) if self.detection is None else self.detection

    def ranges(self) -> tuple[list[float], list[float], list[bool]]:
        """Return each column's least value, its greatest, and whether it has gaps."""
        values, (n_rows, width) = self.values, self.shape
        if not sparse.issparse(values):
            low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
            return low.tolist(), high.tolist(), np.isnan(values.sum(axis=0)).tolist()
        stored = _column_counts(values, np.ones(values.nnz, dtype=bool))
        low = np.where(stored < n_rows, 0, np.inf).astype(values.dtype)
        high = -low
        gaps = np.isnan(values.data)
        data, indices = values.data, values.indices
        if gaps.any():
            data, indices = data[~gaps], indices[~gaps]
        np.minimum.at(low, indices, data)
        np.maximum.at(high, indices, data)
        has_gaps = np.bincount(values.indices[gaps], minlength=width) > 0
        return low.tolist(), (high + 0.0).tolist(), has_gaps.tolist()


def floating(values: Any) -> Any:
    """Return floats, in CSR form without repeated entries if sparse, copying only if need be."""
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(f"Expected a matrix of real numbers, not {values.ndim}-D {values.dtype}.")
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    if values.dtype in (np.float32, np.float64):
        return values
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


def detection_rates(values: Any) -> NDArray[np.float64]:
    """The share of rows in which each column has a value other than zero."""
    if sparse.issparse(values):
        counts = _column_counts(values, (values.data != 0) & ~np.isnan(values.data))
    else:
        counts = np.count_nonzero((values != 0) & ~np.isnan(values), axis=0)
    return counts / max(values.shape[0], 1)


def _column_counts(values: sparse.csr_array, marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Count marked entries by column, in pieces, because ``bincount`` widens its input."""
    counts = np.zeros(values.shape[1], dtype=np.intp)
    for start in range(0, values.nnz, 10**7):
        piece = slice(start, start + 10**7)
        counts += np.bincount(values.indices[piece][marked[piece]], minlength=len(counts))
    return counts
