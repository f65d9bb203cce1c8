"""Everything that a selector is fitted on, and the choice of how to hold its covariance.

With Z the centred rows, G their covariance, T the targets and H = (GT)(GT)ᵀ, it holds:

- up to 5,000 dimensions: G and H, or from 1,000 and for a much smaller panel, only the rows of H
  that the search reads;
- for a dense table with over 400 dimensions, fewer rows than those, and at most 5,000 rows and 50
  million values: Z and K = (ZT)(ZT)ᵀ, since H ∝ ZᵀKZ;
- for anything larger: the original rows, and a sketch.

Centring within batches regresses out the batch indicators.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from suffice.data.copies import mean_copies
from suffice.data.matrices import dense, membership
from suffice.selection.covariance.matrices import (
    MOST_FORMED,
    Covariance,
    FormedCovariance,
    WideCovariance,
)
from suffice.selection.covariance.moments import Moments, measure, measure_entries, merge
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.inputs.sample import Encodings, Sample
from suffice.selection.inputs.targets import Targets, read_targets
from suffice.support.arrays import Array
from suffice.support.errors import InputError, listing
from suffice.support.progress import Advance, track

# Up to this width, forming the covariance costs little however few the rows are.
_ALWAYS_FORMED = 400
# The wide path holds three float64 copies of the table.
_MOST_WIDE_VALUES = 50_000_000
_CHUNK_ROWS, _PROBED_COLUMNS = 100_000, 8
_RECENT_SHARE, _FEWEST_RECENT = 0.25, 30


@dataclass(frozen=True)
class TrainingSet:
    """The encodings and covariance of some rows, with the rows themselves if they are at hand.

    ``recent`` is each dimension's coverage in the latest rows, and their number, if the rows
    have both a time and gaps.
    """

    encodings: Encodings
    covariance: Covariance
    sample: Sample | None = None
    detection: Array | None = None
    recent: tuple[Array, int] | None = None

    @classmethod
    def of(cls, sample: Sample, seed: int = 0) -> "TrainingSet":
        """Measure rows in the way that suits their shape."""
        sample = sample.labelled()
        if len(sample) == 0:
            raise InputError("None of the rows to fit on has a value to rebuild.")
        count, width = len(sample), sample.encodings.width
        wide = not sparse.issparse(sample.codes) and width > max(count, _ALWAYS_FORMED)
        covariance: Covariance
        with np.errstate(over="ignore", invalid="ignore"):
            if wide and count <= MOST_FORMED and count * width <= _MOST_WIDE_VALUES:
                covariance = WideCovariance(sample.dense(), sample.batches)
            elif width <= MOST_FORMED:
                covariance = formed(sample.encodings, sample_moments(sample))
            else:
                covariance = ImplicitCovariance(sample, seed)
                if any(column.has_gaps for column in sample.encodings.table.schema.columns):
                    covariance.coverage = _coverage(sample)
        covariance.repetition = _repetition(sample)
        gappy = sample.dependence.time is not None and np.min(covariance.coverage) < 1
        return cls(sample.encodings, covariance, sample, recent=_recent(sample) if gappy else None)

    @classmethod
    def from_moments(
        cls, encodings: Encodings, moments: Moments, detection: Array | None = None
    ) -> "TrainingSet":
        """Describe rows of which only the moments are known."""
        return cls(encodings, formed(encodings, moments), None, detection)

    def __post_init__(self) -> None:
        encoding, variance = self.encodings.table, self.covariance.variance
        if len(huge := np.flatnonzero(~(variance[: len(encoding)] < 1e120))):
            names = listing(encoding.schema.names[j] for j in encoding.owner[huge])
            raise InputError(f"The values of {names} are too large to square. Rescale them.")

    def targets(self, rebuild: Any, scale: bool) -> Targets:
        """Return what ``rebuild`` asks for, with each quantity weighing the same if ``scale``."""
        targets = read_targets(rebuild, self.encodings.table, self.encodings.outside)
        return targets.scaled(self.covariance.target_variance(targets)) if scale else targets

    def recent_coverage(self) -> tuple[Array, int]:
        """Return ``recent``, or else the same for all rows."""
        covariance = self.covariance
        overall = np.broadcast_to(covariance.coverage, covariance.mean.shape)
        return self.recent or (overall, covariance.count)

    def coverage(self) -> Array:
        """The share of rows in which each column has a value: of all, or of the latest if less."""
        encoding = self.encodings.table
        shares = np.ones(len(encoding.schema.columns))
        least = np.minimum(self.covariance.coverage, self.recent_coverage()[0])
        shares[encoding.owner] = least[: len(encoding)]
        return shares

    def detection_rates(self) -> Array:
        """The share of rows in which each column is not zero."""
        if self.sample is not None:
            return self.sample.detection_rates()
        assert self.detection is not None
        return self.detection


def _repetition(sample: Sample) -> float:
    """Count the rows that are worth one independent row to a regression among the columns.

    Copies add nothing. For subjects, this is the design effect: how much more the products of
    columns and other columns' residuals vary when they are summed by subject.
    """
    copied, subjects = mean_copies(sample.dependence.copies), sample.dependence.subjects
    if subjects is None:
        return copied
    usable = sample.encodings.table.schema.usable
    some = dense(sample.codes[:, usable[:: len(usable) // _PROBED_COLUMNS + 1]]).astype(np.float64)
    with np.errstate(all="ignore"):
        some = np.nan_to_num(some - np.nansum(some, axis=0) / np.isfinite(some).sum(axis=0))
        some = np.nan_to_num(some / some.std(axis=0), posinf=0, neginf=0)
    residuals = some @ np.linalg.inv(some.T @ some + np.eye(some.shape[1]))
    effects = []
    for j, residual in enumerate(residuals.T):
        products = np.delete(some, j, axis=1) * residual[:, None]
        if products.any():
            sums = membership(subjects, subjects.max() + 1) @ products
            effects.append(np.square(sums).sum() / np.square(products).sum())
    return max(copied, float(np.median(effects or [1])))


def _recent(sample: Sample) -> tuple[Array, int]:
    time = sample.dependence.time
    assert time is not None
    count = max(round(_RECENT_SHARE * len(sample)), _FEWEST_RECENT)
    latest = sample.take(np.flatnonzero(time >= np.sort(time)[-count:][0]))
    return _coverage(latest), len(latest)


def _coverage(sample: Sample) -> Array:
    gaps = sum(np.isnan(block.dense()).sum(axis=0) for block in sample.blocks())
    return 1 - np.asarray(gaps) / len(sample)


def sample_moments(sample: Sample) -> Moments:
    """Measure all dimensions of a sample, those of its batch labels last."""
    chunks = (sample.take(slice(i, i + _CHUNK_ROWS)) for i in range(0, len(sample), _CHUNK_ROWS))
    with track("Measuring columns", len(sample)) as advance:
        return reduce(merge, (part for chunk in chunks for part in _measured(chunk, advance)))


def _measured(chunk: Sample, advance: Advance) -> Iterator[Moments]:
    encodings = chunk.encodings
    if encodings.table.is_sparse and len(labelled := chunk.labelled()):
        dims, values, width = labelled.entries()
        if not np.isnan(values).any():
            yield measure_entries(dims, values, width)
            advance(len(chunk))
            return
    plain = encodings.outside is None and encodings.batch is None and encodings.table.is_plain
    # Plain numbers are measured where they lie, so they need no cutting into small blocks.
    for block in [chunk] if plain and not sparse.issparse(chunk.codes) else chunk.blocks():
        yield measure(block.labelled().dense(with_batches=True))
        advance(len(block))


def formed(encodings: Encodings, moments: Moments) -> FormedCovariance:
    """Turn moments into a covariance, within batches if there are any."""
    return FormedCovariance(moments, len(encodings.batch) if encodings.batch else 0)
