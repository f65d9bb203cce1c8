"""Cut delimited text into blocks and rows, and guess what separates its fields.

Polars parses every regular block. ``split_rows`` takes the rest, because Polars neither says on
which line a row is ragged nor accepts a stray quote, and ``csv`` lets one swallow many lines.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from suffice.io import limits
from suffice.io.probe import Row, cell_kind
from suffice.io.streams import count_byte
from suffice.support.errors import InputError

BLOCK_BYTES = 8 * 2**20
FIRST_BLOCK_BYTES = 2**17
#: Stands for the separator of a file that has none.
ONE_COLUMN = "\x1f"
_CANDIDATES = "\t;|,"
_LONGEST_QUOTED_LINES = 2000
_QUOTE, _NEWLINE = ord('"'), ord("\n")


class Block(NamedTuple):
    """Whole lines of UTF-8 text, the number of the first, and whether they end the file."""

    text: bytes
    line: int
    last: bool


def cut_blocks(chunks: Iterable[bytes], name: str, reserve: int) -> Iterator[Block]:
    """Group text into blocks of whole rows. The last one has at least ``reserve`` lines."""
    held, line, size, unbroken = bytearray(), 1, FIRST_BLOCK_BYTES, 0
    for chunk in chunks:
        held += chunk
        unbroken = 0 if b"\n" in chunk else unbroken + len(chunk)
        if unbroken > limits.MAX_LINE_BYTES:
            raise InputError(
                f"{name} has a line longer than the limit of {limits.MAX_LINE_BYTES // 2**20} "
                "MiB. A table has one row a line."
            )
        if len(held) >= size and (end := _safe_end(held, reserve)):
            text = bytes(held[:end])
            del held[:end]
            yield Block(text, line, last=False)
            line, size = line + count_byte(text, b"\n"), BLOCK_BYTES
    yield Block(bytes(held) + (b"" if held.endswith(b"\n") else b"\n"), line, last=True)


def _safe_end(text: bytearray, reserve: int) -> int:
    """Find a line end, ``reserve`` lines or more from the end, that is not inside quotes."""
    end = len(text)
    for _ in range(reserve + 1):
        if (end := text.rfind(b"\n", 0, end)) < 0:
            return 0
    if b'"' not in text:
        return end + 1
    quotes, earlier = text.count(b'"', 0, end), end
    for _ in range(_LONGEST_QUOTED_LINES):
        if quotes % 2 == 0:
            return earlier + 1
        if (before := text.rfind(b"\n", 0, earlier)) < 0:
            break
        quotes, earlier = quotes - text.count(b'"', before, earlier), before
    return end + 1  # A quote that stays open for so long is a stray one.


def is_regular(text: bytes, separator: str, width: int) -> bool:
    """Whether each line is a row, quotes are orderly, and the fields add up to ``width`` a row."""
    mark = separator.encode()
    if re.search(rb'\n[%s" \t]*\n' % re.escape(mark), b"\n" + text):
        return False
    separators = count_byte(text, mark)
    if b'"' in text:
        codes = np.frombuffer(text, dtype=np.uint8)
        quotes = np.flatnonzero(codes == _QUOTE)
        opening, closing, edges = quotes[::2], quotes[1::2], [mark[0], _QUOTE, _NEWLINE]
        if len(opening) > len(closing):
            return False

        def quoted(code: int) -> int:
            return int(np.sum(np.searchsorted(quotes, np.flatnonzero(codes == code)) % 2))

        neighbours = np.concatenate([codes[opening - 1], codes[closing + 1]])
        if not np.isin(neighbours, edges).all() or quoted(_NEWLINE):
            return False
        separators -= quoted(mark[0])
    return separators == count_byte(text, b"\n") * (width - 1)


def split_rows(text: str, separator: str, line: int = 1, width: int = 0) -> Iterator[Row]:
    """Split text that ends with a newline into rows. A quote that wraps no field is a letter.

    With ``width``, two stray quotes do not join lines that are each a full row.
    """
    mark = re.escape(separator)
    padding, gap = ("", " +") if separator == " " else (" *", mark)
    quoted = re.compile(rf' *"((?:[^"]++|"")*+)"{padding}(?: *(\n)|{gap})')
    bare = re.compile(rf"{'' if padding else ' *'}([^{mark}\n]*+)(?: *(\n)|{gap})")
    start = 0
    while start < len(text):
        end = text.index("\n", start) + 1
        if text.find('"', start, end) < 0:
            cells = text[start : end - 1].split(separator if padding else None) or [""]
        else:
            cells, position = [], start
            while True:
                field = quoted.match(text, position)
                if field and not _joins_rows(text, start, field, separator, width):
                    cells.append(field[1].replace('""', '"'))
                else:
                    field = bare.match(text, position)
                    assert field is not None
                    cells.append(field[1])
                position = end = field.end()
                if field[2]:
                    break
        yield Row(line, cells)
        line, start = line + text.count("\n", start, end), end


def _joins_rows(text: str, start: int, field: re.Match[str], separator: str, width: int) -> bool:
    if width < 2 or "\n" not in field[1]:
        return False
    lines = text[start : text.index("\n", field.end() - 1)].split("\n")
    return all(line.count(separator) == width - 1 for line in lines)


def guess_separator(sample: str) -> str:
    """Find the separator that cuts the sample into the most even and the cleanest rows."""
    scores = {mark: _fit(sample, mark) for mark in _CANDIDATES if mark in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores.get(best, 0) > 0:
        return best
    if " " in sample.lstrip().partition("\n")[0].strip() and _fit(sample, " ") > 0:
        cells = sample.split()[-200:]
        if sum(cell_kind(cell) == "number" for cell in cells) > len(cells) / 2:
            return " "
    return ONE_COLUMN


def _fit(sample: str, separator: str) -> float:
    rows = [row.cells for row in split_rows(sample, separator) if row.cells != [""]]
    widths = [len(cells) for cells in rows]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0
    width, count = max(counts.items(), key=lambda item: (item[1], item[0]))
    first, last = widths.index(width), len(widths) - 1 - widths[::-1].index(width)
    inside = widths[first : last + 1]
    cells = [cell for row in rows[first : last + 1][-30:] for cell in row[:50]]
    if counts.total() < 0.3 * len(rows) or inside.count(1) > 0.2 * len(inside):
        return 0
    # Under a header of one name, 1,5 is a number.
    lone_name = separator == "," and widths[0] == 1 and first == 1 and width == 2
    if lone_name and all(cell.lstrip("-").isdigit() for cell in cells):
        return 0
    clean = [cell_kind(c) == "number" or not any(m in c for m in _CANDIDATES) for c in cells]
    return count / len(inside) + count / len(rows) + sum(clean) / len(clean) / 2
