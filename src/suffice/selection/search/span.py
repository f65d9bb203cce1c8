"""The state of the search: the chosen features, and what each other feature would add.

G is the covariance of the columns. H = CCᵀ, where C is their covariance with the quantities to
rebuild. The columns S then rebuild a variance of trace(G[S,S]⁻¹ H[S,S]).

A feature owns one or more dimensions of G and H (see ``Blocks``). With R the covariance left
after regressing on the chosen features, and N the same residual of H, adding the feature with
dimensions B rebuilds trace(R[B,B]⁻¹ N[B,B]) more. Only those diagonal blocks are kept, and
adding or removing a feature changes them by a low-rank term. docs/math/column-search.md derives
the updates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from suffice.support.arrays import Array, Index

# Each dimension is given this share of independent noise. Duplicates, constants and the
# indicators of one categorical column then need no special case, because no block is singular.
JITTER = 1e-8
# The most values that one batch of trial removals may hold.
_BATCH_VALUES = 400_000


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


class Blocks:
    """The dimensions of each feature. ``owner[i]`` is dimension i's feature, or -1."""

    def __init__(self, owner: Index) -> None:
        self.owner = owner
        self.widths = np.bincount(owner[owner >= 0])
        self._sorted = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        self._starts = np.cumsum(self.widths) - self.widths

    def __len__(self) -> int:
        return len(self.widths)

    def dims(self, features: Sequence[int] | Index) -> Index:
        """List the dimensions of these features, in their order."""
        if len(features) == 1:
            start = self._starts[features[0]]
            return self._sorted[start : start + self.widths[features[0]]]
        widths = self.widths[np.asarray(features, dtype=np.intp)]
        shift = self._starts[np.asarray(features, dtype=np.intp)] - (np.cumsum(widths) - widths)
        return self._sorted[np.repeat(shift, widths) + np.arange(widths.sum())]

    def subset(self, features: Sequence[int] | Index) -> "Blocks":
        """Renumber some features from 0, over their own dimensions only."""
        widths = self.widths[np.asarray(features, dtype=np.intp)]
        return Blocks(np.repeat(np.arange(len(widths)), widths))


@dataclass(frozen=True)
class _Change:
    """What each of some features contributes: its gain, and its terms of R and N by pool."""

    gain: Array
    terms: list[tuple[Array, Array]]


class _Pool:
    """The diagonal blocks of R and N for all features of one width."""

    def __init__(self, products: Products, blocks: Blocks, width: int) -> None:
        self.features = np.flatnonzero(blocks.widths == width)
        self.dims = blocks.dims(self.features).reshape(-1, width)
        self.single = width == 1
        self.whole = self.single and np.array_equal(blocks.owner, np.arange(len(blocks.owner)))
        gram, cross = products.blocks(self.dims)
        variance = np.einsum("fii->fi", gram)
        self.jitter = np.where(variance > 0, JITTER * variance, 1.0)
        self.floor = self.jitter[:, 0] if self.single else self.jitter[:, None] * np.eye(width)
        self.residual = (gram[:, 0, 0] if self.single else gram) + self.floor
        self.norms = (cross[:, 0, 0] if self.single else cross).copy()

    def terms(self, v: Array, u: Array) -> tuple[Array, Array]:
        """Return this pool's blocks of VᵀV and VᵀU + UᵀV, for stacks. Overwrites V and U."""
        if self.single:
            if not self.whole:
                v, u = v[..., self.dims[:, 0]], u[..., self.dims[:, 0]]
            if v.shape[1] == 1:
                u *= v
                u += u
                return np.square(v, out=v)[:, 0], u[:, 0]
            return np.einsum("cbf,cbf->cf", v, v), 2 * np.einsum("cbf,cbf->cf", v, u)
        v, u = v[..., self.dims].swapaxes(1, 2), u[..., self.dims].swapaxes(1, 2)
        mixed = v.mT @ u
        return v.mT @ v, mixed + mixed.mT

    def gains(self, residual: Array, norms: Array) -> Array:
        if self.single:
            return norms / np.maximum(residual, self.floor)
        return np.einsum("...ii->...", np.linalg.solve(residual + self.floor, norms))


