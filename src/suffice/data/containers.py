"""Recognise the containers that users pass, and convert between them.

No library is imported to recognise its objects: if it is not loaded, X cannot be one of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from suffice.data.labels import default_names, label_of, names_of
from suffice.support.errors import InputError

#: From here up, a float cannot tell neighbouring whole numbers apart.
LONG_INTEGER = 2**53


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


def in_memory(X: Any) -> Any:
    """Turn any container into a frame, a series, an array or a list that means the same.

    Lazy containers are computed, masked values become gaps, and the fields of a structured array
    and the coordinates of an xarray become labels. Sparse matrices and AnnData pass through.
    """
    library = type(X).__module__.partition(".")[0]
    if library == "xarray":
        if not dependencies.is_numpy_array(values := getattr(X, "values", None)):
            raise InputError(f"An xarray {type(X).__name__} is no table. Call to_dataframe().")
        return X.to_pandas() if values.ndim in (1, 2) else values
    if is_dask(X):
        return in_memory(X.compute())
    if isinstance(X, nw.DataFrame | nw.LazyFrame | nw.Series):
        return in_memory(X.to_native())
    if dependencies.is_polars_lazyframe(X):
        return X.collect()
    if library == "pyarrow" and not is_frame(X):
        return to_polars(X)
    if library == "pandas" and not is_pandas(X) and hasattr(X, "dtype"):  # An index or an array.
        return dependencies.get_pandas().Series(X.to_flat_index() if hasattr(X, "levels") else X)
    if isinstance(X, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in X):
        X = np.ma.stack(X)
    if not isinstance(X, np.ndarray):
        return X
    if X.dtype.names:
        return build_frame({name: in_memory(X[name].ravel()) for name in X.dtype.names}, None)
    if not np.ma.is_masked(X):
        return np.asarray(X)
    if X.dtype.kind == "f" or (X.dtype.kind in "biu" and X.ndim > 1):
        return np.where(X.mask, np.nan, np.asarray(X))  # type: ignore[attr-defined]
    gap = np.array("NaT", X.dtype) if X.dtype.kind in "mM" else np.array(None)
    return np.where(X.mask, gap, np.asarray(X))  # type: ignore[attr-defined]


def to_polars(X: Any) -> Any:
    """Convert a frame that is not pandas's, or a column of Arrow's."""
    import polars as pl

    if isinstance(X, pl.DataFrame):
        return X
    try:
        if is_frame(X):
            return nw.from_native(X).to_polars()
        return pl.DataFrame(X) if hasattr(X, "schema") else pl.Series(X)
    except pl.exceptions.ComputeError as error:
        reason = str(error).partition(". ")[0]
        raise InputError(f"A column cannot be read: {reason}. Convert it or drop it.") from None


def empty_frame(X: Any) -> Any:
    """Return a frame of X's library that holds none of its values, or None for Polars."""
    if is_pandas(X):
        return (X.to_frame() if is_series(X) else X).iloc[:0, :0].copy()
    return X.schema.empty_table() if dependencies.is_pyarrow_table(X) else None


def count_rows(X: Any) -> int:
    """Count the rows of an array, a frame or a list."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: NDArray[np.integer]) -> Any:
    """Return the rows of X at these positions, in the caller's type."""
    if is_pandas(X):
        return X.iloc[rows]
    if dependencies.is_pyarrow_table(X):
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Any, columns: NDArray[np.integer]) -> Any:
    """Return the columns of X at these positions, in the caller's type."""
    if is_pandas(X) or (is_dask(X) and dependencies.is_dask_dataframe(X)):
        return X.iloc[:, columns.tolist()]
    return nw.from_native(X)[:, columns.tolist()].to_native() if is_frame(X) else X[:, columns]


