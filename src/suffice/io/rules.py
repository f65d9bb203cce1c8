"""Decide from a survey of the whole file how to read each column, and say what was guessed."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from suffice.data.column import GAP_WORDS
from suffice.data.dates import read_dates
from suffice.data.numerals import NUMBER_FORMS, PROVES, VALID, WHOLE, read_numbers
from suffice.io.format import DEFUSED, FileFormat
from suffice.io.survey import DATE_FORMS, FormCounts
from suffice.support.errors import InputError, listing, notify

_ORDERS = {True: "day first", False: "month first"}


@dataclass(frozen=True)
class Rule:
    """How to read one column."""

    dtype: type[pl.DataType] = pl.String
    mark: str = "."
    day_first: bool = True

    def apply(self, values: pl.Series) -> pl.Series:
        """Convert cells."""
        if values.dtype != pl.String:
            return values.cast(self.dtype)
        if self.dtype in (pl.Int64, pl.Float64):
            return read_numbers(values.str.strip_chars(), self.mark, self.dtype)
        if self.dtype == pl.String:
            return values.str.strip_chars().str.replace(DEFUSED, "$1").replace("", None)
        distinct = values.drop_nulls().unique()
        times = read_dates(distinct)["day_first" if self.day_first else "month_first"]
        return values.replace_strict(distinct, times, default=None).cast(self.dtype)


def apply_rules(rules: Sequence[Rule], frame: pl.DataFrame) -> pl.DataFrame:
    """Convert a block. Columns of one rule go through it together, since a call is dear."""
    columns = frame.get_columns()
    alike = defaultdict(list)
    for j, (rule, dtype) in enumerate(zip(rules, frame.dtypes, strict=True)):
        if dtype == pl.String or dtype != rule.dtype:
            alike[rule, dtype].append(j)
    for (rule, _), members in alike.items():
        converted = rule.apply(pl.concat([columns[j] for j in members], rechunk=True))
        for i, j in enumerate(members):
            columns[j] = converted.slice(i * frame.height, frame.height).alias(str(j))
    return pl.DataFrame(columns)


class Judge:
    """Chooses each column's rule. A column that shows no convention follows the others.

    Columns in ``lenient`` are read as text where they would otherwise be refused. A workbook has
    no ``separator``.
    """

    def __init__(
        self, file: str, stated: FileFormat, separator: str | None, lenient: Collection[str]
    ) -> None:
        self._file, self._stated, self._separator, self._lenient = file, stated, separator, lenient
        self._guesses: dict[str, list[str]] = defaultdict(list)
        self._marks: set[str] = set()
        self._orders: set[bool] = set()

    def rules(self, names: Sequence[str], tallies: Sequence[FormCounts]) -> list[Rule]:
        """Return one rule a column, and print the guesses."""
        for tally in tallies:
            if tally.count(NUMBER_FORMS | DATE_FORMS) > tally.present / 2:
                self._marks.update(_shown_marks(tally))
                self._orders.update(_shown_orders(tally))
        rules = []
        for name, tally in zip(names, tallies, strict=True):
            try:
                rules.append(self._rule(name, tally))
            except InputError:
                if name not in self._lenient:
                    raise
                rules.append(Rule())
        for guess, columns in self._guesses.items():
            notify(guess.replace("{columns}", listing(columns)))
        return rules

    def _rule(self, name: str, tally: FormCounts) -> Rule:
        gap = tally.first.get("gap")
        if gap and name in self._lenient and gap.value.lower() not in GAP_WORDS:
            return Rule()  # Beside 1, 2 and 3, "none" may be a category.
        if tally.count(NUMBER_FORMS) > tally.present / 2:
            rule = self._number_rule(name, tally)
        elif tally.count(DATE_FORMS) > tally.present / 2:
            rule = self._date_rule(name, tally)
        else:
            return Rule()
        if rule.dtype != pl.String and gap:
            self._guessed(name, f"Read {gap.value!r} as missing in {{columns}}.")
        return rule

    def _number_rule(self, name: str, tally: FormCounts) -> Rule:
        forms = tally.counts.keys() & NUMBER_FORMS
        if "padded" in forms and forms <= {"padded", "whole"}:
            return Rule()  # As numbers, codes such as 00123 would lose their zeros.
        shown = _shown_marks(tally)
        mark = self._stated.decimal or (shown[0] if shown else self._assumed_mark(name, tally))
        if not self._accepts(name, tally, VALID[mark], "numbers"):
            return Rule()
        if len(tally.units) > 1:
            raise InputError(
                f"Column {name!r} of {self._file} mixes the units {listing(sorted(tally.units))}. "
                "Convert it to one unit, or pass --ignore."
            )
        for unit in tally.units:
            self._guessed(name, f"Dropped the sign {unit} from the numbers in {{columns}}.")
        if not self._stated.decimal:
            if mark == "," and forms - {"whole", "power"}:
                self._guessed(name, "Read a comma as the decimal mark in {columns} (--decimal).")
            elif forms & {"one comma", "thousands commas"}:
                self._guessed(name, "Read commas as thousands in {columns} (--decimal).")
        return Rule(pl.Int64 if forms <= WHOLE[mark] else pl.Float64, mark)

    def _assumed_mark(self, name: str, tally: FormCounts) -> str:
        """Choose the mark for a column whose numbers all look like 12, 1.234 or 1,234."""
        if not tally.count({"one point", "one comma"}):
            return "."
        only_points = "one comma" not in tally.counts
        # A workbook's own numbers have points, whatever is typed in its text cells.
        if len(self._marks) == 1 and not (only_points and self._separator is None):
            return next(iter(self._marks))
        if only_points:
            if self._separator == ";" or "," in self._marks:
                self._guessed(name, "Read a point as the decimal mark in {columns} (--decimal).")
            return "."
        if self._separator in (",", ";"):
            return "." if self._separator == "," else ","
        line, value = tally.first["one comma"]
        raise InputError(
            f"In {value!r} (line {line:,} of {self._file}, column {name!r}) the comma may mark "
            "decimals or thousands. Pass --decimal , for the first or --decimal . for the second."
        )

    def _date_rule(self, name: str, tally: FormCounts) -> Rule:
        day_first = self._stated.day_first
        if day_first is None:
            day_first = self._guess_order(name, tally)
        valid = DATE_FORMS - {_ORDERS[not day_first]}
        if not self._accepts(name, tally, valid, "dates"):
            return Rule()
        return Rule(pl.Datetime if "time" in tally.units else pl.Date, day_first=day_first)

    def _guess_order(self, name: str, tally: FormCounts) -> bool:
        shown = _shown_orders(tally)
        if "either first" not in tally.counts:
            return shown[0] if shown else True
        line, value = tally.first["either first"]
        if not shown and len(self._orders) == 1:
            shown = list(self._orders)
        if not shown and "." not in value[:3]:
            raise InputError(
                f"The date {value!r} (line {line:,} of {self._file}, column {name!r}) is "
                "ambiguous: the day or the month may come first. Pass --day-first or --month-first."
            )
        day_first = shown[0] if shown else True
        flag = "--month-first" if day_first else "--day-first"
        self._guessed(name, f"Read the dates in {{columns}} {_ORDERS[day_first]} ({flag}).")
        return day_first

    def _accepts(self, name: str, tally: FormCounts, valid: Collection[str], holds: str) -> bool:
        """Whether all values are valid. A few strays are an error, and many make it text."""
        strays = tally.present - tally.count(valid)
        if not strays:
            return True
        forms = tally.first.keys() - {"gap", *valid}
        line, value = min(tally.first[form] for form in forms)
        others = f", and {strays - 1:,} more cells do not fit" if strays > 1 else ""
        found = (
            f"Column {name!r} holds {holds}, but line {line:,} of {self._file} has "
            f"{value!r}{others}."
        )
        if "word" not in forms:
            flag = "--decimal" if holds == "numbers" else "--day-first or --month-first"
            raise InputError(f"{found} Write them all in one way, and check {flag}.")
        remedy = f"--missing {shlex.quote(f'{name}={value}')}"
        if strays <= max(0.05 * tally.present, min(3, 0.2 * tally.present)):
            raise InputError(
                f"{found} Correct it, pass {remedy} to read it as a gap, or pass "
                f"--categorical or --ignore {shlex.quote(name)}."
            )
        if name not in self._lenient:
            notify(f"{found} It was read as text. If that value is a gap, pass {remedy}.")
        return False

    def _guessed(self, name: str, guess: str) -> None:
        self._guesses[guess].append(name)


def _shown_marks(tally: FormCounts) -> list[str]:
    """The decimal mark that most of a column's telling values use, if any do."""
    counts = {mark: tally.count(forms) for mark, forms in PROVES.items()}
    return [max(counts, key=counts.__getitem__)] if any(counts.values()) else []


def _shown_orders(tally: FormCounts) -> list[bool]:
    counts = {order: tally.counts.get(form, 0) for order, form in _ORDERS.items()}
    return [max(counts, key=counts.__getitem__)] if any(counts.values()) else []
