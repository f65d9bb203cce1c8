"""The inputs that a network makes of a table's columns, as plain arrays that load without JAX."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Shape(IntEnum):
    """How an input responds to its column's value."""

    LINE = 0
    BOWL = 1
    RAMP = 2
    CATEGORY = 3
    GAP = 4


@dataclass(frozen=True, eq=False)
class TableInputs:
    """Expand each column into inputs that depend on its own value alone.

    Input i reads column ``source[i]``, which belongs to feature ``owner[i]``. With
    t = (value - centre) * slope, its ``shape`` makes it t, a parabola in t, t cut off at ±0.5,
    1 where t is 0, or 1 where the value is missing. It is then multiplied by ``amplitude[i]``, if
    there is one: a network is slow to learn from a faint input, and pays more for using it.
    """

    source: Any
    owner: Any
    shape: Any
    centre: Any
    slope: Any
    amplitude: Any = None

    def __len__(self) -> int:
        return len(self.source)
