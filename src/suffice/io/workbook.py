"""Excel and OpenDocument workbooks."""

import re
import struct
import zipfile
from collections.abc import Iterator
from functools import partial, reduce
from typing import IO, Any
from xml.etree.ElementTree import ParseError, fromstring

import numpy as np
import polars as pl

from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.source import TextSource
from suffice.io.statistical import IN_SECONDS
from suffice.io.streams import DAMAGE, InputFile, as_damage
from suffice.io.text.layout import FOOTER_ROWS, find_layout, footer_start
from suffice.io.text.records import TextRow
from suffice.support.errors import InputError, counted, listing, notify, require, unknown_name

_SAMPLE_ROWS = 200
_FILLED_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]+)([0-9]+)"[^>/]*>')
# A formula's result is an error, or was never worked out.
_FAILED_FORMULA = re.compile(
    rb'<(?:\w+:)?c [^>]*\bt="e"|</(?:\w+:)?f>(?:<v ?/>|<v></v>)?</(?:\w+:)?c>'
)
# A duration is stored as a date in the calendar's first days.
_FIRST_DAYS, _LONGEST_DURATION = r"^(1899|190[0-6])-\d\d-\d\d ", 1000 * 86_400
_XLSB_DIMENSIONS = re.compile(rb"(?s)\x94\x01\x10(.{16})")


