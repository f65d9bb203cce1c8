"""Decide from a survey whether each column is numbers, dates or text, and say what was guessed."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from suffice.data.parsing.columns import DATE_FORMS, last_year_of, read_dates, read_numbers
from suffice.data.parsing.survey import FormCounts, survey
from suffice.data.parsing.values import LAST_SHORT_YEAR, NUMBER_FORMS, PROVES, VALID, WHOLE
from suffice.data.parsing.words import BIRTH_NAME, GAP_WORDS, IDENTIFIER_NAME
from suffice.data.table import Labels
from suffice.support.errors import InputError, folding, notify_about

# Narrower than IDENTIFIER_NAME, because a column such as id_ratio may hold measurements.
_ENDS_IN_ID = re.compile(r"(?i)(^|[ _.-])id$")
_CODE_NAME = re.compile(r"(?i)(^|[ _.-])(icd|dx|diag)|code|version")
# Values that come this many times each, on average, may be categories.
_RECURRING = 5
_FEWEST_MEASURED = 10
_MOST_MARKERS = 5


@dataclass(frozen=True)
class TextFormat:
    """How one column's text is read."""

    dtype: type[pl.DataType] = pl.String
    decimal: str = "."
    day_first: bool = True
    last_year: int = LAST_SHORT_YEAR

    def parse(self, text: pl.Series) -> pl.Series:
        """Convert text. Whatever does not fit the format becomes null."""
        if self.dtype == pl.String:
            return text
        if self.dtype.is_numeric():
            return read_numbers(text.str.strip_chars(), self.decimal, self.dtype)
        distinct = text.drop_nulls().unique()
        order = "day_first" if self.day_first else "month_first"
        times = read_dates(distinct, self.last_year)[order]
        return text.replace_strict(distinct, times, default=None).cast(self.dtype)


