"""Measure a table one chunk at a time, when later chunks may bring new categories."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from suffice.data.column import Column, spelling
from suffice.data.errors import InputError, Notice
from suffice.data.features import positions
from suffice.data.guess import guess_column
from suffice.data.schema import Schema
from suffice.data.sparse import as_matrix
from suffice.data.table import Table
from suffice.selection.covariance import MOST_FORMED
from suffice.selection.layout import Layout, commonest
from suffice.selection.moments import Array, Index, Moments, merge, rearrange
from suffice.selection.sample import Parts, Sample, as_table, outside_schema
from suffice.selection.study import Study, sample_moments


@dataclass(frozen=True)
class Kinds:
    """The kinds of the columns of a table and of its outside quantities, from a first chunk.

    ``detect`` asks for the non-zero values to be counted, which takes a pass of its own.
    """

    table: Schema
    outside: Schema | None
    detect: bool

    @classmethod
    def infer(cls, X: Any, y: Any, options: Mapping[str, Any], detect: bool = False) -> "Kinds":
        """Like ``Schema.infer``, but keep constant and empty columns, which may vary later."""
        if (matrix := as_matrix(X)) is not None:
            schema, detect = matrix.schema(options), True
        else:
            names = Table(X).names
            kept = positions(options.get("keep"), names) + _still(X, options)
            schema = Schema.infer(X, **{**options, "keep": kept})
        _check_width(len(schema.usable))
        return cls(schema, None if y is None else outside_schema(y), detect)

    def read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        """Read a chunk, with the categories that it has."""
        if (y is None) != (self.outside is None):
            raise InputError("Pass y with every chunk or with none.")
        table = self.table if as_matrix(X) else _with_own_categories(self.table, X)
        outside = self.outside and _with_own_categories(self.outside, as_table(y))
        return Sample.read_as(table, X, y, batches, outside)


@dataclass(frozen=True)
class Tally:
    """The moments of the rows so far, their layouts, and each column's count of non-zeros."""

    parts: Parts
    moments: Moments
    detected: Array | None = None

    @classmethod
    def of(cls, sample: Sample, detect: bool = False) -> "Tally":
        """Measure one chunk."""
        _check_width(sample.parts.width)
        table = sample.parts.table
        parts = replace(
            sample.parts, table=replace(table, schema=_with_ranges(table, sample.codes))
        )
        detected = sample.detection_rates() * len(sample) if detect else None
        return cls(parts, sample_moments(sample), detected)

    def merge(self, other: "Tally") -> "Tally":
        """Combine two tallies of the same columns."""
        if (self.parts.batch is None) != (other.parts.batch is None):
            raise InputError("Pass batches with every chunk or with none.")
        pairs = zip(self._layouts(), other._layouts(), strict=True)
        united = {name: _unite(a, b, capped=name == "table") for (name, *a), (_, *b) in pairs}
        parts = Parts(**united)
        _check_width(parts.width)
        moments = merge(self.arranged(parts), other.arranged(parts))
        counted = self.detected is not None and other.detected is not None
        return Tally(parts, moments, np.add(self.detected, other.detected) if counted else None)  # type: ignore[arg-type]

    def study(self) -> Study:
        """Return what a selector needs to fit on these rows."""
        rates = None if self.detected is None else self.detected / self.moments.count
        return Study.from_moments(self.parts, self.moments, rates)

    def _layouts(self) -> list[tuple[str, Layout, Array]]:
        """List each part's name and layout, with the sum of each of its dimensions."""
        sums, start, result = self.moments.mean * self.moments.observed, 0, []
        for name in ("table", "outside", "batch"):
            if (layout := getattr(self.parts, name)) is not None:
                result.append((name, layout, sums[start : start + len(layout)]))
                start += len(layout)
        return result

    def arranged(self, parts: Parts) -> Moments:
        """Return the moments in the layouts of a tally that this one was merged into."""
        sources, start = [], 0
        for name, layout, _ in self._layouts():
            source, present = _correspondence(layout, getattr(parts, name))
            sources.append((start + source, present))
            start += len(layout)
        source, present = map(np.concatenate, zip(*sources, strict=True))
        if present.all() and np.array_equal(source, np.arange(start)):
            return self.moments
        return rearrange(self.moments, source, present)


