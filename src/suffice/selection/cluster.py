"""Reduce the moments of Dask collections, or of a stream of chunks, on a Dask cluster."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

from suffice.data.errors import InputError
from suffice.data.lazy import require
from suffice.data.table import count_rows, is_dask
from suffice.selection.sample import Sample
from suffice.selection.tally import Kinds, Tally

_FAN_IN = 8


def first_rows(X: Any) -> Any:
    """Compute the first partition that has rows."""
    return _first_chunk([(part,) for part in _partitions(X)])[0]


def tally_collection(
    X: Any, y: Any, batches: Any, options: Mapping[str, Any], detect: bool
) -> Tally:
    """Measure each partition where it lies, and merge the results in a fixed tree.

    The tasks are pure, so the scheduler can redo those of a lost worker and get the same result.
    """
    dask = require("dask", "dask", "Fitting on a Dask collection")
    parts = _partitions(X)
    beside = [_alongside(values, name, X) for values, name in ((y, "y"), (batches, "batches"))]
    chunks = list(zip(parts, *(values or [None] * len(parts) for values in beside), strict=True))
    rows, outside, _ = _first_chunk(chunks)
    kinds = dask.delayed(Kinds.infer(rows, outside, options, detect), traverse=False)
    tallies = [dask.delayed(_measure)(kinds, *chunk) for chunk in chunks]
    while len(tallies) > 1:
        starts = range(0, len(tallies), _FAN_IN)
        tallies = [dask.delayed(_merge)(*tallies[i : i + _FAN_IN]) for i in starts]
    return tallies[0].compute()


def tallies_on(address: str, samples: Iterable[Sample], kinds: Kinds) -> Iterator[Tally]:
    """Measure chunks on the cluster at ``address``, a few at a time, and yield them in order."""
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one, or drop --scheduler."
        ) from None
    with client:
        waiting: deque[Any] = deque()
        most = 2 * max(len(client.nthreads()), 1)
        for sample in samples:
            waiting.append(client.submit(_Measurement(sample, kinds), pure=False))
            if len(waiting) >= most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class _Measurement:
    """A task that carries its rows, so that the scheduler can run it again on another worker."""

    def __init__(self, sample: Sample, kinds: Kinds) -> None:
        self.sample, self.kinds = sample, kinds

    def __call__(self) -> Tally:
        return Tally.of(self.sample, self.kinds)


def _partitions(X: Any) -> list[Any]:
    if hasattr(X, "iloc") or hasattr(X, "to_frame"):
        return list(X.to_delayed())
    whole_rows = X.rechunk({1: -1}) if X.ndim == 2 and len(X.chunks[1]) > 1 else X
    return list(whole_rows.to_delayed().ravel())


def _alongside(values: Any, name: str, X: Any) -> list[Any] | None:
    if values is None:
        return None
    if not is_dask(values) or len(parts := _partitions(values)) != len(_partitions(X)):
        raise InputError(f"With a Dask X, {name} must be a Dask collection partitioned like it.")
    return parts


def _first_chunk(chunks: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    dask = require("dask", "dask", "A Dask collection")
    for chunk in chunks:
        computed = dask.compute(*chunk)
        if count_rows(computed[0]):
            return computed
    raise InputError("The table is empty: none of its partitions has a row.")


def _measure(kinds: Kinds, X: Any, y: Any, batches: Any) -> Tally | None:
    return kinds.measure(X, y, batches) if count_rows(X) else None


def _merge(*tallies: Tally | None) -> Tally | None:
    present = [tally for tally in tallies if tally is not None]
    return reduce(Tally.merge, present) if present else None
