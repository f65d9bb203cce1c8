"""Greedy search with swaps, for the features that rebuild the most variance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from suffice.selection.search.feasible_set import Completion, FeasibleSet, Limit, first_best
from suffice.selection.search.span import (
    Blocks,
    Elimination,
    Factored,
    Formed,
    Products,
    Span,
    among,
)
from suffice.support.arrays import Array, Index

NOTHING = 1e-6
"""A feature that rebuilds less than this share of the variance adds nothing."""

_WORTH_A_SWAP = 1e-7
_MOST_SWEEPS = 30
# If both the features and features x picks exceed these, swaps are sought only in a shortlist.
_MANY_FEATURES, _LARGE_SEARCH = 1500, 200_000
_MOST_LISTS, _WORTH_A_LIST = 4, 0.03
# A search over so few dimensions x picks takes a millisecond, so it is started several times.
_SMALL_SEARCH = 2000
_MOST_STARTS = 8
_SUBSTITUTES = 3
# With fewer residual degrees of freedom, a training error says nothing about new rows.
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Freedom:
    """Each feature's degrees of freedom beyond its first, the rows, and their total variance."""

    extra: Index
    n_rows: float
    total: float

    def corrected(self, rebuilt: Any, size: int, extra: Any) -> Any:
        """Discount the variance ``rebuilt`` by ``size`` features with this ``extra`` freedom.

        The error is inflated as in generalised cross-validation, relative to as many single
        columns. A panel that could fit any rows gets no credit.
        """
        single = self.n_rows - 1 - size
        left = single - extra
        error = (self.total - rebuilt) * (single / np.maximum(left, _LEAST_FREEDOM)) ** 2
        error = np.where(left < _LEAST_FREEDOM, self.total * (1 + extra), error)
        return np.where(extra > 0, self.total - error, rebuilt)


@dataclass(frozen=True)
class SearchProblem:
    """G and H, the dimensions of each feature, the ``total`` variance, and the constraints.

    ``freedom`` is given if some features have more degrees of freedom than others.
    """

    products: Products
    blocks: Blocks
    total: float
    feasible: FeasibleSet
    freedom: Freedom | None = None

    @classmethod
    def of(cls, products: Products, owner: Index, total: Any, k: int) -> "SearchProblem":
        """Ask for any k of the features that ``owner`` assigns the dimensions to."""
        feasible = FeasibleSet(np.ones(owner.max() + 1, dtype=bool), size=k)
        return cls(products, Blocks(owner), float(total) or 1.0, feasible)

    def among(self, features: Index, products: Formed | None = None) -> "SearchProblem":
        """Restrict the problem to some features, renumbered from 0."""
        products = products or among(self.products, self.blocks.dims(features))
        blocks, feasible = self.blocks.subset(features), self.feasible.subset(features)
        freedom = self.freedom and replace(self.freedom, extra=self.freedom.extra[features])
        return SearchProblem(products, blocks, self.total, feasible, freedom)

    def span(self, chosen: Sequence[int] = ()) -> Span:
        """Start a search from these features."""
        if self.freedom is None:
            return Span(self.products, self.blocks, chosen)
        return CorrectedSpan(self.products, self.blocks, chosen, self.freedom)


@dataclass(frozen=True)
class Solution:
    """Features, most useful first, with the share of variance that each adds to those before.

    Row i of ``substitutes`` lists the best replacements for ``order[i]``, padded with -1, and
    row i of ``losses`` the share that each exchange loses.
    """

    order: Index
    gains: Array
    substitutes: Index
    losses: Array

    def renumbered(self, features: Index) -> "Solution":
        """Undo ``SearchProblem.among``."""
        substitutes = np.where(self.substitutes < 0, -1, features[self.substitutes])
        return replace(self, order=features[self.order], substitutes=substitutes)


def choose_columns(matrix: Array, k: int) -> Solution:
    """Choose the k columns that best span ``matrix`` as it is, uncentred."""
    products: Products
    if matrix.shape[1] > len(matrix):
        products = Factored.of(matrix, matrix)
    else:
        gram = matrix.T @ matrix
        products = Formed(gram, gram @ gram.T)
    owner = np.arange(matrix.shape[1])
    return choose(SearchProblem.of(products, owner, np.square(matrix).sum(), k))


