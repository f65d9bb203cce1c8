"""Keep what a model stores from standing for only a few people."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_ROWS = 10


def least_rows(n_rows: int) -> int:
    """Return the fewest rows that a leaf or a category of a table may stand for.

    A table of under a hundred rows gets a tenth of them, since it could learn little otherwise.
    """
    return min(LEAST_ROWS, max(1, n_rows // 10))


def private_quantiles(
    values: NDArray[Any], levels: Any, weights: Any = None, least: int | None = None
) -> NDArray[Any]:
    """Return levels x columns quantiles, of which none is a value that only a few rows have.

    Such a value gives way to the mean of a run of its neighbours in order. Gaps come last.
    """
    order, least = np.argsort(values, axis=0), least or least_rows(len(values))
    ordered = np.take_along_axis(values, order, axis=0)
    reached = np.cumsum((np.ones(len(values)) if weights is None else weights)[order], axis=0)
    starts = np.arange(len(values) // least) * least
    sizes = np.diff(starts, append=len(values))[:, None]
    means = np.add.reduceat(ordered.astype(np.float64), starts, axis=0) / sizes
    columns, quantiles = np.arange(values.shape[1]), []
    for level in levels:
        place = (reached < level * reached[-1]).sum(axis=0).clip(max=len(values) - 1)
        value, run = ordered[place, columns], (place // least).clip(max=len(starts) - 1)
        common = (ordered == value).sum(axis=0) >= least
        quantiles.append(np.where(common, value, means[run, columns]))
    return np.array(quantiles, dtype=values.dtype)


def private_knots(values: NDArray[Any], levels: Any, fewest: int) -> NDArray[Any]:
    """Return the ends of a vector's range, and its distinct private quantiles at these levels.

    If a spike leaves under ``fewest`` of them, the other values get quantiles of their own.
    """
    knots = np.union1d(private_quantiles(values[:, None], levels), [values.min(), values.max()])
    rest, least = values[~np.isin(values, knots)], least_rows(len(values))
    if len(knots) >= fewest or len(rest) < least:
        return knots
    return np.union1d(knots, private_quantiles(rest[:, None], levels[::2], least=least))
