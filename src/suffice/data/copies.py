"""Find rows that are copies of one another, so that no split parts them.

Equal rows need not be copies: among a few yes-or-no answers, most rows have a twin. So a row
counts as copied only if it occurs more often than chance would make it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from suffice.data.splits import subject_codes
from suffice.support.arrays import Array, Index, row_blocks
from suffice.support.errors import counted, notify

# With fewer distinct rows, a narrow table is a list of categories, with nothing to split by.
_LEAST_DISTINCT = 10
_FALSE_DISCOVERY_RATE = 0.05
_MOST_COLUMNS = 128
_SAMPLE_ROWS, _LEAST_COLUMNS = 5000, 6


def keep_together(copies: Index | None, groups: Any, n_rows: int) -> Index | None:
    """Number the sets of rows that a split must not part, or return None if each stands alone."""
    subjects = None if groups is None else subject_codes(groups, n_rows)
    if copies is None:
        return subjects
    copies = np.unique(copies, return_inverse=True)[1]
    units = copies if subjects is None else _joined(subjects, copies)
    if subjects is None or units.max() < subjects.max():
        notify(
            f"Found {counted(n_rows - copies.max() - 1, 'row')} equal to an earlier row, more than "
            "chance explains. Copies of a row stay on one side of every split."
        )
    return units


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


def warn_of_near_copies(values: Any, names: Sequence[str], target: Array | None = None) -> None:
    """Name a column, such as a time stamp, without which a tenth of the rows would be copies."""
    if sparse.issparse(values) or values.shape[1] < _LEAST_COLUMNS:
        return
    sample = slice(None, None, len(values) // _SAMPLE_ROWS + 1)
    rows, target = values[sample], None if target is None else target[sample]
    sole_differences = np.zeros(rows.shape[1])
    # Rows that differ in one column agree in the other half of the columns.
    for half in np.array_split(rows, 2, axis=1):
        keys = _row_hashes(half, _salts(half.shape[1]))
        order = np.argsort(keys, kind="stable")
        pairs = np.flatnonzero(np.diff(keys[order]) == 0)
        first, second = rows[order[pairs]], rows[order[pairs + 1]]
        differ = (first != second) & ~(np.isnan(first) & np.isnan(second))
        sole_differences += differ[differ.sum(axis=1) == 1].sum(axis=0)
    if sole_differences[j := int(sole_differences.argmax())] < len(rows) / 10:
        return
    copies = find_copies(np.delete(rows, j, axis=1), target)
    if copies is not None and copies.max() < 0.9 * len(rows):
        notify(
            f"Many rows equal another in all but the column {names[j]!r}, and so flatter held-out "
            "figures. Leave it out with --ignore (ignore=), or name their subject with --split-by "
            "(groups=)."
        )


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


def _joined(first: Index, second: Index) -> Index:
    """Number the sets of rows that either labelling links."""
    from scipy.sparse.csgraph import connected_components

    ends = first, first.max() + 1 + second
    links = sparse.coo_array((np.ones(len(first)), ends), shape=(ends[1].max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first].astype(np.intp)
