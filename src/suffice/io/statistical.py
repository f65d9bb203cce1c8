"""SPSS, Stata and SAS files, with their value labels, wording and declared gaps."""

import re
from collections import Counter

import polars as pl

from suffice.data.containers import LONG_INTEGER
from suffice.io import limits
from suffice.io.format import FileFormat
from suffice.io.source import TypedSource
from suffice.io.streams import InputFile, as_damage
from suffice.support.errors import listing, notify
from suffice.support.lazy import require

# The first bytes of each format, and pyreadstat's function for it.
_READERS = {
    rb"\$FL[23]@\(#\)": "read_sav",
    rb"(?s).{40}ASCII SPSS PORT FILE": "read_por",
    rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01\x00": "read_dta",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}
# So many columns with the same value labels are items with one answer scale.
_FEWEST_ITEMS = 3


def reader_for(start: bytes) -> str | None:
    """Name the function that reads a file with these first bytes, if there is one."""
    return next((reader for mark, reader in _READERS.items() if re.match(mark, start)), None)


class StatisticalSource(TypedSource):
    """A statistics package's file, held whole. Values that it declares missing are gaps.

    Labelled values stay numbers, unless the file or the user calls their column categorical.
    ``value_labels`` maps each labelled column to the label of each value.
    """

    def __init__(self, file: InputFile, stated: FileFormat, reader: str) -> None:
        super().__init__(file, stated)
        library = require("pyreadstat", "survey", "Reading SPSS, Stata and SAS files")
        read = getattr(library, reader)
        options = {"output_format": "polars"}
        if stated.encoding and reader != "read_por":  # A portable file has its own character table.
            options["encoding"] = stated.encoding
        errors = (library.ReadstatError, library.PyreadstatError, UnicodeError, OverflowError)
        with as_damage(self.name, *errors, hint=" If its text is misread, see --encoding."):
            about = read(str(file.path), metadataonly=True, **options)[1]
            limits.check_cells(self.name, (about.number_rows or 0) * about.number_columns)
            table, about = read(str(file.path), **options)
        if not table.height:
            raise self._no_rows()
        self._table = pl.DataFrame([_restore_types(values) for values in table])
        self.names, self.height = table.columns, table.height
        self.wording = {name: text for name, text in about.column_names_to_labels.items() if text}
        self.value_labels = about.variable_value_labels
        scales = Counter(tuple(labels.items()) for labels in self.value_labels.values())
        alone = [
            name
            for name, labels in self.value_labels.items()
            if scales[tuple(labels.items())] < _FEWEST_ITEMS
            and set(table[name].drop_nulls().unique()) <= labels.keys()
        ]
        self._nominal = {name for name in alone if about.variable_measure[name] == "nominal"}
        self._unsure = [
            name
            for name in alone
            if about.variable_measure[name] == "unknown" and len(self.value_labels[name]) > 2
        ]

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        worded = (self._nominal | self._lenient) & self.value_labels.keys()
        if not start and (numbered := [name for name in self._unsure if name not in worded]):
            notify(
                f"Read the labelled values of {listing(numbered)} as their numbers. If they have "
                "no order, pass --categorical (categorical=)."
            )
        rows = self._table.slice(start, count)
        return rows.with_columns(_in_words(rows[name], self.value_labels[name]) for name in worded)


def _restore_types(values: pl.Series) -> pl.Series:
    """Make empty text a gap, and whole numbers integers: these formats store neither as such."""
    if values.dtype == pl.String:
        return values.str.strip_chars().replace("", None)
    if values.dtype.is_float() and ((values % 1 == 0) & (values.abs() < LONG_INTEGER)).all():
        return values.cast(pl.Int64)
    return values


def _in_words(values: pl.Series, labels: dict[object, str]) -> pl.Series:
    """Write each value's label. One that has none, or shares it, keeps its number too."""
    uses = Counter(labels.values())
    words = {
        value: label if uses[label] == 1 else f"{label} ({value})"
        for value, label in labels.items()
    }
    listed = [None if value is None else words.get(value, str(value)) for value in values]
    return pl.Series(values.name, listed, pl.String)
