"""``SupervisedSelector``: the same few features for every row, to predict a target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from suffice.data.column_types import few_whole_values
from suffice.data.constraints import Constraints
from suffice.data.containers import in_memory
from suffice.data.labels import are_strings, public_name
from suffice.data.matching import check_same_columns
from suffice.data.new_rows.parsed import parse_rows
from suffice.data.selector_mixin import KeepsColumns
from suffice.data.splits import draw_seed
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.scores import accuracy_or_r2, check_threshold, with_task_tags
from suffice.labelled.settings import TableSettings
from suffice.labelled.spaces.table import ColumnSpace
from suffice.labelled.target import decide
from suffice.supervised.predictor import fit_boosters, mean_prediction
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.search.subsets import choose
from suffice.support.arguments import Costs, Keys
from suffice.support.arrays import Array
from suffice.support.errors import UnusualValues, notify, silenced
from suffice.support.progress import track


@dataclass(eq=False, repr=False)
class SupervisedSelector(KeepsColumns, TableSettings, BaseEstimator):
    """Choose the few columns that best predict a target, and predict from them.

    Boosted trees judge the subsets, so curved effects and interactions count, and categories and
    gaps need no preparation. ``suffice.evaluate`` gives held-out figures for the whole choice.

    Parameters
    ----------
    k : int, optional
        The number of features. A categorical column is one, and so is a group. By default, the
        fewest found that predict as well as all.
    include, exclude : columns, optional
        Always chosen, and never chosen. Included features count toward ``k`` and ``max_cost``.
    feature_groups : {name: columns} or list of lists, optional
        Columns that are chosen together, and charged once.
    costs : {column: cost} or one number a column, optional
        A feature that is not named costs 1. With ``max_cost`` or without ``k``, features are
        chosen by their gain for their cost.
    max_cost : float, optional
        The most that the features may cost together. They may then be fewer than ``k``.
    task : {"auto", "classification", "regression"}, default="auto"
        Words are classes. Whole numbers are amounts if their order helps on held-out rows, and
        classes if it does not. Where the rows cannot tell, up to ten values are classes.
    positive : label, optional
        The class that ``decision_threshold`` and the reports refer to. A threshold needs it, unless
        the labels are a yes and a no.
    decision_threshold : float, optional
        ``predict`` decides for the positive class from this chance up.
    ignore, keep, categorical : columns, optional
        Columns to leave out, to use although they look like identifiers, or to read as categories.
    missing : {column: value or values}, optional
        Codes that stand for a gap.
    random_state : int, default=0
        Seeds the folds and the trees.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, ascending, as ``transform`` returns them.
    order_ : ndarray of int
        The same, most useful first, after any that were included.
    features_, costs_ : list, ndarray of float
        The names and costs of the chosen features, in that order.
    curve_ : ndarray of float
        The cross-validated AUROC or R² after each of them. These rows guided the choice, so it is
        flattering. It is NaN where it was not measured: before the last included feature, and
        at most sizes beyond 24.
    substitutes_ : dict
        For each chosen feature, a dict of those that could replace it, with the score then lost.
    predicts_ : bool
        False if no feature that was open to choice was shown to predict the target.
    task_, classes_, schema_
        The task, a classification's classes, and the kind that was found for each column.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> chosen = SupervisedSelector(k=1).fit(X, y)
    >>> chosen.features_[0].startswith("petal")
    True
    >>> chosen.predict_proba(chosen.transform(X)).shape
    (150, 3)
    """

    k: int | None = None
    _: KW_ONLY
    include: Keys = None
    exclude: Keys = None
    costs: Costs = None
    max_cost: float | None = None

    def fit(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Choose columns of X, an array or a pandas or Polars frame, and learn to predict y.

        ``sample_weight`` says how much each row counts. ``groups`` and ``time`` give each row's
        subject and time, so that subsets are judged on other subjects and other periods. By
        default they are looked for among the columns of X, and False turns that off.
        """
        if isinstance(y := in_memory(y), np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        return self._fit_encoded(Dataset.of(Examples(X, y, groups, sample_weight, time), self))

    def _limits(self, data: Dataset) -> Limits:
        space = cast(ColumnSpace, data.space)
        given = self.include, self.exclude, self.costs, self.max_cost, space.schema.named
        return Limits.of(Constraints.read(space.features, *given), self.k)

    def _fit_encoded(self, data: Dataset) -> Self:
        """Fit on rows that are already read."""
        space, rows = cast(ColumnSpace, data.space), TreeRows.of_dataset(data)
        features, limits, seed = space.features, self._limits(data), draw_seed(self.random_state)
        included = np.flatnonzero(limits.included).tolist()
        with track("Choosing features", None):
            choice = choose(rows, limits, seed)
            order = [*included, *choice.order]
            forests = [fit.forest() for fit in fit_boosters(rows, order, seed)]
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.schema_, self.target_, self.forests_ = space.schema, data.target, forests
        self.n_features_in_, self.task_ = len(features.owner), data.target.task
        if self.schema_.named and are_strings(self.schema_.names):
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        if not data.is_regression:
            self.classes_ = data.target.classes
        names = list(map(public_name, features.names))
        self.columns_ = [features.columns(j) for j in order]
        self.order_ = np.concatenate(self.columns_)
        self.selected_ = np.sort(self.order_)
        chosen = np.searchsorted(self.schema_.usable, self.selected_)
        self.whole_values_ = few_whole_values(rows.values[:, chosen], self.selected_)
        self.features_, self.costs_ = [names[j] for j in order], limits.costs[order]
        self.n_included_, self.predicts_ = len(included), choice.predicts
        self.curve_ = np.r_[np.full(len(included), np.nan), choice.curve][1:]
        self.substitutes_ = {
            names[j]: {names[other]: loss for other, loss in choice.substitutes.get(j, ())}
            for j in order
        }
        if choice.order and not choice.predicts:
            beyond = " beyond the included ones" if included else ""
            notify(
                f"Nothing was found that predicts {data.target.column.name!r}{beyond}: no feature "
                "does clearly better than chance, so the choice may be arbitrary."
            )
        return self

    def predict(self, X: Any) -> Any:
        """Predict each row's class or value. X has the chosen columns, alone or among others."""
        estimates = self._estimates(X)
        if self.task_ == "regression":
            return estimates
        check_threshold(self.decision_threshold, self.target_)
        return self.classes_[decide(estimates, self.target_.positive, self.decision_threshold)]

    @available_if(lambda self: getattr(self, "task_", self.task) != "regression")
    def predict_proba(self, X: Any) -> Array:
        """Return rows x classes probabilities, from the chosen columns."""
        return self._estimates(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R², as scikit-learn's estimators do."""
        with silenced(UnusualValues):  # Every fold of a cross-validation has its outliers.
            predictions = self.predict(X)
        return accuracy_or_r2(self.target_, predictions, y, sample_weight)

    def _estimates(self, X: Any) -> Array:
        check_is_fitted(self)
        if isinstance(X := in_memory(X), np.ndarray) and X.shape[1:] == (1,):
            # scikit-learn's checks take one column with no name for a table cut short.
            check_same_columns(self, X)
        rows = parse_rows(X, self.schema_, self.selected_.tolist())
        return mean_prediction(self.forests_, rows.codes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "forests_")

    def __sklearn_tags__(self) -> Tags:
        tags = with_task_tags(super().__sklearn_tags__(), getattr(self, "task_", self.task))
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
