"""Set rows aside, and certify a stop rule on them by Learn-then-Test (Angelopoulos et al., 2021).

``LEVELS`` lists the levels of disagreement risk at which a row might stop, strictest first. They
are tested in that order until one fails. A wrong level can be taken only if the first wrong one
passes, so the tests need no correction for their number. They take the rows to be independent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.explanation.sequential.guarantee.statement import ALL_ROWS, Bounds, Guarantee, differs
from suffice.explanation.sequential.model import RevealModel, StopRule
from suffice.labelled.dataset import Dataset
from suffice.labelled.spaces.space import Masks
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError
from suffice.support.intervals import correlation_time

#: At the first level no row stops early, since a risk is never negative.
LEVELS = np.r_[-1, np.geomspace(1e-6, 1, 511)]
# With this many rows that differ, more calibration rows would spare few features.
_AMPLE_MISSES = 400
# The share that is set aside: as a rule, where that lets hardly a row differ, and at most.
_USUAL_SHARE, _RAISED_SHARE, _MOST_SHARE = 0.25, 0.4, 0.5
# A looser bound than this on a decision promises next to nothing.
_LOOSEST = 0.2
Attempts = Sequence[tuple[bool, float]]
"""For each attempt: whether it refers rows to the model, and its share of the chance of failure."""

NO_REFERRAL: Attempts = [(False, 1.0)]


def totals_by_level(risks: Array, amounts: NDArray[np.number]) -> Array:
    """For each level, add up the ``amounts`` at the steps where the rows would stop.

    Both arrays are rows x steps. A row stops at the first step whose risk is at most the level,
    and has a risk of -inf where it can go no further.
    """
    # A row stops at a step under the levels from ``first`` up to those that stopped it before.
    first = np.searchsorted(LEVELS, np.minimum.accumulate(risks, axis=1))
    earlier = np.c_[np.full(len(first), len(LEVELS)), first[:, :-1]]
    begun, ended = (
        np.bincount(places.ravel(), amounts.ravel(), len(LEVELS) + 1) for places in (first, earlier)
    )
    return np.cumsum(begun - ended)[:-1]


def loosest_level(misses: Array, counts: Index, limits: Array, failure_rate: float) -> int:
    """Return the position of the last level that passes, as all before it did, or -1.

    ``misses`` is limits x levels, out of ``counts`` rows for each limit. A level passes if an exact
    binomial test rejects, at ``failure_rate``, that any limit is exceeded. As all must be
    rejected, that needs no correction either.
    """
    chances = special.bdtr(misses.round(), counts[:, None], limits[:, None])
    return int(np.argmin(np.r_[(chances <= failure_rate).all(axis=0), False])) - 1


def upper_bounds(misses: Array, counts: Index, failure_rate: float) -> Array:
    """Return Clopper and Pearson's upper bound on each share."""
    bounds = special.betaincinv(misses + 1, np.maximum(counts - misses, 1e-9), 1 - failure_rate)
    return np.where(misses < counts, bounds, 1)


def rows_needed(limits: Array, failure_rate: float) -> Index:
    """Count the rows with which each limit can be shown, if none of them differs."""
    return np.ceil(np.log(failure_rate) / np.log1p(-limits)).astype(np.intp)


class Decided(NamedTuple):
    """Encoded rows, the full model's decision or estimate for each, and any ``subgroup``."""

    values: NDArray[Any]
    full: NDArray[Any]
    subgroup: Any = ALL_ROWS


