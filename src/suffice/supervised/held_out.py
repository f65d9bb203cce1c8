"""Scores on held-out rows with their intervals, for selectors, explainers and audits alike."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from suffice.data.splits import Split
from suffice.supervised.labelled import LabelledData
from suffice.supervised.scores import scorer
from suffice.support.arrays import Array
from suffice.support.intervals import Interval, auroc_interval, bootstrap_intervals, stretched

# Folds share training rows, so their scores vary more than resampling the scored rows shows.
_FOLD_WIDENING = 1.2

_Key = TypeVar("_Key", bound=Hashable)


class Scored(NamedTuple):
    """AUROC or R², its interval, and that of the lead over it, paired by row."""

    score: float
    interval: Interval
    lead_interval: Interval


def score_held_out(
    data: LabelledData[Any],
    splits: Sequence[Split],
    estimates: Mapping[_Key, Array],
    leader: _Key,
    seed: int,
) -> dict[_Key, Scored]:
    """Score estimates for the splits' held-out rows, in order, and the ``leader``'s lead."""
    scored = np.concatenate([held for _, held in splits])
    codes, weights = data.rows.codes[scored], data.rows.weights[scored]
    scorers = [scorer(values, codes) for values in estimates.values()]
    first = list(estimates).index(leader)

    def figures(times_drawn: Array) -> list[float]:
        found = [measure(times_drawn * weights) for measure in scorers]
        return [*found, *(found[first] - each for each in found)]

    sizes = [] if data.is_regression else _class_sizes(codes, weights)
    cases = sum(min(pair) for pair in sizes) or np.inf
    values = figures(np.ones(len(scored)))
    intervals = bootstrap_intervals(figures, data.units(scored), seed, cases)
    results = {}
    for i, key in enumerate(estimates):
        score, lead = values[i], values[len(scorers) + i]
        (low, high), leads = intervals[i], intervals[len(scorers) + i]
        if sizes and not np.isnan(score):
            least, most = auroc_interval(score, sizes)
            low, high = min(least, low), max(most, high)
        factor = _FOLD_WIDENING if len(splits) > 1 else 1
        low, high = stretched((low, high), score, factor)
        ends = max(low, 0.0) if sizes else low, min(high, 1.0)
        results[key] = Scored(score, ends, stretched(leads, lead, factor))
    return results


def chance_score(data: LabelledData[Any], splits: Sequence[Split]) -> float:
    """Score a guess on the held-out rows. A number's is the training mean, whose R² is below 0."""
    if not data.is_regression:
        return 0.5
    codes, weights = data.rows.codes, data.rows.weights
    guesses = [
        np.full(len(held), np.average(codes[fit], weights=weights[fit])) for fit, held in splits
    ]
    scored = np.concatenate([held for _, held in splits])
    return scorer(np.concatenate(guesses), codes[scored])(weights[scored])


def _class_sizes(codes: Array, weights: Array) -> list[tuple[float, float]]:
    """Give Kish's effective number of rows in and outside each class that has an AUROC."""

    def size(among: Any) -> float:
        return float(weights[among].sum() ** 2 / (weights[among] ** 2).sum())

    present = np.unique(codes)
    classes = present[1:] if len(present) <= 2 else present[present >= 0]
    return [(size(codes == code), size(codes != code)) for code in classes]
