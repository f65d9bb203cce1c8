"""From the bytes of delimited text to blocks and rows, with a guess at the separator.

Polars parses every regular block. The ``csv`` module takes the rest, because Polars neither says
on which line a row is ragged nor accepts a stray quote.
"""

import csv
import io
import re
import string
from collections import Counter
from collections.abc import Iterator
from statistics import mode
from typing import IO, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from suffice.data.parsing.words import cell_kind
from suffice.io import streams
from suffice.io.streams import InputFile
from suffice.support.errors import InputError

SAMPLE_BYTES = 2**23
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
# The library judges prose, and takes a table's digits and separators for signs of garbling.
_NOT_WORDS = (string.digits + string.punctuation + string.whitespace).encode()
FIRST_BLOCK_SIZE, BLOCK_SIZE = 2**17, 2**22
_LONGEST_QUOTED_LINES = 2000
#: Stands for the separator of a file that has none.
ONE_COLUMN = "\x1f"
_CANDIDATES = "\t;|,"


def detect_encoding(file: InputFile) -> str | None:
    """Name the file's encoding, if it is a UTF or Windows-1252."""
    with file.open() as raw:
        sample, rest = raw.read(SAMPLE_BYTES), raw.readline(streams.MAX_LINE_BYTES)
    sample += rest + bytes(-len(rest) % 4)  # End on a whole newline, which is up to four bytes.
    words = sample.translate(bytes.maketrans(_NOT_WORDS, b" " * len(_NOT_WORDS)))
    matches = from_bytes(words, steps=1, chunk_size=2**14, threshold=0.35, cp_isolation=_ENCODINGS)
    return matches[0].encoding if matches else None


