"""Read dates and times as people write them."""

import polars as pl

DATE_FORMS = frozenset({"date", "day first", "month first", "either first"})
_CLOCK = r"(?:t|,? )([0-9]{1,2}:[0-9]{2}.*?) ?(?:z|utc)?$"
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f %#z", "%H:%M %#z"]
_PLAIN_DAYS = ["%Y/%m/%d", "%d/%B/%Y", "%B/%d/%Y", "%Y/%B/%d"]
# 1.2.10 is a version, and 1 2 2024 is a list.
_NO_DATE = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$|^[^a-z]* [^a-z]*$"
_SHORT_YEAR = r"^((?:\d\d?|[a-z]+)/\w+/)"


def read_dates(values: pl.Series) -> pl.DataFrame:
    """Read text as times, in the columns ``day_first`` and ``month_first``.

    The two differ only for dates such as 01/02/2024. Each is null where it is no valid date.
    A time with an offset becomes UTC. ``short_year`` marks years of two digits.
    """
    text = values.str.strip_chars().str.to_lowercase()
    clock = "1970-01-01 " + text.str.extract(_CLOCK).fill_null("0:00")
    written = text.str.replace(_CLOCK, "")
    day = written.str.replace_all(r"[-/., ]+", "/").str.replace("sept/", "sep/")
    short = day.str.contains(_SHORT_YEAR + r"\d\d$")
    # As in POSIX, 69 is 1969 and 68 is 2068. Polars would make it 2069.
    day = day.str.replace(_SHORT_YEAR + r"(69|[7-9]\d)$", "${1}19$2")
    day = day.str.replace(_SHORT_YEAR + r"(\d\d)$", "${1}20$2")
    time = (
        _first_fit("clock", [f"%F {form}" for form in _CLOCKS])
        .dt.epoch("us")
        .cast(pl.Duration("us"))
    )

    def reading(order: str) -> pl.Expr:
        return pl.when(~written.str.contains(_NO_DATE)).then(
            _first_fit("day", [*_PLAIN_DAYS, order]) + time
        )

    return pl.DataFrame({"day": day, "clock": clock}).select(
        day_first=reading("%d/%m/%Y"), month_first=reading("%m/%d/%Y"), short_year=short
    )


def date_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, ``word`` if it is no date, and its ``unit``.

    The unit has a T for a time of day, and a Y for a year of two digits.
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
    marks = {"T": time != time.dt.truncate("1d"), "Y": pl.col("short_year") & time.is_not_null()}
    units = [pl.when(case).then(pl.lit(mark)) for mark, case in marks.items()]
    return read_dates(values).select(
        form=pl.coalesce(*forms, pl.lit("word")), unit=pl.concat_str(units, ignore_nulls=True)
    )


def _first_fit(column: str, formats: list[str]) -> pl.Expr:
    parse = pl.col(column).str.to_datetime
    times = (parse(f, time_unit="us", strict=False).dt.replace_time_zone(None) for f in formats)
    # %Y also takes a year of fewer than four digits.
    return pl.coalesce(pl.when(time.dt.year() >= 1000).then(time) for time in times)
