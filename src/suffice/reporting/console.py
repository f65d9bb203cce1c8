"""Terminal and JSON output. Results go to standard output, and all else to standard error.

Column names and values come from users' files, so nothing printed here is read as markup, and
control codes are spelt out.
"""

import dataclasses
import json
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from suffice.reporting.summary import jsonable
from suffice.support.errors import Notice, plain, writing
from suffice.support.progress import Advance, Listener, listening

_UNWRAPPED_WIDTH = 240
SECONDS_APART = 10.0


@dataclasses.dataclass
class _Session:
    """The notices printed so far, and the progress bars that they must not tear."""

    notices: list[str] = dataclasses.field(default_factory=list)
    bars: Progress | None = None


_session: ContextVar[_Session | None] = ContextVar("session", default=None)


def say(
    *parts: str | tuple[str, str], style: str = "", stderr: bool = False, wrap: bool = True
) -> None:
    """Print one paragraph. A part is text, or a pair of text and a Rich style.

    Without ``wrap`` it gets no line breaks, as suits a command that is to be copied.
    """
    console = _console(stderr)
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    text = Text.assemble(*((plain(words), look) for words, look in pairs), style=style)
    # Wrapping would break a search for a phrase in redirected output.
    with writing("standard error" if stderr else "standard output"):
        console.print(text, soft_wrap=not (wrap and console.is_terminal))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print a table. ``align`` has one letter a column, ``l`` (the default) or ``r``."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header, side in zip(headers, align.ljust(len(headers), "l"), strict=True):
        grid.add_column(
            Text(plain(header)), justify="right" if side == "r" else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(Text(plain(cell)) for cell in row))
    with writing("standard output"):
        _console(stderr=False).print(grid)


def print_json(value: Any) -> None:
    """Print ``value`` as strict JSON. It may hold dataclasses and NumPy values."""
    with writing("standard output"):
        print(json.dumps(jsonable(value), indent=2, allow_nan=False), flush=True)


def print_error(message: str) -> None:
    """Print the one message that ends a command."""
    say(("Error: ", "bold red"), message, stderr=True)


def notices() -> list[str]:
    """Return the notices that the running command has printed."""
    session = _session.get()
    return list(session.notices) if session else []


@contextmanager
def narrating() -> Iterator[None]:
    """Print each distinct notice once, and progress as bars or as lines, while the block runs."""
    session = _Session()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        text = " ".join(str(message).splitlines())
        if text not in session.notices:
            session.notices.append(text)
            label = "Note: " if issubclass(category, Notice) else "Warning: "
            say((label, "yellow"), text, stderr=True)

    token = _session.set(session)
    try:
        progress = nullcontext(_bar) if sys.stderr.isatty() else logged(_log)
        with warnings.catch_warnings(), progress as listener, listening(listener):
            warnings.simplefilter("always", Notice)
            warnings.showwarning = show
            yield
    finally:
        _session.reset(token)
        if session.bars:
            session.bars.stop()


def _log(line: str) -> None:
    # A log that is closed or full is no reason to stop the work.
    with suppress(OSError):
        sys.stderr.write(f"{plain(line)}\n")
        sys.stderr.flush()


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Advance]:
    session = _session.get()
    assert session is not None
    if session.bars is None:
        session.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=_console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
        session.bars.start()
    bars = session.bars
    task = bars.add_task(plain(label), total=total)
    try:
        yield lambda units: bars.advance(task, units)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()
            session.bars = None


def _console(stderr: bool) -> Console:
    session = _session.get()
    if stderr and session and session.bars:
        return session.bars.console
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _UNWRAPPED_WIDTH
    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    done: float = 0.0

    def advance(self, units: float) -> None:
        self.done += units

    def __str__(self) -> str:
        return f"{self.label}, {min(self.done / self.total, 1):.0%}" if self.total else self.label


@contextmanager
def logged(write: Callable[[str], None]) -> Iterator[Listener]:
    """Yield a listener, and ``write`` a line about its open tasks at regular times.

    The lines come from a thread, so they go on while one step spends minutes in compiled code.
    """
    tasks: list[_Task] = []
    finished, start = threading.Event(), time.monotonic()

    @contextmanager
    def listen(label: str, total: float | None) -> Iterator[Advance]:
        tasks.append(task := _Task(label, total))
        try:
            yield task.advance
        finally:
            tasks.remove(task)

    def report() -> None:
        while not finished.wait(SECONDS_APART):
            if doing := " > ".join(map(str, list(tasks))):
                write(f"[{timedelta(seconds=round(time.monotonic() - start))}] {doing}")

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield listen
    finally:
        finished.set()
        thread.join()
