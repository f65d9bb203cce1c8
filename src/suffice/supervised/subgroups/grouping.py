"""Read the ``by`` argument of ``evaluate``, and divide rows into subgroups by each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.data.column import Column
from suffice.data.column_types import guess_column
from suffice.data.containers import (
    as_table,
    as_vector,
    columns_of,
    count_rows,
    in_memory,
    is_frame,
    is_series,
)
from suffice.data.features import gap_codes, positions
from suffice.data.labels import name_of
from suffice.data.table import RawColumn, Table, declared_categorical, read_vector
from suffice.supervised.labelled import Examples
from suffice.supervised.subgroups.bands import band_edges, band_names, value_name
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

# Up to this many distinct numbers are codes or counts, and each is a subgroup.
_MOST_NUMBERS = 8
# Beyond this many categories, the rarest are pooled, and so is any with fewer rows than this.
_MOST_CATEGORIES, _RARE_ROWS = 12, 20
# A longer list is taken for values and not for names, even if its length is wrong.
_MOST_NAMES = 30


@dataclass(frozen=True)
class ByColumn:
    """A column to divide rows by. ``codes`` has its numbers or category indices, NaN for a gap."""

    column: Column
    codes: Array

    def subgroups(self, rows: Index) -> tuple[list[str], Index]:
        """Name the subgroups among these rows, and give each row's. Gaps form the last one."""
        codes = self.codes[rows]
        known = ~np.isnan(codes)
        divide = self._categories if self.column.kind == "categorical" else self._bands
        names, index = divide(codes[known])
        subgroup = np.full(len(codes), len(names))
        subgroup[known] = index
        return names + ["(missing)"] * (not known.all()), subgroup

    def _categories(self, codes: Array) -> tuple[list[str], Index]:
        present, index, counts = np.unique(codes, return_inverse=True, return_counts=True)
        names = [str(self.column.categories[int(code)]) for code in present]
        if len(names) <= _MOST_CATEGORIES:
            return names, index
        commonest = np.argsort(-counts, kind="stable")[: _MOST_CATEGORIES - 1]
        kept = np.sort(commonest[counts[commonest] >= _RARE_ROWS])
        place = np.full(len(names), len(kept))
        place[kept] = np.arange(len(kept))
        pooled = f"({len(names) - len(kept):,} rare values)"
        return [*(names[k] for k in kept), pooled], place[index]

    def _bands(self, values: Array) -> tuple[list[str], Index]:
        dates = self.column.kind == "date"
        distinct, index = np.unique(values, return_inverse=True)
        if len(distinct) <= _MOST_NUMBERS:
            return [value_name(value, dates) for value in distinct], index
        edges = band_edges(values, dates)
        return band_names(values, edges, dates), np.searchsorted(edges, values, side="right")


def read_by(by: Any, estimator: Any, given: Examples, test: Examples | None) -> list[ByColumn]:
    """Read names of columns, or values, for the rows that will be scored: those of ``test``, or X.

    A column of X is read as the estimator's ``categorical`` and ``missing`` say.
    """
    if by is None:
        return []
    X, found = in_memory((test or given).X), {}
    for name, item in _items(in_memory(by), count_rows(X)):
        if name is None:
            column = _named_column(item, estimator, in_memory(given.X), X, test is not None)
        else:
            column = _own_column(name, item, count_rows(X), test is not None)
        if name is not None and name in found:
            raise InputError(f"by has two columns named {name!r}. Name them in a dict.")
        found[column.column.name] = column
    return list(found.values())


def _items(by: Any, n_rows: int) -> list[tuple[str | None, Any]]:
    """Pair each set of values with its name, and each name of a column of X with None."""
    if isinstance(by, Mapping) or is_frame(by):
        columns = columns_of(by) if is_frame(by) else by
        return [(name_of(name), values) for name, values in columns.items()]
    if isinstance(by, list | tuple) and len(by) != n_rows and len(by) <= _MOST_NAMES:
        return [pair for item in by for pair in _items(in_memory(item), n_rows)]
    if isinstance(by, str) or not np.iterable(by):
        return [(None, by)]
    name = getattr(by, "name", None)
    return [("group" if name is None or name == "" else name_of(name), by)]


def _named_column(key: Any, estimator: Any, fitted_on: Any, X: Any, is_test: bool) -> ByColumn:
    if len(getattr(X, "shape", ())) != 2:
        raise InputError(
            f"by names the column {key!r}, but X is no table. Give a value for each row, as in "
            "by={'site': sites}."
        )
    table, names = Table(X), Table(fitted_on).names
    # The test rows may have their columns in another order, and may have more of them.
    wanted = key if isinstance(key, str) or not table.named else names[positions([key], names)[0]]
    try:
        (j,) = positions([wanted], table.names)
    except InputError as error:
        raise InputError(f"In {'the test rows' if is_test else 'by'}: {error}") from None
    name = table.names[j]
    stated = {names[i].casefold() for i in positions(estimator.categorical, names)}
    gaps = {names[i].casefold(): codes for i, codes in gap_codes(estimator.missing, names).items()}
    categorical = name.casefold() in stated or j in declared_categorical(X)
    return _typed(name, table.column(j), categorical, gaps.get(name.casefold(), ()))


def _own_column(name: str, given: Any, n_rows: int, is_test: bool) -> ByColumn:
    values = as_vector(given, f"In by, {name!r}")
    if len(values) != n_rows:
        rows = "test rows, which are those scored" if is_test else "rows"
        raise InputError(f"In by, {name!r} has {len(values):,} values for {n_rows:,} {rows}.")
    categorical = is_series(values) and bool(declared_categorical(as_table(values)))
    return _typed(name, read_vector(values), categorical, ())


def _typed(name: str, raw: RawColumn, categorical: bool, gaps: tuple[Any, ...]) -> ByColumn:
    with silenced():
        column = guess_column(name, raw, categorical=categorical, keep=True, gap_codes=gaps)
        codes = column.encode(raw)
    if len(np.unique(codes)) < 2:
        raise InputError(
            f"{name!r} is the same in every row, so it makes no subgroups. Take it out of "
            "--by (by=)."
        )
    if len(column.categories) > max(len(codes) / 2, _MOST_CATEGORIES):
        raise InputError(
            f"{name!r} has {len(column.categories):,} values in {len(codes):,} rows, too many for "
            "subgroups. Give --by (by=) a column with a few. Subjects go in --split-by (groups=)."
        )
    return ByColumn(column, codes)
