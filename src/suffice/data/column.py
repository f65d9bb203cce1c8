"""One column's type, and its values as numbers and back."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.data.parsing.values import LAST_SHORT_YEAR, as_days, as_written_number
from suffice.data.parsing.words import GAP_WORDS, GAP_WORDS_AMONG_NUMBERS
from suffice.data.spikes import far_codes
from suffice.data.table import Dates, Labels, RawColumn, to_datetimes
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    counted,
    listing,
    notify,
    notify_about,
)

# Part of the model format, as are ``spelling`` and the values of ``SetAside``.
Kind = Literal["numeric", "date", "categorical", "ignored"]


class SetAside(StrEnum):
    """Why a column is no feature."""

    REQUESTED = auto()
    EMPTY = auto()
    CONSTANT = auto()
    ROW_NUMBERS = auto()
    IDENTIFIER = auto()
    FREE_TEXT = auto()
    MANY_CATEGORIES = auto()
    SUBJECT = auto()
    TIME = auto()
    SURVEY_DETAILS = auto()
    RESTATES_TARGET = auto()
    FOLLOW_UP = auto()
    RARE_CATEGORIES = auto()


_REASONS = {
    None: "",
    SetAside.REQUESTED: "as asked",
    SetAside.EMPTY: "empty",
    SetAside.CONSTANT: "constant",
    SetAside.ROW_NUMBERS: "row numbers",
    SetAside.IDENTIFIER: "an identifier",
    SetAside.FREE_TEXT: "free text",
    SetAside.MANY_CATEGORIES: "more than 1,000 categories",
    SetAside.SUBJECT: "the subject of each row",
    SetAside.TIME: "the time of each row",
    SetAside.SURVEY_DETAILS: "details of how a survey was taken",
    SetAside.RESTATES_TARGET: "a copy of the target",
    SetAside.FOLLOW_UP: "known only at the end of the follow-up",
    SetAside.RARE_CATEGORIES: "categories that are each too rare to learn from",
}


def spelling(value: Any) -> str:
    """Reduce a value to the form in which ``Yes`` and `` YES``, or 3 and 3.0, are equal."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()
    if text.endswith(".") and text[-2:-1].isalpha():
        text = text[:-1]
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def as_number(value: Any) -> float | None:
    """Read a value as a number: NaN for a gap, and None for a word."""
    if isinstance(value, str) and spelling(value) in GAP_WORDS:
        return np.nan
    try:
        return None if isinstance(value, str) and "_" in value else float(value)
    except OverflowError:
        return np.inf
    except (TypeError, ValueError):
        return None


