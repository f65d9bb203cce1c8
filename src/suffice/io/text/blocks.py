"""Cut a text file into blocks of whole rows."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np

from suffice.io import limits
from suffice.io.streams import InputFile
from suffice.support.errors import InputError

FIRST_BLOCK_SIZE, BLOCK_SIZE = 2**17, 2**22
_LONGEST_QUOTED_LINES = 2000


def read_blocks(
    file: InputFile, encoding: str, skip: int, last_lines: int, first_lines: int = 0
) -> Iterator[tuple[bytes, int, bool]]:
    """Yield whole rows as UTF-8, the number of their first line, and whether they end the file.

    The first ``skip`` lines are left out. The first block has at least ``first_lines``, and the
    last ``last_lines``, if the file is that long.
    """
    with file.open() as raw, io.TextIOWrapper(raw, encoding, "surrogateescape") as text:
        held, line, size, least = b"", skip + 1, FIRST_BLOCK_SIZE, first_lines
        try:
            for _ in range(skip):
                _read_line(text, file.name)
            while rows := _read_rows(text, file.name, size, least):
                # Fixed-width exports pad with NUL, and DOS programs end with Ctrl-Z.
                block = (
                    rows.removeprefix("\ufeff").encode().replace(b"\0", b"").replace(b"\x1a", b"")
                )
                if held and count_byte(block, "\n") > last_lines:
                    yield held, line, False
                    held, line = b"", line + count_byte(held, "\n")
                held, size, least = held + block, BLOCK_SIZE, last_lines
        except (UnicodeDecodeError, UnicodeEncodeError) as error:
            line += held.count(b"\n") + str(error.object[: error.start]).count("\n")
            raise InputError(
                f"Line {line:,} of {file.name} is not {encoding.replace('_', '-')} text. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None
    yield held.removesuffix(b"\n") + b"\n", line, True


def count_byte(text: bytes, character: str) -> int:
    """Count an ASCII character, several times as fast as ``bytes.count``."""
    return int(np.count_nonzero(np.frombuffer(text, dtype=np.uint8) == ord(character)))


def _read_rows(text: IO[str], name: str, size: int, least_lines: int) -> str:
    """Read about ``size`` characters, and on to the end of a line that is not inside quotes."""
    start = text.read(size)
    parts = [start, _read_line(text, name, begun=len(start) - start.rfind("\n") - 1)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    # A quote that stays open for longer than this is a stray one.
    while len(parts) <= least_lines + 1 or (quotes % 2 and len(parts) < _LONGEST_QUOTED_LINES):
        parts.append(_read_line(text, name))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _read_line(text: IO[str], name: str, begun: int = 0) -> str:
    line = text.readline(limits.MAX_LINE_BYTES + 1)
    if begun + len(line) > limits.MAX_LINE_BYTES:
        raise InputError(
            f"{name} has a line longer than the limit of {limits.MAX_LINE_BYTES // 2**20} MiB. "
            "A table has one row a line."
        )
    return line