@dataclass
class TypingRules:
    """Chooses the formats of a table's columns.

    A column is refused where a wrong guess would change its values. The message names the option
    that settles the doubt, but a frame has no ``file`` and no such options.

    Attributes
    ----------
    file : what messages call the file.
    decimal, day_first : the conventions that the user stated.
    separator : the character between the file's fields, if it has one.
    lenient : the columns that are read as text where they would otherwise be refused.
    codes : the columns that are stated to hold categories or subjects, in which 1.10 is not 1.1.
    fitted : the columns in which a model found numbers or dates, with the ``last_year`` of each.
    """

    file: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None
    lenient: Collection[str] = ()
    codes: Collection[str] = ()
    fitted: Mapping[str, int] = field(default_factory=dict)
    _forms: set[str] = field(default_factory=set)

    def formats(self, columns: Mapping[str, FormCounts]) -> list[TextFormat]:
        """Return one format a column, and issue a notice for each guess."""
        numeric = [found for found in columns.values() if found.mostly(NUMBER_FORMS)]
        self._forms = {form for found in numeric for form in found.counts}
        formats = []
        with folding():
            for name, found in columns.items():
                try:
                    formats.append(self._format(name, found))
                except InputError:
                    if name not in self.lenient:
                        raise
                    formats.append(TextFormat())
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
        whole = forms <= {"code", "plus", "whole"}
        _, code = found.first.get("code", (0, ""))
        # Beside negative numbers, +12345678 is no telephone number.
        if whole and code and not (found.negative and code.startswith("+")):
            if self.file and "E" in code:
                guess = "Read values such as 1E5 as codes in {columns}. A number is 1E+5"
                self._guessed(name, guess)
            return None
        # An identifier is a number only if that gives its spelling back, unlike +44 or 1.10.
        named = name in self.codes or (IDENTIFIER_NAME if whole else _ENDS_IN_ID).search(name)
        addresses = 2 * found.counts["address"] > found.count(NUMBER_FORMS)
        if addresses or (named and not (forms == {"whole"} and found.plain)):
            return None
        if name not in self.fitted and (_are_bands(found) or self._are_decimal_codes(name, found)):
            return None
        mark = self.decimal or self._decimal_mark(name, found)
        if not self._all_fit(name, found, VALID[mark], "numbers"):
            return None
        # A currency sign on only some values leaves their scale alone. A percent sign does not.
        units = [unit for unit in found.units if unit or "%" in found.units]
        if len(units) > 1:
            one, other = (self._cite(*found.units[unit]) for unit in units[:2])
            fault = f"Column {name!r} mixes the units of {one} and {other}."
            raise self._refusal(fault, "Convert it to one unit, or pass --ignore or --categorical.")
        for unit in units:
            self._guessed(name, f"Dropped the sign {unit} from the numbers in {{columns}}")
        if found.limits:
            guess = "Read a value beyond a limit as that limit in {columns}"
            self._guessed(name, guess, "--categorical for bands", min(found.limits))
        if found.bookkeeping:
            guess = "Read values such as (12) or 12- as negative in {columns}"
            self._guessed(name, guess, "--categorical for codes")
        if not self.decimal and mark == "," and forms <= WHOLE[mark]:
            self._guessed(name, "Read points as thousands in {columns}", "--decimal")
        elif not self.decimal and mark == ",":
            flags = "--decimal, or --categorical for lists"
            self._guessed(name, "Read a comma as the decimal mark in {columns}", flags)
        elif not self.decimal and forms & {"one comma", "thousands commas"}:
            self._guessed(name, "Read commas as thousands in {columns}", "--decimal")
        return TextFormat(pl.Int64 if forms <= WHOLE[mark] else pl.Float64, mark)

    def _are_decimal_codes(self, name: str, found: FormCounts) -> bool:
        """Whether the values are codes such as 038.9, 250.0 and 250.00, which numbers would merge.

        An instrument that pads its readings with zeros gives them all the same decimal places.
        """
        if self.decimal or found.negative:
            return False
        recurring = found.counts.total() >= _RECURRING * found.distinct.total()
        named = _CODE_NAME.search(name)
        if (found.padded and (named or len(found.places) > 1)) or (found.twins and named):
            guess = "Read codes, not numbers, in {columns}"
            self._guessed(name, guess, "--decimal .", found.padded or found.twins[-1])
            return True
        # People type both 1.5 and 1.50, so only twins with the form of a diagnosis raise a doubt.
        if found.twins and recurring and found.twins[0].index(".") == 3:
            one, other = found.twins
            raise self._refusal(
                f"Column {name!r} has both {one} and {other}, which differ only if they are codes.",
                f"Pass --categorical {shlex.quote(name)} for codes, or --decimal . for numbers.",
            )
        return False

    def _decimal_mark(self, name: str, found: FormCounts) -> str:
        """Take the mark that the column shows. 1.234 and 1,234 follow the rest of the file.

        Another column's 1,2 may be a list, so it raises a doubt and never settles one.
        """
        shown = max(PROVES, key=lambda mark: found.count(PROVES[mark]))
        if found.count(PROVES[shown]) or not found.count({"one point", "one comma"}):
            return shown
        marks = [mark for mark in PROVES if self._forms & PROVES[mark] - {"pair"}]
        form = "one comma" if "one comma" in found.counts else "one point"
        # Where commas separate the fields, another column's 10,20 does not make 7.291 into 7291.
        doubtful = form == "one point" and marks == [","] and self.separator == ","
        # A workbook's own numbers have points, whatever its text cells have.
        if len(marks) == 1 and not doubtful and (self.separator or form == "one comma"):
            return marks[0]
        commas = self._forms & PROVES[","]
        if form == "one point" and not doubtful and (self.separator in (",", None) or not commas):
            if commas or self.separator == ";":
                self._guessed(name, "Read a point as the decimal mark in {columns}", "--decimal")
            return "."
        if form == "one comma" and not marks and self.separator in (",", ";"):
            return "." if self.separator == "," else ","
        raise self._refusal(
            f"In {self._cite(*found.first[form])}, in column {name!r}, the {form[4:]} may mark "
            "decimals or thousands.",
            "Name the decimal mark with --decimal . or --decimal ,",
        )

    def _dates(self, name: str, found: FormCounts) -> TextFormat | None:
        day_first = self._day_comes_first(name, found) if self.day_first is None else self.day_first
        valid = DATE_FORMS - {"month first" if day_first else "day first"}
        if not self._all_fit(name, found, valid, "dates"):
            return None
        units = "".join(found.units)
        last_year = LAST_SHORT_YEAR
        if short := {int(digits) for unit in found.units if (digits := unit.lstrip("T"))}:
            last_year = self.fitted.get(name) or last_year_of(short, bool(BIRTH_NAME.search(name)))
            years = [last_year - (last_year - year) % 100 for year in short]
            guess = "Read the last two digits of each date as its year in {columns}"
            self._guessed(name, guess, example=f"{min(years)} to {max(years)}")
        return TextFormat(pl.Datetime if "T" in units else pl.Date, ".", day_first, last_year)

    def _day_comes_first(self, name: str, found: FormCounts) -> bool:
        """Take the order that the column shows. Else 01.02.2024 is day first, as is the custom."""
        days, months = found.counts["day first"], found.counts["month first"]
        if days or months or "either first" not in found.counts:
            return days >= months
        line, value = found.first["either first"]
        if "." in value[:3]:
            self._guessed(name, "Read the dates in {columns} day first", "--month-first")
            return True
        raise self._refusal(
            f"The date {self._cite(line, value)}, in column {name!r}, is ambiguous: the day or the "
            "month may come first.",
            "Pass --day-first or --month-first.",
        )

    def _all_fit(self, name: str, found: FormCounts, valid: Collection[str], holds: str) -> bool:
        """Whether all values are valid. Stray words are an error, and others make it text."""
        cells = found.counts.total()
        strays = cells - found.count(valid)
        if not strays:
            return True
        forms = found.first.keys() - {"gap", *valid}
        line, value = min(found.first[form] for form in forms)
        others = f", and {strays - 1:,} more cells do not fit" if strays > 1 else ""
        fault = f"Column {name!r} holds {holds}, but {self._place(line)} has {value!r}{others}."
        as_gap = f"--missing {shlex.quote(f'{name}={value}')} (missing=)"
        if "word" not in forms:
            flag = "--decimal" if holds == "numbers" else "--day-first or --month-first"
            remedy = f"Write them in one way and check {flag}, or pass --categorical."
            raise self._refusal(fault, remedy)
        if _are_strays(found, strays):
            raise InputError(
                f"{fault} Correct it, pass {as_gap} to read it as a gap, or pass --categorical "
                f"(categorical=) or --ignore (ignore=) with {shlex.quote(name)}."
            )
        if name not in self.lenient and (self.file or not _like_categories(found)):
            guess = f"Read {{columns}} as text, because words stand among the {holds}"
            self._guessed(name, guess, "--missing, if they are gaps", repr(value))
        return False

    def _refusal(self, fault: str, remedy: str) -> InputError:
        in_frame = "Convert the column, or name it in categorical= or ignore=."
        return InputError(f"{fault} {remedy if self.file else in_frame}")

    def _guessed(self, name: str, guess: str, flag: str = "", example: object = None) -> None:
        notify_about(name, f"{guess} ({flag})." if flag and self.file else f"{guess}.", example)

    def _place(self, line: int) -> str:
        return f"line {line:,} of {self.file}" if self.file else f"row {line:,}"

    def _cite(self, line: int, value: str) -> str:
        return f"{value!r} ({self._place(line)})"


