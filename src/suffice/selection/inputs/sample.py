"""Rows in memory, read once and handed out as dense blocks of dimensions."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.data.column import Column, SetAside, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import as_table, in_memory, is_annotated
from suffice.data.copies import find_copies, find_near_copies
from suffice.data.matrices import as_matrix, check_expression, dense, detection_rates
from suffice.data.row_keys import SURVEY_DETAIL, RowKeys, leaves
from suffice.data.schema import Schema
from suffice.data.splits import Dependence
from suffice.data.table import Table, declared_categorical
from suffice.labelled.target import Target
from suffice.selection.inputs.encoding import Encoding
from suffice.support.arrays import Array, Index, row_blocks
from suffice.support.errors import InputError, listing, notify, silenced

_MOST_FRACTIONAL_BATCHES = 20
_FEWEST_ITEMS, _MOST_ANSWERS = 5, 11


@dataclass(frozen=True)
class Encodings:
    """The encodings of the table, of the outside quantities and of the batch labels, in order."""

    table: Encoding
    outside: Encoding | None = None
    batch: Encoding | None = None

    @property
    def width(self) -> int:
        """The number of dimensions, without those of the batch labels."""
        return len(self.table) + (len(self.outside) if self.outside else 0)


@dataclass(frozen=True)
class Sample:
    """The codes of a table, dense or sparse, with its outside quantities and batch labels.

    ``detection`` overrides the share of non-zero values in each column. ``dependence`` says
    which rows belong together.
    """

    encodings: Encodings
    codes: Any
    dependence: Dependence
    outside: NDArray[np.floating] | None = None
    batches: Index | None = None
    detection: Array | None = None

    @classmethod
    def read(
        cls,
        X: Any,
        keys: RowKeys,
        y: Any = None,
        batches: Any = None,
        options: Mapping[str, Any] | None = None,
        arguments: Any = None,
        k: Any = None,
    ) -> "Sample":
        """Find the kinds of the columns and read them. ``options`` go to ``Schema.infer``.

        Given a selector's ``arguments`` and ``k``, a survey's details are set aside.
        """
        matrix = as_matrix(X := in_memory(X))
        if matrix is not None and is_annotated(X):
            check_expression(matrix, ".X")
        X = matrix or X
        schema = keys.schema(X, options or {})
        if arguments is not None:
            schema = without_survey_details(schema, arguments, k)
        return cls.read_as(schema, X, y, batches).checked().keyed(keys)

    @classmethod
    def read_as(
        cls, schema: Schema, X: Any, y: Any, batches: Any, outside: Schema | None = None
    ) -> "Sample":
        """Read columns of known kinds, and find which of their categories to mark."""
        codes, detection = _codes(schema, X)
        sample = cls(Encodings(Encoding.of(schema, codes)), codes, Dependence(codes.shape[0]))
        sample = replace(sample, detection=detection)
        if y is not None:
            outside = outside or outside_schema(y)
            values = outside.codes(as_table(y))
            encodings = replace(sample.encodings, outside=Encoding.of(outside, values, labels=True))
            sample = replace(sample, encodings=encodings, outside=sample._same_length(values, "y"))
        return sample.in_batches(batches)

    @classmethod
    def read_like(
        cls, encodings: Encodings, X: Any, y: Any = None, batches: Any = None
    ) -> "Sample":
        """Read new rows with the encodings that fitting found."""
        codes, detection = _codes(encodings.table.schema, X)
        sample = cls(replace(encodings, batch=None), codes, Dependence(codes.shape[0]))
        sample = replace(sample, detection=detection)
        if encodings.outside is not None:
            if y is None:
                raise InputError("This panel rebuilds outside quantities, so pass them as y.")
            values = encodings.outside.schema.codes(as_table(y))
            sample = replace(sample, outside=sample._same_length(values, "y"))
        return sample.in_batches(batches)

    def __len__(self) -> int:
        return int(self.codes.shape[0])

    def in_batches(self, batches: Any) -> "Sample":
        """Label each row with its batch."""
        if batches is None:
            return self
        table = as_table(batches)
        _check_not_weights(Table(table).column(0))
        schema = Schema.infer(table, categorical=Table(table).names[:1])
        codes = self._same_length(schema.codes(table), "batches")
        if np.isnan(codes).any():
            row = int(np.isnan(codes[:, 0]).argmax()) + 1
            raise InputError(f"The batch is missing in row {row:,}. Give each row a batch.")
        encodings = replace(self.encodings, batch=Encoding.of(schema, codes, labels=True))
        return replace(self, encodings=encodings, batches=codes[:, 0].astype(np.intp))

    def keyed(self, keys: RowKeys) -> "Sample":
        """Give each row its subject and its time."""
        return replace(self, dependence=keys.dependence(len(self)))

    def checked(self) -> "Sample":
        """Return these rows, or raise if nearly every row is alone in its batch.

        Reading does not check that, since the rows of one chunk may rightly be so.
        """
        if self.encodings.batch is not None:
            check_batch_sizes(len(self.encodings.batch), len(self))
        return self

    def with_copies(self) -> "Sample":
        """Find the rows that are copies or near copies, so that no split parts them."""
        schema, codes = self.encodings.table.schema, self.codes
        if len(schema.usable) < codes.shape[1] and not sparse.issparse(codes):
            codes = codes[:, schema.usable]
        copies = find_near_copies(codes, self._first_outside(), schema.usable_dates)
        return replace(self, dependence=self.dependence.with_copies(copies))

    def with_exact_copies(self, most_distinct: float = np.inf) -> "Sample":
        """Find only the exact copies, unless more than ``most_distinct`` rows are distinct."""
        # A projection is far cheaper than hashing, and shows most tables to have no equal rows.
        direction = np.random.default_rng(0).random(self.codes.shape[1]).astype(self.codes.dtype)
        with np.errstate(all="ignore"):
            if len(np.unique(self.codes @ direction)) > min(most_distinct, len(self) - 1):
                return self
        copies = find_copies(self.codes, self._first_outside())
        return replace(self, dependence=replace(self.dependence, copies=copies))

    def _first_outside(self) -> Array | None:
        return None if self.outside is None else np.nan_to_num(self.outside[:, 0])

    def take(self, rows: Index | slice) -> "Sample":
        """Return some of the rows."""
        parts = {n: getattr(self, n) for n in ("codes", "outside", "batches", "dependence")}
        return replace(self, **{n: part[rows] for n, part in parts.items() if part is not None})

    def labelled(self) -> "Sample":
        """Return the rows that have some outside value, or all if there are none to have."""
        if self.outside is None or not (blank := np.isnan(self.outside).all(axis=1)).any():
            return self
        return self.take(np.flatnonzero(~blank))

    def dense(self, with_batches: bool = False) -> NDArray[np.floating]:
        """Return the dimensions of all rows. The result may be the caller's own array."""
        pieces = [encoding.expand(codes) for encoding, codes in self._parts(with_batches)]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)

    def entries(self) -> tuple[Index, Array, int]:
        """Return ``Encoding.entries`` for all columns and batch labels, and their total width."""
        dims, values, width = [], [], 0
        for encoding, codes in self._parts(with_batches=True):
            own_dims, own_values = encoding.entries(codes)
            dims.append(width + own_dims)
            values.append(own_values)
            width += len(encoding)
        return np.hstack(dims), np.hstack(values), width

    def blocks(self) -> Iterator["Sample"]:
        """Cut the rows into blocks that are small enough to make dense."""
        least = 4 if sparse.issparse(self.codes) else 1
        return (self.take(rows) for rows in row_blocks(len(self), self.encodings.width, least))

    def detection_rates(self) -> Array:
        """The share of rows in which each column is not zero."""
        return detection_rates(self.codes) if self.detection is None else self.detection

    def _parts(self, with_batches: bool) -> Iterator[tuple[Encoding, NDArray[np.floating]]]:
        yield self.encodings.table, dense(self.codes)
        if self.encodings.outside is not None and self.outside is not None:
            yield self.encodings.outside, self.outside
        if with_batches and self.encodings.batch is not None and self.batches is not None:
            yield self.encodings.batch, self.batches[:, None].astype(np.float64)

    def _same_length(self, values: NDArray[np.floating], name: str) -> NDArray[np.floating]:
        if len(values) != len(self):
            raise InputError(f"{name} has {len(values):,} rows, but X has {len(self):,}.")
        return values


