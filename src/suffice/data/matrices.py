"""Matrices that are too large to read a column at a time, including those of AnnData."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.data.containers import in_memory, is_annotated
from suffice.support.errors import InputError, listing, notify, unknown_name

# A sparse matrix is made dense only up to this many values.
MOST_DENSE_VALUES = 30_000_000
_CACHED_VALUES = 100_000
# Whole numbers that reach this high are counts. Their logarithms never do.
_HIGH_COUNT = 20


@dataclass(frozen=True)
class Matrix:
    """Numbers, dense or in CSR form, with the names of their columns if they have any.

    ``detection`` is each column's share of non-zero values, where the numbers themselves no
    longer show it.
    """

    values: Any
    names: list[str] | None = None
    detection: NDArray[np.float64] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.values.shape

    def detection_rates(self) -> NDArray[np.float64]:
        """The share of rows in which each column has a value other than zero."""
        return detection_rates(self.values) if self.detection is None else self.detection


def ranges(values: Any) -> tuple[list[float], list[float], list[bool]]:
    """Return each column's least value, its greatest, and whether it has gaps."""
    low, high, gaps = _sparse_ranges(values) if sparse.issparse(values) else _dense_ranges(values)
    return low.tolist(), high.tolist(), gaps.tolist()


def whole_columns(values: Any) -> list[bool]:
    """Say which columns hold only whole numbers and gaps. A sparse matrix is not examined."""
    if sparse.issparse(values):
        return [False] * values.shape[1]
    whole, start, step = np.ones(values.shape[1], dtype=bool), 0, 16
    # The first few rows rule out most columns, which are then read no further.
    while values.dtype.kind == "f" and whole.any() and start < len(values):
        block = values[start : start + step, whole]
        whole[np.flatnonzero(whole)] = ~(block > np.floor(block)).any(axis=0)
        start, step = start + step, max(_CACHED_VALUES // block.shape[1], 1)
    return whole.tolist()


def infinite_columns(values: Any) -> list[int]:
    """Find the columns that hold an infinity."""
    if sparse.issparse(values):
        return np.unique(values.indices[np.isinf(values.data)]).tolist()
    # One product finds the few columns whose sum is not finite, and makes no copy.
    with np.errstate(over="ignore", invalid="ignore"):
        suspects = np.flatnonzero(~np.isfinite(np.ones(len(values), values.dtype) @ values))
    return [j for j in suspects.tolist() if np.isinf(values[:, j]).any()]


def dense(values: Any) -> NDArray[Any]:
    """Return a matrix as an array, without copying one that is dense."""
    return values.toarray() if sparse.issparse(values) else values


def membership(labels: NDArray[np.intp], count: int) -> sparse.csr_array:
    """Return the matrix that sums rows by their ``labels``, which run from 0 to ``count`` - 1."""
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(rows)), (labels, rows)), (count, len(rows)))


def floating(values: Any) -> Any:
    """Return floats, in CSR form without repeated entries if sparse, copying only if need be."""
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(f"Expected a matrix of real numbers, not {values.ndim}-D {values.dtype}.")
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    if values.dtype in (np.float32, np.float64):
        return values
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


def detection_rates(values: Any) -> NDArray[np.float64]:
    """The share of rows in which each column has a value other than zero."""
    if sparse.issparse(values):
        counts = _column_counts(values, (values.data != 0) & ~np.isnan(values.data))
    else:
        counts = np.count_nonzero((values != 0) & ~np.isnan(values), axis=0)
    return counts / max(values.shape[0], 1)


