"""Measure a table one chunk at a time, when later chunks may bring new categories."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.data.arrays.annotated import as_matrix
from suffice.data.arrays.matrix import ranges, whole_columns
from suffice.data.column_types import guess_column
from suffice.data.containers import as_table
from suffice.data.features import positions
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.table import Table, declared_categorical
from suffice.selection.chunked.union import CategoryCounts, correspondence, unite
from suffice.selection.covariance.matrices import MOST_FORMED
from suffice.selection.covariance.moments import Moments, merge, rearrange
from suffice.selection.covariance.training_set import TrainingSet, sample_moments
from suffice.selection.inputs.encoding import Encoding
from suffice.selection.inputs.sample import Encodings, Sample, check_batch_sizes, outside_schema
from suffice.selection.inputs.set_aside import without_survey_details
from suffice.support.arrays import Array
from suffice.support.errors import InputError, silenced


@dataclass(frozen=True)
class ChunkReader:
    """Reads chunks as the kinds of column that the first one had, in X and in y.

    ``detect`` asks for the non-zero values to be counted, which takes a pass of its own. The
    categories of the ``verbatim`` columns stay apart even if they differ only in case.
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
        detect: bool = False,
        arguments: Any = (),
        k: Any = None,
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
        for name in ("table", "outside", "batch"):
            if (encoding := getattr(self.encodings, name)) is not None:
                verbatim = self.reader.verbatim if name == "table" else ()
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


def _with_own_categories(schema: Schema, X: Any, verbatim: tuple[int, ...] = ()) -> Schema:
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
