"""Short names for the kernels' array types, and the small operations that they share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]
Index = NDArray[np.intp]

# A block of this many values stays in cache, and its temporaries are reused by the allocator.
_BLOCK_VALUES = 3_000_000


def inverse_deviation(variance: NDArray[np.number]) -> Array:
    """Return the factors that bring each variance to 1, with 0 for what does not vary."""
    return 1 / np.sqrt(np.where(variance > 0, variance, np.inf))


def row_blocks(n_rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Cut rows into at least ``least`` blocks, each tall enough for an efficient product."""
    height = max(_BLOCK_VALUES // width, min(width, 1024))
    count = min(n_rows, max(least, round(n_rows / height)))
    return (slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count))