@dataclass(frozen=True)
class Trace:
    """For each row and each number of reveals: its risk, its cost, and whether it differs.

    ``complete`` marks where every feature is shown, and ``members`` the rows under each limit.
    """

    risks: Array
    costs: Array
    differs: Masks
    complete: Masks
    members: Masks

    @classmethod
    def of(cls, model: RevealModel, rows: Decided, bounds: Bounds) -> "Trace":
        """Walk each row to the model's depth, so that every level is judged by one walk.

        The risks are those of its stop rule, before the depth discount.
        """
        constraints, depth, (values, full) = model.constraints, model.depth, rows[:2]
        risks, costs = np.full((len(full), depth + 1), -np.inf), np.zeros((len(full), depth + 1))
        wrong, complete = np.zeros((2, *risks.shape), dtype=bool)
        decisions_of = model.decisions(values)
        risk_of = cast(StopRule, model.stop_rule).disagreement_risk(values, model.outcome)

        def record(step: int, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            decisions, going = decisions_of(rows, masks), np.isfinite(gains) & (step < depth)
            risk = np.inf if step == 0 and model.must_reveal else risk_of(rows, masks, decisions)
            risks[rows, step] = np.where(going, risk, -np.inf)
            wrong[rows, step] = differs(decisions, full[rows], bounds.tolerance)
            costs[rows, step] = masks @ constraints.costs
            complete[rows, step] = step == constraints.open.sum()
            return going

        model.walk(values, record, depth + 1)
        return cls(risks, costs, wrong, complete, bounds.members(full, rows.subgroup))

    def __getitem__(self, rows: Index) -> "Trace":
        by_step = self.risks[rows], self.costs[rows], self.differs[rows], self.complete[rows]
        return Trace(*by_step, self.members[:, rows])

    def discounted(self, rule: StopRule) -> "Trace":
        """Apply a rule's depth discount to the risks."""
        return replace(self, risks=rule.discounted(self.risks, np.arange(self.risks.shape[1])))

    def means(self, amounts: NDArray[Any]) -> Array:
        """Return, for each level, the mean of ``amounts`` where the rows stop."""
        amounts = np.broadcast_to(amounts, self.risks.shape)
        return totals_by_level(self.risks, amounts) / len(self.risks)

    def misses(self, refers: bool) -> Array:
        """Count the rows that differ, for each limit and level. A referred row does not."""
        missed = self.differs & ~(self.complete & refers)
        return np.array([totals_by_level(self.risks[own], missed[own]) for own in self.members])

    @property
    def counts(self) -> Index:
        """The rows under each limit."""
        return self.members.sum(axis=1)


def trace_of(model: RevealModel, rows: Decided, bounds: Bounds) -> Trace:
    """Trace rows with the risks that the model's stop rule compares with its level."""
    return Trace.of(model, rows, bounds).discounted(cast(StopRule, model.stop_rule))


@dataclass(frozen=True)
class CalibrationSplit:
    """The positions of the rows to train on, and of those to calibrate on.

    Of each subject that is set aside one row counts. With weights, a row counts by chance, in
    proportion to its weight. ``given_per_counted`` is how many of the user's rows it takes for one
    more to count. With a time, they are in its order, and only one in every ``spacing`` counts.
    """

    training: Index
    calibration: Index
    given_per_counted: float
    by_subject: bool
    weighted: bool
    spacing: int = 1

    @classmethod
    def of(
        cls, dataset: Dataset, rows: Index | None, bounds: Bounds, seed: int
    ) -> "CalibrationSplit":
        """Split these rows, or all. Calibration gets the latest, if the data has a time."""
        rows = np.arange(len(dataset.rows)) if rows is None else rows
        data, rng = dataset.take(rows), np.random.default_rng([seed, 2])
        units, order = data.dependence.units, rng.permutation(len(rows))
        counts = np.zeros(len(rows), dtype=bool)
        counts[order[np.unique(units[order], return_index=True)[1]]] = True
        by_subject = counts.mean() < 0.95
        counts &= rng.random(len(rows)) * data.rows.weights.max() <= data.rows.weights
        time, spacing = data.dependence.time, 1
        if time is not None:
            series = np.flatnonzero(counts)[np.argsort(time[counts], kind="stable")]
            spacing = correlation_time(data.take(series).series)
            counts[np.delete(series, slice(None, None, spacing))] = False
        # Where the full model is our own, the labels stand in for its decisions until it is fitted.
        bounds = bounds.among(data.rows.codes, data.subgroup)
        members = bounds.members(data.rows.codes, data.subgroup)
        covered = np.maximum(members[:, counts].sum(axis=1), 1e-9)
        least = (rows_needed(bounds.limits, 1 - bounds.confidence) / covered).max()
        ample = min((_AMPLE_MISSES / bounds.limits / covered).max(), _USUAL_SHARE)
        share = min(max(ample, min(3 * least, _RAISED_SHARE), 1.25 * least), _MOST_SHARE)
        training, held = data.dependence.holdout(share, seed)
        given_per_counted = dataset.n_given / max(counts.sum(), 1) / _MOST_SHARE
        held = held if time is None else held[np.argsort(time[held], kind="stable")]
        facts = given_per_counted, bool(by_subject), bool(np.ptp(data.rows.weights)), spacing
        return cls(rows[training], rows[held[counts[held]]], *facts)

    def spaced(self, series: NDArray[Any]) -> "CalibrationSplit":
        """Keep calibration rows so far apart that this ``series`` of theirs is uncorrelated."""
        step = correlation_time(series[:, None])
        given, spacing = self.given_per_counted * step, self.spacing * step
        return replace(
            self, calibration=self.calibration[::step], given_per_counted=given, spacing=spacing
        )

    def check(self, full: NDArray[np.number], bounds: Bounds, dataset: Dataset) -> None:
        """Raise unless enough calibration rows have each of the ``full`` model's decisions."""
        found: Array = bounds.members(full, dataset.subgroup[self.calibration]).sum(axis=1)
        limits = np.maximum(bounds.limits, _LOOSEST * bounds.adjustable)
        needed = rows_needed(limits, 1 - bounds.confidence)
        worst = int(np.argmax(needed / np.maximum(found, 1e-9)))
        if found[worst] >= needed[worst]:
            return
        what, code = "subjects" if self.by_subject else "rows", bounds.classes[worst]
        if code != ALL_ROWS:
            what += f" that the full model decides as {str(dataset.target.classes[code])!r}"
        what += bounds.where(worst)
        asked = rows_needed(bounds.limits, 1 - bounds.confidence)[worst]
        message = (
            f"A bound of {100 * bounds.limits[worst]:g}% with {100 * bounds.confidence:g}% "
            f"confidence needs at least {asked:,} calibration {what}, which serve no "
            f"training, and only {found[worst]:,} could be set aside."
        )
        if self.spacing > 1:
            message += f" Neighbours in time are alike, so one row in {self.spacing:,} counts."
        other = ""
        if bounds.adjustable[worst]:
            other = ", or bound all rows together with --no-each-decision (each_decision=False)"
        elif not bounds.overall[worst]:
            other = ", or merge that subgroup with another"
        if not found[worst]:
            raise InputError(f"{message} Give more rows{other or ', or leave that decision out'}.")
        given = asked / found[worst] * len(full) * self.given_per_counted
        # The count varies from one split to the next, and most of all that of a class.
        margin = 1.25 if code != ALL_ROWS or self.weighted or bounds.subgroups else 1.05
        given = max(given, dataset.n_given) * margin
        least = math.ceil(1000 * (1 - (1 - bounds.confidence) ** (margin / found[worst]))) / 1000
        if least < 0.5:
            other = f", or a max_disagreement of {least:g} or more{other}"
        raise InputError(
            f"{message} Give about {math.ceil(given / 10) * 10:,} rows in place of these "
            f"{dataset.n_given:,}{other}."
        )


def certify(
    model: RevealModel, calibration: Decided, bounds: Bounds, attempts: Attempts, **facts: Any
) -> tuple[RevealModel, Guarantee]:
    """Return the model at its certified level, and its guarantee, which also gets the ``facts``."""
    trace = trace_of(model, calibration, bounds)
    classes = model.outcome.target.classes
    level, refers = certified_level(trace, bounds, attempts, classes.tolist())
    guarantee = _guarantee_at(trace, model, bounds, level, refers, **facts)
    rule = replace(cast(StopRule, model.stop_rule), level=float(LEVELS[level]), refers=refers)
    return replace(model, stop_rule=rule), guarantee


def certified_level(
    trace: Trace, bounds: Bounds, attempts: Attempts, classes: Sequence[Any] = ()
) -> tuple[int, bool]:
    """Find the loosest level that calibration rows allow, and say whether it refers rows.

    ``classes`` names the decisions in the error that is raised if there is no such level.
    """
    for refers, share in attempts:
        failure_rate = share * (1 - bounds.confidence)
        level = loosest_level(trace.misses(refers), trace.counts, bounds.limits, failure_rate)
        if level >= 0:
            return level, refers
    if refers:  # If the model decides every row, none differs.
        return 0, True
    raise InputError(_out_of_reach(trace, bounds, classes))


def _out_of_reach(trace: Trace, bounds: Bounds, classes: Sequence[Any]) -> str:
    """Explain that no level passes. That takes a cap, since a row could else show everything."""
    misses, failure_rate = trace.misses(False)[:, 0], 1 - bounds.confidence
    shares = upper_bounds(misses, trace.counts, failure_rate)
    worst = int(np.argmax(shares / bounds.limits))
    # A looser bound is fitted anew, and may get only half as many calibration rows.
    fewer = (trace.counts + 1) // 2
    enough = np.ceil(100 * upper_bounds(shares * fewer, fewer, failure_rate)[worst]) / 100
    code = bounds.classes[worst]
    which = f" for {str(classes[code])!r}" if code != ALL_ROWS and classes else ""
    own, which = "" if bounds.adjustable[worst] else which, which + bounds.where(worst)
    return (
        f"A bound of {100 * bounds.limits[worst]:g}%{which} cannot be guaranteed with --max-cost "
        f"or --max-features (max_cost=, max_features=). With all that a row may then show, "
        f"{misses[worst]:,.0f} of {trace.counts[worst]:,} calibration rows still differ from the "
        "full model. A higher cap may not be enough, so remove it: an unsure row can then show "
        "every feature and be decided by the full model."
    ) + f" Or keep it, and give a max_disagreement of {enough:g}{own}." * bool(enough < 0.5)


def _guarantee_at(
    trace: Trace, model: RevealModel, bounds: Bounds, level: int, refers: bool, **facts: Any
) -> Guarantee:
    """Write down what the calibration rows have shown."""
    target = model.outcome.target
    limits = bounds.labelled(bounds.limits, target)
    apart = bool(bounds.adjustable.any())
    shown = np.arange(trace.risks.shape[1]) + model.constraints.included.sum()
    guarantee = Guarantee(
        max_disagreement=limits,
        confidence=bounds.confidence,
        tolerance=bounds.tolerance,
        decision_threshold=bounds.threshold,
        calibration_rows=len(trace.risks),
        mean_features=float(trace.means(shown)[level]),
        mean_cost=max(float(trace.means(trace.costs)[level]), 0),
        by_decision=bounds.named(bounds.limits, target) if apart else None,
        by_subgroup=bounds.by_subgroup(bounds.limits, target),
        **facts,
    )
    if not refers:
        return guarantee
    # The same rows chose the level, so this bound has to hold for all levels at once.
    failure_rate = (1 - bounds.confidence) / len(LEVELS) / len(bounds.limits)
    alone: Array = upper_bounds(trace.misses(False)[:, level], trace.counts, failure_rate)
    alone = np.maximum(np.ceil(1e4 * alone) / 1e4, bounds.limits)
    return replace(
        guarantee,
        referred=float(trace.means(trace.complete)[level]),
        without_model=bounds.labelled(alone, target),
        by_decision_without_model=bounds.named(alone, target) if apart else None,
        with_model=limits,
        by_decision_with_model=guarantee.by_decision,
        by_subgroup_without_model=bounds.by_subgroup(alone, target),
        by_subgroup_with_model=guarantee.by_subgroup,
    )