def _exact_number(value: Any) -> Decimal | None:
    """Read a value as a number with all its digits, so that long identifiers stay apart."""
    number = as_number(value)
    if number is None or not np.isfinite(number):
        return None
    return Decimal(str(value) if isinstance(value, str) or type(value) is int else repr(number))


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

    ``low`` and ``high`` bound its numbers, ``gap_codes`` are the values that mean missing,
    and ``set_aside`` says why it is ignored. A constant column that is ignored keeps its value as
    its only category. ``day_first`` and ``last_year`` say how dates that come as text are read,
    and ``decimal`` and ``unit`` how numbers are. ``whole`` says that all its numbers were whole.
    With ``has_rare``, it had categories with too few rows to be stored, and those count as gaps.
    With ``finds_codes``, so does any code such as -999 that lies far outside its range.
    With ``ordered``, its categories stand in the order that its type declared.
    """

    name: str
    kind: Kind
    categories: tuple[Any, ...] = ()
    low: float = np.nan
    high: float = np.nan
    has_gaps: bool = False
    gap_codes: tuple[Any, ...] = ()
    set_aside: SetAside | None = None
    day_first: bool = False
    decimal: str = "."
    whole: bool = False
    has_rare: bool = False
    last_year: int = LAST_SHORT_YEAR
    unit: str = ""
    finds_codes: bool = False
    ordered: bool = False

    @property
    def reason(self) -> str:
        """``set_aside`` in words, for people to read."""
        return _REASONS[self.set_aside]

    @property
    def identifies_rows(self) -> bool:
        """Whether it was set aside as an identifier, row numbers, their subject or their time."""
        keys = SetAside.IDENTIFIER, SetAside.ROW_NUMBERS, SetAside.SUBJECT, SetAside.TIME
        return self.set_aside in keys

    @property
    def never_varied(self) -> bool:
        """Whether it was set aside as constant or empty."""
        return self.set_aside in (SetAside.CONSTANT, SetAside.EMPTY)

    def as_numeric(self) -> "Column":
        """Read categories that are all digits, such as 007, as numbers. Others stay."""
        if self.categories and all(isinstance(c, str) and c.isdecimal() for c in self.categories):
            return replace(self, kind="numeric", categories=())
        return self

    def encode(self, raw: RawColumn) -> NDArray[np.float64]:
        """Turn values into numbers or category indices, with NaN for gaps."""
        if self.kind == "categorical":
            return self._category_indices(as_labels(raw))
        if isinstance(raw, Labels):
            numbers = self._parse(raw)
        else:
            numbers = raw.days if isinstance(raw, Dates) else raw
            if isinstance(raw, Dates) != (self.kind == "date") and not np.isnan(numbers).all():
                then, now = ("numbers", "dates") if isinstance(raw, Dates) else ("dates", "numbers")
                raise InputError(
                    f"Column {self.name!r} held {then} in fitting, and now holds {now}. "
                    f"Convert it to {then}."
                )
        if np.isinf(numbers).any():
            raise infinite_values(self.name, numbers)
        codes = [code for code in map(as_number, self.gap_codes) if code is not None]
        for code in self.new_codes(numbers):
            if code not in codes:
                notify_about(self.name, "Read a code as a gap in {columns}.", f"{code:.7g}")
                codes.append(code)
        return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers

    def new_codes(self, numbers: NDArray[np.floating]) -> list[float]:
        """List the codes for a gap, such as -999, among some new rows' numbers."""
        return far_codes(numbers, self.low, self.high) if self.finds_codes else []

    def usual_code(self, value: Any) -> float | None:
        """Encode one value quickly, if it is sure to need no parsing rule and to get no notice.

        That is a number within the fitted range, a category's own text, or a gap where fitting
        had some. Anything else gives None, and is left to ``encode``.
        """
        if value is None:
            return np.nan if self.has_gaps else None
        if self.kind == "categorical":
            if type(value) is not str or (value in self._by_text and value != value.strip()):
                return None
            return self._by_text.get(value.strip())
        if self.kind != "numeric" or self.gap_codes:
            return None
        if type(value) is str and self.decimal == ".":
            value = as_number(value)
        is_number = type(value) is int or isinstance(value, float)
        usual = is_number and self.low <= value <= self.high and not (self.whole and value % 1)
        return float(value) if usual else None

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

    def restore(self, values: NDArray[Any], raw: RawColumn) -> None:
        """Write the categories that were given over ``values``, leaving what filled their gaps."""
        labels, gaps = as_labels(raw), {"", *map(spelling, self.gap_codes)}
        words = any(isinstance(category, str) for category in self.categories)
        given = np.full(len(labels.values) + 1, None)
        for i, (value, index) in enumerate(
            zip(labels.values, self._match(labels.values), strict=True)
        ):
            if words and spelling(value) not in gaps and (isinstance(value, str) or index is None):
                given[i] = str(value)
            elif index is None:
                given[i] = value
        rows = np.array([value is not None for value in given])[labels.index]
        values[rows] = given[labels.index[rows]]

    def unseen(self, raw: RawColumn) -> Counter[Any]:
        """Count the rows of each value that is neither a known category nor a gap."""
        labels = as_labels(raw)
        return _unmatched(labels, self._match(labels.values))

    def _category_indices(self, labels: Labels) -> NDArray[np.float64]:
        indices = self._match(labels.values)
        if not self.has_rare and (unseen := _unmatched(labels, indices)):
            notify(describe_unseen(self.name, unseen), UnseenCategories)
        return spread(labels, [np.nan if index is None else index for index in indices])

    def _match(self, values: list[Any]) -> list[float | None]:
        """Find each value's category: NaN for a gap, and None if it has none."""
        exact, known = self._by_text, self._by_spelling

        def find(value: Any) -> float | None:
            if isinstance(value, str) and (value in exact or value.strip() in exact):
                return exact[value if value in exact else value.strip()]
            if (word := spelling(value)) in known:
                return known[word]
            return self._by_number.get(_exact_number(value))

        return [find(value) for value in values]

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {value: i for i, value in enumerate(self.categories) if isinstance(value, str)}

    @cached_property
    def _by_spelling(self) -> dict[str, float]:
        known: dict[str, float] = dict.fromkeys(GAP_WORDS, np.nan)
        known |= {spelling(code): np.nan for code in self.gap_codes}
        known |= {spelling(value): i for i, value in enumerate(self.categories)}
        if self.categories and isinstance(self.categories[0], bool):
            known |= {str(int(value)): i for i, value in enumerate(self.categories)}
        return known

    @cached_property
    def _by_number(self) -> dict[Decimal | None, int]:
        """Index the categories by numeric value, so that the text 07 matches the number 7."""
        numbers = {_exact_number(value): i for i, value in enumerate(self.categories)}
        return {number: i for number, i in numbers.items() if number is not None}

    def _parse(self, labels: Labels) -> NDArray[np.float64]:
        gaps = {spelling(code) for code in self.gap_codes}
        dated = self.kind == "date"
        read = (
            as_days(labels.values, self.day_first, self.last_year)
            if dated
            else _as_numbers(without_unit(labels.values, self.unit), self.decimal)
        )
        numbers = []
        for i, (value, number) in enumerate(zip(labels.values, read, strict=True)):
            if (gaps and spelling(value) in gaps) or (number is None and _is_gap(value)):
                number = np.nan
            if number is None:
                holds = "dates" if dated else f"numbers in {self.unit}" if self.unit else "numbers"
                raise InputError(
                    f"Column {self.name!r} holds {holds}, but row "
                    f"{int(np.argmax(labels.index == i)) + 1:,} has {value!r}. Correct it, "
                    "declare it a gap with --missing (missing=), or pass --categorical "
                    "(categorical=)."
                )
            numbers.append(number)
        self._check_percent_signs(labels.values, numbers)
        return spread(labels, numbers)

    def _check_percent_signs(self, values: list[Any], numbers: list[float]) -> None:
        """45% is read as 45, which is right only if the other values are percentages too."""
        pairs = zip(values, numbers, strict=True)
        signed = {"%" in str(value) for value, number in pairs if abs(number) > 0}
        if len(signed) > 1:
            raise InputError(
                f"Column {self.name!r} has a % on only some values. Convert it to one unit."
            )
        if True in signed:
            notify_about(self.name, "Dropped the sign % from the numbers in {columns}.")