def _are_bands(found: FormCounts) -> bool:
    """Whether values such as >2 name the ends of a short scale, and no instrument's limits."""
    numbers = sum(found.distinct[form] for form in NUMBER_FORMS) - len(found.limits)
    short = numbers < _FEWEST_MEASURED and found.counts.total() >= _RECURRING * numbers
    return bool(found.limits) and (short or numbers <= len(found.limits) / 2)


def _are_strays(found: FormCounts, count: int) -> bool:
    """Whether the words in a column are slips or markers such as ND, and do not make it text."""
    cells = found.counts.total()
    if _like_categories(found):
        return count <= max(0.01 * cells, min(3, cells / 5))
    markers = found.distinct["word"] <= min(_MOST_MARKERS, found.distinct.total() / 10)
    # Whole numbers may stand among words as ticket numbers do, but fractions are measurements.
    fractions = sum(found.distinct[form] for form in ("decimal point", "decimal comma"))
    return markers or fractions >= _FEWEST_MEASURED or count <= max(0.05 * cells, min(3, cells / 5))


def _like_categories(found: FormCounts) -> bool:
    """Whether words recur among few distinct numbers, as 3+ does beside 0, 1 and 2."""
    words = found.distinct["word"]
    return found.counts["word"] > 3 * words and found.distinct.total() <= 10 * words


def guess_format(name: str, labels: Labels, gap_codes: Sequence[Any], lenient: bool) -> TextFormat:
    """Decide whether a frame's column of text is numbers, dates or words."""
    found = FormCounts(tuple(map(str, gap_codes)))
    cells = _as_text([*labels.values, ""]).gather(labels.index)
    survey([found], cells.to_frame(), np.arange(1, len(cells) + 1))
    return TypingRules(lenient=[name] if lenient else []).formats({name: found})[0]


def _as_text(values: Sequence[Any]) -> pl.Series:
    return pl.Series(list(map(str, values)), dtype=pl.String)
