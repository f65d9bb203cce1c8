"""Merge the encodings of two chunks, which may have met different categories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, spelling
from suffice.selection.inputs.encoding import Encoding, commonest
from suffice.support.arrays import Array, Index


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
