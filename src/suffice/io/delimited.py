"""CSV, TSV and their relatives."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from suffice.data.parsing.values import CODE, PLUS
from suffice.io import streams
from suffice.io.format import SEPARATORS, FileFormat
from suffice.io.source import TextSource
from suffice.io.streams import InputFile
from suffice.io.text.layout import FOOTER_ROWS, find_layout, footer_start, is_named_row, ragged
from suffice.io.text.records import (
    ONE_COLUMN,
    TextRow,
    guess_separator,
    is_regular,
    read_blocks,
    split_rows,
)
from suffice.support.errors import notify
from suffice.support.progress import track

_LEAST_SAMPLE_LINES, _SAMPLE_LINES = 25, 400


class DelimitedSource(TextSource):
    """A text file with one row a line."""

    _separator: str

    def __init__(self, file: InputFile, stated: FileFormat, encoding: str) -> None:
        super().__init__(file, stated)
        self._encoding, self._tail = encoding, FOOTER_ROWS + (stated.skip_footer or 0)
        text, first, _ = next(
            read_blocks(file, encoding, stated.skip_lines or 0, 0, _LEAST_SAMPLE_LINES)
        )
        sample = b"\n".join(text.split(b"\n", _SAMPLE_LINES)[:-1]).decode() + "\n"
        if hint := re.match(r'"?sep=(.)"?\n', sample):  # Excel's way to state the separator.
            sample, first = sample[hint.end() :], first + 1
        self._separator = stated.separator or (hint[1] if hint else self._guess_separator(sample))
        if self._separator == " ":  # NumPy writes its header as a comment.
            sample = re.sub(r"\A((?:#.*\n)*)#[ \t]", r"\1", sample)
        rows = list(split_rows(sample, self._separator, first))
        width = int(np.median([len(row.cells) for row in rows] or [0]))
        rows = list(split_rows(sample, self._separator, first, width))
        self._layout = find_layout(self.name, rows, stated)
        self.names, self.has_header = self._layout.names, self._layout.has_header
        self.wording = self._layout.wording
        self._bytes_a_row = len(sample) / len(rows)

    def _read(self) -> pl.DataFrame:
        streams.check_cells(self.name, self.size / self._bytes_a_row * len(self.names) / 2)
        return super()._read()

    def _guess_separator(self, sample: str) -> str:
        separator = guess_separator(sample)
        usual = "\t" if re.search(r"(?i)\.(tsv|tab)\b", self.name) else ","
        if separator not in (usual, ONE_COLUMN):
            word = next(word for word, mark in SEPARATORS.items() if mark == separator)
            notify(f"Read {self.name} as separated by {word}s (--separator).")
        return separator

    def _blocks(
        self, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        blocks = read_blocks(self._file, self._encoding, self._layout.first_line - 1, self._tail)
        with track(self._task, None if self._file.packed else self.size) as advance:
            for text, line, last in blocks:
                advance(len(text))
                if last and not (text := self._without_footer(text, line)):
                    break
                if (cells := self._parse(text, types, gaps)) is not None:
                    yield cells, np.arange(line, line + cells.height)
                elif rows := self._split(text, line):
                    columns = islice(zip(*(row.cells for row in rows), strict=False), len(types))
                    cells = pl.DataFrame({str(j): values for j, values in enumerate(columns)})
                    yield cells, np.array([row.line for row in rows])

    def _without_footer(self, text: bytes, line: int) -> bytes:
        text = text.rstrip(b"\n")
        tail = text.rsplit(b"\n", self._tail)[-self._tail :]
        rows = [
            next(split_rows(row.decode() + "\n", self._separator, number))
            for number, row in enumerate(tail, line + text.count(b"\n") + 1 - len(tail))
        ]
        footer = tail[footer_start(rows, self._layout, self._stated) :]
        return (text + b"\n")[: len(text) + 1 - sum(len(row) + 1 for row in footer)]

    def _parse(
        self, text: bytes, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> pl.DataFrame | None:
        """Parse a regular block with Polars, as ``types`` if that works and else as text."""
        width, count = self._layout.width, len(self.names)
        if not is_regular(text, self._separator, width):
            return None
        # Polars would parse 007 and +44 as numbers, and the survey must see how they are spelt.
        mark = f"\\x{ord(self._separator):02x}"
        code = rf'(?m)(^|{mark})[" ]*({CODE}|{PLUS})[" ]*($|{mark})'
        if pl.Int64 in types and pl.Series([text]).cast(pl.String).str.contains(code).item():
            types = [pl.String if kind == pl.Int64 else kind for kind in types]
        for attempt in (types, []):
            schema = {str(j): attempt[j] if j < len(attempt) else pl.String for j in range(width)}
            nulls = {str(j): word for j, word in gaps.items() if schema[str(j)] != pl.String}
            try:
                frame = pl.read_csv(
                    b"\n" + text,  # Polars would take a first cell such as x^2 for zlib's mark.
                    skip_lines=1,
                    has_header=False,
                    separator=self._separator,
                    schema=schema,
                    null_values=nulls or None,
                )
            except pl.exceptions.PolarsError:
                continue
            if all(spare.null_count() == frame.height for spare in frame[:, count:]):
                return frame[:, :count] if count < width else frame
        return None

    def _split(self, text: bytes, line: int) -> list[TextRow]:
        count, rows = len(self.names), []
        for row in split_rows(text.decode(), self._separator, line, self._layout.width):
            if not "".join(row.cells).strip():
                self._skipped["empty rows"] += 1
            elif len(row.cells) != count and self._is_comment(row):
                self._skipped["lines that start with #"] += 1
            elif len(row.cells) < count or "".join(row.cells[count:]).strip():
                raise ragged(self.name, row, self.names)
            else:
                rows.append(row)
        return rows

    def _is_comment(self, row: TextRow) -> bool:
        return bool(re.match(r"#(?!\d|N/A)", row.cells[0])) and not is_named_row(row, self._stated)
