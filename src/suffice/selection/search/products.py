"""The two matrices that the search reads, in the forms that suit each shape of table.

G is the covariance of the columns. H = CCᵀ, where C is their covariance with the quantities to
rebuild. The columns S then rebuild a variance of trace(G[S,S]⁻¹ H[S,S]).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from suffice.support.arrays import Array, Index


class Products(Protocol):
    """G and H, read by rows. Rows come in a compact form, which can be combined linearly."""

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        """Return G[b, b] and H[b, b] for each row b of ``dims``."""

    def rows(self, dims: Index) -> tuple[Array, Array]:
        """Return these rows of G and of H, in compact form."""

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        """Expand compact rows, at ``dims`` or everywhere."""


@dataclass(frozen=True)
class Formed:
    """G and H held whole."""

    gram: Array
    cross: Array

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        grid = dims[:, :, None], dims[:, None, :]
        return self.gram[grid], self.cross[grid]

    def rows(self, dims: Index) -> tuple[Array, Array]:
        return self.gram.take(dims, axis=0), self.cross.take(dims, axis=0)

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact if dims is None else compact.take(dims, axis=1)


@dataclass(frozen=True)
class Factored:
    """G = XᵀX and H = XᵀKX, for X = ``values`` and the rows x rows matrix K = ``kernel``."""

    values: Array
    kernel: Array

    @classmethod
    def of(cls, rows: Array, targets: Array) -> "Factored":
        """Take the columns of ``rows`` as candidates to rebuild those of ``targets``."""
        return cls(np.ascontiguousarray(rows), targets @ targets.T)

    @cached_property
    def _diagonals(self) -> tuple[Array, Array]:
        values, weighted = self.values, self.kernel @ self.values
        return np.einsum("nd,nd->d", values, values), np.einsum("nd,nd->d", weighted, values)

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        if dims.shape[1] == 1:
            return self._diagonals[0][dims][..., None], self._diagonals[1][dims][..., None]
        columns, weighted = (part.reshape(*dims.shape, -1) for part in self.rows(dims.ravel()))
        return columns @ columns.mT, weighted @ columns.mT

    def rows(self, dims: Index) -> tuple[Array, Array]:
        columns = self.values.T[dims]
        return columns, columns @ self.kernel

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact @ (self.values if dims is None else self.values.take(dims, axis=1))


def among(products: Products, dims: Index) -> Formed:
    """Form G and H for a few of the columns."""
    gram, cross = products.rows(dims)
    return Formed(products.expand(gram, dims), products.expand(cross, dims))
