"""Read the ``by`` argument of ``evaluate``, and divide rows into subgroups by each column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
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
from suffice.data.matching import match_names
from suffice.data.table import RawColumn, Table, declared_categorical, read_vector, to_datetimes
from suffice.labelled.rows import Examples
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

# Up to this many distinct numbers are codes or counts, and each is a subgroup.
_MOST_NUMBERS = 8
# Beyond this many categories, the rarest are pooled, and so is any with fewer rows than this.
_MOST_CATEGORIES, _RARE_ROWS = 12, 20
# A longer list is taken for values and not for names, even if its length is wrong.
_MOST_NAMES = 30
_MOST_BANDS, _ROWS_A_BAND, _LEAST_ROWS = 5, 50, 10
# An edge may move by this share of a band's rows to reach a rounder number.
_LEEWAY = 0.35


@dataclass(frozen=True)
class ByColumn:
    """A column to divide rows by. ``codes`` has its numbers or category indices, NaN for a gap."""

    column: Column
    codes: Array

    @property
    def name(self) -> str:
        return self.column.name

    def subgroups(self, rows: Index) -> tuple[list[str], Index]:
        """Name the subgroups among these rows, and give each row's. Gaps form the last one."""
        codes = self.codes[rows]
        known = ~np.isnan(codes)
        divide = self._categories if self.column.kind == "categorical" else self._bands
        names, index = divide(codes[known])
        subgroup = np.full(len(codes), len(names))
        subgroup[known] = index
        return names + ["(missing)"] * (not known.all()), subgroup

    def place(self, table: Table) -> Index:
        """Put the rows of another table into these rows' subgroups, or -1 if none fits."""
        (j,) = match_names([self.name], table.names)
        with silenced():
            codes = self.column.encode(table.column(j))
        index, known = self.subgroups(np.arange(len(self.codes)))[1], ~np.isnan(self.codes)
        by_code = dict(zip(self.codes[known].tolist(), index[known].tolist(), strict=True))
        places = np.array([by_code.get(code, -1) for code in codes.tolist()])
        if self.column.kind != "categorical" and len(by_code) > _MOST_NUMBERS:
            edges = band_edges(self.codes[known], self.column.kind == "date")
            places = np.searchsorted(edges, codes, side="right")
        return np.where(np.isnan(codes), index[~known].max(initial=-1), places)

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


@dataclass(frozen=True)
class Crossed:
    """Several columns, whose subgroups are the combinations that occur."""

    parts: Sequence[ByColumn]

    @property
    def name(self) -> str:
        return " * ".join(part.name for part in self.parts)

    def subgroups(self, rows: Index) -> tuple[list[str], Index]:
        """Name the subgroups among these rows, and give each row's."""
        names, indices = zip(*(part.subgroups(rows) for part in self.parts), strict=True)
        cells, index = np.unique(np.column_stack(indices), axis=0, return_inverse=True)
        return [", ".join(n[k] for n, k in zip(names, cell, strict=True)) for cell in cells], index

    def place(self, table: Table) -> Index:
        """Put the rows of another table into these rows' subgroups, or -1 if none fits."""
        rows = np.arange(len(self.parts[0].codes))
        own = zip(*(part.subgroups(rows)[1] for part in self.parts), strict=True)
        by_cell = dict(zip(own, self.subgroups(rows)[1], strict=True))
        cells = zip(*(part.place(table) for part in self.parts), strict=True)
        return np.array([by_cell.get(cell, -1) for cell in cells])


Division = ByColumn | Crossed


def crossed_names(key: Any, known: Sequence[str]) -> list[Any]:
    """Split a name such as ``sex*race``, unless it is that of a column."""
    is_plain = not isinstance(key, str) or match_names([key], known)[0] >= 0
    return [key] if is_plain else [part.strip() for part in key.split("*")]


def read_by(by: Any, estimator: Any, given: Examples, test: Examples | None) -> list[Division]:
    """Read names of columns, or values, for the rows that will be scored: those of ``test``, or X.

    A column of X is read as the estimator's ``categorical`` and ``missing`` say.
    """
    if by is None:
        return []
    X, found = in_memory((test or given).X), dict[str, Division]()
    for name, item in _items(in_memory(by), count_rows(X)):
        if name is None:
            keys = crossed_names(item, Table(X).names if is_frame(X) else [])
            how = estimator, in_memory(given.X), X, test is not None
            parts = [_named_column(key, *how) for key in keys]
        else:
            own = columns_of(item) if is_frame(item) else {name: item}
            parts = [_own_column(*pair, count_rows(X), test is not None) for pair in own.items()]
        if name is not None and name in found:
            raise InputError(f"by has two columns named {name!r}. Name them in a dict.")
        division = parts[0] if len(parts) == 1 else Crossed(parts)
        found[division.name] = division
    return list(found.values())


