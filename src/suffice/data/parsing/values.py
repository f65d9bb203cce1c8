"""Read single numbers and dates by the rules for whole columns, but without Polars.

Polars is slow to start, and hangs in a worker that was forked from a process that had used it.
``tests/data/test_parsing.py`` holds the two readings equal.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from suffice.data.parsing import patterns
from suffice.data.table import days_since_1970

# Python needs a format of its own for each optional part, and for short names of months.
_CLOCKS = [
    f"{hours}:%M{seconds}{end}"
    for hours, end in (("%H", ""), ("%I", " %p"), ("%H", " %z"))
    for seconds in (":%S", ":%S.%f", "")
]
_PLAIN_DAYS = [day.replace("%B", month) for day in patterns.PLAIN_DAYS for month in ("%B", "%b")]


def as_days(
    values: Sequence[Any], day_first: bool, last_year: int = patterns.LAST_SHORT_YEAR
) -> list[float | None]:
    """Read dates, or their text, as days since 1970. None stands for what is no date."""
    formats = [*dict.fromkeys(_PLAIN_DAYS), "%d/%m/%Y" if day_first else "%m/%d/%Y"]
    return [_days(str(value).strip().lower(), formats, last_year) for value in values]


def as_written_number(value: Any, decimal: str) -> float | None:
    """Read text such as $5 or 1,5. None stands for what is no number, or has the other mark."""
    text = "".join("?" if unicodedata.category(c) == "No" else c for c in str(value))
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = text.translate(str.maketrans("−–’", "--'"))
    for pattern, replacement in patterns.ACCOUNTING:
        text = re.sub(pattern, re.sub(r"\$\{(\d)\}", r"\\g<\1>", replacement), text)
    if re.fullmatch(patterns.INFINITY, text):
        return float(text)
    if not (parts := re.fullmatch(patterns.NUMERAL, text)):
        return None
    digits, bracketed = parts["digits"], parts["open"] is not None
    signs = bracketed + sum(parts[part] == "-" for part in ("sign", "inner", "trailing"))
    form = next((f for f, pattern in patterns.FORMS.items() if re.fullmatch(pattern, digits)), None)
    if form not in patterns.VALID[decimal] or signs > 1 or bracketed != bool(parts["close"]):
        return None
    bare = re.sub("[ ',]" if decimal == "." else "[ '.]", "", digits).replace(",", ".")
    return -float(bare) if signs else float(bare)


def _days(text: str, formats: list[str], last_year: int) -> float | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([t ][01]\d:\d\d(:\d\d)?)?", text, re.ASCII):
        with suppress(ValueError):  # This is a hundred times quicker than the general way.
            return days_since_1970(datetime.fromisoformat(text))
    clock = re.search(patterns.CLOCK, text)
    written = text[: clock.start()] if clock else text
    day = re.sub(r"[-/., ]+", "/", written).replace("sept/", "sep/")
    if short := re.fullmatch(patterns.SHORT_YEAR + r"([0-9]{2})", day):
        day = f"{short[1]}{last_year - (last_year - int(short[2])) % 100}"
    date = None if re.search(patterns.NO_DATE, written) else _first_fit(day, formats)
    time = _first_fit(_spaced(clock[1]) if clock else "0:00", _CLOCKS)
    if date is None or time is None:
        return None
    since_midnight = datetime.combine(date, time.time()) - date - (time.utcoffset() or timedelta())
    return days_since_1970(date) + since_midnight / timedelta(days=1)


def _spaced(clock: str) -> str:
    """Write a clock for ``strptime``: to the microsecond, and with minutes in its offset."""
    clock = re.sub(r"(\.\d{6})\d+", r"\1", clock)
    return re.sub(r"( [-+]\d\d)$", r"\g<1>00", re.sub(r" ?([ap]m|[-+][\d:]+)$", r" \1", clock))


def _first_fit(text: str, formats: list[str]) -> datetime | None:
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None
