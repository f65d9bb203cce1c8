"""Read dates and times as people write them."""

import polars as pl

DATE_FORMS = frozenset({"date", "day first", "month first", "either first"})
_DATE = (
    r"^(?P<a>[0-9]{1,4}|[a-z]{3,9})(?P<between>[-/. ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,9})"
    r"(?P<again>[-/., ]) ?(?P<c>[0-9]{1,4})"
    r"(?:(?:t|,? )(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<east>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)


def read_dates(values: pl.Series) -> pl.DataFrame:
    """Read text as times, in the columns ``day_first`` and ``month_first``.

    The two differ only for dates such as 01/02/2024. Each is null where it is no valid date.
    A time with an offset becomes UTC.
    """
    a, b, c, between = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("between")
    a_is_name, b_is_name = a.str.contains("[a-z]"), b.str.contains("[a-z]")
    year_first = a.str.contains("^[0-9]{4}$")
    # 1.2.10 is a version, and 1 2 2024 is a list.
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    digits_fit = (between == pl.col("again")) & (between != " ")
    digits_fit &= (between != ".") | padded | year_first | (c.str.len_bytes() == 4)
    plausible = (a_is_name | b_is_name | digits_fit) & (
        year_first | c.str.len_bytes().is_in([2, 4])
    )

    def reading(day_first: bool) -> pl.Expr:
        month_is_b = year_first | b_is_name | (~a_is_name & day_first)
        year = pl.when(year_first).then(a).otherwise(c)
        month = pl.when(month_is_b).then(b).otherwise(a).replace("sept", "sep")
        day = pl.when(year_first).then(c).when(month_is_b).then(a).otherwise(b)
        text = pl.concat_str(_full_year(year), month, day, separator="-")
        dates = (text.str.to_date(form, strict=False) for form in ("%Y-%m-%d", "%Y-%B-%d"))
        date = pl.coalesce(dates).cast(pl.Datetime("us"))
        return pl.when(plausible).then(date + _time_of_day())

    parts = values.str.strip_chars().str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    return parts.select(day_first=reading(True), month_first=reading(False))


def date_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, ``word`` if it is no date. Its ``unit`` is ``time`` or empty."""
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


def _full_year(year: pl.Expr) -> pl.Expr:
    """As in POSIX, 69 is 1969 and 68 is 2068."""
    century = (
        pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year >= "69").then(pl.lit("19"))
    )
    return century.otherwise(pl.lit("20")) + year


def _time_of_day() -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12)
    hour += pl.when(half == "pm").then(12).otherwise(0)
    zone = part("zone_hour") * 60 + part("zone_minute")
    minutes = (
        hour * 60 + part("minute") - pl.when(pl.col("east") == "-").then(-zone).otherwise(zone)
    )
    return ((minutes * 60 + part("second")) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
