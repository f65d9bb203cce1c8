"""Warn of numbers that look like codes for a gap, such as a cholesterol of 0 or an age of 999."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.table import Table
from suffice.support.errors import listing, notify

_NINES = [10**digits - 1 for digits in range(1, 8)]
_LOW_CODES = frozenset({0, -1, -7, -8, -77, -88, -98, -200, *(-code for code in _NINES)})
_HIGH_CODES = frozenset({77, 88, 98, 888, 998, 99.9, 999.9, *_NINES})
# Pixels, counts and scaled signals rest on 0 or -1, so wide tables are not searched for these.
_FLOORS, _WIDE = (0, -1), 200
_PROBED_ROWS = 20_000
_FEWEST_REPEATS = 3


def warn_of_spikes(table: Table, columns: Sequence[Column]) -> None:
    """Issue one notice for each code that ends some columns' range and stands apart there."""
    low_codes = _LOW_CODES.difference(_FLOORS) if len(columns) > _WIDE else _LOW_CODES
    spikes = defaultdict(list)
    for j, column in enumerate(columns):
        for code, codes, side in ((column.low, low_codes, 1), (column.high, _HIGH_CODES, -1)):
            if column.kind == "numeric" and code in codes and np.isfinite(column.high - column.low):
                values = column.encode(table.column(j))
                if _stands_apart(side * (values[:: len(values) // _PROBED_ROWS + 1] - code), code):
                    spikes[code].append((column.name, int(np.sum(values == code))))
    for code, found in spikes.items():
        names, counts = zip(*found, strict=True)
        notify(
            f"The value {code:.10g} occurs {sum(counts):,} times in {listing(names)}, far from the "
            f"other values. If it stands for a gap, pass --missing {names[0]}={code:.10g} "
            "(missing=)."
        )


def _stands_apart(distances: NDArray[np.float64], code: float) -> bool:
    """Whether a few values lie at distance 0, and the others well away for their spread."""
    rest = distances[distances > 0]
    repeats = np.count_nonzero(distances == 0)
    distinct = np.unique(rest)
    if not _FEWEST_REPEATS <= repeats <= len(rest) or len(distinct) < (10 if code == 0 else 3):
        return False
    edge, middle = np.quantile(rest, [0.01, 0.5])
    step = np.median(np.diff(distinct))
    return bool(edge > 0.7 * (middle - edge) and distinct[0] >= max(0.25 * edge, 4 * step))
