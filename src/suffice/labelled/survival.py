"""The mathematics of censored times: Kaplan-Meier, rank scores, Cox's model and concordance.

``times`` has one signed number a row: t for an event at t, and -t for a row that was still free of
it when last seen at t. At equal times, events come before censoring.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.privacy import LEAST_ROWS
from suffice.support.arrays import Array, Index

_NEWTON_STEPS, _LONGEST_STEP = 30, 5


def signed_times(events: NDArray[np.bool_], durations: Array) -> Array:
    """Join events and durations. Censoring at 0 is the float -0.0."""
    return np.copysign(durations, np.where(events, 1.0, -1.0))


def had_event(times: Array) -> NDArray[np.bool_]:
    """Mark the rows that are not censored."""
    return ~np.signbit(times)


class RiskSets(NamedTuple):
    """The distinct ``durations``, each row's ``place`` among them, and the weights at each."""

    durations: Array
    place: Index
    events: Array
    at_risk: Array

    @classmethod
    def of(cls, times: Array, weights: Array) -> "RiskSets":
        """Add up the rows' weights."""
        durations, place = np.unique(abs(times), return_inverse=True)
        events = np.bincount(place, weights * had_event(times)).astype(np.float64)
        return cls(durations, place, events, _from_the_end(np.bincount(place, weights)))

    @property
    def hazards(self) -> Array:
        """The share of those at risk who have the event, at each duration."""
        return np.minimum(self.events / np.maximum(self.at_risk, 1e-300), 1)

    @property
    def survival(self) -> Array:
        """Kaplan and Meier's chance of being free of the event, just after each duration."""
        return np.cumprod(1 - self.hazards, dtype=np.float64)


def kaplan_meier(times: Array, weights: Array, at: Array) -> Array:
    """Return the chance of being free of the event after each of ``at``, and its 95% interval."""
    sets = RiskSets.of(times, weights * weights.sum() / (weights @ weights))
    places = np.searchsorted(sets.durations, at, "right")
    with np.errstate(all="ignore"):
        variance = np.r_[0, np.cumsum(sets.hazards / (sets.at_risk - sets.events))][places]
        survival = np.r_[1, sets.survival][places]
        factor = np.exp(np.nan_to_num(-1.96 * np.sqrt(variance) / np.log(survival)))
    return np.array([survival, survival**factor, survival ** (1 / factor)])