class Span:
    """Chosen features, which can be added and removed, and the variance ``rebuilt`` by them."""

    def __init__(self, products: Products, blocks: Blocks, chosen: Sequence[int] = ()) -> None:
        self.products, self.blocks = products, blocks
        self.chosen: list[int] = []
        self.rebuilt = 0.0
        self._pools = [_Pool(products, blocks, width) for width in np.unique(blocks.widths)]
        self._unpooled = np.argsort(np.concatenate([pool.features for pool in self._pools]))
        self._tried: tuple[list[int], _Change] | None = None
        self._jitter = np.zeros(len(blocks.owner))
        for pool in self._pools:
            self._jitter[pool.dims] = pool.jitter
        # The chosen dimensions, their compact rows of G and H, and Q with Q G[S,S] Qᵀ = I.
        self._dims = np.empty(0, dtype=np.intp)
        self._gram, self._cross = products.rows(self._dims)
        self._whitener = np.empty((0, 0))
        if len(chosen):
            self.add(*chosen)

    @property
    def merit(self) -> float:
        """What the search maximises."""
        return self.rebuilt

    def gains(self) -> Array:
        """What each feature would add to ``merit``. Values for chosen features mean nothing."""
        return self.training_gains()

    def training_gains(self) -> Array:
        """What each feature would add to ``rebuilt``."""
        return self._gains([(pool.residual, pool.norms) for pool in self._pools])

    def add(self, *features: int) -> float:
        """Choose features, and return the variance that they add."""
        dims = self.blocks.dims(features)
        old, new = len(self._dims), len(self._dims) + len(dims)
        self._reserve(new)
        self._gram[old:new], self._cross[old:new] = self.products.rows(dims)
        entries = self.products.expand(self._gram[:new], dims)
        whitener = self._whitener[:old, :old]
        known = whitener @ entries[:old]
        own = _inverse_root(entries[old:] - known.T @ known, self._jitter[dims])
        self._whitener[:old, old:new] = 0
        self._whitener[old:new, :old] = -own @ (known.T @ whitener)
        self._whitener[old:new, old:new] = own
        self._dims = np.concatenate([self._dims, dims])
        self.chosen.extend(features)
        self._tried = None
        change = self._change(self._whitener[None, old:new, :new])
        for pool, (residual, norms) in zip(self._pools, change.terms, strict=True):
            pool.residual -= residual[0]
            pool.norms -= norms[0]
        self.rebuilt += change.gain[0]
        return float(change.gain[0])

    def remove(self, feature: int) -> None:
        """Drop a chosen feature."""
        if self._tried is None or self._tried[0] != [feature]:
            self._tried = [feature], self._without([feature])
        change, self._tried = self._tried[1], None
        for pool, (residual, norms) in zip(self._pools, change.terms, strict=True):
            pool.residual, pool.norms = residual[0], norms[0]
        self.rebuilt -= change.gain[0]
        self.chosen.remove(feature)
        for slot in np.flatnonzero(self.blocks.owner[self._dims] == feature)[::-1]:
            self._release(slot)

    def exchanges(self, features: Sequence[int]) -> Iterator[tuple[list[int], Array, Array]]:
        """Do as ``training_exchanges`` does, in terms of ``merit``."""
        for batch, losses, gains in self.training_exchanges(features):
            yield batch, *self.as_merit(batch, losses, gains)

    def as_merit(self, batch: list[int], losses: Array, gains: Array) -> tuple[Array, Array]:
        """Turn one batch of ``training_exchanges`` into changes of ``merit``."""
        return losses, gains

    def training_exchanges(
        self, features: Sequence[int]
    ) -> Iterator[tuple[list[int], Array, Array]]:
        """Try removing each of these chosen features, without doing so.

        Yields batches: some of the features, the variance lost without each, and for each a row
        of what every feature would then add.
        """
        size = sum(pool.residual.size for pool in self._pools)
        widths = self.blocks.widths[list(features)].tolist()
        for width in sorted(set(widths)):
            alike = [feature for feature, w in zip(features, widths, strict=True) if w == width]
            step = max(1, _BATCH_VALUES // max(size, width * len(self._jitter)))
            for start in range(0, len(alike), step):
                batch = alike[start : start + step]
                change = self._without(batch)
                self._tried = batch, change
                yield batch, change.gain, self._gains(change.terms)

    def _gains(self, blocks: list[tuple[Array, Array]]) -> Array:
        """Turn each pool's blocks of R and N, or stacks of them, into gains by feature."""
        if len(self._pools) == 1:
            return self._pools[0].gains(*blocks[0])
        found = [pool.gains(*pair) for pool, pair in zip(self._pools, blocks, strict=True)]
        return np.concatenate(found, axis=-1)[..., self._unpooled]

    def _without(self, features: list[int]) -> _Change:
        """Find, for each of some chosen features, its gain, and R and N as they are without it."""
        change = self._change(self._own_directions(features))
        for pool, (residual, norms) in zip(self._pools, change.terms, strict=True):
            residual += pool.residual
            norms += pool.norms
        return change

    def _own_directions(self, features: list[int]) -> Array:
        """Find the unit combinations of chosen dimensions that only each feature provides."""
        size = len(self._dims)
        whitener = self._whitener[:size, :size]
        slots = np.nonzero(self.blocks.owner[self._dims] == np.array(features)[:, None])[1]
        columns = whitener.T[slots]
        if len(slots) == len(features):
            columns /= np.sqrt(np.einsum("cm,cm->c", columns, columns))[:, None]
        else:
            stacked = columns.reshape(len(features), -1, size)
            columns = np.linalg.qr(stacked.mT)[0].mT.reshape(-1, size)
        return (columns @ whitener).reshape(len(features), -1, size)

    def _change(self, directions: Array) -> _Change:
        """Work out what each stack of orthonormal ``directions`` contributes to R and N."""
        count, width, size = directions.shape
        dims, gram, whitener = self._dims, self._gram[:size], self._whitener[:size, :size]
        flat = directions.reshape(-1, size)
        cross = flat @ self._cross[:size]
        inner = self.products.expand(cross, dims)
        spanned = (inner @ whitener.T) @ whitener
        if width == 1:
            gain = np.vecdot(inner, flat)
            spanned -= (0.5 * gain)[:, None] * flat
        else:
            shared = inner.reshape(directions.shape) @ directions.mT
            gain = shared.trace(axis1=1, axis2=2)
            spanned -= 0.5 * (shared @ directions).reshape(-1, size)
        cross -= spanned @ gram
        v, u = self.products.expand(flat @ gram), self.products.expand(cross)
        jitter = self._jitter[dims]
        v[:, dims] = v.take(dims, axis=1) + flat * jitter
        u[:, dims] = u.take(dims, axis=1) - spanned * jitter
        v, u = v.reshape(count, width, -1), u.reshape(count, width, -1)
        return _Change(gain, [pool.terms(v, u) for pool in self._pools])

    def _release(self, slot: int) -> None:
        """Reflect Q so that only its last row uses this dimension, then drop both."""
        last = len(self._dims) - 1
        whitener = self._whitener[: last + 1, : last + 1]
        mirror = whitener[:, slot].copy()
        mirror[last] += np.copysign(np.sqrt(mirror @ mirror), mirror[last])
        whitener -= mirror[:, None] * (mirror @ whitener * (2 / (mirror @ mirror)))
        whitener[:, slot] = whitener[:, last]
        self._gram[slot], self._cross[slot] = self._gram[last], self._cross[last]
        self._dims[slot] = self._dims[last]
        self._dims = self._dims[:last]

    def _reserve(self, size: int) -> None:
        held = len(self._whitener)
        if size <= held:
            return
        room = max(size, min(max(2 * held, 64), len(self._jitter)))
        gram, cross = np.empty((2, room, self._gram.shape[1]))
        whitener = np.zeros((room, room))
        gram[:held], cross[:held], whitener[:held, :held] = self._gram, self._cross, self._whitener
        self._gram, self._cross, self._whitener = gram, cross, whitener


class Elimination:
    """Adds features as ``Span`` does, but faster, for a few features of one dimension.

    It keeps the factors of R and N at every column, so nothing is ever solved for.
    """

    def __init__(self, products: Formed) -> None:
        self.products = products
        self.chosen: list[int] = []
        variance = products.gram.diagonal()
        self._floor = np.where(variance > 0, JITTER * variance, 1.0)
        self._residual, self._norms = variance + self._floor, products.cross.diagonal().copy()
        self._v, self._u = np.zeros((2, *products.gram.shape))

    def gains(self) -> Array:
        """What each feature would add."""
        return self._norms / np.maximum(self._residual, self._floor)

    def add(self, feature: int) -> float:
        """Choose a feature, and return the variance that it adds."""
        count, pivot = len(self.chosen), max(self._residual[feature], self._floor[feature])
        vs, us, gain = self._v[:count], self._u[:count], self._norms[feature] / pivot
        v = (self.products.gram[feature] - vs[:, feature] @ vs) / pivot**0.5
        u = self.products.cross[feature] - vs[:, feature] @ us - us[:, feature] @ vs
        u = u / pivot**0.5 - 0.5 * gain * v
        self._v[count], self._u[count] = v, u
        self._residual -= v * v
        self._norms -= 2 * u * v
        self.chosen.append(feature)
        return float(gain)


def _inverse_root(residual: Array, jitter: Array) -> Array:
    """Return W with W (residual + jitter) Wᵀ = I. Rounding may have made ``residual`` negative."""
    if len(jitter) == 1:
        return 1 / np.sqrt(np.maximum(residual, 0) + jitter)
    scale = np.sqrt(jitter)
    values, vectors = np.linalg.eigh(residual / np.outer(scale, scale))
    return (vectors / np.sqrt(np.maximum(values, 0) + 1)).T / scale
