"""What ``stability`` measured, and the same in plain words."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.support.display import Displayed
from suffice.support.errors import listing

Status = Literal["firm", "interchangeable", "unsettled"]
StabilityVerdict = Literal["stable", "interchangeable", "mixed", "unstable"]

# A gain below half a point of variance is not worth twice the rows.
_WORTHWHILE_GAIN = 0.005
_HEADLINES = {
    "stable": "The selection is stable: other rows would give these columns again.",
    "interchangeable": (
        "The selection is stable in what it measures, but not in its names: other rows would "
        "give these columns or close stand-ins."
    ),
    "mixed": "The selection is partly stable: other rows would change some of these columns.",
    "unstable": "The selection is unstable: other rows would give other columns.",
}


@dataclass(frozen=True)
class ColumnStability:
    """One chosen column.

    ``frequency`` is the share of half-samples that chose it, and ``with_stand_ins`` the share
    that chose it or one of its ``stand_ins``.
    """

    name: str
    index: int
    status: Status
    frequency: float
    stand_ins: tuple[str, ...]
    with_stand_ins: float


@dataclass(frozen=True)
class SizePoint:
    """Fits on ``rows`` rows. Every figure is in units of a row's mean squared deviation.

    ``left_out_error`` is estimated from a few rows, to within ``left_out_margin`` (95%).
    ``leave_one_out`` and ``replace_one`` are the largest change seen in a test row's loss when
    one training row was left out or replaced.
    """

    rows: int
    train_error: float
    left_out_error: float
    left_out_margin: float
    test_error: float
    leave_one_out: float
    replace_one: float

    @property
    def train_gap(self) -> float:
        """Test error minus training error."""
        return self.test_error - self.train_error

    @property
    def left_out_gap(self) -> float:
        """Test error minus leave-one-out error."""
        return self.test_error - self.left_out_error


@dataclass(frozen=True, eq=False)
class StabilityResult(Displayed):
    """The answer to "would I get these columns again?". Print it for the plain words.

    Attributes
    ----------
    columns : tuple of ColumnStability
        The columns chosen from all rows, each with its status.
    names : tuple of str
        The names of all columns.
    frequency : ndarray of shape (n_columns,)
        The share of half-samples that chose each column.
    overlap, overlap_range : float, and a pair
        The agreement of selections from disjoint halves, where chance is 0 and identity 1:
        its mean, and its 10th and 90th percentiles.
    span, random_span : float
        The held-out share of variance that one half's columns rebuild of those that only the
        other half chose, and the same for random columns. NaN if the halves never differ.
    sizes : tuple of SizePoint
        Errors and single-row changes, against the number of rows.
    doubling_gain, doubling_interval : float, and a pair
        The share of variance that the last doubling of the rows gained, and its 95% interval.
    n_rows, n_resamples : int
        The numbers of rows and of half-samples.
    by_period : bool
        Whether whole periods of time were resampled, and not rows.
    provenance : dict
        The version, the day, the call, the seed, and a hash of the data.

    Notes
    -----
    ``more_rows_help`` is true if ``doubling_gain`` is at least half a percentage point, and its
    interval is above zero. Low overlap with a high span means that different columns carry the same
    information.

    **Each of the sizes.**

    - ``train_error``, ``test_error``: the error on the training rows and on other rows, over five
      folds.
    - ``left_out_error``, ``left_out_margin``: the leave-one-out error of the selection and the
      rebuild together, and its 95% margin. It is estimated from ``n_left_out`` rows.
    - ``train_gap``, ``left_out_gap``: the test error minus the training error, and minus the
      leave-one-out error.
    - ``leave_one_out``, ``replace_one``: the largest change in any test row's loss when one
      training row is left out, or replaced.

    The last two measure what Wu & Cheng call uniform stability. They are small while the columns
    stay the same, and jump when one row tips a close choice, so they need not fall steadily with
    more rows.
    """

    columns: tuple[ColumnStability, ...]
    names: tuple[str, ...]
    frequency: NDArray[np.float64]
    overlap: float
    overlap_range: tuple[float, float]
    span: float
    random_span: float
    sizes: tuple[SizePoint, ...]
    doubling_gain: float
    doubling_interval: tuple[float, float]
    n_rows: int
    n_resamples: int
    by_period: bool = False
    provenance: dict[str, Any] | None = None
    _like: Any = None

    @property
    def firm(self) -> list[str]:
        """The columns that nearly every half-sample chose, and that have no near-duplicate."""
        return [column.name for column in self.columns if column.status == "firm"]

    @property
    def interchangeable(self) -> dict[str, list[str]]:
        """The columns whose place others can take, each with those others."""
        return {c.name: list(c.stand_ins) for c in self.columns if c.status == "interchangeable"}

    @property
    def unsettled(self) -> list[str]:
        """The columns that half-samples often replaced with unrelated ones."""
        return [column.name for column in self.columns if column.status == "unsettled"]

    @property
    def verdict(self) -> StabilityVerdict:
        """``"stable"``, ``"interchangeable"``, ``"mixed"`` or ``"unstable"``."""
        if not self.unsettled:
            return "interchangeable" if self.interchangeable else "stable"
        mostly_unsettled = 2 * len(self.unsettled) > len(self.columns)
        return "unstable" if mostly_unsettled and self.overlap < 0.4 else "mixed"

    @property
    def more_rows_help(self) -> bool:
        """Whether the held-out error was still clearly falling with more rows."""
        return self.doubling_gain >= _WORTHWHILE_GAIN and self.doubling_interval[0] > 0

    def conclusions(self) -> list[str]:
        """The result in plain words, a paragraph each."""
        lines = [_HEADLINES[self.verdict]]
        if self.firm:
            lines.append(f"Firm: {listing(self.firm, 12)}.")
        if swaps := list(self.interchangeable.items()):
            pairs = [f"{name!r} with {listing(others, 3)}" for name, others in swaps[:6]]
            rest = f"; and {len(swaps) - 6} more columns" if len(swaps) > 6 else ""
            lines.append(f"Interchangeable: {'; '.join(pairs)}{rest}.")
        if self.unsettled:
            lines.append(f"Unsettled: {listing(self.unsettled, 12)}.")
        if self.by_period:
            lines.append("Whole periods were resampled, and five successive ones were tested on.")
        return [*lines, self._advice()]

    def _advice(self) -> str:
        low, high = (100 * bound for bound in self.doubling_interval)
        evidence = (
            f"going from {self.sizes[-2].rows:,} to {self.sizes[-1].rows:,} rows changed the "
            f"variance rebuilt by {100 * self.doubling_gain:+.1f} points "
            f"({low:+.1f} to {high:+.1f})."
        )
        if self.more_rows_help:
            return f"More rows would help: {evidence}"
        if self.doubling_interval[0] <= 0 and self.doubling_interval[1] >= 2 * _WORTHWHILE_GAIN:
            return f"It is unclear whether more rows would help: {evidence}"
        return f"More rows would do little for the rebuilding: {evidence}"

    def __str__(self) -> str:
        return "\n".join(self.conclusions())

    def __repr__(self) -> str:
        return (
            f"StabilityResult(verdict={self.verdict!r}, overlap={self.overlap:.2f}, "
            f"firm={len(self.firm)}, interchangeable={len(self.interchangeable)}, "
            f"unsettled={len(self.unsettled)}, more_rows_help={self.more_rows_help})"
        )
