"""The held-out figures of a selector: shares of variance, with their intervals.

A share of variance is a ratio r = Σaᵢ / Σbᵢ over independent units, which are rows, sets of
duplicates, subjects or periods. By the delta method, its standard error is √Σ(aᵢ − r·bᵢ)² / Σbᵢ,
and the interval uses Student's t. The lead over another panel is paired, so aᵢ is then the
difference between the panels on the same unit. For a correlation or an alpha, aᵢ is the estimate
plus the row's influence function, and bᵢ is 1.

Under cross-validation, each pair of rows contributes twice, once with each row as the training row.
This doubles the variance of a share whose true value is zero, but hardly affects a share that is
well above zero. The variance is therefore multiplied by 1 + 1 / (1 + (z/4)²), where z is the share
divided by its standard error, or 0 if the share is negative. Only the two limits of this factor are
derived, and the curve between them is an interpolation.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suffice.data.matrices import membership
from suffice.selection.evaluation.folds import RandomPanels
from suffice.selection.solver import knee
from suffice.support.arrays import Array, Index
from suffice.support.intervals import t_margin

# A lead below this share of what random choices rebuild, and of what they miss, does not count.
_SLIGHT, _ROUNDING = 0.02, 1e-9
_CLEAR_SIGNAL = 4  # In standard errors.


@dataclass(frozen=True)
class Shares:
    """Ratios of a sum of parts to a sum of wholes, over independent units of rows.

    It holds the sums that the delta method needs, so the shares of separate folds add up.
    """

    sums: Array
    units: int
    folds: int = 1

    @classmethod
    def of(cls, parts: Array, wholes: Array, units: Index) -> "Shares":
        """Sum matrices of shape (rows, shares) over the ``units`` that label their rows."""
        labels, unit = np.unique(units, return_inverse=True)
        wholes = np.broadcast_to(wholes, parts.shape)
        if len(labels) < len(unit):
            member = membership(unit, len(labels))
            parts, wholes = member @ parts, member @ wholes
        pairs = (parts, parts), (parts, wholes), (wholes, wholes)
        products = [np.einsum("uc,uc->c", a, b) for a, b in pairs]
        return cls(np.array([parts.sum(axis=0), wholes.sum(axis=0), *products]), len(labels))

    def __add__(self, other: "Shares") -> "Shares":
        return Shares(self.sums + other.sums, self.units + other.units, self.folds + other.folds)

    @property
    def value(self) -> Array:
        """Each ratio, or NaN where there is no variance to rebuild."""
        return self.sums[0] / self._whole

    @property
    def interval(self) -> Array:
        """The 95% interval of each ratio, as rows of low and high. One unit gives NaN."""
        value, margin = self.value, self.margin
        return np.column_stack([value - margin, np.minimum(value + margin, 1)])

    @property
    def margin(self) -> Array:
        """Half the width of each interval."""
        value, freedom = self.value, self.units - 1
        if freedom < 1:
            return np.full(len(value), np.nan)
        scatter = self.sums[2] - 2 * value * self.sums[3] + value**2 * self.sums[4]
        error = np.sqrt(np.maximum(scatter, 0) * self.units / freedom) / self._whole
        if self.folds > 1:
            # Each fold trains on the others' rows, so a chance agreement of two rows is counted
            # twice. That doubles the variance of a share of zero, and matters little far above it.
            signal = np.maximum(value, 0) / np.where(error > 0, _CLEAR_SIGNAL * error, np.inf)
            error = error * np.sqrt(1 + 1 / (1 + signal**2))
        return t_margin(error, freedom)

    @property
    def _whole(self) -> Array:
        return np.where(self.sums[1] > 0, self.sums[1], np.nan)


def beats_random(share: float, random: Array, lead: Shares) -> bool:
    """Whether a choice's ``lead`` over the mean ``random`` one is significant and not slight.

    Its ``share`` must also reach that of three random choices in four.
    """
    slight = max(_SLIGHT * min(random.mean(), 1 - random.mean()), _ROUNDING)
    return bool(lead.interval[0, 0] > slight and share > np.quantile(random, 0.75) - _ROUNDING)


@dataclass(frozen=True)
class PanelScores:
    """How well one panel rebuilds all targets, the unchosen ones, and each quantity."""

    whole: Shares
    unchosen: Shares
    quantities: Shares


@dataclass(frozen=True)
class FoldScores:
    """Shares of variance on the held-out rows of a fold, or summed over all folds.

    ``curve`` and ``pca`` follow ``RandomPanels.sizes``, and ``random_curve`` holds ``random_sizes``
    for one order after another. ``advantage`` is the panel's lead over the mean random panel.
    ``everything`` uses all allowed columns, as the ceiling for outside quantities. Two figures are
    of the final panel's columns, and not of the fold's own choice: ``prefixes`` follows the sizes
    up to the panel's, and ``columns`` has each usable column. For a series, ``still`` is the
    share of the unchosen columns that the panel's last readings rebuild if they are held still, and
    ``over_still`` is the panel's lead over that.
    """

    fit: PanelScores
    curve: Shares
    pca: Shares | None
    random: Shares
    random_unchosen: Shares
    random_curve: Shares
    advantage: Shares
    still: Shares | None
    over_still: Shares | None
    prefixes: Shares
    columns: Shares
    everything: Shares | None


@dataclass(frozen=True)
class Rival:
    """Another panel's columns and ``figures``, and by how much ours ``leads`` it in each.

    It is a list ``given`` by the user, less the names ``skipped``, or else a usual rule's choice.
    """

    columns: Index
    skipped: tuple[str, ...]
    given: bool = False
    figures: dict[str, Shares] = field(default_factory=dict)
    leads: dict[str, Shares] = field(default_factory=dict)


@dataclass(frozen=True)
class FieldScores:
    """A panel's ``figures`` in the measures of the field ``name``, and by size in ``curve``."""

    name: str | None
    figures: dict[str, Any]
    rivals: dict[str, Rival] = field(default_factory=dict)
    curve: dict[int, dict[str, Shares]] = field(default_factory=dict)


