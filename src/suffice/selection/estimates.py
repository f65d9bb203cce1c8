"""More from a panel's rebuilt values: a predicted label, and a 95% interval for each."""

from typing import Any

import numpy as np

from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.inputs.sample import Encodings
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError
from suffice.support.intervals import t_margin


def class_dims(encodings: Encodings) -> dict[int, Index]:
    """Map the position of each outside quantity that is a label to its classes' dimensions."""
    if (outside := encodings.outside) is None:
        return {}
    labels = np.unique(outside.owner[outside.level >= 0]).tolist()
    return {j: len(encodings.table) + np.flatnonzero(outside.owner == j) for j in labels}


def classify(ridge: Ridge, mean: Array, classes: Index, chosen: Array) -> Index:
    """Return the likeliest of the ``classes`` for centred rows, taking all as equally common.

    The rebuild of the classes' indicators holds all that is needed: its weights give each class's
    mean, and the spread within classes is the total less that of those means.
    """
    total, shares = np.linalg.inv(ridge.precision), mean[classes]
    seen = shares > 0
    centres = total @ ridge.weights[:, classes[seen]] / shares[seen]
    within = total - (centres * shares[seen]) @ centres.T + 1e-6 * np.diag(total.diagonal())
    slopes = np.linalg.solve(within, centres)
    scores = ridge.filled(chosen) @ slopes - 0.5 * np.einsum("kc,kc->c", centres, slopes)
    return np.flatnonzero(seen)[scores.argmax(axis=1)]


def predict_labels(panel: PanelSelector, X: Any) -> dict[str, list[Any]]:
    """Predict, from the chosen columns of X, each outside quantity that is a label."""
    predictions, outside = {}, panel.parts_.outside
    for j, classes in class_dims(panel.parts_).items():
        assert outside is not None
        column, found = outside.schema.columns[j], panel._chosen(X)[1]
        codes = classify(panel.ridge_, panel.mean_, classes, found).astype(np.float64)
        predictions[column.name] = column.decode(codes).tolist()
    return predictions


def margins(ridge: Ridge, error_variance: Array, count: int, chosen: Array) -> Array:
    """Return half the width of the interval of each dimension, in each row of ``chosen``."""
    patterns, pattern = np.unique(np.isnan(chosen), axis=0, return_inverse=True)
    variances = np.tile(error_variance, (len(patterns), 1))
    for variance, absent in zip(variances, patterns, strict=True):
        weights, precision = ridge.weights[absent], ridge.precision[np.ix_(absent, absent)]
        variance += np.einsum("kd,kd->d", weights, np.linalg.solve(precision, weights))
    return t_margin(np.sqrt(variances), max(count - 1 - len(ridge.dims), 1))[pattern]


def column_margins(panel: PanelSelector, X: Any) -> dict[str, Array]:
    """Return the margins of each numeric column that is rebuilt from the chosen columns of X."""
    if not isinstance(panel, ColumnSelector) or not hasattr(panel, "error_variance_"):
        raise InputError(
            "--intervals (intervals=) needs a panel from the greedy search of this release. "
            "Select again, with --grow to keep its columns."
        )
    found = margins(panel.ridge_, panel.error_variance_, panel.n_samples_seen_, panel._chosen(X)[1])
    columns = (panel.schema_.columns[j] for j in panel.parts_.table.owner)
    return {c.name: found[:, dim] for dim, c in enumerate(columns) if c.kind == "numeric"}
