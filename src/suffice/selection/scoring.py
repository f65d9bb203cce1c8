"""The base of the selectors that hold all rows as a dense matrix, and score every column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suffice.data.constraints import checked_size
from suffice.data.labels import public_name
from suffice.data.row_keys import RowKeys
from suffice.data.splits import Dependence, draw_seed
from suffice.selection.base import PanelSelector, warn_if_redundant
from suffice.selection.covariance.ridge import Ridge, fit_ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.selection.reasons import Reason, count_independent
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, notify

MOST_DENSE_VALUES = 500_000_000
LEAST_ROWS = 10
"""With fewer rows than this, none are held out."""


@dataclass(frozen=True)
class ScaledRows:
    """The rows that a selector scores: centred, scaled if asked, and with zeros in the gaps.

    Dimension i of ``matrix`` belongs to feature ``owner[i]``, counted from 0 over the usable
    columns. A categorical column has several dimensions. ``k`` features are wanted. ``dependence``
    says which rows belong together. ``start`` lists features to start from, which are
    ``fixed`` if the method may not exchange them.
    """

    matrix: Array
    owner: Index
    k: int
    seed: int
    dependence: Dependence
    start: Index | None = None
    fixed: bool = False

    def best(self, scores: Array) -> Index:
        """Return the k features with the highest scores, best first. NaN comes last."""
        return np.argsort(-scores, kind="stable")[: self.k]


class ScoringSelector(PanelSelector):
    """A selector that keeps the k columns with the highest ``scores_``."""

    def check_settings(self, n_rows: int, width: int) -> None:
        """Refuse bad parameters, or a table too large for the method. ``fit`` calls this."""
        raise NotImplementedError

    def score_features(self, rows: ScaledRows) -> Array:
        """Score each feature, higher being better. ``fit`` calls this, with ``scale_`` set."""
        raise NotImplementedError

    @property
    def reasons_(self) -> tuple[Reason, ...]:  # type: ignore[override]
        """The chosen columns. Scores say nothing of their gains or substitutes."""
        names = self.schema_.names
        return tuple(
            Reason(public_name(names[j]), (j,), np.nan, 1.0, False, ())
            for j in self.order_.tolist()
        )

    def _read(self, X: Any, keys: RowKeys, y: Any, batches: Any) -> Sample:
        if batches is not None:
            raise InputError(f"{type(self).__name__} takes no batches. Use ColumnSelector.")
        sample = Sample.read(X, keys, None, None, self._reading_options(), self._named(), self.k)
        self.check_settings(len(sample), sample.encodings.width)
        check_dense_size(type(self).__name__, len(sample), sample.encodings.width, least_rows=2)
        return sample

    def _fit_measured(self, training: TrainingSet) -> Self:
        return self._fit_from(training, None)

    def _fit_from(self, training: TrainingSet, start: Index | None, fixed: bool = False) -> Self:
        """Score the features, given the columns to ``start`` from if the method takes any."""
        assert training.sample is not None
        encoding, covariance = training.encodings.table, training.covariance
        usable, k = encoding.schema.usable, checked_size(self.k, len(encoding.schema.usable))
        self.mean_, self.scale_ = covariance.mean, np.ones(len(encoding))
        if scale := self._weighs_equally(encoding.schema):
            self.scale_ = encoding.unit_scale(covariance.variance)
        matrix = np.nan_to_num(training.sample.dense() - self.mean_, copy=False)
        matrix *= self.scale_
        owner = np.searchsorted(usable, encoding.owner)
        rows = ScaledRows(
            matrix, owner, k, draw_seed(self.random_state), training.sample.dependence
        )
        if start is not None:
            rows = replace(rows, start=np.searchsorted(usable, start), fixed=fixed)
        self.scores_ = np.full(len(encoding.schema.columns), np.nan)
        self.scores_[usable] = self.score_features(rows)
        order = usable[rows.best(self.scores_[usable])]
        self._store(training, training.targets(None, scale), order)
        dims = self.ridge_.dims
        warn_if_redundant(k, count_independent(covariance.rows(dims)[:, dims], owner[dims]))
        return self


def check_dense_size(method: str, n_rows: int, width: int, least_rows: int = 1) -> None:
    """Refuse too few rows, or a table that is too large to hold densely."""
    if n_rows < least_rows:
        raise InputError(f"{method} needs {least_rows} rows or more, but n_samples={n_rows}.")
    if n_rows * width > MOST_DENSE_VALUES:
        raise InputError(
            f"{method} holds the table densely, and {n_rows:,} x {width:,} is more than "
            f"{MOST_DENSE_VALUES:,} values. Fit on a sample of the rows."
        )


def split_rows(rows: ScaledRows, share: float) -> tuple[ScaledRows, Array]:
    """Return the rows to fit on, and the ``share`` of them that is held out."""
    fitting, validation = rows.dependence.holdout(share, rows.seed)
    fitted = replace(rows, matrix=rows.matrix[fitting], dependence=rows.dependence[fitting])
    return fitted, rows.matrix[validation]


def ridge_on(rows: ScaledRows, features: Index) -> Ridge:
    """Regress all dimensions on those of some features."""
    matrix, dims = rows.matrix, np.flatnonzero(np.isin(rows.owner, features))
    covariance = (matrix[:, dims] - matrix[:, dims].mean(axis=0)).T @ matrix / len(matrix)
    importance = np.ones(len(rows.owner))
    return fit_ridge(dims, covariance, matrix.var(axis=0), importance, len(matrix), scaled=False)


def linear_error(rows: ScaledRows, features: Index, validation: Array) -> float:
    """The mean squared error with which these features rebuild the ``validation`` rows."""
    ridge, centred = ridge_on(rows, features), validation - rows.matrix.mean(axis=0)
    return float(np.mean((ridge.predict(centred[:, ridge.dims]) - centred) ** 2))


def tune(
    name: str,
    grid: Sequence[float],
    rows: ScaledRows,
    prepare: Callable[[ScaledRows, Array], Callable[[float], float]],
) -> float:
    """Return the value in ``grid`` with the least validation error. Ties go to the first.

    ``prepare(fitting, validation)`` does the work that all values share, and returns the function
    from a value to its error.
    """
    if len(rows.matrix) < LEAST_ROWS:
        notify(f"There are too few rows to tune {name} on, so it is {grid[0]:g}.")
        return grid[0]
    return min(grid, key=prepare(*split_rows(rows, 0.2)))
