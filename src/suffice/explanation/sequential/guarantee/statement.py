"""The bounds on disagreement that a user asks for, and the guarantee that states them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.labelled.target import Target
from suffice.support.arguments import check_number
from suffice.support.arrays import Array
from suffice.support.display import Displayed
from suffice.support.errors import InputError

ALL_ROWS = -1
"""Stands in the place of a class, for a limit over all rows."""


@dataclass(frozen=True)
class Bounds:
    """At most a share ``limits[i]`` may differ, of the rows that the full model puts in class
    ``classes[i]``. If one share was asked for, the first limit is that, over ``ALL_ROWS``.

    A regression's estimate differs if it is further than ``tolerance`` from the full model's.
    ``threshold`` is the cut-off of both decisions. Where there are ``subgroups``, the limit covers
    only the rows of the subgroup ``within[i]``, unless that is ``ALL_ROWS``.
    """

    limits: Array
    classes: tuple[int, ...]
    confidence: float
    tolerance: float | None
    threshold: float | None
    within: tuple[int, ...]
    subgroups: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        max_disagreement: Any,
        confidence: Any,
        tolerance: Any,
        threshold: float | None,
        target: Target,
        each_decision: bool = False,
    ) -> "Bounds":
        """Check the user's arguments."""
        confidence = check_number("confidence", confidence, below=1)
        if confidence < 0.5:
            raise InputError(f"confidence is {confidence:g}. Give 0.5 or more, like 0.95.")
        by_decision = hasattr(max_disagreement, "items")
        if target.task == "regression":
            if by_decision:
                raise InputError("A number has no decisions to bound apart. Give one share.")
            if tolerance is None:
                raise InputError(
                    "The target is a number, so say how far from the full model's an estimate may "
                    "be, with --tolerance (tolerance=). If it holds a model's probabilities, give "
                    "their cut-off with --threshold (decision_threshold=) instead."
                )
            tolerance = check_number("tolerance", tolerance)
        elif tolerance is not None:
            raise InputError("tolerance is for regression, but the target has classes.")
        given = dict(max_disagreement.items()) if by_decision else {None: max_disagreement}
        if not given:
            raise InputError("max_disagreement is empty. Give a share, like 0.02.")
        for share in given.values():
            if check_number("max_disagreement", share) >= 0.5:
                raise InputError(
                    f"max_disagreement is {share:g}. Give a share below 0.5, like 0.02."
                )
        classes: tuple[int, ...] = (ALL_ROWS,)
        limits = list(given.values())
        if by_decision:
            classes = tuple(map(target.class_index, given))
        elif each_decision:
            classes = (ALL_ROWS, *range(len(target.classes)))
            limits *= len(classes)
        if len(set(classes)) < len(classes):
            raise InputError("max_disagreement names one decision twice.")
        everywhere = (ALL_ROWS,) * len(classes)
        return cls(np.array(limits, float), classes, confidence, tolerance, threshold, everywhere)

    def in_each(self, subgroups: Sequence[str]) -> "Bounds":
        """Repeat the limits within each of these subgroups."""
        count = len(subgroups) + 1
        within = tuple(np.arange(ALL_ROWS, count - 1).repeat(len(self.classes)).tolist())
        limits, classes = np.tile(self.limits, count), self.classes * count
        return replace(self, limits=limits, classes=classes, within=within, subgroups=subgroups)

    def only(self, kept: NDArray[np.bool_]) -> "Bounds":
        """Keep the marked limits."""
        classes, within = (tuple(compress(each, kept)) for each in (self.classes, self.within))
        return replace(self, limits=self.limits[kept], classes=classes, within=within)

    @property
    def overall(self) -> NDArray[np.bool_]:
        """Mark the limits that are about no subgroup."""
        return np.array(self.within) == ALL_ROWS

    def where(self, limit: int) -> str:
        """Name a limit's subgroup, after a space."""
        return "" if self.overall[limit] else f" where {self.subgroups[self.within[limit]]}"

    @property
    def decisions(self) -> list[int]:
        """The classes that have a limit of their own."""
        return [code for code in compress(self.classes, self.overall) if code != ALL_ROWS]

    @property
    def adjustable(self) -> NDArray[np.bool_]:
        """Mark the limits that decisions took from the overall one, and that may be loosened."""
        return (np.array(self.classes) != ALL_ROWS) & (ALL_ROWS in self.classes)

    def members(self, full: NDArray[Any], subgroup: Any = ALL_ROWS) -> NDArray[np.bool_]:
        """Mark, for each limit, the rows that it covers, given the full model's decisions."""
        classes, within = np.array([self.classes, self.within])[..., None]
        is_decided = (full == classes) | (classes == ALL_ROWS)
        return is_decided & ((subgroup == within) | (within == ALL_ROWS))

    def among(self, full: NDArray[Any], subgroup: Any = ALL_ROWS) -> "Bounds":
        """Drop the adjustable limits of the decisions that the full model never gives."""
        return self.only(self.members(full, subgroup).any(axis=1) | ~self.adjustable)

    def loosened(self, counts: NDArray[Any], failure_rate: float) -> "Bounds":
        """Raise each adjustable limit to the least that this many calibration rows can certify."""
        least = np.ceil(1000 * (1 - failure_rate ** (1 / np.maximum(counts, 1)))) / 1000
        return replace(self, limits=np.maximum(self.limits, least * self.adjustable))

    def labelled(self, shares: Array, target: Target) -> Any:
        """Give one number for each limit the form of ``max_disagreement``."""
        return float(shares[0]) if ALL_ROWS in self.classes else self.named(shares, target)

    def named(self, shares: Array, target: Target) -> dict[Any, float]:
        """Name the numbers of the decisions, given one for each limit."""
        own = shares[self.overall & (np.array(self.classes) != ALL_ROWS)].tolist()
        return dict(zip(target.classes[self.decisions].tolist(), own, strict=True))

    def by_subgroup(self, shares: Array, target: Target) -> dict[str, dict[Any, float]] | None:
        """Name the numbers of each subgroup: by decision, and under None for all its rows."""
        found, labels = dict[str, dict[Any, float]](), [*target.classes.tolist(), None]
        for code, within, share in zip(self.classes, self.within, shares.tolist(), strict=True):
            if within != ALL_ROWS:
                found.setdefault(self.subgroups[within], {})[labels[code]] = share
        return found or None


