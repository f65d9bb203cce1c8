"""``Flowchart``: a tree that a person can follow, with the explainers' surface."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from suffice.data.splits import Split
from suffice.explanation.explainer import Selection
from suffice.explanation.flowchart.growing import TreeColumns
from suffice.explanation.flowchart.text import ChartNode, chart_nodes, outline
from suffice.explanation.flowchart.tuning import prune, tuned_tree
from suffice.explanation.stepwise import NextFeature, StepwiseExplainer
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.table import RawTableSpace, TableSpace
from suffice.support.arguments import check_count, check_number
from suffice.support.arrays import Array, Index
from suffice.support.display import as_html
from suffice.support.errors import InputError, notify

# Tuning scores folds in turn until they hold this many rows, at normal effort.
_FOLDS, _SCORED_ROWS = 5, 3000


@dataclass(kw_only=True, repr=False, eq=False)
class Flowchart(StepwiseExplainer):
    """A small tree of yes-or-no questions about a table, grown for what its features cost.

    A row pays once for each feature on its path, however often that is tested. Following the
    printed chart by hand gives ``predict``. Each question depends only on the answers before it,
    so the choice of features cannot leak. With ``costs``, it buys no feature that could not change
    its decision.

    Parameters
    ----------
    budget : float, optional
        The most that a training row may cost on average. By default only the leaves are limited.
    max_leaves : int or None, default=16
        The most leaves. Cross-validation removes those that do not help. None sets no limit.
    effort : float
        Scales the rows that cross-validation scores.
    costs, include, exclude, max_cost, prerequisites, task, positive, horizon, \
