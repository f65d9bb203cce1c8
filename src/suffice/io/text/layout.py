"""Find where a table starts and ends among rows of text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from suffice.data.column import spelling
from suffice.data.labels import default_names
from suffice.data.parsing.words import cell_kind
from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.text.header import distinct_names, fits, is_header, typed_columns
from suffice.io.text.records import TextRow
from suffice.support.errors import InputError, notify

FOOTER_ROWS = 20
_TITLE_ROWS = 100
_UNIT_ROWS = 2
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NOTE = re.compile(
    r"(?i)^[#(`*©]|:( |$)|^(sources?|notes?|end of|page|copyright|confidential)\b"
    r"|\b(generated|exported|printed|created|downloaded|updated|rows|records)\b"
)


@dataclass(frozen=True)
class TableLayout:
    """A table's column names, and the line of its first row of data.

    ``width`` also counts the empty fields that a separator at the end of each line makes.
    ``typed`` gives the kind of those probed columns that hold numbers or dates. ``wording``
    has the questions that a survey's export puts under its header.
    """

    names: list[str]
    width: int
    first_line: int
    typed: dict[int, str]
    has_header: bool
    totals_are_data: bool
    wording: dict[str, str]


def find_layout(name: str, sample: Sequence[TextRow], stated: FileFormat) -> TableLayout:
    """Find the header, or its absence, in the first rows of a file."""
    rows = [row for row in sample if row.filled]
    if not rows:
        below = " below the skipped lines" if stated.skip_lines else ""
        raise InputError(f"{name} is empty{below}: it has no rows.")
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (width > 1, widths[width], width))
    streams.check_width(name, width)
    body = [row for row in rows if len(row.cells) == width]
    typed = typed_columns(
        body[max(min(1 + _UNIT_ROWS, len(body) // 2), len(body) // 5) :][-200:], width
    )
    start = 0 if stated.skip_lines is not None else _first_row(rows, width, typed)
    start = next((i for i in range(start) if is_named_row(rows[i], stated)), start)
    _announce_skipped(rows[:start], "above the table", "--skip-lines")
    top, rest = rows[start], rows[start + 1 :]
    has_header, wording = stated.header, {}
    if has_header is None:
        expected = stated.expected_names.intersection(top.filled)
        has_header = 2 * len(expected) > len(top.filled) or is_header(name, top, rest, typed)
    if has_header:
        under = [] if stated.header else rest[:-1][:_UNIT_ROWS]
        units = list(takewhile(lambda row: _is_units(row, body, typed), under))
        _announce_skipped(units, "under the header, as units", "--header keeps every row")
        rest = rest[len(units) :]
        if not rest:
            raise InputError(f"{name} has a header but no rows of data.")
        names = distinct_names(_header_cells(name, top, rest, width))
        if units and 2 * sum(" " in cell.strip() for cell in units[0].filled) > len(names):
            wording = {n: c.strip() for n, c in zip(names, units[0].cells, strict=False) if c}
    else:
        rest, names = rows[start:], default_names(width)
        if stated.header is None:
            notify(
                f"{name} has no header, so its columns are named column_1 to column_{width}. "
                "If the first row does name them, pass --header."
            )
    totals = [row for row in rest[:-2] if _TOTAL.fullmatch(row.filled[0])]
    width = max(width, len(names))
    return TableLayout(names, width, rest[0].line, typed, has_header, bool(totals), wording)


def footer_start(tail: Sequence[TextRow], layout: TableLayout, stated: FileFormat) -> int:
    """Count the rows of ``tail`` that come before the footer and the blank lines at the end."""
    end = len(tail)
    while end and not tail[end - 1].filled:
        end -= 1
    if stated.skip_footer is not None:
        return max(end - stated.skip_footer, 0)
    while end and tail[end - 1].line > layout.first_line and _is_footer(tail[:end], layout):
        if is_named_row(tail[end - 1], stated):
            break
        end -= 1
    if end and layout.width > 2 and (last := tail[end - 1]).filled == [last.cells[0].strip()]:
        notify(
            f"Kept line {last.line:,}, which has only {last.filled[0][:60]!r}. "
            "If it is a note, pass --skip-footer."
        )
    _announce_skipped([row for row in tail[end:] if row.filled], "below the table", "--skip-footer")
    return end


def is_named_row(row: TextRow, stated: FileFormat) -> bool:
    """Whether a row has one of the ``row_names``, in any case and spacing."""
    names = set(map(spelling, stated.row_names))
    return bool(names) and not names.isdisjoint(map(spelling, row.filled))


def _first_row(rows: Sequence[TextRow], width: int, typed: dict[int, str]) -> int:
    """Pass over titles and export details, to the header or else to the first row of data."""
    rows = rows[:_TITLE_ROWS]
    full = min(width, max(len(row.filled) for row in rows))
    names: list[int] = []
    data: list[int] = []
    for i, row in enumerate(rows):
        agree, differ = fits(row, typed)
        # The column of row names often has no name.
        wide = 2 * (len(row.filled) + (not row.cells[0].strip())) > full
        if len(row.cells) == width and differ <= agree:
            if wide or (agree and not _NOTE.search(row.filled[0])):
                data.append(i)
        elif wide and abs(len(row.cells) - width) <= 1 and (not data or _follows_gap(rows, i)):
            names.append(i)
        if sum(len(rows[j].filled) >= full for j in data) > 1:
            break
    if typed and names:
        # Export details end at an empty line, and a row of group names has gaps or repeats.
        return max(names, key=lambda i: (len(set(rows[i].filled)), _follows_gap(rows, i), -i))
    return min(names + data, default=0)


def _follows_gap(rows: Sequence[TextRow], i: int) -> bool:
    return i > 0 and rows[i].line > rows[i - 1].line + 1


def _is_units(row: TextRow, body: Sequence[TextRow], typed: dict[int, str]) -> bool:
    """Whether a row has units or questions above the numbers, in words that no later row has.

    A row of data starts with its label, which a row of units lacks. Questions all differ.
    """
    agree, differ = fits(row, typed)
    if agree or len(row.cells) != len(body[0].cells) or len(row.cells) == 1:
        return False
    words = [j for j in typed if cell_kind(row.cells[j]) == "word"]
    if any(
        later.line > row.line and later.cells[j] == row.cells[j] for later in body for j in words
    ):
        return False
    dashes = sum(not cell.strip("-–—") for cell in row.filled)
    unlabelled = 0 in typed or not row.cells[0].strip(" -–—")
    questions = len(set(row.filled)) == len(row.cells)
    return differ + dashes >= len(row.filled) or (differ > 1 and (unlabelled or questions))


def _is_footer(rows: Sequence[TextRow], layout: TableLayout) -> bool:
    """Whether the last row is a total, the end of a code fence, or a note that stands alone."""
    row, filled = rows[-1], rows[-1].filled
    if not filled:
        return True
    if layout.width == 1 or sum(cell.count('"') for cell in filled) % 2:
        return filled[0].startswith("```")
    if _TOTAL.fullmatch(filled[0]):
        return not layout.totals_are_data
    if cell_kind(filled[0]) != "word" or not row.cells[0].strip():
        return False
    note = bool(_NOTE.search(filled[0])) or not all(above.filled for above in rows[-2:])
    if len(row.cells) < len(layout.names):
        return len(row.cells) == 1 or (note and not fits(row, layout.typed)[0])
    alone = len(filled) == 1 or (len(filled) == 2 < layout.width and filled[0].endswith(":"))
    return alone and (note or 0 in layout.typed)


def _header_cells(name: str, top: TextRow, rest: Sequence[TextRow], width: int) -> list[str]:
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


def ragged(name: str, row: TextRow, names: Sequence[str]) -> InputError:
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


def _announce_skipped(rows: Sequence[TextRow], where: str, flag: str) -> None:
    if rows:
        first, last = rows[0].line, rows[-1].line
        lines = f"line {first:,}" if first == last else f"lines {first:,} to {last:,}"
        text = " ".join(rows[0].filled)
        text = text if len(text) <= 60 else text[:57] + "..."
        notify(f"Skipped {lines}, {where}: {text!r} ({flag}).")
