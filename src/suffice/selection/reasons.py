"""Why each feature is in a panel, and how the other columns follow from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.selection.covariance.ridge import Ridge
from suffice.selection.inputs.encoding import Encoding
from suffice.selection.inputs.sample import Encodings
from suffice.selection.inputs.targets import Targets
from suffice.support.arrays import Array, Index, inverse_deviation


@dataclass(frozen=True)
class Reason:
    """One chosen feature. The figures are shares of variance on the training rows.

    Attributes
    ----------
    name : the column's label, or its group's.
    columns : the positions of its columns.
    gain : what it adds to the features before it.
    cost : what it costs.
    forced : whether ``include`` named it.
    substitutes : the best features to have in its place, each with what the exchange loses.
    """

    name: Any
    columns: tuple[int, ...]
    gain: float
    cost: float
    forced: bool
    substitutes: tuple[tuple[Any, float], ...]


def stand_ins(rows: Array, variance: Array, dims: Index, encoding: Encoding) -> tuple[Index, Array]:
    """Find the chosen column that each column correlates with most, and that correlation.

    ``rows`` holds the covariance of the chosen ``dims`` with all dimensions.
    """
    inverse = inverse_deviation(variance[: len(encoding)])
    scaled = rows[:, : len(encoding)] * inverse[dims, None]
    nearest = np.abs(scaled).argmax(axis=0)
    strength = scaled[nearest, np.arange(len(encoding))] * inverse
    # A categorical column takes the absolute correlation of its strongest indicator.
    categorical = (encoding.level >= 0) | (encoding.level[dims[nearest]] >= 0)
    strength = np.where(categorical, np.abs(strength), strength)
    weakest_first = np.argsort(np.abs(strength), kind="stable")
    stand_in = np.full(len(encoding.schema.columns), -1, dtype=np.intp)
    correlation = np.zeros(len(stand_in))
    stand_in[encoding.owner[weakest_first]] = encoding.owner[dims[nearest[weakest_first]]]
    correlation[encoding.owner[weakest_first]] = strength[weakest_first]
    stand_in[correlation == 0] = -1
    stand_in[encoding.owner[dims]] = encoding.owner[dims]
    return stand_in, np.clip(correlation, -1, 1)


def count_independent(covariance: Array, owner: Index) -> int:
    """Count the columns that the ones before them do not already span."""
    scale = inverse_deviation(covariance.diagonal())
    correlation = covariance * np.outer(scale, scale) + 1e-10 * np.eye(len(owner))
    return len(np.unique(owner[np.linalg.cholesky(correlation).diagonal() > 1e-3]))


def weight_table(
    encodings: Encodings, targets: Targets, ridge: Ridge, mean: Array, offsets: Array
) -> Any:
    """Write a rebuild as a Polars frame of intercepts and weights. Scores add ``offsets``."""
    import polars as pl

    names = encodings.table.names() + (encodings.outside.names() if encodings.outside else [])
    inputs = [str(names[dim]) for dim in ridge.dims]
    weights = np.vstack([mean - mean[ridge.dims] @ ridge.weights, ridge.weights])
    if targets.kind == "scores":
        names = [*targets.names, *names]
        weights = np.hstack([replace(targets, scale=None).of(weights), weights])
        weights[0, : len(offsets)] += offsets
    headers = ["rebuilt", "intercept"]
    while set(headers) & set(inputs):
        headers = [f"({header})" for header in headers]
    return pl.DataFrame(
        dict(zip([*headers, *inputs], [list(map(str, names)), *weights], strict=True))
    )
