"""``CoreRows``: the few rows whose weighted sums rebuild all the others."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from suffice.data.constraints import checked_size
from suffice.data.containers import in_memory
from suffice.data.matching import check_same_columns
from suffice.data.row_keys import RowKeys
from suffice.data.splits import draw_seed
from suffice.selection.base import TableEstimator, row_keys_of, share_rebuilt
from suffice.selection.covariance.moments import centred
from suffice.selection.inputs.sample import Sample
from suffice.selection.scoring import check_dense_size
from suffice.selection.search.greedy import choose_columns
from suffice.support.arguments import Keys, Missing, Seed, check_choice, check_number
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, notify

_MOST_SELF_EXPRESSION_ROWS = 20_000
# Directions of the chosen rows that are this much weaker than the strongest are rounding.
_RANK_TOLERANCE = 1e-7


@dataclass(eq=False, repr=False)
class CoreRows(TransformerMixin, TableEstimator):
    """Choose the k rows from which least squares best rebuilds every row.

    Parameters
    ----------
    k : int, default=10
        The number of rows to choose. More rows than columns add nothing.
    method : {"greedy", "autoencoder"}, default="greedy"
        The greedy search with swaps, or Wu & Cheng's core-subspace learning with its published
        settings. The search is faster and rebuilds better.
    scale : bool, default=True
        Centre each column and divide it by its range, so that units do not matter. Without it
        the values are used as they are, as in the paper.
    random_state : int, RandomState or None, default=0
        The seed of the autoencoder.
    ignore, keep, categorical, missing
        As for ``ColumnSelector``.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The positions of the chosen rows: ascending, and most useful first.
    components_ : ndarray of shape (k, n_dimensions)
        The rows of ``selected_``, encoded, less ``offset_``, times ``scale_``, with gaps filled.
    mean_ : ndarray of shape (n_dimensions,)
        The mean row, encoded.
    schema_ : Schema
        The kind that was found for each column.

    Notes
    -----
    Dividing by the standard deviation, and not by the range, would favour rows with a value in a
    column that is nearly always zero. If a new row has missing values, its weights are fitted on
    the values that it has, and ``reconstruct`` fills in the rest.

    ``evaluate`` splits the rows as for columns, except that with a time it always holds out the
    latest quarter, and it scores at most 2,000 rows of each split.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> core = CoreRows(k=20).fit(X[:1000])
    >>> core.score(X[1000:]) > 0.75
    True
    """

    k: int = 10
    _: KW_ONLY
    method: str = "greedy"
    scale: bool = True
    random_state: Seed = 0
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose rows of X, an array or a pandas or Polars frame. y is ignored."""
        return self._fit_keyed(X, row_keys_of(self, X, splits=False))

    def _fit_keyed(self, X: Any, keys: RowKeys) -> Self:
        return self._fit_sample(Sample.read(X, keys, options=self._reading_options()))

    def transform(self, X: Any) -> Array:
        """Return the weights of the ``selected_`` rows that best rebuild each row of X."""
        return row_weights(self._scaled(self._sample(X).dense()), self.components_)

    def reconstruct(self, X: Any) -> Any:
        """Rebuild each row of X from the chosen rows, in its own units and with gaps filled."""
        rebuilt = self.transform(X := in_memory(X)) @ self.components_ / self.scale_ + self.offset_
        return self.schema_.decode(self.parts_.table.collapse(rebuilt), like=X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of X's variance, about the fitted means, that the rows rebuild.

        It is NaN, with a notice, if they could rebuild any row at all.
        """
        values = (sample := self._sample(X)).dense()
        if spans_every_row(self.components_):
            notify("The chosen rows span every possible row, so the score is NaN.")
            return np.nan
        error = row_errors(self._scaled(values), self.components_).sum()
        return share_rebuilt(error, np.nansum(((values - self.mean_) * self.scale_) ** 2), sample)

    @staticmethod
    def self_expression(X: Any, penalty: float = 1.0) -> Array:
        """Return C = (XXᵀ + penalty I)⁻¹ XXᵀ, which minimises ‖X − CX‖² + penalty ‖C‖².

        X is a matrix of numbers, used as it is. Entry (i, j) is row j's weight in rebuilding
        row i, a similarity that suits subspace clustering.
        """
        check_number("penalty", penalty)
        matrix = check_array(X, dtype=np.float64)
        if len(matrix) > _MOST_SELF_EXPRESSION_ROWS:
            raise InputError(
                f"The self-expression matrix is rows x rows, so it is limited to "
                f"{_MOST_SELF_EXPRESSION_ROWS:,} rows. Pass a sample of the {len(matrix):,}."
            )
        left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
        return (left * (singular**2 / (singular**2 + penalty))) @ left.T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs of ``transform`` by the positions of the chosen rows."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # It checks the names.
        return np.array([f"row_{position}" for position in self.selected_], dtype=object)

    def _fit_sample(self, sample: Sample) -> Self:
        check_choice("method", self.method, ("greedy", "autoencoder"))
        check_dense_size("CoreRows", len(sample), sample.encodings.width)
        k = checked_size(self.k, len(sample), "rows")
        self._store_schema(sample.encodings)
        matrix, self.mean_ = centred(sample.dense())
        ranges = np.ptp(matrix, axis=0) if self.scale else np.ones(len(self.mean_))
        self.offset_, self.scale_ = self.mean_ * self.scale, 1 / np.where(ranges > 0, ranges, 1)
        matrix += self.mean_ - self.offset_
        matrix *= self.scale_
        self.order_ = self._choose(matrix, k)
        self.selected_ = np.sort(self.order_)
        self.components_ = matrix[self.selected_]
        if (rank := np.linalg.matrix_rank(self.components_, rtol=_RANK_TOLERANCE)) < k:
            notify(
                f"Only {rank:,} of the {k:,} chosen rows add anything: the table has no more "
                "independent directions. Choose fewer rows."
            )
        return self

    def _choose(self, matrix: Array, k: int) -> Index:
        if self.method == "greedy":
            return choose_columns(matrix.T / (np.abs(matrix).max() or 1), k).order
        from suffice.selection.core_rows.network import row_scores  # The search needs no JAX.

        scores = row_scores(matrix, k, draw_seed(self.random_state))
        return np.argsort(-scores, kind="stable")[:k]

    def _sample(self, X: Any) -> Sample:
        check_is_fitted(self)
        if len(getattr(X := in_memory(X), "shape", ())) == 2:
            check_same_columns(self, X)
        return Sample.read_like(self.parts_, X)

    def _scaled(self, values: np.ndarray) -> Array:
        return (values - self.offset_) * self.scale_


def spans_every_row(basis: Array) -> bool:
    """Whether any row at all is a weighted sum of the rows of ``basis``."""
    return bool(np.linalg.matrix_rank(basis, rtol=_RANK_TOLERANCE) == basis.shape[1])


def row_weights(rows: Array, basis: Array) -> Array:
    """Regress each row on the rows of ``basis``, over the values that it has."""
    gaps = np.isnan(rows)
    weights = np.where(gaps, 0, rows) @ np.linalg.pinv(basis, _RANK_TOLERANCE)
    gappy = np.flatnonzero(gaps.any(axis=1))
    patterns, pattern_of = np.unique(gaps[gappy], axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        alike = gappy[pattern_of.ravel() == index]
        inverse = np.linalg.pinv(basis[:, ~pattern], _RANK_TOLERANCE)
        weights[alike] = rows[np.ix_(alike, ~pattern)] @ inverse
    return weights


def row_errors(rows: Array, basis: Array) -> Array:
    """Each row's squared error when it is rebuilt from the rows of ``basis``."""
    return np.nansum((rows - row_weights(rows, basis) @ basis) ** 2, axis=1)
