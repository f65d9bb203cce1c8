"""What every column selector shares: tables in, the caller's type out, and the rebuild."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffice.data.arrays.annotated import as_matrix, expression
from suffice.data.arrays.matrix import dense
from suffice.data.containers import as_array, is_annotated, is_dask, is_frame, take_columns
from suffice.data.matching import check_same_columns
from suffice.data.splits import draw_seed
from suffice.data.table import Table
from suffice.selection.chunked.cluster import first_rows
from suffice.selection.covariance.study import Study
from suffice.selection.inputs.sample import Sample, centre_within
from suffice.selection.inputs.targets import Targets
from suffice.selection.reasons import count_independent, stand_ins, weight_table
from suffice.selection.search.rules import Rules
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_count
from suffice.support.errors import InputError, listing, notify


@dataclass(frozen=True)
class ScaledRows:
    """The rows that a selector ranks: centred, scaled if asked, and with zeros in the gaps.

    Dimension i of ``matrix`` belongs to feature ``owner[i]``, counted from 0 over the usable
    columns. A categorical column has several dimensions. ``k`` features are wanted.
    """

    matrix: Array
    owner: Index
    k: int
    seed: int

    @property
    def n_features(self) -> int:
        """The number of features to choose from."""
        return int(self.owner[-1]) + 1

    def best_first(self, scores: Array) -> Index:
        """Order the features by the highest score among their dimensions, with NaN last."""
        best = np.full(self.n_features, -np.inf)
        np.fmax.at(best, self.owner, scores)
        return np.argsort(-best, kind="stable")


class PanelSelector(SelectorMixin, BaseEstimator):
    """The base of the column selectors.

    A subclass takes ``k``, ``scale``, ``ignore``, ``keep``, ``categorical``, ``missing`` and, if
    it draws anything, ``random_state``. It implements ``_rank``.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, ascending, as ``transform`` returns them.
    order_ : ndarray of int
        The same, most useful first.
    stand_in_, correlation_ : ndarray of shape (n_features_in_,)
        For each column, the chosen column that it correlates with most, or -1, and how much.
    schema_ : Schema
        The kind that was found for each column.
    n_samples_seen_ : int
        The number of rows fitted on.
    training_score_ : float
        The share of variance rebuilt on those rows, which flatters the panel. See ``score``.
    """

    k: int | None
    scale: bool

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose columns of X, an array or a pandas or Polars frame. y is ignored."""
        return self._fit_study(Study.of(self._read(X, y)))

    def transform(self, X: Any) -> Any:
        """Cut X down to the chosen columns, keeping its type and its values."""
        check_is_fitted(self)
        if is_annotated(X):
            names = [self.schema_.names[j] for j in self.selected_]
            if self.schema_.named and (absent := sorted(set(names) - set(X.var_names))):
                raise InputError(f"var_names lacks chosen genes: {listing(absent)}. Is it in .raw?")
            return X[:, names if self.schema_.named else self.selected_]
        if is_dask(X):
            check_same_columns(self, first_rows(X))
        else:
            X = X if is_frame(X) else as_array(X, sparse=True)
            check_same_columns(self, X)
            if is_frame(X) and not self.schema_.named and Table(X).named:
                X = np.asarray(X)  # Its names are not the ones that get_feature_names_out gives.
        return take_columns(X, self.selected_)

    def reconstruct(self, X: Any) -> Any:
        """Rebuild all columns, in their own units, from the chosen ones.

        X has the chosen columns, alone or among the others. Gaps in them are filled too.
        Rebuilt values have less spread than real ones, and stronger correlations.
        """
        codes, rebuilt = self._rebuild(X)
        encoding = self.parts_.table
        result = encoding.collapse(rebuilt[:, : len(encoding)])
        result[:, self.selected_] = np.where(np.isnan(codes), result[:, self.selected_], codes)
        return self.schema_.decode(result, like=X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of X's variance, about the fitted means, that the panel rebuilds."""
        return self._score(X, y, None)

    def rebuild_weights(self) -> Any:
        """Return the linear rebuild as a Polars frame, with one row for each rebuilt value.

        A value is its ``intercept`` plus each chosen column times its weight, in the columns' own
        units. ``colour=red`` is 1 for that category and 0 for the others.
        """
        check_is_fitted(self)
        return weight_table(self.parts_, self.targets_, self.ridge_, self.mean_)

    def _rank(self, rows: ScaledRows) -> Index:
        """Return at least ``rows.k`` distinct features, most useful first."""
        raise NotImplementedError

    def _decode(self, chosen: Array) -> Array:
        """Map the centred dimensions ``ridge_.dims``, with NaN for gaps, to all dimensions."""
        return self.ridge_.predict(chosen)

    def _read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        return Sample.read(X, None, batches, self._reading_options())

    def _reading_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("ignore", "keep", "categorical", "missing")}

    def _fit_study(self, study: Study) -> Self:
        """Fit on rows that are already read and measured."""
        assert study.sample is not None
        encoding, covariance = study.parts.table, study.covariance
        usable = encoding.schema.usable
        k = checked_size(self.k, len(usable))
        self.scale_ = (
            encoding.unit_scale(covariance.variance) if self.scale else np.ones(len(encoding))
        )
        matrix = np.nan_to_num(study.sample.dense() - covariance.mean, copy=False)
        matrix *= self.scale_
        seed = draw_seed(getattr(self, "random_state", 0))
        rows = ScaledRows(matrix, np.searchsorted(usable, encoding.owner), k, seed)
        order = usable[np.asarray(self._rank(rows))[:k]]
        self._store(study, study.targets(None, self.scale), order)
        correlation = study.covariance.rows(self.ridge_.dims)[:, self.ridge_.dims]
        warn_if_redundant(k, count_independent(correlation, encoding.owner[self.ridge_.dims]))
        return self

    def _freedom(self, study: Study, size: int) -> tuple[Blocks, Rules]:
        """Return the features, and the rules that any panel of this size would have to meet."""
        encoding = study.parts.table
        blocks = Blocks(np.searchsorted(encoding.schema.usable, encoding.owner))
        return blocks, Rules(np.ones(len(blocks), dtype=bool), size)

    def _store(
        self, study: Study, targets: Targets, order: Index, most_error: float = np.inf
    ) -> None:
        """Keep the chosen columns, and fit their rebuild."""
        encoding, covariance = study.parts.table, study.covariance
        self.schema_, self.parts_, self.targets_ = encoding.schema, study.parts, targets
        self.order_, self.selected_ = order, np.sort(order)
        self.mean_, self.n_samples_seen_ = covariance.mean, covariance.count
        self.n_features_in_ = len(encoding.schema.columns)
        for stale in "feature_names_in_", "source_":
            self.__dict__.pop(stale, None)
        if encoding.schema.named:
            self.feature_names_in_ = np.array(encoding.schema.names, dtype=object)
        dims = encoding.dims(order)
        rows, variance = covariance.rows(dims), covariance.variance
        self.ridge_ = covariance.ridge(targets, dims, rows, most_error)
        self.stand_in_, self.correlation_ = stand_ins(rows, variance, dims, encoding)
        total = covariance.target_variance(targets).sum() or 1.0
        weights = targets.of(self.ridge_.weights)
        saved = 2 * np.vdot(weights, targets.of(rows)) - np.vdot(rows[:, dims], weights @ weights.T)
        self.training_score_ = float(saved / total)

    def _rebuild(self, X: Any) -> tuple[np.ndarray, Array]:
        """Return the codes of the chosen columns, and all dimensions rebuilt from them."""
        check_is_fitted(self)
        codes = dense(self.schema_.codes(as_matrix(self._expression(X)) or X, self.selected_))
        chosen = self.parts_.table.expand(codes, self.selected_) - self.mean_[self.ridge_.dims]
        return codes, self._decode(chosen) + self.mean_

    def _score(self, X: Any, y: Any, batches: Any) -> float:
        check_is_fitted(self)
        self._check_table(X)
        sample = Sample.read_like(self.parts_, self._expression(X), y, batches)
        error = total = 0.0
        for block in (
            sample.blocks() if sample.batches is None else _by_batch(sample, sample.batches)
        ):
            rows = block.dense() - self.mean_
            if block.batches is not None:
                centre_within(rows, block.batches)
            error += np.nansum(np.square(self.targets_.of(self._residuals(rows))))
            total += np.nansum(np.square(self.targets_.of(rows)))
        return float(1 - error / total) if total > 0 else float(error == 0)

    def _residuals(self, rows: Array) -> Array:
        """Return what is left of centred rows after rebuilding them. Gaps stay gaps."""
        dims = self.ridge_.dims
        residuals = rows - self._decode(rows[:, dims])
        residuals[:, dims] *= 0  # The chosen columns are kept, whatever the decoder makes of them.
        return residuals

    def _expression(self, X: Any) -> Any:
        """Take from an AnnData object the matrix that the panel was fitted on."""
        return expression(X, **getattr(self, "source_", {})) if is_annotated(X) else X

    def _check_table(self, X: Any) -> None:
        if not is_annotated(X) and as_matrix(X) is None:
            check_same_columns(self, X if is_frame(X) else as_array(X, sparse=True))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ridge_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def checked_size(k: Any, available: int, what: str = "to choose from") -> int:
    """Return k, or raise if it is not a count between 1 and ``available``."""
    if check_count("k", k) > available:
        # scikit-learn's checks look for these words when there is a single column.
        count = "1 feature(s)" if available == 1 else f"{available:,}"
        raise InputError(f"k={k} is more than the {count} {what}. Give at most {available:,}.")
    return int(k)


def warn_if_redundant(size: int, useful: int) -> None:
    """Say so if some of the chosen features add nothing to the others."""
    if useful < size:
        notify(
            f"Only {useful:,} of the {size:,} chosen features add anything. The rest are "
            "constant, repeat the others, or exceed what these rows can tell apart."
        )


def _by_batch(sample: Sample, batches: Index) -> Iterator[Sample]:
    return (sample.take(np.flatnonzero(batches == batch)) for batch in np.unique(batches))