def choose(problem: SearchProblem, swaps: bool = True) -> Solution:
    """Grow a panel greedily, improve it by swaps, and order it so that each prefix is useful."""
    span = _grown(problem)
    count = len(problem.blocks)
    if swaps and count > _MANY_FEATURES and count * len(span.chosen) > _LARGE_SEARCH:
        restarts = [_grown(problem, *start) for start in _other_starts(problem, span)]
        return _choose_from_shortlist(_best(problem, [span, *restarts]), problem)
    if swaps:
        span = _improve(span, problem)
        others = (_improve(_grown(problem, *s), problem) for s in _other_starts(problem, span))
        span = _best(problem, chain([span], others))
    return _solution(problem, span)


def grow(
    span: Span, problem: SearchProblem, by_cost: bool = True, first: int | None = None
) -> None:
    """Add the best admissible feature until the panel is large enough."""
    feasible = problem.feasible
    completion = Completion(feasible, span.chosen)
    free = feasible.allowed.copy()
    free[span.chosen] = False
    costs = np.maximum(feasible.costs, 1e-12) if by_cost and feasible.costs is not None else None
    while len(span.chosen) != feasible.size:
        gains = span.gains()
        wanted = free
        if feasible.size is None and span.chosen:
            # A target share is measured on the training rows, so the uncorrected gains count.
            adds = gains if feasible.share is None else span.training_gains()
            wanted = free & (adds > NOTHING * problem.total) & (not _reaches(problem, span))
            if completion.spare and not wanted.any():
                wanted = free & _still_needed(feasible, span.chosen)
        scores = np.where(wanted, gains if costs is None else gains / costs, -np.inf)
        if first is not None and wanted[first]:
            scores[first] = 2 * abs(scores.max()) + 1
        feature = completion.admit(scores)
        if feature is None and completion.spare and not feasible.within(feasible.used(span.chosen)):
            feature = completion.admit(
                np.where(np.isin(np.arange(len(free)), completion.spare), gains, -np.inf)
            )
        if feature is None:
            return
        span.add(feature)
        free[feature] = False


def shortlist(span: Span, feasible: FeasibleSet, each: int) -> Index:
    """List the chosen features, the best few replacements of each, and the best additions."""
    substitutes, _ = _substitutes(span, feasible, span.chosen, each)
    gains = np.where(feasible.allowed, span.gains(), -np.inf)
    gains[span.chosen] = -np.inf
    additions = np.argsort(-gains, kind="stable")[: max(len(span.chosen), 64)]
    return np.unique([*span.chosen, *feasible.example, *substitutes[substitutes >= 0], *additions])


