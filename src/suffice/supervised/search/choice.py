"""The chosen subset, with its order, the score after each feature, and substitutes."""

from dataclasses import dataclass, replace
from itertools import accumulate, chain

import numpy as np

from suffice.supervised.search.problem import Limits, Subset, TreeRows
from suffice.supervised.search.subsets import NOTHING, SubsetFinder
from suffice.support.arrays import Array

# Later features each add too little to measure, and scoring them all would take long.
_MOST_DETAILED = 24
_SUBSTITUTES = 3
# With fewer rows, a longer search only overfits.
_FEW_ROWS = 100


@dataclass(frozen=True)
class Choice:
    """The open features in ``order``, and AUROC or R² with the first 0, 1, 2, ... of them.

    ``substitutes`` maps a feature to others that could replace it, each with the score then lost.
    ``predicts`` is false if no feature was shown to improve on the included ones.
    """

    order: list[int]
    curve: Array
    substitutes: dict[int, list[tuple[int, float]]]
    predicts: bool


def choose(rows: TreeRows, limits: Limits, seed: int) -> Choice:
    """Find the best subset of ``limits.size``, or with no size, the smallest that is enough."""
    finder = SubsetFinder(rows, limits, seed, quick=len(rows) < _FEW_ROWS)
    subset = finder.smallest(limits) if limits.size is None else finder.best(limits)
    predicts = finder.predicts(limits)
    if limits.size is None and not (subset and predicts):
        # A selector returns at least one feature.
        subset = finder.best(replace(limits, size=0 if limits.included.any() else 1))
    members = np.isin(np.arange(len(limits.costs)), list(subset))
    steps = list(
        finder.steps(NOTHING, replace(limits, open=members, size=len(subset), budget=None))
    )
    order = list(chain.from_iterable(steps))
    curve = np.full(len(order) + 1, np.nan)
    for size in {*range(min(len(order), _MOST_DETAILED) + 1), *accumulate(map(len, steps))}:
        curve[size] = finder.scorer.score(frozenset(order[:size]))
    substitutes = {j: _substitutes(finder, subset, j, limits) for j in order[:_MOST_DETAILED]}
    return Choice(order, curve, substitutes, predicts)


def _substitutes(
    finder: SubsetFinder, subset: Subset, feature: int, limits: Limits
) -> list[tuple[int, float]]:
    """List the features that win back most of what is lost without this one, if that is clear."""
    scorer, rest = finder.scorer, subset - {feature}
    if scorer.z_score(rest, subset) < 2:
        return []
    halfway = (scorer.loss(rest) + scorer.loss(subset)) / 2
    others = finder.candidates(rest, limits, _SUBSTITUTES, barred=subset)
    close = [j for j in others if scorer.loss(rest | {j}) < halfway]
    losses = [(j, scorer.score(subset) - scorer.score(rest | {j})) for j in close]
    return sorted(losses, key=lambda pair: pair[1])
