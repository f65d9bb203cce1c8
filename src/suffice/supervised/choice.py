"""Choose a procedure and a size, each judged on rows that its features were not chosen on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from suffice.data.matrices import MOST_DENSE_VALUES
from suffice.data.splits import Split
from suffice.labelled.survival import had_event
from suffice.supervised.predictor import FEW_ROWS, Trial, Tuning, is_small, try_out
from suffice.supervised.procedures import PROCEDURES, Rankings
from suffice.supervised.search.cross_validation import standard_error
from suffice.supervised.search.problem import Limits, Subset, SurvivalRows, TreeRows
from suffice.supervised.search.screening import Screen
from suffice.supervised.search.subsets import SubsetFinder
from suffice.support.arrays import Array, Index

_FOLDS, _JUDGED_ROWS, _MOST_ROWS, _QUICK_ROWS = 4, 2000, 16_000, 3000
# With no size given, the procedures are compared at this one.
_PILOT_SIZE = 8
# In standard errors: a lead that overrules the preferred procedure, one that justifies more
# features than all of them ask for, and one that shows that any feature predicts.
_LEAST_LEAD, _CLEAR_GAIN, _LEAST_SIGNAL = 0.5, 2, 2.5
# Of several sizes, the first to look good enough is partly lucky. This many standard errors allow
# for that.
_SIZE_MARGIN = 0.5
# Trees on all features show that the search may pay if they have this share of a line's error.
_CURVED_TABLE = 0.8
# With fewer telling rows, the search would only overfit, and a lead must be twice as large.
_VERY_FEW_ROWS = 100
_DETAILED, _KEPT_VALUES = 24, 2_000_000
# A target has a long tail if a hundredth of its rows hold this share of its variance.
_LONG_TAIL = 0.35
# A sparse matrix is cut to its most promising columns, but never to fewer than this.
_LEAST_DENSE_COLUMNS = 300

Subsets = tuple[Subset, ...]
"""The open features that were chosen in each split."""
Scoring = Callable[[Sequence[Split], Sequence[Index], Callable[[], Trial]], Array]
"""From splits, the features of each, and our predictor's trial of them, to each split's error."""


class Judged(NamedTuple):
    """An error, and its ``parts``, which add up to it: one for each held-out row, or each split."""

    error: float
    parts: Array


_error = attrgetter("error")


class Judge:
    """Finds the out-of-fold error of procedures, which choose afresh in each of the ``splits``.

    The error is the squared one of our predictor, unless there is a ``scoring``.
    """

    def __init__(
        self,
        rows: TreeRows,
        limits: Limits,
        splits: Sequence[Split],
        seed: int,
        scoring: Scoring | None,
        thorough: bool,
    ) -> None:
        self.rows, self.tamed, self.splits = rows, tamed(rows), splits
        self._seed, self._scoring, self._included = seed, scoring, np.flatnonzero(limits.included)
        self.everything: Subsets = (frozenset(np.flatnonzero(limits.open).tolist()),) * len(splits)
        self.nothing: Subsets = (frozenset(),) * len(splits)
        self.held = np.concatenate([held for _, held in splits])
        # A lone split has rows enough for its own choice to be kept, so it searches in full.
        self.keeps_choice = len(splits) == 1 and thorough and len(rows) >= FEW_ROWS
        self.rankings = [
            Rankings(self.tamed.take(fit), limits, seed, self.keeps_choice) for fit, _ in splits
        ]
        self.judged = cache(self._judge)
        self._trial = lru_cache(int(np.clip(_KEPT_VALUES / rows.target.size, 2, 64)))(self._try)

    def subsets(self, procedure: str, size: int | None) -> Subsets:
        """Return what a procedure chooses in each split."""
        return tuple(frozenset(each.subset(procedure, size)) for each in self.rankings)

    def trial(self, subsets: Subsets, tame: bool = False, fully: bool = False) -> Trial:
        """Predict the held-out rows' target, or its tamed form, with our own predictor."""
        return self._trial(subsets, self.tamed if tame else self.rows, fully)

    def own_errors(self, subsets: Subsets) -> Array:
        """Return each held-out row's part of that predictor's error."""
        return self.tamed.errors(self.trial(subsets, tame=True).predictions, self.held)

    def spread_by_row(self, differences: Array) -> float:
        """Return the standard error of the sum of a difference for each held-out row."""
        weights, units = (
            self.rows.weights[self.held],
            self.rows.dependence.interval_units(self.held),
        )
        return standard_error(differences, weights / weights.sum(), units)

    def spread(self, one: Judged, other: Judged) -> float:
        """Return the standard error of the difference between two errors."""
        differences = one.parts - other.parts
        if self._scoring is None:
            return self.spread_by_row(differences)
        if len(differences) == 1:  # One split gives none, so a hundredth of the error stands in.
            return 0.01 * abs(one.error) * bool(differences.any())
        return float(differences.std(ddof=1) * len(differences) ** 0.5)

    def is_behind(self, one: Judged, other: Judged, spreads: float) -> bool:
        """Whether one error exceeds another by more than this many standard errors."""
        return one.error - other.error > spreads * self.spread(one, other)

    def _features(self, subsets: Subsets) -> list[Index]:
        return [np.union1d(self._included, list(each)).astype(np.intp) for each in subsets]

    def _try(self, subsets: Subsets, rows: TreeRows, fully: bool) -> Trial:
        return try_out(rows, self.splits, self._features(subsets), self._seed, fully)

    def _judge(self, subsets: Subsets) -> Judged:
        if self._scoring is None:
            parts = self.own_errors(subsets)
        else:
            own = partial(self.trial, subsets)
            parts = self._scoring(self.splits, self._features(subsets), own) / len(self.splits)
        return Judged(float(parts.sum()), parts)


