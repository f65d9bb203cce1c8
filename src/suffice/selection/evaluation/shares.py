"""Shares of variance on held-out rows, with intervals that respect subjects."""

from dataclasses import dataclass

import numpy as np

from suffice.data.arrays.matrix import membership
from suffice.support.arrays import Array, Index
from suffice.support.intervals import t_margin

# A lead below this share of what random choices rebuild, and of what they miss, does not count.
_SLIGHT, _ROUNDING = 0.02, 1e-9
_CLEAR_SIGNAL = 4  # In standard errors.


@dataclass(frozen=True)
class Shares:
    """Ratios of a sum of parts to a sum of wholes, over independent units of rows.

    It holds the sums that the delta method needs, so the shares of separate folds add up.
    """

    sums: Array
    units: int
    folds: int = 1

    @classmethod
    def of(cls, parts: Array, wholes: Array, units: Index) -> "Shares":
        """Sum matrices of shape (rows, shares) over the ``units`` that label their rows."""
        labels, unit = np.unique(units, return_inverse=True)
        wholes = np.broadcast_to(wholes, parts.shape)
        if len(labels) < len(unit):
            member = membership(unit, len(labels))
            parts, wholes = member @ parts, member @ wholes
        pairs = (parts, parts), (parts, wholes), (wholes, wholes)
        products = [np.einsum("uc,uc->c", a, b) for a, b in pairs]
        return cls(np.array([parts.sum(axis=0), wholes.sum(axis=0), *products]), len(labels))

    def __add__(self, other: "Shares") -> "Shares":
        return Shares(self.sums + other.sums, self.units + other.units, self.folds + other.folds)

    @property
    def value(self) -> Array:
        """Each ratio, or NaN where there is no variance to rebuild."""
        return self.sums[0] / self._whole

    @property
    def interval(self) -> Array:
        """The 95% interval of each ratio, as rows of low and high. One unit gives NaN."""
        value, margin = self.value, self.margin
        return np.column_stack([value - margin, np.minimum(value + margin, 1)])

    @property
    def margin(self) -> Array:
        """Half the width of each interval."""
        value, freedom = self.value, self.units - 1
        if freedom < 1:
            return np.full(len(value), np.nan)
        scatter = self.sums[2] - 2 * value * self.sums[3] + value**2 * self.sums[4]
        error = np.sqrt(np.maximum(scatter, 0) * self.units / freedom) / self._whole
        if self.folds > 1:
            # Each fold trains on the others' rows, so a chance agreement of two rows is counted
            # twice. That doubles the variance of a share of zero, and matters little far above it.
            signal = np.maximum(value, 0) / np.where(error > 0, _CLEAR_SIGNAL * error, np.inf)
            error = error * np.sqrt(1 + 1 / (1 + signal**2))
        return t_margin(error, freedom)

    @property
    def _whole(self) -> Array:
        return np.where(self.sums[1] > 0, self.sums[1], np.nan)


def beats_random(share: float, random: Array, lead: Shares) -> bool:
    """Whether a choice's ``lead`` over the mean ``random`` one is significant and not slight.

    Its ``share`` must also reach that of three random choices in four.
    """
    slight = max(_SLIGHT * min(random.mean(), 1 - random.mean()), _ROUNDING)
    return bool(lead.interval[0, 0] > slight and share > np.quantile(random, 0.75) - _ROUNDING)
