"""Set rows aside for calibration. Its tests take them to be independent draws."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.dataset import Dataset
from suffice.explanation.sequential.guarantee.bounds import Bounds
from suffice.explanation.sequential.guarantee.calibration import rows_needed
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError

# With this many rows that differ, more calibration rows would spare few features.
_AMPLE_MISSES = 400
# The share that is set aside: as a rule, where that lets hardly a row differ, and at most.
_USUAL_SHARE, _RAISED_SHARE, _MOST_SHARE = 0.25, 0.4, 0.5


@dataclass(frozen=True)
class CalibrationSplit:
    """The positions of the rows to train on, and of those to calibrate on.

    Of each subject that is set aside one row counts. With weights, a row counts by chance, in
    proportion to its weight. ``given_per_counted`` is how many of the user's rows it takes for one
    more to count.
    """

    training: Index
    calibration: Index
    given_per_counted: float
    by_subject: bool
    weighted: bool

    @classmethod
    def of(
        cls, dataset: Dataset, rows: Index | None, bounds: Bounds, seed: int
    ) -> "CalibrationSplit":
        """Split these rows, or all. Calibration gets the latest, if the data has a time."""
        rows = np.arange(len(dataset.rows)) if rows is None else rows
        data, rng = dataset.take(rows), np.random.default_rng([seed, 2])
        units, order = data.dependence.units, rng.permutation(len(rows))
        counts = np.zeros(len(rows), dtype=bool)
        counts[order[np.unique(units[order], return_index=True)[1]]] = True
        by_subject = counts.mean() < 0.95
        counts &= rng.random(len(rows)) * data.rows.weights.max() <= data.rows.weights
        # Where the full model is our own, the labels stand in for its decisions until it is fitted.
        covered = np.maximum(bounds.members(data.rows.codes[counts]).sum(axis=1), 1e-9)
        least = (rows_needed(bounds.limits, 1 - bounds.confidence) / covered).max()
        ample = min((_AMPLE_MISSES / bounds.limits / covered).max(), _USUAL_SHARE)
        share = min(max(ample, min(3 * least, _RAISED_SHARE), 1.25 * least), _MOST_SHARE)
        training, held = data.dependence.holdout(share, seed)
        given_per_counted = dataset.n_given / max(counts.sum(), 1) / _MOST_SHARE
        calibration, weighted = rows[held[counts[held]]], bool(np.ptp(data.rows.weights))
        return cls(rows[training], calibration, given_per_counted, bool(by_subject), weighted)

    def check(self, full: NDArray[np.number], bounds: Bounds, dataset: Dataset) -> None:
        """Raise unless enough calibration rows have each of the ``full`` model's decisions."""
        found: Array = bounds.members(full).sum(axis=1)
        needed = rows_needed(bounds.limits, 1 - bounds.confidence)
        worst = int(np.argmax(needed / np.maximum(found, 1e-9)))
        if found[worst] >= needed[worst]:
            return
        what = "subjects" if self.by_subject else "rows"
        if bounds.classes:
            name = str(dataset.target.classes[bounds.classes[worst]])
            what += f" that the full model decides as {name!r}"
        message = (
            f"A bound of {100 * bounds.limits[worst]:g}% with {100 * bounds.confidence:g}% "
            f"confidence needs at least {needed[worst]:,} calibration {what}, which serve no "
            f"training, and only {found[worst]:,} could be set aside."
        )
        if not found[worst]:
            raise InputError(f"{message} Give more rows, or leave that decision out.")
        given = needed[worst] / found[worst] * len(full) * self.given_per_counted
        # The count varies from one split to the next, and most of all that of a class.
        margin = 1.25 if bounds.classes or self.weighted else 1.05
        given = max(given, dataset.n_given) * margin
        least = math.ceil(1000 * (1 - (1 - bounds.confidence) ** (margin / found[worst]))) / 1000
        other = f", or a max_disagreement of {least:g} or more" if least < 0.5 else ""
        raise InputError(
            f"{message} Give about {math.ceil(given / 10) * 10:,} rows in place of these "
            f"{dataset.n_given:,}{other}."
        )
