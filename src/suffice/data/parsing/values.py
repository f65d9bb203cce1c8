"""The ways in which people write numbers and dates, and the reading of single values by them.

Polars is slow to start, and hangs in a worker that was forked from a process that had used it.
``tests/data/test_parsing.py`` holds the two readings equal.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from suffice.data.table import days_since_1970

NUMERAL = (
    r"^(?:[<>≤≥]=? ?)?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>[$€£¥₹])? ?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?(?:e[-+]?[0-9]+)?) ?(?P<after>[%$€£¥₹])?"
    r"(?P<trailing>-)?(?P<close>\))?$"
)
_LEAD, _POWER = "[1-9][0-9]{0,2}", "(e[-+]?[0-9]+)?"
_SPACED = f"{_LEAD}([ '][0-9]{{3}})+"
_BY_COMMAS = f"{_LEAD}(,[0-9]{{2,3}})*,[0-9]{{3}}"
_HOST = "(00[1-9]|0[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"  # 1.250.000.000 is no IP address.
_BY_POINTS = rf"{_LEAD}(\.[0-9]{{3}})+"
# The first pattern that fits names the form. 1.234 and 1,234 can be read in either way.
FORMS = {
    "whole": f"[0-9]{{1,18}}|{_SPACED}",
    "power": f"[0-9]+{_POWER}",
    "one point": rf"{_LEAD}\.[0-9]{{3}}",
    "one comma": f"{_LEAD},[0-9]{{3}}",
    "thousands commas": _BY_COMMAS,
    "address": rf"([1-9][0-9]?|{_HOST})(\.(000|{_HOST})){{2}}\.{_HOST}",
    "thousands points": _BY_POINTS,
    "decimal point": rf"([0-9]*|{_SPACED}|{_BY_COMMAS})\.[0-9]*{_POWER}",
    "decimal comma": f"([0-9]*|{_SPACED}|{_BY_POINTS}),[0-9]+{_POWER}",
}
#: Digits that a number would not give back: 007, more than a float holds, +4930123456 and 1E1.
CODE = r"-?(0[0-9]+|9[0-9]{15}|[0-9]{17,})|\+[0-9 ]{8,}|[0-9]+E[0-9]+"
#: A shorter whole number behind a plus sign: a signed measurement, or else an identifier.
PLUS = r"\+[0-9]+"
#: The start of a value beyond what an instrument measures, such as <0.5. It is read as that limit.
LIMIT = "^[<>≤≥]"
NUMBER_FORMS = frozenset({"code", "plus", "pair", *FORMS})
#: By decimal mark: the forms that prove it, that are whole under it, and that are valid under it.
PROVES = {
    ".": {"decimal point", "thousands commas"},
    ",": {"decimal comma", "thousands points", "pair"},
}
WHOLE = {
    ".": {"whole", "plus", "one comma", "thousands commas"},
    ",": {"whole", "plus", "one point", "thousands points", "address"},
}
VALID = {".": NUMBER_FORMS - PROVES[","] - {"address"}, ",": NUMBER_FORMS - PROVES["."]}
INFINITY = "(?i)^[-+]?inf(inity)?$"
#: In Excel's accounting format, $ - is zero and $ (5) is negative.
ACCOUNTING = [
    (r"^([$€£¥₹]) ?-$|^- ?([$€£¥₹])$", "${1}0${2}"),
    (r"^([$€£¥₹]) ?\(", "(${1}"),
    (r"\) ?([$€£¥₹])$", "${1})"),
]

CLOCK = r"(?:t|,? )([0-9]{1,2}:[0-9]{2}.*?) ?(?:z|utc)?$"
PLAIN_DAYS = ["%Y/%m/%d", "%d/%B/%Y", "%B/%d/%Y", "%Y/%B/%d"]
# 1.2.10 is a version, and 1 2 2024 is a list.
NO_DATE = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$|^[^a-z]* [^a-z]*$"
SHORT_YEAR = r"^((?:\d\d?|[a-z]+)/\w+/)"
# As in POSIX, the year 68 is 2068 and 69 is 1969, where nothing else tells their century.
LAST_SHORT_YEAR = 2068
# Python needs a format of its own for each optional part, and for short names of months.
_CLOCKS = [
    f"{hours}:%M{seconds}{end}"
    for hours, end in (("%H", ""), ("%I", " %p"), ("%H", " %z"))
    for seconds in (":%S", ":%S.%f", "")
]
_PLAIN_DAYS = [day.replace("%B", month) for day in PLAIN_DAYS for month in ("%B", "%b")]


def as_days(
    values: Sequence[Any], day_first: bool, last_year: int = LAST_SHORT_YEAR
) -> list[float | None]:
    """Read dates, or their text, as days since 1970. None stands for what is no date."""
    formats = [*dict.fromkeys(_PLAIN_DAYS), "%d/%m/%Y" if day_first else "%m/%d/%Y"]
    return [_days(str(value).strip().lower(), formats, last_year) for value in values]


def as_written_number(value: Any, decimal: str) -> float | None:
    """Read text such as $5 or 1,5. None stands for what is no number, or has the other mark."""
    text = "".join("?" if unicodedata.category(c) == "No" else c for c in str(value))
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = text.translate(str.maketrans("−–’", "--'"))
    for pattern, replacement in ACCOUNTING:
        text = re.sub(pattern, re.sub(r"\$\{(\d)\}", r"\\g<\1>", replacement), text)
    if re.fullmatch(INFINITY, text):
        return float(text)
    if not (parts := re.fullmatch(NUMERAL, text)):
        return None
    digits, bracketed = parts["digits"], parts["open"] is not None
    signs = bracketed + sum(parts[part] == "-" for part in ("sign", "inner", "trailing"))
    form = next((f for f, pattern in FORMS.items() if re.fullmatch(pattern, digits)), None)
    if form not in VALID[decimal] or signs > 1 or bracketed != bool(parts["close"]):
        return None
    bare = re.sub("[ ',]" if decimal == "." else "[ '.]", "", digits).replace(",", ".")
    return -float(bare) if signs else float(bare)


def _days(text: str, formats: list[str], last_year: int) -> float | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([t ][01]\d:\d\d(:\d\d)?)?", text, re.ASCII):
        with suppress(ValueError):  # This is a hundred times quicker than the general way.
            return days_since_1970(datetime.fromisoformat(text))
    clock = re.search(CLOCK, text)
    written = text[: clock.start()] if clock else text
    day = re.sub(r"[-/., ]+", "/", written).replace("sept/", "sep/")
    if short := re.fullmatch(SHORT_YEAR + r"([0-9]{2})", day):
        day = f"{short[1]}{last_year - (last_year - int(short[2])) % 100}"
    date = None if re.search(NO_DATE, written) else _first_fit(day, formats)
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