class WorkbookSource(TextSource):
    """One sheet. Its cells become text, so that titles, gaps and types are judged as in CSV."""

    def __init__(self, file: InputFile, stated: FileFormat) -> None:
        super().__init__(file, stated)
        self._failed: dict[str, int] = {}
        fastexcel = require("fastexcel", "excel", "Reading a workbook")
        errors = (fastexcel.FastExcelError, ParseError, KeyError, *DAMAGE)
        # The library takes an OpenDocument sheet that is too large for a file of unknown format.
        with as_damage(self.name, *errors, hint=" A stray far-off cell can also cause this."):
            if zipfile.is_zipfile(file.path):
                self._check_size()
            book = fastexcel.read_excel(file.path.read_bytes())
            names = self._candidates(book.sheet_names)
            if len(names) > 1:
                sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
                best = max(sheets, key=lambda s: (s.visible == "visible", s.total_height * s.width))
                notify(f"Read the sheet {best.name!r}, the largest of {listing(names)} (--sheet).")
                names = [best.name]
            grid, durations = self._text_of(book, names[0])
        skipped = stated.skip_lines or 0
        self._layout = find_layout(self.name, _rows(grid, skipped, _SAMPLE_ROWS), stated)
        self.names, self.has_header = self._layout.names, self._layout.has_header
        self.wording = self._layout.wording
        first = self._layout.first_line - 1
        tail = max(first, grid.height - FOOTER_ROWS - (stated.skip_footer or 0))
        end = tail + footer_start(_rows(grid, tail, grid.height), self._layout, stated)
        self._grid = grid[first:end, : len(self.names)]
        if timed := [name for name, timed in zip(self.names, durations, strict=False) if timed]:
            notify(IN_SECONDS.format(columns=listing(timed)))
        if failed := self._failed.get(names[0]):
            notify(
                f"Read {counted(failed, 'cell')} of {self.name} as missing, because a formula "
                "there gives an error, or has no saved result."
            )

    def _blocks(
        self, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        filled = self._grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        self._skipped["empty rows"] = int((~filled).sum())
        lines = self._layout.first_line + np.flatnonzero(filled.to_numpy())
        yield self._grid.filter(filled), lines

    def _candidates(self, names: list[str]) -> list[str]:
        """List the sheet that the user named or numbered, or else all of them."""
        if (stated := self._stated.sheet) is None or stated in names:
            return [stated] if stated else names
        if stated.isdecimal() and 1 <= int(stated) <= len(names):
            return [names[int(stated) - 1]]
        raise unknown_name(stated, names, "sheet")

    def _check_size(self) -> None:
        """Refuse a sheet with a far-off cell. The library would abort, allocating all up to it."""
        with zipfile.ZipFile(self._file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            streams.check_unpacked(self.name, size, streams.MAX_WORKBOOK_BYTES)
            parts = _sheet_parts(archive)
            # The names in a binary workbook are not known yet, so all its sheets are checked.
            binary = "xl/workbook.xml" not in archive.namelist()
            for title in list(parts) if binary else self._candidates(list(parts)):
                with archive.open(parts[title]) as sheet:
                    rows, columns, self._failed[title] = _scan(sheet, binary)
                if rows * columns > streams.MAX_WORKBOOK_CELLS:
                    raise InputError(
                        f"The sheet {title!r} of {self.name} reaches row {rows:,} and column "
                        f"{columns:,}, and the limit is {streams.MAX_WORKBOOK_CELLS:,} cells. "
                        "Delete any stray cell (Ctrl+End finds it), or pass another --sheet."
                    )

    def _text_of(self, book: Any, name: str) -> tuple[pl.DataFrame, list[bool]]:
        """Read a sheet as text, without its empty columns. Mark those that hold durations."""
        load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
        sheet = load(dtypes="string")
        streams.check_cells(self.name, sheet.total_height * sheet.width, streams.MAX_WORKBOOK_CELLS)
        if not sheet.total_height * sheet.width:
            raise InputError(f"The sheet {name!r} of {self.name} is empty: it has no rows.")
        # A cell that holds a number can be read as a boolean, and one that holds its text cannot.
        numbers, flags = (load(dtypes=kind).to_polars() for kind in ("float", "boolean"))
        cells, columns, durations = sheet.to_polars(), [], []
        early = [text.str.contains(_FIRST_DAYS).any() for text in cells]
        spans = load(dtypes="duration").to_polars() if any(early) else None
        for j, (text, number, flag) in enumerate(zip(cells, numbers, flags, strict=True)):
            # As text, the library rounds a number to nine places, and spells out 1e18 like a code.
            stored, spelt = flag.is_not_null(), text.cast(pl.Float64, strict=False)
            respell = stored & ((spelt != number) | (number.abs() >= 9e15)).fill_null(False)
            text = number.cast(pl.String).zip_with(respell, text).str.strip_chars()
            text, timed = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"), False
            if spans is not None and early[j]:
                seconds = spans[:, j].dt.total_milliseconds() / 1000
                if timed := seconds.count() > 0 and (seconds < _LONGEST_DURATION).all():
                    stored |= seconds.is_not_null()
                    text = seconds.cast(pl.String).str.strip_suffix(".0").fill_null(text)
            if self._stated.decimal == ",":
                text = text.str.replace(".", ",", literal=True).zip_with(stored, text)
            if (text := text.replace("", None)).count():
                columns.append(text)
                durations.append(timed)
        return pl.DataFrame(columns), durations


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Find each sheet's file in the archive: by its name in ``.xlsx``, and unnamed in ``.xlsb``."""
    if "xl/workbook.xml" not in (parts := archive.namelist()):
        return {part: part for part in parts if re.fullmatch(r"xl/worksheets/\w+\.bin", part)}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): re.sub("^(/?xl/)?", "xl/", link.attrib["Target"]) for link in links}
    sheets = (s.attrib for s in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"))
    return {s["name"]: files[v] for s in sheets for key, v in s.items() if key.endswith("}id")}


def _scan(sheet: IO[bytes], binary: bool) -> tuple[int, int, int]:
    """Find the last row and column with a value, and count the formulas that have none.

    An ``.xlsb`` sheet declares its extent.
    """
    if binary:
        found = _XLSB_DIMENSIONS.search(sheet.read(4096))
        _, row, _, column = struct.unpack("<4I", found[1] if found else bytes(16))
        return row + 1, column + 1, 0
    row, letters, text, failed = 0, {b""}, b"", 0
    while piece := sheet.read(2**20):
        text = text[-200:] + piece
        failed += sum(m.end() > len(text) - len(piece) for m in _FAILED_FORMULA.finditer(text))
        if cells := _FILLED_CELL.findall(text):
            row, letters = max(row, int(cells[-1][1])), letters | {cell[0] for cell in cells}
    columns = (reduce(lambda n, letter: 26 * n + letter - 64, name, 0) for name in letters)
    return row, max(columns), failed


def _rows(grid: pl.DataFrame, start: int, count: int) -> list[TextRow]:
    rows = enumerate(grid.slice(start, count).iter_rows(), start + 1)
    return [TextRow(line, [cell or "" for cell in cells]) for line, cells in rows]
