"""The inputs that a network makes of a table's columns."""

from enum import IntEnum
from functools import cached_property
from typing import Any

from suffice.neural.backend import Constant
from suffice.neural.functions import library, take_columns

# Part of the model format, as are the numbers of ``Shape``: where each kind of input is cut off.
_RAMP_LIMIT, _BOWL_LIMIT, _LINE_LIMIT = 0.5, 3, 6


class Shape(IntEnum):
    """How an input responds to its column's value."""

    LINE = 0
    BOWL = 1
    RAMP = 2
    CATEGORY = 3
    GAP = 4


class TableInputs(Constant):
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

    def __call__(self, values: Any, masks: Any = None) -> Any:
        """Return rows x inputs, with 0 for those of the features that ``masks`` hides."""
        xp, (limit, is_bowl, is_category, is_gap) = library(values), self._kinds
        gaps = xp.isnan(values)
        t = (take_columns(xp.where(gaps, 0, values), self.source) - self.centre) * self.slope
        cut = xp.minimum(xp.maximum(t, -limit), limit)
        cut = xp.where(is_bowl, (cut**2 - 1) / 2, cut)
        present = xp.where(is_category, t == 0, cut * ~is_gap)
        inputs = xp.where(take_columns(gaps, self.source), is_gap, present)
        shown = inputs if masks is None else inputs * take_columns(masks, self.owner)
        return shown if self.amplitude is None else shown * self.amplitude

    @cached_property
    def _kinds(self) -> tuple[Any, ...]:
        xp, shape = library(self.shape), self.shape
        limit = xp.where(shape == Shape.BOWL, _BOWL_LIMIT, _LINE_LIMIT)
        limit = xp.where(shape == Shape.RAMP, _RAMP_LIMIT, limit)
        return limit, shape == Shape.BOWL, shape == Shape.CATEGORY, shape == Shape.GAP
