"""The procedures that rank features for a target: five from the textbooks, and our own search.

Each yields features lazily, the most useful for its price first, after the included ones.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import TreeSettings
from suffice.supervised.linear import Terms, with_terms
from suffice.supervised.predictor import random_trees
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.search.subsets import SubsetFinder
from suffice.support.arrays import Array, Index

#: From the least greedy, which overfits a few rows least, to the greediest.
PROCEDURES = ("univariate", "lasso", "forest", "stepwise", "elimination", "search")

_LASSO_STEP, _MOST_IDLE_STEPS = 0.1, 300
# Beyond this many features, the order of the rest is a matter of chance.
_DEEPEST, _MOST_PRUNED_TERMS = 128, 60
_FOREST_ROWS, _LEAST_TREES, _MOST_TREES = 4000, 32, 150
# The search of a small, wide table gets this many features, since more would only add luck.
_MOST_SEARCHED = 150
_ELIMINATING_TREES = TreeSettings(
    learning_rate=0.15,
    max_rounds=50,
    max_trees=400,
    max_leaves=16,
    min_leaf_rows=20,
    plain_loss=True,
)
_SHAP_ROWS = 500


class Rankings:
    """The ranking of the features of some rows by each procedure, found as far as it is read."""

    def __init__(self, rows: TreeRows, limits: Limits, seed: int, thorough: bool = False) -> None:
        self._rows, self._limits, self._seed, self._thorough = rows, limits, seed, thorough
        self._started: dict[str, Iterator[int]] = {}

    def ranking(self, procedure: str) -> Iterator[int]:
        """Yield every open feature once."""
        if procedure not in self._started:
            found = chain(getattr(self, f"_{procedure}")(), self._univariate())
            self._started[procedure] = _distinct(j for j in found if self._limits.open[j])
        self._started[procedure], again = tee(self._started[procedure])
        return again

    def subset(self, procedure: str, size: int | None = None) -> list[int]:
        """List the first features that keep to the limits, and to any smaller ``size``."""
        limits = self._limits if size is None else replace(self._limits, size=size)
        return limits.fill(self.ranking(procedure))

    def _univariate(self) -> Iterator[int]:
        """By what each explains alone, in a linear model."""
        yield from self._in_order(_LeastSquares(*self._design).gains())

    def _lasso(self) -> Iterator[int]:
        """As they enter the lasso's path, which small forward steps follow closely."""
        fit, entered, idle = _LeastSquares(*self._design), set[int](), 0
        barred = np.where(self._limits.open | self._limits.included, 0, np.inf)
        for feature in np.flatnonzero(self._limits.included).tolist():
            fit.step(feature, 1)
        while idle < _MOST_IDLE_STEPS and len(entered) < _DEEPEST:
            gains = fit.gains(fair=False) / self._limits.prices - barred
            fit.step(best := int(gains.argmax()), _LASSO_STEP)
            idle = idle + 1 if best in entered else 0
            entered.add(best)
            if not idle:
                yield best

    def _stepwise(self) -> Iterator[int]:
        """By forward least squares. For a given size, going beyond and back may do clearly better.

        That drops an early choice which later ones have made needless.
        """
        forward, size = self._forward(), self._limits.size
        if size and self._limits.budget is None:
            pool, included = (
                list(islice(forward, 2 * size + 2)),
                np.flatnonzero(self._limits.included),
            )
            yield from _LeastSquares(*self._design).pruned(pool, size, included.tolist())
            yield from pool
        yield from forward

    def _forward(self) -> Iterator[int]:
        fit, free = _LeastSquares(*self._design), self._limits.open.copy()
        for feature in np.flatnonzero(self._limits.included).tolist():
            fit.add(feature)
        for _ in range(min(free.sum(), _DEEPEST)):
            if fit.rank >= len(self._rows) / 2:
                return
            best = int(np.where(free, fit.gains() / self._limits.prices, -np.inf).argmax())
            yield best
            free[best] = False
            fit.add(best)

    def _forest(self) -> Iterator[int]:
        """By their importance in extremely randomised trees."""
        rows, terms, design = self._design
        usable = (self._limits.open | self._limits.included)[owner := rows.owner[terms.source]]
        if not (width := int(usable.sum())):
            return
        drawn = np.random.default_rng(self._seed).permutation(len(rows))[:_FOREST_ROWS]
        tried = max(int(np.ceil(width**0.5)), min(width // 2, 100) * (not rows.classifies))
        count = int(max(_LEAST_TREES, min(width, _MOST_TREES, 40 * _FOREST_ROWS / len(drawn))))
        shape = {"max_features": tried, "min_samples_leaf": max(2, len(drawn) // 800)}
        trees = random_trees(rows.take(drawn), design[drawn][:, usable], count, self._seed, **shape)
        importances = sum(tree.tree_.compute_feature_importances() for tree in trees)
        yield from self._in_order(np.bincount(owner[usable], importances, len(self._limits.costs)))

    def _elimination(self) -> Iterator[int]:
        """By how long they last, as boosted trees drop those with the least SHAP values."""
        rows, limits = (
            self._rows.sample(_FOREST_ROWS, np.random.default_rng(self._seed)),
            self._limits,
        )
        included, split = np.flatnonzero(limits.included), (np.arange(len(rows)), np.arange(0))
        left = np.array(list(islice(self.ranking("forest"), 2 * _MOST_SEARCHED)))
        dropped: list[int] = []
        while len(left) > 1:
            features = np.r_[included, left]
            fit = rows.boost(features, split, _ELIMINATING_TREES, self._seed)
            values = fit.mean_shap_values(rows.values[:_SHAP_ROWS, rows.columns(features)])
            order = np.argsort(-(rows.by_feature(features, values) / limits.prices)[left])
            kept = len(left) - max(1, len(left) // 6)
            left, dropped = left[order[:kept]], [*left[order[kept:]].tolist(), *dropped]
        yield from [*left.tolist(), *dropped]

    def _search(self) -> Iterator[int]:
        """By cross-validated trees, with swaps and pairs."""
        kept, limits = np.arange(len(self._limits.costs)), self._limits
        if (limits.size or 0) > _DEEPEST:  # Swaps among so many would take long, and tell nothing.
            limits = replace(limits, size=None)
        most = max(_MOST_SEARCHED, 2 * (limits.size or 0), len(self._rows))
        if limits.open.sum() > most:
            promising = list(islice(self.ranking("forest"), most))
            kept = np.union1d(np.flatnonzero(limits.included), promising)
        rows, limits = self._rows.narrowed(kept), limits.narrowed(kept)
        finder = SubsetFinder(rows, limits, self._seed, quick=not self._thorough)
        yield from (int(kept[j]) for j in finder.path(limits))

    @cached_property
    def _design(self) -> tuple[TreeRows, Terms, Array]:
        return with_terms(self._rows)

    def _in_order(self, gains: NDArray[Any]) -> list[int]:
        return np.argsort(-gains / self._limits.prices, kind="stable").tolist()


class _LeastSquares:
    """A linear fit that grows a feature at a time. It keeps products of the terms, and no rows."""

    def __init__(self, rows: TreeRows, terms: Terms, design: Array) -> None:
        roots = np.sqrt(rows.weights / rows.weights.mean())[:, None]
        target = (rows.target - rows.prior()).reshape(len(rows), -1) * np.sqrt(rows.output_weights)
        self._design = roots * design if np.ptp(roots) else design
        self._owner, self._count = rows.owner[terms.source], rows.owner.max() + 1
        self._products = self._design.T @ (roots * target)
        self._squares = np.einsum("ij,ij->j", self._design, self._design)
        self._floor, self._error = 1e-9 * self._squares + 1e-300, ((roots * target) ** 2).sum()
        # The marks of a column's categories overlap once they are centred. This undoes that.
        several = np.bincount(terms.source[terms.level >= 0], minlength=len(rows.owner)) > 1
        self._freedom = np.where(several[terms.source] & (terms.level >= 0), 1 - terms.centre, 1)
        self._basis, self._columns = np.empty((0, len(self._owner))), dict[int, Any]()

    @property
    def rank(self) -> int:
        """The number of independent terms that were added."""
        return len(self._basis)

    def gains(self, fair: bool = True) -> Array:
        """Return how far each feature would lower the squared error.

        A feature of several terms gains more by chance. That is taken off if ``fair``, and else
        the gain is divided by the root of their number, as in the group lasso.
        """
        live = self._freedom * (self._squares > self._floor)
        explained = np.einsum("ij,ij->i", self._products, self._products)
        of_terms = live * explained / np.maximum(self._squares, self._floor)
        gains, freedom = (np.bincount(self._owner, each, self._count) for each in (of_terms, live))
        noise = max(self._error, 0) / max(len(self._design) - self.rank, 1)
        excess = gains - np.maximum(freedom - 1, 0) * noise
        return excess if fair else np.maximum(excess, 0) / np.sqrt(np.maximum(freedom, 1))

    def step(self, feature: int, share: float) -> None:
        """Move the fit along one feature, by a share of its own least-squares step."""
        terms, products = self._gram(feature)
        rate = share * self._freedom[terms] / np.maximum(self._squares, self._floor)[terms]
        self._products -= products @ (rate[:, None] * self._products[terms])

    def add(self, feature: int) -> None:
        """Fit a feature fully, and leave only what is new in all the other terms."""
        terms, products = self._gram(feature)
        products = products - self._basis.T @ self._basis[:, terms]
        squares, axes = np.linalg.eigh(products[terms])
        kept = squares > self._floor[terms].max(initial=0)
        axes = axes[:, kept] / np.sqrt(squares[kept])
        basis, fitted = (products @ axes).T, axes.T @ self._products[terms]
        self._products -= basis.T @ fitted
        self._squares = self._squares - (basis**2).sum(axis=0)
        self._error -= (fitted**2).sum()
        self._basis = np.r_[self._basis, basis]

    def pruned(self, pool: list[int], size: int, included: list[int]) -> list[int]:
        """Cut ``pool`` to ``size`` by backward elimination, or to its first if they do as well."""
        terms = np.flatnonzero(np.isin(self._owner, pool + included))
        if len(pool) <= size or not 0 < len(terms) <= min(
            _MOST_PRUNED_TERMS, len(self._design) / 4
        ):
            return pool[:size]
        owner, products = self._owner[terms], self._products[terms]
        gram = self._design[:, terms].T @ self._design[:, terms] + np.diag(self._floor[terms])

        def explained(features: list[int]) -> float:
            kept = np.isin(owner, features + included)
            return np.vdot(np.linalg.solve(gram[kept][:, kept], products[kept]), products[kept])

        kept = pool
        while len(kept) > size:
            kept = max((kept[:i] + kept[i + 1 :] for i in range(len(kept))), key=explained)
        noise = (self._error - explained(pool)) / (len(self._design) - len(terms))
        # The luckiest of m useless features explains about 2 log m times the noise.
        is_clear = explained(kept) - explained(pool[:size]) > 4 * np.log(self._count) * noise
        return kept if is_clear else pool[:size]

    def _gram(self, feature: int) -> tuple[Index, Array]:
        if feature not in self._columns:
            terms = np.flatnonzero(self._owner == feature)
            self._columns[feature] = terms, self._design.T @ self._design[:, terms]
        return self._columns[feature]


def _distinct(features: Iterable[int]) -> Iterator[int]:
    seen: set[int] = set()
    for feature in features:
        if feature not in seen:
            seen.add(feature)
            yield feature