def _dense_ranges(values: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    n_rows, width = values.shape
    # Block by block, so that the maximum finds the rows still in the cache.
    step = max(_CACHED_VALUES // width, 1) if values.flags.c_contiguous else n_rows
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    for start in range(0, n_rows, step):
        block = values[start : start + step]
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    if (gaps := np.isnan(low)).any():
        low[:], high[:] = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return low, high, gaps


def _sparse_ranges(values: sparse.csr_array) -> tuple[NDArray[Any], ...]:
    stored = _column_counts(values, np.ones(values.nnz, dtype=bool))
    low = np.where(stored < values.shape[0], 0, np.inf).astype(values.dtype)
    high = 0 - low  # Negation would give minus zero.
    data, indices = values.data, values.indices
    if (gaps := np.isnan(data)).any():
        data, indices = data[~gaps], indices[~gaps]
    np.minimum.at(low, indices, data)
    np.maximum.at(high, indices, data)
    return low, high, _column_counts(values, gaps) > 0


def _column_counts(values: sparse.csr_array, marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Count marked entries by column, in pieces, because ``bincount`` widens its input."""
    counts = np.zeros(values.shape[1], dtype=np.intp)
    for start in range(0, values.nnz, 10**7):
        piece = slice(start, start + 10**7)
        counts += np.bincount(values.indices[piece][marked[piece]], minlength=len(counts))
    return counts


def as_matrix(X: Any) -> Matrix | None:
    """View a sparse matrix or an AnnData object as a ``Matrix``. Anything else gives None."""
    if isinstance(X, Matrix):
        return X
    if is_annotated(X):
        return expression(X)
    return Matrix(floating(X)) if sparse.issparse(X) else None


def matrix_name(layer: str | None, use_raw: bool) -> str:
    """Name the matrix that ``expression`` reads."""
    return ".raw.X" if use_raw else ".X" if layer is None else f".layers[{layer!r}]"


def expression(adata: Any, layer: str | None = None, use_raw: bool = False) -> Matrix:
    """Return ``.X``, a layer or ``.raw.X``, with its genes' names.

    Values that were centred no longer show which genes were detected, so their detection rates
    come from ``.raw`` where it has the same genes.
    """
    if use_raw and layer is not None:
        raise InputError("Use a layer or .raw, not both.")
    if use_raw and adata.raw is None:
        raise InputError("This AnnData object has no .raw. Use .X or a layer.")
    layers = [name for name in adata.layers if name is not None]  # Newer anndata lists .X as None.
    if layer is not None and layer not in layers:
        if not layers:
            raise InputError(f"There is no layer named {layer!r}: this AnnData object has none.")
        raise unknown_name(layer, layers, "layer")
    source = adata.raw if use_raw else adata
    values = source.X if layer is None else adata.layers[layer]
    if values is None:
        raise InputError(f"This AnnData object has no .X. Use a layer: {listing(layers)}.")
    names = [str(name) for name in source.var_names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Several genes are named {listing(repeated)}. Call var_names_make_unique() first."
        )
    values = _in_memory(values)
    centred = not sparse.issparse(values) and bool((values < 0).any())
    return Matrix(values, names, _raw_detection(adata, names) if centred else None)


def source_within(adata: Any, source: dict[str, Any] | None) -> dict[str, Any]:
    """Return the ``layer`` and ``use_raw`` of fitting, or those of ``.X`` if it is all there is."""
    plain = {"layer": None, "use_raw": False}
    if source is None or source == plain:
        return plain
    if adata.raw is None and not any(adata.layers):
        notify(f"The panel was fitted on {matrix_name(**source)}, and these cells have only .X.")
        return plain
    return source


def check_expression(matrix: Matrix, name: str, fitted_high: float | None = None) -> None:
    """Refuse raw counts, unless their layer was asked for or a panel was fitted on such values.

    ``fitted_high`` is the highest value that such a panel saw.
    """
    values = matrix.values.data if sparse.issparse(matrix.values) else matrix.values[:200].ravel()
    values = values[:: max(1, len(values) // 200_000)]
    if len(values) and values.min() >= 0 and values.max() >= _HIGH_COUNT and not (values % 1).any():
        if fitted_high is not None and fitted_high < _HIGH_COUNT:
            raise InputError(
                f"{name} looks like raw counts, and the panel was fitted on smaller values. "
                "Normalise these cells as those were."
            )
        cause = f"{name} looks like raw counts, so library size will decide the panel."
        if fitted_high is None and name == ".X":
            raise InputError(
                f"{cause} Normalise and take log1p first, or name a layer that has been with "
                "--layer (layer=). To select on counts, store them as a layer, and name that."
            )
        if fitted_high is None:
            notify(cause)
    if len(values) and values.min() < 0 and values.all() and matrix.detection is None:
        notify(f"{name} is centred and has no .raw to match, so its detection rates mean nothing.")


def cell_labels(adata: Any, key: str) -> Any:
    """Return a column of ``.obs``."""
    if key not in adata.obs.columns:
        raise unknown_name(key, map(str, adata.obs.columns), "column of .obs")
    return adata.obs[key]


def _in_memory(values: Any) -> Any:
    if hasattr(values, "to_memory"):  # A sparse matrix that is backed by its file.
        values = values.to_memory()
    values = in_memory(values)
    return floating(values if sparse.issparse(values) else np.asarray(values))


def _raw_detection(adata: Any, names: list[str]) -> np.ndarray | None:
    if adata.raw is None or not adata.raw.var_names.is_unique:
        return None
    where = adata.raw.var_names.get_indexer(names)
    return None if (where < 0).any() else detection_rates(_in_memory(adata.raw.X))[where]
