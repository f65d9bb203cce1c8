"""The one encoder of columns: any table to a matrix of numbers, and back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, SetAside, infinite_values
from suffice.data.column_types import guess_column
from suffice.data.containers import build_frame, is_frame
from suffice.data.features import Key, positions
from suffice.data.spikes import warn_of_spikes
from suffice.data.table import Table, declared_categorical
from suffice.support.errors import InputError, listing, nearest, notify

_CACHED_VALUES = 100_000


@dataclass(frozen=True)
class Schema:
    """The columns of a table as fitting found them. ``named`` is false for a bare array."""

    columns: tuple[Column, ...]
    named: bool

    @classmethod
    def infer(
        cls,
        X: Any,
        *,
        ignore: Key | Iterable[Key] | None = None,
        keep: Key | Iterable[Key] | None = None,
        categorical: Key | Iterable[Key] | None = None,
        missing: Mapping[Key, Any] | None = None,
    ) -> "Schema":
        """Find each column's kind, and set aside, with a notice, those that are no features.

        ``ignore`` sets columns aside and ``keep`` stops that from happening to them; it also
        keeps ``Aa`` and ``AA`` apart, and ``NA`` as a category.
        ``categorical`` marks numbers as categories. ``missing`` maps a column to the value,
        or the values, that stand for a gap in it. Nothing is set aside from a plain array of
        numbers, and its values are first checked by ``codes``.
        """
        table = Table(X)
        names = table.names
        ignored, kept = set(positions(ignore, names)), set(positions(keep, names))
        if clash := ignored & kept:
            raise InputError(f"{listing(names[j] for j in clash)} is both ignored and kept.")
        categories = set(positions(categorical, names))
        verbatim, kept = kept, kept | categories
        categories |= declared_categorical(X)
        gap_codes = {
            positions(key, names)[0]: tuple(np.array(codes, dtype=object).ravel().tolist())
            for key, codes in (missing or {}).items()
        }
        plain = {} if table.matrix is None else _plain_columns(table.matrix, names)
        columns = []
        for j, name in enumerate(names):
            if j in ignored:
                columns.append(Column(name, "ignored", set_aside=SetAside.REQUESTED))
            elif plain and j not in categories and j not in gap_codes:
                columns.append(plain[j])
            else:
                columns.append(
                    guess_column(
                        name,
                        table.column(j),
                        categorical=j in categories,
                        keep=j in kept or bool(plain),
                        gap_codes=gap_codes.get(j, ()),
                        verbatim=j in verbatim,
                    )
                )
        schema = cls(tuple(columns), table.named)
        schema._announce()
        warn_of_spikes(table, schema.columns)
        return schema

    @cached_property
    def names(self) -> list[str]:
        """The names of all columns."""
        return [column.name for column in self.columns]

    @cached_property
    def usable(self) -> NDArray[np.intp]:
        """The positions of the columns that are not ignored."""
        return np.flatnonzero([column.kind != "ignored" for column in self.columns])

    @cached_property
    def _all_plain(self) -> bool:
        return _are_plain(self.columns)

    def kinds(self) -> dict[str, str]:
        """Map each name to ``numeric``, ``categorical`` or ``ignored``. Dates are numeric."""
        return {c.name: "numeric" if c.kind == "date" else c.kind for c in self.columns}

    def codes(
        self, X: Any, columns: Sequence[int] | NDArray[np.integer] | None = None
    ) -> NDArray[np.floating]:
        """Encode X as rows x ``columns`` (all by default): numbers, category indices and NaN.

        Ignored columns are all NaN, and X need not have them. Frames are matched by name.
        An array has either all columns or exactly those asked for. The result may be X
        itself, so never write to it.
        """
        table = Table(X)
        whole = columns is None and len(table.names) == len(self.columns)
        if table.matrix is not None and whole and self._all_plain:
            return _checked(table.matrix, self.columns)
        wanted = list(range(len(self.columns)) if columns is None else columns)
        sources = self.locate(table, wanted)
        specs = [self.columns[j] for j in wanted]
        if table.matrix is not None and _are_plain(specs):
            in_order = sources == list(range(len(table.names)))
            return _checked(table.matrix if in_order else table.matrix[:, sources], specs)
        codes = np.full((table.n_rows, len(wanted)), np.nan, order="F")
        for i, (column, source) in enumerate(zip(specs, sources, strict=True)):
            if column.kind != "ignored":
                codes[:, i] = column.encode(table.column(source))
        return codes

    def decode(
        self,
        codes: NDArray[np.floating],
        columns: Sequence[int] | NDArray[np.integer] | None = None,
        *,
        like: Any = None,
    ) -> Any:
        """Undo ``codes``. The result is a frame of ``like``'s library, or else an array."""
        specs = self.columns if columns is None else [self.columns[j] for j in columns]
        if not is_frame(like) and all(column.kind == "numeric" for column in specs):
            return codes
        values = {column.name: column.decode(codes[:, i]) for i, column in enumerate(specs)}
        if is_frame(like):
            lists = {name: v.tolist() if v.dtype == object else v for name, v in values.items()}
            return build_frame(lists, like)
        array = np.column_stack([v.astype(object) for v in values.values()])
        numeric = all(isinstance(v, int | float) for c in specs for v in c.categories)
        return array.astype(float) if numeric and all(c.kind != "date" for c in specs) else array

    def locate(self, table: Table, wanted: list[int]) -> list[int]:
        """Find where each wanted column lies in the table."""
        if self.named and table.named:
            where = {name: j for j, name in enumerate(table.names)}
            needed = [self.names[j] for j in wanted if self.columns[j].kind != "ignored"]
            if absent := [name for name in needed if name not in where]:
                hint = "" if len(absent) > 1 else nearest(absent[0], where.keys() - self.names)
                raise InputError(
                    f"The table lacks columns seen in fitting: {listing(absent)}. "
                    f"{hint or 'Add them, under those names.'}"
                )
            return [where.get(self.names[j], -1) for j in wanted]
        if len(table.names) == len(self.columns):
            return wanted
        if len(table.names) == len(wanted):
            return list(range(len(wanted)))
        raise InputError(
            f"X has {len(table.names)} features, but suffice is expecting "
            f"{len(self.columns)} features as input."
        )

    def _announce(self) -> None:
        by_reason = defaultdict(list)
        for column in self.columns:
            if column.set_aside not in (None, SetAside.REQUESTED):
                by_reason[column.reason].append(column.name)
        for reason, names in by_reason.items():
            notify(f"Set aside {listing(names)}: {reason}. To use it, pass --keep (keep=).")
        if len(self.usable) == 0:
            raise InputError("No column is left to use: every one is ignored or set aside.")


