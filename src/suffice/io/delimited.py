"""CSV, TSV and their relatives."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from suffice.io import limits
from suffice.io.format import SEPARATORS, FileFormat
from suffice.io.layout import FOOTER_ROWS, find_layout, footer_start, ragged
from suffice.io.probe import Row
from suffice.io.records import (
    ONE_COLUMN,
    Block,
    cut_blocks,
    guess_separator,
    is_regular,
    split_rows,
)
from suffice.io.source import TextSource
from suffice.io.streams import Decoder, Stream
from suffice.io.survey import Cells
from suffice.support.errors import notify
from suffice.support.progress import Advance, track

_SAMPLE_LINES = 400
_LEAST_SAMPLE_LINES = 25
_SAMPLE_BYTES = 2**19


class DelimitedSource(TextSource):
    """A text file with one row a line."""

    _separator: str

    def __init__(self, stream: Stream, stated: FileFormat) -> None:
        super().__init__(stream, stated)
        self._decoder = Decoder(self.name, stated.encoding)
        first = (stated.skip_lines or 0) + 1
        sample = self._sample(first)
        if hint := re.match(r'"?sep=(.)"?\n', sample):  # Excel's way to state the separator.
            sample, first = sample[hint.end() :], first + 1
        self._separator = stated.separator or (hint[1] if hint else self._guess_separator(sample))
        rows = list(split_rows(sample, self._separator, first))
        width = int(np.median([len(row.cells) for row in rows] or [0]))
        rows = list(split_rows(sample, self._separator, first, width))
        self._layout = find_layout(self.name, rows, stated)
        self.names, self.has_header = self._layout.names, self._layout.has_header
        self._bytes_a_row = len(sample) / len(rows)

    def read(self) -> pl.DataFrame:
        limits.check_cells(self.name, self.size / self._bytes_a_row * len(self.names) / 2)
        return super().read()

    def _guess_separator(self, sample: str) -> str:
        separator = guess_separator(sample)
        usual = "\t" if re.search(r"(?i)\.(tsv|tab)\b", self.name) else ","
        if separator not in (usual, ONE_COLUMN):
            word = next(word for word, mark in SEPARATORS.items() if mark == separator)
            notify(f"Read {self.name} as separated by {word}s (--separator).")
        return separator

    def _sample(self, first: int) -> str:
        lines: list[bytes] = []
        size = 0
        for block in self._blocks(first):
            for line in block.text.split(b"\n", _SAMPLE_LINES)[:-1]:
                lines.append(line + b"\n")
                size += len(line)
                enough = size > _SAMPLE_BYTES and len(lines) >= _LEAST_SAMPLE_LINES
                if enough or len(lines) == _SAMPLE_LINES or size > limits.MAX_LINE_BYTES / 4:
                    return b"".join(lines).decode()
        return b"".join(lines).decode()

    def _blocks(self, first: int, advance: Advance | None = None) -> Iterator[Block]:
        """Yield the text from line ``first`` on."""
        reserve = FOOTER_ROWS + (self._stated.skip_footer or 0)
        text = self._decoder.decode(self._stream.chunks(advance))
        for block in cut_blocks(text, self.name, reserve):
            if block.line < first:
                rest = islice(block.text.split(b"\n", first - block.line), first - block.line, None)
                block = Block(next(rest, b""), first, block.last)
            if block.text:
                yield block

    def _cells(self, types: list[type[pl.DataType]], gaps: dict[int, str]) -> Iterator[Cells]:
        with track(self._task, self.size) as advance:
            for block in self._blocks(self._layout.first_line, advance):
                text = self._without_footer(block) if block.last else block.text
                frame = self._parse(text, types, gaps) if text else None
                if frame is not None:
                    yield Cells(frame, np.arange(block.line, block.line + frame.height))
                elif rows := self._split(text, block.line):
                    yield _as_cells(rows, len(self.names))

    def _without_footer(self, block: Block) -> bytes:
        count = FOOTER_ROWS + (self._stated.skip_footer or 0)
        text = block.text.rstrip(b"\n")
        tail = text.rsplit(b"\n", count)[-count:]
        first = block.line + text.count(b"\n") + 1 - len(tail)
        rows = [
            next(split_rows(line.decode() + "\n", self._separator, number))
            for number, line in enumerate(tail, first)
        ]
        dropped = tail[footer_start(rows, self._layout, self._stated) :]
        return block.text[: len(text) + 1 - sum(len(line) + 1 for line in dropped)]

    def _parse(
        self, text: bytes, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> pl.DataFrame | None:
        """Parse a regular block with Polars, as ``types`` if that works and else as text."""
        width, count = self._layout.width, len(self.names)
        if not is_regular(text, self._separator, width):
            return None
        if pl.Int64 in types and self._has_leading_zeros(text):
            types = [pl.String if kind == pl.Int64 else kind for kind in types]
        for attempt in (types, []):
            schema = {str(j): attempt[j] if j < len(attempt) else pl.String for j in range(width)}
            nulls = {str(j): word for j, word in gaps.items() if schema[str(j)] != pl.String}
            try:
                frame = pl.read_csv(
                    text,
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

    def _has_leading_zeros(self, text: bytes) -> bool:
        mark = f"\\x{ord(self._separator):02x}"
        pattern = rf'(?m)(^|{mark})[" +-]*0[0-9]+[" ]*($|{mark})'
        return bool(pl.Series([text]).cast(pl.String).str.contains(pattern).item())

    def _split(self, text: bytes, line: int) -> list[Row]:
        count, rows = len(self.names), []
        for row in split_rows(text.decode(), self._separator, line, self._layout.width):
            if not "".join(row.cells).strip():
                self._blank_rows += 1
            elif len(row.cells) < count or "".join(row.cells[count:]).strip():
                raise ragged(self.name, row, self.names)
            else:
                rows.append(row)
        return rows


def _as_cells(rows: list[Row], width: int) -> Cells:
    columns = islice(zip(*(row.cells for row in rows), strict=False), width)
    frame = pl.DataFrame([pl.Series(str(j), cells, pl.String) for j, cells in enumerate(columns)])
    return Cells(frame, np.array([row.line for row in rows]))
