"""Encode new rows once, and say how they depart from those that a model was fitted on.

``used`` marks the values that a prediction rests on, as rows x the columns of the parsed rows.
``reporting/form/templates`` follows the same rules.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, as_labels, describe_unseen
from suffice.data.containers import as_table, in_memory, is_pandas, is_series
from suffice.data.matrices import whole_columns
from suffice.data.new_rows.records import Records, as_records
from suffice.data.schema import Schema, are_plain
from suffice.data.table import Header, Labels, RawColumn, Table, read_objects
from suffice.support.arrays import Flags
from suffice.support.errors import (
    Notice,
    UnseenCategories,
    UnusualValues,
    counted,
    listing,
    notify,
    silenced,
)

# A value is far out when it lies beyond the fitted range by this share of the range.
_MARGIN = 0.5


def plausible_range(column: Column) -> tuple[float, float]:
    """Return the bounds beyond which a number is far out, or negative where none was seen."""
    margin = _MARGIN * (column.high - column.low)
    floor = 0 if column.kind == "numeric" and column.low >= 0 else -np.inf
    return max(column.low - margin, floor), column.high + margin


def implausible(column: Column, numbers: Any) -> Any:
    """Mark the numbers that are likely to be slips, and so are queried."""
    low, high = plausible_range(column)
    return (numbers < low) | (numbers > high) | (takes_no_fraction(column) & (numbers % 1 > 0))


def unfamiliar(column: Column, numbers: Any) -> Any:
    """Mark the numbers that get a caution on the result: those, and any outside the range."""
    return (numbers < column.low) | (numbers > column.high) | implausible(column, numbers)


def takes_no_fraction(column: Column) -> bool:
    """Whether a fraction is queried. A time of day in a column of dates is not."""
    return column.whole and column.kind == "numeric"


def describe_range(column: Column) -> str:
    """Word a column's fitted range, as in "18 to 90"."""
    return f"{_shown(column, column.low)} to {_shown(column, column.high)}"


def describe_value(column: Column, number: float) -> str:
    """Word an unfamiliar number and its fault, as in "6, outside the range seen, 18 to 90"."""
    if column.low <= number <= column.high:
        return f"{float(number)}, but only whole numbers were seen"
    return f"{_shown(column, number)}, outside the range seen, {describe_range(column)}"


class Drift:
    """Unseen categories, implausible numbers and new gaps, summed over batches of rows."""

    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self._rows: Counter[str] = Counter()
        self._unseen: dict[str, Counter[Any]] = defaultdict(Counter)
        self._odd: Counter[str] = Counter()
        self._first_odd: dict[str, float] = {}
        self._gaps: Counter[str] = Counter()

    def encode(self, column: Column, raw: RawColumn) -> NDArray[np.float64]:
        """Encode a batch of one column's values, and count those that are unlike fitting's."""
        with silenced(UnseenCategories):
            codes, name = column.encode(raw), column.name
        self._columns[name] = column
        self._rows[name] += len(codes)
        gaps = np.count_nonzero(np.isnan(codes))
        if column.kind == "categorical":
            if gaps and (unseen := column.unseen(raw)):
                self._unseen[name] += unseen
                gaps -= unseen.total()
        elif len(odd := codes[implausible(column, codes)]):
            self._odd[name] += len(odd)
            self._first_odd.setdefault(name, odd[0])
        if gaps and not column.has_gaps:
            self._gaps[name] += int(gaps)
        return codes

    def announce(self) -> None:
        """Issue one notice of each kind, which describes one column and names the others."""
        # Where fitting had rare categories, some rows that match no category are to be expected.
        unseen = {
            name: describe_unseen(name, values, self._columns[name].has_rare)
            for name, values in self._unseen.items()
            if not self._columns[name].has_rare or 2 * values.total() > self._rows[name]
        }
        _announce(unseen, "such categories", UnseenCategories)
        odd = {
            name: f"Column {name!r} has {counted(count, 'implausible value')}, such as "
            f"{describe_value(self._columns[name], self._first_odd[name])}. Check for a slip, or "
            "for other units."
            for name, count in self._odd.most_common()
        }
        _announce(odd, "implausible values", UnusualValues)
        gaps = {
            name: f"Column {name!r} is missing in {counted(count, 'row')}, but had no gaps in "
            "fitting, so results for such rows are less sure."
            for name, count in self._gaps.most_common()
        }
        _announce(gaps, "such gaps", UnusualValues)


def _announce(by_column: dict[str, str], fault: str, kind: type[Notice]) -> None:
    if by_column:
        first, *rest = by_column
        notify(
            by_column[first] + f" More columns have {fault}: {listing(rest)}." * bool(rest), kind
        )


def _shown(column: Column, number: float) -> str:
    if column.kind == "date":
        return str(column.decode(np.array([number]))[0].astype("datetime64[D]"))
    return f"{number:,.7g}"


