"""Measure held-out predictions within each subgroup, and test whether any does worse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.labelled.by import Division
from suffice.labelled.scores import measure_of
from suffice.labelled.target import Target
from suffice.support.arrays import Array, Index
from suffice.support.intervals import (
    Interval,
    bootstrap_intervals,
    effective_size,
    mean_interval,
    mean_variance,
    ratio_interval,
    share_interval,
    wilson_interval,
)

# With very many rows any gap is significant, so a gap must also be this large to count.
_LEAST_SHARE_GAP, _LEAST_ERROR_RATIO = 0.01, 1.1
#: The chance of calling any subgroup worse, over all comparisons, when none is.
FALSE_ALARM_RATE = 0.05
_RATES = ("accuracy", "sensitivity", "specificity")
_AGREEMENTS = ("agreement", "positive_agreement", "negative_agreement")
_DECISION_RATES = ("positive_rate", "negative_rate")
_MOST_REASONS, _ROWS_OF_A_REFERENCE = 3, 30
# With fewer units than this, the bootstrap gives no usable interval.
_LEAST_UNITS = 5
# With fewer units than this in a class, the bootstrap interval of an AUROC is too narrow.
_FEW_IN_A_CLASS = 30


@dataclass(frozen=True)
class RowFigure:
    """A figure that is a weighted mean of one value a row, over the ``rows`` that it applies to.

    Boolean ``values`` make it a share, of which more is better. Others are amounts, such as errors.
    """

    rows: Index
    values: NDArray[np.bool_] | Array
    weights: Array
    units: Index

    def among(self, marked: NDArray[np.bool_]) -> Self:
        """Keep the rows that are marked. ``marked`` has an entry for every held-out row."""
        keep = marked[self.rows]
        return type(self)(*(part[keep] for part in vars(self).values()))

    @property
    def is_share(self) -> bool:
        return self.values.dtype == bool

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights)) if len(self.rows) else np.nan

    @property
    def interval(self) -> Interval:
        low, high = (share_interval if self.is_share else mean_interval)(*self.sample)
        return max(low, 0.0), high  # No amount is negative.

    @property
    def sample(self) -> tuple[Array, Array, Index]:
        return self.values.astype(np.float64), self.weights, self.units


def p_value_of_shortfall(figure: RowFigure, member: NDArray[np.bool_]) -> float | None:
    """Return the one-sided p-value for the members doing worse than the other rows.

    It is None if either side has too few rows for a test, and 1 if the gap is too small to matter.
    """
    inside, outside = figure.among(member), figure.among(~member)
    fewest = min(len(np.unique(side.units)) for side in (inside, outside))
    if fewest < 2:
        return None
    if figure.is_share:
        return _fisher(inside, outside) if outside.mean - inside.mean >= _LEAST_SHARE_GAP else 1.0
    if inside.mean <= _LEAST_ERROR_RATIO * outside.mean:
        return 1.0
    # Errors are skewed. Welch's variance is then too low when a small side happens to have no
    # large error, and the pooled variance when it happens to have one. The larger is safe.
    part = inside.weights.sum() / figure.weights.sum()
    welch = mean_variance(*inside.sample) + mean_variance(*outside.sample)
    pooled = mean_variance(*figure.sample) / (part * (1 - part))
    t = (inside.mean - outside.mean) / np.sqrt(max(welch, pooled))
    return float(special.stdtr(fewest - 1, -t))


def _fisher(inside: RowFigure, outside: RowFigure) -> float:
    """Run Fisher's one-sided exact test, with each side cut to its effective sample size."""
    sizes = [round(effective_size(*side.sample)) for side in (inside, outside)]
    hits = [round(side.mean * size) for side, size in zip((inside, outside), sizes, strict=True)]
    # The hypergeometric tail is summed here, since importing scipy.stats would slow every command.
    total = sum(hits)
    inner = np.arange(max(total - sizes[1], 0), min(total, sizes[0]) + 1)
    cells = np.array([inner, sizes[0] - inner, total - inner, sizes[1] - total + inner])
    chances = special.softmax(-special.gammaln(cells + 1).sum(axis=0))
    return float(chances[inner <= hits[0]].sum())


