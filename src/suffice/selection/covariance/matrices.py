"""The covariance of a table's dimensions: held whole if it is small, or else as its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import linalg

from suffice.selection.covariance.moments import Moments, centred, covariance_matrix
from suffice.selection.covariance.ridge import Ridge, fit_ridge
from suffice.selection.inputs.sample import centre_within
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.span import Factored, Formed, Products
from suffice.support.arrays import Array, Index, row_blocks

MOST_FORMED = 5000
"""The most dimensions whose covariance is held whole, and so the widest table that streams."""

_POWER_ITERATIONS = 5
_FILLING_ROUNDS = 6
_FEWEST_FOR_FLOAT32 = 1000


class Covariance(ABC):
    """The ``mean`` and ``variance`` of each dimension over ``count`` rows, and their products."""

    count: int
    mean: Array
    variance: Array
    repetition = 1.0
    """How many rows are worth one independent row, given their copies and subjects."""
    coverage: Array | float = 1.0
    """The share of the rows in which each dimension has a value."""

    @abstractmethod
    def rows(self, dims: Index) -> Array:
        """Return the covariance of ``dims`` with every dimension."""

    @abstractmethod
    def times(self, vectors: Array) -> Array:
        """Multiply each row of ``vectors`` by the covariance."""

    @abstractmethod
    def products(self, targets: Targets) -> Products:
        """Return what the search reads."""

    @property
    def known_mean(self) -> Array:
        """``mean``, with NaN for a dimension that has no value, so that it is never scored."""
        return np.where(np.asarray(self.coverage) > 0, self.mean, np.nan)

    def target_variance(self, targets: Targets) -> Array:
        """Return the variance of each target."""
        if targets.kind != "scores":
            return self.variance[targets.dims] * targets.weights**2
        return targets.of(self.times(targets.matrix().T.toarray())).diagonal()

    def ridge(
        self, targets: Targets, dims: Index, rows: Array, most_error: float = np.inf
    ) -> Ridge:
        """Fit the rebuild from ``dims``, given their ``rows``."""
        importance, scaled = targets.importance(), targets.scale is not None
        evidence = self._effective_rows(dims, importance) / self.repetition
        return fit_ridge(
            dims, rows, self.variance, importance, self.count, scaled, most_error, evidence
        )

    def error_variance(self, ridge: Ridge, rows: Array) -> Array:
        """Estimate each dimension's squared error on a new row, given its inputs' ``rows``."""
        weights, size = ridge.weights, len(ridge.dims)
        saved = np.einsum("kd,kd->d", weights, 2 * rows - rows[:, ridge.dims] @ weights)
        count = self.count * np.asarray(self.coverage) / self.repetition
        optimism = (count + 1 + size) / np.maximum(count - 1 - size, 1)
        return np.maximum(self.variance - saved, 0) * optimism

    def components(self, targets: Targets, count: int) -> Array:
        """Return the first principal axes of the targets, one a row."""
        matrix = targets.matrix()
        if len(targets) <= 2 * count + 20:
            basis = np.eye(len(targets))
        else:
            basis = np.random.default_rng(0).normal(size=(count + count // 2 + 20, len(targets)))
            multiply = self._rough_times(targets)
            for _ in range(_POWER_ITERATIONS):
                # LU keeps the vectors independent, as QR would, in a quarter of the time.
                basis = linalg.lu(multiply(basis).T, permute_l=True, check_finite=False)[0].T
            basis = linalg.qr(basis.T.astype(np.float64), mode="economic", check_finite=False)[0].T
        _, vectors = np.linalg.eigh(targets.of(self._quick_times(basis @ matrix.T)) @ basis.T)
        return vectors[:, ::-1][:, :count].T @ basis

    def _effective_rows(self, dims: Index, importance: Array) -> float:
        """How many complete rows the covariances of ``dims`` with the targets are worth."""
        return self.count

    def _quick_times(self, vectors: Array) -> Array:
        return self.times(vectors)

    def _rough_times(self, targets: Targets) -> Callable[[Array], np.ndarray]:
        """Return a function that multiplies rows by the targets' covariance, up to a factor."""
        matrix = targets.matrix()
        return lambda vectors: targets.of(self._quick_times(vectors @ matrix.T))


