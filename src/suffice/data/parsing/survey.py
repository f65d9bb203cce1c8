"""Count the forms that each column's cells take, a block of rows at a time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from suffice.data.parsing.columns import date_forms, number_forms
from suffice.data.parsing.values import CODE, LIMIT, PLUS
from suffice.data.parsing.words import GAP_WORDS_AMONG_NUMBERS

# After this many words, and more words than anything else, a column is text for good.
_ENOUGH_WORDS = 1000
_LONGEST_NUMBER_OR_DATE = 60
# Shortcuts for the commonest forms, which spare most cells the slower ``number_forms``.
_PLAIN_FORMS = {
    "code": f"^({CODE})$",
    "plus": f"^{PLUS}$",
    "whole": r"^-?[0-9]+$",
    "pair": r"^1?[0-9],1?[0-9]$",  # A fraction, or two boxes ticked in a form.
    "decimal point": r"^-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))$",
    "decimal comma": r"^-?(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))$",
    "one point": r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$",
    "one comma": r"^-?[1-9][0-9]{0,2},[0-9]{3}$",
}


@dataclass
class FormCounts:
    """What a survey has found in one column.

    Attributes
    ----------
    gap_codes : the user's own words for a gap.
    verbatim : whether the column is to stay text, and so is not surveyed.
    counts : the number of cells of each form. Gaps are not counted.
    distinct : the most distinct values of each form that one block held.
    first : the line and the value at which each form was first seen.
    units : the line and the value at which each unit was first seen. See ``number_forms`` and
        ``date_forms``. A number other than 0 that has no sign beside it has the empty unit.
    plain : whether Polars can parse all of the numbers as they stand.
    negative : whether a value that came as text starts with a minus.
    bookkeeping : whether a number is negative by brackets or a trailing minus, as (12) and 12- are.
    limits : the distinct values such as <0.5.
    padded : the first number with a leading zero and a fraction, such as 038.9.
    places : the numbers of digits that follow a point, 0 for a whole number.
    twins : two texts that are one number, such as 250.0 and 250.00.
    """

    gap_codes: tuple[str, ...] = ()
    verbatim: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    distinct: Counter[str] = field(default_factory=Counter)
    first: dict[str, tuple[int, str]] = field(default_factory=dict)
    units: dict[str, tuple[int, str]] = field(default_factory=dict)
    plain: bool = True
    negative: bool = False
    bookkeeping: bool = False
    limits: set[str] = field(default_factory=set)
    padded: str = ""
    places: set[int] = field(default_factory=set)
    twins: tuple[str, ...] = ()

    def count(self, forms: Collection[str]) -> int:
        """Count the cells of these forms."""
        return sum(count for form, count in self.counts.items() if form in forms)

    def mostly(self, forms: Collection[str]) -> bool:
        """Whether over half of the cells have these forms, or nearly all distinct values do."""
        distinct = sum(self.distinct[form] for form in forms)
        return 2 * self.count(forms) > self.counts.total() or distinct > 0.8 * self.distinct.total()

    def plain_type(self) -> type[pl.DataType]:
        """The type as which Polars can parse the next block, if it is like those so far."""
        forms = self.counts.keys()
        if self.padded or self.twins:
            return pl.String
        if self.plain and forms == {"whole"}:
            return pl.Int64
        plain = self.plain and forms <= {"whole", "plus", "power", "one point", "decimal point"}
        return pl.Float64 if plain and "decimal point" in forms else pl.String


def survey(columns: Sequence[FormCounts], cells: pl.DataFrame, lines: np.ndarray) -> None:
    """Add a block of rows to the counts. Its columns are text, or already parsed as numbers."""
    texts = {}
    for j, (found, values) in enumerate(zip(columns, cells, strict=True)):
        if values.dtype != pl.String:
            found.counts["whole" if values.dtype == pl.Int64 else "decimal point"] += values.count()
        elif not found.verbatim and found.counts["word"] <= max(
            _ENOUGH_WORDS, found.counts.total() / 2
        ):
            texts[j] = values
    if not texts:
        return
    # One long frame makes the cost follow the number of cells, however many columns hold them.
    stacked = pl.DataFrame(
        {
            "column": np.repeat(np.array(list(texts), dtype=np.int32), len(lines)),
            "line": np.tile(lines, len(texts)),
            "value": pl.concat(texts.values()),
        }
    )
    distinct = stacked.drop_nulls().group_by("column", "value").agg(pl.len(), pl.min("line"))
    classified = _classify(distinct.with_columns(pl.col("value").str.strip_chars()), columns)
    summary = classified.group_by("column", "form", "unit").agg(
        pl.sum("len"),
        pl.len().alias("distinct"),
        pl.min("line"),
        pl.col("value").get(pl.col("line").arg_min()),
        pl.col("value").cast(pl.Float64, strict=False).is_not_null().all().alias("plain"),
        pl.col("value").str.starts_with("-").any().alias("negative"),
        pl.col("value").str.contains(r"\)|\d ?[-−–]$").any().alias("bookkeeping"),
    )
    for row in summary.sort("line").iter_rows():
        j, form, unit, count, n_distinct, line, value, plain, negative, bookkeeping = row
        found = columns[j]
        found.first.setdefault(form, (line, value))
        if form != "gap":
            found.counts[form] += count
            found.distinct[form] = max(found.distinct[form], n_distinct)
            found.plain &= plain
            found.negative |= negative
            found.bookkeeping |= bookkeeping
        if form not in ("gap", "word") and (unit or value != "0" or n_distinct > 1):
            found.units.setdefault(unit, (line, value))
    _note_spellings(columns, classified.filter(~pl.col("form").is_in(["gap", "word"])))


def _note_spellings(columns: Sequence[FormCounts], classified: pl.DataFrame) -> None:
    """Record what the text of numbers says and their values would not."""
    value = pl.col("value")
    for j, limit in classified.filter(value.str.contains(LIMIT))["column", "value"].iter_rows():
        columns[j].limits.add(limit)
    digits = classified.filter(value.str.contains(r"^[0-9]+(\.[0-9]+)?$"))
    digits = digits.sort("line").unique(["column", "value"], maintain_order=True)
    fraction = value.str.contains(".", literal=True)
    twin = (
        fraction
        & pl.struct("column", fraction.alias("point"), value.cast(pl.Float64)).is_duplicated()
    )
    summary = (
        digits.with_columns(twin=twin)
        .group_by("column")
        .agg(
            value.filter(value.str.contains(r"^0[0-9]+\.")).first().alias("padded"),
            value.str.extract(r"\.(.*)").str.len_bytes().fill_null(0).unique().alias("places"),
            value.filter("twin").sort().head(2).alias("twins"),
        )
    )
    for j, padded, places, twins in summary.iter_rows():
        found = columns[j]
        found.padded, found.twins = found.padded or padded or "", found.twins or tuple(twins)
        found.places.update(places)


def _classify(distinct: pl.DataFrame, columns: Sequence[FormCounts]) -> pl.DataFrame:
    """Give each value a form and a unit, trying the cheapest tests first."""
    value = pl.col("value")
    lower = value.str.to_lowercase()
    gap = lower.is_in(GAP_WORDS_AMONG_NUMBERS)
    for codes in {found.gap_codes for found in columns if found.gap_codes}:
        users = [j for j, found in enumerate(columns) if found.gap_codes == codes]
        gap |= pl.col("column").is_in(users) & lower.is_in([code.lower() for code in codes])
    word = (value.str.len_chars() > _LONGEST_NUMBER_OR_DATE) | ~value.str.contains(
        r"\d|\p{Sc}|(?i)inf"
    )
    tests = {form: value.str.contains(pattern) for form, pattern in _PLAIN_FORMS.items()}
    tests |= {"gap": gap, "word": word}
    form = pl.coalesce(pl.when(test).then(pl.lit(form)) for form, test in tests.items())
    rest = distinct.filter(value != "").with_columns(form=form, unit=pl.lit(""))
    parts = [rest.drop_nulls("form")]
    for forms_of in (number_forms, date_forms):
        rest = rest.filter(pl.col("form").is_null())
        if rest.height:
            rest = rest.with_columns(forms_of(rest["value"]).get_columns())
            parts.append(rest.drop_nulls("form"))
    return pl.concat(parts)