def _choose_from_shortlist(span: Span, problem: SearchProblem) -> Solution:
    """Swap within a shortlist, where that is cheap. Renew the list after a large gain."""
    each = int(np.clip(_MANY_FEATURES // len(span.chosen), 2, 8))
    for rounds_left in reversed(range(_MOST_LISTS)):
        features = shortlist(span, problem.feasible, each)
        few = problem.among(features)
        start = few.span(np.searchsorted(features, span.chosen).tolist())
        improved = _improve(start, few)
        left = problem.total - span.merit + NOTHING * problem.total
        if not rounds_left or improved.merit - span.merit < _WORTH_A_LIST * left:
            break
        span = problem.span(features[improved.chosen].tolist())
    return _solution(few, improved).renumbered(features)


def _grown(problem: SearchProblem, by_cost: bool = True, first: int | None = None) -> Span:
    span = problem.span(problem.feasible.forced)
    grow(span, problem, by_cost, first)
    return span


def _best(problem: SearchProblem, spans: Iterable[Span]) -> Span:
    return reduce(lambda best, other: other if _is_better(problem, other, best) else best, spans)


def _solution(problem: SearchProblem, span: Span) -> Solution:
    order, gains = _ordered(problem, span.chosen)
    feasible = _capped_at_cost(problem.feasible, span.chosen)
    substitutes, losses = _substitutes(span, feasible, order.tolist(), _SUBSTITUTES)
    return Solution(order, gains / problem.total, substitutes, losses / problem.total)


def _other_starts(problem: SearchProblem, span: Span) -> list[tuple[bool, int | None]]:
    """Pick other ways to begin: by plain gain under a budget, and from other first features."""
    feasible = problem.feasible
    if feasible.costs is not None and not feasible.budgeted and feasible.share is None:
        return []  # Nothing says how to weigh a costlier panel against a better one.
    rankings = [True] if feasible.costs is None else [True, False]
    count = min(_MOST_STARTS, _SMALL_SEARCH // (len(problem.blocks.owner) * len(span.chosen)))
    starts: list[tuple[bool, int | None]] = [(by_cost, None) for by_cost in rankings[1:]]
    if count:
        gains = np.where(feasible.allowed, problem.span().gains(), -np.inf)
        gains[span.chosen] = -np.inf
        best = np.argsort(-np.round(gains / problem.total, 9), kind="stable")[:count]
        starts += [(c, int(j)) for j in best if np.isfinite(gains[j]) for c in rankings]
    return starts


def _is_better(problem: SearchProblem, span: Span, other: Span) -> bool:
    if _reaches(problem, span) and _reaches(problem, other):
        saving = problem.feasible.cost(other.chosen) - problem.feasible.cost(span.chosen)
        if abs(saving) > 1e-12:
            return saving > 0
    return span.merit > other.merit + _WORTH_A_SWAP * problem.total


def _reaches(problem: SearchProblem, span: Span) -> bool:
    share = problem.feasible.share
    return share is not None and span.rebuilt >= min(share, 1 - NOTHING) * problem.total


def _still_needed(feasible: FeasibleSet, chosen: Sequence[int]) -> np.ndarray:
    """Mark the features that count toward a lower bound that is not yet met."""
    return feasible.usage[feasible.used(chosen) < feasible.least].sum(axis=0) > 0


def _capped_at_cost(feasible: FeasibleSet, chosen: Sequence[int]) -> FeasibleSet:
    """With costs and no budget, swaps must keep the saving that ranking by cost has made."""
    if feasible.costs is None or feasible.budgeted:
        return feasible
    return feasible.with_limits([Limit("cost", feasible.costs, most=feasible.cost(chosen))])


def _improve(span: Span, problem: SearchProblem) -> Span:
    """Swap, then spend what the swaps have saved, or drop what they have made needless."""
    problem = replace(problem, feasible=_capped_at_cost(problem.feasible, span.chosen))
    grown, reached = list(span.chosen), _reaches(problem, span)
    _swap(span, problem)
    if reached and not _reaches(problem, span):
        span = problem.span(grown)  # Corrected gains may trade away some of the training share.
    while problem.feasible.size is None:
        before = list(span.chosen)
        if _reaches(problem, span):
            if not _drop_one(span, problem):
                return problem.span(before)
        else:
            grow(span, problem)
            if span.chosen == before:
                break
            if problem.freedom is None or not _reaches(problem, span):
                _swap(span, problem)
    return span


def _drop_one(span: Span, problem: SearchProblem) -> bool:
    """Drop the least useful feature that may go. Return whether swaps then reach the share."""
    feasible, worth = problem.feasible, {}
    for batch, losses, _ in span.exchanges([j for j in span.chosen if j not in feasible.forced]):
        for feature, loss in zip(batch, losses, strict=True):
            rest = [j for j in span.chosen if j != feature]
            if rest and (not feasible.limited or feasible.within(feasible.used(rest))):
                worth[feature] = loss / max(feasible.cost([feature]), 1e-12)
    if not worth:
        return False
    span.remove(min(worth, key=worth.__getitem__))
    _swap(span, problem)
    return _reaches(problem, span)


def _swap(span: Span, problem: SearchProblem) -> None:
    """Sweep until no exchange of one feature for another helps."""
    feasible, enough = problem.feasible, _WORTH_A_SWAP * problem.total
    for _ in range(_MOST_SWEEPS):
        # Trying all removals at once is cheap, and leaves few to be tried one by one.
        benefit: dict[int, float] = {}
        for batch, losses, gains in span.exchanges(
            [j for j in span.chosen if j not in feasible.forced]
        ):
            gains = np.where(feasible.replacements(span.chosen, batch), gains, -np.inf)
            benefit.update(zip(batch, (gains.max(axis=1) - losses).tolist(), strict=True))
        before = span.merit
        promising = (j for j in benefit if benefit[j] > enough)
        for feature in sorted(promising, key=lambda j: -round(benefit[j] / enough)):
            _, losses, gains = next(span.exchanges([feature]))
            gains = np.where(feasible.replacements(span.chosen, [feature])[0], gains[0], -np.inf)
            best = first_best(gains)
            if gains[best] > losses[0] + enough:
                span.remove(feature)
                span.add(best)
        if span.merit < before + enough:
            return


def _ordered(problem: SearchProblem, chosen: Sequence[int]) -> tuple[Index, Array]:
    """Order a panel greedily, with its forced features first."""
    features = np.sort(chosen)
    products = among(problem.products, problem.blocks.dims(features))
    unconstrained = replace(problem, feasible=FeasibleSet(problem.feasible.allowed))
    few = unconstrained.among(features, products)
    span = Elimination(products) if few.blocks.widths.max() == 1 else few.span()
    forced = np.isin(features, problem.feasible.forced)
    gains = []
    for waiting in (forced, ~forced):
        for _ in range(np.count_nonzero(waiting)):
            best = first_best(np.where(waiting, span.gains(), -np.inf))
            gains.append(max(span.add(best), 0.0))
            waiting[best] = False
    return features[span.chosen], np.array(gains)


def _substitutes(
    span: Span, feasible: FeasibleSet, order: list[int], count: int
) -> tuple[Index, Array]:
    best = np.full((len(order), count), -1, dtype=np.intp)
    losses = np.full((len(order), count), np.nan)
    row_of = {feature: row for row, feature in enumerate(order)}
    for batch, lost, added in span.training_exchanges(order):
        merit_lost, gains = span.as_merit(batch, lost, added)
        # A feature that does better only by its degrees of freedom is no substitute.
        by_chance = (added > lost[:, None]) & (gains < merit_lost[:, None])
        gains = np.where(feasible.replacements(span.chosen, batch) & ~by_chance, gains, -np.inf)
        rows, each = np.array([row_of[feature] for feature in batch]), np.arange(len(batch))
        for rank in range(count):
            top = gains.argmax(axis=1)
            found = np.isfinite(gains[each, top])
            best[rows[found], rank] = top[found]
            losses[rows[found], rank] = (lost - added[each, top])[found]
            gains[each, top] = -np.inf
    return best, losses


class CorrectedSpan(Span):
    """A ``Span`` whose ``merit``, gains and exchanges are corrected. ``rebuilt`` is not."""

    def __init__(
        self, products: Products, blocks: Blocks, chosen: Sequence[int], freedom: Freedom
    ) -> None:
        super().__init__(products, blocks, chosen)
        self._freedom = freedom

    @property
    def merit(self) -> float:
        return float(self._freedom.corrected(self.rebuilt, len(self.chosen), self._spent))

    def gains(self) -> Array:
        rebuilt, extra = self.rebuilt + self.training_gains(), self._spent + self._freedom.extra
        return self._freedom.corrected(rebuilt, len(self.chosen) + 1, extra) - self.merit

    def as_merit(self, batch: list[int], losses: Array, gains: Array) -> tuple[Array, Array]:
        freedom, size = self._freedom, len(self.chosen)
        rest, spent = self.rebuilt - losses, self._spent - freedom.extra[batch]
        without = freedom.corrected(rest, size - 1, spent)
        swapped = freedom.corrected(rest[:, None] + gains, size, spent[:, None] + freedom.extra)
        return self.merit - without, swapped - without[:, None]

    @property
    def _spent(self) -> float:
        return float(self._freedom.extra[self.chosen].sum())
