"""Judge a selector by repeating its whole choice without the rows that are scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.boosting.fitting import Boosted
from suffice.data.splits import Split, draw_seed
from suffice.labelled.by import ByColumn
from suffice.labelled.dataset import Dataset
from suffice.labelled.decisions import DecisionReport
from suffice.labelled.held_out import Fold, HeldOut, cross_predict, held_out_splits
from suffice.labelled.rows import Examples
from suffice.labelled.scores import scorer
from suffice.labelled.subgroups import (
    SubgroupReport,
)
from suffice.supervised.predictor import fit_boosters, mean_prediction
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.search.subsets import SubsetFinder
from suffice.supervised.selector import SupervisedSelector
from suffice.support.arrays import Array
from suffice.support.intervals import Interval
from suffice.support.progress import track

_CURVE_POINTS = 10
_COMPARED = {"chosen": "chosen", "all": "full", "top_gain": "top_gain", "random": "random"}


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


@dataclass(frozen=True)
class _Repeat(Fold):
    selector: SupervisedSelector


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
    data, seed = Dataset.of(given, selector), draw_seed(selector.random_state)
    limits = selector._limits(data)
    whole, splits = held_out_splits(data, test and data.read_test(test), seed)
    final = selector if fitted else clone(selector)._fit_encoded(data)
    size, n_random = len(final.features_), 10 if len(splits) == 1 else 5
    sizes = _smaller_sizes(max(1, final.n_included_), size)

    def choose_again(split: Split) -> _Repeat:
        model = final if test else clone(selector)._fit_encoded(whole.take(split[0]))
        estimates = _estimates(whole, split, (model, final), limits, sizes, n_random, seed)
        return _Repeat(estimates, selector.decision_threshold, model)

    held = cross_predict(whole, splits, choose_again, seed)
    scores, repeats = _scores(held), [fold.selector for fold in held.folds]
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
        scores={name: scores[key] for name, key in _COMPARED.items()},
        curve=curve,
        so_far=so_far,
        chance=held.chance(),
        decisions=held.decisions("chosen", selector.decision_threshold),
        repeated=[] if test else [repeat.features_ for repeat in repeats],
        frequency=_frequency(data, _no_more_than(final, limits), resamples, seed),
        resamples=resamples,
        random_subsets=n_random,
        rows=len(data.rows),
        scored_rows=len(held.rows),
        folds=len(splits),
        protocol=held.protocol,
        weighted=bool(np.ptp(held.rows.weights) > 0),
        subgroups=held.by(by, "chosen") if by else None,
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
    data: Dataset,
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
    train, values = TreeRows.of_dataset(data.take(split[0])), data.rows.values[split[1]]
    model = models[0]
    order, listed = ([data.space.features.owner[c[0]] for c in each.columns_] for each in models)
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
    return {"full": predicted(usable, on_all)} | {k: predicted(s) for k, s in subsets.items()}


def _scores(held: HeldOut[_Repeat]) -> dict[Any, HeldOutScore]:
    rows = held.rows
    draws = [key for key in held.names if isinstance(key, tuple) and key[0] == "random"]

    def mean_of(keys: list[Any]) -> dict[str, float]:
        decided = np.array([held.decided(key) for key in keys])
        if held.data.is_regression:
            return {"mean_error": held.mean(np.abs(decided - rows.codes).mean(axis=0))}
        return {"accuracy": held.mean((decided == rows.codes).mean(axis=0))}

    others = [key for key in held.names if key not in draws]
    scores = {
        key: HeldOutScore(found.score, found.interval, found.lead_interval, **mean_of([key]))
        for key, found in held.scores("chosen", others).items()
    }
    random = [scorer(held.estimates(key), rows.codes)(rows.weights) for key in draws]
    spread = min(random), max(random)
    return scores | {"random": HeldOutScore(float(np.mean(random)), spread, None, **mean_of(draws))}


def _frequency(data: Dataset, limits: Limits, resamples: int, seed: int) -> dict[str, float]:
    """Repeat a quicker search on halves of the rows, and count the features that it takes."""
    rows, counts = TreeRows.of_dataset(data), Counter[int]()
    pairs = (rows.dependence.halves(seed + pair, rows.strata) for pair in range(resamples // 2))
    halves = [half for pair in pairs for half in pair]
    with track("Resampling", len(halves)) as step:
        for draw, half in enumerate(halves):
            counts.update(
                SubsetFinder(rows.take(half), limits, seed + draw, quick=True).best(limits)
            )
            step(1)
    return {data.space.features.names[j]: count / len(halves) for j, count in counts.most_common()}