class Reasons(NamedTuple):
    """The main reason for ``outcome`` in each of some held-out ``rows``, or None if it has none.

    An ``outcome`` of None stands for each row's own decision.
    """

    outcome: Any
    rows: Index
    names: list[str | None]


@dataclass(frozen=True)
class HeldOutPredictions:
    """Predictions for rows that their model did not see. Every array has an entry for each row.

    ``positions`` places the rows in the columns of ``by``. ``decisions`` are class indices, and
    None for a regression. ``full_decisions`` are the decisions from all features. They are also
    None if the ``codes`` are a model's outputs. ``amounts`` maps a key of the report, such as
    ``mean_cost``, to the value of each row.
    """

    target: Target
    positions: Index
    codes: Array
    weights: Array
    units: Index
    estimates: Array
    decisions: Index | None
    full_decisions: Index | None
    amounts: Mapping[str, Array] = field(default_factory=dict)
    reasons: Reasons | None = None


class Shortfall(NamedTuple):
    """A subgroup's figure that is clearly worse than that of the ``others``."""

    column: str
    group: str
    figure: str
    value: float
    others: float
    rows: int
    p_value: float


@dataclass(frozen=True)
class SubgroupReport:
    """The figures of all rows and of each subgroup, whose keys docs/subgroups.md lists.

    ``worse`` has the largest gap first. Its p-values allow for the number of ``comparisons``.
    """

    overall: dict[str, Any]
    groups: list[dict[str, Any]]
    worse: list[Shortfall]
    comparisons: int
    reasons_for: Any


def measure_subgroups(
    held: HeldOutPredictions, by: Sequence[Division], seed: int
) -> SubgroupReport:
    """Give each subgroup's figures, and find those that are clearly worse than the other rows'."""
    figures, members = _row_figures(held), _members(held, by)
    worse, comparisons = find_shortfalls(held, by)

    def described(member: NDArray[np.bool_]) -> dict[str, Any]:
        found: dict[str, Any] = {"rows": int(member.sum())}
        found["score"], found["score_interval"] = _score(held, member, seed)
        for name, figure in figures.items():
            within = figure.among(member)
            found |= {name: within.mean, f"{name}_interval": within.interval}
        return found | ({} if held.reasons is None else _commonest(held, held.reasons, member))

    groups = [{"column": c, "group": g} | described(member) for c, g, member in members]
    for name in figures.keys() & _DECISION_RATES:
        for _, siblings in groupby(groups, itemgetter("column")):
            _add_ratios(list(siblings), name)
    return SubgroupReport(
        overall=described(np.ones(len(held.codes), dtype=bool)),
        groups=groups,
        worse=worse,
        comparisons=comparisons,
        reasons_for=None if held.reasons is None else held.reasons.outcome,
    )


def _add_ratios(groups: list[dict[str, Any]], name: str) -> None:
    """Divide each subgroup's rate by the highest of a subgroup that is not tiny."""
    least = min(_ROWS_OF_A_REFERENCE, max(group["rows"] for group in groups))
    top = max((group for group in groups if group["rows"] >= least), key=itemgetter(name))
    for group in groups:
        rates = [(each[name], *each[f"{name}_interval"]) for each in (group, top)]
        ratio = group[name] / top[name] if top[name] else np.nan
        interval = (np.nan, np.nan) if group is top else ratio_interval(*rates)
        group |= {f"{name}_ratio": ratio, f"{name}_ratio_interval": interval}


def find_shortfalls(
    held: HeldOutPredictions, by: Sequence[Division]
) -> tuple[list[Shortfall], int]:
    """List the figures that are clearly worse by Bonferroni's rule, and count the comparisons.

    AUROC and R² are not compared. They fall within any subgroup whose rows are alike, however
    good the predictions are.
    """
    figures = _row_figures(held)
    # If the target is a model's output, the rates equal the agreements, so test only those.
    judged = ("mean_error", *_AGREEMENTS, *(() if held.full_decisions is None else _RATES))
    tests = [
        (column, group, name, member, chance)
        for column, group, member in _members(held, by)
        for name in judged
        if name in figures and (chance := p_value_of_shortfall(figures[name], member)) is not None
    ]
    worse = []
    for column, group, name, member, chance in tests:
        if (adjusted := chance * len(tests)) <= FALSE_ALARM_RATE:
            inside, outside = figures[name].among(member), figures[name].among(~member)
            found = inside.mean, outside.mean, len(inside.rows)
            worse.append(Shortfall(column, group, name, *found, adjusted))
    return sorted(worse, key=lambda each: -abs(each.value - each.others)), len(tests)