decision_threshold, sensitivity, model, feature_groups, ignore, keep, categorical, missing, \
random_state
        See ``SequentialExplainer``, whose arguments for images and text do not apply.

    Attributes
    ----------
    nodes_ : list of ChartNode
        The questions and leaves, in the order that ``to_text`` writes them.
    n_leaves_ : int
    cost_ : float
        The mean cost of a training row.
    task_ : str
    classes_ : array of shape (n_classes,)
    features_ : list of str

    Notes
    -----
    **Reading a chart.**

    - The printed thresholds are exact, and so are a regression's estimates.
    - Times are shown in UTC, and durations in seconds. A float32 is compared as the number that it
      prints as.
    - A missing value takes the branch that is marked *missing*. That branch is learned from the
      training rows that lacked the value. If there were none, it is the branch that most rows took.
      Where the gaps are what tells most, the chart asks whether the value *is recorded*.
    - Categories that have an order are cut at a threshold, as numbers are.
    - For a category that the question does not list, including a new one, the answer is no.
    - A leaf has at least ten training rows, or a tenth of a smaller table's. Its probability is the
      class's share of its training rows, shrunk toward the probability at the question above it.

    **Methods.** ``Flowchart`` has the methods of the sequential explainer. ``with_budget`` prunes
    the same tree, so fitting again can do better. At an unobtainable feature, ``next_feature``
    follows both branches, weighted by their training rows.

    Each of the ``nodes_`` has an ``id``, ``parent`` and ``depth``, the ``answer`` that leads to it,
    its ``question`` and ``if_missing``, its ``share`` of the training rows, its ``decision``, the
    probability (``chance``) of the class named in ``tracked``, and those two in words as its
    ``conclusion``.

    **How it is grown.**

    1. A split's gain is the fall in log loss or squared error, minus what a useless column with as
       many values would gain. If the feature is not yet on the path, its gain is discounted by its
       cost.
    2. The tree is cut back by weakest-link pruning, as in CART. The size of a branch is measured by
       the mean cost that it adds, and also by its number of leaves if those are limited.
    3. Cross-validation with up to five folds chooses the discount, the minimum gain of a split, and
       the shrinkage. It takes the smallest trees within half a standard error of the lowest squared
       error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> print(Flowchart(budget=1, max_leaves=3).fit(X, y).to_text())
    petal width (cm) ≤ 0.8? (missing: no)
    ├─ yes: → 0 (99% chance of 0)
    └─ no: petal width (cm) ≤ 1.7? (missing: yes)
       ├─ yes: → 1 (90% chance of 1)
       └─ no: → 2 (97% chance of 2)
    """

    max_leaves: int | None = 16

    _table_space: ClassVar[type[TableSpace]] = RawTableSpace

    @property
    def nodes_(self) -> list[ChartNode]:
        return self._nodes(None)

    def _nodes(self, wording: Any) -> list[ChartNode]:
        check_is_fitted(self)
        space, words = cast(TableSpace, self.space_), self._phrasings(wording)
        return chart_nodes(self.tree_, space, self.outcome_, self.decision_threshold_, words)

    @property
    def n_leaves_(self) -> int:
        return len(self.tree_) // 2 + 1

    @property
    def cost_(self) -> float:
        return float(self.tree_.spending.sum())

    def to_text(self, wording: Any = None) -> str:
        """Write the whole chart. ``wording`` gives your own words, as in ``suffice.export``."""
        return "\n".join(outline([vars(node) for node in self._nodes(wording)]))

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """A fitted chart draws itself, where scikit-learn would list its parameters."""
        return partial(as_html, self) if self.__sklearn_is_fitted__() else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": self.to_text(), "text/html": as_html(self)}

    def with_budget(self, budget: float) -> Self:
        """Return a copy that is pruned to another budget. A refit at that budget can do better."""
        other = self._copy_at(budget)
        other._prune()
        return other

    def next_feature(self, known: Any, unobtainable: Any = None) -> NextFeature:
        """Follow the chart as far as one row's known values go, and say what it asks for next.

        The arguments are those of ``SequentialExplainer.next_feature``. At a question about an
        unobtainable feature both branches are followed, each weighted by its training rows.
        """
        row = self._partly_known(known, unobtainable)
        values, shown, barred = row.values[0], row.shown[0], row.barred[0]
        tree, ends = self.tree_, self.tree_.chances_of_ending(values, shown, barred)
        needed = np.bincount(tree.feature, ends * tree.is_split, len(shown))
        needed[self.constraints_.included & ~shown & ~barred] = np.inf
        ranked = np.argsort(-needed, kind="stable")[: np.count_nonzero(needed)]
        stop = None if len(ranked) else "enough" if ends.max() == 1 else "exhausted"
        ranking = [(self.features_[j], float(needed[j])) for j in ranked]
        return self._advice(ranking, stop, self._estimates(ends[None] @ tree.mean), row)

    def _estimates_from(self, values: NDArray[Any], masks: Masks) -> Array:
        """Return the estimates at the first question that each row's mask cannot answer."""
        return self._estimates(self.tree_.mean[self.tree_.ends(values, masks)])

    def _estimates_reader(self, values: NDArray[Any]) -> Callable[[Index, Masks], Array]:
        return lambda rows, masks: self._estimates_from(values.take(rows, axis=0), masks)

    def _estimates(self, means: Array) -> Array:
        return means[:, 0] if self.outcome_.is_regression else means

    def _choose(self, values: NDArray[Any]) -> Selection:
        included = self.constraints_.included
        order = self.tree_.paths(included)[self.tree_.ends(values)]
        masks = np.tile(np.append(included, False), (len(values), 1))
        np.put_along_axis(masks, order, True, axis=1)  # The filler, -1, marks the spare column.
        return Selection(masks[:, :-1], order, np.full(len(values), "enough"))

    def _learn(self, dataset: Dataset, rows: Index | None, seed: int) -> None:
        space, data = dataset.space, dataset if rows is None else dataset.take(rows)
        if not isinstance(space, TableSpace) or self.network is not None:
            raise InputError(
                "A flow chart asks about the columns of a table, and has no network. Use "
                "SequentialExplainer (--method sequential) for images, and RealX (--method realx) "
                "for text."
            )
        check_number("effort", self.effort)
        if self.max_leaves is not None:
            check_count("max_leaves", self.max_leaves, least=2)
        self.constraints_ = constraints = self._read_constraints(space)
        costs = np.where(constraints.usable, constraints.costs, np.inf)
        columns = TreeColumns(space.unordered, space.owner, costs, constraints)
        train, count = data.rows, len(data.rows)
        splits = data.dependence.folds(_FOLDS, seed, data.strata)
        splits = splits[: int(np.ceil(_FOLDS * self.effort * min(1, _SCORED_ROWS / count)))]
        self._grow(train, columns, splits, fine=False)
        if self._decides_all_positive():
            # A chart has few distinct chances, so it can take more leaves to rule any row out.
            self._grow(train, columns, splits, fine=True)
        if self._decides_all_positive():
            target = self.outcome_.target
            notify(
                f"To reach a sensitivity of {self.sensitivity:g}, this chart decides "
                f"{str(target.classes[target.positive])!r} for every row, so its specificity is 0. "
                "Ask for a lower sensitivity, or use the sequential explainer, whose chances are "
                "finer."
            )

    def _grow(self, train: Rows, columns: TreeColumns, splits: list[Split], fine: bool) -> None:
        is_regression = self.outcome_.is_regression
        targets = train.codes if is_regression else train.labels
        self.grown_, self.caution_ = tuned_tree(
            train.values, targets, train.weights, columns, splits, *self._limits(), fine
        )
        means = self.grown_.mean
        if is_regression:
            # The chart prints every digit, so round to the third one of the target's deviation.
            digits = 2 - int(np.floor(np.log10(targets.std() or 1)))
            means = np.array([[round(mean, digits) + 0.0] for mean in means[:, 0].tolist()])
        else:
            means = means / means.sum(axis=1, keepdims=True)
        self.grown_ = replace(self.grown_, mean=means)
        self._prune(train)

    def _decides_all_positive(self) -> bool:
        if self.sensitivity is None:
            return False
        leaves = self.tree_.mean[~self.tree_.is_split]
        decisions = self.outcome_.decisions(leaves, self.decision_threshold_)
        return bool((decisions == self.outcome_.target.positive).all())

    def _limits(self) -> tuple[float, int | None]:
        return np.inf if self.budget is None else self.budget, self.max_leaves

    def _prune(self, train: Rows | None = None) -> None:
        """Cut the tree down to its limits. Given rows, also set the threshold of a sensitivity."""
        self.tree_, self.budget_ = prune(self.grown_, *self._limits(), self.caution_), self.budget
        if train is not None:
            self._reach_sensitivity(train)
        if self.costs is not None and not self.outcome_.is_regression:
            decisions = self.outcome_.decisions(self.tree_.mean, self.decision_threshold_)
            self.tree_ = self.tree_.only_deciding(decisions)