def check_batch_sizes(n_batches: int, n_rows: int) -> None:
    """Refuse batches so small that centring within them leaves next to nothing."""
    if n_batches > 0.75 * n_rows:
        raise InputError(
            f"There are {n_batches:,} batches for {n_rows:,} rows, and a row that is alone in its "
            "batch has no variance to rebuild. Give labels that rows share, or leave batches out."
        )


def _check_not_weights(labels: Any) -> None:
    if not isinstance(labels, np.ndarray) or not np.nan_to_num(labels % 1).any():
        return
    if len(np.unique(labels)) > _MOST_FRACTIONAL_BATCHES:
        raise InputError(
            "batches has a fractional number for each row, which looks like a weight or a "
            "measurement. A selector takes no weights. Give each row's batch as a name or a "
            "whole number, or leave it out."
        )
    notify("batches holds fractional numbers. They are taken for labels, not for weights.")


def _codes(schema: Schema, X: Any) -> tuple[Any, Array | None]:
    matrix = as_matrix(X)
    if matrix is None or matrix.detection is None:
        return schema.codes(matrix or X), None
    with silenced():
        sources = schema.locate(Table(matrix).header)
    return schema.codes(matrix), matrix.detection[sources]


def outside_schema(y: Any, partial: bool = False) -> Schema:
    """Find the kinds of outside quantities. A single column is read as any target is.

    If y is only ``partial``, it may so far hold just one value.
    """
    table = Table(given := as_table(y))
    declared = declared_categorical(given)
    classes = set(declared)
    if len(table.names) == 1:
        try:
            with silenced():
                classes |= {0} if Target.infer(y).task == "classification" else set()
        except InputError:
            if not partial:
                raise
            classes |= {0} if np.asarray(y).dtype.kind in "iu" else set()
    columns = tuple(
        guess_column(
            name,
            table.column(j),
            categorical=j in classes,
            keep=True,
            gap_codes=(),
            verbatim=j in declared,
        )
        for j, name in enumerate(table.names if table.named else map(str, table.names))
    )
    if gappy := [column.name for column in columns if column.has_gaps]:
        notify(f"{listing(gappy)} has gaps. Rows with no value to rebuild are dropped.")
    return Schema(columns, table.named)


