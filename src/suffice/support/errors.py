"""The errors and notices that users see."""

import difflib
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

_PACKAGE = str(Path(__file__).parents[1])
# C0 and C1 controls, the marks that reverse the direction of text, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message names what to install."""


class TrainingError(RuntimeError):
    """Training diverged or gave nothing usable, even after a retry."""


class Notice(UserWarning):
    """A guess that suffice made, or something in the data that deserves a look."""


class UnseenCategories(Notice):
    """New rows hold categories that fitting did not see."""


class UnusualValues(Notice):
    """New rows hold implausible numbers, or gaps where fitting had none."""


_silenced: ContextVar[tuple[type[Notice], ...]] = ContextVar("silenced", default=())
_recorded: ContextVar[tuple[list[str], ...]] = ContextVar("recorded", default=())
_warns: ContextVar[bool] = ContextVar("warns", default=True)
_folded: ContextVar[dict[str, list[str]] | None] = ContextVar("folded", default=None)


@contextmanager
def silenced(*kinds: type[Notice]) -> Iterator[None]:
    """Drop notices of these kinds, or all, in the block, such as those that a refit repeats."""
    token = _silenced.set(_silenced.get() + (kinds or (Notice,)))
    try:
        yield
    finally:
        _silenced.reset(token)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Yield a list that collects each distinct notice that the block issues."""
    messages: list[str] = []
    token = _recorded.set((*_recorded.get(), messages))
    try:
        yield messages
    finally:
        _recorded.reset(token)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Yield a list that takes the text of each ``Notice`` of the block, in place of a warning.

    Each thread and each asyncio task gets its own notices only, which Python's warning filters
    cannot do. So a service can return the notices of a request with its answer.

    Examples
    --------
    >>> import suffice
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> chart = suffice.Flowchart().fit(X, y)
    >>> with suffice.collect_notices() as notices:
    ...     flower = chart.predict(dict(X.iloc[0]) | {"petal width (cm)": 18})
    >>> "such as 18, outside the range seen, 0.1 to 2.5" in notices[-1]
    True
    """
    token = _warns.set(False)
    try:
        with recording() as messages:
            yield messages
    finally:
        _warns.reset(token)


def notify(message: str, kind: type[Notice] = Notice) -> None:
    """Issue a ``Notice``, attributed to the first caller outside this package."""
    if issubclass(kind, _silenced.get()):
        return
    for messages in _recorded.get():
        if message not in messages:
            messages.append(message)
    if not _warns.get():
        return
    frame, level = sys._getframe(), 1
    ours = _PACKAGE, contextmanager.__code__.co_filename  # A decorator may stand between.
    while frame.f_back is not None and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def notify_about(column: str, message: str, example: object = None) -> None:
    """Issue a notice that names the column, and any ``example`` of its values, at ``{columns}``."""
    if issubclass(Notice, _silenced.get()):
        return
    named = repr(str(column)) + ("" if example is None else f" ({example})")
    with folding() as columns:
        columns.setdefault(message, []).append(named)


@contextmanager
def folding() -> Iterator[dict[str, list[str]]]:
    """Turn the block's calls of ``notify_about`` into one notice for each distinct message."""
    if (columns := _folded.get()) is not None:
        yield columns
        return
    token = _folded.set(columns := {})
    try:
        yield columns
    finally:
        _folded.reset(token)
    for message, named in columns.items():
        notify(message.replace("{columns}", _joined(list(dict.fromkeys(named)))))


def describe_failure(error: Exception) -> str:
    """Word an error for a user. An ``OSError`` is given with the name of its file."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return " ".join(str(error).splitlines())


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Add ``name`` to any ``OSError`` in the block that names no file, as when the disk is full."""
    try:
        yield
    except OSError as error:
        if error.filename is not None:
            raise
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, reason, str(name)) from None


def listing(items: Iterable[object], most: int = 6) -> str:
    """Quote and join ``items`` for a message, counting those beyond the first ``most``."""
    return _joined([repr(str(item)) for item in items], most)


def _joined(quoted: list[str], most: int = 6) -> str:
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(name: object, names: Iterable[str]) -> str:
    """Ask whether one of the ``names`` most like ``name`` was meant. Empty if none is like it."""
    by_lower = {known.lower(): known for known in names}
    near = difflib.get_close_matches(str(name).lower(), by_lower, n=3, cutoff=0.5)
    return f"Did you mean {' or '.join(repr(by_lower[match]) for match in near)}?" if near else ""


def unknown_name(name: object, names: Iterable[str], what: str = "column") -> InputError:
    """Build the error for a name that is not among ``names``, with the nearest ones."""
    names = list(names)
    hint = nearest(name, names) or f"The choices are {listing(names, 12)}."
    return InputError(f"There is no {what} named {str(name)!r}. {hint}")


def plain(value: object) -> str:
    """Return ``value`` as one line of text, with its control codes spelt out."""
    return _CONTROLS.sub(lambda code: code[0].encode("unicode_escape").decode(), str(value))


def plain_lines(text: str) -> str:
    """Spell out every control code but the line breaks."""
    return "\n".join(map(plain, text.split("\n")))


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, which the optional ``extra`` installs for ``purpose``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra, because {module} is not installed. "
            f'In a checkout of suffice, run: pip install ".[{extra}]"'
        ) from error
