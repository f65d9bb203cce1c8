"""Find the subset of features that best predicts a target.

No one rule is best on every table, so several propose subsets and cross-validation decides.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from suffice.boosting.fitting import TreeSettings
from suffice.supervised.search.cross_validation import FINE, ROUGH, USUAL, SubsetScorer
from suffice.supervised.search.problem import Limits, Subset, TreeRows
from suffice.supervised.search.screening import Screen
from suffice.support.arrays import Array

NOTHING: Subset = frozenset()

_GAIN_TREES = TreeSettings(learning_rate=0.2, max_trees=150, patience=5, max_leaves=16, max_bins=63)
# Beyond this size one feature changes too little to measure, so a step adds several.
_MOST_SINGLE_STEPS = 12
_FINALISTS, _ROWS_TO_SWAP = 4, 3000
# Smaller gains, in standard errors, would keep the swaps chasing noise.
_LEAST_SWAP_GAIN = 0.7
# The gain beyond luck, in standard errors, that shows a step to be worth taking.
_LEAST_STEP_GAIN = 0.75
# Later features each add too little to measure, and scoring them all would take long.
_LONGEST_PATH, _MOST_IDLE_STEPS = 32, 3
_SUBSTITUTES = 3


def split_gains(rows: TreeRows, seed: int, usable: Iterable[int] | None = None) -> Array:
    """Return each feature's gain in boosted trees on all the features, or on the usable ones."""
    rows = rows.sample(FINE.rows, np.random.default_rng(seed))
    usable = np.unique(rows.owner) if usable is None else usable
    gains = [
        each.boost(usable, each.folds(5, seed)[0], _GAIN_TREES, seed).gains()
        for each in rows.each_target()
    ]
    if len(gains) > 1:
        gains = [each / (each.sum() or 1) for each in gains]
    return rows.by_feature(usable, np.sum(gains, axis=0))


class SubsetFinder:
    """The moves of the search, which share one cache of scored subsets."""

    def __init__(self, rows: TreeRows, limits: Limits, seed: int, quick: bool = False) -> None:
        self._rows, self._seed, self._quick = rows, seed, quick
        self._included = frozenset(np.flatnonzero(limits.included).tolist())
        self._everything = frozenset(np.flatnonzero(limits.open).tolist())
        self._shortlist, self._most_pairs, self._swaps = (3, 2, 10) if quick else (4, 4, 100)
        self.scorer = SubsetScorer(rows, self._included, ROUGH if quick else USUAL, seed)
        sample = self.scorer.rows
        self._screen = Screen(sample, np.random.default_rng(seed))
        self._residual_gains: dict[Subset, Array] = {}
        self._split_gains = split_gains(sample, seed, self._everything | self._included)
        self._pairs: list[Subset] = []

    def best(self, limits: Limits) -> Subset:
        """Improve several starts by swaps, and choose among the best on fresh folds."""
        loss = self.scorer.loss
        by_gain = frozenset(limits.best_by(self._split_gains))
        starts = [by_gain, self._filled(NOTHING, limits, 1), self._filled(NOTHING, limits)]
        if starts[-1] == self._everything:
            return self._everything
        if np.ptp(limits.prices[limits.open]) > 0:
            # Gain for cost passes over a dear feature that is worth the whole budget.
            alone = replace(limits, open=limits.addable(NOTHING), size=1, budget=None)
            starts.append(self._filled(self._filled(NOTHING, alone), limits))
        if self._find_pairs(starts[-1]):
            starts.append(self._filled(NOTHING, limits))
        starts = sorted(dict.fromkeys(starts), key=loss)
        # A large subset gains less from one swap, and on many rows the starts seldom err.
        share = min(1, 10 / max(len(starts[0]), 1)) * min(1, _ROWS_TO_SWAP / len(self.scorer.rows))
        most = len(self.scorer.tried) + self._swaps * share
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

    def path(self, limits: Limits) -> Iterator[int]:
        """Yield every open feature, the most useful first.

        The best subset within a budget leads, and so does that of a size unless the search is
        quick. Else features come a step at a time, and a step with no clear gain prompts a look for
        pairs.
        """
        subset, idle = NOTHING, 0
        if limits.budget is not None or not (limits.size is None or self._quick):
            members = np.isin(np.arange(len(limits.costs)), list(subset := self.best(limits)))
            within = replace(limits, open=members, size=len(subset), budget=None)
            yield from chain.from_iterable(self.steps(NOTHING, within, 1 if self._quick else None))
        while (
            idle < _MOST_IDLE_STEPS
            and len(subset) < _LONGEST_PATH
            and (step := next(self.steps(subset, limits), None))
        ):
            if not self._clearly_better(subset.union(step), subset) and self._find_pairs(subset):
                step = next(self.steps(subset, limits))
            gains = self.scorer.loss(subset.union(step)) < self.scorer.loss(subset)
            subset, idle = subset.union(step), 0 if gains else idle + 1
            yield from step
        by_gain = np.argsort(-self._split_gains / limits.prices, kind="stable").tolist()
        yield from (j for j in by_gain if j in self._everything - subset)

    def substitutes(self, subset: Subset, feature: int, limits: Limits) -> dict[int, float]:
        """Find the features that win back most of a clear loss without this one, and their loss."""
        loss, rest = self.scorer.loss, subset - {feature}
        if self.scorer.z_score(rest, subset) < 2:
            return {}
        others = self.candidates(rest, limits, _SUBSTITUTES, barred=subset)
        close = [j for j in others if loss(rest | {j}) < (loss(rest) + loss(subset)) / 2]
        return {j: self.scorer.score(subset) - self.scorer.score(rest | {j}) for j in close}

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

    def _clearly_better(self, better: Subset, worse: Subset) -> bool:
        # The luckiest of m useless features gains about half of sqrt(2 log m) standard errors.
        luck = np.sqrt(2 * np.log(len(self._everything))) / 2
        return bool(self.scorer.z_score(worse, better) > luck + _LEAST_STEP_GAIN)