def read_blocks(
    file: InputFile, encoding: str, skip: int, last_lines: int, first_lines: int = 0
) -> Iterator[tuple[bytes, int, bool]]:
    """Yield whole rows as UTF-8, the number of their first line, and whether they end the file.

    The first ``skip`` lines are left out. The first block has at least ``first_lines``, and the
    last ``last_lines``, if the file is that long.
    """
    with file.open() as raw, io.TextIOWrapper(raw, encoding, "surrogateescape") as text:
        held, line, size, least = b"", skip + 1, FIRST_BLOCK_SIZE, first_lines
        try:
            for _ in range(skip):
                _read_line(text, file.name)
            while rows := _read_rows(text, file.name, size, least):
                # Fixed-width exports pad with NUL, and DOS programs end with Ctrl-Z.
                block = (
                    rows.removeprefix("\ufeff").encode().replace(b"\0", b"").replace(b"\x1a", b"")
                )
                if held and count_byte(block, "\n") > last_lines:
                    yield held, line, False
                    held, line = b"", line + count_byte(held, "\n")
                held, size, least = held + block, BLOCK_SIZE, last_lines
        except (UnicodeDecodeError, UnicodeEncodeError) as error:
            line += held.count(b"\n") + str(error.object[: error.start]).count("\n")
            raise InputError(
                f"Line {line:,} of {file.name} is not {encoding.replace('_', '-')} text. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None
    yield held.removesuffix(b"\n") + b"\n", line, True


def count_byte(text: bytes, character: str) -> int:
    """Count an ASCII character, several times as fast as ``bytes.count``."""
    return int(np.count_nonzero(np.frombuffer(text, dtype=np.uint8) == ord(character)))


def _read_rows(text: IO[str], name: str, size: int, least_lines: int) -> str:
    """Read about ``size`` characters, and on to the end of a line that is not inside quotes."""
    start = text.read(size)
    parts = [start, _read_line(text, name, begun=len(start) - start.rfind("\n") - 1)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    # A quote that stays open for longer than this is a stray one.
    while len(parts) <= least_lines + 1 or (quotes % 2 and len(parts) < _LONGEST_QUOTED_LINES):
        parts.append(_read_line(text, name))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _read_line(text: IO[str], name: str, begun: int = 0) -> str:
    line = text.readline(streams.MAX_LINE_BYTES + 1)
    if begun + len(line) > streams.MAX_LINE_BYTES:
        raise InputError(
            f"{name} has a line longer than the limit of {streams.MAX_LINE_BYTES // 2**20} MiB. "
            "A table has one row a line."
        )
    return line


class TextRow(NamedTuple):
    """The cells of a row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return list(filter(None, map(str.strip, self.cells)))


def is_regular(text: bytes, separator: str, width: int) -> bool:
    """Whether each line is a row, quotes are orderly, and the fields add up to ``width`` a row."""
    mark, lines = re.escape(separator).encode(), count_byte(text, "\n")
    if re.search(rb'\n[%s" \t]*\n' % mark, b"\n" + text):
        return False
    if b'"' in text:
        codes = np.frombuffer(text, dtype=np.uint8)
        # Reduce each quoted run to its closing quote, which must then be a whole field.
        text = codes[~np.logical_xor.accumulate(codes == ord('"'))].tobytes()
        stray = re.search(rb'"([^%s"\n]|(?<=[^%s"\n]"))' % (mark, mark), text)
        if stray or count_byte(text, "\n") < lines:
            return False
    return count_byte(text, separator) == lines * (width - 1)


def split_rows(text: str, separator: str, line: int = 1, width: int = 0) -> Iterator[TextRow]:
    """Split text that ends with a newline into rows, the first of which is on ``line``."""
    csv.field_size_limit(max(csv.field_size_limit(), streams.MAX_LINE_BYTES))
    if separator == " ":
        text = "\n".join(row.strip() for row in text.replace("\t", " ").split("\n"))
    lines = io.StringIO(_hide_stray_quotes(text, separator, width))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " ")
    start, hidden = line, "\0" in lines.getvalue()
    for cells in reader:
        yield TextRow(start, ([c.replace("\0", '"') for c in cells] if hidden else cells) or [""])
        start = line + reader.line_num


def _hide_stray_quotes(text: str, separator: str, width: int) -> str:
    """Put NUL for each quote that starts a field but does not wrap it, so that it is a letter.

    Two quotes that would join lines of ``width`` fields each are stray too.
    """

    def mend(field: re.Match[str]) -> str:
        if field[1] is None:
            return "\0"
        if width > 1 and "\n" in field[1]:
            start, end = text.rfind("\n", 0, field.start()) + 1, text.index("\n", field.end())
            if all(row.count(separator) == width - 1 for row in text[start:end].split("\n")):
                return "\0" + field[1].replace('"', "\0")
        return '"' + field[1]

    ends = re.escape(separator) + "\n"
    opening = rf'(?<![^{ends}]) *"(?:((?:[^"]++|"")*+") *(?=[{ends}]))?'
    return re.sub(opening, mend, text) if '"' in text else text


def guess_separator(sample: str) -> str:
    """Find the separator that cuts the sample into the most even and the cleanest rows."""
    scores = {mark: _fit(sample, mark) for mark in _CANDIDATES if mark in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores.get(best, 0) > 0:
        return best
    spaced = " " in sample.lstrip().partition("\n")[0].strip() and _fit(sample, " ") > 0
    return " " if spaced and _has_numbers_between_spaces(sample) else ONE_COLUMN


def _has_numbers_between_spaces(sample: str) -> bool:
    """Whether most words are numbers, or even rows have a column of them, unlike sentences."""
    rows = [row.cells for row in split_rows(sample, " ") if row.filled][-50:]
    numbers = [[cell_kind(cell) == "number" for cell in cells[:200]] for cells in rows]
    width = mode(map(len, numbers))
    even = np.array([row for row in numbers if len(row) == width])
    column = width > 2 and len(even) > max(1, 0.6 * len(rows)) and even[1:].mean(0).max() >= 0.75
    return bool(column) or 2 * sum(map(sum, numbers)) > sum(map(len, numbers))


def _fit(sample: str, separator: str) -> float:
    """Score a separator by the share of rows with the usual width, and of cells free of others."""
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
