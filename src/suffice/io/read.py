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

    Notes
    -----
    **The layout of a text file.**

    - A title, export details, or a row of group names above the header is skipped.
    - The first row is the header, unless it looks like the rows below. Without a header, the
      columns are named ``column_1`` onward.
    - A first row of numbers is a header if it holds years, or a rising or falling series, and the
      rows below do not. If its numbers are merely far from those below, the file is refused.
    - A final ``Total`` row, or a footnote, is skipped.
    - A row that is the total or the mean of the others, or a labelled subtotal, is skipped wherever
      it stands, in any format. A first, last or labelled row that is only near the total is
      refused, and so is a total in a file too long for one batch. ``skip_footer=0`` keeps them.
    - The decimal mark and the order of day and month are inferred from the column's values. Dates
      with dots, such as ``01.02.2024``, default to day first. Other ambiguous dates are refused.

    Empty rows and ``#`` comments are skipped. So are one or two rows of units or questions below
    the header, unless you give ``--header``. Empty and repeated column names are made distinct. A
    row with too many or too few fields is refused. The same rules apply to workbooks.

    **Ambiguous numbers.** A column with only values such as ``1.234`` or ``1,234`` takes its
    decimal mark from the other columns. If they show none, ``1.234`` has a decimal point, and
    ``1,234`` has a decimal comma if semicolons separate the fields, or means 1234 if commas do. In
    any other doubtful case, the file is refused.

    **Encodings.** UTF-8, UTF-16, UTF-32 and Windows-1252 are detected. Name any other encoding,
    such as Windows-1251 or Shift-JIS, with ``--encoding``. UTF-16 without a byte-order mark may
    need that too. Windows-1252 cannot be told apart from other Latin code pages, or from a file
    with only a few words in another script, so you get a notice whenever it is chosen.

    **How text becomes numbers and dates.** These rules apply to the cells of a file, and to the
    text columns of a pandas or Polars frame.

    - ``1,234.5``, ``1.234,5``, ``1 234,5``, ``1e3``, ``−4``: numbers.
    - ``<0.5``, ``>90``: that limit, unless they end a short scale of bands.
    - ``12 kg``, ``CHF 1200``: numbers, if there are over twelve values. Mixed units are refused.
    - ``038.9``, or ``250.0`` beside ``250.00``: codes, which stay distinct. A doubtful column is
      refused.
    - ``(12)``, ``12-``: -12, with a notice.
    - ``$5``, ``$ (5)``, ``$ -``, ``12%``: 5, -5, 0 and 12. A column is refused if it mixes
      currencies, or has ``%`` on only some values.
    - ``00123``, ``1E1``, whole numbers of 9e15 or more, and ``+4930123456`` in a column with no
      negative numbers: text, so that identifiers are not damaged. Numeric cells of a workbook
      remain numbers.
    - ``+44``, ``12 500``, ``1.10``: text in a ``--categorical`` or ``--split-by`` column, or in one
      named like ``id`` or ``patient_id``.
    - ``192.168.100.200``: text, if most of the column's values could be IP addresses.
    - ``2024-01-31``, ``31/01/2024``, ``31 Jan 2024``, with or without a time: dates. A time with an
      offset is converted to UTC. A two-digit year must come last, and is in the past, unless the
      dates run on from the present and are no births.
    - An empty cell, ``NA``, ``N/A``, ``NaN``, ``null``, ``?``, ``#N/A``: missing.
    - ``None``, ``-``, ``.``, ``#DIV/0!`` and the like, among numbers: missing, unless the column is
      ``--categorical``.
    - Numbers, with words in up to about 5% of the cells: an error that gives the line. Use
      ``--missing``, ``--categorical`` or ``--ignore``.
    - Numbers with more words than that, or a few values such as ``0``, ``1``, ``2`` and ``3+``:
      text.

    You cannot give ``--decimal`` or ``--day-first`` for a frame, so convert an ambiguous column
    yourself, or name it in ``categorical=``.

    **Surveys.**

    - Values that SPSS, Stata or SAS declare as missing: they are missing, and so is a code beyond a
      scale's end that is labelled as no answer, such as "Refused". ``--missing`` takes a stored
      code or its label.
    - Dates and durations: they are known by their display format, in workbooks too. Durations
      become seconds.
    - Labelled values: the steps of a scale are read as numbers, and kinds of thing as their labels.
      ``--categorical``, or ``numeric=`` in ``read_table``, settles which. New files are read as the
      model's was.
    - Variable labels, or a row of questions below the header: ``select`` prints them as the wording
      of each item.
    - Dates, durations and progress, in a table that has a date and in which most columns share one
      short answer scale: ``select`` with no target sets them aside, unless ``--keep`` or a
      constraint names them.

    SAS value labels and CPORT files are not supported. Any weights, filters and multiple-response
    sets that a file declares have no effect.

    **Limits.**

    - Columns: 200,000.
    - Values read at once: 1,000,000,000.
    - One line of text: 32 MiB.
    - Standard input, a zip archive, or a compressed file that is not text: 16 GiB, which is copied
      to a temporary file.
    - A workbook: 2 GiB unpacked, and 50,000,000 cells up to the last row and column in use.

    The limit on values does not apply to CSV and Parquet files that ``apply`` reads, or that
    ``select`` streams.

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
