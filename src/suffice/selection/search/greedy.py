"""Greedy search with swaps, for the features that rebuild the most variance under some rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain

import numpy as np

from suffice.selection.search.products import Factored, Formed, Products, among
from suffice.selection.search.rules import Completion, Limit, Rules, first_best
from suffice.selection.search.span import Blocks, Elimination, Span
from suffice.support.arrays import Array, Index

NOTHING = 1e-6
"""A feature that rebuilds less than this share of the variance adds nothing."""

_WORTH_A_SWAP = 1e-7
_MOST_SWEEPS = 30
# Beyond so many features, and features x picks, swaps are sought among the most promising.
_MANY_FEATURES, _LARGE_SEARCH = 1500, 200_000
_MOST_LISTS, _WORTH_A_LIST = 4, 0.03
# A search over so few dimensions x picks takes a millisecond, so it is started several times.
_SMALL_SEARCH = 2000
_MOST_STARTS = 8
_SUBSTITUTES = 3


@dataclass(frozen=True)
class SearchProblem:
    """Features that own dimensions of G and H, the ``total`` variance to rebuild, and rules."""

    products: Products
    blocks: Blocks
    total: float
    rules: Rules

    def among(self, features: Index, products: Formed | None = None) -> "SearchProblem":
        """Restrict the problem to some features, renumbered from 0."""
        products = products or among(self.products, self.blocks.dims(features))
        return SearchProblem(
            products, self.blocks.subset(features), self.total, self.rules.subset(features)
        )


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


def choose_columns(matrix: Array, k: int, owner: Index | None = None) -> Solution:
    """Choose k columns, or k features of ``owner``, that span ``matrix`` as it is, uncentred."""
    blocks = Blocks(np.arange(matrix.shape[1]) if owner is None else owner)
    products: Products
    if matrix.shape[1] > len(matrix):
        products = Factored.of(matrix, matrix)
    else:
        gram = matrix.T @ matrix
        products = Formed(gram, gram @ gram.T)
    rules = Rules(np.ones(len(blocks), dtype=bool), size=k)
    return choose(SearchProblem(products, blocks, float(np.square(matrix).sum()) or 1.0, rules))


def choose(problem: SearchProblem, swaps: bool = True) -> Solution:
    """Grow a panel greedily, improve it by swaps, and order it so that each prefix is useful."""
    span = _grown(problem)
    count = len(problem.blocks)
    if swaps and count > _MANY_FEATURES and count * len(span.chosen) > _LARGE_SEARCH:
        rivals = [_grown(problem, *start) for start in _other_starts(problem, span)]
        return _choose_among_few(_best(problem, [span, *rivals]), problem)
    if swaps:
        span = _improve(span, problem)
        others = (_improve(_grown(problem, *s), problem) for s in _other_starts(problem, span))
        span = _best(problem, chain([span], others))
    return _report(problem, span)


def grow(
    span: Span, problem: SearchProblem, by_cost: bool = True, first: int | None = None
) -> None:
    """Add the best admissible feature until the panel is large enough."""
    rules = problem.rules
    completion = Completion(rules, span.chosen)
    free = rules.allowed.copy()
    free[span.chosen] = False
    costs = np.maximum(rules.costs, 1e-12) if by_cost and rules.costs is not None else None
    while len(span.chosen) != rules.size:
        gains = span.gains()
        wanted = free
        if rules.size is None and span.chosen:
            wanted = free & (gains > NOTHING * problem.total) & (not _reaches(problem, span))
            if completion.spare and not wanted.any():
                wanted = free & _still_needed(rules, span.chosen)
        scores = np.where(wanted, gains if costs is None else gains / costs, -np.inf)
        if first is not None and wanted[first]:
            scores[first] = 2 * abs(scores.max()) + 1
        feature = completion.admit(scores)
        if feature is None and completion.spare and not rules.within(rules.used(span.chosen)):
            feature = completion.admit(
                np.where(np.isin(np.arange(len(free)), completion.spare), gains, -np.inf)
            )
        if feature is None:
            return
        span.add(feature)
        free[feature] = False


def shortlist(span: Span, rules: Rules, each: int) -> Index:
    """List the chosen features, the best few replacements of each, and the best additions."""
    substitutes, _ = _substitutes(span, rules, span.chosen, each)
    gains = np.where(rules.allowed, span.gains(), -np.inf)
    gains[span.chosen] = -np.inf
    additions = np.argsort(-gains, kind="stable")[: max(len(span.chosen), 64)]
    listed: list[Sequence[int] | Index] = [
        span.chosen,
        list(rules.example),
        substitutes[substitutes >= 0],
        additions,
    ]
    return np.unique(np.concatenate(listed).astype(np.intp))


def _choose_among_few(span: Span, problem: SearchProblem) -> Solution:
    """Improve a panel within a shortlist, where a swap is cheap. List again if much is gained."""
    each = int(np.clip(_MANY_FEATURES // len(span.chosen), 2, 8))
    for rounds_left in reversed(range(_MOST_LISTS)):
        features = shortlist(span, problem.rules, each)
        few = problem.among(features)
        start = Span(few.products, few.blocks, np.searchsorted(features, span.chosen).tolist())
        improved = _improve(start, few)
        left = problem.total - span.rebuilt + NOTHING * problem.total
        if not rounds_left or improved.rebuilt - span.rebuilt < _WORTH_A_LIST * left:
            break
        span = Span(problem.products, problem.blocks, features[improved.chosen].tolist())
    return _report(few, improved).renumbered(features)


def _grown(problem: SearchProblem, by_cost: bool = True, first: int | None = None) -> Span:
    span = Span(problem.products, problem.blocks, problem.rules.forced)
    grow(span, problem, by_cost, first)
    return span


def _best(problem: SearchProblem, spans: Iterable[Span]) -> Span:
    return reduce(lambda best, other: other if _is_better(problem, other, best) else best, spans)


def _report(problem: SearchProblem, span: Span) -> Solution:
    order, gains = _ordered(problem, span.chosen)
    rules = _no_dearer(problem.rules, span.chosen)
    substitutes, losses = _substitutes(span, rules, order.tolist(), _SUBSTITUTES)
    return Solution(order, gains / problem.total, substitutes, losses / problem.total)


def _other_starts(problem: SearchProblem, span: Span) -> list[tuple[bool, int | None]]:
    """Pick other ways to begin: by plain gain under a budget, and from other first features."""
    rules = problem.rules
    if rules.costs is not None and not rules.budgeted and rules.share is None:
        return []  # Nothing says how to weigh a dearer panel against a better one.
    rankings = [True] if rules.costs is None else [True, False]
    count = min(_MOST_STARTS, _SMALL_SEARCH // (len(problem.blocks.owner) * len(span.chosen)))
    starts: list[tuple[bool, int | None]] = [(by_cost, None) for by_cost in rankings[1:]]
    if count:
        gains = np.where(rules.allowed, Span(problem.products, problem.blocks).gains(), -np.inf)
        gains[span.chosen] = -np.inf
        best = np.argsort(-np.round(gains / problem.total, 9), kind="stable")[:count]
        starts += [(c, int(j)) for j in best if np.isfinite(gains[j]) for c in rankings]
    return starts


def _is_better(problem: SearchProblem, span: Span, other: Span) -> bool:
    if _reaches(problem, span) and _reaches(problem, other):
        saving = problem.rules.cost(other.chosen) - problem.rules.cost(span.chosen)
        if abs(saving) > 1e-12:
            return saving > 0
    return span.rebuilt > other.rebuilt + _WORTH_A_SWAP * problem.total


def _reaches(problem: SearchProblem, span: Span) -> bool:
    share = problem.rules.share
    return share is not None and span.rebuilt >= min(share, 1 - NOTHING) * problem.total


def _still_needed(rules: Rules, chosen: Sequence[int]) -> np.ndarray:
    """Mark the features that count toward a least that is not yet met."""
    return rules.usage[rules.used(chosen) < rules.least].sum(axis=0) > 0


def _no_dearer(rules: Rules, chosen: Sequence[int]) -> Rules:
    """With costs and no budget, swaps must keep the saving that ranking by cost has made."""
    if rules.costs is None or rules.budgeted:
        return rules
    return rules.with_limits([Limit("cost", rules.costs, most=rules.cost(chosen))])


def _improve(span: Span, problem: SearchProblem) -> Span:
    """Swap, then spend what the swaps have saved, or shed what they have made needless."""
    problem = replace(problem, rules=_no_dearer(problem.rules, span.chosen))
    _swap(span, problem)
    while problem.rules.size is None:
        before = list(span.chosen)
        if _reaches(problem, span):
            if not _shed(span, problem):
                return Span(problem.products, problem.blocks, before)
        else:
            grow(span, problem)
            if span.chosen == before:
                break
            _swap(span, problem)
    return span


def _shed(span: Span, problem: SearchProblem) -> bool:
    """Drop the least useful feature that may go. Return whether swaps then reach the share."""
    rules, worth = problem.rules, {}
    for batch, losses, _ in span.exchanges([j for j in span.chosen if j not in rules.forced]):
        for feature, loss in zip(batch, losses, strict=True):
            rest = [j for j in span.chosen if j != feature]
            if rest and (not rules.limited or rules.within(rules.used(rest))):
                worth[feature] = loss / max(rules.cost([feature]), 1e-12)
    if not worth:
        return False
    span.remove(min(worth, key=worth.__getitem__))
    _swap(span, problem)
    return _reaches(problem, span)


def _swap(span: Span, problem: SearchProblem) -> None:
    """Sweep until no exchange of one feature for another helps."""
    rules, enough = problem.rules, _WORTH_A_SWAP * problem.total
    for _ in range(_MOST_SWEEPS):
        # Trying all removals at once is cheap, and leaves few to be tried one by one.
        promise: dict[int, float] = {}
        for batch, losses, gains in span.exchanges(
            [j for j in span.chosen if j not in rules.forced]
        ):
            gains = np.where(rules.replacements(span.chosen, batch), gains, -np.inf)
            promise.update(zip(batch, (gains.max(axis=1) - losses).tolist(), strict=True))
        before = span.rebuilt
        hopeful = (j for j in promise if promise[j] > enough)
        for feature in sorted(hopeful, key=lambda j: -round(promise[j] / enough)):
            _, losses, gains = next(span.exchanges([feature]))
            gains = np.where(rules.replacements(span.chosen, [feature])[0], gains[0], -np.inf)
            best = first_best(gains)
            if gains[best] > losses[0] + enough:
                span.remove(feature)
                span.add(best)
        if span.rebuilt < before + enough:
            return


def _ordered(problem: SearchProblem, chosen: Sequence[int]) -> tuple[Index, Array]:
    """Order a panel greedily, with its forced features first."""
    features = np.sort(chosen)
    products = among(problem.products, problem.blocks.dims(features))
    blocks = problem.blocks.subset(features)
    span = Elimination(products) if blocks.widths.max() == 1 else Span(products, blocks)
    forced = np.isin(features, problem.rules.forced)
    gains = []
    for waiting in (forced, ~forced):
        for _ in range(np.count_nonzero(waiting)):
            best = first_best(np.where(waiting, span.gains(), -np.inf))
            gains.append(max(span.add(best), 0.0))
            waiting[best] = False
    return features[span.chosen], np.array(gains)


def _substitutes(span: Span, rules: Rules, order: list[int], count: int) -> tuple[Index, Array]:
    best = np.full((len(order), count), -1, dtype=np.intp)
    losses = np.full((len(order), count), np.nan)
    row_of = {feature: row for row, feature in enumerate(order)}
    for batch, lost, gains in span.exchanges(order):
        gains = np.where(rules.replacements(span.chosen, batch), gains, -np.inf)
        rows, each = np.array([row_of[feature] for feature in batch]), np.arange(len(batch))
        for rank in range(count):
            top = gains.argmax(axis=1)
            found = np.isfinite(gains[each, top])
            best[rows[found], rank] = top[found]
            losses[rows[found], rank] = (lost - gains[each, top])[found]
            gains[each, top] = -np.inf
    return best, losses
