"""Recognise the containers that users pass, and convert between them.

No library is imported to recognise its objects: if it is not loaded, X cannot be one of them.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from suffice.support.errors import InputError


def default_names(count: int) -> list[str]:
    """Name the columns of a table that has no header."""
    return list(_numbered_names(count))


@lru_cache(maxsize=4)
def _numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"column_{position + 1}" for position in range(count))


def is_frame(X: Any) -> bool:
    """Whether X is an in-memory data frame of any library that Narwhals knows."""
    return isinstance(X, nw.DataFrame) or dependencies.is_into_dataframe(X)


def is_series(X: Any) -> bool:
    """Whether X is one column of a pandas or Polars frame."""
    return not is_frame(X) and (is_pandas(X) or dependencies.is_polars_series(X))


def is_pandas(X: Any) -> bool:
    """Whether X is a frame or a series of pandas, or of a library that copies it, with an index."""
    if isinstance(X, nw.DataFrame | nw.Series):
        return False
    return dependencies.is_pandas_like_dataframe(X) or dependencies.is_pandas_like_series(X)


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, frame or series."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed")


def is_annotated(X: Any) -> bool:
    """Whether X is an AnnData object."""
    return type(X).__module__.startswith("anndata") and hasattr(X, "var_names")


def count_rows(X: Any) -> int:
    """Count the rows of an array, a frame or a list."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: NDArray[np.integer]) -> Any:
    """Return the rows of X at these positions, in the caller's type."""
    if is_pandas(X):
        return X.iloc[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Any, columns: NDArray[np.integer]) -> Any:
    """Return the columns of X at these positions, in the caller's type."""
    if is_pandas(X) or (is_dask(X) and dependencies.is_dask_dataframe(X)):
        return X.iloc[:, columns.tolist()]
    return nw.from_native(X)[:, columns.tolist()].to_native() if is_frame(X) else X[:, columns]


def as_array(X: Any, *, sparse: bool = False) -> Any:
    """Return X as a 2-D array of any dtype. With ``sparse``, a sparse matrix stays sparse."""
    from sklearn.utils import check_array

    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # NumPy would turn the numbers beside the text into text.
    return check_array(X, accept_sparse=sparse and "csr", dtype=None, ensure_all_finite=False)


def as_table(values: Any) -> Any:
    """View a series or a vector as a table of one column."""
    if is_frame(values):
        return values
    if is_series(values):
        return values.to_frame()
    array = np.asarray(values)
    return array[:, None] if array.ndim == 1 else array


def as_frame(X: Any) -> Any:
    """Return a frame, a series, an array or a list as a frame. An array gives a Polars one."""
    if is_frame(X) or is_series(X):
        return as_table(X)
    if not isinstance(X, np.ndarray | list | tuple):
        raise InputError(f"X is a {type(X).__name__}. Give a frame or a dense array in memory.")
    rows = as_array(X if np.ndim(X) > 1 else np.array(X, dtype=object).reshape(-1, 1))
    return build_frame(columns_of(rows), like=None)


def columns_of(X: Any) -> dict[Any, Any]:
    """Return the columns of a frame as pandas or Polars series, or of an array as vectors."""
    if is_pandas(X):
        return dict(X.items())
    if is_frame(X):
        return nw.from_native(X).to_polars().to_dict()
    return dict(zip(default_names(X.shape[1]), X.T, strict=True))


def join_columns(left: Mapping[Any, Any], right: Mapping[Any, Any]) -> dict[Any, Any]:
    """Put two sets of columns side by side. A name on the left gives way to one on the right."""
    joined: dict[Any, Any] = {}
    for name, values in left.items():
        while name in right or name in joined:
            name = f"{name} (input)"
        joined[name] = values
    return joined | dict(right)


def build_frame(columns: Mapping[str, Any], like: Any) -> Any:
    """Make a frame of ``like``'s library, with its index. It is Polars if ``like`` is no frame."""
    if is_pandas(like):
        frame = type(like)({name: _without_index(values) for name, values in columns.items()})
        return frame.set_axis(like.index) if len(like) == len(frame) else frame
    import polars as pl

    lists = {name: v.tolist() if _holds_objects(v) else v for name, v in columns.items()}
    frame = pl.DataFrame(lists, strict=False)
    if not is_frame(like) or isinstance(like, pl.DataFrame):
        return frame
    return nw.from_arrow(frame, backend=nw.from_native(like).implementation).to_native()


def partitions(X: Any) -> list[tuple[Any, float]]:
    """Cut a Dask collection into delayed runs of whole rows, each with its length or NaN."""
    import dask.array as da

    if not isinstance(X, da.Array):
        return [(part, np.nan) for part in X.to_delayed()]
    if any(count > 1 for count in X.numblocks[1:]):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    return list(zip(X.to_delayed().ravel(), X.chunks[0], strict=True))


def _without_index(values: Any) -> Any:
    """Prepare a column for pandas, which would align a series by its index and not by order."""
    if is_pandas(values):
        return values.reset_index(drop=True)
    values = values.to_numpy() if is_series(values) else values
    return values.tolist() if _holds_objects(values) else values


def _holds_objects(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object
