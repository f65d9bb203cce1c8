"""Settings of the whole process, which the command line makes and the library never does."""

import gc
import glob
import io
import os
import re
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from suffice.support.atomic import discard_unfinished

_SHOW_CURSOR = b"\x1b[?25h"
_UNREADABLE_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(.+?)':")


def exit_on_interrupt() -> None:
    """End the process at once on Ctrl-C or SIGTERM, leaving no half-written file.

    Python runs signal handlers only between bytecodes of the main thread, which may spend
    minutes inside BLAS or a compiled training loop. So a second thread waits for signals too.
    """
    fatal = [s for s in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(s) != signal.SIG_IGN]
    for number in fatal:
        signal.signal(number, lambda number, frame: _stop(number))
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)

    def watch() -> None:
        with sender:
            while (number := receiver.recv(1)[0]) not in fatal:
                pass
            _stop(number)

    threading.Thread(target=watch, daemon=True).start()


def _stop(signal_number: int) -> None:
    discard_unfinished()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR + b"\n")
    os._exit(128 + signal_number)


def rest_idle_threads() -> None:
    """Let OpenBLAS's idle threads sleep after 2^16 cycles, so that they leave the cores to others.

    By default they spin far longer. This has to precede the import of NumPy.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def collect_garbage_seldom() -> None:
    """Imports make many objects and no garbage, so searching them for it only takes time."""
    gc.set_threshold(100_000)


def skip_last_collection() -> None:
    """Spare Python's search for garbage on exit, which takes 0.4 s once JAX is imported."""
    gc.freeze()


def buffer_output() -> None:
    """Undo ``PYTHONUNBUFFERED``, under which Python ignores a write that the disk cuts short."""
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stdout.buffer, io.RawIOBase):
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding)


def tolerate_any_text() -> None:
    """Escape the characters that the terminal's encoding lacks, where Python would raise."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def keep_compiled_code() -> None:
    """Point JAX's compilation cache at the user's cache folder, unless they have set it."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    # With no home, or a read-only one, commands merely compile on each run.
    with suppress(OSError, RuntimeError):
        folder = _cache_home() / "suffice" / "jax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


@contextmanager
def repairing_compiled_code() -> Iterator[None]:
    """When JAX warns that it cannot read a function's cache entry, delete that function's entries.

    JAX writes an entry in place and never replaces it, so one that Ctrl-C or a full disk cut short
    would warn on every run. The warning is hidden. It comes before JAX compiles the function, so
    the same run saves a complete entry.
    """
    show = warnings.showwarning

    def repair(message: Warning | str, *where: Any, **options: Any) -> None:
        unreadable = _UNREADABLE_ENTRY.match(str(message))
        if not (unreadable and (folder := os.environ.get("JAX_COMPILATION_CACHE_DIR"))):
            return show(message, *where, **options)
        for entry in Path(folder).glob(f"{glob.escape(unreadable[1])}-*-cache"):
            with suppress(OSError):
                entry.unlink()
        return None

    with warnings.catch_warnings():
        warnings.showwarning = repair
        yield


def _cache_home() -> Path:
    if stated := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(stated)
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
