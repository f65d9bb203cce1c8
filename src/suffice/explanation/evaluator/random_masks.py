"""Masks that are drawn without looking at the row, so that they can carry no code."""

import numpy as np
from numpy.typing import NDArray

from suffice.labelled.spaces.space import Masks

_LEVELS = 2**16
# Among more features than this, a few are found faster by partitioning than by sorting.
_WIDE = 1000


def random_masks(
    rng: np.random.Generator,
    available: Masks,
    rate: float | None = None,
    salience: NDArray[np.float32] | None = None,
) -> Masks:
    """Show each available feature with probability ``rate``, or with a rate drawn per row.

    Drawn rates cover sparse masks, which explanations use, and full ones, which score the
    ceiling. A feature of ``salience`` 2 gets two chances to be shown.
    """
    count, width = len(available), len(available.T)
    if rate is None:
        sparse = np.exp(rng.uniform(np.log(min(0.25, 4 / width)), 0, count))
        broad = np.minimum(1, rng.uniform(0, 1.15, count))
        # An explanation of a wide table shows a smaller share of it.
        sparse_share = np.interp(width, [64, 256], [0.3, 0.8])
        rates = np.where(rng.random(count) < sparse_share, sparse, broad)
    else:
        rates = np.full(count, rate)
    chances = rates.astype(np.float32)[:, None]
    if salience is not None and rate is None:
        chances = 1 - np.exp(np.log(np.maximum(1 - chances, np.float32(1e-30))) * salience)
    return available & (rng.integers(0, _LEVELS, (count, width), np.uint16) < chances * _LEVELS)


def masks_of_size(rng: np.random.Generator, available: Masks, sizes: NDArray[np.integer]) -> Masks:
    """Show ``sizes[i]`` of row i's available features, each as likely as another."""
    return top_features(rng.random(available.shape, np.float32), available, sizes)


def top_features(
    scores: NDArray[np.floating], available: Masks, sizes: NDArray[np.integer] | int
) -> Masks:
    """Show the available features with the highest scores, ``sizes`` of them in each row."""
    keys = np.where(available, -scores, np.inf)
    if isinstance(sizes, int) and 0 < sizes < keys.shape[1] // 16 and keys.shape[1] > _WIDE:
        masks = np.zeros(keys.shape, dtype=bool)
        np.put_along_axis(masks, np.argpartition(keys, sizes, axis=1)[:, :sizes], True, axis=1)
        return masks & available
    order = np.argsort(keys, axis=1, kind="stable")
    masks = np.empty(scores.shape, dtype=bool)
    np.put_along_axis(masks, order, np.arange(scores.shape[1]) < np.reshape(sizes, (-1, 1)), axis=1)
    return masks & available


def others_masks(rng: np.random.Generator, masks: Masks, available: Masks) -> Masks:
    """Give each row the mask of a random row that has as many features available."""
    lengths = available.sum(axis=1)
    shuffled = np.empty_like(masks)
    shuffled[np.argsort(lengths)] = masks[np.lexsort((rng.random(len(masks)), lengths))]
    return shuffled & available
