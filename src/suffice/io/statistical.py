"""SPSS, Stata and SAS files, with their value labels, wording and declared gaps."""

import codecs
import io
import mmap
import re
from collections import Counter
from datetime import datetime
from typing import Any

import polars as pl

from suffice.data.containers import LONG_INTEGER
from suffice.data.table import without_codes
from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.source import TypedSource
from suffice.io.streams import InputFile, as_damage
from suffice.support.errors import InputError, folding, listing, notify_about, require, unknown_name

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
#: The label of each stored value.
Labels = dict[Any, str]

_NO_ANSWER = re.compile(
    r"(?i)refus|declin\w+ to|(prefer|rather) not|do(es)? ?n[o'’´`]?t (know|apply)|can.?(no)?t say"
    r"|\bno (answer|response|reply|opinion|data)|non.?response|inapplicable"
    r"|\bnot (appl|asked|answered|ascertain|available|stated|reported|recorded|known|sure)"
    r"|^\W*(-?\d+\W+)?(missing|unknown|unsure|skipped|dk|n/?a|dk\W+na|k\.? ?a|nsp|ns/nc)\W*$"
    r"|wei(ß|ss) nicht|keine angabe|verweigert|ne sai[st] pas|sans réponse|weet (het )?niet"
    r"|n(o|ão) (sabe|contesta|responde)|non (sa|so|risponde)\b"
)
# The words of which the steps of a rating scale are made.
_DEGREE = re.compile(
    r"(?i)^\W*\d|agree|satisfied|likely|accurate|important|\b(never|rarely|seldom|sometimes|often"
    r"|usually|always|very|somewhat|slightly|moderate(ly)?|extremely|not at all|a (little|lot)"
    r"|quite|neither|neutral|none|mild|severe|low|medium|high|poor|fair|good|excellent"
    r"|stimme|trifft|nie|selten|manchmal|oft|immer|sehr|eher|d.accord|jamais|souvent|toujours"
    r"|(des)?acuerdo|nunca|a veces|siempre|muy)\b"
)
# So many columns with the same labels are items with one answer scale, in any language.
_FEWEST_ITEMS = 3
IN_SECONDS = "Read the times in {columns} as seconds."
_DAY = 86_400
_ORIGINS = {"SPSS": datetime(1582, 10, 14), "Stata": datetime(1960, 1, 1)}
_ORIGINS["SAS"] = _ORIGINS["Stata"]
# For each package, the pattern of each format, what it shows, and the seconds in its unit.
_FORMATS: dict[str, list[tuple[str, type[pl.DataType], float]]] = {
    "SPSS": [
        ("DATETIME|YMDHMS", pl.Datetime, 1),
        ("[AEJS]?DATE|QYR|MOYR|WKYR", pl.Date, 1),
        ("[DM]?TIME", pl.Duration, 1),
    ],
    "Stata": [
        ("%-?t[cC](HH|Hh|hH|hh|MM|SS|[aApP][mM]|[_:.s])+", pl.Duration, 0.001),
        ("%-?t[cC].*", pl.Datetime, 0.001),
        ("%-?t?d.*", pl.Date, _DAY),
    ],
    "SAS": [
        ("DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|(E|B|IS)8601D[NTXZ]", pl.Datetime, 1),
        ("TIME(AMPM)?|HHMM|MMSS|TOD|HOUR|NLTIME|(E|B|IS)8601(T[MXZ]|LZ)", pl.Duration, 1),
        (
            "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
            "|JULIAN|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|(E|B|IS)8601DA",
            pl.Date,
            _DAY,
        ),
    ],
}
# Stata also counts weeks, months, quarters and half-years. Its year has exactly 52 weeks.
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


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
            streams.check_cells(file.name, (about.number_rows or 0) * about.number_columns)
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


