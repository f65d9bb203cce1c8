"""Held-out figures with their intervals, for selectors, explainers and audits alike."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.data.splits import Split, within
from suffice.labelled.by import Division
from suffice.labelled.dataset import Dataset
from suffice.labelled.decisions import DecisionReport
from suffice.labelled.rows import Rows
from suffice.labelled.scores import AUROC, CONCORDANCE, Measure, measure_of
from suffice.labelled.subgroups import (
    HeldOutPredictions,
    Reasons,
    SubgroupReport,
    measure_subgroups,
)
from suffice.labelled.survival import had_event
from suffice.support.arrays import Array, Index
from suffice.support.errors import silenced
from suffice.support.intervals import Interval, auroc_interval, bootstrap_intervals, stretched
from suffice.support.progress import listening, track
from suffice.support.threads import side_by_side

# Folds share training rows, so their scores vary more than resampling the scored rows shows.
_FOLD_WIDENING = 1.2


@dataclass(frozen=True)
class Fold:
    """The estimates for one split's held-out rows, by name, and the cut-off that decides them."""

    estimates: dict[Any, Array]
    threshold: float | None


class Scored(NamedTuple):
    """A score, its interval, and that of the lead over it, paired by row."""

    score: float
    interval: Interval
    lead_interval: Interval


_Fold = TypeVar("_Fold", bound=Fold)


@dataclass(frozen=True)
class HeldOut(Generic[_Fold]):
    """One fold for each split of ``data``. Every figure pools their held-out rows, in order."""

    data: Dataset
    splits: Sequence[Split]
    folds: Sequence[_Fold]
    seed: int
    own_measure: Measure | None = None

    @property
    def measure(self) -> Measure:
        """The user's measure, or else the usual one for the target."""
        return self.own_measure or measure_of(self.data.target)

    @cached_property
    def scored(self) -> Index:
        """The positions of the held-out rows in the data set."""
        return np.concatenate([held for _, held in self.splits])

    @cached_property
    def rows(self) -> Rows:
        """The held-out rows."""
        return self.data.rows[self.scored]

    @cached_property
    def units(self) -> Index:
        """For each of them, the unit that an interval may take to be independent."""
        return self.data.units(self.scored)

    @property
    def positions(self) -> Index:
        """Their positions in the caller's X, or in the test rows."""
        return self.data.kept[self.scored] - self.data.first_test_row

    @property
    def protocol(self) -> str:
        """In words, which rows they are."""
        if self.data.first_test_row:
            return f"{len(self.scored):,} test rows"
        return self.data.dependence.describe([held for _, held in self.splits])

    @property
    def names(self) -> list[Any]:
        """The names of the estimates that every fold has."""
        return [n for n in self.folds[0].estimates if all(n in f.estimates for f in self.folds)]

    def pooled(self, of_fold: Callable[[_Fold], NDArray[Any]]) -> NDArray[Any]:
        """Join an entry for each row over the folds."""
        return np.concatenate([of_fold(fold) for fold in self.folds])

    def mean(self, values: NDArray[Any]) -> float:
        """Average a value for each row by the rows' weights."""
        return float(np.average(values, weights=self.rows.weights))

    def estimates(self, name: Hashable) -> Array:
        """Return class probabilities, or a regression's means."""
        return self.pooled(lambda fold: fold.estimates[name])

    def decided(self, name: Hashable) -> NDArray[Any]:
        """Return class indices at each fold's own cut-off, or a regression's means."""
        return self.pooled(lambda f: self.data.outcome.decisions(f.estimates[name], f.threshold))

    def scores(self, leader: Hashable, names: Sequence[Any] | None = None) -> dict[Any, Scored]:
        """Score these estimates or all, with the lead that the ``leader`` has over each."""
        names, codes, weights = names or self.names, self.rows.codes, self.rows.weights
        measure, first = self.measure, names.index(leader)
        scorers = [measure.scorer(self.estimates(name), codes) for name in names]

        def figures(times_drawn: Array) -> list[float]:
            found = [score(times_drawn * weights) for score in scorers]
            return [*found, *(found[first] - each for each in found)]

        sizes = [] if self.data.is_regression else _class_sizes(codes, weights)
        cases = sum(min(pair) for pair in sizes) or np.inf
        if measure is CONCORDANCE:
            cases = had_event(codes).sum()
        values = figures(np.ones(len(codes)))
        intervals = bootstrap_intervals(figures, self.units, self.seed, cases, measure.resamples)
        results, factor = {}, _FOLD_WIDENING if len(self.splits) > 1 else 1
        for i, name in enumerate(names):
            score, lead = values[i], values[len(names) + i]
            (low, high), leads = intervals[i], intervals[len(names) + i]
            if measure is AUROC and not np.isnan(score):
                least, most = auroc_interval(score, sizes)
                low, high = min(least, low), max(most, high)
            low, high = stretched((low, high), score, factor)
            ends = max(low, measure.least), min(high, measure.most)
            results[name] = Scored(score, ends, stretched(leads, lead, factor))
        return results

    def margin(self, name: Hashable) -> float | None:
        """Return the error within which nine in ten estimates of a number lie, to two digits."""
        if self.data.target.task != "regression":
            return None
        errors = abs(self.estimates(name) - self.rows.codes)
        most = np.quantile(errors, 0.9, weights=self.rows.weights, method="inverted_cdf")
        return float(f"{most:.2g}")

    def chance(self) -> float:
        """Score a guess: the training rows' mean, whose R² is below 0, or their classes' shares."""
        if self.measure.chance == 0.5:
            return 0.5
        guesses = [np.repeat([self._guess(fit)], len(held), axis=0) for fit, held in self.splits]
        return self.measure.scorer(np.concatenate(guesses), self.rows.codes)(self.rows.weights)

    def _guess(self, fit: Index) -> Any:
        means = [
            np.average(
                each.target.outputs(each.rows.codes, each.rows.weights)
                if each.is_regression
                else each.rows.labels.astype(np.float64),
                0,
                each.rows.weights,
            )
            for each in self.data.take(fit).each_target()
        ]
        return means[0] if len(means) == 1 else np.hstack(means)

    def each_target(self, measures: Sequence[Measure]) -> list["HeldOut[Fold]"]:
        """Narrow the folds to each single target in turn, and to the rows that have it."""
        target, found = self.data.target, []
        for j, (data, measure) in enumerate(zip_longest(self.data.each_target(), measures)):
            known = np.isin(self.data.kept, data.kept)
            folds = [
                Fold({n: target.by_part(e)[j][known[held]] for n, e in f.estimates.items()}, None)
                for f, (_, held) in zip(self.folds, self.splits, strict=True)
            ]
            splits = [within(known, split) for split in self.splits]
            found.append(HeldOut(data, splits, folds, self.seed, measure))
        return found

    def decisions(self, name: Hashable, threshold: float | None) -> DecisionReport | None:
        """Judge the decisions, unless the target is a number. ``threshold`` is the one to state."""
        if self.data.is_regression:
            return None
        estimates, decided = self.estimates(name), self.decided(name)
        return DecisionReport.of(
            self.data.target, estimates, self.rows, threshold, self.units, decided
        )

    def by(
        self,
        columns: Sequence[Division],
        name: Hashable,
        amounts: Mapping[str, Array] | None = None,
        reasons: Reasons | None = None,
    ) -> SubgroupReport:
        """Give each subgroup's figures. The estimates from all features must be named "full"."""
        classifies, of_labels = not self.data.is_regression, self.data.target_source == "labels"
        held = HeldOutPredictions(
            target=self.data.target,
            positions=self.positions,
            codes=self.rows.codes,
            weights=self.rows.weights,
            units=self.units,
            estimates=self.estimates(name),
            decisions=self.decided(name) if classifies else None,
            full_decisions=self.decided("full") if classifies and of_labels else None,
            amounts=amounts or {},
            reasons=reasons,
        )
        return measure_subgroups(held, columns, self.seed)


