"""The user's estimator, scorer and folds, with which a ``SupervisedSelector`` judges subsets."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from suffice.data.containers import build_frame, columns_of, is_frame, take_columns, take_rows
from suffice.data.features import positions
from suffice.data.matrices import Matrix, as_matrix, dense
from suffice.data.schema import Schema
from suffice.data.splits import Split, draw_seed, subject_codes, within
from suffice.data.table import Table
from suffice.labelled.dataset import Dataset
from suffice.labelled.donors import as_model_table
from suffice.labelled.scoring import Scorer
from suffice.labelled.spaces.table import ColumnSpace
from suffice.labelled.target import Target
from suffice.labelled.user_model import ModelOutputs
from suffice.supervised.choice import Scoring
from suffice.supervised.predictor import Trial, try_out
from suffice.supervised.search.problem import TreeRows
from suffice.support.arguments import ScoringArgument, check_count
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

# What a model raises when a column that it names, or counts on, is absent.
_MISSED_COLUMN = (ValueError, KeyError, IndexError, AttributeError)
_USUAL = {"classification": "accuracy", "regression": "r2", "survival": "concordance"}


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    """A user's ``model``, fitted on the ``columns`` of a table.

    ``template`` is one row of that table. With ``holds_constant``, the model takes every column,
    and the others have that row's values.
    """

    model: Any
    schema: Schema
    target: Target
    columns: Index
    template: Any
    holds_constant: bool

    def table(self, X: Any) -> Any:
        """Give rows that have the ``columns`` the form in which the model takes them."""
        names, template = [self.schema.names[j] for j in self.columns], self.template
        with silenced():
            sources = np.array(
                self.schema.locate(Table(as_matrix(X) or X).header, list(self.columns))
            )
        kept = take_columns(_as_table(X), sources[self.columns])
        if not is_frame(template):
            kept = np.asarray(kept) if is_frame(kept) else kept
            if not self.holds_constant:
                return kept
            whole = np.repeat(dense(template), kept.shape[0], axis=0)
            whole[:, self.columns] = dense(kept)
            return whole
        columns = dict(zip(names, columns_of(kept).values(), strict=True))
        if self.holds_constant:
            columns = columns_of(take_rows(template, np.zeros(len(kept), np.intp))) | columns
        return build_frame(columns, like=take_rows(template, np.arange(0)))

    def outputs(self, X: Any) -> tuple[Array, NDArray[Any]]:
        """Return each row's estimates, and its class index or its value.

        Without probabilities, the estimates only keep the order of the model's scores.
        """
        table, model, target = self.table(X), self.model, self.target
        predicted = np.asarray(model.predict(table)).ravel()
        if not len(target.classes):
            return predicted.astype(np.float64), predicted
        decided = target.encode(predicted).astype(np.intp)
        estimates = np.zeros((len(decided), len(target.classes)))
        seen = target.encode(np.asarray(model.classes_)).astype(np.intp)
        if hasattr(model, "predict_proba"):
            estimates[:, seen] = model.predict_proba(table)
        elif hasattr(model, "decision_function"):
            scores = np.arcsinh(model.decision_function(table))
            scores = np.c_[0 * scores, scores] if scores.ndim == 1 else scores
            estimates[:, seen] = special.softmax(scores, axis=1)
        else:
            estimates[np.arange(len(decided)), decided] = 1
        return estimates, decided

    def cutoff(self, X: Any) -> float | None:
        """Find from these rows the chance at which the model decides, if not for the likeliest."""
        if not len(self.target.classes):
            return None
        estimates, decided = self.outputs(X)
        return ModelOutputs(decided, estimates).to_learn(decided.astype(float), self.target).cutoff


def fit_estimator(estimator: Any, data: Dataset, rows: Index, features: Any) -> FittedEstimator:
    """Fit a clone on some rows and features. Other columns that it needs are held constant."""
    space, X = cast(ColumnSpace, data.space), _as_table(data.given.X)
    columns = np.flatnonzero(np.isin(space.features.owner, features))
    gaps = np.isnan(dense(data.rows.values[rows[:200]])).sum(axis=1)
    template, weights = take_rows(X, data.kept[rows[[gaps.argmin()]]]), data.rows.weights[rows]
    weighted = {_weight_argument(estimator): weights} if np.ptp(data.rows.weights) > 0 else {}
    train = given_rows(data, rows)

    def fitted(holds_constant: bool) -> FittedEstimator:
        model = clone(estimator)
        found = FittedEstimator(model, space.schema, data.target, columns, template, holds_constant)
        model.fit(found.table(train), _labels(data, rows), **weighted)
        return found

    if not len(columns) or _names_columns(estimator):
        return fitted(True)
    try:
        return fitted(False)
    except _MISSED_COLUMN as error:
        try:
            return fitted(True)
        except _MISSED_COLUMN:
            raise InputError(
                f"The estimator could not be fitted: {str(error).strip().rstrip('.')}. It gets the "
                "columns as they are in X, so give a pipeline that prepares any words and gaps."
            ) from error


def fit_estimators(estimator: Any, data: Dataset, features: Any) -> list[FittedEstimator]:
    """Fit a clone for each single target, on all the rows that have it."""
    return [
        fit_estimator(estimator, each, np.arange(len(each.rows)), features)
        for each in data.each_target()
    ]


def given_rows(data: Dataset, rows: Index) -> Any:
    """Return some rows of a data set as the caller gave them."""
    X, positions = data.source(rows)
    matrix, taken = as_matrix(X), take_rows(_as_table(X), positions)
    return Matrix(taken, matrix.names) if matrix else taken


def unread_columns(estimator: Any, data: Dataset) -> list[int]:
    """List the columns that a pipeline's first step drops, and that so cannot help its model."""
    first, names = estimator, cast(ColumnSpace, data.space).schema.names
    while isinstance(first, Pipeline):
        first = first[0]
    if not (isinstance(first, ColumnTransformer) and first.remainder == "drop"):
        return []
    read: set[int] = set()
    for _, transformer, columns in first.transformers:
        columns = columns(_as_table(data.given.X)) if callable(columns) else columns
        if isinstance(columns, slice):
            return []
        read.update([] if transformer == "drop" else positions(columns, names))
    return sorted(set(range(len(names))) - read)


