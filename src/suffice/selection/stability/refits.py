"""Refit any selector on subsamples of a table, and measure each fit with one linear rebuild."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import take_rows
from suffice.data.row_keys import RowKeys
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector, fit_on_part, search_space
from suffice.selection.covariance.moments import Moments, merge
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet, sample_moments
from suffice.selection.inputs.sample import Sample, centre_within
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError

# Twenty chunks' moments take 360 MB at this width, or four times that with gaps.
_MOST_MERGED = 1500
_MOST_SCORED_VALUES, _LEAST_SCORED_ROWS, _MOST_SCORED_ROWS = 2_000_000, 500, 20_000


@dataclass(frozen=True)
class Subsample:
    """Some rows, with their moments if the table is narrow enough for merging to save time."""

    rows: Index
    moments: Moments | None

    def __add__(self, other: "Subsample") -> "Subsample":
        rows = np.concatenate([self.rows, other.rows])
        if self.moments is None or other.moments is None:
            return Subsample(rows, None)
        return Subsample(rows, merge(self.moments, other.moments))


@dataclass(frozen=True)
class Refit:
    """Some columns, and the rebuild of all dimensions from them."""

    columns: Index
    ridge: Ridge
    mean: Array

    def errors(self, values: Array) -> Array:
        """What the rebuild misses of each value, with NaN for gaps."""
        centred = values - self.mean
        return centred - self.ridge.predict(centred[:, self.ridge.dims])


class Refits:
    """A selector and its table, read once.

    Attributes
    ----------
    chosen : the columns chosen from all rows, or by the selector as it was given, if fitted.
    free : the columns that the selector could choose or leave, one for each of its features.
    rows : the rows to resample. Copies count once, or leaving one out would change nothing.
    scored, values : the rows on which fits are measured, and their dimensions.
    """

    def __init__(
        self, selector: Any, X: Any, keys: RowKeys, y: Any, batches: Any, seed: int
    ) -> None:
        self._is_panel = isinstance(selector, PanelSelector)
        self._selector, self._X, self._y = selector, X, y
        extra = {} if batches is None else {"batches": batches}
        fitted = selector if _is_fitted(selector) else clone(selector).fit(X, y, **extra)
        if self._is_panel:
            self.sample = Sample.read_like(fitted.parts_, fitted._expression(X), y, batches)
        else:
            # Another library's selector sees every column, so none is set aside.
            self.sample = Sample.read(X, RowKeys(), None, batches, {"keep": range(np.shape(X)[1])})
        self.sample = self.sample.checked().keyed(keys).with_copies()
        self.rows = np.arange(len(self.sample))
        if (copies := self.sample.dependence.copies) is not None:
            self.rows = np.sort(np.unique(copies, return_index=True)[1])
        self.encoding = self.sample.encodings.table
        self.whole = TrainingSet.of(self.sample, seed)
        self.targets = fitted.targets_ if self._is_panel else self.whole.targets(None, True)
        if not self.whole.covariance.target_variance(self.targets).sum() > 0:
            raise InputError("Every column is constant, so there is no selection to resample.")
        self.chosen = fitted.order_ if self._is_panel else self._support(fitted)
        self.free = self._free_columns(fitted)
        self._merges = self.sample.encodings.width <= min(_MOST_MERGED, len(self.sample))
        self._draw_scored_rows(seed)
        # Like the losses, this leaves out the gaps.
        deviations = self.targets.of(self.values - self.whole.covariance.mean)
        self.total = np.nansum(deviations**2) / len(deviations)

    def _draw_scored_rows(self, seed: int) -> None:
        width = self.sample.encodings.width
        count = int(np.clip(_MOST_SCORED_VALUES // width, _LEAST_SCORED_ROWS, _MOST_SCORED_ROWS))
        # The chunks are cut from the permutation that this seed gives, so another is needed.
        self.scored = np.sort(np.random.default_rng([seed, 1]).permutation(self.rows)[:count])
        self.values = self.sample.take(self.scored).dense().astype(np.float64)
        if self.sample.batches is not None:
            centre_within(self.values, self.sample.batches[self.scored])
            self.values += self.whole.covariance.mean

    def subsample(self, rows: Index) -> Subsample:
        """Measure some rows, once, for all the fits that will use them."""
        return Subsample(rows, sample_moments(self.sample.take(rows)) if self._merges else None)

    def training_set(self, subsample: Subsample) -> TrainingSet:
        """Return the covariance of a subsample, with its rows if the selector needs them."""
        recent = self.whole.recent  # Which sensors have closed does not depend on the resample.
        if subsample.moments is None:
            return replace(TrainingSet.of(self.sample.take(subsample.rows)), recent=recent)
        training = TrainingSet.from_moments(self.sample.encodings, subsample.moments)
        selector = self._selector
        by_moments = isinstance(selector, ColumnSelector) and selector.min_detection is None
        needs_rows = self._is_panel and not by_moments
        sample = self.sample.take(subsample.rows) if needs_rows else None
        return replace(training, sample=sample, recent=recent)

    def fit(self, subsample: Subsample, training: TrainingSet | None = None) -> Refit:
        """Choose columns from a subsample, and fit their rebuild on it."""
        training, selector = training or self.training_set(subsample), clone(self._selector)
        if self._is_panel:
            fit_on_part(selector, training)
            return Refit(selector.selected_, selector.ridge_, training.covariance.known_mean)
        rows = np.sort(subsample.rows)
        selector.fit(_take(self._X, rows), None if self._y is None else _take(self._y, rows))
        return self.rebuild(training, self._support(selector))

    def rebuild(self, training: TrainingSet, columns: Index) -> Refit:
        """Fit the rebuild from given columns."""
        dims, covariance = self.encoding.dims(columns), training.covariance
        ridge = covariance.ridge(self.targets, dims, covariance.rows(dims))
        return Refit(columns, ridge, covariance.known_mean)

    def losses(self, fit: Refit, where: Any) -> Array:
        """The squared error of each of ``values[where]``, over the rows' mean squared deviation."""
        return np.nansum(self.targets.of(fit.errors(self.values[where])) ** 2, axis=1) / self.total

    def among_scored(self, rows: Index) -> NDArray[np.bool_]:
        """Mark the scored rows that are among these."""
        return np.isin(self.scored, rows, assume_unique=True)

    def scaled_rows(self) -> Array:
        """The scored rows of the table: centred, weighted as the targets are, and gaps zero."""
        width, importance = len(self.encoding), self.targets.importance()
        scale = np.sqrt(importance[:width])
        if not scale.all() or self.targets.kind != "columns":
            scale = self.encoding.unit_scale(self.whole.covariance.variance[:width])
        rows = np.nan_to_num(self.values - self.whole.covariance.mean)[:, :width] * scale
        return rows - rows.mean(axis=0)

    def _support(self, selector: Any) -> Index:
        support = selector.get_support()
        if len(support) != len(self.encoding.schema.columns):
            raise InputError(
                f"The selector was fitted on {len(support):,} columns, but X has "
                f"{len(self.encoding.schema.columns):,}. Pass the table that it was fitted on."
            )
        return np.flatnonzero(support)

    def _free_columns(self, fitted: Any) -> Index:
        owner = self.encoding.owner
        varies = np.unique(owner[self.whole.covariance.variance[: len(owner)] > 0])
        if not self._is_panel:
            return varies
        blocks, feasible = search_space(fitted, self.whole)
        features = np.setdiff1d(np.flatnonzero(feasible.allowed), feasible.forced)
        return np.intersect1d([owner[blocks.dims([feature])[0]] for feature in features], varies)


def _is_fitted(selector: Any) -> bool:
    try:
        check_is_fitted(selector)
    except NotFittedError:
        return False
    return True


def _take(values: Any, rows: Index) -> Any:
    return take_rows(values.tocsr() if sparse.issparse(values) else values, rows)
