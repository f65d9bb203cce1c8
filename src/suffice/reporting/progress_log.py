"""Progress as an occasional line of text, for a log or a pipe, where no bar can be drawn."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from suffice.support.progress import Advance, Listener

SECONDS_APART = 10.0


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
