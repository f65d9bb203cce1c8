"""Set rows aside for calibration. Its tests take them to be independent draws."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.dataset import Dataset
from suffice.explanation.sequential.guarantee.bounds import ALL_ROWS, Bounds
from suffice.explanation.sequential.guarantee.calibration import rows_needed
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError
from suffice.support.intervals import correlation_time

# With this many rows that differ, more calibration rows would spare few features.
_AMPLE_MISSES = 400
# The share that is set aside: as a rule, where that lets hardly a row differ, and at most.
_USUAL_SHARE, _RAISED_SHARE, _MOST_SHARE = 0.25, 0.4, 0.5
# A looser bound than this on a decision promises next to nothing.
_LOOSEST = 0.2


@dataclass(frozen=True)
class CalibrationSplit:
    """The positions of the rows to train on, and of those to calibrate on.

    Of each subject that is set aside one row counts. With weights, a row counts by chance, in
    proportion to its weight. ``given_per_counted`` is how many of the user's rows it takes for one
    more to count. With a time, they are in its order, and only one in every ``spacing`` counts.
    """

    training: Index
    calibration: Index
    given_per_counted: float
    by_subject: bool
    weighted: bool
    spacing: int = 1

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
        time, spacing = data.dependence.time, 1
        if time is not None:
            series = np.flatnonzero(counts)[np.argsort(time[counts], kind="stable")]
            spacing = correlation_time(data.take(series).series)
            counts[np.delete(series, slice(None, None, spacing))] = False
        # Where the full model is our own, the labels stand in for its decisions until it is fitted.
        bounds = bounds.among(data.rows.codes)
        covered = np.maximum(bounds.members(data.rows.codes[counts]).sum(axis=1), 1e-9)
        least = (rows_needed(bounds.limits, 1 - bounds.confidence) / covered).max()
        ample = min((_AMPLE_MISSES / bounds.limits / covered).max(), _USUAL_SHARE)
        share = min(max(ample, min(3 * least, _RAISED_SHARE), 1.25 * least), _MOST_SHARE)
        training, held = data.dependence.holdout(share, seed)
        given_per_counted = dataset.n_given / max(counts.sum(), 1) / _MOST_SHARE
        held = held if time is None else held[np.argsort(time[held], kind="stable")]
        facts = given_per_counted, bool(by_subject), bool(np.ptp(data.rows.weights)), spacing
        return cls(rows[training], rows[held[counts[held]]], *facts)

    def spaced(self, series: NDArray[Any]) -> "CalibrationSplit":
        """Keep calibration rows so far apart that this ``series`` of theirs is uncorrelated."""
        step = correlation_time(series[:, None])
        given, spacing = self.given_per_counted * step, self.spacing * step
        return replace(
            self, calibration=self.calibration[::step], given_per_counted=given, spacing=spacing
        )

    def check(self, full: NDArray[np.number], bounds: Bounds, dataset: Dataset) -> None:
        """Raise unless enough calibration rows have each of the ``full`` model's decisions."""
        found: Array = bounds.members(full).sum(axis=1)
        limits = np.maximum(bounds.limits, _LOOSEST * bounds.adjustable)
        needed = rows_needed(limits, 1 - bounds.confidence)
        worst = int(np.argmax(needed / np.maximum(found, 1e-9)))
        if found[worst] >= needed[worst]:
            return
        what, code = "subjects" if self.by_subject else "rows", bounds.classes[worst]
        if code != ALL_ROWS:
            what += f" that the full model decides as {str(dataset.target.classes[code])!r}"
        asked = rows_needed(bounds.limits, 1 - bounds.confidence)[worst]
        message = (
            f"A bound of {100 * bounds.limits[worst]:g}% with {100 * bounds.confidence:g}% "
            f"confidence needs at least {asked:,} calibration {what}, which serve no "
            f"training, and only {found[worst]:,} could be set aside."
        )
        if self.spacing > 1:
            message += f" Neighbours in time are alike, so one row in {self.spacing:,} counts."
        other = ""
        if bounds.adjustable[worst]:
            other = ", or bound all rows together with --no-each-decision (each_decision=False)"
        if not found[worst]:
            raise InputError(f"{message} Give more rows{other or ', or leave that decision out'}.")
        given = asked / found[worst] * len(full) * self.given_per_counted
        # The count varies from one split to the next, and most of all that of a class.
        margin = 1.25 if code != ALL_ROWS or self.weighted else 1.05
        given = max(given, dataset.n_given) * margin
        least = math.ceil(1000 * (1 - (1 - bounds.confidence) ** (margin / found[worst]))) / 1000
        if least < 0.5:
            other = f", or a max_disagreement of {least:g} or more{other}"
        raise InputError(
            f"{message} Give about {math.ceil(given / 10) * 10:,} rows in place of these "
            f"{dataset.n_given:,}{other}."
        )
