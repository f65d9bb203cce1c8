"""Run independent fits side by side. They spend most of their time outside Python's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from joblib import cpu_count

from suffice.support.progress import listening, track

_Result = TypeVar("_Result")


def side_by_side(label: str, jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """Run the jobs in threads, and return their results in order. Progress counts whole jobs."""
    workers = min(len(jobs), cpu_count())
    with track(label, len(jobs)) as advance:
        if workers == 1:
            return [_counted(job(), advance) for job in jobs]
        pool = ThreadPoolExecutor(workers)
        try:
            with listening(None):
                futures = [pool.submit(copy_context().run, job) for job in jobs]
            return [_counted(future.result(), advance) for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _counted(result: _Result, advance: Callable[[float], None]) -> _Result:
    advance(1)
    return result
