"""Find where a table starts and ends among rows of text, and name its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from suffice.data.errors import InputError, listing, notify
from suffice.data.files import limits
from suffice.data.files.format import DEFUSED, FileFormat
from suffice.data.files.numerals import GAP_WORDS_AMONG_NUMBERS
from suffice.data.table import default_names

FOOTER_ROWS = 20
_TITLE_ROWS = 100
_DETAIL_ROWS = 10
_PROBED_COLUMNS = 60
_NUMBER = re.compile(r"[-+−($€£¥₹ ]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-)%$€£ ]*|[-+]?inf(inity)?")
_DATE = re.compile(
    r"(\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})|[a-z]{3,9} \d{1,2},?)[-/. ]\d{1,4}([t ].*)?"
)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_PROSE = re.compile(r"^[#(`*]|:( |$)|\S+ \S+ \S")


class Row(NamedTuple):
    """The cells of a row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return list(filter(None, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Layout:
    """A table's column names, and the line of its first row of data.

    ``width`` also counts the empty fields that a separator at the end of each line makes.
    ``typed`` gives the kind of those probed columns that hold numbers or dates.
    """

    names: list[str]
    width: int
    first_line: int
    typed: dict[int, str]
    has_header: bool
    totals_are_data: bool


def cell_kind(cell: str) -> str:
    """Call a cell a ``gap``, ``date``, ``number`` or ``word``, at a glance."""
    text = cell.strip().lower()
    if text in GAP_WORDS_AMONG_NUMBERS:
        return "gap"
    if _NUMBER.fullmatch(text):
        return "number"
    return "date" if _DATE.fullmatch(text) else "word"


def find_layout(name: str, sample: Sequence[Row], stated: FileFormat) -> Layout:
    """Find the header, or its absence, in the first rows of a file."""
    rows = [row for row in sample if row.filled]
    if not rows:
        below = " below the skipped lines" if stated.skip_lines else ""
        raise InputError(f"{name} is empty{below}: it has no rows.")
    width = _usual_width(rows)
    limits.check_width(name, width)
    body = [row for row in rows if len(row.cells) == width]
    typed = _typed_columns(body[max(1, len(body) // 5) :][-200:], width)
    start = 0 if stated.skip_lines is not None else _first_row(rows, width, typed)
    _announce_skipped(rows[:start], "above the table", "--skip-lines")
    top, rest = rows[start], rows[start + 1 :]
    has_header = stated.header
    if has_header is None:
        expected = stated.expected_names.intersection(top.filled)
        has_header = 2 * len(expected) > len(top.filled) or _is_header(top, rest, typed)
    if has_header:
        if len(rest) > 1 and len(rest[0].cells) == width and _is_units(rest[0], typed):
            notify(f"Skipped line {rest[0].line}, which looks like units: {_quote(rest[0])}.")
            rest = rest[1:]
        if not rest:
            raise InputError(f"{name} has a header but no rows of data.")
        names = distinct_names(_header_cells(name, top, rest, width))
    else:
        rest, names = rows[start:], default_names(width)
        if stated.header is None:
            notify(
                f"{name} has no header, so its columns are named column_1 to column_{width}. "
                "If the first row does name them, pass --header."
            )
    totals = sum(bool(_TOTAL.fullmatch(row.filled[0])) for row in rest[:-2])
    return Layout(names, max(width, len(names)), rest[0].line, typed, has_header, totals > 0)


def footer_start(tail: Sequence[Row], layout: Layout, stated: FileFormat) -> int:
    """Count the rows of ``tail`` that come before the footer and the blank lines at the end."""
    end = len(tail)
    while end and not tail[end - 1].filled:
        end -= 1
    if stated.skip_footer is not None:
        return max(end - stated.skip_footer, 0)
    while end and tail[end - 1].line > layout.first_line and _is_footer(tail[end - 1], layout):
        end -= 1
    _announce_skipped([row for row in tail[end:] if row.filled], "below the table", "--skip-footer")
    return end


def distinct_names(header: Sequence[str]) -> list[str]:
    """Tidy the names in a header, and make those that are empty or repeated distinct."""
    given = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header]
    given = [re.sub(DEFUSED, r"\1", name) for name in given]
    taken, names, changed = set(given), [], []
    uses: Counter[str] = Counter()
    for name, default in zip(given, default_names(len(given)), strict=True):
        stem = new = name or default
        uses[stem] += 1
        if not name or uses[stem] > 1:
            while new in taken:
                uses[stem] = max(uses[stem], 2)
                new = f"{stem}_{uses[stem]}"
                uses[stem] += new in taken
            changed.append(new)
        taken.add(new)
        names.append(new)
    if changed:
        notify(f"Columns with an empty or repeated name were renamed: {listing(changed)}.")
    return names


def _usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (width > 1, counts[width], width))


def _typed_columns(body: Sequence[Row], width: int) -> dict[int, str]:
    probed = {*range(min(width, _PROBED_COLUMNS)), *range(max(width - _PROBED_COLUMNS, 0), width)}
    typed = {}
    for j in sorted(probed):
        kinds = Counter(cell_kind(row.cells[j]) for row in body)
        del kinds["gap"]
        for kind in ("number", "date"):
            if kinds[kind] and kinds[kind] >= 0.75 * kinds.total():
                typed[j] = kind
    return typed


def _fits(row: Row, typed: dict[int, str]) -> tuple[int, int]:
    """Count the cells that agree with their column's kind, and those that do not."""
    kinds = [(cell_kind(row.cells[j]), kind) for j, kind in typed.items() if j < len(row.cells)]
    agree = sum(found == kind for found, kind in kinds)
    return agree, sum(found != "gap" for found, _ in kinds) - agree


def _first_row(rows: Sequence[Row], width: int, typed: dict[int, str]) -> int:
    """Pass over titles and export details, to the header or else to the first row of data."""
    rows = rows[:_TITLE_ROWS]
    full = min(width, max(len(row.filled) for row in rows))
    headers: list[int] = []
    data: list[int] = []
    for i, row in enumerate(rows):
        filled = len(row.filled) + (not row.cells[0].strip())  # Row names often have no name.
        if abs(len(row.cells) - width) > 1 or 2 * filled <= full:
            continue
        agree, differ = _fits(row, typed)
        if differ <= agree and len(row.cells) == width:
            data.append(i)
            if sum(len(rows[j].filled) >= full for j in data) > 1 or len(data) > _DETAIL_ROWS:
                break
        elif typed and i and row.line > rows[i - 1].line + 1 and differ > agree:
            headers, data = [i], []  # Export details end at a blank line.
        elif not data:
            headers.append(i)
    if typed and headers:
        # A row of group names has gaps or repeats.
        return max(headers, key=lambda i: (len(set(rows[i].filled)), -i))
    first = min(headers + data, default=0)
    sparse = (
        i
        for i, row in enumerate(rows[:first])
        if len(row.cells) == width and _fits(row, typed)[0] and not _PROSE.search(row.filled[0])
    )
    return next(sparse, first)


def _is_header(top: Row, rest: Sequence[Row], typed: dict[int, str]) -> bool:
    if len(top.cells) == 1 and not typed and len(top.cells[0].split()) > 3:
        return False  # One sentence a line.
    if not rest:
        return all(cell_kind(cell) in ("word", "gap") for cell in top.cells)
    body = [row.cells for row in rest if len(row.cells) == len(top.cells)]
    typed = {j: kind for j, kind in typed.items() if j < len(top.cells)}
    if not body:
        return True
    if not typed:
        probed = range(min(len(top.cells), _PROBED_COLUMNS))
        recurs = [any(cells[j].strip() == top.cells[j].strip() for cells in body) for j in probed]
        return 2 * sum(recurs) < len(recurs)
    agree, differ = _fits(top, typed)
    if differ >= max(agree, 1):
        return True
    # Numbers name columns too: 0, 1, 2 from pandas, years and wavelengths. They rise.
    numbered = [j for j in typed if cell_kind(top.cells[j]) == "number"]
    heads = _rising(top.cells, numbered)
    if not heads:
        return False
    also_rise = sum(bool(_rising(cells, numbered)) for cells in body) > 0.02 * len(body)
    if differ or (len(heads) >= 8 and not also_rise):
        return len(heads) > 1
    years = all(head.is_integer() and 1800 <= head <= 2200 for head in heads)
    counts = len(heads) > 1 and heads in (list(range(len(heads))), list(range(1, len(heads) + 1)))
    digits = [
        len(cells[j].strip()) for cells in body for j in numbered if cells[j].strip().isdigit()
    ]
    unlike = digits.count(len(top.cells[numbered[0]].strip())) < 0.05 * len(body) * len(numbered)
    return (years or counts) and unlike and all(top.cells[j].strip().isdigit() for j in numbered)


def _rising(cells: Sequence[str], columns: Sequence[int]) -> list[float]:
    try:
        numbers = [float(cells[j].replace(",", ".")) for j in columns]
    except ValueError:
        return []
    return numbers if all(a < b for a, b in pairwise(numbers)) else []


def _is_units(row: Row, typed: dict[int, str]) -> bool:
    agree, differ = _fits(row, typed)
    dashes = sum(not cell.strip("-–—") for cell in row.filled)
    return not agree and (differ > 1 or (differ + dashes >= len(row.filled) and len(row.cells) > 1))


def _is_footer(row: Row, layout: Layout) -> bool:
    filled = row.filled
    if not filled:
        return True
    if layout.width == 1 or sum(cell.count('"') for cell in filled) % 2:
        return filled[0].startswith("```")
    if _TOTAL.fullmatch(filled[0]):
        return not layout.totals_are_data
    if cell_kind(filled[0]) != "word":
        return False
    prose = bool(_PROSE.search(filled[0]))
    if len(row.cells) < len(layout.names):
        return len(row.cells) == 1 or (prose and not _fits(row, layout.typed)[0])
    alone = len(filled) == 1 or (len(filled) == 2 < layout.width and filled[0].endswith(":"))
    return (
        alone and bool(row.cells[0].strip()) and (0 in layout.typed or (prose and layout.width > 2))
    )


def _header_cells(name: str, top: Row, rest: Sequence[Row], width: int) -> list[str]:
    cells = [top.cells[0].removeprefix("# "), *top.cells[1:]]

    def unused(j: int) -> bool:
        return not any(len(row.cells) > j and row.cells[j].strip() for row in rest)

    row_names = len({row.cells[0] for row in rest}) == len(rest) > 1
    if len(cells) == width - 1 and row_names and not unused(width - 1):
        cells.insert(0, "")  # R leaves the column of row names out of the header.
    while len(cells) > 1 and not cells[-1].strip() and unused(len(cells) - 1):
        cells.pop()
    if len(cells) > width or not all(map(unused, range(len(cells), width))):
        row = next(row for row in rest if len(row.cells) != len(top.cells))
        raise ragged(name, row, cells)
    return cells


def ragged(name: str, row: Row, names: Sequence[str]) -> InputError:
    """Build the error for a row with too many or too few fields."""
    count = len(row.cells)
    if count > len(names):
        fault = (
            f"it runs past the last column, {names[-1]!r}. Quote any value that holds a separator"
        )
    else:
        fault = f"it stops before column {names[count]!r}. Complete the row or remove it"
    return InputError(
        f"Line {row.line:,} of {name} has {count:,} fields where {len(names):,} are expected: "
        f"{fault}. If the table was misread, see --separator and --skip-lines."
    )


def _announce_skipped(rows: Sequence[Row], where: str, flag: str) -> None:
    if rows:
        first, last = rows[0].line, rows[-1].line
        lines = f"line {first:,}" if first == last else f"lines {first:,} to {last:,}"
        notify(f"Skipped {lines}, {where}: {_quote(rows[0])} ({flag}).")


def _quote(row: Row) -> str:
    text = " ".join(row.filled)
    return repr(text if len(text) <= 60 else text[:57] + "...")