def centre_within(rows: Array, batches: Index) -> None:
    """Take each batch's own mean from its rows, in place. Gaps stay gaps."""
    for batch in np.unique(batches):
        members = rows[batches == batch]
        counts = np.maximum(np.count_nonzero(~np.isnan(members), axis=0), 1)
        rows[batches == batch] = members - np.nansum(members, axis=0) / counts


def without_survey_details(schema: Schema, arguments: Any, k: Any) -> Schema:
    """Set such columns aside, with a notice, unless ``arguments`` name them or ``k`` needs them."""
    usable = {j: schema.columns[j] for j in schema.usable.tolist()}
    worded = _items([c for c in usable.values() if c.kind == "categorical"])
    many = len(worded) >= min(2 * _FEWEST_ITEMS, len(usable) / 3)
    if worded and many and isinstance(worded[0].categories[0], str):
        notify(
            f"{len(worded):,} columns share the answers {listing(worded[0].categories)}, which "
            "count as categories with no order. If they have one, give it with --levels (levels= "
            "in read_table)."
        )
    dates = [j for j, column in usable.items() if column.kind == "date"]
    if not dates:
        return schema
    numeric = [column for column in usable.values() if column.kind == "numeric"]
    items = {column.name for column in (*worded, *_items(numeric))}
    if 2 * len(items) <= len(usable):
        return schema
    others = {j: column.name for j, column in usable.items() if column.name not in items}
    aside = [j for j, name in others.items() if j in dates or SURVEY_DETAIL.fullmatch(name)]
    columns = list(schema.columns)
    named = {spelling(leaf) for leaf in leaves(arguments)}
    # An argument names a column by its label, by its position, or in a mask.
    aside = [j for j in aside if named.isdisjoint({spelling(columns[j].name), str(j)})]
    if isinstance(k, Real) and len(usable) - len(aside) < float(k):
        return schema
    for j in aside:
        columns[j] = Column(columns[j].name, "ignored", set_aside=SetAside.SURVEY_DETAILS)
    if aside:
        notify(
            f"Set aside {listing(columns[j].name for j in aside)}: {columns[aside[0]].reason}. "
            "To use it, pass --keep (keep=)."
        )
    return replace(schema, columns=tuple(columns))


def _items(columns: list[Column]) -> list[Column]:
    """Find the most columns that share one short scale of answers, if they are many."""
    scales = [c.categories or (c.low, c.high) for c in columns]
    sizes = [len(c.categories) or c.high - c.low + 1 for c in columns]
    short = [s for s, n in zip(scales, sizes, strict=True) if n in range(3, _MOST_ANSWERS + 1)]
    for scale, count in Counter(short).most_common(1):
        if count >= _FEWEST_ITEMS:
            return [c for c, own in zip(columns, scales, strict=True) if own == scale]
    return []
