"""A file's bytes, unpacked if it is compressed, and the sizes beyond which it is refused."""

import bz2
import difflib
import gzip
import lzma
import re
import sys
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from suffice.provenance.run import note_file
from suffice.support.atomic import discard, temporary_file
from suffice.support.errors import InputError, plain

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000
MAX_WORKBOOK_CELLS = 50_000_000
MAX_LINE_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30


class InputFile:
    """A file on disk that can be read many times. ``name`` is what messages call it."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.size = path, plain(name), path.stat().st_size
        with path.open("rb") as raw:
            start = raw.read(8)
        self._unpack = next((f for mark, f in _UNPACKERS.items() if re.match(mark, start)), None)
        self.packed = self._unpack is not None

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        """Take a file, or standard input for ``-``. Pipes are copied to a temporary file."""
        if str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Give a file in place of -.")
            file = cls.copy_of(sys.stdin.buffer, "Standard input")
        elif path.is_file():
            file = cls(path, str(path))
        else:
            check_exists(path, "a table")
            with path.open("rb") as pipe:
                file = cls.copy_of(pipe, str(path))
        note_file(path, file.path)
        return file

    @classmethod
    def copy_of(cls, source: IO[bytes], name: str) -> "InputFile":
        """Copy ``source`` to a temporary file that lasts as long as the result."""
        path = temporary_file()
        try:
            with path.open("wb") as copy:
                while copy.write(source.read(2**18)):
                    check_unpacked(name, copy.tell())
        except BaseException:
            discard(path)
            raise
        file = cls(path, name)
        weakref.finalize(file, discard, path)
        return file

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the unpacked bytes."""
        with self.path.open("rb") as raw, as_damage(self.name, *DAMAGE):
            yield self._unpack(raw) if self._unpack else raw


def check_exists(path: Path, what: str) -> None:
    """Raise if ``path`` is a folder or does not exist. The error suggests a similar name."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file. Give the path of {what}.")
    if not path.exists():
        beside = [entry.name for entry in path.parent.glob("*")]
        near = difflib.get_close_matches(path.name, beside, n=1, cutoff=0.75)
        hint = f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
        raise InputError(f"There is no file {path}: it does not exist. {hint}")


@contextmanager
def as_damage(name: str, *errors: type[BaseException], hint: str = "") -> Iterator[None]:
    """Report these errors of a library as a damaged file."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        reason = (str(error).splitlines() or ["no reason given"])[0][:200]
        raise InputError(
            f"{name} is damaged or incomplete ({reason}). Save or copy it again.{hint}"
        ) from None


def check_width(name: str, columns: int) -> None:
    """Refuse a table that is too wide."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If its rows and columns are swapped, transpose it."
        )


def check_cells(name: str, cells: float, most: int | None = None) -> None:
    """Refuse to hold too large a table in memory."""
    most = most or MAX_CELLS
    if cells > most:
        raise InputError(
            f"{name} has about {cells:,.0f} values, and at most {most:,} can be read at once. "
            "Use a sample of its rows."
        )


def check_unpacked(name: str, size: int, most: int | None = None) -> None:
    """Refuse a compressed file or a stream that expands too far."""
    most = most or MAX_UNPACKED_BYTES
    if size > most:
        raise InputError(
            f"{name} expands to more than the limit of {most / 2**30:.3g} GiB. "
            "Save it as a plain CSV or Parquet file."
        )
