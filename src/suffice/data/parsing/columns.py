"""Read columns of numbers and dates as people write them, such as 1.234,5 and 1 Feb 24."""

from collections.abc import Collection
from datetime import date

import polars as pl

from suffice.data.parsing.values import (
    ACCOUNTING,
    CLOCK,
    FORMS,
    INFINITY,
    LAST_SHORT_YEAR,
    NO_DATE,
    NUMERAL,
    PLAIN_DAYS,
    SHORT_YEAR,
)

DATE_FORMS = frozenset({"date", "day first", "month first", "either first"})
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f %#z", "%H:%M %#z"]
# Dates that are at most this many years apart belong to one run.
_DECADE = 10


def number_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, null if it is no number, and the ``unit`` written beside it."""
    digits = pl.col("digits")
    fitting = [
        pl.when(digits.str.contains(f"^({pattern})$")).then(pl.lit(form))
        for form, pattern in FORMS.items()
    ]
    infinite = pl.when(values.str.contains(INFINITY)).then(pl.lit("power"))
    return _parts(values).select(form=pl.coalesce(*fitting, infinite), unit=pl.col("unit"))


def read_numbers(values: pl.Series, mark: str, dtype: type[pl.DataType]) -> pl.Series:
    """Read text whose decimal mark is ``mark``. Whatever is no number becomes null."""
    numbers = (values if mark == "." else _bare(values, mark)).cast(dtype, strict=False)
    if numbers.null_count() == values.null_count():
        return numbers
    rest = (numbers.is_null() & values.is_not_null()).arg_true()
    parts = _parts(values.gather(rest))
    size = _bare(parts["digits"], mark).cast(dtype, strict=False)
    return numbers.scatter(rest, (-size).zip_with(parts["negative"], size))


def _bare(digits: pl.Series, mark: str) -> pl.Series:
    groups = [" ", "'", "," if mark == "." else "."]
    return digits.str.replace_many([*groups, mark], ["", "", "", "."])


def _parts(values: pl.Series) -> pl.DataFrame:
    # NFKC would turn 10², or 12 with a footnote mark, into 102 and 121.
    text = values.str.replace_all(r"\p{No}", "?").str.normalize("NFKC")
    text = text.str.strip_chars().str.to_lowercase()
    text = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"]).str.replace_all(" +", " ")
    for pattern, replacement in ACCOUNTING:
        text = text.str.replace(pattern, replacement)
    bracketed = pl.col("open").is_not_null()
    minus = [pl.col(part).eq_missing("-") for part in ("sign", "inner", "trailing")]
    signs = pl.sum_horizontal(bracketed, *minus)
    balanced = (bracketed == pl.col("close").is_not_null()) & (signs <= 1)
    parts = text.str.extract_groups(NUMERAL).struct.unnest()
    return parts.select(
        digits=pl.when(balanced).then("digits"),
        negative=signs == 1,
        unit=pl.coalesce("before", "after", pl.lit("")),
    )


def read_dates(values: pl.Series, last_year: int = LAST_SHORT_YEAR) -> pl.DataFrame:
    """Read text as times, in the columns ``day_first`` and ``month_first``.

    The two differ only for dates such as 01/02/2024. Each is null where it is no valid date.
    A time with an offset becomes UTC. A year of two digits lies in the century that ends with
    ``last_year``, and ``short_year`` has it.
    """
    text = values.str.strip_chars().str.to_lowercase()
    clock = "1970-01-01 " + text.str.extract(CLOCK).fill_null("0:00")
    written = text.str.replace(CLOCK, "")
    day = written.str.replace_all(r"[-/., ]+", "/").str.replace("sept/", "sep/")
    short = day.str.extract(SHORT_YEAR + r"([0-9]{2})$", 2).cast(pl.Int64)
    year = (last_year - (last_year - short) % 100).cast(pl.String)
    day = (day.str.head(-2) + year).fill_null(day)
    time = (
        _first_fit("clock", [f"%F {form}" for form in _CLOCKS])
        .dt.epoch("us")
        .cast(pl.Duration("us"))
    )

    def reading(order: str) -> pl.Expr:
        return pl.when(~written.str.contains(NO_DATE)).then(
            _first_fit("day", [*PLAIN_DAYS, order]) + time
        )

    return pl.DataFrame({"day": day, "clock": clock}).select(
        day_first=reading("%d/%m/%Y"), month_first=reading("%m/%d/%Y"), short_year=short
    )


def date_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, ``word`` if it is no date, and its ``unit``.

    The unit has a T for a time of day, and then the digits of a year that has only two.
    """
    day, month = pl.col("day_first"), pl.col("month_first")
    cases = {
        "date": day == month,
        "either first": day != month,
        "day first": day.is_not_null(),
        "month first": month.is_not_null(),
    }
    forms = [pl.when(case).then(pl.lit(form)) for form, case in cases.items()]
    time = pl.coalesce(day, month)
    units = [
        pl.when(time != time.dt.truncate("1d")).then(pl.lit("T")),
        pl.when(time.is_not_null()).then(pl.col("short_year").cast(pl.String)),
    ]
    return read_dates(values).select(
        form=pl.coalesce(*forms, pl.lit("word")), unit=pl.concat_str(units, ignore_nulls=True)
    )


def last_year_of(short_years: Collection[int], past: bool) -> int:
    """Find the end of the century in which a column's two-digit years lie.

    They are in the past, unless they lie in the next decade, or run on from the present as due
    dates do, and then stop. ``past`` says that none can be in the future.
    """
    last = now = date.today().year
    for year in sorted(now + (short - now) % 100 for short in short_years):
        if year <= last + _DECADE:
            last = year
    from_now = any((now - short) % 100 < 3 for short in short_years) or last <= now + _DECADE
    return last if from_now and last <= now + 50 and not past else now


def _first_fit(column: str, formats: list[str]) -> pl.Expr:
    parse = pl.col(column).str.to_datetime
    times = (parse(f, time_unit="us", strict=False).dt.replace_time_zone(None) for f in formats)
    # %Y also takes a year of fewer than four digits.
    return pl.coalesce(pl.when(time.dt.year() >= 1000).then(time) for time in times)
