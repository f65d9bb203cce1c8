"""``SupervisedSelector``: the same few features for every row, to predict a target."""

import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from suffice.data.column import Column
from suffice.data.column_types import few_whole_values
from suffice.data.constraints import Constraints, checked_size
from suffice.data.containers import in_memory
from suffice.data.features import Features
from suffice.data.labels import are_strings, public_name
from suffice.data.matching import check_same_columns
from suffice.data.matrices import as_matrix, dense
from suffice.data.new_rows.parsed import parse_rows
from suffice.data.new_rows.records import Records
from suffice.data.selector_mixin import KeepsColumns
from suffice.data.splits import draw_seed
from suffice.labelled.dataset import Dataset
from suffice.labelled.follow_up import as_pair
from suffice.labelled.rows import Examples, with_plain_target
from suffice.labelled.scores import check_threshold, usual_score, with_task_tags
from suffice.labelled.settings import TableSettings
from suffice.labelled.spaces.table import ColumnSpace, PlainSpace
from suffice.labelled.target import Target, decide
from suffice.supervised.choice import Choice, promising
from suffice.supervised.predictor import Mix, Tuning, fit_mix
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.user_estimator import (
    fit_estimators,
    scoring_of,
    splits_of,
    task_of,
    unread_columns,
)
from suffice.support.arguments import Costs, Folds, Keys, ScoringArgument, check_count, check_number
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, UnusualValues, notify, silenced
from suffice.support.progress import track


class Chosen(NamedTuple):
    """A choice among the features that were ``kept`` for it, in the numbers of all features."""

    choice: Choice
    kept: Index
    limits: Limits

    @property
    def order(self) -> list[int]:
        """The included features, and then the chosen ones."""
        return [
            *np.flatnonzero(self.limits.included).tolist(),
            *self.kept[self.choice.order].tolist(),
        ]

    def ranking(self) -> list[int]:
        """The same, followed by all the others that could be chosen."""
        rest = [
            *self.kept[self.choice.ranking()].tolist(),
            *np.flatnonzero(self.limits.open).tolist(),
        ]
        return list(dict.fromkeys([*self.order, *rest]))


