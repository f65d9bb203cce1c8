"""What a user states about a file's format, by an option or by its name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffice.support.atomic import FileKind
from suffice.support.errors import InputError, require

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
#: Text such as =1+1 is written behind an apostrophe, which keeps a spreadsheet from running it.
#: The reader takes it off again, but not from a quoted label such as '-1'.
DEFUSED = r"(?s)^'((?:[=@]|[-+].*[^0-9.,' ])(?:.*[^'])?)$"
ANNDATA = FileKind("an AnnData file", rb"\x89HDF")
# Binary files have NUL bytes, and so has UTF-16 text, which starts with a byte-order mark.
_TEXT = FileKind("a text table", rb"\xff\xfe|\xfe\xff|(?!\s*(<[!?h]|[{\[]\s*[{\"]|%PDF))[^\0]*\Z")
_PACKED = FileKind("a compressed table", rb"\x1f\x8b")
#: The kind of file that each extension is written as.
WRITTEN_KINDS = {
    ".csv": _TEXT,
    ".tsv": _TEXT,
    ".csv.gz": _PACKED,
    ".tsv.gz": _PACKED,
    ".parquet": FileKind("a Parquet file", b"PAR1"),
    ".xlsx": FileKind("a workbook", b"PK"),
    ".npy": FileKind("a NumPy array", rb"\x93NUMPY"),
}


@dataclass(frozen=True)
class FileFormat:
    """Overrides of the reader's guesses. ``None`` leaves a guess to the reader.

    A first row that has ``expected_names`` is a header, even if it looks like data. A row that
    has one of ``row_names`` is data, even if it looks like a title or a total. ``levels``
    gives the numbers of answers in words.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    skip_footer: int | None = None
    sheet: str | None = None
    array: str | None = None
    day_first: bool | None = None
    levels: Any = None
    expected_names: frozenset[str] = frozenset()
    row_names: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise InputError(
                    f"{self.separator!r} cannot separate columns. Give one ASCII character, "
                    f"or one of: {', '.join(SEPARATORS)}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if min(self.skip_lines or 0, self.skip_footer or 0) < 0:
            raise InputError("The number of lines to skip must be 0 or more.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, UnicodeError):
                raise InputError(
                    f"There is no text encoding named {self.encoding!r}. "
                    "Usual ones are utf-8, utf-16, cp1252 and shift_jis."
                ) from None


def is_h5ad(path: Path) -> bool:
    """Whether a file is named as AnnData's are."""
    return path.suffix.lower() == ".h5ad"


def output_format(path: Path) -> str:
    """Return the extension that decides how ``path`` is written. Devices and ``-`` get CSV."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        return ".csv"
    for extension in WRITTEN_KINDS:
        if path.name.lower().endswith(extension):
            if extension == ".xlsx":
                require("xlsxwriter", "excel", "Writing a workbook")
            return extension
    raise InputError(
        f"Cannot tell which format to write from the name {path}. "
        f"End it with one of: {', '.join(WRITTEN_KINDS)}."
    )
