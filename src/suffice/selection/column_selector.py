"""The default selector: greedy search with swaps, under the user's constraints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from suffice.data.containers import build_frame, is_dask, is_frame
from suffice.data.features import Groups, Key
from suffice.data.splits import draw_seed
from suffice.selection.base import PanelSelector, warn_if_redundant
from suffice.selection.chunked.accumulator import Accumulator, Kinds
from suffice.selection.chunked.cluster import measure_collection
from suffice.selection.constraints import PanelConstraints
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.study import Study
from suffice.selection.inputs.sample import Sample
from suffice.selection.inputs.targets import Targets, rebuilds_y
from suffice.selection.reasons import Reason
from suffice.selection.search.greedy import NOTHING, SearchProblem, Solution, choose
from suffice.selection.search.rules import Rules
from suffice.selection.search.span import Blocks
from suffice.selection.sizes import horizon, knee, left_out
from suffice.support.checks import check_number
from suffice.support.errors import InputError, notify

Keys = Key | Iterable[Key] | None


class ColumnSelector(PanelSelector):
    """Choose the columns from which a linear map best rebuilds all the others.

    X may be an array, a sparse matrix, a pandas or Polars frame, an AnnData object, or a Dask
    array or frame. Columns are given by name or by position. With none of ``k``, ``explained``
    and ``max_cost``, the size is the knee of the curve of variance rebuilt.

    Parameters
    ----------
    k : int, optional
        The number of features. A categorical column is one, and so is a group.
    explained : float, optional
        In place of k, the share of the training rows' variance to rebuild.
    scale : bool, default=True
        Give each rebuilt quantity equal weight. False suits columns that share a unit.
    include, exclude : columns, optional
        Always chosen, and never chosen but still rebuilt. Include a panel to grow it.
    rebuild : columns, {score: {column: weight}} or "y", optional
        What must survive, in place of all columns: some of them, scores summed from them, or the
        outside quantities that ``fit`` gets as y, where each class counts as one quantity.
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
    n_useful_ : int
        How many of the chosen features add anything.
    stand_in_, correlation_ : ndarray of shape (n_features_in_,)
        For each column, the chosen column that it correlates with most, or -1, and how much.
    schema_ : Schema
        The kind that was found for each column.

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

    def __init__(
        self,
        k: int | None = None,
        *,
        explained: float | None = None,
        scale: bool = True,
        include: Keys = None,
        exclude: Keys = None,
        rebuild: Keys | Mapping[str, Any] = None,
        feature_groups: Groups | None = None,
        quotas: Mapping[str, tuple[Iterable[Key], int | None, int | None]] | None = None,
        costs: Mapping[Key, float] | Sequence[float] | None = None,
        max_cost: float | None = None,
        min_detection: float | None = None,
        swaps: bool = True,
        ignore: Keys = None,
        keep: Keys = None,
        categorical: Keys = None,
        missing: Mapping[Key, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.k = k
        self.explained = explained
        self.scale = scale
        self.include = include
        self.exclude = exclude
        self.rebuild = rebuild
        self.feature_groups = feature_groups
        self.quotas = quotas
        self.costs = costs
        self.max_cost = max_cost
        self.min_detection = min_detection
        self.swaps = swaps
        self.ignore = ignore
        self.keep = keep
        self.categorical = categorical
        self.missing = missing
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, batches: Any = None) -> Self:
        """Choose columns of X. y is ignored unless ``rebuild="y"``.

        ``batches`` labels each row. Columns are then centred within each batch, so that no
        column is chosen for telling the batches apart.
        """
        self._check_size()
        if is_dask(X):
            options, detect = self._reading_options(), self.min_detection is not None
            study = measure_collection(X, self._outside(y), batches, options, detect).study()
        else:
            study = Study.of(self._read(X, y, batches), draw_seed(self.random_state))
        self.__dict__.pop("accumulator_", None)
        return self._fit_study(study)

    def partial_fit(self, X: Any, y: Any = None, batches: Any = None) -> Self:
        """Add a chunk of rows, and choose again from all rows so far.

        The first chunk decides the kind of each column, and later ones may add categories. Only
        moments are kept, so the table may have at most 5,000 columns.
        """
        self._check_size()
        y = self._outside(y)
        if self.__sklearn_is_fitted__():
            self._check_table(X)
            if not hasattr(self, "accumulator_"):
                notify("fit keeps no moments, so partial_fit starts again from these rows.")
        earlier: Accumulator | None = getattr(self, "accumulator_", None)
        accumulator = (earlier.kinds if earlier else self._kinds(X, y)).measure(X, y, batches)
        self.accumulator_ = earlier.merge(accumulator) if earlier else accumulator
        return self._fit_study(self.accumulator_.study())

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
        rebuilt = self._rebuild(X)[1]
        values = replace(self.targets_, scale=None).of(rebuilt)
        if not is_frame(X):
            return values
        names = self.targets_.names
        if self.targets_.kind == "columns":
            names = tuple(np.array(self.parts_.table.names())[self.targets_.dims].tolist())
        return build_frame(dict(zip(names, values.T, strict=True)), like=X)

    def _read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        return Sample.read(X, self._outside(y), batches, self._reading_options())

    def _kinds(self, X: Any, y: Any) -> Kinds:
        return Kinds.infer(X, y, self._reading_options(), self.min_detection is not None)

    def _outside(self, y: Any) -> Any:
        if rebuilds_y(self.rebuild) and y is None:
            raise InputError("rebuild='y' needs fit(X, y). For a column named y, write ['y'].")
        return y if rebuilds_y(self.rebuild) else None

    def _check_size(self) -> None:
        share = self.explained
        if self.k is not None and share is not None:
            raise InputError("Give k or explained, not both.")
        if share is not None:
            check_number("explained", share, most=1)

    def _fit_study(self, study: Study) -> Self:
        constraints = self._constraints(study)
        rules = constraints.rules(self.k, self.explained)
        targets = study.targets(self.rebuild, self.scale)
        total = float(study.covariance.target_variance(targets).sum())
        if self.k is None and self.explained is None and self.max_cost is None:
            size = self._suggest_size(study, targets, constraints, rules)
            rules = constraints.rules(size)
        solution = _solve(study, targets, constraints.blocks, rules, self.swaps)
        self.reasons_ = _reasons(solution, constraints)
        self.error_curve_ = np.maximum(1 - np.cumsum(solution.gains), 0)
        self.n_useful_ = int(np.count_nonzero(solution.gains > NOTHING))
        order = np.concatenate([reason.columns for reason in self.reasons_])
        most_error = np.inf if self.explained is None else (1 - self.explained) * total
        self._store(study, targets, order, most_error)
        warn_if_redundant(len(self.reasons_), self.n_useful_)
        if self.explained is not None and self.error_curve_[-1] > 1 - self.explained + 2 * NOTHING:
            notify(
                f"No panel was found that rebuilds {self.explained:.1%} within the constraints. "
                f"This one rebuilds {1 - self.error_curve_[-1]:.1%}."
            )
        return self

    def _constraints(self, study: Study, **changes: Any) -> PanelConstraints:
        parts, params = study.parts, vars(self) | changes
        return PanelConstraints.read(params, parts.table, parts.width, study.detection_rates)

    def _freedom(self, study: Study, size: int) -> tuple[Blocks, Rules]:
        # With no budget, a fair rival is one that costs no more than this panel.
        reasons = () if self.costs is None else getattr(self, "reasons_", ())
        spent = sum(reason.cost for reason in reasons) if len(reasons) == size else None
        constraints = self._constraints(study, max_cost=self.max_cost or spent)
        return constraints.blocks, constraints.rules(size)

    def _suggest_size(
        self, study: Study, targets: Targets, constraints: PanelConstraints, rules: Rules
    ) -> int:
        count, base = study.covariance.count, constraints.base
        farthest = max(horizon(int(base.allowed.sum()), count), len(base.forced))
        greedy = _solve(study, targets, constraints.blocks, replace(base, size=farthest), False)
        dimensions = np.cumsum(constraints.blocks.widths[greedy.order])
        shares = left_out(np.cumsum(greedy.gains), dimensions, count)
        return rules.nearest_size(knee(np.arange(1, farthest + 1), shares))


def _solve(study: Study, targets: Targets, blocks: Blocks, rules: Rules, swaps: bool) -> Solution:
    covariance = study.covariance
    total = float(covariance.target_variance(targets).sum()) or 1.0
    if not isinstance(covariance, ImplicitCovariance):
        return choose(SearchProblem(covariance.products(targets), blocks, total, rules), swaps)
    model = covariance.products(targets, rules.size)
    features, exact = covariance.narrow(SearchProblem(model, blocks, total, rules))
    return choose(exact, swaps).renumbered(features)


def _reasons(solution: Solution, constraints: PanelConstraints) -> tuple[Reason, ...]:
    features, rules = constraints.features, constraints.base
    rows = (
        a.tolist() for a in (solution.order, solution.gains, solution.substitutes, solution.losses)
    )
    return tuple(
        Reason(
            name=features.names[feature],
            columns=tuple(features.columns(feature).tolist()),
            gain=gain,
            cost=float(rules.cost([feature])),
            forced=feature in rules.forced,
            substitutes=tuple(
                (features.names[j], loss) for j, loss in zip(others, losses, strict=True) if j >= 0
            ),
        )
        for feature, gain, others, losses in zip(*rows, strict=True)
    )