@dataclass(frozen=True)
class ParsedRows:
    """New rows, matched to a ``schema`` and encoded.

    Attributes
    ----------
    given : the caller's frame or array, or ``Records``.
    header : its columns.
    columns : the positions in the schema of the columns that were asked for.
    codes : rows x ``columns``, as ``Schema.codes`` gives them.
    raw : the values as they were given, by place in ``columns``, if the codes may not tell them.
    """

    schema: Schema
    given: Any
    header: Header
    columns: list[int]
    codes: NDArray[np.floating]
    raw: dict[int, RawColumn]

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def index(self) -> Any:
        """The rows' pandas index, if they have one."""
        if isinstance(self.given, Records):
            label = getattr(self.given.series, "name", None)
            return None if label is None else [label]
        return self.given.index if is_pandas(self.given) else None

    def readable(self, place: int, rows: NDArray[np.intp]) -> NDArray[Any]:
        """Return some rows of one of ``columns`` as Python's values, with None for a gap."""
        column, raw = self.schema.columns[self.columns[place]], self.raw.get(place)
        if column.kind == "categorical" and isinstance(raw, Labels):
            # An unseen category counts as a gap, but the reader should still see what it was.
            words = [v.strip() if isinstance(v, str) else v for v in raw.values]
            return np.array([*words, None], dtype=object)[raw.index[rows]]
        codes = self.codes[:, place][rows]
        values = column.decode(codes).astype(object)
        gaps = np.isnan(codes)
        values[gaps] = None
        if column.has_rare and raw is not None:
            labels = as_labels(raw)
            unseen = column.unseen(labels)
            given = np.array([*(v if v in unseen else None for v in labels.values), None], object)
            values[gaps] = given[labels.index[rows][gaps]]
        return values


def parse_rows(
    X: Any, schema: Schema, columns: list[int], unread: Collection[int] = ()
) -> ParsedRows:
    """Encode some ``columns`` of X, with a notice of unseen categories, odd values and new gaps.

    Those in ``unread`` come back as gaps, and X need not have them if its columns have names.
    """
    records = as_records(X, schema, [j for j in columns if j not in unread])
    if records is None:
        X = as_table(X) if is_series(X := in_memory(X)) else X
    table = Table(X) if records is None else records
    sources = schema.locate(table.header, columns, unread)
    wanted = [-1 if j in unread else sources[j] for j in columns]
    codes, raw = encode_and_check(table, wanted, [schema.columns[j] for j in columns])
    return ParsedRows(schema, X if records is None else records, table.header, columns, codes, raw)


def encode_and_check(
    table: Table | Records, sources: list[int], columns: list[Column]
) -> tuple[NDArray[np.floating], dict[int, RawColumn]]:
    """Return the codes and the ``raw`` of ``ParsedRows``. A source of -1 gives gaps."""
    todo = [place for place, source in enumerate(sources) if source >= 0]
    if isinstance(table, Records) and table.n_rows == 1:
        # NumPy's cost for each call would be most of the time that one row takes.
        usual = [
            np.nan if source < 0 else column.usual_code(table.columns[source][0])
            for column, source in zip(columns, sources, strict=True)
        ]
        codes = np.array([usual], dtype=np.float64)
        todo = [place for place in todo if usual[place] is None]
    elif isinstance(table, Table) and table.matrix is not None and are_plain(columns):
        # A wide array is checked as a whole, and only its doubtful columns one by one.
        single = table.matrix.dtype == np.float32
        codes = table.matrix[:, sources].astype(np.float32 if single else np.float64, copy=False)
        codes[:, np.less(sources, 0)] = np.nan
        low, high = np.array([(column.low, column.high) for column in columns]).T
        usual_columns = ((codes >= low) & (codes <= high)).all(axis=0)
        usual_columns &= np.less_equal([column.whole for column in columns], whole_columns(codes))
        todo = [place for place in todo if not usual_columns[place]]
    else:
        codes = np.full((table.n_rows, len(columns)), np.nan, order="F")
    raw = {place: table.column(sources[place]) for place in todo}
    if todo:
        drift = Drift()
        for place in todo:
            codes[:, place] = drift.encode(columns[place], raw[place])
        drift.announce()
    return codes, raw


def lacking(rows: ParsedRows) -> Flags:
    """Mark the gaps that are no answer, because fitting saw none in their column."""
    schema = rows.schema
    expected = [schema.gaps_are_answers or schema.columns[j].has_gaps for j in rows.columns]
    return np.isnan(rows.codes) & np.logical_not(expected)


def without_values(rows: ParsedRows, used: Flags) -> Flags:
    """Mark the rows that use nothing but gaps."""
    return ~(used & ~np.isnan(rows.codes)).any(axis=1)


def cautions(rows: ParsedRows, used: Flags) -> dict[int, list[str]]:
    """Describe the doubtful values of each row that has some, by the row's position."""
    found = defaultdict(list)
    for place in np.flatnonzero(used.any(axis=0)).tolist():
        column, codes = rows.schema.columns[rows.columns[place]], rows.codes[:, place]
        gaps = np.flatnonzero(used[:, place] & np.isnan(codes))
        for row, value in zip(gaps.tolist(), rows.readable(place, gaps), strict=True):
            if value is not None and column.unseen(read_objects([value])):
                found[row].append(f"{column.name} is {value}, which counts as missing")
            elif not column.has_gaps:
                found[row].append(f"{column.name} is missing, which it never was in fitting")
        for row in np.flatnonzero(used[:, place] & unfamiliar(column, codes)).tolist():
            found[row].append(f"{column.name} is {describe_value(column, codes[row])}")
    return found
