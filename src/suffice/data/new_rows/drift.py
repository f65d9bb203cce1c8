"""Count how new rows depart from those that a model was fitted on."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, describe_unseen
from suffice.data.table import RawColumn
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
