"""Judge a selector by repeating its whole choice without the rows that are scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.boosting.fitting import Boosted
from suffice.data.splits import Split, draw_seed
from suffice.supervised.decisions import DecisionReport
from suffice.supervised.held_out import chance_score, score_held_out
from suffice.supervised.labelled import Examples
from suffice.supervised.predictor import fit_boosters, mean_prediction
from suffice.supervised.scores import decide, scorer
from suffice.supervised.search.problem import Limits
from suffice.supervised.search.subsets import SubsetFinder
from suffice.supervised.selector import SupervisedSelector
from suffice.supervised.subgroups.figures import (
    HeldOutPredictions,
    SubgroupReport,
    measure_subgroups,
)
from suffice.supervised.subgroups.grouping import ByColumn
from suffice.supervised.table_data import TableData, read_limits
from suffice.support.arrays import Array
from suffice.support.errors import InputError, silenced
from suffice.support.intervals import Interval
from suffice.support.progress import listening, track

_CURVE_POINTS = 10


@dataclass(frozen=True)
class HeldOutScore:
    """AUROC or R², and the interval of the chosen features' lead over it, paired by row.

    Classes also have an ``accuracy``, and numbers a ``mean_error``, which is the mean absolute one.
    For random subsets, ``score`` is their mean, ``interval`` their range, and there is no lead.
    """

    score: float
    interval: Interval
    lead_interval: Interval | None
    accuracy: float | None = None
    mean_error: float | None = None


@dataclass(frozen=True)
class SubsetAssessment:
    """Held-out figures for a fitted ``selector``.

    ``scores`` has those of the "chosen" features and their rivals: "all", "top_gain" and "random".
    ``curve`` has them by size. Both are the method's, unless there were test rows. ``so_far`` has
    the score of the selector's own first features, by their number. ``chance`` is that of a guess.
    ``repeated`` lists the features of each repeat of the choice, and
    ``frequency`` gives the share of ``resamples`` half-samples that chose each feature.
    """

    selector: SupervisedSelector
    scores: dict[str, HeldOutScore]
    curve: dict[int, HeldOutScore]
    so_far: dict[int, float]
    chance: float
    decisions: DecisionReport | None
    repeated: list[list[Any]]
    frequency: dict[str, float]
    resamples: int
    random_subsets: int
    rows: int
    scored_rows: int
    folds: int
    protocol: str
    weighted: bool
    subgroups: SubgroupReport | None


def assess_subset(
    selector: SupervisedSelector,
    given: Examples,
    test: Examples | None = None,
    resamples: int = 10,
    fitted: bool = False,
    by: Sequence[ByColumn] = (),
) -> SubsetAssessment:
    """Score the choice on ``test``, on a fifth of the rows, or by folds if there are few.

    Unless the selector is ``fitted``, a clone of it is fitted on all of the ``given`` rows.
    """
    params, seed = selector.get_params(), draw_seed(selector.random_state)
    data = whole = TableData.of(given, params)
    limits = read_limits(data, params)
    if test is None:
        splits = data.evaluation_splits(seed, few_rows=1000, n_folds=4, share=0.2)
    else:
        try:
            new = TableData.of(test, params, data)
        except InputError as error:
            raise InputError(f"In the test rows: {error}") from None
        whole, split = data.with_test(new)
        splits = [split]
    final = selector if fitted else clone(selector).fit_encoded(data)
    size, n_random = len(final.features_), 10 if len(splits) == 1 else 5
    sizes = _smaller_sizes(max(1, final.n_included_), size)
    repeats, parts = [], []
    with track("Scoring on held-out rows", len(splits)) as step, listening(None), silenced():
        for split in splits:
            repeats.append(final if test else clone(selector).fit_encoded(whole.take(split[0])))
            parts.append(
                _estimates(whole, split, (repeats[-1], final), limits, sizes, n_random, seed)
            )
            step(1)
    scored = np.concatenate([held for _, held in splits])
    estimates = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    units = whole.units(scored)
    rows, threshold = whole.rows[scored], selector.decision_threshold
    scores = _scores(whole, splits, estimates, threshold, seed)
    decisions, decided = None, {}
    if not data.is_regression:
        decisions = DecisionReport.of(data.target, estimates["chosen"], rows, threshold, units)
        for name in "chosen", "all":
            decided[name] = decide(estimates[name], data.target.positive, threshold)
    held = HeldOutPredictions(
        target=data.target,
        positions=whole.kept[scored] - (data.n_given if test else 0),
        codes=rows.codes,
        weights=rows.weights,
        units=units,
        estimates=estimates["chosen"],
        decisions=decided.get("chosen"),
        full_decisions=decided.get("all"),
    )
    curve = {each: scores[each] for each in sizes} | {size: scores["chosen"]}
    # The held-out rows helped to choose the listed features. If that lifts them above the method's
    # own interval, they get a figure only as far as the repeats chose them too.
    is_fair = scores["listed", size].score <= scores["chosen"].interval[1]
    so_far = {
        each: scores["listed", each].score
        for each in curve
        if is_fair or all({*r.features_[:each]} == {*final.features_[:each]} for r in repeats)
    }
    return SubsetAssessment(
        selector=final,
        scores={name: scores[name] for name in ("chosen", "all", "top_gain", "random")},
        curve=curve,
        so_far=so_far,
        chance=chance_score(whole, splits),
        decisions=decisions,
        repeated=[] if test else [repeat.features_ for repeat in repeats],
        frequency=_frequency(data, _no_more_than(final, limits), resamples, seed),
        resamples=resamples,
        random_subsets=n_random,
        rows=len(data.rows),
        scored_rows=len(scored),
        folds=len(splits),
        protocol=f"{len(scored):,} test rows"
        if test
        else data.dependence.describe([held for _, held in splits]),
        weighted=bool(np.ptp(rows.weights) > 0),
        subgroups=measure_subgroups(held, by, seed) if by else None,
    )


def _no_more_than(model: SupervisedSelector, limits: Limits) -> Limits:
    """Allow as many features as a model chose, and no higher cost if it tried to save any."""
    costs = model.costs_[model.n_included_ :]
    unlimited = limits.size is None and limits.budget is None
    return replace(limits, size=len(costs), budget=costs.sum() if unlimited else limits.budget)


def _smaller_sizes(least: int, size: int) -> list[int]:
    """Choose the sizes below ``size`` at which the curve is measured."""
    if size - least < _CURVE_POINTS:
        return list(range(least, size))
    return sorted({round(each) for each in np.geomspace(least, size, _CURVE_POINTS)[:-1]})


def _estimates(
    data: TableData,
    split: Split,
    models: tuple[SupervisedSelector, SupervisedSelector],
    limits: Limits,
    sizes: list[int],
    n_random: int,
    seed: int,
) -> dict[Any, Array]:
    """Predict the held-out rows from a model's features, its first few, and its rivals.

    ``models`` are the one that was fitted on this split, and the one whose features are listed.
    The keys are the rivals' names, the sizes, ("listed", size) and ("random", draw).
    """
    train, values = data.take(split[0]).arrays, data.rows.values[split[1]]
    model = models[0]
    order, listed = ([data.features.owner[c[0]] for c in each.columns_] for each in models)
    included, rng = order[: model.n_included_], np.random.default_rng(seed)
    limits = _no_more_than(model, limits)
    known = {frozenset(order): mean_prediction(model.forests_, values[:, train.columns(order)])}

    def predicted(features: list[int], fits: list[Boosted] | None = None) -> Array:
        if (key := frozenset(features)) not in known:
            fits = fits or fit_boosters(train, features, seed)
            known[key] = mean_prediction(fits, values[:, train.columns(features)])
        return known[key]

    usable = np.flatnonzero(limits.included | limits.open).tolist()
    on_all = fit_boosters(train, usable, seed)
    gains = train.by_feature(usable, np.sum([fit.gains() for fit in on_all], axis=0))
    subsets: dict[Any, list[int]] = {"chosen": order} | {size: order[:size] for size in sizes}
    subsets |= {("listed", size): listed[:size] for size in [*sizes, len(listed)]}
    subsets["top_gain"] = included + limits.best_by(gains)
    for draw in range(n_random):
        subsets["random", draw] = included + limits.fill(rng.permutation(len(gains)))
    return {"all": predicted(usable, on_all)} | {k: predicted(s) for k, s in subsets.items()}


def _scores(
    data: TableData,
    splits: list[Split],
    estimates: dict[Any, Array],
    threshold: float | None,
    seed: int,
) -> dict[Any, HeldOutScore]:
    rows = data.rows[np.concatenate([held for _, held in splits])]
    draws = [key for key in estimates if isinstance(key, tuple) and key[0] == "random"]

    def mean_of(keys: list[Any]) -> dict[str, float]:
        predictions = np.array([estimates[key] for key in keys])
        if data.is_regression:
            name, of_rows = "mean_error", np.abs(predictions - rows.codes)
        else:
            decided = decide(predictions, data.target.positive, threshold)
            name, of_rows = "accuracy", decided == rows.codes
        return {name: float(np.average(of_rows.mean(axis=0), weights=rows.weights))}

    others = {key: values for key, values in estimates.items() if key not in draws}
    scores = {
        key: HeldOutScore(found.score, found.interval, found.lead_interval, **mean_of([key]))
        for key, found in score_held_out(data, splits, others, "chosen", seed).items()
    }
    random = [scorer(estimates[key], rows.codes)(rows.weights) for key in draws]
    spread = min(random), max(random)
    return scores | {"random": HeldOutScore(float(np.mean(random)), spread, None, **mean_of(draws))}


def _frequency(data: TableData, limits: Limits, resamples: int, seed: int) -> dict[str, float]:
    """Repeat a quicker search on halves of the rows, and count the features that it takes."""
    rows, counts = data.arrays, Counter[int]()
    pairs = (rows.dependence.halves(seed + pair, rows.strata) for pair in range(resamples // 2))
    halves = [half for pair in pairs for half in pair]
    with track("Resampling", len(halves)) as step:
        for draw, half in enumerate(halves):
            counts.update(
                SubsetFinder(rows.take(half), limits, seed + draw, quick=True).best(limits)
            )
            step(1)
    return {data.features.names[j]: count / len(halves) for j, count in counts.most_common()}
