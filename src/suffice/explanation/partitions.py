"""Map a fitted explainer over the partitions of a Dask array or frame."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suffice.data.containers import partitions


def map_partitions(
    method: Callable[[Any], Any], X: Any, row_shape: tuple[int, ...], dtype: Any
) -> Any:
    """Return a lazy array of ``method`` on each run of rows. One row's result has ``row_shape``."""
    import dask
    import dask.array as da

    empty = np.empty((0, *row_shape), dtype)
    # One task holds the explainer, so that it is sent to each worker once.
    shared = dask.delayed(_Holder(method), traverse=False)
    blocks = [
        da.from_delayed(dask.delayed(_apply)(shared, part, empty), (length, *row_shape), meta=empty)
        for part, length in partitions(X)
    ]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


class _Holder:
    """Keeps Dask from taking an explainer, which is a dataclass, apart into its arguments."""

    def __init__(self, method: Callable[[Any], Any]) -> None:
        self.method = method


def _apply(holder: _Holder, part: Any, empty: Any) -> Any:
    return holder.method(part) if len(part) else empty
