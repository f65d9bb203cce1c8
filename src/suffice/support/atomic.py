"""Write a file so that it is either complete or untouched, and never over one of another kind."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from suffice.support.errors import InputError, writing

_unfinished: set[Path] = set()


class FileKind(NamedTuple):
    """What messages call a kind of file, and the pattern of its first bytes."""

    name: str
    start: bytes


MODEL = FileKind("a suffice model", rb'.{8}\{"__metadata__":\{"suffice":')
REPORT = FileKind("a suffice report", rb"<!doctype html>(?!.*form-action).*<title>suffice ")
FORM = FileKind("a suffice form", rb"<!doctype html>.*base-uri 'none'; form-action 'none'; img-src")


def check_replaceable(path: Path, kind: FileKind) -> None:
    """Raise if ``path`` holds anything but a file of this kind."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(1024)
    if start and not re.match(kind.start, start, re.DOTALL):
        raise InputError(
            f"{path} exists and is not {kind.name}, so it was not overwritten. "
            "Choose another name, or delete that file."
        )


def check_writable(path: Path) -> None:
    """Raise unless a file can be written at ``path``."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if _is_device(path):
        return
    if not folder.is_dir():
        raise InputError(
            f"Cannot write {path}: the folder {folder} does not exist. "
            "Create it, or choose another place."
        )
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission is denied. Choose another place.")


@contextmanager
def replacing(path: str | os.PathLike[str], kind: FileKind) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` if the block succeeds."""
    path = Path(path)
    check_writable(path)
    check_replaceable(path, kind)
    if _is_device(path):
        with writing(path):
            yield path
        return
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:80]}.{secrets.token_hex(4)}.part")
    _unfinished.add(scratch)
    try:
        with writing(path):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        discard(scratch)


def temporary_file(folder: Path | None = None) -> Path:
    """Create an empty private file, which the caller is to ``discard``."""
    handle, name = tempfile.mkstemp(prefix=".suffice-", dir=folder)
    os.close(handle)
    _unfinished.add(Path(name))
    return Path(name)


def discard(scratch: Path) -> None:
    """Remove a scratch file, if it is still there."""
    with suppress(OSError):
        scratch.unlink()
    _unfinished.discard(scratch)


def discard_unfinished() -> None:
    """Remove every scratch file, ahead of an abrupt exit."""
    for scratch in list(_unfinished):
        discard(scratch)


def _is_device(path: Path) -> bool:
    # Renaming over /dev/null or a named pipe would destroy it.
    return path.exists() and not path.is_file()
