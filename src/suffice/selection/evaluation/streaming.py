"""Fit and judge a panel on a table that is read in batches and never held whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from suffice.selection.chunked.accumulator import Accumulator, Kinds
from suffice.selection.chunked.cluster import measure_on_cluster
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.study import Study
from suffice.selection.evaluation.folds import Fold, Folds, Split, describe, single_split
from suffice.selection.inputs.sample import Sample


@dataclass(frozen=True)
class Stream:
    """A table's batches, which can be read again, and the columns that play other parts.

    ``classes`` names the outside quantities whose numbers are labels.
    """

    batches: Callable[[], Iterable[pl.DataFrame]]
    height: int | None = None
    outside: tuple[str, ...] = ()
    batch: str | None = None
    split_by: str | None = None
    time: str | None = None
    classes: tuple[str, ...] = ()

    def pieces(self, frame: pl.DataFrame) -> tuple[Any, Any, Any]:
        """Return the X, y and batches of some rows."""
        values = [frame[name] for name in self.outside]
        values = [
            v.cast(pl.String).cast(pl.Categorical) if v.name in self.classes else v for v in values
        ]
        y = pl.DataFrame(values) if values else None
        return frame, y, None if self.batch is None else frame[self.batch]


def measure_stream(
    selector: ColumnSelector, stream: Stream, seed: int, scheduler: str | None = None
) -> tuple[Study, Folds]:
    """Return the study of all rows, and one fold. Only its held-out rows stay in memory."""
    first = next(iter(stream.batches()))
    kinds = selector._kinds(*stream.pieces(first)[:2])
    split, protocol = _split(stream, kinds.read(*stream.pieces(first)).parts.width, seed)
    del first
    held: list[pl.DataFrame] = []
    sides: deque[bool] = deque()
    samples = _samples(stream, kinds, split, held, sides)
    if scheduler is None:
        accumulators: Iterable[Accumulator] = (Accumulator.of(sample, kinds) for sample in samples)
    else:
        accumulators = measure_on_cluster(scheduler, samples, kinds)
    by_side: dict[bool, Accumulator] = {}
    for accumulator in accumulators:
        side = sides.popleft()
        by_side[side] = by_side[side].merge(accumulator) if side in by_side else accumulator
    whole = by_side[False].merge(by_side[True])
    study = whole.study()
    training = Study.from_moments(
        whole.parts, by_side[False].arranged(whole.parts), study.detection
    )
    test = Sample.read_like(whole.parts, *stream.pieces(pl.concat(held, rechunk=True)))
    return study, Folds(protocol, [split], seed=seed, ready=[Fold(training, test, split.units)])


def _split(stream: Stream, width: int, seed: int) -> tuple[Split, str]:
    """Choose the held-out rows, with a pass of its own unless the file says how many it has."""
    count, groups, time = stream.height, None, None
    if stream.split_by is not None or stream.time is not None:
        names = list({name for name in (stream.split_by, stream.time) if name})
        keys = pl.concat([frame[names] for frame in stream.batches()], rechunk=True)
        groups, time = (name and keys[name].to_numpy() for name in (stream.split_by, stream.time))
        count = keys.height
    elif count is None:
        count = sum(frame.height for frame in stream.batches())
    split = single_split(count, width, seed, groups, time)
    return split, describe(split, count, groups is not None, time is not None)


def _samples(
    stream: Stream, kinds: Kinds, split: Split, held: list[pl.DataFrame], sides: deque[bool]
) -> Iterator[Sample]:
    """Yield the fitted and the withheld rows of each batch, noting which in ``sides``."""
    start = 0
    for frame in stream.batches():
        test, withheld = (
            _within(rows, start, frame.height) for rows in (split.test, split.withheld)
        )
        start += frame.height
        held.append(frame[test].rechunk())
        sample = kinds.read(*stream.pieces(frame))
        for side, rows in ((False, np.delete(np.arange(frame.height), withheld)), (True, withheld)):
            if len(rows):
                sides.append(side)
                yield sample.take(rows)


def _within(rows: np.ndarray, start: int, count: int) -> np.ndarray:
    low, high = np.searchsorted(rows, [start, start + count])
    return rows[low:high] - start
