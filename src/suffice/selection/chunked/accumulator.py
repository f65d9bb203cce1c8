"""Measure a table one chunk at a time, when later chunks may bring new categories."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import as_table
from suffice.data.features import positions
from suffice.data.matrices import as_matrix, ranges, whole_columns
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.table import Table, declared_categorical
from suffice.selection.covariance.matrices import MOST_FORMED
from suffice.selection.covariance.moments import Moments, merge, rearrange
from suffice.selection.covariance.training_set import TrainingSet, sample_moments
from suffice.selection.inputs.encoding import Encoding, commonest
from suffice.selection.inputs.sample import (
    Encodings,
    Sample,
    check_batch_sizes,
    outside_schema,
    without_survey_details,
)
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced


@dataclass(frozen=True)
class CategoryCounts:
    """An encoding, each dimension's sum, and the columns whose categories are case-sensitive."""

    encoding: Encoding
    sums: Array
    verbatim: tuple[int, ...]

    def key(self, column: int, category: Any) -> str:
        """Name a category in the way that all chunks agree on."""
        return str(category) if column in self.verbatim else spelling(category)

    def marked(self, encoding: Encoding, column: int) -> dict[str, int]:
        """Map the categories of a column to their dimensions in ``encoding``."""
        categories = encoding.schema.columns[column].categories
        dims = np.flatnonzero(encoding.owner == column).tolist() if categories else []
        return {self.key(column, categories[encoding.level[dim]]): dim for dim in dims}


@dataclass(frozen=True)
class ChunkReader:
    """Reads chunks as the kinds of column that the first one had, in X and in y.

    ``detect`` asks for the non-zero values to be counted, which takes a pass of its own. The
    categories of the ``verbatim`` columns stay apart even if they differ only in case. The
    columns of y are numbered after those of X.
    """

    table: Schema
    outside: Schema | None
    detect: bool
    verbatim: tuple[int, ...] = ()

    @classmethod
    def infer(
        cls,
        X: Any,
        keys: RowKeys,
        y: Any,
        options: Mapping[str, Any],
        detect: bool,
        arguments: Any,
        k: Any,
    ) -> "ChunkReader":
        """Like ``Schema.infer``, but keep constant and empty columns, which may vary later."""
        kept: list[int] = []
        if (matrix := as_matrix(X)) is not None:
            schema, detect = Schema.infer(matrix, **options), True
        else:
            names = Table(X).names
            kept = positions(options.get("keep"), names)
            keep = [names[j] for j in kept + _constant_columns(X, options)]
            keep = [name for name in keep if name not in keys.aside]
            schema = keys.schema(X, {**options, "keep": keep, "keep_rare": True})
            schema = without_survey_details(schema, arguments, k)
            kept += [*positions(options.get("categorical"), names), *declared_categorical(X)]
        _check_width(len(schema.usable))
        outside = None if y is None else outside_schema(y, partial=True)
        if y is not None:
            kept += [len(schema.columns) + j for j in declared_categorical(as_table(y))]
        return cls(schema, outside, detect, tuple(kept))

    def measure(self, X: Any, y: Any = None, batches: Any = None) -> "Accumulator":
        """Read and measure a chunk."""
        return Accumulator.of(self.read(X, y, batches), self)

    def read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        """Read a chunk, with the categories that it has."""
        if (y is None) != (self.outside is None):
            raise InputError("Pass y with every chunk or with none.")
        table = self.table if as_matrix(X) else _with_own_categories(self.table, X, self.verbatim)
        outside = self.outside and _with_own_categories(
            self.outside, as_table(y), tuple(declared_categorical(as_table(y)))
        )
        return Sample.read_as(table, X, y, batches, outside)


