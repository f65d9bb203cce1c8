"""Read the expression matrix and the cell labels of an AnnData object."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from suffice.data.arrays.matrix import Matrix, detection_rates, floating
from suffice.data.containers import in_memory, is_annotated
from suffice.support.errors import InputError, listing, notify, unknown_name

# Whole numbers that reach this high are counts. Their logarithms never do.
_HIGH_COUNT = 20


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
