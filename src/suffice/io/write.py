"""Write tables atomically, in the format that the extension names, a batch at a time."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from suffice.data.containers import LONG_INTEGER
from suffice.io.format import WRITTEN_KINDS, output_format
from suffice.support.atomic import discard, replacing, temporary_file
from suffice.support.errors import InputError, listing, plain_lines, require, writing

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_TEXT = 1_048_575, 16_384, 32_767
_TIME_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
# Spreadsheets evaluate a CSV cell that starts like this, unless it only lists numbers
# or is a telephone number.
_FORMULA = r"^[\t\r ]*(=.|[-+@].)"
_HARMLESS = r"^[-+]+$|^\+[-0-9 ()./]+$|^([-+]?[0-9.,' ]+([eE][-+]?[0-9]+)?%?(; |$))+$"


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table to ``path``, or as CSV to standard output for ``-``."""
    write_batches([table], path)


def write_batches(batches: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write one or more frames with the same columns as one table, holding one at a time."""
    kind = output_format(Path(path))
    if str(path) == "-":
        with writing("standard output"):
            sys.stdout.buffer.writelines(_as_text(batches, ",", sys.stdout.isatty()))
            sys.stdout.buffer.flush()
        return
    with replacing(path, WRITTEN_KINDS[kind]) as scratch:
        if kind == ".parquet":
            _write_parquet(iter(batches), scratch)
        elif kind == ".xlsx":
            _write_workbook(batches, scratch)
        elif kind == ".npy":
            _write_array(batches, scratch)
        else:
            with scratch.open("wb") as raw, _packing(raw, kind) as file:
                separator = "\t" if kind.startswith(".tsv") else ","
                file.writelines(_as_text(batches, separator, raw.isatty()))


def _packing(raw: IO[bytes], kind: str) -> Any:
    if kind.endswith(".gz"):
        return gzip.GzipFile("", "wb", compresslevel=4, fileobj=raw, mtime=0)
    return nullcontext(raw)


def _as_text(batches: Iterable[pl.DataFrame], separator: str, terminal: bool) -> Iterator[bytes]:
    for position, batch in enumerate(batches):
        batch = pl.DataFrame([_defused(_flat(values)) for values in batch])
        batch.columns = _defused(pl.Series(batch.columns)).to_list()
        buffer = io.BytesIO()
        batch.write_csv(buffer, separator=separator, include_header=position == 0)
        yield plain_lines(buffer.getvalue().decode()).encode() if terminal else buffer.getvalue()


def _flat(values: pl.Series) -> pl.Series:
    """Give a column a type that a cell can hold, with NaN as an empty cell."""
    if values.dtype == pl.Duration:
        return values.dt.total_seconds(fractional=True)
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype in (pl.Categorical, pl.Enum):
        return values.cast(pl.String)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        text = [None if value is None else str(value) for value in values.to_list()]
        return pl.Series(values.name, text, pl.String)
    return values


def _defused(values: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. The reader takes it off."""
    if values.dtype != pl.String or not (risky := values.str.contains(_FORMULA)).any():
        return values
    risky = (risky & ~values.str.contains(_HARMLESS)).fill_null(False)
    return values.str.replace("^", "'").zip_with(risky, values)


def _write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    first, second = next(batches), next(batches, None)
    if second is None:
        with _as_os_error():
            first.write_parquet(path)
        return
    # Polars cannot append, and would run a Python source on its own threads, away from the
    # notices and the progress bar. So each batch goes to its own file, and those are joined.
    parts = []
    try:
        for batch in chain([first, second], batches):
            parts.append(temporary_file(path.parent))
            alike = batch.cast(first.schema)
            with _as_os_error():
                alike.write_parquet(parts[-1], compression="lz4")
        joined = pl.scan_parquet(parts, glob=False, low_memory=True)
        with _as_os_error():
            joined.sink_parquet(path, row_group_size=first.height)
    finally:
        for part in parts:
            discard(part)


@contextmanager
def _as_os_error(wrapper: type[Exception] = pl.exceptions.PolarsError) -> Iterator[None]:
    """Unwrap a library's error for a failed write, which has the system's code in its text."""
    try:
        yield
    except (wrapper, OSError) as error:
        code = re.search(r"(?:os error|Errno) (\d+)", str(error))
        raise (OSError(int(code[1]), "") if code else OSError(str(error))) from None


def _write_array(batches: Iterable[pl.DataFrame], path: Path) -> None:
    table = pl.concat(batches)
    for values in table:
        if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
            raise InputError(
                f"A .npy file holds only numbers, and column {values.name!r} does not. "
                "Write a .csv or .parquet file."
            )
    array = table.to_numpy()
    if array.dtype.kind == "f" and (long := [v.name for v in table if _reaches(v, LONG_INTEGER)]):
        raise InputError(
            f"A .npy file of floats would round the long whole numbers in {listing(long)}. "
            "Write a .csv or .parquet file."
        )
    with path.open("wb") as file:
        np.save(file, array)


def _write_workbook(batches: Iterable[pl.DataFrame], path: Path) -> None:
    xlsxwriter = require("xlsxwriter", "excel", "Writing a workbook")
    options = {"constant_memory": True, "nan_inf_to_errors": True}
    packed = io.BytesIO()  # XlsxWriter leaves its archive open if a write to it fails.
    failed = xlsxwriter.exceptions.FileCreateError
    with _as_os_error(failed), xlsxwriter.Workbook(packed, options) as book:
        sheet, written = book.add_worksheet(), 0
        sheet.add_write_handler(str, _write_text)
        sheet.freeze_panes(1, 0)
        for batch in batches:
            if written + batch.height > _SHEET_ROWS or batch.width > _SHEET_COLUMNS:
                raise InputError(
                    f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                    "Write a .csv or .parquet file."
                )
            if not written:
                for j, dtype in enumerate(batch.dtypes):
                    look = {"num_format": _TIME_FORMATS.get(dtype.base_type(), "General")}
                    sheet.set_column(j, j, 18, book.add_format(look))
                sheet.write_row(0, 0, batch.columns, book.add_format({"bold": True}))
            for row in pl.DataFrame([_exact(_flat(values)) for values in batch]).iter_rows():
                written += 1
                sheet.write_row(written, 0, row)
    path.write_bytes(packed.getbuffer())


def _exact(values: pl.Series) -> pl.Series:
    """Fit a column to a sheet, which keeps only 15 digits of a number and has no time zones."""
    if values.dtype == pl.Datetime:
        return values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values.cast(pl.String) if _reaches(values, 1e15) else values


def _reaches(values: pl.Series, size: float) -> bool:
    """Whether a column of integers or decimals has a value of at least this size."""
    exact = values.dtype.is_integer() or values.dtype.is_decimal()
    return exact and (values.cast(pl.Float64).abs() >= size).any()


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any = None) -> int:
    """Write text as text, where XlsxWriter would make formulas and links of some."""
    if len(text) > _SHEET_TEXT:
        raise InputError(
            f"Row {row:,} has a text of {len(text):,} characters, and a cell of a sheet holds at "
            f"most {_SHEET_TEXT:,}. Write a .csv or .parquet file."
        )
    return sheet.write_string(row, column, text, look)
