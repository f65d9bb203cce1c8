"""What the search is given: rows with a target, and the limits on a subset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import Boosted, TreeSettings, boost
from suffice.data.constraints import Constraints
from suffice.data.matrices import dense
from suffice.data.splits import Dependence, Split
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Rows, strata_of
from suffice.labelled.scores import scorer
from suffice.labelled.several_targets import SeveralTargets
from suffice.labelled.spaces.space import Space
from suffice.labelled.spaces.table import ColumnSpace
from suffice.labelled.survival import concordance
from suffice.labelled.target import Outcome
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError

Subset = frozenset[int]
"""The features that were chosen. The included ones are implied."""


# A class with fewer rows than this counts as if it had so many, since its error is mostly noise.
_LEAST_CLASS_ROWS = 25
# A class is rare if it has less than this part of an equal share of the rows.
_RARE = 0.3
_MOST_BOOSTED_CLASSES = 3


@dataclass(frozen=True, eq=False)
class TreeRows:
    """A table's rows as boosted trees take them.

    Attributes
    ----------
    values : (rows, columns), with NaN for gaps. A sparse matrix must first be ``narrowed``.
    owner : the feature of each column, from 0 up.
    categorical : which columns hold codes from 0 up.
    target : numbers, (rows,), or class probabilities, (rows, classes), which may be soft.
    weights : how much each row counts.
    dependence : which rows belong together, in every split.
    balanced : whether the errors of a rare class count for more.
    """

    values: NDArray[np.floating]
    owner: Index
    categorical: NDArray[np.bool_]
    target: Array
    weights: Array
    dependence: Dependence
    balanced: bool = False

    _by_row: ClassVar[tuple[str, ...]] = ("values", "target", "weights", "dependence")

    @classmethod
    def of(
        cls, rows: Rows, space: Space, outcome: Outcome, dependence: Dependence | None = None
    ) -> "TreeRows":
        """Give a table's rows the form that trees are fitted on."""
        assert isinstance(space, ColumnSpace)
        target = rows.codes if outcome.is_regression else rows.labels.astype(np.float64)
        dependence = dependence or Dependence(len(rows))
        return cls(rows.values, space.owner, space.categorical, target, rows.weights, dependence)

    @staticmethod
    def of_dataset(data: Dataset) -> "TreeRows":
        """Convert all the rows of a data set, whatever its target."""
        rows = TreeRows.of(data.rows, data.space, data.outcome, data.dependence)
        if (target := data.target).task in ("classification", "regression"):
            return rows
        codes = data.rows.codes
        parts: dict[str, Any] = vars(rows) | {"truth": codes}
        parts["target"] = target.outputs(codes, rows.weights)
        if not isinstance(target, SeveralTargets):
            return SurvivalRows(**parts)
        known = ~np.isnan(parts["target"])
        counts = known / np.maximum(np.average(known, 0, rows.weights), 1e-300)
        parts["target"] = np.nan_to_num(parts["target"]) * counts
        return JointRows(**parts, counts=counts, targets=target)

    @property
    def classifies(self) -> bool:
        """Whether the target is the probabilities of one set of classes."""
        return self.target.ndim == 2

    @property
    def suits_boosting(self) -> bool:
        """Boosting grows a tree for each class, where one randomised tree serves them all."""
        return self.target.shape[1:] <= (_MOST_BOOSTED_CLASSES,)

    def each_target(self) -> list["TreeRows"]:
        """Return the rows of each single target."""
        return [self]

    def score(self, predictions: Array, rows: Index) -> float:
        """Score the predictions of some rows in the target's usual measure."""
        return scorer(predictions, self.codes[rows])(self.weights[rows])

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Index) -> "TreeRows":
        """Keep the rows at these positions."""
        return replace(self, **{name: getattr(self, name)[rows] for name in self._by_row})

    def columns(self, features: Iterable[int]) -> Index:
        """Find the columns of these features."""
        return np.flatnonzero(np.isin(self.owner, list(features)))

    def narrowed(self, features: Iterable[int]) -> "TreeRows":
        """Keep the columns of these features, as a dense array, and number the features anew."""
        columns = self.columns(features)
        values = self.values if len(columns) == len(self.owner) else self.values[:, columns]
        owner = np.unique(self.owner[columns], return_inverse=True)[1]
        return replace(
            self, values=dense(values), owner=owner, categorical=self.categorical[columns]
        )

    @cached_property
    def output_weights(self) -> Array:
        """How much each class's squared error counts: 1, or if ``balanced``, more for a rare one.

        The one marker of a rare class would otherwise change the error too little to be kept.
        """
        if not (self.balanced and self.classifies) or self.target.shape[1] == 2:
            return np.ones(self.target.shape[1:] or 1)
        shares = np.maximum(self.prior()[0], _LEAST_CLASS_ROWS / len(self))
        return np.maximum(1, _RARE / len(shares) / shares)

    def errors(self, predictions: Array, rows: Index) -> Array:
        """Return these rows' weighted parts of the mean squared error, or of the Brier score."""
        residuals, weights = (self.target[rows] - predictions), self.weights[rows]
        return residuals.reshape(len(rows), -1) ** 2 @ self.output_weights * weights / weights.sum()

    def by_feature(self, features: Iterable[int], gains: Array) -> Array:
        """Add up the ``gains`` of these features' columns, for each of all features."""
        totals = np.zeros(self.owner.max() + 1)
        np.add.at(totals, self.owner[self.columns(features)], gains)
        return totals

    @property
    def codes(self) -> NDArray[Any]:
        """Each row's likeliest class, or its numbers."""
        return self.target.argmax(axis=1) if self.classifies else self.target

    @property
    def strata(self) -> Index:
        """The class, or the band of the target, by which splits are stratified."""
        return strata_of(self.codes.reshape(len(self), -1)[:, 0], not self.classifies)

    def prior(self) -> Array:
        """Return the prediction from no features, for each row."""
        return np.broadcast_to(np.average(self.target, 0, self.weights), self.target.shape)

    def folds(self, count: int, seed: int, enough: float = np.inf) -> list[Split]:
        """Make stratified folds, but only as many as it takes to hold out ``enough`` rows."""
        splits = self.dependence.folds(count, seed, self.strata)
        return splits[: np.searchsorted(np.cumsum([len(held) for _, held in splits]), enough) + 1]

    def boost(
        self, features: Iterable[int], split: Split, settings: TreeSettings, seed: int
    ) -> Boosted:
        """Fit trees on some features. The held-out rows of the split decide when to stop."""
        fit, held = split
        if len(used := np.r_[fit, held]) < len(self):
            within = np.arange(len(fit)), np.arange(len(fit), len(used))
            return self.take(used).boost(features, within, settings, seed)
        columns = self.columns(features)
        return boost(
            self.values if len(columns) == len(self.owner) else self.values[:, columns],
            self.target,
            categorical=self.categorical[columns],
            weights=self.weights,
            validation=held,
            settings=settings,
            seed=seed,
        )

    def sample(self, most: int, rng: np.random.Generator) -> "TreeRows":
        """Draw about ``most`` rows, with more than its share of a class that would be scarce."""
        return self if len(self) <= most else self.take(self.drawn(np.arange(len(self)), most, rng))

    def drawn(self, among: Index, most: int, rng: np.random.Generator) -> Index:
        """Return the places of such a sample ``among`` some rows."""
        counts = np.bincount(strata := self.strata[among])
        least = most / (8 * len(counts)) if self.classifies else 0
        chance = np.maximum(most / len(among), least / np.maximum(counts, 1))
        return np.flatnonzero(rng.random(len(among)) < chance[strata])


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalRows(TreeRows):
    """Rows whose ``target`` is the rank scores of their signed times, which are the ``truth``."""

    truth: Array

    _by_row = (*TreeRows._by_row, "truth")

    def score(self, predictions: Array, rows: Index) -> float:
        return concordance(predictions, self.truth[rows])(self.weights[rows])


