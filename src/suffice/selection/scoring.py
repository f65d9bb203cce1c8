"""The base of the selectors that hold all rows as a dense matrix, and score every column."""

from typing import Any

import numpy as np

from suffice.selection.base import PanelSelector
from suffice.selection.moments import Array
from suffice.selection.sample import Sample
from suffice.selection.settings import check_dense_size
from suffice.selection.study import Study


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
