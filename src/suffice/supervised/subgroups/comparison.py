"""Test whether a subgroup does worse than the other rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.support.arrays import Array, Index
from suffice.support.intervals import (
    Interval,
    effective_size,
    mean_interval,
    mean_variance,
    share_interval,
)

# With very many rows any gap is significant, so a gap must also be this large to count.
_LEAST_SHARE_GAP, _LEAST_ERROR_RATIO = 0.01, 1.1


@dataclass(frozen=True)
class RowFigure:
    """A figure that is a weighted mean of one value a row, over the ``rows`` that it applies to.

    Boolean ``values`` make it a share, of which more is better. Others are amounts, such as errors.
    """

    rows: Index
    values: NDArray[np.bool_] | Array
    weights: Array
    units: Index

    def among(self, marked: NDArray[np.bool_]) -> Self:
        """Keep the rows that are marked. ``marked`` has an entry for every held-out row."""
        keep = marked[self.rows]
        return type(self)(*(part[keep] for part in vars(self).values()))

    @property
    def is_share(self) -> bool:
        return self.values.dtype == bool

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights)) if len(self.rows) else np.nan

    @property
    def interval(self) -> Interval:
        low, high = (share_interval if self.is_share else mean_interval)(*self.sample)
        return max(low, 0.0), high  # No amount is negative.

    @property
    def sample(self) -> tuple[Array, Array, Index]:
        return self.values.astype(np.float64), self.weights, self.units


def p_value_of_shortfall(figure: RowFigure, member: NDArray[np.bool_]) -> float | None:
    """Return the one-sided p-value for the members doing worse than the other rows.

    It is None if either side has too few rows for a test, and 1 if the gap is too small to matter.
    """
    inside, outside = figure.among(member), figure.among(~member)
    fewest = min(len(np.unique(side.units)) for side in (inside, outside))
    if fewest < 2:
        return None
    if figure.is_share:
        return _fisher(inside, outside) if outside.mean - inside.mean >= _LEAST_SHARE_GAP else 1.0
    if inside.mean <= _LEAST_ERROR_RATIO * outside.mean:
        return 1.0
    # Errors are skewed. Welch's variance is then too low when a small side happens to have no
    # large error, and the pooled variance when it happens to have one. The larger is safe.
    part = inside.weights.sum() / figure.weights.sum()
    welch = mean_variance(*inside.sample) + mean_variance(*outside.sample)
    pooled = mean_variance(*figure.sample) / (part * (1 - part))
    t = (inside.mean - outside.mean) / np.sqrt(max(welch, pooled))
    return float(special.stdtr(fewest - 1, -t))


def _fisher(inside: RowFigure, outside: RowFigure) -> float:
    """Run Fisher's one-sided exact test, with each side cut to its effective sample size."""
    sizes = [round(effective_size(*side.sample)) for side in (inside, outside)]
    hits = [round(side.mean * size) for side, size in zip((inside, outside), sizes, strict=True)]
    # The hypergeometric tail is summed here, since importing scipy.stats would slow every command.
    total = sum(hits)
    inner = np.arange(max(total - sizes[1], 0), min(total, sizes[0]) + 1)
    cells = np.array([inner, sizes[0] - inner, total - inner, sizes[1] - total + inner])
    chances = special.softmax(-special.gammaln(cells + 1).sum(axis=0))
    return float(chances[inner <= hits[0]].sum())