def non_answers(values: pl.Series, labels: Labels) -> list[Any]:
    """List the codes that stand for no answer, such as "Refused", and lie beyond all answers."""
    if not values.dtype.is_numeric():
        return [code for code, label in labels.items() if _NO_ANSWER.search(label)]
    # Stata labels its own gaps too, under the letters a to z.
    labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    said = {code for code, label in labels.items() if _NO_ANSWER.search(label)}
    # In another language, only a code's usual number and its distance give it away.
    usual = {code for code, label in labels.items() if _is_usual_code(code, label)}
    answers = {*labels, *values.drop_nulls().unique()} - said - usual
    if not answers:
        return sorted(said)
    low, high = min(answers), max(answers)
    labelled = all(step in labels for step in range(int(low), int(min(high, low + 10)) + 1))
    apart = {
        code
        for code in usual
        if (code < 0 <= low or code > high + 1) and (labelled or abs(code) >= 77 or code < -high)
    }
    return sorted(code for code in said | apart if not low <= code <= high)


def are_categories(values: pl.Series, labels: Labels, measure: str, n_sharing: int) -> bool:
    """Whether a column's labels name kinds of thing, and not the steps of a scale.

    ``measure`` is the level that SPSS records. It says "nominal" unless someone changes it.
    ``n_sharing`` columns have these labels, which counts only where the labels do not tell.
    """
    if measure in ("ordinal", "scale"):
        return False
    codes = [code for code in labels if isinstance(code, str) == (values.dtype == pl.String)]
    if not set(values.drop_nulls().unique()) <= set(codes):
        return False
    degrees = sum(bool(_DEGREE.search(labels[code])) for code in codes)
    if len(codes) <= 2:
        ends_of_scale = degrees == 2 and values.dtype != pl.String and abs(codes[0] - codes[1]) > 1
        return measure == "nominal" and not ends_of_scale
    return 2 * degrees <= len(codes) and n_sharing < _FEWEST_ITEMS


def in_words(values: pl.Series, labels: Labels) -> pl.Series:
    """Write each value's label. One that has none, or shares it, keeps its number too."""
    uses = Counter(labels.values())
    words = {
        value: label if uses[label] == 1 else f"{label} ({value})"
        for value, label in labels.items()
    }
    listed = [None if value is None else words.get(value, str(value)) for value in values]
    return pl.Series(values.name, listed, pl.String)


def _is_usual_code(code: float, label: str) -> bool:
    """Whether it is one such as 9, 98 or -1, with no number in its label as "99 or more" has."""
    number = re.fullmatch(r"-[1-9]|[89]|-?(7{2,}|8{2,}|9+[6-9])", f"{code:g}")
    return bool(number) and not re.search(r"\d", label)


def as_times(values: pl.Series, package: str, display: str) -> pl.Series:
    """Turn numbers into the dates that their ``display`` format shows. Durations become seconds."""
    if not values.dtype.is_numeric():
        return values
    if period := re.match("%-?t([wmqh])", display):
        return _period_starts(values, _PERIODS_A_YEAR[period[1]])
    display = display if package == "Stata" else display.upper()
    for pattern, kind, unit in _FORMATS[package]:
        if re.fullmatch(rf"({pattern})[\d.]*", display):
            seconds = values.cast(pl.Float64) * unit
            if kind == pl.Duration:
                notify_about(values.name, IN_SECONDS)
                return seconds.round(6)
            seconds -= (datetime(1970, 1, 1) - _ORIGINS[package]).total_seconds()
            micros = (seconds * 1000).round().cast(pl.Int64, strict=False) * 1000
            return micros.cast(pl.Datetime("us")).cast(kind)
    return values


def _period_starts(values: pl.Series, a_year: int) -> pl.Series:
    """Give the first day of each period, which counts from the first of 1960."""
    periods = pl.lit(values.cast(pl.Int64))
    years, part = pl.format("{}y", periods // a_year), periods % a_year
    within = pl.format("{}w", part) if a_year == 52 else pl.format("{}mo", part * (12 // a_year))
    starts = pl.date(1960, 1, 1).dt.offset_by(years).dt.offset_by(within)
    return pl.select(starts.alias(values.name)).to_series()
