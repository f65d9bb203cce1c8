"""Counts, means and centred products of columns, which merge across chunks of rows.

The moments of separate blocks of rows are merged by Chan's update, in double precision.

For each pair of dimensions, the moments hold the count, sums and squares over the rows that have
both values. These can also be merged. A dimension with missing values is standardised within those
shared rows. A complete dimension keeps its overall standard deviation, so that exact linear
relations among complete dimensions are preserved.

The resulting correlation matrix need not be positive semidefinite, so it is repaired. The block of
complete dimensions is left unchanged. In the Schur complement of that block, the eigenvalues are
raised to at least the median magnitude of the negative ones. Raising them only to zero would leave
directions that appear to have no noise, and the search would favour those.

A wide table that is held as its rows has too few of them for pairwise estimates. Its gaps are
instead filled in from the principal components that rise above the noise.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from suffice.support.arrays import Array, Index, row_blocks

# Products of uncentred values lose as many digits as mean² / variance has. Four are harmless.
_HARMLESS_OFFSET = 1e4


@dataclass(frozen=True)
class Moments:
    """What the search needs to know of some rows.

    Each column is centred on the mean of its own values, and gaps count as zero. Entry (i, j)
    of ``pairs``, ``sums`` and ``squares`` counts, sums and sums the squares of column i over the
    rows where column j has a value too. The three are None when there are no gaps.
    """

    count: int
    mean: Array
    products: Array
    pairs: Array | None = None
    sums: Array | None = None
    squares: Array | None = None

    @property
    def observed(self) -> Array:
        """The number of values in each column."""
        if self.pairs is None:
            return np.full(len(self.mean), float(self.count))
        return self.pairs.diagonal()

    def pairwise(self) -> tuple[Array, Array, Array]:
        """Return ``pairs``, ``sums`` and ``squares``, whether or not there are gaps."""
        if self.pairs is not None and self.sums is not None and self.squares is not None:
            return self.pairs, self.sums, self.squares
        shape = self.products.shape
        return (
            np.broadcast_to(float(self.count), shape),
            np.broadcast_to(0.0, shape),
            np.broadcast_to(self.products.diagonal()[:, None], shape),
        )


def measure(rows: NDArray[np.floating]) -> Moments:
    """Measure a matrix, in which NaN is a gap."""
    count, width = rows.shape
    if count == 0:
        return Moments(0, np.zeros(width), np.zeros((width, width)))
    head = rows[:64]
    usable_in_place = rows.dtype == np.float64 and 8 in rows.strides
    if usable_in_place and _near_zero(head.mean(0), 10 * head.var(0)):
        moments = _measure_about(rows, np.zeros(width))  # One product, and no copy.
        if moments and _near_zero(moments.mean, moments.products.diagonal() / count):
            return moments
    blocks = [rows[block] for block in row_blocks(count, width)]
    scratch = np.empty_like(max(blocks, key=len), dtype=np.float64)
    return reduce(merge, (_measure_block(block, scratch[: len(block)]) for block in blocks))


def measure_entries(dims: Index, values: Array, width: int) -> Moments:
    """Measure a matrix without gaps, whose row i is zero but for ``values[i]`` at ``dims[i]``."""
    count, origin = len(dims), np.zeros(width)
    # Numbers are measured from the first row, so that a large mean does not cancel their spread.
    numbers = (dims == dims[0]).all(axis=0)
    origin[dims[0, numbers]] = values[0, numbers]
    shifted = values - origin[dims]
    sums = np.bincount(dims.ravel(), shifted.ravel(), width)
    products = np.outer(sums, -sums / count)
    for dim, value in zip(dims.T[..., None], shifted.T[..., None], strict=True):
        np.add.at(products.ravel(), (dim * width + dims).ravel(), (value * shifted).ravel())
    return Moments(count, origin + sums / count, products)


def merge(first: Moments, second: Moments) -> Moments:
    """Combine the moments of two sets of rows (Chan's update)."""
    count = first.count + second.count
    share = second.observed / np.maximum(first.observed + second.observed, 1)
    step = second.mean - first.mean
    mean = first.mean + share * step
    if first.pairs is None and second.pairs is None:
        products = np.outer(step, step * (first.count * second.count / max(count, 1)))
        products += first.products
        products += second.products
        return Moments(count, mean, products)
    parts = zip(
        _shifted(first, first.mean - mean), _shifted(second, second.mean - mean), strict=True
    )
    return Moments(count, mean, *(a + b for a, b in parts))


def rearrange(moments: Moments, source: Index, present: NDArray[np.bool_]) -> Moments:
    """Make column i a copy of column ``source[i]``, with its values zeroed unless ``present``.

    The zeroed copy of one category's indicator is the indicator of a category that these rows
    never had.
    """
    grid, kept = np.ix_(source, source), present[:, None]
    mean, products = moments.mean[source] * present, moments.products[grid] * (kept & present)
    if moments.pairs is None:
        return Moments(moments.count, mean, products)
    pairs, sums, squares = (part[grid] for part in moments.pairwise())
    return Moments(moments.count, mean, products, pairs, sums * kept, squares * kept)


def covariance_matrix(moments: Moments) -> tuple[Array, float]:
    """Estimate the covariance. With gaps, each pair of columns uses the rows that have both.

    Also return the share of its eigenvalues that were negative, and had to be raised.
    """
    if moments.pairs is None:
        return moments.products / max(moments.count, 1), 0.0
    gappy = moments.observed < moments.count
    deviation = np.sqrt(moments.products.diagonal() / np.maximum(moments.observed, 1))
    correlation = _pairwise_correlation(moments, deviation, gappy)
    negative = _repair(correlation, gappy) if gappy.any() else 0.0
    return correlation * np.outer(deviation, deviation), negative


def _pairwise_correlation(moments: Moments, deviation: Array, gappy: NDArray[np.bool_]) -> Array:
    pairs, sums, squares = moments.pairwise()
    means = sums / np.maximum(pairs, 1)
    # A column with gaps is scaled by its spread in the shared rows, for steadier correlations.
    # A complete one keeps its own, so that exact sums, as of a category's indicators, stay exact.
    shared = np.sqrt(np.maximum(squares - sums * means, 0))
    spread = np.where(gappy[:, None], shared, deviation[:, None] * np.sqrt(pairs))
    spread = spread * spread.T
    varies = spread > 1e-7 * pairs * np.outer(deviation, deviation)
    correlation = (moments.products - sums * means.T) / np.where(varies, spread, np.inf)
    # Two or three shared rows always look correlated, so a small overlap shrinks toward zero.
    overlap = np.minimum.outer(moments.observed, moments.observed)
    correlation *= pairs * (overlap + 2) / np.maximum((pairs + 2) * overlap, 1)
    np.fill_diagonal(correlation, 1)
    return correlation


def _repair(correlation: Array, gappy: NDArray[np.bool_]) -> float:
    """Make pairwise correlations consistent, in place, leaving the complete columns alone.

    Negative eigenvalues of what those columns leave unexplained show the size of the noise.
    Raising them only to zero would leave directions that look free of noise, which the search
    would seek out. Returns the share that were negative.
    """
    values, vectors = np.linalg.eigh(correlation[np.ix_(~gappy, ~gappy)])
    real = values > 1e-10
    explained = correlation[np.ix_(gappy, ~gappy)] @ (vectors[:, real] / np.sqrt(values[real]))
    explained = explained @ explained.T
    values, vectors = np.linalg.eigh(correlation[np.ix_(gappy, gappy)] - explained)
    negative = values[values < -1e-10]
    if len(negative):
        rest = vectors * np.sqrt(np.maximum(values, -np.median(negative)))
        correlation[np.ix_(gappy, gappy)] = explained + rest @ rest.T
        length = np.sqrt(correlation.diagonal())
        correlation /= np.outer(length, length)
    return len(negative) / len(values)


def _measure_block(block: NDArray[np.floating], scratch: Array) -> Moments:
    # Subtracting one of the rows leaves a constant column exactly zero, which its mean may not.
    origin = block[0].astype(np.float64)
    moments = _measure_about(np.subtract(block, origin, out=scratch), origin)
    return moments or _measure_with_gaps(block)


def _near_zero(mean: Array, variance: Array) -> bool:
    return bool((mean**2 <= _HARMLESS_OFFSET * variance).all())


def _measure_about(shifted: NDArray[np.floating], origin: Array) -> Moments | None:
    """Measure rows from which ``origin`` was taken away, or return None if they have gaps."""
    count = len(shifted)
    sums = np.ones(count) @ shifted
    if np.isnan(sums).any():
        return None
    products = shifted.T @ shifted
    products -= np.outer(sums, sums / count)
    return Moments(count, origin + sums / count, products)


def centred(rows: NDArray[np.floating]) -> tuple[Array, Array]:
    """Return a centred copy of rows, with zeros in the gaps, and the means of their values."""
    gaps = np.isnan(rows)
    if not gaps.any():
        origin, counts = rows[0].astype(np.float64), len(rows)
        values = rows - origin
    else:
        origin = np.nan_to_num(np.fmax.reduce(rows, axis=0).astype(np.float64))
        values = np.where(gaps, 0, rows - origin)
        counts = np.maximum(len(rows) - gaps.sum(axis=0), 1)
    offset = values.sum(axis=0) / counts
    values -= offset
    values[gaps] = 0
    return values, origin + offset


def _measure_with_gaps(block: NDArray[np.floating]) -> Moments:
    values, mean = centred(block)
    present = ~np.isnan(block)
    gappy = np.flatnonzero(~present.all(axis=0))
    absent = (~present[:, gappy]).astype(np.float64)

    def where_both(terms: Array) -> Array:
        totals = np.repeat(terms.sum(axis=0)[:, None], block.shape[1], axis=1)
        totals[:, gappy] -= terms.T @ absent
        return totals

    pairwise = map(where_both, (present.astype(np.float64), values, values**2))
    return Moments(len(block), mean, values.T @ values, *pairwise)


def _shifted(moments: Moments, shift: Array) -> tuple[Array, Array, Array, Array]:
    """Return the four matrices as they would be with ``shift`` added to the centred values."""
    pairs, sums, squares = moments.pairwise()
    moved = sums + pairs * shift[:, None]
    products = moments.products + moved * shift + sums.T * shift[:, None]
    return products, pairs, moved, squares + (sums + moved) * shift[:, None]