def held_out_splits(data: Dataset, test: Dataset | None, seed: int) -> tuple[Dataset, list[Split]]:
    """Hold out any ``test`` rows, which join the data set, or a fifth, or each of four folds."""
    if test is None:
        return data, data.evaluation_splits(seed, few_rows=1000, n_folds=4, share=0.2)
    both, split = data.with_test(test)
    return both, [split]


def cross_predict(
    data: Dataset,
    splits: Sequence[Split],
    fit_fold: Callable[[Split], _Fold],
    seed: int,
    done: Sequence[_Fold] = (),
    threads: bool = False,
) -> HeldOut[_Fold]:
    """Make a fold of each split, after those that are ``done``.

    They give no notices, which would repeat those of the model that is kept.
    """
    with track("Scoring on held-out rows", len(splits) - len(done)) as advance, silenced():

        def fit_and_count(split: Split) -> _Fold:
            with listening(None):
                fold = fit_fold(split)
            advance(1)
            return fold

        folds = [*done, *(side_by_side if threads else map)(fit_and_count, splits[len(done) :])]
    return HeldOut(data, splits, folds, seed)


def _class_sizes(codes: Array, weights: Array) -> list[tuple[float, float]]:
    """Give Kish's effective number of rows in and outside each class that has an AUROC."""

    def size(among: Any) -> float:
        return float(weights[among].sum() ** 2 / (weights[among] ** 2).sum())

    present = np.unique(codes)
    classes = present[1:] if len(present) <= 2 else present[present >= 0]
    return [(size(codes == code), size(codes != code)) for code in classes]