@dataclass(frozen=True)
class Accumulator:
    """The moments of the rows so far, their encodings, and each column's count of non-zeros."""

    reader: ChunkReader
    encodings: Encodings
    moments: Moments
    detected: Array | None = None

    @classmethod
    def of(cls, sample: Sample, reader: ChunkReader) -> "Accumulator":
        """Measure one chunk, which ``reader`` has read."""
        _check_width(sample.encodings.width)
        table = sample.encodings.table
        table = replace(table, schema=_with_ranges(table, sample.codes))
        kept = sample.labelled()
        detected = kept.detection_rates() * len(kept) if reader.detect else None
        return cls(reader, replace(sample.encodings, table=table), sample_moments(sample), detected)

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Combine the moments of two sets of rows with the same columns."""
        if (self.encodings.batch is None) != (other.encodings.batch is None):
            raise InputError("Pass batches with every chunk or with none.")
        mine, theirs = self._counted(), other._counted()
        encodings = Encodings(**{name: unite(mine[name], theirs[name]) for name in mine})
        _check_width(encodings.width)
        moments = merge(self.arranged(encodings), other.arranged(encodings))
        if self.detected is None or other.detected is None:
            return Accumulator(self.reader, encodings, moments)
        return Accumulator(self.reader, encodings, moments, self.detected + other.detected)

    def training_set(self) -> TrainingSet:
        """Return what a selector needs to fit on these rows."""
        if self.encodings.batch is not None:
            check_batch_sizes(len(self.encodings.batch), self.moments.count)
        rates = None if self.detected is None else self.detected / max(self.moments.count, 1)
        return TrainingSet.from_moments(self.encodings, self.moments, rates)

    def arranged(self, encodings: Encodings) -> Moments:
        """Return the moments in wider encodings, such as those that a merge has made."""
        sources, start = [], 0
        for name, counted in self._counted().items():
            source, present = correspondence(counted, getattr(encodings, name))
            sources.append((start + source, present))
            start += len(counted.encoding)
        source, present = (np.concatenate(pieces) for pieces in zip(*sources, strict=True))
        if present.all() and np.array_equal(source, np.arange(start)):
            return self.moments
        return rearrange(self.moments, source, present)

    def _counted(self) -> dict[str, CategoryCounts]:
        sums, start, result = self.moments.mean * self.moments.observed, 0, {}
        kept, width = self.reader.verbatim, len(self.reader.table.columns)
        by_part = {"table": kept, "outside": tuple(j - width for j in kept), "batch": (0,)}
        for name, verbatim in by_part.items():
            if (encoding := getattr(self.encodings, name)) is not None:
                result[name] = CategoryCounts(
                    encoding, sums[start : start + len(encoding)], verbatim
                )
                start += len(encoding)
        return result


def _check_width(width: int) -> None:
    if width > MOST_FORMED:
        raise InputError(
            f"A table that is read in chunks may have {MOST_FORMED:,} columns, counting each "
            f"category as one, and this has {width:,}. Ignore some, or fit it in memory."
        )


def _constant_columns(X: Any, options: Mapping[str, Any]) -> list[int]:
    with silenced():
        try:
            columns = Schema.infer(X, **options, keep_rare=True).columns
        except InputError:
            # Perhaps nothing varies yet. Any other fault recurs in the caller's own inference.
            names = Table(X).names
            return sorted(set(range(len(names))) - set(positions(options.get("ignore"), names)))
    return [j for j, column in enumerate(columns) if column.never_varied]


def _with_own_categories(schema: Schema, X: Any, verbatim: tuple[int, ...]) -> Schema:
    wanted = [j for j, column in enumerate(schema.columns) if column.kind == "categorical"]
    if not wanted:
        return schema
    table, columns = Table(X), list(schema.columns)
    sources = schema.locate(table.header)
    for j in wanted:
        name, raw, gap_codes = columns[j].name, table.column(sources[j]), columns[j].gap_codes
        columns[j] = guess_column(
            name, raw, categorical=True, keep=True, gap_codes=gap_codes, verbatim=j in verbatim
        )
    return replace(schema, columns=tuple(columns))


def _with_ranges(encoding: Encoding, codes: Any) -> Schema:
    facts = zip(encoding.schema.columns, *ranges(codes), whole_columns(codes), strict=True)
    columns = (
        replace(c, low=low, high=high, has_gaps=gap, whole=whole)
        if c.kind in ("numeric", "date")
        else c
        for c, low, high, gap, whole in facts
    )
    return replace(encoding.schema, columns=tuple(columns))


def unite(first: CategoryCounts, second: CategoryCounts) -> Encoding:
    """Encode the categories of both: all those of a label, and the commonest of a feature."""
    schema, columns, levels = first.encoding.schema, [], {}
    labels = not first.encoding.gaps_count
    for j, (a, b) in enumerate(zip(schema.columns, second.encoding.schema.columns, strict=True)):
        if a.kind != "categorical":
            columns.append(_widest(a, b))
            continue
        values = {first.key(j, value): value for value in (*b.categories, *a.categories)}.values()
        numeric = all(isinstance(value, int | float) for value in values)
        categories = tuple(sorted(values, key=None if numeric else spelling))
        columns.append(replace(a, categories=categories, has_gaps=a.has_gaps or b.has_gaps))
        where = {first.key(j, value): i for i, value in enumerate(categories)}
        counts = np.zeros(max(len(where), 1))
        for side in first, second:
            for key, dim in side.marked(side.encoding, j).items():
                counts[where[key]] += round(side.sums[dim])
        levels[j] = np.arange(len(counts)) if labels else commonest(counts, a.name)
    return Encoding.with_levels(replace(schema, columns=tuple(columns)), levels, labels)


def correspondence(old: CategoryCounts, new: Encoding) -> tuple[Index, NDArray[np.bool_]]:
    """Return each new dimension's position among the old ones, and whether it was there.

    A new category gets the position of its column's first dimension.
    """
    source = np.searchsorted(old.encoding.owner, new.owner)
    present = new.level < 0
    for j in np.unique(new.owner[new.level >= 0]).tolist():
        where = old.marked(old.encoding, j)
        for key, dim in old.marked(new, j).items():
            if key in where:
                source[dim], present[dim] = where[key], True
    return source, present


def _widest(first: Column, second: Column) -> Column:
    if first.whole and not second.whole:
        first = replace(first, whole=False)
    if first.low <= second.low and first.high >= second.high and first.has_gaps >= second.has_gaps:
        return first
    low, high = np.fmin(first.low, second.low), np.fmax(first.high, second.high)
    gaps = first.has_gaps or second.has_gaps
    return replace(first, low=float(low), high=float(high), has_gaps=gaps)
