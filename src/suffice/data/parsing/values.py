"""Read single values by the rules, with Polars only for those that need it.

A process that is forked from one that has used Polars hangs when it uses Polars, because the
threads that Polars waits for were not copied. Such a process starts a new one to apply the rules.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from suffice.data.parsing.words import LAST_SHORT_YEAR
from suffice.data.table import days_since_1970
from suffice.support.forks import inherited

# The rules for files refuse the hour 24, which Python 3.14 would read.
_ISO_DATE = re.compile(
    r"[1-9]\d{3}-\d\d-\d\d([T ](?!24)\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
_WORDS = re.compile(r"[-A-Za-z ./?#!<>]*")
_IN_A_NEW_PROCESS = """
import json, sys
sys.path[:], rule, texts, conventions = json.load(sys.stdin)
from suffice.data.parsing import frames
json.dump(getattr(frames, rule)(texts, *conventions), sys.stdout)
"""


def as_days(
    values: Sequence[Any], day_first: bool, last_year: int = LAST_SHORT_YEAR
) -> list[float | None]:
    """Read dates, or their text, as days since 1970. None stands for what is no date."""
    return _completed(
        [_iso_days(str(v)) for v in values], values, "parse_dates", day_first, last_year
    )


def with_written_numbers(
    numbers: list[float | None], values: Sequence[Any], decimal: str
) -> list[float | None]:
    """Where ``numbers`` has None, read the value as text such as $5 or 1,5, if it is a number."""
    return _completed(numbers, values, "parse_numbers", decimal)


def _iso_days(text: str) -> float | None:
    try:
        return days_since_1970(datetime.fromisoformat(text)) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None


def _completed(
    read: list[float | None], values: Sequence[Any], rule: str, *conventions: Any
) -> list[float | None]:
    """Apply the function of ``frames`` named ``rule`` to the unread values, except plain words."""
    unread = {i: str(values[i]) for i, number in enumerate(read) if number is None}
    texts = {i: text for i, text in unread.items() if not _WORDS.fullmatch(text)}
    found = (
        dict(zip(texts, _apply(rule, [*texts.values()], conventions), strict=True)) if texts else {}
    )
    return [found.get(i, number) for i, number in enumerate(read)]


def _apply(rule: str, texts: list[str], conventions: Sequence[Any]) -> list[float | None]:
    if inherited("polars"):
        request = json.dumps([list(map(str, sys.path)), rule, texts, conventions]).encode()
        command = [sys.executable, "-c", _IN_A_NEW_PROCESS]
        return json.loads(subprocess.check_output(command, input=request))
    from suffice.data.parsing import frames

    return getattr(frames, rule)(texts, *conventions)
