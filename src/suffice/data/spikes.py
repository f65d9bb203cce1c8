"""Find the numbers that stand for a gap, such as a temperature of -999 or an age of 999."""

import re

import numpy as np
from numpy.typing import NDArray

# 999, 99.9, 998, 77 and their like, the ends of 16-bit integers, and the fill values of netCDF.
_CODE = re.compile(
    r"-?(9+(\.9+)?|9+[678]|77+|88+|1e\+[23]\d|9\.96921e\+36|3\.402823e\+38)"
    r"|-([1-8]|200|999\.25|3276[78])|32767|65535"
)
_PROBED_ROWS = 20_000
_MOST_CODES = 5
_FEWEST_REPEATS = 3
# A column with this many distinct values measures something, and is no short scale.
_MANY_VALUES = 20


def is_code(number: float) -> bool:
    """Whether people or instruments use this number for a gap."""
    return bool(_CODE.fullmatch(f"{number:.7g}"))


def is_plain_code(number: float) -> bool:
    """Whether it is a code, such as -99 or 999, that a count or a scaled signal seldom ends at."""
    return (number <= -77 or number >= 777) and is_code(number)


def find_codes(numbers: NDArray[np.float64]) -> tuple[float, ...]:
    """Return the codes that lie at either end of a column's values, and apart from the rest."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    found: list[float] = []
    # A code at one end hides how narrow the rest is, so the first end gets a second look.
    for side in (1, -1, 1):
        ends, repeats = values[::side], counts[::side]
        could = [is_code(v) and side * v < 0 for v in ends[:-2][:_MOST_CODES].tolist()]
        sizes = range(1, [*could, False].index(False) + 1)
        size = max((n for n in sizes if _are_codes(ends, repeats, n)), default=0)
        found += ends[:size].tolist()
        values, counts = ends[size:][::side], repeats[size:][::side]
    return tuple(
        int(code) if abs(code) < 1e15 and code % 1 == 0 else code for code in sorted(found)
    )


def far_codes(numbers: NDArray[np.floating], low: float, high: float) -> list[float]:
    """Return the plain codes among new rows' numbers that lie far from ``low`` to ``high``."""
    span = high - low
    far = (numbers > high + 2 * span) | (numbers < (0 if low >= 0 else low - 2 * span))
    return [number for number in np.unique(numbers[far]).tolist() if is_plain_code(number)]


def has_spike_at_zero(numbers: NDArray[np.float64]) -> bool:
    """Whether some values are 0 and the others lie well above it, as with a cholesterol of 0."""
    probed = numbers[:: len(numbers) // _PROBED_ROWS + 1]
    rest, repeats = probed[probed > 0], np.count_nonzero(probed == 0)
    return (
        bool(_FEWEST_REPEATS <= repeats <= len(rest)) and len(set(rest)) >= 10 and _is_apart(rest)
    )


def _are_codes(values: NDArray[np.float64], counts: NDArray[np.intp], n: int) -> bool:
    """Judge the first ``n`` of some distinct values, which are sorted either way."""
    code, rest = values[n - 1], values[n:]
    repeats, others = counts[:n].sum(), counts[n:].sum()
    recurs, plain = repeats >= _FEWEST_REPEATS, is_plain_code(code)
    distances = np.repeat(np.abs(rest - code), counts[n:])
    # Two other values say nothing of what lies far, unless they are a yes and a no.
    has_spread = len(rest) > 2 or np.ptp(rest) == 1
    if code > 0 and _is_top_of_amounts(code, np.repeat(rest, counts[n:])):
        return False
    if code < -1 and rest[0] >= 0 and (plain or len(rest) >= _MANY_VALUES):
        return bool(plain or recurs)  # Nothing else is negative.
    if abs(code) >= 77 and others >= 10 and distances[0] >= 2 * np.ptp(rest):
        return bool(plain or has_spread)  # So far out, one row is enough.
    if abs(code) < 10:
        could = has_spread and 4 * repeats <= others and _is_beside_a_scale(code, rest, counts[n:])
    else:
        could = len(rest) > 2 and (plain or repeats <= others)
    return bool(could and recurs and _is_apart(distances))


def _is_top_of_amounts(code: float, rest: NDArray[np.float64]) -> bool:
    """Whether it is a price such as 99.99 after 49.99, or the cap on a long tail, as of incomes."""
    prices = all(f"{value:g}".endswith("9") for value in np.unique(rest)[-3:].tolist())
    return prices or bool(code < 3 * rest[0] and rest[0] > 10 * np.median(rest) >= 0)


def _is_beside_a_scale(code: float, rest: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """Whether a code of one digit lies beyond a scale's end, and is not in the tail of a count."""
    if code < 0:
        return bool(rest[0] >= 0 or code <= -7)
    return bool(counts[0] >= 0.01 * counts.sum() and not (rest % 1).any())


def _is_apart(distances: NDArray[np.float64]) -> bool:
    """Whether values at these distances from a spike are well away from it, for their spread."""
    distinct = np.unique(distances)
    edge, middle = np.quantile(distances, [0.01, 0.5])
    step = np.median(np.diff(distinct))
    return bool(edge > 0.7 * (middle - edge) and distinct[0] >= max(0.25 * edge, 4 * step))
