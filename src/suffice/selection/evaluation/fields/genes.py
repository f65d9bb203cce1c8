"""Gene panels: the cells' neighbours that they keep, and the cell types that they recognise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from suffice.data.matrices import dense, membership
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.estimates import class_dims, classify
from suffice.selection.evaluation.fields.field import Field, Measures, in_turn
from suffice.selection.evaluation.fold_scorer import HeldOutRows
from suffice.support.arrays import Array, Index, inverse_deviation

NEIGHBOURS, COMPONENTS, MOST_CELLS = 20, 50, 2500
_BINS, _HIGHEST_LOGARITHM = 20, 20


class Genes(Field):
    """A panel from an expression matrix. The first outside label, if any, is the cell type."""

    name = "genes"
    curve_sizes = (5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500)

    def rankings(self, training: TrainingSet, allowed: NDArray[np.bool_]) -> dict[str, Index]:
        sample = training.sample
        assert sample is not None
        table = training.encodings.table
        values = sample.codes if table.is_plain else sample.codes[:, table.owner]
        found = {"highly variable genes": np.argsort(-_dispersions(values), kind="stable")}
        for j, classes in list(class_dims(sample.encodings).items())[:1]:
            assert sample.outside is not None
            types = np.nan_to_num(sample.outside[:, j], nan=len(classes)).astype(np.intp)
            scores = _welch(values, types, len(classes) + 1)[np.unique(types[types < len(classes)])]
            orders = np.argsort(-scores, axis=1, kind="stable")
            found["top markers"] = in_turn([order[allowed[order]] for order in orders])
        return found

    def measurer(self, held: HeldOutRows) -> Callable[[Ridge], Measures]:
        """Neighbours are sought among these cells, or an even sample of them."""
        count = len(held.rows)
        cells = np.unique(np.linspace(0, count - 1, min(count, MOST_CELLS)).astype(np.intp))
        values = np.nan_to_num(held.rows[cells, : len(self.panel.parts_.table)], copy=False)
        values -= values.mean(axis=0)
        axes = randomized_svd(values, min(COMPONENTS, *values.shape), n_iter=4, random_state=0)
        truth, scored = _neighbours(axes[0] * axes[1]), np.zeros((count, 1))
        scored[cells] = len(cells) > 2 * NEIGHBOURS
        classes = next(iter(class_dims(self.panel.parts_).values()), None)

        def measure(ridge: Ridge) -> Measures:
            kept, found = np.zeros((count, 1)), _neighbours(values[:, ridge.dims])
            kept[cells, 0] = (found[:, :, None] == truth[:, None]).sum(axis=(1, 2)) / NEIGHBOURS
            measures = {"neighbours_kept": (kept * scored, scored)}
            if classes is not None:
                actual, guess = _types(held, ridge, classes)
                even = actual / np.maximum(actual.mean(axis=0), 1e-300)  # Types weigh equally.
                right = (even * guess).sum(axis=1, keepdims=True)
                measures["balanced_accuracy"] = right, even.sum(axis=1, keepdims=True)
                measures["recall"] = actual * guess, actual
            return measures

        return measure

    def details(self, held: HeldOutRows, chosen: Ridge, listed: Ridge) -> dict[str, Any]:
        """Count the cells searched, and those of each type, by row, that are taken for each."""
        found: dict[str, Any] = {"cells_searched": [min(len(held.rows), MOST_CELLS)]}
        for classes in list(class_dims(self.panel.parts_).values())[:1]:
            actual, guess = _types(held, chosen, classes)
            found["confusions"] = actual.T @ guess
        return found


def _types(held: HeldOutRows, ridge: Ridge, classes: Index) -> tuple[Array, Array]:
    """Return indicators of the actual and the predicted types. A cell with no label has none."""
    guess = classify(ridge, held.mean, classes, held.rows[:, ridge.dims])
    return held.indicators(classes), np.eye(len(classes))[guess]


def _neighbours(points: Array) -> Index:
    """Find each point's nearest others."""
    points = points.astype(np.float32)
    distances = np.square(points).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    count = min(NEIGHBOURS, len(points) - 1)
    return np.argpartition(distances, count, axis=1)[:, :count]


def _sums(values: Any, groups: Index, count: int) -> tuple[Array, Array, Array]:
    """Return each group's count of values, their sum and their sum of squares, without gaps."""
    member = membership(groups, count)
    size = np.bincount(groups, minlength=count)[:, None].astype(np.float64)
    if np.isnan(_stored(values)).any():
        size = size - dense(member @ _map(np.isnan, values))
        values = _map(np.nan_to_num, values)
    return size, dense(member @ values), dense(member @ _map(np.square, values))


def _stored(values: Any) -> Array:
    """Return an array's values, or those of a sparse matrix without its implicit zeros."""
    return values.data if sparse.issparse(values) else values


def _map(function: Callable[[Any], Any], values: Any) -> Any:
    """Apply a function that keeps zero as zero to each value of an array or a CSR matrix."""
    if not sparse.issparse(values):
        return function(values)
    return sparse.csr_array((function(values.data), values.indices, values.indptr), values.shape)


def _moments(size: Array, sums: Array, squares: Array) -> tuple[Array, Array]:
    mean = sums / np.maximum(size, 1)
    return mean, np.maximum(squares - sums * mean, 0) / np.maximum(size - 1, 1)


def _welch(values: Any, types: Index, count: int) -> Array:
    """Welch's t of each gene, for each type against all other cells."""
    inside = _sums(values, types, count)
    outside = [part.sum(axis=0) - part for part in inside]
    (mean, variance), (other, spread) = _moments(*inside), _moments(*outside)
    error = variance / np.maximum(inside[0], 1) + spread / np.maximum(outside[0], 1)
    return (mean - other) * inverse_deviation(error)


def _dispersions(values: Any) -> Array:
    """Seurat's dispersions, standardised within bins of the mean; or variances, if not log1p."""
    logged = not ((_stored(values) < 0) | (_stored(values) >= _HIGHEST_LOGARITHM)).any()
    if logged:
        values = _map(np.expm1, values)
    (mean,), (variance,) = _moments(*_sums(values, np.zeros(values.shape[0], np.intp), 1))
    if not logged or not (varies := variance > 0).any():
        return variance
    level, dispersion = np.log1p(mean[varies]), np.log(variance[varies] / mean[varies])
    bins = np.digitize(level, np.linspace(level.min(), level.max(), _BINS + 1)[1:-1])
    size, *sums = _sums(dispersion[:, None], bins, _BINS)
    centre, spread = (part[bins, 0] for part in _moments(size, *sums))
    scores = np.full(len(mean), -np.inf)
    scores[varies] = np.where(spread > 0, (dispersion - centre) * inverse_deviation(spread), 1)
    return scores
