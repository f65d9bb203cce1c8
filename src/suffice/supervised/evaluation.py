"""Judge a selector by repeating its whole choice without the rows that are scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.data.labels import public_name
from suffice.data.matrices import dense
from suffice.data.splits import Split, draw_seed
from suffice.labelled.by import Division
from suffice.labelled.dataset import Dataset
from suffice.labelled.decisions import DecisionReport
from suffice.labelled.held_out import Fold, HeldOut, cross_predict, held_out_splits
from suffice.labelled.rows import Examples
from suffice.labelled.scores import Measure, mean_measure
from suffice.labelled.scoring import Scorer
from suffice.labelled.subgroups import (
    SubgroupReport,
)
from suffice.labelled.survival import RiskGroups
from suffice.supervised.association import Association, associations
from suffice.supervised.choice import promising, tamed
from suffice.supervised.linear import fit_line
from suffice.supervised.predictor import Mix, Tuning, fit_mix, joined, least_mean, tune_mix
from suffice.supervised.procedures import Rankings
from suffice.supervised.search.problem import Limits, TreeRows
from suffice.supervised.search.subsets import split_gains
from suffice.supervised.selector import Chosen, SupervisedSelector
from suffice.supervised.user_estimator import fit_estimators, given_rows
from suffice.support.arrays import Array
from suffice.support.intervals import Interval
from suffice.support.progress import track

_CURVE_POINTS = 8
_COMPARED = {
    "chosen": "chosen",
    "all": "full",
    "top_gain": "top_gain",
    "linear": "linear",
    "random": "random",
}


@dataclass(frozen=True)
class HeldOutScore:
    """A score, and the interval of the chosen features' lead over it, paired by row.

    Classes also have an ``accuracy``, and numbers a ``mean_error``, which is the mean absolute one.
    For random subsets, ``score`` is their mean, ``interval`` their range, and there is no lead.
    """

    score: float
    interval: Interval
    lead_interval: Interval | None
    accuracy: float | None = None
    mean_error: float | None = None


@dataclass(frozen=True)
class TargetScore:
    """The score of one of several targets, on the held-out ``rows`` that have it."""

    name: str
    metric: str
    rows: int
    score: float
    interval: Interval
    full_score: float


@dataclass(frozen=True)
class SubsetAssessment:
    """Held-out figures for a fitted ``selector``.

    ``scores`` has those of the "chosen" features and their rivals: "all", "top_gain", "linear"
    and "random", all in the ``measure``.
    ``curve`` has them by size. Both are the method's, unless there were test rows. ``so_far`` has
    the score of the selector's own first features, by their number. ``chance`` is that of a guess.
    Nine in ten estimates of a number are within ``margin``.
    ``repeated`` lists the features of each repeat of the choice, and
    ``frequency`` gives the share of ``resamples`` half-samples that chose each feature.
    ``associations`` tests every feature, chosen or not. Several targets have figures ``by_target``,
    and a time to an event has ``risk_groups``.
    """

    selector: SupervisedSelector
    measure: Measure
    scores: dict[str, HeldOutScore]
    curve: dict[int, HeldOutScore]
    so_far: dict[int, float]
    chance: float
    margin: float | None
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
    associations: list[Association]
    by_target: list[TargetScore]
    risk_groups: RiskGroups | None


@dataclass(frozen=True)
class _Repeat(Fold):
    order: list[int]
    procedure: str


def assess_subset(
    selector: SupervisedSelector,
    given: Examples,
    test: Examples | None = None,
    resamples: int = 10,
    fitted: bool = False,
    by: Sequence[Division] = (),
) -> SubsetAssessment:
    """Score the choice on ``test``, on a fifth of the rows, or by folds if there are few.

    Unless the selector is ``fitted``, a clone of it is fitted on all of the ``given`` rows.
    """
    data, seed = selector._dataset(given), draw_seed(selector.random_state)
    limits, names = selector._limits(data), list(map(public_name, data.space.features.names))
    # A measure that does not suit is refused before the search.
    _own_measures(selector, data, None)
    tested = test and data.read_test(test)
    whole, splits = held_out_splits(data, tested, seed)
    final, first = selector, None
    if not fitted:
        with track("Choosing features", None):
            final = clone(selector)._keep(data, first := selector._choose(data))
        first = first if tested else None  # Only test rows are predicted by this very choice.
    listed = [int(data.space.features.owner[columns[0]]) for columns in final.columns_]
    # A user's model may be slow, as are many classes or targets, so they get fewer fits.
    has_estimator, size = selector.estimator is not None, len(listed)
    is_slow = has_estimator or len(data.target.each) > 3
    n_random = 3 if is_slow or len(splits) > 1 or len(data.target.classes) > 25 else 10
    sizes = _spaced(max(1, final.n_included_), size, 4 if is_slow else _CURVE_POINTS)
    beyond = [each for each in getattr(final, "errors_", ()) if each > size]
    beyond = beyond[:: -max(1, len(beyond) // 2)][:3]

    # Each repeat takes as many features as are listed, so that its score is about that many.
    as_many = _no_more_than(listed, limits)

    def choose_again(split: Split) -> _Repeat:
        train = whole.take(split[0])
        chosen = first or selector._choose(train, as_many)
        new = given_rows(whole, split[1]) if has_estimator else None
        fold = _FoldPredictor(selector, train, whole.rows.values[split[1]], new, chosen, seed)
        estimates = fold.estimates(listed, sizes, beyond, n_random)
        return _Repeat(estimates, fold.threshold, chosen.order, chosen.choice.procedure)

    held = cross_predict(whole, splits, choose_again, seed)
    if measures := _own_measures(selector, data, held.folds[0].threshold):
        held = replace(held, own_measure=mean_measure(data.target, measures))
    scores, repeats = _scores(held), [fold.order for fold in held.folds]
    curve = {each: scores[each] for each in sizes} | {size: scores["chosen"]}
    # The held-out rows helped to choose the listed features. If that lifts them above the method's
    # own interval, they get a figure only as far as the repeats chose them too.
    is_fair = scores["listed", size].score <= scores["chosen"].interval[1]
    so_far = {
        each: scores["listed", each].score
        for each in curve
        if is_fair or all({*order[:each]} == {*listed[:each]} for order in repeats)
    }
    curve |= {each: scores[each] for each in sorted(beyond)}
    procedure = getattr(final, "procedure_", held.folds[0].procedure)
    return SubsetAssessment(
        selector=final,
        measure=held.measure,
        scores={name: scores[key] for name, key in _COMPARED.items()},
        curve=curve,
        so_far=so_far,
        chance=held.chance(),
        margin=held.margin("chosen"),
        decisions=held.decisions("chosen", held.folds[0].threshold)
        if final._gives_chances
        else None,
        repeated=[] if test else [[names[j] for j in order] for order in repeats],
        frequency=_frequency(
            selector._rows(data), data.space.features.names, as_many, procedure, resamples, seed
        ),
        resamples=resamples,
        random_subsets=n_random,
        rows=len(data.rows),
        scored_rows=len(held.rows),
        folds=len(splits),
        protocol=held.protocol,
        weighted=bool(np.ptp(held.rows.weights) > 0),
        subgroups=held.by(by, "chosen") if by else None,
        associations=associations(data, seed),
        by_target=_by_target(held, measures) if len(data.target.each) > 1 else [],
        risk_groups=RiskGroups.of(held.estimates("chosen"), held.rows.codes, held.rows.weights)
        if data.target.task == "survival"
        else None,
    )


def _own_measures(selector: SupervisedSelector, data: Dataset, cut: float | None) -> list[Measure]:
    """Return the user's measure for each single target, or none if they gave none."""
    if (scoring := selector.scoring) is None:
        return []
    return [Scorer(scoring, one.target).measure(one.rows, cut) for one in data.each_target()]


