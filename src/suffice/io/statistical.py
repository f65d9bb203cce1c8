"""SPSS, Stata and SAS files, with their value labels, wording and declared gaps."""

import codecs
import io
import mmap
import re
from collections import Counter
from typing import Any

import polars as pl

from suffice.data.containers import LONG_INTEGER
from suffice.data.table import without_codes
from suffice.io import limits
from suffice.io.format import FileFormat
from suffice.io.source import TypedSource
from suffice.io.stored_times import as_times
from suffice.io.streams import InputFile, as_damage
from suffice.io.value_labels import Labels, are_categories, in_words, non_answers
from suffice.support.errors import InputError, folding, listing, notify_about, unknown_name
from suffice.support.extras import require

# The first bytes of each format, and pyreadstat's function for it.
_READERS = {
    rb"\$FL[23]@\(#\)": "read_sav",
    rb"(?s).{40}ASCII SPSS PORT FILE": "read_por",
    rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01\x00": "read_dta",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}
_PACKAGES = {"read_sav": "SPSS", "read_por": "SPSS", "read_dta": "Stata"}
# Two records of 80 bytes open each data set of a transport file. Its name follows, in 8 bytes, or
# in 32 from version 8 on.
_MEMBER = re.compile(rb"(?s)HEADER RECORD\*{7}(?:MEMBER.{142}(.{8})|MEMBV8.{142}(.{32}))")


def reader_for(start: bytes) -> str | None:
    """Name the function that reads a file with these first bytes, if there is one."""
    return next((reader for mark, reader in _READERS.items() if re.match(mark, start)), None)


class StatisticalSource(TypedSource):
    """A statistics package's file, held whole.

    Values that it declares missing are gaps, and so are those labelled as no answer. A labelled
    column is read as its numbers or as its labels. ``value_labels`` maps each such column to the
    label of each value.
    """

    def __init__(self, file: InputFile, stated: FileFormat, reader: str) -> None:
        super().__init__(file, stated)
        if reader == "read_xport":
            file = _one_member(file, stated.sheet)
        # A portable file has its own character table.
        table, about = _parse(file, reader, None if reader == "read_por" else stated.encoding)
        if not table.height:
            raise self._no_rows()
        package, formats = _PACKAGES.get(reader, "SAS"), about.original_variable_types
        with folding():
            self._table = pl.DataFrame(
                [_restore_types(as_times(v, package, formats[v.name] or "")) for v in table]
            )
        self.names, self.height = table.columns, table.height
        self.wording = {name: text for name, text in about.column_names_to_labels.items() if text}
        self.value_labels: dict[str, Labels] = about.variable_value_labels
        self._measures: dict[str, str] = about.variable_measure
        self._interpreted: pl.DataFrame | None = None

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        if self._interpreted is None:  # Columns are declared between opening and reading.
            uses = Counter(tuple(labels.items()) for labels in self.value_labels.values())
            with folding():
                self._interpreted = self._table.with_columns(
                    self._interpret(self._table[name], labels, uses[tuple(labels.items())])
                    for name, labels in self.value_labels.items()
                    if not self._table[name].dtype.is_temporal()
                )
        return self._interpreted.slice(start, count)

    def _interpret(self, values: pl.Series, labels: Labels, n_sharing: int) -> pl.Series:
        """Take the gaps out of a labelled column, and put it in words if it holds categories."""
        name, known = values.name, self._fitted.get(values.name)
        stated = self._gap_codes.get(name, ())
        words = {word.casefold() for word in stated}
        codes = [code for code, label in labels.items() if label.casefold() in words]
        values = without_codes(values, [*stated, *codes])
        gaps = non_answers(values, labels)
        if known is not None:
            gaps = [code for code in gaps if {code, labels[code]}.isdisjoint(known.categories)]
        elif name in self._codes:
            gaps = []
        answers = without_codes(values, gaps)
        if answers.null_count() > values.null_count():
            meaning = listing(labels[code] for code in gaps)
            notify_about(name, f"Read {meaning} as missing in {{columns}} (--categorical).")
        if known is not None:
            worded = any(category in labels.values() for category in known.categories)
        else:
            scale = {code: label for code, label in labels.items() if code not in gaps}
            measure = self._measures[name]
            worded = name in self._codes or are_categories(answers, scale, measure, n_sharing)
        return in_words(answers, labels) if worded else answers


def _parse(file: InputFile, reader: str, encoding: str | None) -> tuple[pl.DataFrame, Any]:
    """Return a file's values as they are stored, and pyreadstat's description of them."""
    library = require("pyreadstat", "survey", "Reading SPSS, Stata and SAS files")
    read = getattr(library, reader)
    # The library knows only some formats of dates, and takes a duration for a time of day.
    options: dict[str, Any] = {"output_format": "polars", "disable_datetime_conversion": True}
    if encoding:  # It asks iconv, which lacks Python's aliases, such as latin-1.
        name = codecs.lookup(encoding).name.replace("_", "-")
        options["encoding"] = {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}.get(name, name)
    errors = (library.ReadstatError, library.PyreadstatError, UnicodeError, OverflowError)
    with as_damage(file.name, *errors):
        try:
            about = read(str(file.path), metadataonly=True, **options)[1]
            limits.check_cells(file.name, (about.number_rows or 0) * about.number_columns)
            return read(str(file.path), **options)
        except errors as error:
            if not re.search("encoding|character set|codec", str(error)):
                raise
            raise InputError(
                f"The text of {file.name} cannot be read as {encoding or 'it declares'}. "
                "Name its encoding with --encoding, such as cp1252 or utf-8."
            ) from None


def _one_member(file: InputFile, wanted: str | None) -> InputFile:
    """Cut one data set out of a transport file. ReadStat would take later ones for its rows."""
    with file.path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = [(m.start(), m[1] or m[2]) for m in _MEMBER.finditer(data) if m.start() % 80 == 0]
        if len(found) < 2:
            return file
        starts = [*(start for start, _ in found), len(data)]
        names = [name.decode("latin-1").strip().upper() for _, name in found]
        if wanted is None:
            raise InputError(
                f"{file.name} holds the data sets {listing(names)}. Name one with --sheet (sheet=)."
            )
        if wanted.upper() not in names:
            raise unknown_name(wanted, names, "data set")
        i = names.index(wanted.upper())
        member = data[: starts[0]] + data[starts[i] : starts[i + 1]]
    return InputFile.copy_of(io.BytesIO(member), file.name)


def _restore_types(values: pl.Series) -> pl.Series:
    """Make empty text a gap, and whole numbers integers: these formats store neither as such."""
    if values.dtype == pl.String:
        return values.str.strip_chars().replace("", None)
    if values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < LONG_INTEGER)).all():
        return values.cast(pl.Int64)
    return values
