"""The two experiments behind ``stability``: disjoint halves, and growing training sets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from suffice.selection.stability.agreement import corrected_overlap
from suffice.selection.stability.refits import Refit, Refits, Subsample
from suffice.selection.stability.result import SizePoint
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError
from suffice.support.intervals import t_margin
from suffice.support.progress import Advance

FOLDS = 5
Chunks = Sequence[Subsample]


@dataclass(frozen=True)
class Halves:
    """Half-sample i held the scored rows ``members[i]``, and chose the columns ``masks[i]``."""

    masks: NDArray[np.bool_]
    members: NDArray[np.bool_]
    overlaps: Array
    span: float
    random_span: float


def split_in_halves(
    refits: Refits, chunks: Chunks, n_pairs: int, rng: np.random.Generator, step: Advance
) -> Halves:
    """Select on each half of ``n_pairs`` random splits, and compare the halves of each.

    Samples that share rows would agree even on noise. Disjoint ones agree only by chance.
    """
    masks, members, overlaps, missed = [], [], [], np.zeros((2, 2))
    every_column = np.arange(len(refits.encoding.schema.columns))
    for _ in range(n_pairs):
        parts = np.array_split(rng.permutation(len(chunks)), 2)
        subsamples = [_joined(chunks[i] for i in part) for part in parts]
        sides = [_fit_and_random(refits, subsample, rng) for subsample in subsamples]
        chosen = [fit.columns for fit, _ in sides]
        members += [refits.among_scored(subsample.rows) for subsample in subsamples]
        masks += [np.isin(every_column, columns) for columns in chosen]
        overlaps.append(corrected_overlap(masks[-2][refits.free], masks[-1][refits.free]))
        for fits, others, rows in zip(sides, chosen[::-1], members[:-3:-1], strict=True):
            missed += [_missed(refits, fit, others, refits.values[rows]) for fit in fits]
        step(2)
    spans = [1 - error / total if total > 0 else np.nan for error, total in missed.tolist()]
    return Halves(np.array(masks), np.array(members), np.array(overlaps), *spans)


def _fit_and_random(
    refits: Refits, subsample: Subsample, rng: np.random.Generator
) -> tuple[Refit, Refit]:
    """Fit the selector, and as many random columns."""
    training = refits.training_set(subsample)
    fit = refits.fit(subsample, training)
    random = rng.permutation(np.union1d(refits.free, fit.columns))[: len(fit.columns)]
    return fit, refits.rebuild(training, random)


def _missed(refits: Refits, fit: Refit, others: Index, rows: Array) -> tuple[float, float]:
    """The squared error and deviation of those ``others`` that the fit does not hold itself."""
    encoding = refits.encoding
    dims = encoding.dims(np.setdiff1d(others, fit.columns))
    scale = encoding.unit_scale(refits.whole.covariance.variance[: len(encoding)])[dims]
    errors, deviations = fit.errors(rows)[:, dims], rows[:, dims] - fit.mean[dims]
    return np.nansum((errors * scale) ** 2), np.nansum((deviations * scale) ** 2)


def training_sizes(chunks: Chunks, k: int) -> list[int]:
    """How many chunks to train on: all but a fold, and up to three halvings of that."""
    most = len(chunks) - -(-len(chunks) // FOLDS)
    rows_a_chunk = np.mean([len(chunk.rows) for chunk in chunks])
    small = [most // part for part in (8, 4) if most // part * rows_a_chunk > 2 * k + 8]
    return [*small, most // 2, most]


def learning_curve(
    refits: Refits,
    chunks: Chunks,
    sizes: Sequence[int],
    n_probes: int,
    rng: np.random.Generator,
    step: Advance,
) -> tuple[tuple[SizePoint, ...], float, tuple[float, float]]:
    """Measure each size over five folds. Also return the last size's gain, with its interval.

    In each fold, ``n_probes`` training rows are left out, and replaced, one at a time.
    """
    folds = [_CurveFold(refits, chunks, f, n_probes, rng) for f in range(FOLDS)]
    points, test_losses = [], []
    for size in sizes:
        fits = [fold.fit(size, step) for fold in folds]
        test = np.empty(len(refits.scored))
        for fold, fit in zip(folds, fits, strict=True):
            test[fold.test] = fit.losses[fold.test]
        # Each row is tested in one fold. Comparing it with itself cancels the spread among rows.
        gap = np.concatenate([(test - fit.losses)[fit.train] for fit in fits]).mean()
        rises, left_out, replaced = np.concatenate([fit.probes for fit in fits]).T
        point = SizePoint(
            rows=round(float(np.mean([fit.n_rows for fit in fits]))),
            train_error=float(test.mean() - gap),
            left_out_error=float(test.mean() - gap + rises.mean()),
            left_out_margin=_margin(rises),
            test_error=float(test.mean()),
            leave_one_out=float(left_out.max()),
            replace_one=float(replaced.max()),
        )
        points.append(point)
        test_losses.append([test[fold.test].mean() for fold in folds])
    gains = np.subtract(test_losses[-2], test_losses[-1])
    gain, margin = float(gains.mean()), _margin(gains)
    return tuple(points), gain, (gain - margin, gain + margin)


@dataclass(frozen=True)
class _ProbedFit:
    """One fit's loss on each scored row. Each row of ``probes`` is one perturbed training row.

    It holds the rise in that row's own loss when it is left out, and the largest changes in a
    test row's loss when it is left out and when it is replaced.
    """

    n_rows: int
    losses: Array
    train: NDArray[np.bool_]
    probes: Array


class _CurveFold:
    """A fifth of the chunks to test on, and the others in the order that they are trained on."""

    def __init__(
        self, refits: Refits, chunks: Chunks, fold: int, count: int, rng: np.random.Generator
    ) -> None:
        held = np.array_split(np.arange(len(chunks)), FOLDS)[fold]
        rest = [chunks[(held[-1] + 1 + i) % len(chunks)] for i in range(len(chunks) - len(held))]
        self.refits, self.chunks, self.count, self.rng = refits, rest, count, rng
        self.test = refits.among_scored(np.concatenate([chunks[i].rows for i in held]))
        if self.test.sum() < 2:
            raise InputError("A few subjects hold nearly all rows, so they cannot be resampled.")

    def fit(self, size: int, step: Advance) -> _ProbedFit:
        refits, chunks = self.refits, self.chunks[:size]
        # The probes come from one chunk, so only that one has to be measured again.
        source = max(chunks, key=lambda chunk: len(chunk.rows))
        pool = np.flatnonzero(refits.among_scored(source.rows))
        probes = self.rng.permutation(pool)[: min(self.count, len(source.rows) - 1)]
        rows = refits.scored[probes]
        unprobed = refits.subsample(np.setdiff1d(source.rows, rows))
        fixed = _joined([unprobed, *(chunk for chunk in chunks if chunk is not source)])
        whole = self._with(fixed, rows)
        losses, changes = refits.losses(refits.fit(whole), slice(None)), []
        for i, probe in enumerate(probes):
            spare, *others = self.rng.permutation(np.flatnonzero(self.test))
            short = refits.fit(self._with(fixed, np.delete(rows, i)))
            swapped = refits.fit(self._with(fixed, np.r_[np.delete(rows, i), refits.scored[spare]]))
            moves = [
                np.abs(refits.losses(f, others) - losses[others]).max() for f in (short, swapped)
            ]
            changes.append([refits.losses(short, [probe])[0] - losses[probe], *moves])
        step(1 + 2 * self.count)
        train = refits.among_scored(whole.rows)
        return _ProbedFit(len(whole.rows), losses, train, np.reshape(changes, (-1, 3)))

    def _with(self, subsample: Subsample, rows: Index) -> Subsample:
        return subsample + self.refits.subsample(rows) if len(rows) else subsample


def _margin(values: Array) -> float:
    """Half the width of the 95% interval of their mean."""
    return float(t_margin(values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1))


def _joined(subsamples: Iterable[Subsample]) -> Subsample:
    return reduce(add, subsamples)
