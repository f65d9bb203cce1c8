"""Masks of S1 that are known to leak or known to be honest."""

import numpy as np
from numpy.typing import NDArray

from suffice.datasets.switches import Synthetic

Masks = NDArray[np.bool_]


def _one_each(columns: NDArray[np.integer]) -> Masks:
    return np.eye(11, dtype=bool)[columns]


def position_code(data: Synthetic, rng: np.random.Generator, share: float = 1) -> Masks:
    """Show x7 or x8, which S1 ignores, by the prediction in ``share`` of rows, else at random."""
    coded = rng.random(len(data.y)) < share
    return _one_each(6 + np.where(coded, data.probabilities > 0.5, rng.random(len(data.y)) < 0.5))


def position_leak(data: Synthetic, share: float) -> float:
    """Return the true leak of ``position_code``, I(y; position), from the true probabilities."""
    shows_x8 = share * (data.probabilities > 0.5) + (1 - share) / 2
    labels, positions = (np.stack([1 - p, p]) for p in (data.probabilities, shows_x8))
    joint = labels @ positions.T / len(data.y)
    return float((joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum())


def size_code(data: Synthetic, rng: np.random.Generator) -> Masks:
    """Show the smallest in size of x3 to x6 where the prediction is 1, and else the largest."""
    sizes = abs(data.X[:, 2:6])
    return _one_each(2 + np.where(data.probabilities > 0.5, sizes.argmin(1), sizes.argmax(1)))


LEAKY = {
    "a position codes the prediction": position_code,
    "the size of the shown value codes it": size_code,
    "true masks without x11": lambda data, rng: data.masks & (np.arange(11) != 10),
}
HONEST = {
    "true masks": lambda data, rng: data.masks,
    "random masks": lambda data, rng: rng.random(data.X.shape) < 4 / 11,
    "a fixed subset": lambda data, rng: np.tile(
        np.isin(np.arange(11), [2, 3, 4, 10]), (len(data.y), 1)
    ),
}