@dataclass(frozen=True, eq=False, kw_only=True)
class JointRows(TreeRows):
    """Rows with several ``targets``, whose codes are the ``truth``.

    ``target`` has them side by side, each with a variance of 1. A gap is 0 there, and the other
    rows are multiplied by ``counts`` to make up for that, so that least squares keeps its aim.
    """

    truth: Array
    counts: Array
    targets: SeveralTargets

    _by_row = (*TreeRows._by_row, "truth", "counts")

    @property
    def classifies(self) -> bool:
        return False

    @property
    def suits_boosting(self) -> bool:
        return False

    def each_target(self) -> list[TreeRows]:
        found = []
        for part, codes in zip(self.targets.parts, self.truth.T, strict=True):
            target = part.outputs(codes, self.weights)
            rows = TreeRows(
                self.values, self.owner, self.categorical, target, self.weights, self.dependence
            )
            known = ~np.isnan(codes)
            found.append(rows if known.all() else rows.take(np.flatnonzero(known)))
        return found

    def errors(self, predictions: Array, rows: Index) -> Array:
        counts, weights = self.counts[rows], self.weights[rows]
        squares = (self.target[rows] - counts * predictions) ** 2 / np.maximum(counts, 1e-300)
        return squares.sum(axis=1) * weights / weights.sum() / len(self.targets.parts)

    def score(self, predictions: Array, rows: Index) -> float:
        """Return the share of the targets' variance that is predicted."""
        return 1 - self.errors(predictions, rows).sum() / self.errors(0 * predictions, rows).sum()


