"""Count the forms that each column's cells take, a block of rows at a time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from suffice.data.dates import read_dates
from suffice.data.numerals import GAP_WORDS_AMONG_NUMBERS, number_forms

DATE_FORMS = frozenset({"date", "day first", "month first", "either first"})
# After this many words, and more words than anything else, a column is text for good.
_ENOUGH_WORDS = 1000
_LONGEST_NUMBER_OR_DATE = 60


class Cells(NamedTuple):
    """A block of rows with their line numbers. A column is text, or already parsed as numbers."""

    frame: pl.DataFrame
    lines: np.ndarray


class Sighting(NamedTuple):
    """The first value of some form."""

    line: int
    value: str


@dataclass
class FormCounts:
    """One column's count of each form, the first of each, and the units beside its numbers.

    ``plain`` says that Polars can parse all of its numbers as they stand. A ``verbatim``
    column is not surveyed, and so stays text.
    """

    counts: dict[str, int] = field(default_factory=dict)
    first: dict[str, Sighting] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)
    plain: bool = True
    verbatim: bool = False

    def count(self, forms: Collection[str]) -> int:
        """Count the cells of these forms."""
        return sum(count for form, count in self.counts.items() if form in forms)

    @property
    def present(self) -> int:
        """The number of cells that are not gaps."""
        return sum(self.counts.values()) - self.counts.get("gap", 0)

    @property
    def is_text(self) -> bool:
        """Whether further rows need not be looked at."""
        return self.verbatim or self.counts.get("word", 0) > max(_ENOUGH_WORDS, self.present / 2)

    def plain_type(self) -> type[pl.DataType]:
        """The type as which Polars can parse the next block, if it is like those so far."""
        forms = self.counts.keys() - {"gap"}
        if self.plain and forms == {"whole"}:
            return pl.Int64
        plain = self.plain and forms <= {"whole", "power", "one point", "decimal point"}
        return pl.Float64 if plain and "decimal point" in forms else pl.String


def survey(
    tallies: list[FormCounts], cells: Cells, gap_codes: Mapping[int, Collection[str]]
) -> None:
    """Add a block to the tallies. ``gap_codes`` has further words for a gap, by column."""
    texts = {}
    for j, (tally, values) in enumerate(zip(tallies, cells.frame, strict=True)):
        if values.dtype != pl.String:
            form = "whole" if values.dtype == pl.Int64 else "decimal point"
            tally.counts[form] += values.len() - values.null_count()
        elif not tally.is_text:
            texts[j] = values
    if not texts:
        return
    # One long frame makes the cost follow the number of cells, however many columns hold them.
    stacked = pl.DataFrame(
        {
            "column": np.repeat(np.array(list(texts), dtype=np.int32), len(cells.lines)),
            "line": np.tile(cells.lines, len(texts)),
            "value": pl.concat(texts.values()),
        }
    )
    distinct = stacked.drop_nulls().group_by("column", "value").agg(pl.len(), pl.min("line"))
    found = _classify(distinct.with_columns(pl.col("value").str.strip_chars()), gap_codes)
    summary = found.group_by("column", "form", "unit").agg(
        pl.sum("len"),
        pl.min("line"),
        pl.col("value").get(pl.col("line").arg_min()),
        pl.all("plain"),
    )
    for j, form, unit, count, line, value, plain in summary.sort("line").iter_rows():
        tally = tallies[j]
        tally.counts[form] = tally.counts.get(form, 0) + count
        tally.first.setdefault(form, Sighting(line, value))
        tally.plain &= plain
        if unit:
            tally.units.add(unit)


def _classify(distinct: pl.DataFrame, gap_codes: Mapping[int, Collection[str]]) -> pl.DataFrame:
    """Give each value a form and a unit, trying the cheapest tests first."""
    value = pl.col("value")
    lower = value.str.to_lowercase()
    gap = lower.is_in(GAP_WORDS_AMONG_NUMBERS)
    for codes in {tuple(codes) for codes in gap_codes.values()}:
        columns = [j for j, given in gap_codes.items() if tuple(given) == codes]
        gap |= pl.col("column").is_in(columns) & lower.is_in([code.lower() for code in codes])
    short = value.str.len_chars() <= _LONGEST_NUMBER_OR_DATE
    form = (
        pl.when(value.str.contains(r"^-?(0|[1-9][0-9]{0,17})$"))
        .then(pl.lit("whole"))
        .when(value.str.contains(r"^-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))$"))
        .then(pl.lit("decimal point"))
        .when(value.str.contains(r"^-?(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))$"))
        .then(pl.lit("decimal comma"))
        .when(value.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"))
        .then(pl.lit("one point"))
        .when(value.str.contains(r"^-?[1-9][0-9]{0,2},[0-9]{3}$"))
        .then(pl.lit("one comma"))
        .when(gap)
        .then(pl.lit("gap"))
        .when(~(short & value.str.contains(r"\d|(?i)inf")))
        .then(pl.lit("word"))
    )
    found = distinct.filter(value != "").with_columns(form=form, unit=pl.lit(""))
    parts = [found.filter(pl.col("form").is_not_null())]
    for forms_of in (number_forms, _date_forms):
        found = found.filter(pl.col("form").is_null())
        if found.height:
            found = found.with_columns(forms_of(found["value"]).get_columns())
            parts.append(found.filter(pl.col("form").is_not_null()))
    parses = value.cast(pl.Float64, strict=False).is_not_null()
    return pl.concat(parts).with_columns(plain=parses | (pl.col("form") == "gap"))


def _date_forms(values: pl.Series) -> pl.DataFrame:
    day, month = pl.col("day_first"), pl.col("month_first")
    cases = {
        "date": day == month,
        "either first": day != month,
        "day first": day.is_not_null(),
        "month first": month.is_not_null(),
    }
    forms = [pl.when(case).then(pl.lit(form)) for form, case in cases.items()]
    time = pl.coalesce(day, month)
    unit = pl.when(time != time.dt.truncate("1d")).then(pl.lit("time")).otherwise(pl.lit(""))
    return read_dates(values).select(form=pl.coalesce(*forms, pl.lit("word")), unit=unit)
