"""The walk in which rows reveal their features one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.labelled.spaces.space import Masks
from suffice.support.arrays import Index

GainsOf = Callable[[Index, Masks, Masks], NDArray[np.float32]]
"""From the rows that are still walking, their masks and their choices, to each choice's gain."""

Rule = Callable[[Any, Index, NDArray[np.float32], Masks], NDArray[np.bool_]]
"""From the reveals made, the rows still walking, their best gains and masks, to which carry on."""


@dataclass(frozen=True)
class Paths:
    """Where a walk went: rows x steps features, -1 after the last; their gains; the last masks."""

    order: NDArray[np.intp]
    gains: NDArray[np.float32]
    masks: Masks


def while_gaining(step: int, rows: Any, gains: NDArray[np.float32], masks: Masks) -> Any:
    """The policy's own rule: carry on while the best net gain is positive."""
    return gains > 0


def to_the_end(step: int, rows: Any, gains: NDArray[np.float32], masks: Masks) -> Any:
    """Carry on while any feature is left."""
    return np.ones(len(rows), dtype=bool)


def walk(
    gains_of: GainsOf, start: Masks, constraints: MaskConstraints, steps: int, carry_on: Rule
) -> Paths:
    """Reveal each row's best feature, for up to ``steps`` steps, while ``carry_on`` says so."""
    count, masks = len(start), start.copy()
    order = np.full((count, steps), -1, dtype=np.intp)
    gains = np.full((count, steps), -np.inf, dtype=np.float32)
    rows = np.arange(count)
    for step in range(steps):
        shown = masks.take(rows, axis=0)
        net = gains_of(rows, shown, constraints.choices(shown))
        best = net.argmax(axis=1)
        gain = net[np.arange(len(rows)), best]
        going = np.isfinite(gain) & carry_on(step, rows, gain, shown)
        rows, best = rows[going], best[going]
        if len(rows) == 0:
            break
        masks[rows, best] = True
        order[rows, step], gains[rows, step] = best, gain[going]
    return Paths(order, gains, masks)


def prefixes(start: Masks, order: NDArray[np.intp], lengths: NDArray[np.integer] | int) -> Masks:
    """Return the masks after the first ``lengths`` reveals of each row."""
    masks = start.copy()
    rows, steps = np.nonzero(
        (order >= 0) & (np.arange(order.shape[1]) < np.reshape(lengths, (-1, 1)))
    )
    masks[rows, order[rows, steps]] = True
    return masks
