"""Run a few jobs side by side where the program allows it, and notice a fork."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from suffice.support.progress import listening

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_allowed: ContextVar[bool] = ContextVar("threads_allowed", default=False)
_forks: list[None] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forks.append(None))


@contextmanager
def allowing_threads() -> Iterator[None]:
    """Let ``side_by_side`` start threads in the block. Ctrl-C cannot interrupt their jobs."""
    token = _allowed.set(True)
    try:
        yield
    finally:
        _allowed.reset(token)


def side_by_side(job: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Return each item's result, in order. If threads are allowed, each item gets one.

    A job in a thread sees the caller's context, but reports no progress of its own.
    """
    if not _allowed.get() or len(items) < 2:
        return [job(item) for item in items]

    def quietly(item: _Item) -> _Result:
        with listening(None):
            return job(item)

    # Threads that change the warning filters in turn can fail to restore them.
    with warnings.catch_warnings(), ThreadPoolExecutor(len(items)) as pool:
        futures = [pool.submit(copy_context().run, quietly, item) for item in items]
    return [future.result() for future in futures]


def is_forked() -> bool:
    """Whether this process was forked from one that had imported suffice."""
    return bool(_forks)