@dataclass(frozen=True)
class RiskGroups:
    """Kaplan-Meier curves of thirds of the rows by their risk, from the lowest, at round ``times``.

    ``survival`` and ``at_risk`` are groups x times, and ``intervals`` has Greenwood's 95% ones, on
    the log-log scale. A curve is NaN once fewer than ten of its rows are at risk.
    """

    rows: list[int]
    events: list[int]
    times: Array
    survival: Array
    intervals: Array
    at_risk: Index

    @classmethod
    def of(cls, risks: Array, times: Array, weights: Array) -> "RiskGroups":
        """Rows with equal risks stay in one group, so there may be fewer than three."""
        group = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
        groups = [np.flatnonzero(group == each) for each in np.unique(group)]
        last = float(np.sort(abs(times))[-min(LEAST_ROWS, len(times))]) or 1
        power = 10 ** np.floor(np.log10(last / 5))
        tick = power * min(m for m in (1, 2, 5, 10) if m * power >= last / 5.99)
        at = np.arange(last * 20 // tick + 1) * tick / 20
        at_risk = np.array([(abs(times[rows, None]) >= at).sum(axis=0) for rows in groups])
        curves = np.array([kaplan_meier(times[rows], weights[rows], at) for rows in groups])
        curves[np.broadcast_to((at_risk < LEAST_ROWS)[:, None], curves.shape)] = np.nan
        events = [int(had_event(times[rows]).sum()) for rows in groups]
        return cls(list(map(len, groups)), events, at, curves[:, 0], curves[:, 1:], at_risk)


def rank_scores(times: Array, weights: Array) -> tuple[Array, Array]:
    """Return the log-rank scores, and the variance that each should have.

    A row's score is its observed less its expected events, which is also its martingale residual.
    """
    sets = RiskSets.of(times, weights)
    expected, variances = np.cumsum([sets.hazards, sets.hazards * (1 - sets.hazards)], axis=1)
    return had_event(times) - expected[sets.place], variances[sets.place]


def cox(design: Array, times: Array, weights: Array, penalty: float) -> Array:
    """Return the log hazard ratios of a Cox model with a ridge penalty, and Breslow's ties."""
    sets, found = RiskSets.of(times, weights), np.zeros(design.shape[1])
    order = np.argsort(sets.place, kind="stable")
    firsts = np.searchsorted(sets.place[order], np.flatnonzero(sets.events))
    events, observed = sets.events[sets.events > 0], weights * had_event(times)
    for _ in range(_NEWTON_STEPS):
        scores = design @ found
        risks = weights * np.exp(np.maximum(scores - scores.max(), -200))
        totals = _from_the_end(np.bincount(sets.place, risks))
        expected = risks * np.cumsum(sets.events / totals)[sets.place]
        means = _from_the_end((risks[:, None] * design)[order])[firsts]
        means /= totals[sets.events > 0, None]
        slope = design.T @ (observed - expected) - penalty * found
        curvature = (design.T * expected) @ design - (means.T * events) @ means
        step = np.linalg.solve(curvature + penalty * np.eye(len(found)), slope)
        # A long step can overshoot where a column nearly orders the times.
        found += step / max(1, abs(design @ step).max() / _LONGEST_STEP)
        if slope @ step < 1e-6:
            break
    return found


def chance_of_being_followed(times: Array, weights: Array, until: Array, ratios: Array) -> Array:
    """Return each row's chance of not being censored before its duration in ``until``.

    ``ratios`` are the rows' relative hazards of censoring. Equal ones give Kaplan and Meier's.
    """
    censored, risks = RiskSets.of(-times, weights), weights * ratios
    # A row that has the event is no longer at risk of being censored at that same time.
    sets = RiskSets.of(times, risks)
    hazards = censored.events / np.maximum(sets.at_risk - sets.events, 1e-300)
    before = np.searchsorted(sets.durations, until)
    if np.ptp(ratios) == 0:
        return np.r_[1, np.cumprod(1 - np.minimum(hazards * ratios[0], 1))][before]
    return np.exp(-ratios * np.r_[0, np.cumsum(hazards)][before])


def concordance(risks: Array, times: Array) -> Callable[[Array], float]:
    """Return Harrell's C as a function of the rows' weights, so that resamples share the sorting.

    With the latest rows first, an event is compared with a prefix of the rows. As in a Fenwick
    tree, that is one block for each bit of its length, and each block is sorted by risk.
    """
    count, events = len(times), np.flatnonzero(had_event(times))
    lateness = 2 * np.unique(abs(times), return_inverse=True)[1] + ~had_event(times)
    latest_first = np.argsort(-lateness, kind="stable")
    lengths = np.searchsorted(-lateness[latest_first], -lateness[events])
    ranks, levels = np.unique(risks, return_inverse=True)[1], []
    for bit in range(max(count.bit_length(), 1)):
        keys = (np.arange(count) >> bit) * count + ranks[latest_first]
        order, has_bit = np.argsort(keys, kind="stable"), (lengths >> bit) % 2 == 1
        block = ((lengths[has_bit] >> bit) - 1) * count
        own = block + ranks[events[has_bit]]
        ends = np.searchsorted(keys[order], [block, own, own + 1]) + bit * count
        levels.append((latest_first[order], events[has_bit], *ends))
    rows, owners, start, below, up_to = map(np.concatenate, zip(*levels, strict=True))

    def score(weights: Array) -> float:
        sums = np.r_[0, np.cumsum(weights[rows])]
        pairs = weights[events] @ np.r_[0, np.cumsum(weights[latest_first])][lengths]
        right = weights[owners] @ ((sums[below] + sums[up_to]) / 2 - sums[start])
        return float(right / pairs) if pairs else np.nan

    return score


def _from_the_end(amounts: NDArray[Any]) -> Array:
    """Add to each entry all those after it."""
    return np.cumsum(amounts[::-1], axis=0)[::-1]
