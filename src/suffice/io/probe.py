"""Tell at a glance what the first rows of a file hold, to find its layout by."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from suffice.data.numerals import GAP_WORDS_AMONG_NUMBERS

PROBED_COLUMNS = 60
_NUMBER = re.compile(r"[-+−($€£¥₹ ]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-)%$€£ ]*|[-+]?inf(inity)?")
_DATE = re.compile(
    r"(\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})|[a-z]{3,9} \d{1,2},?)[-/. ]\d{1,4}([t ].*)?"
)


class Row(NamedTuple):
    """The cells of a row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return list(filter(None, map(str.strip, self.cells)))


def cell_kind(cell: str) -> str:
    """Call a cell a ``gap``, ``date``, ``number`` or ``word``, at a glance."""
    text = cell.strip().lower()
    if text in GAP_WORDS_AMONG_NUMBERS:
        return "gap"
    if _NUMBER.fullmatch(text):
        return "number"
    return "date" if _DATE.fullmatch(text) else "word"


def typed_columns(body: Sequence[Row], width: int) -> dict[int, str]:
    """Find which of the first and last columns hold mostly numbers, or mostly dates."""
    probed = {*range(min(width, PROBED_COLUMNS)), *range(max(width - PROBED_COLUMNS, 0), width)}
    typed = {}
    for j in sorted(probed):
        kinds = Counter(cell_kind(row.cells[j]) for row in body)
        del kinds["gap"]
        for kind in ("number", "date"):
            if kinds[kind] and kinds[kind] >= 0.75 * kinds.total():
                typed[j] = kind
    return typed


def fits(row: Row, typed: dict[int, str]) -> tuple[int, int]:
    """Count the cells that agree with their column's kind, and those that do not."""
    kinds = [(cell_kind(row.cells[j]), kind) for j, kind in typed.items() if j < len(row.cells)]
    agree = sum(found == kind for found, kind in kinds)
    return agree, sum(found != "gap" for found, _ in kinds) - agree
