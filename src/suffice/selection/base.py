"""What every column selector shares: tables in, the caller's type out, and the rebuild."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import (
    as_array,
    in_memory,
    is_annotated,
    is_frame,
)
from suffice.data.labels import are_strings
from suffice.data.matching import check_same_columns
from suffice.data.matrices import as_matrix, dense, expression, ranges, source_within
from suffice.data.new_rows.records import as_table_of_rows
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.selector_mixin import KeepsColumns
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Encodings, Sample, centre_within
from suffice.selection.inputs.targets import Targets
from suffice.selection.reasons import Reason, stand_ins, weight_table
from suffice.support.arguments import Keys, Missing, Seed
from suffice.support.arrays import Array, Index
from suffice.support.errors import notify


class TableEstimator(BaseEstimator):
    """The base of the estimators that choose k columns or rows. Each takes these parameters."""

    k: Any
    scale: bool | None
    random_state: Seed
    ignore: Keys
    keep: Keys
    categorical: Keys
    missing: Missing

    def _reading_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("ignore", "keep", "categorical", "missing")}

    def _named(self) -> list[Any]:
        """The arguments that ask for columns to be used."""
        return [self.keep, self.categorical]

    def _store_schema(self, encodings: Encodings) -> None:
        self.parts_, self.schema_ = encodings, encodings.table.schema
        self.n_features_in_ = len(self.schema_.columns)
        self.__dict__.pop("feature_names_in_", None)
        if self.schema_.named and are_strings(self.schema_.names):
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class PanelSelector(KeepsColumns, TableEstimator):
    """The base of the column selectors. A subclass implements ``_read`` and ``_fit_measured``.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, ascending, as ``transform`` returns them.
    order_ : ndarray of int
        The same, most useful first.
    reasons_ : tuple of Reason
        One for each chosen feature, in that order.
    stand_in_, correlation_ : ndarray of shape (n_columns,)
        For each column, the chosen column that it correlates with most, or -1, and how much.
    schema_ : Schema
        The kind that was found for each column.
    n_samples_seen_ : int
        The number of rows fitted on.
    training_score_ : float
        The share of variance rebuilt on those rows, which flatters the panel. See ``score``.
        It is NaN if the panel holds all that is to be rebuilt.
    """

    reasons_: tuple[Reason, ...]
    source_: dict[str, Any] | None = None
    """The ``layer`` and ``use_raw`` by which the matrix was taken from an AnnData object."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose columns of X, an array or a pandas or Polars frame. y is ignored."""
        sample = self._read(X, row_keys_of(self, X, splits=False), y, None)
        return self._fit_measured(TrainingSet.of(sample.with_exact_copies()))

    def reconstruct(self, X: Any) -> Any:
        """Rebuild all columns, in their own units, from the chosen ones.

        X has the chosen columns, alone or among the others. Their values stay, and
        gaps in them are filled.
        Rebuilt values have less spread than real ones, and stronger correlations.
        """
        codes, rebuilt = self._rebuild(X := self._new_rows(X))
        encoding = self.parts_.table
        result = encoding.collapse(rebuilt[:, : len(encoding)])
        result[:, self.selected_] = np.where(np.isnan(codes), result[:, self.selected_], codes)
        return self.schema_.decode(result, like=X, given=self.selected_.tolist())

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of X's variance, about the fitted means, that the panel rebuilds.

        It is NaN, with a notice, if there is no such variance outside the chosen columns.
        """
        return self._score(X, y, None)

    def rebuild_weights(self) -> Any:
        """Return the linear rebuild as a Polars frame, with one row for each rebuilt value.

        A value is its ``intercept`` plus each chosen column times its weight, in the columns' own
        units. ``colour=red`` is 1 for that category and 0 for the others.
        """
        check_is_fitted(self)
        return weight_table(
            self.parts_, self.targets_, self.ridge_, self.mean_, self._score_offsets()
        )

    def _weighs_equally(self, schema: Schema) -> bool:
        """Resolve ``scale``. Among genes, equal weights would favour the noise of rare ones."""
        if self.scale is not None:
            return self.scale
        return not schema.genes or getattr(self, "rebuild", None) is not None

    def _score_offsets(self) -> Array:
        """What reverse-keyed items add to each score."""
        return np.zeros(len(self.targets_))

    def _decode(self, chosen: Array) -> Array:
        """Map the centred dimensions ``ridge_.dims``, with NaN for gaps, to all dimensions."""
        return self.ridge_.predict(chosen)

    @property
    def _has_own_decoder(self) -> bool:
        """Whether ``_decode`` is not the ridge regression, so that rivals need ``_decoding``."""
        return False

    def _decoding(self, training: TrainingSet, columns: Index) -> "PanelSelector":
        """Fit this selector's own decoder from other columns."""
        raise NotImplementedError

    def _read(self, X: Any, keys: RowKeys, y: Any, batches: Any) -> Sample:
        """Check the parameters, and read the rows to fit on."""
        raise NotImplementedError

    def _fit_measured(self, training: TrainingSet) -> Self:
        """Choose columns from rows that are already read and measured, and ``_store`` them."""
        raise NotImplementedError

    def _checked(self, training: TrainingSet) -> Self:
        """Raise if the fitted panel misses a constraint. Refits on parts of the rows skip this."""
        return self

    def _store(
        self, training: TrainingSet, targets: Targets, order: Index, most_error: float = np.inf
    ) -> Array:
        """Keep the chosen columns, fit their rebuild, and return their rows of the covariance."""
        encoding, covariance = training.encodings.table, training.covariance
        self._store_schema(training.encodings)
        for outdated in "source_", "held_out_figures_":
            self.__dict__.pop(outdated, None)
        self.targets_, self.order_, self.selected_ = targets, order, np.sort(order)
        self.mean_, self.n_samples_seen_ = covariance.mean, covariance.count
        dims = encoding.dims(order)
        rows, variance = covariance.rows(dims), covariance.variance
        self.ridge_ = covariance.ridge(targets, dims, rows, most_error)
        self.stand_in_, self.correlation_ = stand_ins(rows, variance, dims, encoding)
        total = covariance.target_variance(targets).sum() or 1.0
        weights = targets.of(self.ridge_.weights)
        saved = 2 * np.vdot(weights, targets.of(rows)) - np.vdot(rows[:, dims], weights @ weights.T)
        self.training_score_ = np.nan if targets.lie_within(dims) else float(saved / total)
        return rows

    def _new_rows(self, X: Any) -> Any:
        """Bring X into memory, as a frame if it is a dict, a list of dicts or a row of pandas."""
        check_is_fitted(self)
        return as_table_of_rows(in_memory(X), self.schema_, self.selected_.tolist())

    def _rebuild(self, X: Any) -> tuple[np.ndarray, Array]:
        """Return the codes of the chosen columns, and all dimensions rebuilt from them."""
        codes, chosen = self._chosen(X)
        return codes, self._decode(chosen) + self.mean_

    def _chosen(self, X: Any) -> tuple[np.ndarray, Array]:
        """Return the codes of the chosen columns, and their centred dimensions."""
        check_is_fitted(self)
        codes = dense(self.schema_.codes(as_matrix(self._expression(X)) or X, self.selected_))
        return codes, self.parts_.table.expand(codes, self.selected_) - self.mean_[self.ridge_.dims]

    def _score(self, X: Any, y: Any, batches: Any) -> float:
        check_is_fitted(self)
        self._check_table(X := in_memory(X))
        sample = Sample.read_like(self.parts_, self._expression(X), y, batches)
        return self._score_sample(sample.checked())

    def _score_sample(self, sample: Sample) -> float:
        error = total = size = unchosen = 0.0
        for block in _blocks_or_batches(sample):
            rows = block.dense() - self.mean_
            size += np.nansum(np.square(self.targets_.of(rows)))
            if block.batches is not None:
                centre_within(rows, block.batches)
            error += np.nansum(np.square(self.targets_.of(self._residuals(rows))))
            total += np.nansum(np.square(self.targets_.of(rows)))
            rows[:, self.ridge_.dims] = 0
            unchosen += np.nansum(np.square(self.targets_.of(rows)))
        if unchosen <= 1e-20 * size < total:
            notify("Every column to rebuild is itself chosen, or constant, so the score is NaN.")
            return np.nan
        # Centring rows that are constant within their batches leaves only rounding errors.
        return share_rebuilt(error, total if total > 1e-20 * size else 0.0, sample)

    def _residuals(self, rows: Array) -> Array:
        """Return what is left of centred rows after rebuilding them. Gaps stay gaps."""
        dims = self.ridge_.dims
        residuals = rows - self._decode(rows[:, dims])
        residuals[:, dims] *= 0  # The chosen columns are kept, whatever the decoder makes of them.
        return residuals

    def _expression(self, X: Any) -> Any:
        """Take from an AnnData object the matrix that the panel was fitted on."""
        return expression(X, **source_within(X, self.source_)) if is_annotated(X) else X

    def _check_table(self, X: Any) -> None:
        if not is_annotated(X) and as_matrix(X) is None:
            check_same_columns(self, X if is_frame(X) else as_array(X, sparse=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ridge_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def share_rebuilt(error: float, total: float, sample: Sample) -> float:
    """Return 1 - ``error`` / ``total``, with a notice if the rows give no variance to judge by."""
    if total <= 0:
        notify("Nothing that is to be rebuilt varies in these rows, so the score is NaN.")
        return np.nan
    lows, highs, _ = ranges(sample.codes)
    if len(sample) > 1 and not np.greater(highs, lows).any():
        notify("These rows are all alike, so the score describes just one row.")
    return float(1 - error / total)


def warn_if_redundant(size: int, useful: int) -> None:
    """Say so if some of the chosen features add nothing to the others."""
    if useful == 0:
        notify(
            f"None of the {size:,} chosen features adds anything, so the choice is arbitrary. "
            "Either they are constant, or what is to be rebuilt is."
        )
    elif useful < size:
        notify(
            f"Only {useful:,} of the {size:,} chosen features add anything. The rest are "
            "constant, repeat the others, or exceed what these rows can tell apart."
        )


def _blocks_or_batches(sample: Sample) -> Iterator[Sample]:
    if (batches := sample.batches) is None:
        return sample.blocks()
    return (sample.take(np.flatnonzero(batches == batch)) for batch in np.unique(batches))


def row_keys_of(
    selector: Any, X: Any, groups: Any = None, time: Any = None, splits: bool = True
) -> RowKeys:
    """Find the subject and the time, among the columns that the selector's arguments leave free."""
    return RowKeys.find(in_memory(X), groups, time, selector._named(), splits)
