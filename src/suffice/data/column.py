"""One column's type, and its values as numbers and back."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.data.errors import InputError, listing, notify
from suffice.data.table import Dates, Labels, RawColumn, to_datetimes

GAP_WORDS = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a"})

Kind = Literal["numeric", "date", "categorical", "ignored"]


def spelling(value: Any) -> str:
    """Reduce a value to the form in which ``Yes`` and `` YES``, or 3 and 3.0, are equal."""
    text = " ".join(str(value).split()).casefold()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def as_number(value: Any) -> float | None:
    """Read a value as a number: NaN for a gap, and None for a word."""
    if isinstance(value, str) and spelling(value) in GAP_WORDS:
        return np.nan
    try:
        return None if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError):
        return None


def as_labels(raw: RawColumn) -> Labels:
    """View any column as categories."""
    if isinstance(raw, Labels):
        return raw
    numbers = raw.days if isinstance(raw, Dates) else raw
    present = ~np.isnan(numbers)
    distinct, inverse = np.unique(numbers[present], return_inverse=True)
    index = np.full(len(numbers), -1, dtype=np.intp)
    index[present] = inverse
    if isinstance(raw, Dates):
        return Labels(index, [str(time) for time in to_datetimes(distinct).astype("M8[s]")])
    return Labels(index, [int(v) if v.is_integer() else v for v in distinct.tolist()])


def spread(labels: Labels, per_value: list[float]) -> NDArray[np.float64]:
    """Give each row the number of its value, and NaN for a gap."""
    return np.array([*per_value, np.nan], dtype=np.float64)[labels.index]


@dataclass(frozen=True)
class Column:
    """What fitting learned about one column.

    ``low`` and ``high`` bound its numbers, ``gap_codes`` are the values declared to mean
    missing, and ``reason`` says why it is ignored. A constant column that is ignored keeps its
    value as its only category.
    """

    name: str
    kind: Kind
    categories: tuple[Any, ...] = ()
    low: float = np.nan
    high: float = np.nan
    has_gaps: bool = False
    gap_codes: tuple[Any, ...] = ()
    reason: str = ""

    def encode(self, raw: RawColumn) -> NDArray[np.float64]:
        """Turn values into numbers or category indices, with NaN for gaps."""
        if self.kind == "categorical":
            return self._category_indices(as_labels(raw))
        if isinstance(raw, Labels):
            numbers = self._parse(raw)
        else:
            numbers = raw.days if isinstance(raw, Dates) else raw
        if np.isinf(numbers).any():
            raise infinite_values(self.name, numbers)
        codes = [code for code in map(as_number, self.gap_codes) if code is not None]
        return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers

    def decode(self, codes: NDArray[np.floating]) -> NDArray[Any]:
        """Turn what ``encode`` gave back into values."""
        if self.kind == "numeric":
            return codes
        if self.kind == "date":
            return to_datetimes(codes)
        values = np.array([*self.categories, None], dtype=object)
        if self.kind == "ignored":
            return np.repeat(values[:1], len(codes))
        return values[np.where(np.isnan(codes), -1, codes).astype(np.intp)]

    def _category_indices(self, labels: Labels) -> NDArray[np.float64]:
        known: dict[str, float] = dict.fromkeys(GAP_WORDS, np.nan)
        known |= {spelling(code): np.nan for code in self.gap_codes}
        known |= {spelling(value): i for i, value in enumerate(self.categories)}
        if self.categories and isinstance(self.categories[0], bool):
            known |= {str(int(value)): i for i, value in enumerate(self.categories)}
        spellings = [spelling(value) for value in labels.values]
        unseen = [i for i, word in enumerate(spellings) if word not in known]
        rows = int(np.isin(labels.index, unseen).sum()) if unseen else 0
        if rows:
            notify(
                f"Column {self.name!r} has categories that were not seen in fitting, in {rows:,} "
                f"rows: {listing(labels.values[i] for i in unseen)}. They count as missing."
            )
        return spread(labels, [known.get(word, np.nan) for word in spellings])

    def _parse(self, labels: Labels) -> NDArray[np.float64]:
        gaps = {spelling(code) for code in self.gap_codes}
        read = _as_days if self.kind == "date" else as_number
        numbers = []
        for i, value in enumerate(labels.values):
            number = np.nan if gaps and spelling(value) in gaps else read(value)
            if number is None:
                holds = "dates" if self.kind == "date" else "numbers"
                raise InputError(
                    f"Column {self.name!r} holds {holds}, but row "
                    f"{int(np.argmax(labels.index == i)) + 1:,} has {value!r}. Correct it, "
                    "declare it a missing value, or declare the column categorical."
                )
            numbers.append(number)
        return spread(labels, numbers)


def infinite_values(name: str, numbers: NDArray[np.floating]) -> InputError:
    """Build the error for a column that holds an infinity."""
    row = int(np.argmax(np.isinf(numbers))) + 1
    return InputError(
        f"Column {name!r} has an infinite value (inf) in row {row:,}. "
        "Replace it with a number or leave it empty."
    )


def _as_days(value: Any) -> float | None:
    if spelling(value) in GAP_WORDS:
        return np.nan
    try:
        return float(np.datetime64(value, "us").astype(np.int64) / 86_400e6)
    except ValueError:
        return None
