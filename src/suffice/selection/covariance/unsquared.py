"""The search's matrices for a small panel from a large covariance, where H is not worth forming.

G and H are defined in ``search/span.py``.
"""

from dataclasses import dataclass, field

import numpy as np

from suffice.selection.inputs.targets import Targets
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Index, row_blocks

_FEWEST_DIMENSIONS = 1000
# Multiplying by G is limited by memory bandwidth, so one row takes as long as this many.
_ROWS_AT_ONCE = 8


@dataclass(frozen=True)
class Unsquared:
    """G held whole, read as ``Products``. Each row of H is worked out when it is first read."""

    gram: Array
    targets: Targets
    _known: dict[int, Array] = field(default_factory=dict)

    @staticmethod
    def pays(blocks: Blocks, size: int | None) -> bool:
        """Whether it is cheaper to compute the rows of H that the search reads than all of H.

        With d dimensions, H costs d³ operations and each row 2d². Swaps double the rows read.
        """
        if size is None:
            return False
        rows = 2 * size * max(blocks.widths.mean(), _ROWS_AT_ONCE)
        return len(blocks.owner) > max(_FEWEST_DIMENSIONS, 2 * rows)

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        parts = []
        for some in row_blocks(len(dims), dims.shape[1] * len(self.gram), least=16):
            rows = self.targets.of(self.gram[dims[some].ravel()], overwrite=True)
            rows = rows.reshape(*dims[some].shape, -1)
            parts.append(rows @ rows.mT)
        return self.gram[dims[:, :, None], dims[:, None, :]], np.concatenate(parts)

    def rows(self, dims: Index) -> tuple[Array, Array]:
        if new := [dim for dim in dims.tolist() if dim not in self._known]:
            weighted = self.targets.of(self.gram[new]) @ self.targets.matrix().T
            self._known.update(zip(new, weighted @ self.gram, strict=True))
        gram = self.gram[dims]
        return gram, np.reshape([self._known[dim] for dim in dims.tolist()], gram.shape)

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact if dims is None else compact.take(dims, axis=1)
