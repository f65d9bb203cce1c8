"""The command or the public call that is running, and the files that it has read.

``suffice --help`` imports this module, so it imports nothing that is slow.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Run:
    """A running command, or a call from Python, and what has been noted for its record.

    ``command`` is the command line, and None for a call. ``files`` maps each input to its SHA-256.
    It is None if no record is wanted, and then no file is hashed. ``arguments`` are those of the
    first public function that was called.
    """

    command: str | None = None
    files: dict[str, str] | None = None
    arguments: dict[str, Any] = field(default_factory=dict)


_run: ContextVar[Run | None] = ContextVar("run", default=None)


@contextmanager
def running(run: Run) -> Iterator[None]:
    """Make ``run`` the current one for the block."""
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


def current_run() -> Run | None:
    """Return the run that this code is part of, if any."""
    return _run.get()


def note_file(path: Path, copy: Path | None = None) -> None:
    """Record that a file is being read. The bytes of a pipe are taken from their ``copy``."""
    run = _run.get()
    if run and run.files is not None and str(path) not in run.files:
        run.files[str(path)] = file_hash(copy or path)


def note_folder(folder: Path, names: Iterable[str]) -> None:
    """Record the files read within a folder, by the hash of what ``sha256sum`` prints for them."""
    run = _run.get()
    if run and run.files is not None:
        lines = (f"{file_hash(folder / name)}  {name}\n" for name in sorted(names, key=os.fsencode))
        run.files[str(folder)] = hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's bytes as they are stored."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
