"""Tables of numbers: pivoted QR as the rival, and for sensors their errors and their failures."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.estimates import margins
from suffice.selection.evaluation.fields.field import Field
from suffice.selection.evaluation.fold_scorer import HeldOutRows
from suffice.selection.evaluation.result import Shares
from suffice.support.arrays import Index

_MOST_FAILURES = 100


class Numbers(Field):
    """A panel that rebuilds all columns of a table of numbers."""

    def rankings(self, training: TrainingSet, allowed: NDArray[np.bool_]) -> dict[str, Index]:
        """Pivot on the first k principal axes, with means in the gaps, as PySensors does."""
        covariance, sample = training.covariance, training.sample
        if isinstance(covariance, ImplicitCovariance):
            return {}
        if np.min(covariance.coverage) < 1 and sample and not sparse.issparse(sample.codes):
            means = training.encodings.table.collapse(covariance.mean[None])
            filled = replace(sample, codes=np.where(np.isnan(sample.codes), means, sample.codes))
            covariance = TrainingSet.of(filled).covariance
        axes = covariance.components(self.panel.targets_, len(self.panel.order_)) * allowed
        return {"pivoted QR": linalg.qr(axes, mode="r", pivoting=True)[1].astype(np.intp)}


class Sensors(Numbers):
    """The same, where the columns are sites that are measured again and again."""

    name = "sensors"

    def details(self, held: HeldOutRows, chosen: Ridge, listed: Ridge) -> dict[str, Any]:
        """A chosen site's error is that of filling it in from the others when it fails."""
        inputs = held.rows[:, listed.dims]
        errors, saved = held.rows - listed.predict(inputs), held.saved_by(listed, inputs)
        errors[:, listed.dims] = np.nan
        inside, rebuilt = np.zeros((2, len(errors), 1))
        if (variance := held.error_variance(listed)) is not None:
            within = np.abs(errors) <= margins(listed, variance, held.n_fitted, inputs)
            inside[:, 0], rebuilt[:, 0] = within.sum(axis=1), (~np.isnan(errors)).sum(axis=1)
        losses = np.full(inputs.shape, np.nan)
        for i, dim in enumerate(listed.dims if len(listed.dims) <= _MOST_FAILURES else ()):
            left = held.rows - listed.predict(np.where(listed.dims == dim, np.nan, inputs))
            errors[:, dim] = left[:, dim]
            losses[:, i] = saved - held.saved(held.targets.of(left))
        return {
            "squared_error": Shares.of(
                np.nan_to_num(errors**2), ~np.isnan(errors) * 1.0, held.units
            ),
            "failure_loss": held.shares(list(losses.T)),
            "inside": Shares.of(inside, rebuilt, held.units),
            "present": Shares.of(~np.isnan(held.rows) * 1.0, np.ones(1), held.units),
        }