def _unmatched(labels: Labels, indices: list[float | None]) -> Counter[Any]:
    if None not in indices:
        return Counter()
    found = zip(labels.values, indices, labels.counts().tolist(), strict=True)
    return Counter({value: count for value, index, count in found if index is None and count})


def describe_unseen(name: str, unseen: Counter[Any], or_rare: bool = False) -> str:
    """Word the notice about a column's new categories."""
    return (
        f"Column {name!r} has categories that were {'rare or ' * or_rare}not seen in fitting, in "
        f"{counted(unseen.total(), 'row')}: {listing(unseen)}. They count as missing."
    )


def infinite_values(name: str, numbers: NDArray[np.floating]) -> InputError:
    """Build the error for a column that holds an infinity."""
    row = int(np.argmax(np.isinf(numbers))) + 1
    return InputError(
        f"Column {name!r} has an infinite value (inf) in row {row:,}. "
        "Replace it with a number or leave it empty."
    )


def without_unit(values: list[Any], unit: str) -> list[Any]:
    """Take a unit such as kg or CHF off either end of the values that have it."""
    if not unit:
        return values
    word = re.escape(unit)
    affix = re.compile(rf"^\s*{word}\s*|(?<=[\d\s]){word}s?\s*$", re.IGNORECASE)
    return [affix.sub("", value).strip() if isinstance(value, str) else value for value in values]


def _as_numbers(values: list[Any], decimal: str) -> list[float | None]:
    plain = [None if decimal == "," and isinstance(v, str) else as_number(v) for v in values]
    pairs = zip(plain, values, strict=True)
    return [as_written_number(v, decimal) if number is None else number for number, v in pairs]


def _is_gap(value: Any) -> bool:
    return spelling(value) in GAP_WORDS or str(value).strip().lower() in GAP_WORDS_AMONG_NUMBERS