def task_of(estimator: Any) -> Literal["classification", "regression", "survival"]:
    """Say what an estimator is for, or refuse one that cannot predict.

    scikit-learn has no tag for survival, so a model that predicts and is neither is taken for one.
    """
    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")) or isinstance(
        estimator, type
    ):
        raise InputError(
            f"estimator is {estimator!r}. Give a classifier, a regressor or a pipeline that ends "
            "in one, such as LogisticRegression()."
        )
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "survival"


def scoring_of(
    estimator: Any, scoring: ScoringArgument, data: Dataset, features: Index
) -> Scoring | None:
    """Judge by the user's estimator or scorer, if there is either. Bad pairs are refused here.

    The judge numbers the data set's ``features`` from 0. An error is a score's distance from ideal.
    """
    if estimator is None and scoring is None:
        return None
    if len(data.target.each) > 1:
        return _of_several(estimator, scoring, data, features)
    rows, threshold = data.rows, data.settings.decision_threshold
    scorer = Scorer(scoring or _USUAL[data.target.task], data.target)
    direct = estimator is not None and not scorer.is_named
    try:
        ideal = scorer.ideal(rows)
    except InputError:
        if not direct:
            raise
        ideal = 0  # A scorer that looks at the model or at X is only ever given real ones.
    if estimator is not None:
        _check_outputs(estimator, scorer, threshold, data)

    def score(held: Index, estimates: Array, decided: Any = None) -> float:
        if decided is None or threshold is not None:
            decided = data.outcome.decisions(estimates, threshold)
        try:
            return scorer(estimates, decided, rows.codes[held], rows.weights[held])
        except ValueError:  # A fold may lack a class.
            return np.nan

    def of_estimator(split: Split, subset: Index) -> float:
        fitted, held = fit_estimator(estimator, data, split[0], features[subset]), split[1]
        new = given_rows(data, held)
        if not direct:
            return score(held, *fitted.outputs(new))
        table, weights = fitted.table(new), rows.weights[held]
        try:
            return scorer.of_model(fitted.model, table, _labels(data, held), weights)
        except AttributeError as error:
            raise InputError(f"The scorer cannot score this estimator: {error}") from error

    def errors(
        splits: Sequence[Split], subsets: Sequence[Index], own: Callable[[], Trial]
    ) -> Array:
        if estimator is not None:
            scores = list(map(of_estimator, splits, subsets))
        else:
            parts = np.split(own().predictions, np.cumsum([len(held) for _, held in splits])[:-1])
            scores = [score(held, part) for (_, held), part in zip(splits, parts, strict=True)]
        if np.isnan(scores).all():
            raise InputError(f"The measure {scorer.key} has no value on any fold. Give another.")
        return ideal - np.where(np.isnan(scores), np.nanmean(scores), scores)

    return errors


