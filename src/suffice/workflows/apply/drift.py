"""Count how new rows depart from those that a model was fitted on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from suffice.data.column import Column, describe_unseen
from suffice.data.table import read_vector
from suffice.support.errors import counted, listing, notify

# A value is far out when it lies beyond the fitted range by this share of the range.
_MARGIN = 0.5
_MOST_NOTICES = 8


def far_out(column: Column, numbers: Any) -> Any:
    """Mark the numbers that lie well outside a column's fitted range."""
    margin = _MARGIN * (column.high - column.low)
    return (numbers < column.low - margin) | (numbers > column.high + margin)


def describe_range(column: Column) -> str:
    """Word a column's fitted range, as in "18 to 90"."""
    return f"{_shown(column, column.low)} to {_shown(column, column.high)}"


class Drift:
    """Unseen categories, far values and new gaps in ``columns``, summed over batches."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = {column.name: column for column in columns}
        self._unseen: dict[str, Counter[Any]] = defaultdict(Counter)
        self._far: Counter[str] = Counter()
        self._first_far: dict[str, float] = {}
        self._gaps: Counter[str] = Counter()

    def add(self, columns: Mapping[str, Any]) -> None:
        """Look at a batch of rows, given as a series for each column."""
        for name, column in self._columns.items():
            raw = read_vector(columns[name])
            codes = column.encode(raw)
            gaps = int(np.isnan(codes).sum())
            if column.kind == "categorical":
                unseen = column.unseen(raw) if gaps else Counter()
                self._unseen[name] += unseen
                gaps -= unseen.total()
            elif len(far := codes[far_out(column, codes)]):
                self._far[name] += len(far)
                self._first_far.setdefault(name, far[0])
            if gaps and not column.has_gaps:
                self._gaps[name] += gaps

    def announce(self) -> None:
        """Issue the notices, with the counts of all batches."""
        unseen = {name: describe_unseen(name, seen) for name, seen in self._unseen.items() if seen}
        _announce(unseen, "categories that were not seen in fitting")
        far = {name: self._describe_far(name, count) for name, count in self._far.most_common()}
        _announce(far, "values far out of range")
        gaps = {
            name: f"Column {name!r} is missing in {counted(count, 'row')}, but had no gaps in "
            "fitting, so results for such rows are less sure."
            for name, count in self._gaps.most_common()
        }
        _announce(gaps, "missing values, but had no gaps in fitting")

    def _describe_far(self, name: str, count: int) -> str:
        column = self._columns[name]
        return (
            f"Column {name!r} has {counted(count, 'value')} far outside the range seen in "
            f"fitting, {describe_range(column)}, such as {_shown(column, self._first_far[name])}. "
            "Check the units."
        )


def _announce(notices: dict[str, str], fault: str) -> None:
    for notice in list(notices.values())[:_MOST_NOTICES]:
        notify(notice)
    if rest := list(notices)[_MOST_NOTICES:]:
        notify(f"More columns have {fault}: {listing(rest)}.")


def _shown(column: Column, number: float) -> str:
    if column.kind == "date":
        return str(column.decode(np.array([number]))[0].astype("datetime64[D]"))
    return f"{number:,.7g}"