def read_subgroups(
    by: Any, estimator: Any, given: Examples, test: Examples | None = None
) -> tuple[list[str], Index]:
    """Read ``bound_by``. Returns phrases such as "sex is F", and the subgroup of each row.

    Any ``test`` rows follow the others, if they have the columns.
    """
    if not isinstance(by, str | int):
        raise InputError("bound_by is the name of one column of X. To cross two, write 'sex*age'.")
    (division,) = read_by(by, estimator, given, None)
    names, index = division.subgroups(np.arange(count_rows(given.X)))
    if test is not None:
        table, parts = Table(test.X), getattr(division, "parts", [division])
        if min(match_names([part.name for part in parts], table.names)) >= 0:
            index = np.r_[index, division.place(table)]
    return [f"{division.name} is {name}" for name in names], index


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


def band_edges(values: Array, dates: bool = False) -> list[float]:
    """Return the lower edge of every band but the first. Dates are days since 1970.

    The edges are placed from the lowest up, and each aims at an equal split of the remaining rows.
    A very common value, such as zero, therefore takes one band and not several.
    """
    rest, edges = np.sort(values), list[float]()
    while True:
        by_size = max(len(rest) // _ROWS_A_BAND, 1 if edges else 2)
        bands = min(_MOST_BANDS - len(edges), by_size)
        cuts = np.flatnonzero(rest[1:] > rest[:-1]) + 1
        cuts = cuts[(cuts >= _LEAST_ROWS) & (cuts <= len(rest) - _LEAST_ROWS)]
        if bands < 2 or len(cuts) == 0:
            return edges
        distance = abs(cuts - len(rest) / bands)
        near = cuts[distance <= max(_LEEWAY * len(rest) / bands, distance.min())]
        low, high, ideal = rest[near[0] - 1], rest[near[-1]], rest[cuts[distance.argmin()]]
        rounded = _round_dates(ideal) if dates else _round_numbers(ideal, max(-low, high))
        edges.append(next((edge for edge in rounded if low < edge <= high), float(ideal)))
        rest = rest[rest >= edges[-1]]


def _round_numbers(value: float, largest: float) -> Iterator[float]:
    """Yield the numbers on each side of ``value``, from the roundest to those of twelve digits."""
    top = math.ceil(math.log10(largest or 1))
    for exponent in range(top, top - 12, -1):
        # Fractions make three tenths 0.3, where floats would make it 0.30000000000000004.
        for step in Fraction(10) ** exponent, Fraction(10) ** exponent / 2:
            below = Fraction(value) // step * step
            yield from sorted([float(below), float(below + step)], key=lambda e: abs(e - value))


def _round_dates(days: float) -> Iterator[float]:
    """Yield the starts of the decade, year, quarter, month, day and hour on each side of a date."""
    for unit in "10Y", "Y", "3M", "M", "D", "h", "m":
        below = to_datetimes(np.array([days])).astype(f"M8[{unit}]")
        above = below + np.array(1, f"m8[{unit}]")
        starts = np.r_[below, above].astype("M8[s]").astype(np.int64) / 86_400
        yield from sorted(starts.tolist(), key=lambda start: abs(start - days))


def band_names(values: Array, edges: list[float], dates: bool = False) -> list[str]:
    """Name the bands that ``edges`` make. A band with one distinct value is named by that value."""
    whole = not dates and not (np.r_[values, edges] % 1).any()
    band, names = np.searchsorted(edges, values, side="right"), []
    below, above = ("before", "later") if dates else ("under", "over")
    for k, (low, high) in enumerate(zip([None, *edges], [*edges, None], strict=True)):
        inside = values[band == k]
        if inside.min() == inside.max():
            names.append(value_name(inside[0], dates))
        elif low is None:
            names.append("any value" if high is None else f"{below} {value_name(high, dates)}")
        elif high is None:
            names.append(f"{value_name(low, dates)} and {above}")
        else:
            end = value_name(high - 1) if whole else f"{below} {value_name(high, dates)}"
            names.append(f"{value_name(low, dates)} to {end}")
    return names


def value_name(value: float, dates: bool = False) -> str:
    """Write a number or a date in full. A year gets no comma."""
    if dates:
        return np.datetime_as_string(to_datetimes(np.array([value])), unit="auto")[0].item()
    return f"{value + 0.0:{',' if abs(value) >= 10_000 else ''}.15g}"
