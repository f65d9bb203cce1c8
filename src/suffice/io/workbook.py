"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from suffice.io import limits
from suffice.io.format import FileFormat
from suffice.io.source import TextSource
from suffice.io.streams import InputFile, as_damage
from suffice.io.text.layout import FOOTER_ROWS, find_layout, footer_start
from suffice.io.text.records import TextRow
from suffice.support.errors import InputError, listing, notify, unknown_name
from suffice.support.lazy import require

_SAMPLE_ROWS = 200


class WorkbookSource(TextSource):
    """One sheet. Its cells become text, so that titles, gaps and types are judged as in CSV."""

    def __init__(self, file: InputFile, stated: FileFormat) -> None:
        super().__init__(file, stated)
        fastexcel = require("fastexcel", "excel", "Reading a workbook")
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(self.name, size, limits.MAX_WORKBOOK_BYTES)
        with as_damage(self.name, fastexcel.FastExcelError):
            book = fastexcel.read_excel(file.path.read_bytes())
            grid = self._text_of(book, self._choose_sheet(book))
        skipped = stated.skip_lines or 0
        self._layout = find_layout(self.name, _rows(grid, skipped, _SAMPLE_ROWS), stated)
        self.names, self.has_header = self._layout.names, self._layout.has_header
        first = self._layout.first_line - 1
        tail = max(first, grid.height - FOOTER_ROWS - (stated.skip_footer or 0))
        end = tail + footer_start(_rows(grid, tail, grid.height), self._layout, stated)
        self._grid = grid[first:end, : len(self.names)]

    def _blocks(
        self, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        filled = self._grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        self._blank_rows = int((~filled).sum())
        lines = self._layout.first_line + np.flatnonzero(filled.to_numpy())
        yield self._grid.filter(filled), lines

    def _choose_sheet(self, book: Any) -> str:
        names, stated = book.sheet_names, self._stated.sheet
        if stated in names or (len(names) == 1 and stated is None):
            return stated or names[0]
        if stated is not None:
            if stated.isdecimal() and 1 <= int(stated) <= len(names):
                return names[int(stated) - 1]
            raise unknown_name(stated, names, "sheet")
        sheets = [book.load_sheet(name, header_row=None) for name in names]
        best = max(sheets, key=lambda s: (s.visible == "visible", s.total_height * s.width))
        notify(f"Read the sheet {best.name!r}, the largest of {listing(names)} (--sheet).")
        return best.name

    def _text_of(self, book: Any, name: str) -> pl.DataFrame:
        """Read a sheet as text, without its empty columns."""
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        limits.check_cells(self.name, sheet.total_height * sheet.width, limits.MAX_WORKBOOK_CELLS)
        if not sheet.total_height * sheet.width:
            raise InputError(f"The sheet {name!r} of {self.name} is empty: it has no rows.")
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        columns = []
        for text, number in zip(sheet.to_polars(), numbers, strict=True):
            # The library rounds to nine places when it writes a number as text.
            rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
            text = number.cast(pl.String).zip_with(rounded, text).str.strip_chars()
            if self._stated.decimal == ",":
                text = text.str.replace(".", ",", literal=True).zip_with(number.is_not_null(), text)
            columns.append(text.replace("", None))
        return pl.DataFrame([text for text in columns if text.null_count() < len(text)])


def _rows(grid: pl.DataFrame, start: int, count: int) -> list[TextRow]:
    rows = enumerate(grid.slice(start, count).iter_rows(), start + 1)
    return [TextRow(line, [cell or "" for cell in cells]) for line, cells in rows]