def _members(
    held: HeldOutPredictions, by: Sequence[Division]
) -> list[tuple[str, str, NDArray[np.bool_]]]:
    """List each subgroup's column and name, with a mask of its rows."""
    divided = [(each.name, *each.subgroups(held.positions)) for each in by]
    return [
        (column, name, index == k)
        for column, names, index in divided
        for k, name in enumerate(names)
    ]


def _row_figures(held: HeldOutPredictions) -> dict[str, RowFigure]:
    everywhere = np.arange(len(held.codes))

    def figure(values: NDArray[Any]) -> RowFigure:
        return RowFigure(everywhere, values, held.weights, held.units)

    amounts = {name: figure(values) for name, values in held.amounts.items()}
    positive, decisions = held.target.positive, held.decisions
    if held.target.task in ("survival", "several"):  # They have no error of one row.
        return amounts
    if decisions is None:
        return {"mean_error": figure(abs(held.estimates - held.codes))} | amounts

    def rates(truth: NDArray[Any]) -> list[RowFigure]:
        return [
            figure(decisions == truth),
            figure(decisions == positive).among(truth == positive),
            figure(decisions != positive).among(truth != positive),
        ]

    model = held.codes if held.full_decisions is None else held.full_decisions
    pairs = zip(_RATES + _AGREEMENTS, rates(held.codes) + rates(model), strict=True)
    # Where a model is explained, its decisions are those that people get.
    given = (held.codes if held.full_decisions is None else decisions) == positive
    return dict(pairs) | amounts | {"positive_rate": figure(given), "negative_rate": figure(~given)}


def _score(
    held: HeldOutPredictions, member: NDArray[np.bool_], seed: int
) -> tuple[float, Interval]:
    """Return the usual score within a subgroup, and its interval."""
    codes, weights, units = held.codes[member], held.weights[member], held.units[member]
    measure = measure_of(held.target).scorer(held.estimates[member], codes)
    if len(np.unique(units)) < _LEAST_UNITS or np.isnan(score := measure(weights)):
        return np.nan, (np.nan, np.nan)
    ((low, high),) = bootstrap_intervals(lambda times: [measure(times * weights)], units, seed)
    if held.target.task == "classification":
        commonest = codes == np.bincount(codes.astype(np.intp) + 1).argmax() - 1
        m, n = (len(np.unique(units[side])) for side in (commonest, ~commonest))
        if min(m, n) < _FEW_IN_A_CLASS or high == 1:
            # An AUROC of m against n rows varies about as a share of 3mn / (m + n) rows does.
            wider = wilson_interval(score, 3 * m * n / (m + n))
            low, high = min(low, wider[0]), max(high, wider[1])
    return score, (low, high)


def _commonest(
    held: HeldOutPredictions, reasons: Reasons, member: NDArray[np.bool_]
) -> dict[str, Any]:
    """Find the commonest main reasons, each with its share of the rows that were given reasons."""
    inside = member[reasons.rows]
    rows, names = reasons.rows[inside], np.array(reasons.names, dtype=object)[inside]
    weights, units = held.weights[rows], held.units[rows]
    totals: dict[str, float] = {}
    for name, weight in zip(names, weights, strict=True):
        if name is not None:
            totals[name] = totals.get(name, 0) + weight
    found = []
    for name in sorted(totals, key=lambda name: (-totals[name], name))[:_MOST_REASONS]:
        share = RowFigure(rows, names == name, weights, units)
        found.append({"feature": name, "share": share.mean, "interval": share.interval})
    return {"reasons": found, "reasons_rows": len(rows)}
