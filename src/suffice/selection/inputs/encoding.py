"""Columns as dimensions of a matrix: one for a number, and an indicator for each category."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffice.data.schema import Schema
from suffice.support.arrays import Array, Index, inverse_deviation
from suffice.support.errors import notify

MOST_CATEGORIES = 64
"""Only a column's commonest categories get an indicator. The others are all zeros."""

_SPARSE_WIDTH = 16


@dataclass(frozen=True)
class Encoding:
    """Dimension i belongs to column ``owner[i]``, and marks its category ``level[i]``, or -1.

    If ``gaps_count``, a categorical column that had gaps in fitting takes a gap for one more
    category, with all indicators zero. Any other gap is NaN in all of its column's dimensions.
    """

    schema: Schema
    owner: Index
    level: Index
    gaps_count: bool = True

    @classmethod
    def of(cls, schema: Schema, codes: NDArray[np.floating], labels: bool = False) -> "Encoding":
        """Encode the usable columns, given their ``codes``. ``labels`` keeps all categories."""
        levels = {}
        for j, column in enumerate(schema.columns):
            if column.kind == "categorical":
                present = codes[:, j][~np.isnan(codes[:, j])].astype(np.intp)
                counts = np.bincount(present, minlength=max(len(column.categories), 1))
                levels[j] = np.arange(len(counts)) if labels else commonest(counts, column.name)
        return cls.with_levels(schema, levels, labels)

    @classmethod
    def with_levels(cls, schema: Schema, levels: dict[int, Index], labels: bool) -> "Encoding":
        """Encode the usable columns, given the categories to mark in each categorical one."""
        widths = np.zeros(len(schema.columns), dtype=np.intp)
        widths[schema.usable] = 1
        widths[list(levels)] = [len(marked) for marked in levels.values()]
        owner = np.repeat(np.arange(len(widths)), widths)
        level = np.full(len(owner), -1, dtype=np.intp)
        for j, marked in levels.items():
            level[owner == j] = marked
        return cls(schema, owner, level, gaps_count=not labels)

    def __len__(self) -> int:
        return len(self.owner)

    @property
    def is_plain(self) -> bool:
        """Whether the dimensions are simply the columns."""
        return len(self) == len(self.schema.columns) and bool((self.level < 0).all())

    @property
    def is_sparse(self) -> bool:
        """Whether the columns have so many indicators that sparse products are the faster."""
        return len(self) >= _SPARSE_WIDTH * len(self.schema.usable)

    @property
    def redundant(self) -> Index:
        """One indicator of each categorical column whose indicators sum to one."""
        firsts = np.flatnonzero(self.level == 0)
        return firsts[[not self.schema.columns[j].has_gaps for j in self.owner[firsts]]]

    def dims(self, columns: Index) -> Index:
        """List the dimensions of some columns, in ascending order."""
        wanted = np.zeros(len(self.schema.columns), dtype=bool)
        wanted[columns] = True
        return np.flatnonzero(wanted[self.owner])

    def expand(
        self, codes: NDArray[np.floating], columns: Index | None = None
    ) -> NDArray[np.floating]:
        """Turn the codes of all columns, or of these ascending ones, into their dimensions.

        The result may be ``codes`` itself.
        """
        dims = np.arange(len(self)) if columns is None else self.dims(columns)
        owner, level = self.owner[dims], self.level[dims]
        marks = np.flatnonzero(level >= 0)
        if len(marks) == 0 and len(dims) == codes.shape[1]:
            return codes
        matrix = codes[:, owner if columns is None else np.searchsorted(columns, owner)]
        categories = matrix[:, marks]
        answered = [self.gaps_count and self.schema.columns[j].has_gaps for j in owner[marks]]
        unknown = np.isnan(categories) & ~np.array(answered, dtype=bool)
        matrix[:, marks] = np.where(unknown, np.nan, categories == level[marks])
        return matrix

    def entries(self, codes: NDArray[np.floating]) -> tuple[Index, Array]:
        """Do as ``expand`` does, but return one dimension for each row and column, and its value.

        The column's other dimensions are zero in that row, or are gaps if the value is NaN.
        """
        columns, starts = np.unique(self.owner, return_index=True)
        values = codes[:, columns].astype(np.float64)
        dims = np.tile(starts, (len(codes), 1))
        for i in np.flatnonzero(self.level[starts] >= 0):
            levels, own = self.level[self.owner == columns[i]], values[:, i]
            slots = np.minimum(np.searchsorted(levels, own), len(levels) - 1)
            answered = self.gaps_count and self.schema.columns[columns[i]].has_gaps
            dims[:, i] += slots
            values[:, i] = np.where(np.isnan(own) & (not answered), np.nan, levels[slots] == own)
        return dims, values

    def collapse(self, matrix: Array) -> Array:
        """Turn dimensions back into codes, taking the likeliest category of each column."""
        if self.is_plain:
            return matrix
        numbers = self.level < 0
        codes = np.full((len(matrix), len(self.schema.columns)), np.nan)
        codes[:, self.owner[numbers]] = matrix[:, numbers]
        for j in np.unique(self.owner[~numbers]):
            if self.schema.columns[j].categories:
                own = self.owner == j
                codes[:, j] = self.level[own][matrix[:, own].argmax(axis=1)]
        return codes

    def names(self) -> list[str]:
        """Name each dimension: ``age``, or ``colour=red``."""
        columns = [self.schema.columns[j] for j in self.owner]
        return [
            f"{column.name}={column.categories[level]}" if column.categories else column.name
            for column, level in zip(columns, self.level, strict=True)
        ]

    def unit_scale(self, variance: Array) -> Array:
        """Return the factors that give each column, categorical or not, a variance of 1."""
        return inverse_deviation(np.bincount(self.owner, variance))[self.owner]


def commonest(counts: NDArray[np.number], name: str) -> Index:
    """Choose the categories that get an indicator."""
    if len(counts) > MOST_CATEGORIES:
        notify(
            f"Column {name!r} has more than {MOST_CATEGORIES} categories. "
            f"The {MOST_CATEGORIES} commonest are told apart, and the rest count as one."
        )
    return np.sort(np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
