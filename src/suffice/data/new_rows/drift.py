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
_MOST_NOTICES = 8


def usual_range(column: Column) -> tuple[float, float]:
    """Return the bounds beyond which a number is far out."""
    margin = _MARGIN * (column.high - column.low)
    return column.low - margin, column.high + margin


def far_out(column: Column, numbers: Any) -> Any:
    """Mark the numbers that lie well outside a column's fitted range."""
    low, high = usual_range(column)
    return (numbers < low) | (numbers > high)


def describe_range(column: Column) -> str:
    """Word a column's fitted range, as in "18 to 90"."""
    return f"{_shown(column, column.low)} to {_shown(column, column.high)}"


class Drift:
    """Unseen categories, far values and new gaps, summed over columns' batches of rows."""

    def __init__(self) -> None:
        self._unseen: dict[str, Counter[Any]] = defaultdict(Counter)
        self._far: Counter[str] = Counter()
        self._first_far: dict[str, tuple[Column, float]] = {}
        self._gaps: Counter[str] = Counter()

    def encode(self, column: Column, raw: RawColumn) -> NDArray[np.float64]:
        """Encode a batch of one column's values, and count those that are unlike fitting's."""
        with silenced(UnseenCategories):
            codes, name = column.encode(raw), column.name
        gaps = np.count_nonzero(np.isnan(codes))
        if column.kind == "categorical":
            if gaps and (unseen := column.unseen(raw)):
                self._unseen[name] += unseen
                gaps -= unseen.total()
        elif len(far := codes[far_out(column, codes)]):
            self._far[name] += len(far)
            self._first_far.setdefault(name, (column, far[0]))
        if gaps and not column.has_gaps:
            self._gaps[name] += int(gaps)
        return codes

    def announce(self, briefly: bool = False) -> None:
        """Issue the notices. ``briefly`` describes one column for far values, and one for gaps."""
        unseen = {name: describe_unseen(name, seen) for name, seen in self._unseen.items()}
        _announce(unseen, "categories that were not seen in fitting", UnseenCategories)
        far = {name: self._describe_far(name, count) for name, count in self._far.most_common()}
        _announce(far, "values far out of range", UnusualValues, briefly)
        gaps = {
            name: f"Column {name!r} is missing in {counted(count, 'row')}, but had no gaps in "
            "fitting, so results for such rows are less sure."
            for name, count in self._gaps.most_common()
        }
        _announce(gaps, "missing values, but had no gaps in fitting", UnusualValues, briefly)

    def _describe_far(self, name: str, count: int) -> str:
        column, first = self._first_far[name]
        return (
            f"Column {name!r} has {counted(count, 'value')} far outside the range seen in "
            f"fitting, {describe_range(column)}, such as {_shown(column, first)}. Check the units."
        )


def _announce(
    by_column: dict[str, str], fault: str, kind: type[Notice], briefly: bool = False
) -> None:
    most = 1 if briefly else _MOST_NOTICES
    notices = list(by_column.values())[:most]
    if rest := list(by_column)[most:]:
        notices.append(f"More columns have {fault}: {listing(rest)}.")
    for notice in [" ".join(notices)] if briefly and notices else notices:
        notify(notice, kind)


def _shown(column: Column, number: float) -> str:
    if column.kind == "date":
        return str(column.decode(np.array([number]))[0].astype("datetime64[D]"))
    return f"{number:,.7g}"