def _check_width(width: int) -> None:
    if width > MOST_FORMED:
        raise InputError(
            f"A table that is read in chunks may have {MOST_FORMED:,} columns, counting each "
            f"category as one, and this has {width:,}. Ignore some, or fit it in memory."
        )


def _still(X: Any, options: Mapping[str, Any]) -> list[int]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        try:
            columns = Schema.infer(X, **options).columns
        except InputError:
            return []  # The caller's own inference reports it.
    return [j for j, column in enumerate(columns) if column.reason in ("constant", "empty")]


def _with_own_categories(schema: Schema, X: Any) -> Schema:
    wanted = [j for j, column in enumerate(schema.columns) if column.kind == "categorical"]
    if not wanted:
        return schema
    table, columns = Table(X), list(schema.columns)
    sources = schema.locate(table, list(range(len(columns))))
    for j in wanted:
        name, raw, gap_codes = columns[j].name, table.column(sources[j]), columns[j].gap_codes
        columns[j] = guess_column(name, raw, categorical=True, keep=True, gap_codes=gap_codes)
    return replace(schema, columns=tuple(columns))


def _with_ranges(layout: Layout, codes: Any) -> Schema:
    if sparse.issparse(codes):
        seen = as_matrix(codes).schema().columns  # type: ignore[union-attr]
        lows, highs, gaps = zip(*((c.low, c.high, c.has_gaps) for c in seen), strict=True)
    else:
        lows, highs = (f.reduce(codes, axis=0).tolist() for f in (np.fmin, np.fmax))
        gaps = np.isnan(codes.sum(axis=0)).tolist()
    columns = (
        replace(c, low=low, high=high, has_gaps=gap) if c.kind in ("numeric", "date") else c
        for c, low, high, gap in zip(layout.schema.columns, lows, highs, gaps, strict=True)
    )
    return replace(layout.schema, columns=tuple(columns))


def _unite(first: list[Any], second: list[Any], capped: bool) -> Layout:
    """Lay out the categories of two layouts, each given with the sums of its dimensions."""
    pairs = zip(first[0].schema.columns, second[0].schema.columns, strict=True)
    schema = replace(first[0].schema, columns=tuple(_united_column(a, b) for a, b in pairs))
    levels = {}
    for j in np.unique(first[0].owner[first[0].level >= 0]).tolist():
        column = schema.columns[j]
        where = {spelling(value): i for i, value in enumerate(column.categories)}
        counts = np.zeros(max(len(where), 1))
        for layout, sums in (first, second):
            for dim, word in _marked(layout, j).items():
                counts[where[word]] += round(sums[dim])
        levels[j] = commonest(counts, column.name) if capped else np.arange(len(counts))
    return Layout.with_levels(schema, levels)


def _united_column(first: Column, second: Column) -> Column:
    gaps = first.has_gaps or second.has_gaps
    if first.kind != "categorical":
        low, high = np.fmin(first.low, second.low), np.fmax(first.high, second.high)
        return replace(first, low=float(low), high=float(high), has_gaps=gaps)
    values = {spelling(value): value for value in (*second.categories, *first.categories)}.values()
    numeric = all(isinstance(value, int | float) for value in values)
    categories = tuple(sorted(values, key=None if numeric else spelling))
    return replace(first, categories=categories, has_gaps=gaps)


def _marked(layout: Layout, column: int) -> dict[int, str]:
    """Map the dimensions of a categorical column to the spellings of their categories."""
    categories = layout.schema.columns[column].categories
    dims = np.flatnonzero(layout.owner == column).tolist() if categories else []
    return {dim: spelling(categories[layout.level[dim]]) for dim in dims}


def _correspondence(old: Layout, new: Layout) -> tuple[Index, np.ndarray]:
    """Find each new dimension among the old, or else another of the same column."""
    source = np.searchsorted(old.owner, new.owner)
    present = new.level < 0
    for j in np.unique(new.owner[new.level >= 0]).tolist():
        where = {word: dim for dim, word in _marked(old, j).items()}
        for dim, word in _marked(new, j).items():
            if word in where:
                source[dim], present[dim] = where[word], True
    return source, present
