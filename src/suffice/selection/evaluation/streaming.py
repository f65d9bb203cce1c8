"""Fit and judge a panel on a table that is read in chunks and never held whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np
import polars as pl

from suffice.data.copies import mean_copies
from suffice.data.row_keys import RowKeys
from suffice.data.splits import Dependence, sample_rows
from suffice.selection.base import row_keys_of
from suffice.selection.chunked.accumulator import Accumulator, ChunkReader
from suffice.selection.chunked.cluster import measure_on_cluster
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.moments import Moments, merge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.evaluation.fields.comparison import Context
from suffice.selection.evaluation.folds import (
    Fold,
    Folds,
    Holdout,
    is_series,
    most_scored,
    plan_holdouts,
)
from suffice.selection.evaluation.held_out import fit_in_folds
from suffice.selection.evaluation.result import PanelEvaluation
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Index
from suffice.support.errors import silenced


@dataclass(frozen=True)
class ChunkedTable:
    """A table whose ``chunks`` can be read again, and its columns that are not features.

    ``classes`` names the ``outside`` quantities whose numbers are labels. ``groups`` and ``time``
    are looked for in the first chunk, unless they are False.
    """

    chunks: Callable[[], Iterable[pl.DataFrame]]
    names: list[str]
    outside: tuple[str, ...] = ()
    batches: str | None = None
    groups: str | Literal[False] | None = None
    time: str | Literal[False] | None = None
    classes: tuple[str, ...] = ()

    def fit_arguments(self, frame: pl.DataFrame) -> tuple[Any, Any, Any]:
        """Return the X, y and batches of some rows."""
        classes = [name for name in self.outside if name in self.classes]
        labels = [frame[name].cast(pl.String).cast(pl.Categorical) for name in classes]
        y = frame[list(self.outside)].with_columns(labels) if self.outside else None
        return frame, y, self.batches and frame[self.batches]

    def split_keys(self, frame: pl.DataFrame) -> list[Any]:
        """Return the groups and the time of some rows."""
        return [name and frame[name] for name in (self.groups, self.time)]


def evaluate_stream(
    selector: ColumnSelector,
    stream: ChunkedTable,
    seed: int,
    context: Context,
    scheduler: str | None = None,
) -> PanelEvaluation:
    """Fit on all rows, and judge on one split or on periods. Only scored rows stay in memory."""
    first = stream.fit_arguments(next(iter(stream.chunks()), pl.DataFrame(schema=stream.names)))
    keys = row_keys_of(selector, first[0], *stream.split_keys(first[0]))
    reader = selector._reader(first[0], selector._outside(first[1]), keys)
    most = most_scored(reader.read(*first).encodings.width)
    rows = _dependence(stream, reader, keys, most)
    protocol, holdouts = plan_holdouts(rows, most, seed, once=True)
    copies = rows.copies
    del first
    held: list[list[pl.DataFrame]] = [[] for _ in holdouts]
    stages: deque[int] = deque()
    samples = _samples(stream, reader, holdouts, held, stages)
    if scheduler is None:
        accumulators: Iterable[Accumulator] = (Accumulator.of(sample, reader) for sample in samples)
    else:
        accumulators = measure_on_cluster(scheduler, samples, reader)
    by_stage: dict[int, Accumulator] = {}
    for accumulator in accumulators:
        stage = stages.popleft()
        by_stage[stage] = by_stage[stage].merge(accumulator) if stage in by_stage else accumulator
    parts = [by_stage[stage] for stage in sorted(by_stage)]
    whole = reduce(Accumulator.merge, parts)
    training, encodings = whole.training_set(), whole.encodings
    moments = [part.arranged(encodings) for part in parts]
    folds = Folds(protocol, holdouts, seed=seed, timed=is_series(rows))
    for i, (holdout, frames) in enumerate(zip(holdouts, held, strict=True)):
        earlier = reduce(merge, moments[: i + 1])
        fitting = TrainingSet.from_moments(encodings, earlier, training.detection)
        kept = None if copies is None else np.delete(copies, holdout.withheld)
        fitting.covariance.repetition = mean_copies(kept)
        test = Sample.read_like(encodings, *stream.fit_arguments(pl.concat(frames, rechunk=True)))
        folds.ready.append(Fold(_with_recent(fitting, moments[1 : i + 1]), test, holdout.units))
    training.covariance.repetition = mean_copies(copies)
    training = _with_recent(training, moments[1:]) if folds.timed else training
    return fit_in_folds(selector, training, folds, context)


def _with_recent(training: TrainingSet, periods: list[Moments]) -> TrainingSet:
    """Take the recent coverage from the last two periods, which are a quarter of all rows."""
    count = sum(period.count for period in periods[-2:])
    if not count:
        return training
    observed = np.sum([period.observed for period in periods[-2:]], axis=0)
    return replace(training, recent=(observed[: training.encodings.width] / count, count))


def _dependence(stream: ChunkedTable, reader: ChunkReader, keys: RowKeys, most: int) -> Dependence:
    """Read the subjects and times of all rows, and number the copies, in a pass of its own."""
    named = stream.groups, stream.time, keys.subject_column, keys.time_column
    names = list({name for name in named if name})
    hashes, frames = [], []
    for frame in stream.chunks():
        hashes.append(frame[:, reader.table.usable.tolist()].hash_rows().to_numpy())
        frames.append(frame[names])
    table, codes = pl.concat(frames, rechunk=True), np.concatenate(hashes)
    keys = keys.of_new_rows(table, *stream.split_keys(table)) if names else RowKeys()
    return keys.dependence(len(codes)).with_copies(_copies(stream, reader, codes, most))


def _copies(
    stream: ChunkedTable, reader: ChunkReader, hashes: np.ndarray, most: int
) -> Index | None:
    """Number equal rows as copies, if a sample has more equal rows than chance explains."""
    if pl.Series(hashes).n_unique() == len(hashes):
        return None
    drawn, start, frames = sample_rows(len(hashes), min(most / len(hashes), 1), 0), 0, []
    for frame in stream.chunks():
        frames.append(frame[_within(drawn, start, frame.height)].rechunk())
        start += frame.height
    with silenced():
        sample = reader.read(*stream.fit_arguments(pl.concat(frames, rechunk=True)))
    if sample.with_exact_copies().dependence.copies is None:
        return None
    return pl.Series(hashes).rank("dense").to_numpy().astype(np.intp) - 1


def _samples(
    stream: ChunkedTable,
    reader: ChunkReader,
    holdouts: list[Holdout],
    held: list[list[pl.DataFrame]],
    stages: deque[int],
) -> Iterator[Sample]:
    """Yield each chunk's rows by stage: the number of folds from which they are withheld."""
    start = 0
    for frame in stream.chunks():
        stage_of = np.zeros(frame.height, dtype=np.intp)
        for holdout, frames in zip(holdouts, held, strict=True):
            stage_of[_within(holdout.withheld, start, frame.height)] += 1
            frames.append(frame[_within(holdout.test, start, frame.height)].rechunk())
        start += frame.height
        sample = reader.read(*stream.fit_arguments(frame))
        for stage in np.unique(stage_of).tolist():
            stages.append(stage)
            yield sample.take(np.flatnonzero(stage_of == stage))


def _within(rows: np.ndarray, start: int, count: int) -> np.ndarray:
    low, high = np.searchsorted(rows, [start, start + count])
    return rows[low:high] - start
