"""The base of the selectors that hold all rows as a dense matrix, and score every column."""

from typing import Any

import numpy as np

from suffice.selection.base import PanelSelector
from suffice.selection.covariance.study import Study
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Array
from suffice.support.errors import InputError

MOST_DENSE_VALUES = 500_000_000


class ScoringSelector(PanelSelector):
    """A subclass implements ``_check_settings``, and a ``_rank`` that calls ``_set_scores``."""

    def _check_settings(self) -> None:
        raise NotImplementedError

    def _read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        self._check_settings()
        sample = super()._read(X)
        check_dense_size(type(self).__name__, len(sample), sample.parts.width, least_rows=2)
        return sample

    def _fit_study(self, study: Study) -> Any:
        self.schema_, self.mean_ = study.parts.table.schema, study.covariance.mean
        return super()._fit_study(study)

    def _set_scores(self, scores: Array) -> None:
        """Keep the scores of the usable columns, with NaN for those that are set aside."""
        self.scores_ = np.full(len(self.schema_.columns), np.nan)
        self.scores_[self.schema_.usable] = scores


def check_dense_size(method: str, n_rows: int, width: int, least_rows: int = 1) -> None:
    """Refuse too few rows, or a table that is too large to hold densely."""
    if n_rows < least_rows:
        raise InputError(f"{method} needs {least_rows} rows or more, but n_samples={n_rows}.")
    if n_rows * width > MOST_DENSE_VALUES:
        raise InputError(
            f"{method} holds the table densely, and {n_rows:,} x {width:,} is more than "
            f"{MOST_DENSE_VALUES:,} values. Fit on a sample of the rows."
        )
