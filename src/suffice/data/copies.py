"""Find rows that are copies of one another, or nearly so, so that no split parts them.

Equal rows need not be copies: among a few yes-or-no answers, most rows have a twin. So a row
counts as copied only if it occurs more often than chance would make it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from suffice.support.arrays import Array, Index, row_blocks

# With fewer distinct rows, a narrow table is a list of categories, with nothing to split by.
_LEAST_DISTINCT = 10
_FALSE_DISCOVERY_RATE = 0.05
_MOST_COLUMNS = 128
# Near copies count only if they make up this share of the rows, since chance makes a few.
_LEAST_SHARE = 0.1
_MOST_STAMPS, _MOST_VALUES = 3, 2_000_000
# Noisy copies are up to this many rows, and the next row lies this many times as far away.
_MOST_COPIES, _GAP = 12, 3
_SAMPLE_ROWS, _LEAST_DIMENSIONS = 1000, 3


def find_near_copies(
    values: Any, target: Array | None = None, dates: Sequence[int] = ()
) -> Index | None:
    """Like ``find_copies``, but copies may differ in a few stamps, or by a little noise.

    A stamp is a column such as the time of logging, or a running number. The columns in ``dates``
    may always be stamps. The look that links the most rows wins.
    """
    found = [find_copies(values, target)]
    if not sparse.issparse(values):
        for stamps in {tuple(dates), _stamps(values)} - {(), tuple(range(values.shape[1]))}:
            copies = find_copies(np.delete(values, stamps, axis=1), target)
            if copies is not None and copies.max() < (1 - _LEAST_SHARE) * len(values):
                found.append(copies)
        found.append(_noisy_copies(values, dates))
    return min((copies for copies in found if copies is not None), key=np.max, default=None)


def find_copies(values: Any, target: Array | None = None) -> Index | None:
    """Give copies of a row one number, and each other row its own. None means no copies.

    ``values`` is a dense or sparse matrix of numbers, with NaN for gaps. Equal rows that mostly
    differ in their ``target`` are no copies.
    """
    salts = _salts(values.shape[1])
    keys = _row_hashes(values, salts)
    _, first, pattern, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = np.flatnonzero(counts > 1)
    enough = len(counts) >= _LEAST_DISTINCT or 3 <= len(counts) < values.shape[1] / 2
    if len(repeated) == 0 or not enough:
        return None
    if target is not None:
        mixed = np.bincount(pattern, target != target[first[pattern]]) > 0
        if counts[mixed].sum() > counts[repeated].sum() / 2:
            return None
    independent, nearby = _expected_twins(values, keys, salts, first[repeated], counts[repeated])
    # Correlated columns make some rows common, and the rows near them too. So most repeats have
    # to stand out from their neighbours as well.
    if _too_common(counts[repeated], np.maximum(independent, nearby), len(counts)).mean() <= 0.5:
        return None
    copied = repeated[_too_common(counts[repeated], independent, len(counts))]
    leader = np.where(np.isin(pattern, copied), first[pattern], np.arange(len(pattern)))
    return np.unique(leader, return_inverse=True)[1]


def mean_copies(copies: Index | None) -> float:
    """Count how often the average row occurs."""
    return 1.0 if copies is None else float(np.bincount(copies)[copies].mean())


def _stamps(values: NDArray[Any]) -> tuple[int, ...]:
    """Find the few columns in which otherwise equal rows mostly differ."""
    rows, width = values[: _MOST_VALUES // values.shape[1] + 1], values.shape[1]
    most, differences = min(_MOST_STAMPS, (width + 1) // 3), []
    # Rows that differ in this many columns agree in one of any more sets of columns.
    for start in range(most + 1 if most else 0):
        part = rows[:, start :: most + 1]
        keys = _row_hashes(part, _salts(part.shape[1]))
        order = np.argsort(keys, kind="stable")
        pairs = np.flatnonzero(np.diff(keys[order]) == 0)
        first, second = rows[order[pairs]], rows[order[pairs + 1]]
        differ = (first != second) & ~(np.isnan(first) & np.isnan(second))
        differences.append(differ[differ.any(axis=1) & (differ.sum(axis=1) <= most)])
    if sum(map(len, differences)) < _LEAST_DISTINCT:
        return ()
    return tuple(np.flatnonzero(np.concatenate(differences).mean(axis=0) > 0.5).tolist())


def _noisy_copies(values: NDArray[Any], dates: Sequence[int]) -> Index | None:
    """Link rows that lie far closer to one another than to any other row, if many do."""
    if len(values) < 2 * _MOST_COPIES:
        return None
    columns = np.delete(np.arange(values.shape[1]), dates)
    columns = columns[:: len(columns) // _MOST_COLUMNS + 1]
    some = np.sort(values[:: len(values) // _SAMPLE_ROWS + 1, columns], axis=0)
    # Rows that share the values of a few coarse columns lie close without being copies.
    measured = columns[(np.diff(some, axis=0) > 0).mean(axis=0) > 0.25]
    if len(measured) < max(_LEAST_DIMENSIONS, len(columns) / 3):
        return None
    points = values[:, measured].astype(np.float64)
    with np.errstate(all="ignore"):
        points = (points - np.nanmean(points, axis=0)) / np.nanstd(points, axis=0)
    points = np.nan_to_num(points, posinf=0, neginf=0)
    # A copy of a row in a ball is in that ball too, whereas a random sample would part them.
    ball = points[np.argsort(((points - points[0]) ** 2).sum(axis=1))[:_SAMPLE_ROWS]]
    variances = np.linalg.eigvalsh(np.cov(ball.T))
    # Along a line, chance alone leaves many points much closer than the next.
    if variances.sum() ** 2 <= (_LEAST_DIMENSIONS - 0.5) * (variances**2).sum():
        return None
    sizes = np.bincount(clumps := _clumps(ball))
    if (sizes > 1).sum() < _LEAST_DISTINCT or (sizes[clumps] > 1).mean() < 2 * _LEAST_SHARE:
        return None
    return _clumps(points)


def _clumps(points: Array) -> Index:
    """Give a row the number of the first of its close neighbours, if a gap sets any apart."""
    leaders, norms = np.arange(len(points)), (points**2).sum(axis=1)
    height = _MOST_VALUES // len(points) + 1
    for rows in (slice(start, start + height) for start in range(0, len(points), height)):
        squares = (norms[rows, None] + norms - 2 * points[rows] @ points.T).clip(0)
        nearest = np.argpartition(squares, _MOST_COPIES, axis=1)[:, : _MOST_COPIES + 1]
        squares = np.take_along_axis(squares, nearest, axis=1)
        order = np.argsort(squares, axis=1)
        nearest, squares = (np.take_along_axis(part, order, axis=1) for part in (nearest, squares))
        # Exactly equal rows have a test of their own, which allows for chance.
        gaps = (squares[:, 1:] > _GAP**2 * squares[:, :-1]) & (squares[:, :-1] > 1e-10)
        close = np.cumsum(gaps[:, ::-1], axis=1)[:, ::-1] > 0
        leaders[rows] = np.where(close, nearest[:, :-1], leaders[rows, None]).min(axis=1)
    while not np.array_equal(leaders, leaders[leaders]):
        leaders = leaders[leaders]
    return np.unique(leaders, return_inverse=True)[1]


def _salts(width: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64) * 2 + 1


def _row_hashes(values: Any, salts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    n_rows, width = values.shape
    if not sparse.issparse(values):
        blocks = row_blocks(n_rows, width)
        return np.concatenate([_hashes(values[rows], salts).sum(axis=1) for rows in blocks])
    keys = []
    for rows in row_blocks(n_rows, max(values.nnz // n_rows, 1)):
        block = values[rows]
        running = np.cumsum(np.r_[np.uint64(0), _hashes(block.data, salts[block.indices])])
        keys.append(np.diff(running[block.indptr]))
    return np.concatenate(keys)


def _hashes(values: NDArray[Any], salts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Hash each number with its column's salt. Zero hashes to zero, stored or not."""
    # Adding zero makes -0.0 into 0.0, and NaN has many bit patterns.
    bits = np.where(np.isnan(values), np.inf, values + np.float64(0)).view(np.uint64)
    bits ^= bits >> 32
    bits *= salts
    bits ^= bits >> 29
    return bits