def _are_plain(columns: Sequence[Column]) -> bool:
    return all(column.kind == "numeric" and not column.gap_codes for column in columns)


def _plain_columns(matrix: NDArray[Any], names: list[str]) -> dict[int, Column]:
    # Block by block, so that the maximum finds the rows still in the cache.
    step = max(_CACHED_VALUES // matrix.shape[1], 1) if matrix.flags.c_contiguous else len(matrix)
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    gaps = np.isnan(low)
    if gaps.any():
        low[:], high[:] = np.fmin.reduce(matrix, axis=0), np.fmax.reduce(matrix, axis=0)
    rows = zip(names, low.tolist(), high.tolist(), gaps.tolist(), strict=True)
    return {j: Column(name, "numeric", (), a, b, gap) for j, (name, a, b, gap) in enumerate(rows)}


def _checked(matrix: NDArray[Any], columns: Sequence[Column]) -> NDArray[np.floating]:
    if matrix.dtype.kind != "f":
        return matrix.astype(np.float64)
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        suspects = np.flatnonzero(~np.isfinite(np.ones(len(matrix), matrix.dtype) @ matrix))
    for j in suspects.tolist():
        if np.isinf(matrix[:, j]).any():
            raise infinite_values(columns[j].name, matrix[:, j])
    return matrix
