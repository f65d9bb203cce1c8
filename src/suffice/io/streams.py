"""A file's bytes: unpacked if it is compressed, and as UTF-8 whatever its encoding."""

import bz2
import codecs
import difflib
import gzip
import lzma
import re
import sys
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from suffice.io import limits
from suffice.support.atomic import discard, temporary_file
from suffice.support.errors import InputError, notify
from suffice.support.progress import Advance

_CHUNK = 2**18
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw),
    b"BZh[1-9]1AY": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# UTF-32's mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class Stream:
    """A file on disk that can be read many times. ``name`` is what messages call it."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.size = path, name, path.stat().st_size
        with path.open("rb") as raw:
            start = raw.read(8)
        self._unpack = next((f for mark, f in _UNPACKERS.items() if re.match(mark, start)), None)
        self.packed = self._unpack is not None

    @classmethod
    def open(cls, path: Path) -> "Stream":
        """Open a file, or standard input for ``-``. Pipes are copied to a temporary file."""
        if str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Give a file in place of -.")
            return cls.copy_of(chunks_of(sys.stdin.buffer), "Standard input")
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file. Give the path of a table.")
        if not path.exists():
            raise no_such_file(path)
        if path.is_file():
            return cls(path, str(path))
        with path.open("rb") as pipe:
            return cls.copy_of(chunks_of(pipe), str(path))

    @classmethod
    def copy_of(cls, chunks: Iterable[bytes], name: str) -> "Stream":
        """Keep ``chunks`` in a temporary file that lasts as long as the stream."""
        path = temporary_file()
        try:
            with path.open("wb") as copy:
                for chunk in chunks:
                    copy.write(chunk)
                    limits.check_unpacked(name, copy.tell())
        except BaseException:
            discard(path)
            raise
        stream = cls(path, name)
        weakref.finalize(stream, discard, path)
        return stream

    def chunks(self, advance: Advance | None = None) -> Iterator[bytes]:
        """Yield the unpacked bytes. ``advance`` is told how much of the file each one used."""
        with self.path.open("rb") as raw:
            position = 0
            try:
                for chunk in chunks_of(self._unpack(raw) if self._unpack else raw):
                    if advance:
                        advance(raw.tell() - position)
                        position = raw.tell()
                    yield chunk
            except DAMAGE as error:
                raise damaged(self.name, error) from None


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    """Read an open file to its end, a piece at a time."""
    return iter(lambda: file.read(_CHUNK), b"")


def count_byte(text: bytes, byte: bytes) -> int:
    """Count a byte, several times as fast as ``bytes.count``."""
    return int(np.count_nonzero(np.frombuffer(text, dtype=np.uint8) == byte[0]))


def no_such_file(path: Path) -> InputError:
    """Build the error for a file that does not exist, with the nearest name beside it."""
    beside = [entry.name for entry in path.parent.glob("*")]
    near = difflib.get_close_matches(path.name, beside, n=1, cutoff=0.75)
    hint = f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
    return InputError(f"There is no file {path}: it does not exist. {hint}")


def damaged(name: str, cause: object) -> InputError:
    """Build the error for a file that a library could not take apart."""
    reason = (str(cause).splitlines() or ["no reason given"])[0][:200]
    return InputError(f"{name} is damaged or incomplete ({reason}). Save or copy it again.")


def wide_encoding(start: bytes) -> str | None:
    """Name the encoding that a byte-order mark, or the zero bytes of UTF-16, give away."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for zeros, letters, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if start[zeros:400:2].count(0) > 0.35 * len(start[:400]) and 0 not in start[letters:400:2]:
            return encoding
    return None


class Decoder:
    """Turn a file's bytes into UTF-8 with ``\\n`` line ends.

    With no mark and no stated encoding, it tries UTF-8 and then Windows-1252.
    """

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name, self._stated, self._announced = name, encoding, False

    def decode(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield the text of ``chunks``."""
        held = b""
        for position, chunk in enumerate(self._as_utf8(chunks)):
            chunk = held + (chunk if position else chunk.removeprefix(codecs.BOM_UTF8))
            chunk, held = (chunk[:-1], b"\r") if chunk.endswith(b"\r") else (chunk, b"")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            # Fixed-width exports pad with NUL, and DOS programs end with Ctrl-Z.
            yield chunk.replace(b"\0", b"").replace(b"\x1a", b"")

    def _as_utf8(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        first = next(chunks, b"")
        known = self._stated or wide_encoding(first)
        encoding, only_ascii, line = known or "utf-8", True, 1
        decoder = codecs.getincrementaldecoder(encoding)()
        for chunk in chain([first], chunks, [b""]):
            if not known and only_ascii:
                only_ascii = chunk.isascii()
                if not only_ascii and _is_not_utf8(chunk):
                    encoding = "cp1252"
                    decoder = codecs.getincrementaldecoder(encoding)()
                    self._announce()
            try:
                text = (
                    chunk if only_ascii and not known else decoder.decode(chunk, not chunk).encode()
                )
            except UnicodeError as error:
                line += chunk.count(b"\n", 0, getattr(error, "start", 0))
                raise InputError(
                    f"Line {line:,} of {self._name} is not {encoding} text. Save the file as "
                    "UTF-8, or name its encoding with --encoding."
                ) from None
            line += count_byte(text, b"\n")
            yield text

    def _announce(self) -> None:
        if not self._announced:
            notify(f"{self._name} is not UTF-8, so it was read as Windows-1252 (--encoding).")
        self._announced = True


def _is_not_utf8(chunk: bytes) -> bool:
    """Whether the first letter beyond ASCII is invalid. A later one means a damaged file."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk, final=len(chunk) < _CHUNK)
    except UnicodeDecodeError as error:
        return chunk[: error.start].isascii()
    return False