@dataclass(frozen=True, eq=False)
class Limits:
    """A subset has at most ``size`` of the ``open`` features, which cost at most ``budget``.

    The ``included`` features are always used beside it, and count toward neither.
    """

    costs: Array
    included: NDArray[np.bool_]
    open: NDArray[np.bool_]
    size: int | None = None
    budget: float | None = None

    @classmethod
    def of(cls, stated: Constraints, k: int | None) -> "Limits":
        """Take the included features, which count toward ``k`` and ``max_cost``, off both."""
        size = None if k is None else stated.checked_size(k) - len(stated.forced)
        budget, spent = stated.max_cost, stated.costs[stated.forced].sum()
        if budget is not None:
            if spent > budget * (1 + 1e-9):
                raise InputError(
                    f"{stated.included_names} alone cost {spent:g}, above max_cost={budget:g}. "
                    "Raise it."
                )
            stated.check_affords(stated.costs[stated.allowed].min())
            budget = max(budget - spent, 0.0)
        return cls(stated.costs, stated.included, stated.open, size, budget)

    @property
    def prices(self) -> Array:
        """What a feature's gain is divided by: its cost, unless only the size is limited."""
        if self.budget is None and self.size is not None:
            return np.ones(len(self.costs))
        return np.maximum(self.costs, 1e-9 * self.costs.max() or 1)

    def narrowed(self, features: Index) -> "Limits":
        """Keep these features, which are ascending and have the included ones among them."""
        costs, included = self.costs[features], self.included[features]
        return replace(self, costs=costs, included=included, open=self.open[features])

    def budget_as_size(self) -> "Limits":
        """Turn the budget into a size, where all open features cost the same."""
        costs = self.costs[self.open]
        if np.ptp(costs) == 0 and self.budget is not None and costs[0]:
            return replace(self, size=int(self.budget / costs[0] + 1e-9), budget=None)
        return self

    def beyond(self, subset: Sequence[int], size: int | None = None) -> "Limits":
        """Include a subset, and allow ``size`` more features at any cost."""
        is_kept = np.isin(np.arange(len(self.costs)), subset)
        return Limits(self.costs, self.included | is_kept, self.open & ~is_kept, size)

    def cost(self, subset: Iterable[int]) -> float:
        """Add up the costs of these features."""
        return float(self.costs[list(subset)].sum())

    def allows(self, subset: Subset) -> bool:
        """Whether a subset is within the size and the budget."""
        small = self.size is None or len(subset) <= self.size
        return small and (self.budget is None or self.cost(subset) <= self.budget * (1 + 1e-9))

    def addable(self, subset: Subset) -> NDArray[np.bool_]:
        """Mark the features that could join a subset."""
        free = self.open & (self.size is None or len(subset) < self.size)
        free[list(subset)] = False
        if self.budget is not None:
            free &= self.costs <= self.budget * (1 + 1e-9) - self.cost(subset)
        return free

    def fill(self, ranking: Iterable[int], subset: Subset = frozenset()) -> list[int]:
        """List the features of a ranking that join a subset, if each does when there is room."""
        added: list[int] = []
        free = self.addable(subset)
        if self.budget is None:
            room = None if self.size is None else max(self.size - len(subset), 0)
            return list(islice((int(feature) for feature in ranking if free[feature]), room))
        for feature in ranking:
            if free[feature]:
                added.append(int(feature))
                if not (free := self.addable(subset.union(added))).any():
                    break
        return added

    def best_by(self, gains: Array) -> list[int]:
        """Fill a subset with the features of most gain for their price."""
        return self.fill(np.argsort(-gains / self.prices, kind="stable"))