@dataclass(frozen=True)
class PanelEvaluation:
    """A fitted selector's held-out figures.

    Attributes
    ----------
    protocol : which rows were held out, as a phrase.
    n_rows : the number of rows given.
    size, components : the panel's number of features, and of independent dimensions.
    examples : the codes of a few held-out rows, and of their rebuilt versions.
    field : its figures in its field's measures, beside other panels.
    coverage : each column's share of rows with a value, if some have gaps.
    timed : whether the folds are successive periods.
    had_choice : whether the constraints left anything to choose.
    evenly_weighted : whether every feature is one column, and as much a target as any other.
    refitted : whether the choice was repeated for the figures, or made just once without the
        held-out rows.
    direct : the fitted panel's own score on rows that were given later, and may not be new.
    detection : each column's share of non-zero values, where that matters.
    size_was_suggested : whether the size is the knee of the held-out curve.
    """

    protocol: str
    n_rows: int
    size: int
    components: int
    random_panels: RandomPanels
    scores: FoldScores
    examples: tuple[Array, Array]
    field: FieldScores
    coverage: Array | None
    timed: bool
    had_choice: bool
    evenly_weighted: bool
    refitted: bool
    direct: float | None = None
    detection: Array | None = None
    size_was_suggested: bool = False

    @property
    def suggested_size(self) -> int | None:
        """The knee of the held-out curve, if the curve goes on beyond the panel."""
        sizes, shares = np.array(self.random_panels.sizes), self.scores.curve.value
        return knee(sizes, shares) if sizes[-1] > self.size and np.isfinite(shares).all() else None

    @property
    def chance(self) -> float:
        """The share of the unchosen columns that is rebuilt with no information about a row."""
        return 0.0 if self.scores.still is None else float(np.fmax(self.scores.still.value[0], 0))

    @property
    def only_drifts(self) -> bool:
        """Whether the panel's readings do no better than its last ones, held still."""
        lead = self.scores.over_still
        return self.chance > 0 and lead is not None and not lead.interval[0, 0] > 0

    @property
    def beats_random(self) -> bool:
        """Whether the panel is clearly better than random ones."""
        scores = self.scores
        if self.only_drifts:
            return False
        if self.evenly_weighted and scores.fit.unchosen.interval[0, 0] <= 0:
            return False  # Columns that rebuild only themselves are all equally good.
        return beats_random(scores.fit.whole.value[0], scores.random.value, scores.advantage)
