"""SPSS, Stata and SAS store a date as a number, and only its display format says so."""

import re
from datetime import datetime

import polars as pl

from suffice.support.errors import notify_about

IN_SECONDS = "Read the times in {columns} as seconds."
_DAY = 86_400
_ORIGINS = {"SPSS": datetime(1582, 10, 14), "Stata": datetime(1960, 1, 1)}
_ORIGINS["SAS"] = _ORIGINS["Stata"]
# For each package, the pattern of each format, what it shows, and the seconds in its unit.
_FORMATS: dict[str, list[tuple[str, type[pl.DataType], float]]] = {
    "SPSS": [
        ("DATETIME|YMDHMS", pl.Datetime, 1),
        ("[AEJS]?DATE|QYR|MOYR|WKYR", pl.Date, 1),
        ("[DM]?TIME", pl.Duration, 1),
    ],
    "Stata": [
        ("%-?t[cC](HH|Hh|hH|hh|MM|SS|[aApP][mM]|[_:.s])+", pl.Duration, 0.001),
        ("%-?t[cC].*", pl.Datetime, 0.001),
        ("%-?t?d.*", pl.Date, _DAY),
    ],
    "SAS": [
        ("DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|(E|B|IS)8601D[NTXZ]", pl.Datetime, 1),
        ("TIME(AMPM)?|HHMM|MMSS|TOD|HOUR|NLTIME|(E|B|IS)8601(T[MXZ]|LZ)", pl.Duration, 1),
        (
            "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
            "|JULIAN|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|(E|B|IS)8601DA",
            pl.Date,
            _DAY,
        ),
    ],
}
# Stata also counts weeks, months, quarters and half-years. Its year has exactly 52 weeks.
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def as_times(values: pl.Series, package: str, display: str) -> pl.Series:
    """Turn numbers into the dates that their ``display`` format shows. Durations become seconds."""
    if not values.dtype.is_numeric():
        return values
    if period := re.match("%-?t([wmqh])", display):
        return _period_starts(values, _PERIODS_A_YEAR[period[1]])
    display = display if package == "Stata" else display.upper()
    for pattern, kind, unit in _FORMATS[package]:
        if re.fullmatch(rf"({pattern})[\d.]*", display):
            seconds = values.cast(pl.Float64) * unit
            if kind == pl.Duration:
                notify_about(values.name, IN_SECONDS)
                return seconds.round(6)
            seconds -= (datetime(1970, 1, 1) - _ORIGINS[package]).total_seconds()
            micros = (seconds * 1000).round().cast(pl.Int64, strict=False) * 1000
            return micros.cast(pl.Datetime("us")).cast(kind)
    return values


def _period_starts(values: pl.Series, a_year: int) -> pl.Series:
    """Give the first day of each period, which counts from the first of 1960."""
    periods = pl.lit(values.cast(pl.Int64))
    years, part = pl.format("{}y", periods // a_year), periods % a_year
    within = pl.format("{}w", part) if a_year == 52 else pl.format("{}mo", part * (12 // a_year))
    starts = pl.date(1960, 1, 1).dt.offset_by(years).dt.offset_by(within)
    return pl.select(starts.alias(values.name)).to_series()
