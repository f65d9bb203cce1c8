"""Open a table, whatever its format. The content decides, not the extension."""

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from suffice.data.column import Column
from suffice.data.features import gap_codes, positions
from suffice.data.table import without_codes
from suffice.io.arrays import ArraySource
from suffice.io.delimited import DelimitedSource
from suffice.io.format import FileFormat
from suffice.io.levels import LevelledSource
from suffice.io.parquet import ParquetSource
from suffice.io.source import TableSource
from suffice.io.statistical import StatisticalSource, reader_for
from suffice.io.streams import DAMAGE, InputFile, as_damage
from suffice.io.text.records import detect_encoding
from suffice.io.workbook import WorkbookSource
from suffice.support.errors import InputError, listing, notify

_PARQUET, _NUMPY, _ZIP, _OLD_EXCEL = b"PAR1\x15", b"\x93NUMPY", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ARFF = "an ARFF file"
_FOREIGN = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\x89HDF": "an HDF5 file",
    rb"(?i)(\xef\xbb\xbf)?(\s*%.*\n)*\s*@relation\s": _ARFF,
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "a Zstandard, 7-Zip or RAR archive",
    rb"\{\\rtf": "an RTF document",
    rb"SQLite format": "a SQLite database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb'(?s).{8}\{"__metadata__"': "a saved model",
    rb"(?i)\s*<(!doctype html|html|\?xml)": "a web page or XML",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "JSON",
}
_GIVE = "Give a CSV, TSV, Parquet, Excel, SPSS, Stata, SAS, .npy or .npz file"
_UNPRINTABLE = re.compile("[\x01-\x08\x0e-\x19\x1c\x1d\x7f\ue000-\uf8ff]")


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    skip_footer: int | None = None,
    sheet: str | None = None,
    array: str | None = None,
    day_first: bool | None = None,
    categorical: str | list[str] | None = None,
    numeric: str | list[str] | None = None,
    missing: Mapping[Any, Any] | None = None,
    levels: Sequence[str] | Mapping[str, float | None] | None = None,
) -> pl.DataFrame:
    """Read a table as the command line does, and issue a ``Notice`` for each guess.

    Parameters
    ----------
    path : str or path
        A CSV, TSV, Parquet, Excel, SPSS, Stata, SAS, ``.npy`` or ``.npz`` file, compressed or not.
    separator, decimal, encoding : str, optional
        The character between fields, the decimal mark and the text encoding.
    header : bool, optional
        Whether the first row names the columns. If not, they are ``column_1`` onward.
    skip_lines, skip_footer : int, optional
        How many lines lie above the header, and below the last row.
    sheet, array : str, optional
        Which sheet of a workbook or data set of a ``.xpt`` file, and which array of a ``.npz``.
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    categorical : str or list of str, optional
        Columns that may mix numbers and words. In others, a few words are an error.
    numeric : str or list of str, optional
        Labelled columns of an SPSS or Stata file, to read as their numbers.
    missing : dict, optional
        For a column, or ``*`` for all, the value or values that stand for a gap. A labelled value
        goes by its number or by its label.
    levels : list of str or dict, optional
        Answers in words, to read as numbers: from lowest to highest, which count from 1, or each
        with its number, or with None for a gap.

    Returns
    -------
    polars.DataFrame
        Numbers and dates are typed. Text is as written, less the spaces around it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from suffice import read_table
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "prices.csv"
    >>> _ = path.write_text("code;price\\n007;1,5\\n012;n/a\\n")
    >>> read_table(path, separator=";", decimal=",").rows()
    [('007', 1.5), ('012', None)]
    """
    stated = FileFormat(
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_lines=skip_lines,
        skip_footer=skip_footer,
        sheet=sheet,
        array=array,
        day_first=day_first,
        levels=levels,
    )
    source = open_table(Path(path), stated)
    names = source.names
    gaps = {names[j]: words for j, words in gap_codes(missing, names).items()}
    declared = [names[j] for j in positions(categorical, names)]
    numbers = {names[j]: Column(names[j], "numeric") for j in positions(numeric, names)}
    source.declare(declared, gaps, codes=declared, fitted=numbers)
    table = source.read()
    return table.with_columns(without_codes(table[name], codes) for name, codes in gaps.items())


def open_table(path: Path, stated: FileFormat) -> TableSource:
    """Open the file at ``path``, or standard input for ``-``."""
    source = _open(InputFile.at(path), stated)
    return source if stated.levels is None else LevelledSource(source, stated.levels)


def _open(file: InputFile, stated: FileFormat) -> TableSource:
    with file.open() as content:
        start = content.read(4096)
        reader = reader_for(start)
        if file.packed and (reader or start.startswith((_PARQUET, _NUMPY, _ZIP, _OLD_EXCEL))):
            content.seek(0)
            file = InputFile.copy_of(content, file.name)
    if reader:
        return StatisticalSource(file, stated, reader)
    if start.startswith(_PARQUET):
        return ParquetSource(file, stated)
    if start.startswith(_NUMPY):
        return ArraySource(file, stated, zipped=False)
    if start.startswith(_OLD_EXCEL):
        return WorkbookSource(file, stated)
    if start.startswith(_ZIP):
        return _open_archive(file, stated)
    return DelimitedSource(file, stated, stated.encoding or _text_encoding(file, start))


def _open_archive(file: InputFile, stated: FileFormat) -> TableSource:
    # RuntimeError is how zipfile reports a password, or a compression that it lacks.
    with as_damage(file.name, *DAMAGE, RuntimeError), zipfile.ZipFile(file.path) as archive:
        members = [m for m in archive.namelist() if not re.search(r"/$|^__MACOSX/", m)]
        if members and all(member.endswith(".npy") for member in members):
            return ArraySource(file, stated, zipped=True)
        if any(member.startswith("xl/") or member == "content.xml" for member in members):
            return WorkbookSource(file, stated)
        if len(members) != 1 or members[0].lower().endswith(".zip"):
            raise InputError(
                f"{file.name} is an archive of {listing(members) or 'nothing'}, not one table. "
                "Unpack it and give the table."
            )
        with archive.open(members[0]) as member:
            return _open(InputFile.copy_of(member, file.name), stated)


def _text_encoding(file: InputFile, start: bytes) -> str:
    """Find the encoding of a text table, and refuse any other kind of file by name."""
    encoding = detect_encoding(file)
    text = start.decode(encoding or "ascii", "replace")
    kind = next((kind for mark, kind in _FOREIGN.items() if re.match(mark, start)), None)
    if start.startswith(b"%") and ".arff" in file.name.lower():
        kind = _ARFF  # Its opening comments can run on for pages.
    if kind:
        raise InputError(f"{file.name} is {kind}, not a table that suffice reads. {_GIVE}.")
    if len(_UNPRINTABLE.findall(text)) > 0.02 * len(text) or "\0" in text[:4]:
        raise InputError(
            f"{file.name} is a binary file, not a table. {_GIVE}, or name the encoding of a text "
            "file with --encoding."
        )
    if encoding is None or (b"\n" in start and "\n" not in text):
        raise InputError(
            f"{file.name} is not UTF-8, UTF-16 or Windows-1252 text. "
            "Name its encoding with --encoding, such as cp1251, shift_jis or gbk."
        )
    if encoding == "cp1252":
        notify(f"{file.name} is not UTF-8, so it was read as Windows-1252 (--encoding).")
    return encoding