def _by_target(held: HeldOut[_Repeat], measures: list[Measure]) -> list[TargetScore]:
    found = []
    for each in held.each_target(measures):
        name, count = each.data.target.column.name, len(each.scored)
        if count > 1:
            chosen, full = each.scores("chosen", ["chosen", "full"]).values()
            found.append(TargetScore(name, each.measure.name, count, *chosen[:2], full.score))
    return found


def _no_more_than(order: list[int], limits: Limits) -> Limits:
    """Allow as many features as were chosen, and no higher cost if the choice tried to save any."""
    costs = limits.costs[order][int(limits.included.sum()) :]
    is_free = limits.size is None and limits.budget is None
    saves = is_free and len(set(limits.costs[limits.open])) > 1
    return replace(limits, size=len(costs), budget=costs.sum() if saves else limits.budget)


def _spaced(least: int, size: int, most: int) -> list[int]:
    """Choose up to ``most`` sizes below ``size``, at which the curve is measured."""
    if size - least < most:
        return list(range(least, size))
    return sorted({round(each) for each in np.geomspace(least, size, most)[:-1]})


class _FoldPredictor:
    """Predicts one split's held-out rows from any features, as the selector would.

    The rows come as encoded ``values``, and for a user's estimator also as they were ``given``.
    """

    def __init__(
        self,
        selector: SupervisedSelector,
        train: Dataset,
        values: Any,
        given: Any,
        chosen: Chosen,
        seed: int,
    ) -> None:
        self._estimator, self._train, self._chosen, self._seed = (
            selector.estimator,
            train,
            chosen,
            seed,
        )
        self._rows, self._values, self._given = TreeRows.of_dataset(train), values, given
        self._singles, self._known = self._rows.each_target(), dict[frozenset[int], Array]()
        self.threshold = selector.decision_threshold

    def estimates(
        self, listed: list[int], sizes: list[int], beyond: list[int], n_random: int
    ) -> dict[Any, Array]:
        """Predict from the chosen features, from other numbers of them, and from their rivals.

        The keys are the rivals' names, the sizes, ("listed", size) and ("random", draw).
        """
        chosen, rng = self._chosen, np.random.default_rng(self._seed)
        (choice, kept, limits), order = chosen, chosen.order
        is_tuned = self._estimator is None and len(self._singles) == 1
        tuning = [choice.tuning()] if is_tuned else self._tuned(order)
        found: dict[Any, Array] = {"chosen": self._predict(order, tuning)}
        ranking = chosen.ranking() if max([0, *sizes, *beyond]) > len(order) else order
        found |= {size: self._predict(ranking[:size], tuning) for size in sizes}
        found |= {("listed", n): self._predict(listed[:n], tuning) for n in [*sizes, len(listed)]}
        usable = kept[(limits.included | limits.open)[kept]].tolist()
        found["full"] = self._predict(usable, of_all := self._tuned(usable))
        found |= {size: self._predict(ranking[:size], of_all) for size in beyond}
        included, limits = order[: int(limits.included.sum())], _no_more_than(order, limits)
        gains = np.full(len(limits.costs), -np.inf)
        gains[usable] = split_gains(self._rows.narrowed(usable), self._seed)
        found["top_gain"] = self._predict(included + limits.best_by(gains), tuning)
        by_lasso = included + limits.fill(kept[j] for j in choice.rankings.ranking("lasso"))
        lines = (Mix([], fit_line(r.narrowed(by_lasso)), 1, least_mean(r)) for r in self._singles)
        found["linear"] = joined([line.predict(self._held(by_lasso)) for line in lines])
        drawn = [included + limits.fill(rng.permutation(len(gains))) for _ in range(n_random)]
        of_random = self._tuned(*drawn)
        return found | {("random", i): self._predict(s, of_random) for i, s in enumerate(drawn)}

    def _tuned(self, *subsets: list[int]) -> list[Tuning | None]:
        """Tune our predictor for each single target."""
        if self._estimator is not None:
            return []
        return [tune_mix(rows, subsets, self._seed) for rows in self._singles]

    def _held(self, features: list[int]) -> Array:
        return dense(self._values[:, self._rows.columns(features)])

    def _predict(self, features: list[int], tunings: list[Tuning | None]) -> Array:
        if (key := frozenset(features)) in self._known:
            return self._known[key]
        if self._estimator is None:
            found = [
                fit_mix(rows.narrowed(features), self._seed, tuning).predict(self._held(features))
                for rows, tuning in zip(self._singles, tunings, strict=True)
            ]
        else:
            fitted = fit_estimators(self._estimator, self._train, features)
            found = [each.outputs(self._given)[0] for each in fitted]
            if not self._known and len(fitted) == 1:
                self.threshold = self.threshold or fitted[0].cutoff(self._given)
        self._known[key] = joined(found)
        return self._known[key]