def as_array(X: Any, *, sparse: bool = False) -> Any:
    """Return X as a 2-D array of any dtype. With ``sparse``, a sparse matrix stays sparse."""
    from scipy.sparse import issparse
    from sklearn.utils import check_array

    X = in_memory(X)
    if issparse(X) and not sparse:
        raise InputError(
            "Sparse input is for selectors of columns. Give a dense array: X.toarray()."
        )
    if is_annotated(X):
        raise InputError("AnnData is for selectors of columns. Give a frame: X.to_df().")
    if not (issparse(X) or isinstance(X, list | tuple) or hasattr(X, "__array__")):
        raise InputError(f"X is a {type(X).__name__}. Give a frame, an array or a list of rows.")
    X = _from_list(X) if isinstance(X, list | tuple) else X
    try:
        return check_array(X, accept_sparse=sparse and "csr", dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from None


def as_vector(values: Any, name: str) -> Any:
    """Return one value a row, as a pandas or Polars series or as an array."""
    values = in_memory(values)
    if is_frame(values) and values.shape[1] == 1:
        (values,) = columns_of(values).values()
    elif not (is_series(values) or is_frame(values)):
        values = _from_list(values) if isinstance(values, list | tuple) else np.asarray(values)
        values = values[:, 0] if values.shape[1:] == (1,) else values
    if len(values.shape) != 1:
        raise InputError(f"{name} has shape {values.shape}. Give one value a row.")
    return values


def as_table(values: Any) -> Any:
    """View a series or a vector as a table of one column."""
    if is_frame(values := in_memory(values)):
        return values
    if is_series(values):
        return values.to_frame()
    array = _from_list(values) if isinstance(values, list | tuple) else np.asarray(values)
    return array[:, None] if array.ndim == 1 else array


def as_frame(X: Any) -> Any:
    """Return a frame, a series, an array or a list as a frame. An array gives a Polars one."""
    if is_frame(X) or is_series(X):
        return as_table(X)
    rows = as_array(as_table(X) if isinstance(X, np.ndarray | list | tuple) else X)
    return build_frame(columns_of(rows), like=None)


def columns_of(X: Any) -> dict[str, Any]:
    """Return the columns of a frame as pandas or Polars series, or of an array as vectors."""
    if is_pandas(X):
        return dict(zip(names_of(X.columns), (values for _, values in X.items()), strict=True))
    if is_frame(X):
        return to_polars(X).to_dict()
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
        frame = type(like)(dict(enumerate(map(_without_index, columns.values()))))
        frame.columns = _header([label_of(name) for name in columns], like.columns)
        return frame.set_axis(like.index) if len(like) == len(frame) else frame
    import polars as pl

    lists = {str(name): v.tolist() if _holds_objects(v) else v for name, v in columns.items()}
    frame = pl.DataFrame(lists, strict=False)
    if not is_frame(like) or isinstance(like, pl.DataFrame):
        return frame
    return nw.from_arrow(frame, backend=nw.from_native(like).implementation).to_native()


def in_zone_of(given: Any, times: NDArray[np.datetime64]) -> Any:
    """Give times in UTC the time zone of the series ``given``, if it has one."""
    series = nw.from_native(given, series_only=True)
    if not (isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone):
        return times
    utc = nw.Series.from_numpy("", times, backend=series.implementation).dt.replace_time_zone("UTC")
    return utc.dt.convert_time_zone(series.dtype.time_zone).to_native()


def partitions(X: Any) -> list[tuple[Any, float]]:
    """Cut a Dask collection into delayed runs of whole rows, each with its length or NaN."""
    import dask.array as da

    if not isinstance(X, da.Array):
        # Optimising would fuse the partitions of a few columns, and not those of the others.
        return [(part, np.nan) for part in X.to_delayed(optimize_graph=False)]
    if any(count > 1 for count in X.numblocks[1:]):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    return list(zip(X.to_delayed().ravel(), X.chunks[0], strict=True))


def first_chunk(chunks: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Compute the first of some delayed chunks whose first part has rows."""
    import dask

    for chunk in chunks:
        computed = dask.compute(*chunk)
        if count_rows(computed[0]):
            return computed
    raise InputError("The table is empty: none of its partitions has a row.")


def has_long_integers(values: Iterable[Any]) -> bool:
    """Whether some of these values are whole numbers that floats would round."""
    return any(isinstance(v, int | np.integer) and abs(int(v)) >= LONG_INTEGER for v in values)


def _from_list(rows: Sequence[Any]) -> NDArray[Any]:
    """Make an array of a list, without turning numbers into text or long integers into floats."""
    if len(rows) == 0:
        raise InputError("The list is empty. Give at least one row.")
    try:
        array = np.asarray(rows)
    except ValueError:
        raise InputError("The rows of the list differ in length. Give None for a gap.") from None
    rounded = array.dtype.kind == "f" and (np.abs(array) >= LONG_INTEGER).any()
    return np.array(rows, dtype=object) if rounded or array.dtype.kind in "US" else array


def _header(labels: list[Any], like: Any) -> Any:
    """Make a pandas index of labels, which keeps each one's type and the names of the levels."""
    alike = len(set(map(type, labels))) == 1
    header = dependencies.get_pandas().Index(labels, dtype=None if alike else object)
    return header.set_names(like.names) if header.nlevels == like.nlevels else header


def _without_index(values: Any) -> Any:
    """Prepare a column for pandas, which would align a series by its index and not by order."""
    if is_pandas(values):
        return values.reset_index(drop=True)
    values = values.to_numpy() if is_series(values) else values
    # pandas finds the type of a list, but makes floats of whole numbers that have gaps.
    return values.tolist() if _holds_objects(values) and not has_long_integers(values) else values


def _holds_objects(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object