def _expected_twins(
    values: Any, keys: NDArray[np.uint64], salts: NDArray[np.uint64], rows: Index, counts: Index
) -> tuple[Array, Array]:
    """Estimate in two ways how many other rows would equal each of ``rows`` by chance.

    The first takes the columns to be independent. The second counts the rows that differ in
    one column only, averaged over the columns. By the second, a row that has every column's
    commonest value, such as all zeros, is never surprising.
    """
    n_rows = values.shape[0]
    filled = np.asarray((values[:: n_rows // 2000 + 1] != 0).sum(axis=0)).ravel()
    columns = np.argsort(-filled, kind="stable")[:_MOST_COLUMNS]
    if sparse.issparse(values):
        values, salts, columns = values[:, columns].tocsc(), salts[columns], np.arange(len(columns))

    def frequencies(labels: NDArray[Any]) -> Index:
        _, level, frequency = np.unique(labels, return_inverse=True, return_counts=True)
        return frequency[level]

    independent, nearby = np.full(len(rows), float(n_rows)), np.zeros(len(rows))
    blank = np.ones(len(rows), dtype=bool)
    for j in columns:
        column = values[:, [j]].toarray().ravel() if sparse.issparse(values) else values[:, j]
        alike = frequencies(column)
        independent *= (alike[rows] - counts + 1) / (n_rows - counts + 1)
        nearby += frequencies(keys - _hashes(column, salts[j]))[rows] - counts
        blank &= (alike[rows] == alike.max()) & (alike[rows] > counts)
    return independent, np.where(blank, n_rows, nearby / len(columns))


def _too_common(counts: Index, expected: Array, n_tests: int) -> NDArray[np.bool_]:
    """Test each count of twins against its Poisson mean, by Benjamini and Hochberg's rule."""
    chances = special.gammainc(counts - 1, expected)
    ordered = np.sort(chances)
    passed = ordered <= _FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / n_tests
    return chances <= ordered[passed].max(initial=-1)