class Choice:
    """The best ``procedure`` for these rows, and the open features that it takes, in ``order``.

    With no size in ``limits``, they are the fewest whose error is ``within`` a share of that of all
    features, or of those that the budget buys. ``splits`` replaces the usual folds, and a
    ``quick`` search makes no swaps. Elimination is tried only if it ``eliminates``: it suits a
    user's boosted model, and takes longer than the other textbook procedures together.
    """

    def __init__(
        self,
        rows: TreeRows,
        limits: Limits,
        seed: int,
        within: float = 0.02,
        splits: Sequence[Split] | None = None,
        scoring: Scoring | None = None,
        quick: bool = False,
        eliminates: bool = False,
    ) -> None:
        self._rows, self._limits, self._seed = rows, limits, seed
        self._eliminates = eliminates
        thorough = not (quick or _are_very_few(rows))
        splits = splits or [_sampled(rows, s, seed) for s in rows.folds(_FOLDS, seed, _JUDGED_ROWS)]
        self._judge = judge = Judge(rows, limits, splits, seed, scoring, thorough)
        self._sizes: dict[int, Judged] = {}
        self.is_tamed = judge.tamed is not rows
        self.procedure = self._best_procedure()
        self._size = self._fewest(within) if limits.size is None else limits.size
        self.rankings = judge.rankings[0]
        if not judge.keeps_choice:
            # Knowing the size lets a procedure swap features that it took too early.
            sized = replace(limits, size=self._size) if np.ptp(limits.prices) == 0 else limits
            self.rankings = Rankings(judge.tamed, sized, seed, thorough)
        self.order = self.rankings.subset(self.procedure, self._size)
        if limits.size is None and self.procedure == "search":
            self._drop_needless()

    def ranking(self) -> list[int]:
        """List all open features, with the chosen ones first."""
        return list(dict.fromkeys([*self.order, *self.rankings.ranking(self.procedure)]))

    def tuning(self) -> Tuning | None:
        """Tune a small table's predictor on features that were chosen without the scored rows."""
        if not is_small(self._rows):
            return None
        return self._judge.trial(self._subsets(self._size), fully=True).tuning

    def errors(self) -> dict[int, float]:
        """Return the error at each size that was tried, and at some beyond, up to all features."""
        size = max([1, *(each for each in self._sizes if each < self._most)])
        while self._sizes and (size := size * (2 if size < 16 else 4)) < self._most / 2:
            self._at(size)
        return {size: found.error for size, found in sorted(self._sizes.items())}

    def curve(self) -> Array:
        """Return our predictor's out-of-fold score after 0, 1, 2, ... features, or NaN."""
        scores, size = np.full(len(self.order) + 1, np.nan), len(self.order)
        for each in {*range(0 if self._limits.included.any() else 1, min(size, _DETAILED)), size}:
            scores[each] = self._score(self._subsets(self._size if each == size else each))
        return scores

    def substitutes(self) -> dict[int, list[tuple[int, float]]]:
        """For each chosen feature, list those that could replace it, with the score then lost."""
        subset, found = frozenset(self.order), dict[int, list[tuple[int, float]]]()
        if len(subset) > 2 * _DETAILED or subset == self._judge.everything[0]:
            return found  # No one feature of so many is missed, or none is left to replace it.
        limits = replace(self._limits, size=len(subset))
        finder = SubsetFinder(self._judge.tamed, limits, self._seed, quick=True)
        for feature in self.order[:_DETAILED]:
            losses = finder.substitutes(subset, feature, limits)
            found[feature] = sorted(losses.items(), key=lambda pair: pair[1])
        return found

    def predicts(self) -> bool:
        """Whether the chosen features, or any one, clearly improve on the included ones."""
        judge = self._judge
        gains = judge.own_errors(judge.nothing) - judge.own_errors(self._subsets(self._size))
        if gains.sum() > _LEAST_SIGNAL * judge.spread_by_row(gains):
            return True
        significant = self._screen.significant(judge.trial(judge.nothing, tame=True).predictions)
        return bool((significant & self._limits.open).any())

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._judge.tamed.take(self._judge.held), np.random.default_rng(self._seed))

    @property
    def _takes_all(self) -> bool:
        return self._limits.allows(self._judge.everything[0])

    @cached_property
    def _most(self) -> int:
        """The most open features that the limits allow."""
        judge = self._judge
        return max(
            map(len, judge.everything if self._takes_all else judge.subsets(self.procedure, None))
        )

    def _subsets(self, size: int) -> Subsets:
        if self._takes_all and size >= self._most:
            return self._judge.everything
        return self._judge.subsets(self.procedure, size)

    def _at(self, size: int) -> Judged:
        self._sizes[size] = self._judge.judged(self._subsets(size))
        return self._sizes[size]

    def _score(self, subsets: Subsets) -> float:
        return self._rows.score(self._judge.trial(subsets).predictions, self._judge.held)

    def _best_procedure(self) -> str:
        """Take the first procedure, in order of preference, that no other is clearly ahead of."""
        judge, size = self._judge, self._limits.size
        if self._takes_all and size is not None:
            return PROCEDURES[0]  # There is nothing to choose.
        if self._takes_all:
            size = min(_PILOT_SIZE, (len(judge.everything[0]) + 1) // 2)
        names = [
            n for n in PROCEDURES if n != "search" and (n != "elimination" or self._eliminates)
        ]
        found = {name: judge.judged(judge.subsets(name, size)) for name in names}
        if self._search_may_pay(min(found, key=lambda name: found[name].error)):
            found["search"] = judge.judged(judge.subsets("search", size))
        self._tried = list(found)
        best = min(found.values(), key=lambda judged: judged.error)
        # Few rows favour the least greedy procedure. With many, the greediest overfits no more.
        names = list(found)[:: 1 if len(self._rows) < FEW_ROWS else -1]
        lead = _LEAST_LEAD * (2 if _are_very_few(self._rows) else 1)
        return next(name for name in names if not judge.is_behind(found[name], best, lead))

    def _search_may_pay(self, leader: str) -> bool:
        """The search takes most of the time, so a small table must show a curve or an interaction.

        A budget always gets it, since ranking by gain for cost can waste much of one.
        """
        judge, rows = self._judge, self._judge.tamed
        if self._limits.budget is not None or _are_very_few(rows):
            return self._limits.budget is not None
        if leader == "forest" or len(rows) >= FEW_ROWS or len(rows.owner) > len(rows):
            return True
        trial = judge.trial(judge.everything, tame=True)
        line, trees = (rows.errors(p, judge.held).sum() for p in (trial.of_line, trial.of_trees))
        priority = self._limits.open.astype(float)
        return trees < _CURVED_TABLE * line or bool(self._screen.pairs(trial.of_line, priority))

    def _drop_needless(self) -> None:
        """One fold's search may be late to find a pair, and so ask for a feature too many."""

        def error(features: list[int]) -> float:
            return self._judge.judged((frozenset(features),) * len(self._judge.splits)).error

        # These rows chose the last feature, so if it does not help even them, it is of no use.
        while 1 < len(self.order) <= _DETAILED and error(self.order[:-1]) <= error(self.order):
            self._size, self.order = len(self.order) - 1, self.order[:-1]
            self._at(self._size)

    def _fewest(self, within: float) -> int:
        """Double the size until it is enough and the next adds nothing clear, and then bisect."""
        judge, most, reference = self._judge, self._most, self._at(self._most)

        def is_within(judged: Judged, spreads: float) -> bool:
            margin = spreads * self._judge.spread(judged, reference)
            return judged.error + margin <= reference.error + within * abs(reference.error)

        def is_enough(size: int) -> bool:
            return is_within(self._at(size), _SIZE_MARGIN)

        size = 0 if self._limits.included.any() else 1
        low = size - 1
        while size < most:
            larger = min(max(size * (2 if size < 32 else 4), 1), most)
            if is_enough(size):
                # With few rows some features can beat all, and then they set the standard.
                further = min(max(larger, _PILOT_SIZE // 2), most)
                ahead = {self.procedure: min(self._at(larger), self._at(further), key=_error)}
                if "search" in self._tried and further < most:  # It alone finds interactions.
                    ahead.setdefault("search", judge.judged(judge.subsets("search", further)))
                leader = min(ahead, key=lambda name: ahead[name].error)
                if judge.is_behind(self._at(size), ahead[leader], _CLEAR_GAIN):
                    reference = min(reference, ahead[leader], key=_error)
                    if judge.is_behind(ahead[self.procedure], ahead[leader], _CLEAR_GAIN):
                        self.procedure, self._sizes = leader, {most: self._sizes[most]}
                if is_enough(size):
                    break
            low, size = size, larger
        size = _bisected(is_enough, low, min(size, most))
        # The procedure that was best at another size may put useless features before a needed one.
        if 0 < (fewer := size - max(1, size // 4)) < _DETAILED:
            found = {n: self._judge.judged(self._judge.subsets(n, fewer)) for n in self._tried}
            if is_within(
                found[other := min(found, key=lambda n: found[n].error)], 2 * _SIZE_MARGIN
            ):
                self.procedure, self._sizes = other, {most: self._sizes[most]}
                size = _bisected(is_enough, 0, fewer)
                self._at(size)
        return size


def _are_very_few(rows: TreeRows) -> bool:
    """What tells is the events, or the rows outside the commonest class, with as many others."""
    others = len(rows) - np.bincount(rows.codes).max() if rows.classifies else len(rows)
    if isinstance(rows, SurvivalRows):
        others = had_event(rows.truth).sum()
    return bool(min(len(rows), 2 * others) < _VERY_FEW_ROWS)


def _bisected(is_enough: Callable[[int], bool], low: int, high: int) -> int:
    """Find about the least size that is enough, given that ``high`` is and ``low`` is not."""
    while high - low > max(1, high // (8 if high < 64 else 3)):
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def tamed(rows: TreeRows) -> TreeRows:
    """Compress a long-tailed target, whose few largest values would else decide every comparison.

    Rates of rare events, which come with their exposure as the weight, stay as they are.
    """
    target, weights = rows.target, rows.weights
    is_amount = type(rows) is TreeRows and not rows.classifies
    if not is_amount or (np.ptp(weights) > 0 and np.mean(target == 0) > 0.2):
        return rows
    squares = np.sort(weights * (target - np.average(target, weights=weights)) ** 2)
    if len(rows) < 50 or squares[-max(1, len(rows) // 100) :].sum() <= _LONG_TAIL * squares.sum():
        return rows
    distances = target - np.median(target)
    return replace(rows, target=np.arcsinh(distances / np.median(abs(distances[distances != 0]))))


def promising(rows: TreeRows, limits: Limits) -> Index:
    """List all features, or of a large sparse matrix those that say most about the target alone."""
    values: Any = rows.values
    most = max(MOST_DENSE_VALUES // len(rows), _LEAST_DENSE_COLUMNS, 2 * (limits.size or 0))
    if not sparse.issparse(values) or len(limits.costs) <= most:
        return np.arange(len(limits.costs))
    weights = rows.weights / rows.weights.sum()
    centred = (rows.target - rows.prior()).reshape(len(rows), -1) * weights[:, None]
    variances = weights @ values.power(2) - (weights @ values) ** 2
    of_columns = (values.T @ centred) ** 2 @ rows.output_weights / np.maximum(variances, 1e-300)
    gains = np.where(limits.open, np.bincount(rows.owner, np.nan_to_num(of_columns)), -np.inf)
    best = np.argsort(-gains / limits.prices, kind="stable")[:most]
    return np.union1d(np.flatnonzero(limits.included), best)


def _sampled(rows: TreeRows, split: Split, seed: int) -> Split:
    """Cut each side of a large split down, keeping enough rows of a rare class."""
    rng = np.random.default_rng(seed)
    fit, held = (
        side[rows.drawn(side, most, rng)]
        for side, most in zip(split, (_MOST_ROWS, _MOST_ROWS // 3), strict=True)
    )
    return fit, held


def best_within(rows: TreeRows, limits: Limits, seed: int) -> list[int]:
    """Quickly choose the open features that predict best, as many as ``limits`` allows."""
    limits = limits.budget_as_size()
    rows = rows.sample(_QUICK_ROWS, np.random.default_rng(seed))
    limits = replace(limits, size=int(limits.open.sum()) if limits.size is None else limits.size)
    return Choice(rows, limits, seed, splits=rows.folds(3, seed, _QUICK_ROWS / 4), quick=True).order
