"""Search a table that is sparse, or both tall and wide, without forming its covariance.

Two passes over the rows sketch the covariance by a Nyström approximation, G ≈ FFᵀ + diagonal. A
greedy search on this approximation gives a shortlist. The first pass multiplies G by random signs,
which also estimates how much of each column the approximation misses, and the worst columns are
added to the shortlist. A third pass computes the exact rows of G for the shortlist, so every
reported gain and weight is exact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, sparse

from suffice.data.matrices import dense, membership
from suffice.selection.covariance.matrices import Covariance
from suffice.selection.covariance.moments import centred
from suffice.selection.inputs.sample import Sample
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.greedy import SearchProblem, grow, shortlist
from suffice.selection.search.span import Formed
from suffice.support.arrays import Array, Index
from suffice.support.progress import track

# Above this density, BLAS on a dense block of rows beats sparse products.
_DENSE_ENOUGH = 0.02
_BLOCK_VALUES = 25_000_000
_LEAST_RANK, _MOST_RANK = 192, 640


@dataclass(frozen=True)
class FactorModel:
    """G ≈ FFᵀ + diag(``own``), read as ``Products``.

    ``missed`` estimates, for each dimension, the gain that the model does not see.
    """

    factors: Array
    own: Array
    missed: Array
    targets: Targets

    def times(self, vectors: Array) -> Array:
        """Multiply each row of ``vectors`` by G."""
        return (vectors @ self.factors) @ self.factors.T + vectors * self.own

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        matrix = self.targets.matrix()
        weighted = matrix @ (matrix.T @ self.factors)
        factors, own = self.factors[dims], self.own[dims][..., None]
        mixed = (own * weighted[dims]) @ factors.mT
        shared = (self.factors @ (self.factors.T @ weighted))[dims] @ factors.mT
        left, right = np.broadcast_arrays(dims[:, :, None], dims[:, None, :])
        overlap = matrix[left.ravel()].multiply(matrix[right.ravel()]).sum(axis=1)
        cross = shared + mixed + mixed.mT + own * own.mT * overlap.reshape(left.shape)
        return factors @ factors.mT + own * np.eye(dims.shape[1]), cross

    def rows(self, dims: Index) -> tuple[Array, Array]:
        gram = self.factors[dims] @ self.factors.T
        gram[np.arange(len(dims)), dims] += self.own[dims]
        return gram, self.times(self.targets.of(gram) @ self.targets.matrix().T)

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        return compact if dims is None else compact[:, dims]


class ImplicitCovariance(Covariance):
    """Products with the rows themselves, which are centred on the fly. Gaps count as means."""

    def __init__(self, sample: Sample, seed: int = 0) -> None:
        self.sample, self.seed, self.count = sample, seed, len(sample)
        self._model: FactorModel | None = None
        self._known: dict[int, Array] = {}
        self._batches = np.zeros(len(sample), np.intp) if sample.batches is None else sample.batches
        self._dense_enough = sample.codes.size > _DENSE_ENOUGH * np.prod(sample.codes.shape)
        self._measure()

    def rows(self, dims: Index) -> Array:
        new = np.array([dim for dim in dims.tolist() if dim not in self._known], dtype=np.intp)
        if len(new):
            found = self._pass(lambda block: block[:, new], self._means[:, new])
            self._known.update(zip(new.tolist(), found, strict=True))
        return np.array([self._known[dim] for dim in dims.tolist()])

    def times(self, vectors: Array, dtype: type = np.float64) -> Array:
        """Multiply each row of ``vectors`` by the covariance, in this precision."""
        columns: np.ndarray = np.ascontiguousarray(vectors.T, dtype=dtype)
        return self._pass(lambda block: block @ columns, self._means @ vectors.T, dtype)

    def products(self, targets: Targets, size: int | None = None) -> FactorModel:
        """Model the covariance with enough factors for a panel of this size. It is done once."""
        if self._model is None:
            rank = min(max(_LEAST_RANK, (size or 0) + 64), _MOST_RANK, len(self.mean))
            self._model = self._fit_model(targets, rank)
        return replace(self._model, targets=targets)

    def narrow(self, problem: SearchProblem) -> tuple[Index, SearchProblem]:
        """Shortlist features by the model, and return them with their exact problem."""
        model, feasible, blocks = problem.products, problem.feasible, problem.blocks
        assert isinstance(model, FactorModel)
        span = problem.span(feasible.forced)
        grow(span, problem)
        owned = blocks.owner >= 0
        missed = np.bincount(blocks.owner[owned], model.missed[owned]) * feasible.allowed
        overlooked = np.argsort(-missed, kind="stable")[: max(len(span.chosen), 100)]
        features = np.union1d(shortlist(span, feasible, each=2), overlooked)
        dims = blocks.dims(features)
        rows = self.rows(dims)
        cross = model.targets.of(rows)
        return features, problem.among(features, Formed(rows[:, dims], cross @ cross.T))

    def _quick_times(self, vectors: Array) -> Array:
        return self.times(vectors) if self._model is None else self._model.times(vectors)

    def _fit_model(self, targets: Targets, rank: int) -> FactorModel:
        """Fit a Nyström approximation of the correlations. It is exact for a few targets."""
        rng, matrix = np.random.default_rng(self.seed), targets.matrix()
        deviation = np.sqrt(np.where(self.variance > 0, self.variance, 1))
        # The model only makes a shortlist, so float32 serves unless it would lose the variance.
        small_means = (np.abs(self._means) < 10 * deviation).all()
        dtype = np.float32 if small_means and np.abs(np.log10(deviation)).max() < 9 else np.float64
        few = len(targets) <= rank
        if few:
            probes = rng.normal(size=(rank, len(deviation))) / deviation
        else:
            probes = rng.choice([-1.0, 1.0], size=(rank, len(targets))) @ matrix.T
        products = self.times(probes, dtype)
        spanning = [products / deviation] + ([matrix.T.toarray() * deviation] if few else [])
        basis = linalg.qr(np.vstack(spanning).T, mode="economic")[0].T / deviation
        image = self.times(basis, dtype)
        values, vectors = np.linalg.eigh(image @ basis.T)
        kept = values > 1e-6 * max(values[-1], 1e-300)
        factors = image.T @ (vectors[:, kept] / np.sqrt(values[kept]))
        own = np.maximum(self.variance - np.square(factors).sum(axis=1), 0)
        unseen = np.square(products - (probes @ factors) @ factors.T).mean(axis=0)
        missed = unseen / np.maximum(own, 1e-3 * deviation**2)
        model = FactorModel(factors, own, missed, targets)
        return replace(model, missed=own / deviation**2) if few else model

    def _measure(self) -> None:
        """Find each batch's means, and the variance about them."""
        shape = (int(self._batches.max()) + 1, self.sample.encodings.width)
        counts, sums, squares = np.zeros((3, *shape))
        is_dense = not sparse.issparse(self.sample.codes)
        self._origin = centred(self.sample.take(slice(64)).dense())[1] if is_dense else np.zeros(1)
        for block, batches in self._blocks():
            member = membership(batches, shape[0])
            values = block if is_dense else block.data
            gaps = np.isnan(values)
            counts += member.sum(axis=1)[:, None]
            if gaps.any():
                absent = gaps if is_dense else _like(block, gaps)
                counts -= dense(member @ absent)
                values[gaps] = 0
            sums += dense(member @ block)
            squares += dense(member @ (np.square(block) if is_dense else _like(block, values**2)))
        self._means = sums / np.maximum(counts, 1)
        self.mean = self._origin + sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        spread = (squares - sums * self._means).sum(axis=0)
        self.variance = np.where(spread > 1e-12 * squares.sum(axis=0), spread / self.count, 0)

    def _blocks(self) -> Iterator[tuple[Any, Index]]:
        """Yield float64 copies of blocks of rows, sparse if the table is, with their batches."""
        sample, encoding = self.sample, self.sample.encodings.table
        budget = _BLOCK_VALUES * (1 if self._dense_enough else 10)
        height = max(1, min(int(budget / sample.encodings.width), -(-self.count // 4)))
        for start in range(0, self.count, height):
            rows = slice(start, start + height)
            part = sample.take(rows)
            if not sparse.issparse(part.codes):
                yield part.dense() - self._origin, self._batches[rows]
                continue
            block = part.codes.astype(np.float64)
            if len(encoding) < block.shape[1]:
                block = block[:, encoding.owner]
            if part.encodings.outside is not None and part.outside is not None:
                outside = sparse.csr_array(part.encodings.outside.expand(part.outside))
                block = sparse.hstack([block, outside], format="csr")
            yield block, self._batches[rows]

    def _pass(self, left: Callable[[Any], Any], offsets: Array, dtype: type = np.float64) -> Array:
        """Return the covariance of ``left(rows)``, whose batch means are ``offsets``."""
        total = np.zeros((offsets.shape[1], len(self.mean)))
        counts = np.bincount(self._batches, minlength=len(offsets))
        with track("Measuring columns", self.count) as advance:
            for block, batches in self._blocks():
                _fill_with_means(block, self._means, batches)
                block = block.astype(dtype, copy=False)
                block = dense(block) if self._dense_enough else block
                total += dense(left(block).T @ block)
                advance(len(batches))
        total -= (offsets.T * counts) @ self._means
        total *= (self.variance > 0) / self.count
        return total


def _like(block: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values.astype(np.float64), block.indices, block.indptr), block.shape)


def _fill_with_means(block: Any, means: Array, batches: Index) -> None:
    if not sparse.issparse(block):
        rows, dims = np.nonzero(np.isnan(block))
        block[rows, dims] = means[batches[rows], dims]
        return
    gaps = np.flatnonzero(np.isnan(block.data))
    rows = np.searchsorted(block.indptr, gaps, side="right") - 1
    block.data[gaps] = means[batches[rows], block.indices[gaps]]
