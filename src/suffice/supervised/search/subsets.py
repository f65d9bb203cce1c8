"""Find the subset of features that best predicts a target.

No one rule is best on every table, so several propose subsets and cross-validation decides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain

import numpy as np

from suffice.boosting.fitting import TreeSettings
from suffice.supervised.search.cross_validation import FINE, ROUGH, USUAL, Precision, SubsetScorer
from suffice.supervised.search.problem import Limits, Subset, TreeRows
from suffice.supervised.search.screening import Screen
from suffice.support.arrays import Array

NOTHING: Subset = frozenset()

_GAIN_TREES = TreeSettings(learning_rate=0.2, max_trees=150, patience=5, max_leaves=16, max_bins=63)
# Beyond this size one feature changes too little to measure, so a step adds several.
_MOST_SINGLE_STEPS = 12
_FINALISTS = 4
# A difference below this share of the error that features remove is too small to matter.
_NEGLIGIBLE = 0.02
# Smaller gains, in standard errors, would keep the swaps chasing noise.
_LEAST_SWAP_GAIN = 0.7
# Gains beyond luck, in standard errors, that keep a feature and that show that any predicts. The
# second is higher because boosting stops early on the scored rows, so it never loses to a constant.
_LEAST_STEP_GAIN, _LEAST_SIGNAL = 0.75, 1.5
# Later features each add too little to measure, and scoring them all would take long.
_MOST_DETAILED = 24
_SUBSTITUTES = 3
# With fewer rows, a longer search only overfits.
_FEW_ROWS = 100


def best_subset(rows: TreeRows, limits: Limits, seed: int, quick: bool = False) -> list[int]:
    """Return the open features that predict best, as many as ``limits`` allows, ascending.

    ``quick`` tries fewer subsets on fewer rows: about a second for a small table.
    """
    return sorted(SubsetFinder(rows, limits, seed, quick, ROUGH if quick else USUAL).best(limits))


class SubsetFinder:
    """The moves of the search, which share one cache of scored subsets."""

    def __init__(
        self,
        rows: TreeRows,
        limits: Limits,
        seed: int,
        quick: bool = False,
        precision: Precision = USUAL,
    ) -> None:
        self._rows, self._seed, self._quick = rows, seed, quick
        self._included = frozenset(np.flatnonzero(limits.included).tolist())
        self._everything = frozenset(np.flatnonzero(limits.open).tolist())
        self._shortlist, self._most_pairs, self._swaps = (2, 2, 10) if quick else (4, 4, 100)
        self.scorer = SubsetScorer(rows, self._included, precision, seed)
        sample = self.scorer.rows
        self._screen = Screen(sample, np.random.default_rng(seed))
        self._residual_gains: dict[Subset, Array] = {}
        usable, split = self._everything | self._included, sample.folds(5, seed)[0]
        fit = sample.boost(usable, split, _GAIN_TREES, seed)
        self._split_gains = sample.by_feature(usable, fit.gains())
        self._pairs: list[Subset] = []

    def best(self, limits: Limits, known: Sequence[Subset] = ()) -> Subset:
        """Improve several starts by swaps, and choose among the best on fresh folds."""
        loss = self.scorer.loss
        by_gain = frozenset(limits.best_by(self._split_gains))
        starts = [*known, by_gain, self._filled(NOTHING, limits, 1), self._filled(NOTHING, limits)]
        if starts[-1] == self._everything:
            return self._everything
        if np.ptp(limits.prices[limits.open]) > 0:
            # Gain for cost passes over a dear feature that is worth the whole budget.
            alone = replace(limits, open=limits.addable(NOTHING), size=1, budget=None)
            starts.append(self._filled(self._filled(NOTHING, alone), limits))
        if self._find_pairs(starts[-1]):
            starts.append(self._filled(NOTHING, limits))
        starts = sorted(dict.fromkeys(starts), key=loss)
        most = len(self.scorer.tried) + self._swaps * min(1, 10 / max(len(starts[0]), 1))
        ends = [self._swapped(start, limits, most) for start in starts]
        if self._quick:
            return min(ends, key=loss)
        full = (s for s in self.scorer.tried if limits.allows(s) and not limits.addable(s).any())
        finalists = list(dict.fromkeys([*sorted(full, key=loss)[:_FINALISTS], *ends, *starts]))
        finalists = [s for s in finalists if self.scorer.z_score(s, finalists[0]) <= 2.5]
        if len(finalists) == 1:
            return finalists[0]
        return min(
            finalists, key=SubsetScorer(self._rows, self._included, FINE, self._seed + 99).loss
        )

    def smallest(self, limits: Limits) -> Subset:
        """Find a small subset that is as good as all features, or as the budget allows."""
        ceiling = self._everything if limits.allows(self._everything) else self.best(limits)
        enough = self._grown_until_enough(limits, ceiling)
        if not self._as_good(enough, ceiling) and limits.budget is not None:
            enough = ceiling
        if not (subset := self._pruned(enough, enough, ceiling)):
            return subset
        no_larger = replace(limits, size=len(subset), budget=limits.cost(subset))
        return self._pruned(self.best(no_larger, [subset]), enough, ceiling)

    def predicts(self, limits: Limits) -> bool:
        """Whether all features, the best one or a pair clearly improve on the included ones."""
        single = self._filled(NOTHING, replace(limits, size=1, budget=None))
        options = single, *self._pairs, self._everything
        return any(self._clearly_better(option, NOTHING, _LEAST_SIGNAL) for option in options)

    def steps(
        self, subset: Subset, limits: Limits, shortlist: int | None = None
    ) -> Iterator[list[int]]:
        """Yield what to add next, for the most gain by its price, until nothing more fits."""
        loss, prices = self.scorer.loss, limits.prices
        while True:
            if len(subset) < _MOST_SINGLE_STEPS or shortlist == 1:
                moves = [[j] for j in self.candidates(subset, limits, shortlist or self._shortlist)]
            else:
                moves = [limits.fill(self.candidates(subset, limits, len(subset) // 4), subset)]
            if not moves or not moves[0]:
                return
            if shortlist != 1:
                new = (pair - subset for pair in self._pairs if limits.allows(subset | pair))
                moves += [sorted(pair) for pair in new if pair and limits.open[list(pair)].all()]
            if len(moves) > 1:
                gains = [(loss(subset) - loss(subset.union(m))) / prices[m].sum() for m in moves]
                moves = [moves[np.argmax(gains)]]
            subset = subset.union(moves[0])
            yield moves[0]

    def candidates(
        self, subset: Subset, limits: Limits, count: int, barred: Subset = NOTHING
    ) -> list[int]:
        """Shortlist features to add: the best for the residuals, and the best for boosting."""
        free = np.setdiff1d(np.flatnonzero(limits.addable(subset)), list(barred))
        if len(free) <= count:
            return free.tolist()
        if subset not in self._residual_gains:
            predictions = self.scorer.predictions(subset)
            self._residual_gains[subset] = self._screen.gains(predictions, subset | self._included)
        by_residuals, by_splits = (
            free[np.argsort(-(gains / limits.prices)[free], kind="stable")[:count]].tolist()
            for gains in (self._residual_gains[subset], self._split_gains)
        )
        return list(dict.fromkeys([*by_residuals[: max(1, count - 1)], *by_splits]))[:count]

    def _filled(self, subset: Subset, limits: Limits, shortlist: int | None = None) -> Subset:
        return subset.union(chain.from_iterable(self.steps(subset, limits, shortlist)))

    def _swapped(self, subset: Subset, limits: Limits, most_tried: float) -> Subset:
        """Replace one feature after another, the weakest first, until none can be bettered."""
        queue, settled = sorted(subset, key=self._split_gains.__getitem__), 0
        while settled < len(queue) and len(self.scorer.tried) < most_tried:
            rest = subset - {queue[0]}
            others = self.candidates(rest, limits, self._shortlist - 1, barred=subset)
            options = [self._filled(rest | {j}, limits, 1) for j in others]
            best = min([subset, *options], key=self.scorer.loss)
            if self.scorer.z_score(subset, best) < _LEAST_SWAP_GAIN:
                best = subset
            settled = settled + 1 if best == subset else 1
            subset, queue = best, [*queue[1:], *sorted(best - rest)]
        return subset

    def _find_pairs(self, subset: Subset) -> bool:
        """Look for interactions that a subset misses, which later steps may add as one."""
        usable = self._everything | self._included
        found = self._screen.pairs(self.scorer.predictions(subset), self._split_gains)
        pairs = (pair - self._included for pair in found if pair <= usable)
        new = [pair for pair in pairs if not pair <= subset and pair not in self._pairs]
        self._pairs += new[: self._most_pairs]
        return bool(new)

    def _grown_until_enough(self, limits: Limits, ceiling: Subset) -> Subset:
        """Go on while a step clearly helps, since with few rows a few features can beat all."""
        subset, paired = NOTHING, False
        while step := next(self.steps(subset, limits), None):
            if self._clearly_better(subset.union(step), subset):
                paired = False
            elif not paired:
                paired = True
                self._find_pairs(subset)
                continue
            elif self._as_good(subset, ceiling):
                break
            subset = subset.union(step)
        return subset

    def _pruned(self, subset: Subset, enough: Subset, ceiling: Subset) -> Subset:
        """Drop features while the rest hold up against the ``ceiling`` and what was ``enough``."""
        while subset:
            weakest = sorted(subset, key=self._split_gains.__getitem__)[: self._shortlist + 2]
            smaller = min((subset - {j} for j in weakest), key=self.scorer.loss)
            if not self._as_good(smaller, ceiling) or self._clearly_better(enough, smaller):
                break
            subset = smaller
        return subset

    def _matters(self, better: Subset, worse: Subset) -> bool:
        loss = self.scorer.loss
        return loss(worse) - loss(better) > _NEGLIGIBLE * abs(loss(NOTHING) - loss(better))

    def _as_good(self, subset: Subset, ceiling: Subset) -> bool:
        return not self._matters(ceiling, subset) or self.scorer.z_score(subset, ceiling) <= 1

    def _clearly_better(
        self, better: Subset, worse: Subset, least: float = _LEAST_STEP_GAIN
    ) -> bool:
        if not self._matters(better, worse):
            return False
        # The luckiest of m useless features gains about half of sqrt(2 log m) standard errors.
        # All features together are one candidate, and get the allowance of a handful.
        tried = 5 if better == self._everything else len(self._everything)
        if self.scorer.z_score(worse, better) > np.sqrt(2 * np.log(tried)) / 2 + least:
            return True
        # The noise of two fits can hide an effect that a direct test of the residuals shows.
        significant = self._screen.significant(self.scorer.predictions(worse))
        return any(significant[j] for j in better - worse)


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
