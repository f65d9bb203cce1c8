"""The two matrices that the search reads, in the forms that suit each shape of table.

G is the covariance of the columns. H = CCᵀ, where C is their covariance with the quantities to
rebuild. The columns S then rebuild a variance of trace(G[S,S]⁻¹ H[S,S]).
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from suffice.selection.moments import Array, Index


class Products(Protocol):
    """G and H, read by rows. Rows come in a compact form, which can be combined linearly."""

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        """Return G[b, b] and H[b, b] for each row b of ``dims``."""

    def rows(self, dims: Index) -> tuple[Array, Array]:
        """Return these rows of G and of H, in compact form."""

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        """Spell out compact rows, at ``dims`` or everywhere."""


@dataclass(frozen=True)
class Formed:
    """G and H held whole."""

    gram: Array
    cross: Array

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        grid = dims[:, :, None], dims[:, None, :]
        return self.gram[grid], self.cross[grid]

    def rows(self, dims: Index) -> tuple[Array, Array]:
        return self.gram[dims], self.cross[dims]

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact if dims is None else compact[:, dims]


@dataclass(frozen=True)
class Factored:
    """G = AAᵀ and H = BAᵀ, for A = ``columns`` and B = ``weighted``, with one row a column."""

    columns: Array
    weighted: Array

    @classmethod
    def of(cls, rows: Array, targets: Array) -> "Factored":
        """Take the columns of ``rows`` as candidates to rebuild those of ``targets``."""
        if targets.shape[1] < len(rows):
            weighted = (rows.T @ targets) @ targets.T
        else:
            weighted = rows.T @ (targets @ targets.T)
        return cls(np.ascontiguousarray(rows.T), weighted)

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        if dims.shape[1] == 1:
            sums = [np.einsum("dn,dn->d", a, self.columns) for a in (self.columns, self.weighted)]
            return sums[0][dims][..., None], sums[1][dims][..., None]
        columns = self.columns[dims]
        return columns @ columns.mT, self.weighted[dims] @ columns.mT

    def rows(self, dims: Index) -> tuple[Array, Array]:
        return self.columns[dims], self.weighted[dims]

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact @ (self.columns if dims is None else self.columns[dims]).T


def among(products: Products, dims: Index) -> Formed:
    """Form G and H for a few of the columns."""
    gram, cross = products.rows(dims)
    return Formed(products.expand(gram, dims), products.expand(cross, dims))
