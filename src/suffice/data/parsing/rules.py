"""Decide from a survey whether each column is numbers, dates or text, and say what was guessed."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from suffice.data.parsing.dates import DATE_FORMS, read_dates
from suffice.data.parsing.numerals import NUMBER_FORMS, PROVES, VALID, WHOLE, read_numbers
from suffice.data.parsing.survey import FormCounts
from suffice.data.parsing.words import GAP_WORDS
from suffice.support.errors import InputError, listing, notify

_ORDERS = {"day first": {"day first"}, "month first": {"month first"}}


@dataclass(frozen=True)
class TextFormat:
    """How one column's text is read."""

    dtype: type[pl.DataType] = pl.String
    decimal: str = "."
    day_first: bool = True

    def parse(self, text: pl.Series) -> pl.Series:
        """Convert text. Whatever does not fit the format becomes null."""
        if self.dtype == pl.String:
            return text
        if self.dtype.is_numeric():
            return read_numbers(text.str.strip_chars(), self.decimal, self.dtype)
        distinct = text.drop_nulls().unique()
        times = read_dates(distinct)["day_first" if self.day_first else "month_first"]
        return text.replace_strict(distinct, times, default=None).cast(self.dtype)


@dataclass
class TypingRules:
    """Chooses the formats of a table's columns. One that shows no convention follows the others.

    A file is refused where an option would settle a doubt. A frame, which has no ``file`` and no
    such options, gets a notice.

    Attributes
    ----------
    file : what messages call the file.
    decimal, day_first : the conventions that the user stated.
    separator : the character between the file's fields, if it has one.
    lenient : the columns that are read as text where they would otherwise be refused.
    """

    file: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None
    lenient: Collection[str] = ()
    _marks: set[str] = field(default_factory=set)
    _orders: set[str] = field(default_factory=set)
    _guesses: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def formats(self, columns: Mapping[str, FormCounts]) -> list[TextFormat]:
        """Return one format a column, and issue a notice for each guess."""
        for found in columns.values():
            if found.mostly(NUMBER_FORMS | DATE_FORMS):
                self._marks.update(_shown(found, PROVES))
                self._orders.update(_shown(found, _ORDERS))
        formats = []
        for name, found in columns.items():
            try:
                formats.append(self._format(name, found))
            except InputError:
                if name not in self.lenient:
                    raise
                formats.append(TextFormat())
        for guess, names in self._guesses.items():
            notify(guess.replace("{columns}", listing(names)))
        return formats

    def _format(self, name: str, found: FormCounts) -> TextFormat:
        _, gap = found.first.get("gap", (0, ""))
        if name in self.lenient and gap.lower() not in GAP_WORDS:
            return TextFormat()  # Beside 1, 2 and 3, "none" may be a category.
        chosen = None
        if found.mostly(NUMBER_FORMS):
            chosen = self._numbers(name, found)
        elif found.mostly(DATE_FORMS):
            chosen = self._dates(name, found)
        if chosen and gap and (self.file or not (gap.lower() in GAP_WORDS or found.gap_codes)):
            self._guessed(name, f"Read {gap!r} as missing in {{columns}}")
        return chosen or TextFormat()

    def _numbers(self, name: str, found: FormCounts) -> TextFormat | None:
        forms = found.counts.keys() & NUMBER_FORMS
        if "padded" in forms and forms <= {"padded", "whole"}:
            return None  # As numbers, codes such as 00123 would lose their zeros.
        mark = self.decimal or self._decimal_mark(name, found)
        if not mark or not self._all_fit(name, found, VALID[mark], "numbers"):
            return None
        if len(found.units) > 1:
            fault = f"Column {name!r} mixes the units {listing(sorted(found.units))}."
            self._refuse(fault, "Convert it to one unit, or pass --ignore.")
            return None
        for unit in found.units:
            self._guessed(name, f"Dropped the sign {unit} from the numbers in {{columns}}")
        if not self.decimal:
            if mark == "," and forms - {"whole", "power"}:
                self._guessed(name, "Read a comma as the decimal mark in {columns}", "--decimal")
            elif forms & {"one comma", "thousands commas"}:
                self._guessed(name, "Read commas as thousands in {columns}", "--decimal")
        return TextFormat(pl.Int64 if forms <= WHOLE[mark] else pl.Float64, mark)

    def _decimal_mark(self, name: str, found: FormCounts) -> str | None:
        """Take the mark that the column shows, else the other columns, else the separator."""
        if shown := _shown(found, PROVES):
            return shown[0]
        if not found.count({"one point", "one comma"}):
            return "."
        only_points = "one comma" not in found.counts
        # A workbook's own numbers have points, whatever is typed in its text cells.
        if len(self._marks) == 1 and not (only_points and self.separator is None):
            return next(iter(self._marks))
        if only_points:
            if self.separator == ";" or "," in self._marks:
                self._guessed(name, "Read a point as the decimal mark in {columns}", "--decimal")
            return "."
        if self.separator in (",", ";"):
            return "." if self.separator == "," else ","
        self._refuse(
            f"In {self._cite(name, found, 'one comma')} the comma may mark decimals or thousands.",
            "Pass --decimal , for the first or --decimal . for the second.",
        )
        return None

    def _dates(self, name: str, found: FormCounts) -> TextFormat | None:
        day_first = self._day_comes_first(name, found) if self.day_first is None else self.day_first
        valid = DATE_FORMS - {"month first" if day_first else "day first"}
        if not self._all_fit(name, found, valid, "dates"):
            return None
        return TextFormat(pl.Datetime if "time" in found.units else pl.Date, day_first=day_first)

    def _day_comes_first(self, name: str, found: FormCounts) -> bool:
        """Take the order that the column shows, else the other columns. 01.02.2024 is day first."""
        shown = _shown(found, _ORDERS)
        if "either first" not in found.counts:
            return shown != ["month first"]
        if not shown and len(self._orders) == 1:
            shown = list(self._orders)
        if not shown and "." not in found.first["either first"][1][:3]:
            fault = f"The date {self._cite(name, found, 'either first')} is ambiguous"
            if self.file:
                raise InputError(
                    f"{fault}: the day or the month may come first. "
                    "Pass --day-first or --month-first."
                )
            notify(f"{fault}, and was read month first. If that is wrong, convert it to dates.")
            return False
        order, other = sorted(_ORDERS, reverse=shown == ["month first"])
        if self.file or not shown:
            flag = f"--{other.replace(' ', '-')}"
            self._guessed(name, f"Read the dates in {{columns}} {order}", flag)
        return order == "day first"

    def _all_fit(self, name: str, found: FormCounts, valid: Collection[str], holds: str) -> bool:
        """Whether all values are valid. A few words are an error, and many make the column text."""
        strays = found.counts.total() - found.count(valid)
        if not strays:
            return True
        forms = found.first.keys() - {"gap", *valid}
        line, value = min(found.first[form] for form in forms)
        others = f", and {strays - 1:,} more cells do not fit" if strays > 1 else ""
        fault = f"Column {name!r} holds {holds}, but {self._place(line)} has {value!r}{others}."
        as_gap = f"--missing {shlex.quote(f'{name}={value}')} (missing=)"
        if "word" not in forms:
            flag = "--decimal" if holds == "numbers" else "--day-first or --month-first"
            self._refuse(fault, f"Write them all in one way, and check {flag}.")
        elif strays <= _most_typing_errors(found):
            raise InputError(
                f"{fault} Correct it, pass {as_gap} to read it as a gap, or pass --categorical "
                f"(categorical=) or --ignore (ignore=) with {shlex.quote(name)}."
            )
        elif self.file and name not in self.lenient:
            notify(f"{fault} It was read as text. If that value is a gap, pass {as_gap}.")
        return False

    def _refuse(self, fault: str, remedy: str) -> None:
        if self.file:
            raise InputError(f"{fault} {remedy}")
        notify(f"{fault} It was read as categories. If that is wrong, convert the column.")

    def _guessed(self, name: str, guess: str, flag: str = "") -> None:
        self._guesses[f"{guess} ({flag})." if flag and self.file else f"{guess}."].append(name)

    def _place(self, line: int) -> str:
        return f"line {line:,} of {self.file}" if self.file else f"row {line:,}"

    def _cite(self, name: str, found: FormCounts, form: str) -> str:
        line, value = found.first[form]
        return f"{value!r} ({self._place(line)}, column {name!r})"


def _shown(found: FormCounts, proofs: Mapping[str, set[str]]) -> list[str]:
    """List the convention that most of a column's unambiguous values follow, if it has any."""
    best = max(proofs, key=lambda convention: found.count(proofs[convention]))
    return [best] if found.count(proofs[best]) else []


def _most_typing_errors(found: FormCounts) -> float:
    """Allow fewer where words recur among few distinct numbers, as 3+ does beside 0, 1 and 2."""
    cells, words = found.counts.total(), found.distinct["word"]
    like_categories = found.counts["word"] > 3 * words and found.distinct.total() <= 10 * words
    return max((0.01 if like_categories else 0.05) * cells, min(3, 0.2 * cells))
