"""The default selector: greedy search with swaps, under the user's constraints."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from suffice.data.containers import build_frame, is_dask, is_frame
from suffice.data.labels import public_name
from suffice.data.row_keys import RowKeys
from suffice.data.splits import draw_seed
from suffice.selection.base import PanelSelector, row_keys_of, warn_if_redundant
from suffice.selection.chunked.accumulator import Accumulator, ChunkReader
from suffice.selection.chunked.cluster import measure_collection
from suffice.selection.constraints import PanelConstraints
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.selection.inputs.targets import Targets, check_item_range, item_ranges, rebuilds_y
from suffice.selection.reasons import Reason
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.greedy import NOTHING, Solution
from suffice.selection.search.span import Blocks
from suffice.selection.short_form import check_alpha, reliable_form
from suffice.selection.solver import estimated_curve, solve, suggest_size
from suffice.support.arguments import Costs, Groups, Key, Keys, Missing, Seed, check_number
from suffice.support.arrays import Array
from suffice.support.errors import InputError, notify

# In `fit`, copies only lower the number of rows that the ridge and the degrees of freedom count.
# Finding them can cost more than the fit, so it is done only where that number would matter:
# many rows repeat, and there are few distinct ones for each dimension.
_MOST_ROWS_FOR_COPIES, _MOST_DISTINCT_SHARE, _AMPLE_ROWS_A_DIMENSION = 20_000, 0.75, 20


@dataclass(eq=False, repr=False)
class ColumnSelector(PanelSelector):
    """Choose the columns from which a linear map best rebuilds all the others.

    X may be an array, a sparse matrix, a pandas or Polars frame, an AnnData object, or a Dask
    array or frame. Columns are given by label or, if no label is a number, by position. With none
    of ``k``, ``explained`` and ``max_cost``, the size is the knee of the curve of variance rebuilt.

    Parameters
    ----------
    k : int, optional
        The number of features. A categorical column is one, and so is a group.
    explained : float, optional
        In place of k, the share of the training rows' variance to rebuild.
    scale : bool, optional
        Give each rebuilt quantity equal weight. False suits columns that share a unit. It is true
        by default, except for rebuilding all genes of an AnnData object.
    include, exclude : columns, optional
        Always chosen, and never chosen but still rebuilt. Include a panel to grow it.
    rebuild : columns, {score: {column: weight}} or "y", optional
        What must survive, in place of all columns: some of them, scores summed from them, or the
        outside quantities that ``fit`` gets as y, where each class counts as one quantity.
    item_range : (low, high), optional
        The ends of the answer scale, to score an item with a negative weight as reverse-keyed:
        low + high - x. By default it is the range of a score's items, if they are answers on a
        short scale. Otherwise, or with False, a weight of -1 means -x. It only shifts estimates.
    feature_groups : {name: columns} or list of lists, optional
        Columns that are chosen together, and charged once.
    quotas : {name: (columns, least, most)}, optional
        How many columns of each set to choose. None leaves a bound open. Sets may overlap.
    costs : {column: cost} or one number a column, optional
        Features are ranked by gain per unit of cost. One that is not named costs 1.
    max_cost : float, optional
        The most that the panel may cost.
    min_detection : float, optional
        Choose only columns that are not zero in at least this share of rows.
    min_coverage : float, optional
        Choose only columns that have a value in at least this share of rows.
    min_alpha : float, optional
        With a key: the least Cronbach's alpha of each scale. The search then seeks the plain sums
        that best follow the full scales, and with no size the shortest such form.
    swaps : bool, default=True
        Improve the greedy panel by exchanges. Without them, smaller panels are its prefixes.
    ignore, keep, categorical : columns, optional
        Columns to leave out, to use although they look like identifiers, or to read as categories.
    missing : {column: value or values}, optional
        Codes that stand for a gap.
    random_state : int, default=0
        Seeds the sketch of a table that is both large and wide. Nothing else is random.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, ascending, as ``transform`` returns them.
    order_ : ndarray of int
        The same, most useful first, after any that were included.
    reasons_ : tuple of Reason
        For each feature in that order: its name, columns, gain, cost and best substitutes.
    error_curve_ : ndarray of float
        The share of the training variance that is left after each feature.
    error_variance_ : ndarray of float
        The expected squared error of each rebuilt dimension, in a new row without gaps.
    n_useful_ : int
        How many of the chosen features add anything.
    stand_in_, correlation_ : ndarray of shape (n_columns,)
        For each column, the chosen column that it correlates with most, or -1, and how much.
    schema_ : Schema
        The kind that was found for each column.

    Notes
    -----
    **Missing values and categories.** Do not fill in missing values first. The covariance of each
    pair of numeric columns is measured on the rows that have both, which works better than filling
    in means. ``reconstruct`` estimates a missing chosen value from the row's other chosen values.
    Both assume that whether a value is missing says little about what it is. A column with more
    missing values than the others is less likely to be chosen.

    In a categorical column, "missing" counts as one more category, and an unknown category counts
    as missing. If the column had no missing values in training, both are estimated from the other
    columns. Only the 64 commonest categories are told apart. A column with many categories fits any
    data by chance, so the search corrects its gain.

    **The size.** The curve gives the share rebuilt at each size, up to 100 features or half the
    number of rows. Its knee is the point that lies highest above the straight line from zero to the
    curve's end.

    With no size, a plain ``fit`` estimates the curve by generalised cross-validation instead of
    holding rows out, so it can choose a different k.

    **Constraints.**

    - A group is one feature, so it counts once toward k and is paid for once. If you include or
      exclude one of its columns, that applies to the whole group.
    - Quotas count columns, and their sets may overlap. Use ``None`` for no minimum or no maximum.
    - A column with no price costs 1. With both k and ``max_cost``, the panel has exactly k features
      within that cost. With costs but no ``max_cost``, features are ranked by gain per unit of
      cost.

    **What to rebuild.**

    - Each quantity has the same weight, unless ``scale=False``.
    - Each class of a label is one quantity, so a rare cell type counts as much as a common one. A
      single column with at most ten whole numbers is read as classes. If it has more, give it a
      categorical type or pass ``--categorical``.
    - Rows with no outside value are dropped. A score is evaluated on the rows that have all of its
      items.
    - The fit is linear, so for a single target in a table, prefer ``--target``.

    **Coverage.** The printed coverage is the lower of the overall coverage and that in the latest
    quarter. ``--min-coverage 0.9`` sets a minimum for it. A categorical column always counts as
    covered, because "missing" is one of its categories. For a table so wide that it is sketched,
    the minimum applies, but the search does not otherwise avoid columns with many gaps.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine(as_frame=True).data
    >>> panel = ColumnSelector(k=3, exclude="proline").fit(X)
    >>> panel.reconstruct(panel.transform(X)).shape
    (178, 13)
    >>> round(panel.score(X), 1)
    0.6
    """

    k: int | None = None
    _: KW_ONLY
    explained: float | None = None
    scale: bool | None = None
    include: Keys = None
    exclude: Keys = None
    rebuild: Keys | Mapping[str, Any] = None
    item_range: tuple[float, float] | Literal[False] | None = None
    feature_groups: Groups | None = None
    quotas: Mapping[str, tuple[Iterable[Key], int | None, int | None]] | None = None
    costs: Costs = None
    max_cost: float | None = None
    min_detection: float | None = None
    min_coverage: float | None = None
    min_alpha: float | None = None
    swaps: bool = True
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None
    random_state: Seed = 0

    def fit(self, X: Any, y: Any = None, *, batches: Any = None) -> Self:
        """Choose columns of X. y is ignored unless ``rebuild="y"``.

        ``batches`` labels each row. Columns are then centred within each batch, so that no
        column is chosen for telling the batches apart.
        """
        if is_dask(X):
            training = measure_collection(X, self._outside(y), batches, self._reader).training_set()
        else:
            sample = self._read(X, row_keys_of(self, X, splits=False), y, batches)
            if len(sample) <= _MOST_ROWS_FOR_COPIES:
                ample = _AMPLE_ROWS_A_DIMENSION * sample.encodings.width
                sample = sample.with_exact_copies(min(ample, _MOST_DISTINCT_SHARE * len(sample)))
            training = TrainingSet.of(sample, draw_seed(self.random_state))
        self.__dict__.pop("accumulator_", None)
        return self._fit_measured(training)._checked(training)

    def partial_fit(self, X: Any, y: Any = None, *, batches: Any = None) -> Self:
        """Add a chunk of rows, and choose again from all rows so far.

        The first chunk decides the kind of each column, and later ones may add categories. Only
        moments are kept, so the table may have at most 5,000 columns.

        Notes
        -----
        Each call repeats the search, so use large chunks. You can go on calling ``partial_fit`` on
        a saved panel.

        A fit in chunks chooses the same columns as a fit in memory, except in three cases: a column
        has more than 64 categories; the table has missing values and more columns than rows; or it
        has missing values and a time column, which chunks do not record.
        """
        self._check_size()
        y = self._outside(y)
        if self.__sklearn_is_fitted__():
            self._check_table(X)
            if not hasattr(self, "accumulator_"):
                notify("fit keeps no moments, so partial_fit starts again from these rows.")
        earlier: Accumulator | None = getattr(self, "accumulator_", None)
        accumulator = (earlier.reader if earlier else self._reader(X, y)).measure(X, y, batches)
        self.accumulator_ = earlier.merge(accumulator) if earlier else accumulator
        training = self.accumulator_.training_set()
        return self._fit_measured(training)._checked(training)

    def score(self, X: Any, y: Any = None, batches: Any = None) -> float:
        """Return the share of variance rebuilt, of whatever ``rebuild`` named.

        Variance is taken about the fitted means, or within ``batches`` if they are given.
        """
        return self._score(X, y, batches)

    def estimate(self, X: Any) -> Any:
        """Estimate the quantities that ``rebuild`` named, from the chosen columns of X.

        The result is a frame like X, or else an array, with one column for each score, outside
        value, class or rebuilt dimension. A class gets a linear score, not a probability.
        """
        rebuilt = self._rebuild(X := self._new_rows(X))[1]
        values = replace(self.targets_, scale=None).of(rebuilt) + self._score_offsets()
        if not is_frame(X):
            return values
        names = self.targets_.names
        if self.targets_.kind == "columns":
            every = self.parts_.table.names()
            names = tuple(every[dim] for dim in self.targets_.dims)
        return build_frame(dict(zip(names, values.T, strict=True)), like=X)

    def _score_offsets(self) -> Array:
        targets = self.targets_
        ends = item_ranges(self.item_range, targets, self.parts_.table).sum(axis=1)
        return np.bincount(targets.slots, np.maximum(-targets.key, 0)) * ends

    def _read(self, X: Any, keys: RowKeys, y: Any, batches: Any) -> Sample:
        self._check_size()
        return Sample.read(
            X, keys, self._outside(y), batches, self._reading_options(), self._named(), self.k
        )

    def _reader(self, X: Any, y: Any, keys: RowKeys | None = None) -> ChunkReader:
        self._check_size()
        keys = keys or row_keys_of(self, X, splits=False)
        detect = self.min_detection is not None
        return ChunkReader.infer(X, keys, y, self._reading_options(), detect, self._named(), self.k)

    def _named(self) -> list[Any]:
        return [
            *super()._named(),
            self.include,
            self.exclude,
            self.rebuild,
            self.feature_groups,
            self.quotas,
            self.costs if isinstance(self.costs, Mapping) else None,
        ]

    def _outside(self, y: Any) -> Any:
        if rebuilds_y(self.rebuild) and y is None:
            raise InputError("rebuild='y' needs fit(X, y). For a column named y, write ['y'].")
        return y if rebuilds_y(self.rebuild) else None

    def _check_size(self) -> None:
        if self.k is not None and self.explained is not None:
            raise InputError("Give k or explained, not both.")
        if self.explained is not None:
            check_number("explained", self.explained, most=1)

    def _needs_size(self) -> bool:
        return all(v is None for v in (self.k, self.explained, self.max_cost, self.min_alpha))

    def _fit_measured(self, training: TrainingSet) -> Self:
        constraints = self._constraints(training)
        feasible = constraints.feasible(self.k, self.explained)
        targets = self._targets(training)
        check_item_range(self.item_range, targets, training.encodings.table)
        total = float(training.covariance.target_variance(targets).sum())
        if self._needs_size():
            curve = partial(estimated_curve, training, targets, constraints)
            size = suggest_size(feasible, training.covariance.count, curve)
            feasible = constraints.feasible(size)
        search = partial(solve, training, targets, constraints.blocks, swaps=self.swaps)
        if self.min_alpha is None:
            solution = search(feasible)
        else:
            solution = reliable_form(
                training, targets, constraints, feasible, self.min_alpha, search
            )
        self.reasons_ = _reasons(solution, constraints)
        self.error_curve_ = np.maximum(1 - np.cumsum(solution.gains), 0)
        self.n_useful_ = int(np.count_nonzero(solution.gains > NOTHING))
        order = np.concatenate([reason.columns for reason in self.reasons_])
        most_error = np.inf if self.explained is None else (1 - self.explained) * total
        rows = self._store(training, targets, order, most_error)
        self.error_variance_ = training.covariance.error_variance(self.ridge_, rows)
        warn_if_redundant(len(self.reasons_), self.n_useful_)
        if self.explained is not None and self.error_curve_[-1] > 1 - self.explained + 2 * NOTHING:
            notify(
                f"No panel was found that rebuilds {self.explained:.1%} within the constraints. "
                f"This one rebuilds {1 - self.error_curve_[-1]:.1%}."
            )
        return self

    def _targets(self, training: TrainingSet) -> Targets:
        return training.targets(self.rebuild, self._weighs_equally(training.encodings.table.schema))

    def _checked(self, training: TrainingSet) -> Self:
        if self.min_alpha is not None:
            check_alpha(training, self.targets_, self.ridge_.dims, self.min_alpha)
        return self

    def _constraints(self, training: TrainingSet, **changes: Any) -> PanelConstraints:
        return PanelConstraints.read(vars(self) | changes, training)


def as_column_selector(panel: PanelSelector) -> ColumnSelector:
    """Return the panel, or else a ``ColumnSelector`` with its size, targets and constraints."""
    if isinstance(panel, ColumnSelector):
        return panel
    return ColumnSelector(panel.k, scale=panel.scale)


def fit_on_part(selector: PanelSelector, training: TrainingSet) -> PanelSelector:
    """Fit on part of the rows. If too few columns reach ``min_coverage`` there, go without that."""
    try:
        return selector._fit_measured(training)
    except InputError:
        if as_column_selector(selector).min_coverage is None:
            raise
        return selector.set_params(min_coverage=None)._fit_measured(training)


def search_space(panel: PanelSelector, training: TrainingSet) -> tuple[Blocks, FeasibleSet]:
    """Return the features, and what a panel must satisfy to be compared with this fitted one."""
    search = as_column_selector(panel)
    # With costs and no budget, a fair comparison is with panels that cost no more.
    spent = None if search.costs is None else sum(reason.cost for reason in panel.reasons_)
    constraints = search._constraints(training, max_cost=search.max_cost or spent)
    return constraints.blocks, constraints.feasible(len(panel.reasons_))


def _reasons(solution: Solution, constraints: PanelConstraints) -> tuple[Reason, ...]:
    features, feasible, reasons = constraints.features, constraints.base, []
    for i, feature in enumerate(solution.order.tolist()):
        others = zip(solution.substitutes[i], solution.losses[i].tolist(), strict=True)
        reason = Reason(
            name=public_name(features.names[feature]),
            columns=tuple(features.columns(feature).tolist()),
            gain=float(solution.gains[i]),
            cost=float(feasible.cost([feature])),
            forced=feature in feasible.forced,
            substitutes=tuple(
                (public_name(features.names[j]), loss) for j, loss in others if j >= 0
            ),
        )
        reasons.append(reason)
    return tuple(reasons)
