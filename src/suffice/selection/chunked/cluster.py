"""Reduce the moments of Dask collections, or of a stream of chunks, on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

from suffice.data.containers import count_rows, first_chunk, is_dask, partitions
from suffice.selection.chunked.accumulator import Accumulator, ChunkReader
from suffice.selection.inputs.sample import Sample
from suffice.support.errors import InputError, require

_FAN_IN = 8


def measure_collection(
    X: Any, y: Any, batches: Any, infer: Callable[[Any, Any], ChunkReader]
) -> Accumulator:
    """Measure each partition where it lies, and merge the results in a fixed tree.

    The tasks are pure, so the scheduler can redo those of a lost worker and get the same result.
    """
    dask = require("dask", "dask", "Fitting on a Dask collection")
    parts = [part for part, _ in partitions(X)]
    beside = [_alongside(values, name, X) for values, name in ((y, "y"), (batches, "batches"))]
    chunks = list(zip(parts, *(values or [None] * len(parts) for values in beside), strict=True))
    rows, outside, _ = first_chunk(chunks)
    reader = dask.delayed(infer(rows, outside), traverse=False)
    accumulators = [dask.delayed(_measure)(reader, *chunk) for chunk in chunks]
    while len(accumulators) > 1:
        starts = range(0, len(accumulators), _FAN_IN)
        accumulators = [dask.delayed(_merge)(*accumulators[i : i + _FAN_IN]) for i in starts]
    return accumulators[0].compute()


def measure_on_cluster(
    address: str, samples: Iterable[Sample], reader: ChunkReader
) -> Iterator[Accumulator]:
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
            # The task carries its rows, so that the scheduler can repeat it on another worker.
            waiting.append(client.submit(partial(Accumulator.of, sample, reader), pure=False))
            if len(waiting) >= most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _alongside(values: Any, name: str, X: Any) -> list[Any] | None:
    if values is None:
        return None
    if not is_dask(values) or len(parts := partitions(values)) != len(partitions(X)):
        raise InputError(f"With a Dask X, {name} must be a Dask collection partitioned like it.")
    return [part for part, _ in parts]


def _measure(reader: ChunkReader, X: Any, y: Any, batches: Any) -> Accumulator | None:
    return reader.measure(X, y, batches) if count_rows(X) else None


def _merge(*accumulators: Accumulator | None) -> Accumulator | None:
    present = [accumulator for accumulator in accumulators if accumulator is not None]
    return reduce(Accumulator.merge, present) if present else None
