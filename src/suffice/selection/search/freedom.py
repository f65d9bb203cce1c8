"""Correct gains for their degrees of freedom, so that many categories do not win by chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.selection.search.products import Products
from suffice.selection.search.span import Blocks, Span
from suffice.support.arrays import Array, Index

# With fewer residual degrees of freedom, a training error says nothing about new rows.
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Freedom:
    """Each feature's degrees of freedom beyond its first, the rows, and their total variance."""

    extra: Index
    n_rows: float
    total: float

    def corrected(self, rebuilt: Any, size: int, extra: Any) -> Any:
        """Discount the variance ``rebuilt`` by ``size`` features with this ``extra`` freedom.

        The error is inflated as in generalised cross-validation, relative to as many single
        columns. A panel that could fit any rows gets no credit.
        """
        single = self.n_rows - 1 - size
        left = single - extra
        error = (self.total - rebuilt) * (single / np.maximum(left, _LEAST_FREEDOM)) ** 2
        error = np.where(left < _LEAST_FREEDOM, self.total * (1 + extra), error)
        return np.where(extra > 0, self.total - error, rebuilt)


class CorrectedSpan(Span):
    """A ``Span`` whose ``merit``, gains and exchanges are corrected. ``rebuilt`` is not."""

    def __init__(
        self, products: Products, blocks: Blocks, chosen: Sequence[int], freedom: Freedom
    ) -> None:
        super().__init__(products, blocks, chosen)
        self._freedom = freedom

    @property
    def merit(self) -> float:
        return float(self._freedom.corrected(self.rebuilt, len(self.chosen), self._spent))

    def gains(self) -> Array:
        rebuilt, extra = self.rebuilt + self.training_gains(), self._spent + self._freedom.extra
        return self._freedom.corrected(rebuilt, len(self.chosen) + 1, extra) - self.merit

    def as_merit(self, batch: list[int], losses: Array, gains: Array) -> tuple[Array, Array]:
        freedom, size = self._freedom, len(self.chosen)
        rest, spent = self.rebuilt - losses, self._spent - freedom.extra[batch]
        without = freedom.corrected(rest, size - 1, spent)
        swapped = freedom.corrected(rest[:, None] + gains, size, spent[:, None] + freedom.extra)
        return self.merit - without, swapped - without[:, None]

    @property
    def _spent(self) -> float:
        return float(self._freedom.extra[self.chosen].sum())