def _of_several(
    estimator: Any, scoring: ScoringArgument, data: Dataset, features: Index
) -> Scoring:
    """Average the targets' errors, each as a share of a guess's, so that no unit counts."""
    singles = data.each_target()
    of_estimator = [scoring_of(estimator, scoring, each, features) for each in singles]
    guesses = [_error_of_guess(scoring or _USUAL[each.target.task], each) for each in singles]
    tables = [TreeRows.of_dataset(each).narrowed(features) for each in singles]
    seed = draw_seed(data.settings.random_state)

    def errors(splits: Sequence[Split], subsets: Sequence[Index], _: Any) -> Array:
        found = np.full((len(singles), len(splits)), np.nan)
        for j, (each, table) in enumerate(zip(singles, tables, strict=True)):
            own = [within(np.isin(data.kept, each.kept), split) for split in splits]
            if folds := [i for i, (fit, held) in enumerate(own) if len(fit) > 1 and len(held)]:
                given = [own[i] for i in folds], [subsets[i] for i in folds]
                trial = partial(try_out, table, *given, seed)
                found[j, folds] = cast(Scoring, of_estimator[j])(*given, trial) / guesses[j]
        return np.nanmean(found, axis=0)

    return errors


def _error_of_guess(scoring: ScoringArgument, data: Dataset) -> float:
    """Return a constant guess's error, or 1 if the scorer needs a model to score."""
    scorer, rows = Scorer(scoring, data.target), data.rows
    guess = TreeRows.of_dataset(data).prior()
    try:
        error = scorer.ideal(rows) - scorer(
            guess, data.outcome.decisions(guess), rows.codes, rows.weights
        )
    except InputError:
        return 1
    return error if error > 0 else 1


def splits_of(cv: Any, data: Dataset, rows: TreeRows, seed: int) -> list[Split] | None:
    """Read ``cv``. A number of folds keeps dependent rows together, as the usual folds do."""
    if cv is None:
        return None
    if isinstance(cv, Integral):
        return rows.folds(check_count("cv", cv, least=2), seed)
    # A splitter sees all of the caller's rows, of which these may be a part.
    codes = data.rows.codes if data.target.task in ("classification", "regression") else data.strata
    y, groups = np.resize(codes, data.n_given), data.keys.groups
    y[data.kept] = codes
    try:
        splitter = check_cv(cv)
        routing = getattr(splitter, "get_metadata_routing", None)
        takes_groups = routing is None or routing().consumes("split", ["groups"])
        subjects = subject_codes(groups, len(y)) if takes_groups and groups is not None else None
        given = list(splitter.split(data.given.X, y, subjects))
        place = np.full(len(y), -1)
        place[data.kept] = np.arange(len(data.kept))
        sides = [(place[fit], place[held]) for fit, held in given]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    splits = [(fit[fit >= 0], held[held >= 0]) for fit, held in sides]
    if not (splits := [(fit, held) for fit, held in splits if len(fit) > 1 and len(held)]):
        raise InputError("cv gives no split with rows on both sides. Give a splitter, or a list.")
    return splits


def _as_table(X: Any) -> Any:
    return matrix.values if (matrix := as_matrix(X)) else as_model_table(X)


def _labels(data: Dataset, rows: Index) -> NDArray[Any]:
    return data.target.labels_of(data.rows.codes[rows])


def _names_columns(estimator: Any) -> bool:
    """Whether a part picks columns by name or position, which dropping any would shift."""
    for name, part in {"": estimator, **estimator.get_params(deep=True)}.items():
        if isinstance(part, ColumnTransformer):
            if not all(callable(columns) for _, _, columns in part.transformers):
                return True
        elif re.search("categorical_feature|cat_features|monoton|interaction_c", name) and (
            np.iterable(part) and not isinstance(part, str)
        ):
            return True
    return False


def _weight_argument(estimator: Any) -> str:
    """Name the argument of ``fit`` that takes the rows' weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise InputError(
            f"{type(estimator).__name__} takes no sample_weight. Leave the weights out, or give "
            "another estimator."
        )
    return "sample_weight"


def _check_outputs(estimator: Any, scorer: Scorer, threshold: float | None, data: Dataset) -> None:
    """Refuse a model that lacks what the measure or the threshold needs, or cannot take weights."""
    if np.ptp(data.rows.weights) > 0:
        _weight_argument(estimator)
    if data.is_regression or hasattr(estimator, "predict_proba"):
        return
    described = repr(scorer.function)
    needs_scores = "predict_proba" in described
    will_rank = "decision_function" in described and hasattr(estimator, "decision_function")
    if threshold is not None or (needs_scores and not will_rank):
        what = f"The measure {scorer.key}" if threshold is None else "decision_threshold"
        raise InputError(
            f"{what} needs probabilities, and {type(estimator).__name__} gives none. Wrap it in "
            "CalibratedClassifierCV, or judge its decisions, as with scoring='accuracy'."
        )