def _scores(held: HeldOut[_Repeat]) -> dict[Any, HeldOutScore]:
    rows = held.rows
    draws = [key for key in held.names if isinstance(key, tuple) and key[0] == "random"]

    def mean_of(keys: list[Any]) -> dict[str, float]:
        decided = np.array([held.decided(key) for key in keys])
        if held.data.target.task in ("survival", "several"):
            return {}
        if held.data.is_regression:
            return {"mean_error": held.mean(np.abs(decided - rows.codes).mean(axis=0))}
        return {"accuracy": held.mean((decided == rows.codes).mean(axis=0))}

    others = [key for key in held.names if key not in draws]
    scores = {
        key: HeldOutScore(found.score, found.interval, found.lead_interval, **mean_of([key]))
        for key, found in held.scores("chosen", others).items()
    }
    random = [held.measure.scorer(held.estimates(key), rows.codes)(rows.weights) for key in draws]
    spread = min(random), max(random)
    return scores | {"random": HeldOutScore(float(np.mean(random)), spread, None, **mean_of(draws))}


def _frequency(
    rows: TreeRows, names: Sequence[str], limits: Limits, procedure: str, resamples: int, seed: int
) -> dict[str, float]:
    """Repeat the procedure on halves of the rows, and count the features that it takes."""
    rows, counts = tamed(rows), Counter[int]()
    pairs = (rows.dependence.halves(seed + pair, rows.strata) for pair in range(resamples // 2))
    halves = [half for pair in pairs for half in pair]
    with track("Resampling", len(halves)) as step:
        for draw, half in enumerate(halves):
            kept = promising(some := rows.take(half), limits)
            rankings = Rankings(some.narrowed(kept), limits.narrowed(kept), seed + draw)
            counts.update(kept[rankings.subset(procedure)].tolist())
            step(1)
    return {names[j]: count / len(halves) for j, count in counts.most_common()}