@dataclass(eq=False, repr=False)
class SupervisedSelector(KeepsColumns, TableSettings, BaseEstimator):
    """Choose the few columns that best predict a target, and predict from them.

    Several procedures propose subsets, from a t-test's ranking to a search with boosted trees. Each
    is judged on rows that it did not choose on, and the best then chooses on all rows. The
    predictor mixes a linear model with trees, so categories and gaps need no preparation.
    ``suffice.evaluate`` gives held-out figures for the whole choice.

    Parameters
    ----------
    k : int, optional
        The number of features. A categorical column is one, and so is a group.
    estimator : classifier, regressor or pipeline, optional
        Your own model, which then judges the procedures and the size, and predicts. It gets the
        kept columns as they are in X. If it names columns, the others are held constant.
    scoring : str or scorer, optional
        The measure to judge by: a name of scikit-learn's, a short one such as "mae", or a scorer.
        By default it is the squared error or the Brier score, or an ``estimator``'s accuracy or R².
    cv : int, splitter or list of (train, test) positions, optional
        The folds to judge on. By default there are four, or fewer of a large table.
    within : float, default=0.02
        With no ``k``: take the fewest features whose error exceeds that of all features by at most
        this share. An error is the distance from the measure's best score.
    include, exclude : columns, optional
        Always chosen, and never chosen. Included features count toward ``k`` and ``max_cost``.
    feature_groups : {name: columns} or list of lists, optional
        Columns that are chosen together, and charged once.
    costs : {column: cost} or one number a column, optional
        A feature that is not named costs 1. With ``max_cost`` or without ``k``, features are
        chosen by their gain for their cost.
    max_cost : float, optional
        The most that the features may cost together. They may then be fewer than ``k``.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        Words are classes. Whole numbers are amounts if their order helps on held-out rows, and
        classes if it does not. Where the rows cannot tell, up to ten values are classes.
    horizon : float, optional
        For a time to an event: predict whether it comes by this time, and not a risk.
    positive : label, optional
        The class that ``decision_threshold`` and the reports refer to. A threshold needs it, unless
        the labels are a yes and a no. For a time to an event, it is the value that marks an event.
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
    procedure_ : {"univariate", "lasso", "forest", "stepwise", "elimination", "search"}
        The procedure that was judged best.
    ranking_ : ndarray of int
        The place of each column in its ranking, from 1. Those that cannot be chosen come last.
    errors_ : dict
        With no ``k``, the cross-validated error at each size that was tried, up to all features.
    curve_ : ndarray of float
        The cross-validated AUROC, R² or concordance of our own predictor after each chosen feature.
        These rows picked the procedure, so it flatters a little. It is NaN where it was not
        measured: before the last included feature, and at most sizes beyond 24.
    estimator_ : estimator
        With ``estimator``, its fitted clone.
    substitutes_ : dict
        For each chosen feature, a dict of those that could replace it, with the score then lost.
    predicts_ : bool
        False if no feature that was open to choice was shown to predict the target.
    task_, classes_, schema_
        The task, a classification's classes, and the kind that was found for each column.

    Notes
    -----
    **Kinds of table.**

    - A sparse matrix, or AnnData: it is taken as it is. Beyond 30 million cells, the columns that
      say most about the target alone go on to be compared. For an ``.h5ad`` file, ``--target``
      names a column of ``.obs``, and ``.X`` is used.
    - An ordered pandas category, or a Polars ``Enum``: it counts as its rank. In a file,
      ``--levels`` gives the order.
    - Hundreds of categories: each gets its own shrunken effect, and the column earns nothing for
      having many.
    - A long tail: if a hundredth of the rows hold over 35% of the target's variance, features are
      compared on a logarithmic scale. A target that is never negative gets positive predictions.
    - Counts with an exposure: give the rate as the target, and the exposure as ``--weight``.
      ``--metric poisson`` suits it.
    - A rare class among several: with no ``k``, or with ``--positive``, its errors count for more,
      so that its marker is kept.

    **How it chooses.** No one procedure is best on every table. Each ranks the features by:

    - Univariate: what each explains alone, in a linear model.
    - Lasso: their entry into the lasso's path.
    - Forest: their importance in extremely randomised trees.
    - Stepwise: forward least squares. It goes beyond k and back if that is clearly better.
    - Elimination: how long they last, as boosted trees drop those with the least SHAP values. It is
      tried only for an ``estimator``.
    - Search: the out-of-fold error of a few boosted trees, or of randomised trees with over three
      classes.

    They are compared as follows:

    1. Each procedure chooses afresh in each of four folds, or in fewer of a large table, and is
       scored on the rows left out. Comparing finished subsets would favour the greediest.
    2. Of those within half a standard error of the best, the least greedy wins below 1,500 rows,
       and the greediest above. It then chooses on all rows. From 8,000 rows, one fold's choice is
       kept.
    3. With no ``k``, the procedures are compared at up to eight features. The size is then doubled
       and bisected until the error, plus half a standard error, is within the margin. If some
       features clearly beat all, they set the standard.
    4. The predictor is a weighted mean of a ridge or logistic regression and boosted trees, with
       the weight that does best out of fold. Below 1,500 rows, the trees try random thresholds.

    The search takes most of the time, so on a small table it runs only if trees do clearly better
    than a line, a pair of columns interacts, the forest leads, or there are more columns than
    rows. Under 100 rows, or 50 outside the commonest class, it runs only for ``max_cost``, and a
    greedier procedure must lead by a whole standard error.

    - Each forward step scores a shortlist: the features that best explain the residuals, and those
      with the highest gain in one fit on all columns.
    - Products of two columns are tested against the residuals, so that two columns that matter only
      together can join as a pair. Only the 1,000 columns with the highest gain are paired. Three
      that matter only together can be missed.
    - The final run swaps features, on about 8,000 rows at most, and compares its best few subsets
      on new folds.

    **Your own model.** The model gets the kept columns as they are in X. If it names its columns,
    as a ``ColumnTransformer`` may, it gets them all, with the dropped ones held constant. Those
    that it never reads are not chosen. A model file holds no code, so ``suffice.save`` keeps the
    choice and not your model. Use joblib to keep both.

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
    estimator: BaseEstimator | None = None
    scoring: ScoringArgument = None
    cv: Folds = None
    within: float = 0.02
    include: Keys = None
    exclude: Keys = None
    costs: Costs = None
    max_cost: float | None = None

    if TYPE_CHECKING:
        target_: Target = field(init=False)
        task_: str = field(init=False)
        classes_: NDArray[Any] = field(init=False)
        n_included_: int = field(init=False)
        mixes_: list[Mix] = field(init=False)
        predicts_: bool = field(init=False)
        procedure_: str = field(init=False)
        ranking_: Index = field(init=False)
        ranked_features_: list[Any] = field(init=False)
        ranked_costs_: Array = field(init=False)
        curve_: Array = field(init=False)
        substitutes_: dict[Any, dict[Any, float]] = field(init=False)

    def fit(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Choose columns of an array, a frame, a sparse matrix or AnnData, and learn to predict y.

        y has classes, numbers, a column for each of several targets, or ``(event, time)``.
        ``sample_weight`` says how much each row counts. ``groups`` and ``time`` give each row's
        subject and time, so that subsets are judged on other subjects and other periods. By
        default they are looked for among the columns of X, and False turns that off.
        """
        data = self._dataset(Examples(X, y, groups, sample_weight, time))
        with track("Choosing features", None):
            return self._keep(data, self._choose(data))

    def with_size(
        self,
        k: int,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Return a copy that keeps the first ``k`` features of the ranking, with no new search.

        A selector keeps no rows, so the copy predicts only if you give it X and y again.
        """
        check_is_fitted(self)
        if not hasattr(self, "ranking_"):
            raise InputError("This model's file has no ranking. Fit it again to change its size.")
        check_count("k", k, least=max(1, self.n_included_))
        other, k = copy.copy(self), checked_size(k, len(self.ranked_features_))
        other.k, other.max_cost = k, None
        for name in "_fitted_estimators", "held_out_figures_":
            other.__dict__.pop(name, None)
        other._take_first(k)
        other.curve_ = np.r_[self.curve_, np.full(k, np.nan)][:k]
        other.substitutes_ = {name: {} for name in other.features_}
        other.mixes_ = []
        if X is not None:
            check_same_columns(self, as_matrix(X) or in_memory(X))
            given = with_plain_target(Examples(X, y, groups, sample_weight, time))
            owner = np.where(self.ranking_ <= k, self.ranking_ - 1, -1)
            # Only the chosen columns are read, each as it was in fitting.
            columns = (
                c if j >= 0 else Column(c.name, "ignored")
                for c, j in zip(self.schema_.columns, owner, strict=True)
            )
            schema = replace(self.schema_, columns=tuple(columns))
            space = PlainSpace(schema, Features(tuple(other.features_), tuple(schema.names), owner))
            data = Dataset.as_given(given, self._reading(), space, target=self.target_)
            other._fit_predictor(data, list(range(k)), None)
        return other

    def predict(self, X: Any) -> Any:
        """Predict each row's class, value or risk, with a column for each of several targets.

        X has the chosen columns, alone or among others. A higher risk means a sooner event.
        """
        predictions = self._predictions(X)[0]
        return self.target_.joined(predictions)

    def _predictions(self, X: Any) -> tuple[list[NDArray[Any]], list[Array]]:
        """Return the predictions and the estimates of each single target."""
        predictions, threshold, outputs = [], self.decision_threshold, self._outputs(X)
        for (estimates, decided), target in zip(outputs, self.target_.each, strict=True):
            if len(target.classes):
                check_threshold(threshold, target)
                if decided is None or threshold is not None:
                    decided = decide(estimates, target.positive, threshold)
            predictions.append(target.classes[decided] if len(target.classes) else estimates)
        return predictions, [estimates for estimates, _ in outputs]

    @available_if(lambda self: self._gives_chances)
    def predict_proba(self, X: Any) -> Any:
        """Return rows x classes probabilities, or a list of them for several targets."""
        found = [estimates for estimates, _ in self._outputs(X)]
        return found[0] if len(found) == 1 else found

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, R² or concordance, or the mean for several targets."""
        with silenced(UnusualValues):  # Every fold of a cross-validation has its outliers.
            predictions = self.predict(X)
        return usual_score(self.target_, predictions, y, sample_weight)

    @property
    def estimator_(self) -> Any:
        models = [each.model for each in self._fitted_estimators]
        return models[0] if len(models) == 1 else models

    @property
    def _gives_chances(self) -> bool:
        if self.estimator is not None:
            return hasattr(self.estimator, "predict_proba")
        return getattr(self, "task_", self.task) in ("auto", "classification")

    @property
    def _predicts(self) -> bool:
        """Whether it has a predictor, which resizing, or saving a user's, leaves out."""
        return bool(self.mixes_ or "_fitted_estimators" in vars(self))

    def _reading(self) -> Self:
        """Return the settings by which to read examples. An estimator settles the task."""
        if self.estimator is None:
            return self
        if self.task not in ("auto", task := task_of(self.estimator)):
            raise InputError(f"task is {self.task!r}, but the estimator is for {task}.")
        other = copy.copy(self)
        other.task = task
        return other

    def _dataset(self, given: Examples) -> Dataset:
        check_number("within", self.within, zero=True)
        reading = self._reading()
        if reading.task == "survival" != self.task and as_pair(given.y, expected=True) is None:
            name = type(self.estimator).__name__
            raise InputError(f"{name} is neither a classifier nor a regressor.")
        return Dataset.of(with_plain_target(given), reading)

    def _limits(self, data: Dataset) -> Limits:
        space = cast(ColumnSpace, data.space)
        given = self.include, self.exclude, self.costs, self.max_cost, space.schema.named
        stated, owner = Constraints.read(space.features, *given), space.features.owner
        is_read = np.isin(
            np.arange(len(space.features)), np.delete(owner, unread_columns(self.estimator, data))
        )
        return Limits.of(
            replace(stated, allowed=stated.allowed & is_read | stated.included), self.k
        )

    def _rows(self, data: Dataset) -> TreeRows:
        """A rare class's marker takes another feature's place only if that class is the aim."""
        balanced = self.k is None or self.positive is not None
        return replace(TreeRows.of_dataset(data), balanced=balanced)

    def _choose(self, data: Dataset, limits: Limits | None = None) -> "Chosen":
        rows, limits = self._rows(data), limits or self._limits(data)
        seed = draw_seed(self.random_state)
        kept = promising(rows, limits)
        scoring = scoring_of(self.estimator, self.scoring, data, kept)
        splits = splits_of(self.cv, data, rows, seed)
        choice = Choice(
            rows.narrowed(kept),
            limits.narrowed(kept),
            seed,
            self.within,
            splits,
            scoring,
            eliminates=self.estimator is not None and len(data.target.each) == 1,
        )
        return Chosen(choice, kept, limits)

    def _keep(self, data: Dataset, chosen: "Chosen") -> Self:
        """Store a choice with its evidence, and fit its predictor."""
        (choice, kept, limits), space = chosen, cast(ColumnSpace, data.space)
        included, ranking = int(limits.included.sum()), chosen.ranking()
        names = list(map(public_name, space.features.names))
        found = {
            "schema_": space.schema,
            "target_": data.target,
            "task_": tasks.pop()
            if len(tasks := {part.task for part in data.target.each}) == 1
            else "mixed",
            "n_features_in_": len(space.features.owner),
            "n_included_": included,
            "procedure_": choice.procedure,
            "predicts_": choice.predicts(),
            "curve_": np.r_[np.full(included, np.nan), choice.curve()][1:],
            "errors_": {included + size: error for size, error in choice.errors().items()},
            "ranked_features_": [names[j] for j in ranking],
            "ranked_costs_": limits.costs[ranking],
            "substitutes_": {names[j]: {} for j in chosen.order}
            | {
                names[kept[j]]: {names[kept[other]]: loss for other, loss in others}
                for j, others in choice.substitutes().items()
            },
        }
        # The last place stands for a column that is no feature, whose owner is -1.
        places = np.full(len(names) + 1, len(ranking) + 1)
        places[ranking] = np.arange(1, len(ranking) + 1)
        found["ranking_"] = places[space.features.owner]
        if space.schema.named and are_strings(space.schema.names):
            found["feature_names_in_"] = np.array(space.schema.names, dtype=object)
        if found["task_"] == "classification":
            classes = [part.classes for part in data.target.each]
            found["classes_"] = classes[0] if len(classes) == 1 else classes
        for name in [n for n in vars(self) if n.endswith("_") or n == "_fitted_estimators"]:
            delattr(self, name)
        self.__dict__.update(found)
        self._take_first(len(chosen.order))
        self._fit_predictor(data, chosen.order, choice.tuning() if self.estimator is None else None)
        if choice.is_tamed:
            notify(
                f"{data.target.column.name!r} has a long tail, so features were ranked on a "
                "logarithmic scale. Predictions are in its own units."
            )
        if choice.order and not self.predicts_:
            beyond = " beyond the included ones" if included else ""
            notify(
                f"Nothing was found that predicts {data.target.column.name!r}{beyond}: no feature "
                "does clearly better than chance, so the choice may be arbitrary."
            )
        return self

    def _take_first(self, k: int) -> None:
        self.features_, self.costs_ = self.ranked_features_[:k], self.ranked_costs_[:k]
        self.columns_ = [np.flatnonzero(self.ranking_ == place) for place in range(1, k + 1)]
        self.order_ = np.concatenate(self.columns_)
        self.selected_ = np.sort(self.order_)

    def _fit_predictor(self, data: Dataset, features: list[int], tuning: Tuning | None) -> None:
        rows, seed = TreeRows.of_dataset(data).narrowed(features), draw_seed(self.random_state)
        self.whole_values_, self.mixes_ = few_whole_values(rows.values, self.selected_), []
        if self.estimator is None:
            self.mixes_ = [fit_mix(each, seed, tuning).as_arrays() for each in rows.each_target()]
        else:
            self._fitted_estimators = fit_estimators(self.estimator, data, features)

    def _outputs(self, X: Any) -> list[tuple[Array, Any]]:
        """Return each target's estimates, and the class indices that a user's model decides on."""
        check_is_fitted(self)
        if not self._predicts:
            raise InputError(
                "This selector has columns but no predictor, as it was resized without rows, or "
                "saved without its estimator. Call with_size(k, X, y), or fit your model on "
                "transform(X). To keep an estimator, save the selector with joblib."
            )
        if isinstance(X := in_memory(X), np.ndarray) and X.shape[1:] == (1,):
            # scikit-learn's checks take one column with no name for a table cut short.
            check_same_columns(self, X)
        if matrix := as_matrix(X):
            codes = dense(self.schema_.codes(matrix, self.selected_))
        else:
            rows = parse_rows(X, self.schema_, self.selected_.tolist())
            codes = rows.codes
        if self.mixes_:
            return [(mix.predict(codes), None) for mix in self.mixes_]
        if not matrix and isinstance(rows.given, Records):
            X = self.schema_.decode(codes, self.selected_, like=self._fitted_estimators[0].template)
        return [each.outputs(X) for each in self._fitted_estimators]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "mixes_")

    def __sklearn_tags__(self) -> Tags:
        task = getattr(self, "task_", None) or self._reading().task
        tags = with_task_tags(super().__sklearn_tags__(), task)
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