def differs(decisions: NDArray[Any], full: NDArray[Any], tolerance: float | None) -> Any:
    """Mark the decisions, or a regression's estimates, that are not the full model's."""
    return decisions != full if tolerance is None else abs(decisions - full) > tolerance


@dataclass(frozen=True, repr=False)
class Guarantee(Displayed):
    """What a sequential explainer promises about ``predict``. Print it for the statement.

    It covers new rows that are drawn like the calibration rows, taken together. It is no promise
    about any one row, nor about rows with values that were volunteered or could not be had.

    Attributes
    ----------
    max_disagreement : float, or dict from a decision to a float
        At most this share of rows differ from the full model: of all rows, or of those to which
        the full model gives that decision.
    confidence : float
        The chance, over draws of the calibration rows, that the bound holds.
    tolerance : float or None
        For a regression, the distance from which an estimate differs.
    full_model : {"model", "own"}
        The user's model, or the explainer's own predictor on all features.
    decision_threshold : float or None
        The cut-off of both decisions. With another, there is no guarantee.
    calibration_rows : int
    by_subject : bool
        Whether each subject counted once. The bound is then about one row of each new subject.
    mean_features, mean_cost : float
        What a calibration row showed and cost.
    referred : float or None
        The share of calibration rows that showed every feature without becoming sure. The user's
        model decides those, and their ``stop`` is "referred". None if no row can be referred.
    without_model : as ``max_disagreement``, or None
        The bound if referred rows get the explainer's best guess instead.
    with_model : as ``max_disagreement``, or None
        The bound if they are put to the model. Where the explainer holds ``model=``, this is
        ``max_disagreement``. Where it does not, as after loading, ``without_model`` is.
    weighted : bool
        Whether the rows had unequal weights. The bound is then on a share of the total weight.
    max_features : int or None
        The limit on a row's features at calibration. With another, there is no guarantee.
    by_decision : dict from a decision to a float, or None
        Where one number bounds each decision, their bounds. One with few rows has a looser bound.
    by_decision_without_model, by_decision_with_model : dict, or None
        The same, if referred rows get the explainer's best guess, or are put to the model.
    by_subgroup, by_subgroup_without_model, by_subgroup_with_model : dict, or None
        With ``bound_by``: each subgroup's bounds, in the form that ``limits`` returns.

    Notes
    -----
    **Calibration rows.**

    - With subjects, one row of each subject is counted, so the bound applies to one row from each
      new subject.
    - With a time, the latest rows are used, so far apart that neither their decisions nor their
      numbers of features are correlated. A series that changes slowly therefore needs many more
      rows.
    - With weights, rows are sampled in proportion to their weight, so the bound applies to a share
      of the total weight.
    - No network is trained on the calibration rows, but they do help to determine the columns'
      types and scales, and how a regression's target is discretised.

    **Referred rows.** Often the bound can be met without referring any row, and then saving does
    not change it. No row is referred under a cap on a row's cost or features. If the bound cannot
    be met within the cap, the fit ends with an error that suggests a looser bound.
    """

    max_disagreement: Any
    confidence: float
    tolerance: float | None
    full_model: str
    decision_threshold: float | None
    calibration_rows: int
    by_subject: bool
    mean_features: float
    mean_cost: float
    referred: float | None = None
    without_model: Any = None
    with_model: Any = None
    weighted: bool = False
    max_features: int | None = None
    by_decision: dict[Any, float] | None = None
    by_decision_without_model: dict[Any, float] | None = None
    by_decision_with_model: dict[Any, float] | None = None
    by_subgroup: dict[str, dict[Any, float]] | None = None
    by_subgroup_without_model: dict[str, dict[Any, float]] | None = None
    by_subgroup_with_model: dict[str, dict[Any, float]] | None = None

    def lacking_model(self) -> "Guarantee":
        """Return what holds when no model is there to decide the referred rows."""
        if self.referred is None:
            return self
        return replace(
            self,
            max_disagreement=self.without_model,
            by_decision=self.by_decision_without_model,
            by_subgroup=self.by_subgroup_without_model,
        )

    def limits(self, with_model: bool = False, subgroup: str | None = None) -> dict[Any, float]:
        """Map each bounded decision to its bound, and None to any bound over all rows.

        They are those in force, or those that hold if referred rows are put to the model.
        """
        if subgroup is not None:
            found = self.by_subgroup_with_model if with_model else self.by_subgroup
            return (found or {}).get(subgroup, {})
        asked = self.with_model if with_model else self.max_disagreement
        apart = self.by_decision_with_model if with_model else self.by_decision
        return asked if isinstance(asked, dict) else {None: asked, **(apart or {})}

    @property
    def guesses(self) -> bool:
        """Whether the bounds are looser for want of a model to decide the referred rows."""
        return self.referred is not None and any(
            self.limits(False, subgroup) != self.limits(True, subgroup)
            for subgroup in (None, *(self.by_subgroup or ()))
        )

    def __repr__(self) -> str:
        whose = "the model's" if self.full_model == "model" else "the all-feature"
        claim = f"give {whose} decision"
        if self.tolerance is not None:
            claim = f"come within {self.tolerance:g} of {whose} estimate"
        text = (
            f"With {100 * self.confidence:g}% confidence, these features {claim} on at least "
            f"{self._shares(self.limits(), not self.guesses)}{self._in_subgroups(False)}."
        )
        if self.referred is None:
            return text
        few = "under 1%" if self.referred < 0.01 else f"about {self.referred:.0%}"
        unsure = f"the rows that are still unsure with every feature shown, {few}"
        if not self.guesses:
            return f"{text} The model itself decides {unsure}."
        return (
            f"{text} The explainer holds no model, so it can only guess for {unsure}, and marks "
            "them as referred. Put those to the model, and it is "
            f"{self._shares(self.limits(with_model=True), True)}{self._in_subgroups(True)}."
        )

    def _in_subgroups(self, with_model: bool) -> str:
        """Say that the same holds in each subgroup, apart from the looser bounds."""
        if not self.by_subgroup:
            return ""
        usual = self.limits(with_model)
        looser = [
            f"{_agreement(limit)}{'' if name is None else f' of {str(name)!r}'} where {subgroup}"
            for subgroup in self.by_subgroup
            for name, limit in self.limits(with_model, subgroup).items()
            if limit > usual.get(name, 0)
        ]
        text = f", and within each of {len(self.by_subgroup):,} subgroups"
        return text + f" (but {'; '.join(looser)})" * bool(looser)

    def _shares(self, limits: dict[Any, float], as_asked: bool) -> str:
        counting = ["one from each subject"] * self.by_subject + ["by weight"] * self.weighted
        these = "rows like these" + (f" ({', '.join(counting)})" if counting else "")
        overall, names = limits.get(None), [name for name in limits if name is not None]
        if overall is not None and set(limits.values()) == {overall}:
            each = ", whichever that decision is" * (len(names) > 1)
            return f"{_agreement(overall)} of {these}{each}"
        parts = [
            f"{_agreement(limits[name])} of its {str(name)!r} decisions"
            + f" (too few for {_agreement(overall or 1)})"
            * (as_asked and limits[name] > (overall or 1))
            for name in sorted(names, key=lambda name: -limits[name] * bool(overall))
        ]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return f"{listed}, among {these}"


def _agreement(limit: float) -> str:
    """Write 1 - limit as a percentage, rounded down so that it claims no more than was shown."""
    digits = max(1, 1 - math.floor(math.log10(100 * limit)))
    return f"{math.floor(round(100 * (1 - limit) * 10**digits, 6)) / 10**digits:.10g}%"