class FormedCovariance(Covariance):
    """The whole matrix, from moments whose last ``batches`` dimensions mark the batch."""

    def __init__(self, moments: Moments, batches: int = 0) -> None:
        matrix, self._negative = covariance_matrix(moments)
        width = len(moments.mean) - batches
        if batches:
            before, cross = matrix.diagonal()[:width], matrix[width:, :width]
            between = cross.T @ linalg.pinvh(matrix[width:, width:], atol=1e-13) @ cross
            matrix = matrix[:width, :width] - between
            varies = matrix.diagonal() > 1e-10 * before
            matrix *= np.outer(varies, varies)
        self.count, self.mean, self.matrix = moments.count, moments.mean[:width], matrix
        self.variance = matrix.diagonal().copy()
        self._pairs, self.coverage = moments.pairs, moments.observed[:width] / max(self.count, 1)

    def rows(self, dims: Index) -> Array:
        return self.matrix[dims]

    def times(self, vectors: Array) -> Array:
        return vectors @ self.matrix

    def products(self, targets: Targets) -> Products:
        cross = targets.of(self.matrix)
        return Formed(self.matrix, cross @ cross.T)

    def _rough_times(self, targets: Targets) -> Callable[[Array], np.ndarray]:
        if len(targets) < _FEWEST_FOR_FLOAT32 or targets.kind == "scores":
            return super()._rough_times(targets)
        # In float32, only components with under a millionth of the variance are lost.
        largest = self.target_variance(targets).max() or 1.0
        rough = np.empty((len(targets), len(targets)), np.float32)
        for rows in row_blocks(len(targets), len(self.matrix), least=8):
            weights = targets.weights[rows, None] / largest
            rough[rows] = targets.of(self.matrix[targets.dims[rows]]) * weights
        return lambda vectors: vectors.astype(np.float32) @ rough

    def _effective_rows(self, dims: Index, importance: Array) -> float:
        weights = importance * self.variance
        weights[dims] = 0
        if self._pairs is None or not weights.any():
            return self.count
        shared = self._pairs[dims, : len(weights)].mean(axis=0) @ weights / weights.sum()
        # Raising negative eigenvalues shrinks the weights as a penalty does. Noise alone makes up
        # to half of them negative, and by then a further penalty for the gaps only does harm.
        return float(self.count * (shared / self.count) ** max(1 - 2 * self._negative, 0))


class WideCovariance(Covariance):
    """The centred rows of a table with more dimensions than rows."""

    def __init__(self, rows: np.ndarray, batches: Index | None = None) -> None:
        values, self.mean = centred(rows)
        self.count = len(rows)
        if (gaps := np.isnan(rows)).any():
            self.coverage = 1 - gaps.mean(axis=0)
            fill_gaps(values, gaps)
        if batches is not None:
            before = np.einsum("nd,nd->d", values, values)
            centre_within(values, batches)
            values *= np.einsum("nd,nd->d", values, values) > 1e-20 * before
        values /= np.sqrt(self.count)
        self.values = values
        self.variance = np.einsum("nd,nd->d", values, values)

    def rows(self, dims: Index) -> Array:
        return self.values[:, dims].T @ self.values

    def times(self, vectors: Array) -> Array:
        return (vectors @ self.values.T) @ self.values

    def products(self, targets: Targets) -> Products:
        return Factored.of(self.values, targets.of(self.values))


def fill_gaps(values: Array, gaps: np.ndarray) -> None:
    """Fill the gaps of centred wide rows in place, from the components that rise above noise."""
    deviation = np.sqrt(np.square(values).sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1))
    standard = values / np.where(deviation > 0, deviation, 1)
    for _ in range(_FILLING_ROUNDS):
        strengths, vectors = np.linalg.eigh(standard @ standard.T)
        noise = np.median(strengths) * (1 + np.sqrt(len(values) / values.shape[1])) ** 2
        signal = strengths > max(noise, 1e-12)
        vectors, kept = vectors[:, signal], 1 - noise / strengths[signal]
        np.copyto(standard, (vectors * kept) @ (vectors.T @ standard), where=gaps)
    np.copyto(values, standard * deviation, where=gaps)
    values -= values.mean(axis=0)
