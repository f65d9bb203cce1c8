"""Score subsets of features by the out-of-fold errors of a quick model on each."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from suffice.boosting.fitting import TreeSettings
from suffice.supervised.search.problem import Subset, TreeRows
from suffice.support.arrays import Array, Index

_FOLDS_A_REPEAT = 4
_KEPT_VALUES = 4_000_000


@dataclass(frozen=True)
class Precision:
    """How much work goes into one subset's score.

    Of at most ``rows`` rows, boosting scores ``folds`` in turn until they hold ``scored`` rows.
    With many classes or targets, each row is predicted by up to ``repeats`` randomised trees.
    """

    rows: int
    scored: int
    folds: int
    repeats: int
    trees: TreeSettings


_FEW_TREES = TreeSettings(
    learning_rate=0.4,
    max_rounds=40,
    patience=3,
    max_leaves=16,
    l2=3,
    column_share=1,
    smoothing=50,
    tolerance=0.002,
)
_MORE_TREES = replace(_FEW_TREES, learning_rate=0.15, max_rounds=120, patience=6, tolerance=0.001)
ROUGH = Precision(rows=3000, scored=800, folds=3, repeats=3, trees=_FEW_TREES)
USUAL = Precision(rows=8000, scored=2500, folds=3, repeats=6, trees=_FEW_TREES)
FINE = Precision(rows=30_000, scored=6000, folds=5, repeats=18, trees=_MORE_TREES)


class SubsetScorer:
    """Compares subsets on the same rows and folds, by squared error or the Brier score."""

    def __init__(self, rows: TreeRows, included: Subset, precision: Precision, seed: int) -> None:
        self.rows = rows = rows.sample(precision.rows, np.random.default_rng(seed))
        self._included, self._trees, self._seed = included, precision.trees, seed
        self._boosts = rows.suits_boosting
        if self._boosts:
            self._splits = rows.folds(precision.folds, seed, precision.scored)
        else:
            repeats = range(precision.repeats if len(rows) < 2500 else precision.repeats // 2 + 1)
            self._splits = [s for r in repeats for s in rows.folds(_FOLDS_A_REPEAT, seed + r)]
        self._scored = scored = np.unique(np.concatenate([held for _, held in self._splits]))
        self._weights = rows.weights[scored] / rows.weights[scored].sum()
        self._units = rows.dependence.interval_units(scored)
        self._errors: dict[Subset, Array] = {}
        self._ranks = cache(lambda column: ranks_of(rows.values[:, column]))
        self.predictions = lru_cache(int(np.clip(_KEPT_VALUES / rows.target.size, 4, 32)))(
            self._predict
        )

    @property
    def tried(self) -> list[Subset]:
        """The subsets that were scored so far."""
        return list(self._errors)

    def loss(self, subset: Subset) -> float:
        """Return the mean squared error."""
        return float(self._row_errors(subset).sum())

    def score(self, subset: Subset) -> float:
        """Return the score in the target's usual measure."""
        return self.rows.score(self.predictions(subset)[self._scored], self._scored)

    def z_score(self, worse: Subset, better: Subset) -> float:
        """Return by how many standard errors, paired by row, one loss exceeds another."""
        differences = self._row_errors(worse) - self._row_errors(better)
        spread = standard_error(differences, self._weights, self._units)
        return float(differences.sum() / (spread or np.finfo(float).tiny ** 0.5))

    def _row_errors(self, subset: Subset) -> Array:
        if subset not in self._errors:
            predictions = self.predictions(subset)[self._scored]
            self._errors[subset] = self.rows.errors(predictions, self._scored)
        return self._errors[subset]

    def _predict(self, subset: Subset) -> Array:
        """Predict every row, and those that are scored out of fold."""
        return (self._boosted if self._boosts else self._bagged)(subset | self._included)

    def _boosted(self, features: Subset) -> Array:
        rows, predictions = self.rows, np.empty(self.rows.target.shape)
        for split in self._splits:
            fit = rows.boost(features, split, self._trees, self._seed)
            predictions[split[1]] = fit.held_out
        rest = np.delete(np.arange(len(rows)), self._scored)
        predictions[rest] = fit.predict(rows.values[np.ix_(rest, rows.columns(features))])
        return predictions

    def _bagged(self, features: Subset) -> Array:
        rows, state = self.rows, np.random.RandomState(self._seed)
        columns = [self._ranks(j) for j in rows.columns(features)]
        values = np.column_stack(columns or [np.zeros(len(rows), np.float32)])
        total, codes, turns = np.zeros(rows.target.shape), rows.codes, np.zeros((len(rows), 1))
        shape = {"max_features": 0.7, "min_samples_split": 6 if rows.classifies else 20}
        for fit, held in self._splits:
            tree = random_tree(values[fit], codes[fit], rows.weights[fit], state, **shape)
            total[held] += tree_outputs(tree, values[held], rows.target.shape[1])
            turns[held] += 1
        return total / turns


def random_tree(
    values: NDArray[np.float32], codes: NDArray[Any], weights: Array, state: Any, **shape: Any
) -> Any:
    """Fit an extremely randomised tree on class indices, or on one or more columns of floats."""
    kind = ExtraTreeRegressor if codes.dtype.kind == "f" else ExtraTreeClassifier
    # Classes go in as numbers from 0, which scikit-learn takes for amounts if most are rare.
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        return kind(random_state=state, **shape).fit(values, codes, weights, check_input=False)


def tree_outputs(tree: Any, values: NDArray[np.float32], width: int) -> Array:
    """Return a tree's ``width`` class probabilities or numbers, for each row."""
    found = np.zeros((len(values), width))
    found[:, getattr(tree, "classes_", slice(None))] = tree.tree_.predict(values).reshape(
        len(values), -1
    )
    return found


def ranks_of(values: NDArray[np.floating]) -> NDArray[np.float32]:
    """Number a column's distinct values, gaps last, so that random thresholds ignore its skew."""
    return np.unique(values, return_inverse=True)[1].astype(np.float32)


def standard_error(differences: Array, weights: Array, units: Index) -> float:
    """Return that of the sum of rows' weighted differences. The weights add up to 1."""
    sums = np.bincount(units, differences - differences.sum() * weights)
    return float(np.sqrt(sums @ sums))
