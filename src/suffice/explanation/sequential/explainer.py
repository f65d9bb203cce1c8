"""The explainer that reveals one feature at a time, and so cannot leak the label."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from suffice.explanation.evaluator.ceiling import fit_ceiling
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.explainer import Selection
from suffice.explanation.next_feature import NextFeature, partly_known
from suffice.explanation.sequential.frontier import CurvePoint
from suffice.explanation.sequential.training import fit_networks
from suffice.explanation.sequential.walk import (
    GainsOf,
    Rule,
    walk,
)
from suffice.explanation.spaces.space import Masks
from suffice.explanation.spaces.table import TableSpace
from suffice.explanation.spaces.text import TextSpace
from suffice.explanation.stepwise import StepwiseExplainer
from suffice.neural.inference import SUMMED_ROWS
from suffice.supervised.scores import first_close, score
from suffice.support.arrays import Index
from suffice.support.checks import check_count, check_number
from suffice.support.errors import InputError, notify

_LEAST_DEPTH = 64


@dataclass(kw_only=True, repr=False, eq=False)
class SequentialExplainer(StepwiseExplainer):
    """For each row, reveal features one by one until they suffice to predict it.

    Each choice looks only at the values already revealed. A row's mask is therefore a function
    of what it shows, and cannot carry a code for the label. One fit serves every budget.

    Parameters
    ----------
    budget : float, optional
        The mean cost of a row. By default, the smallest whose validation score gives up at
        most 2% of the way from chance to that of all features.
    max_features : int, optional
        The most features that one row may reveal, beside the included ones. By default there is
        no limit up to 64 features; with more, it is 64 or three times what the budget buys.
    band : float, optional
        Keep revealing, beyond the budget, while the probability of the positive class is within
        this distance of ``decision_threshold``, or of 0.5.
    costs : mapping of feature to number, or one number a column, optional
        A feature costs 1 unless this says otherwise.
    include, exclude : feature or list of features, optional
        Features that are always shown, for free, and features that are never shown. With included
        features a row may need no other, and the budget may be 0.
    max_cost : float, optional
        The most that any one row may cost.
    prerequisites : mapping of feature to feature or features, optional
        The features that must be shown before another may be, as in ``{"biopsy": "scan"}``.
    task : {"auto", "classification", "regression"}
        With "auto", words and whole numbers of ten or fewer values are classes.
    positive : label, optional
        The class that risks, thresholds and changes refer to. By default, the last.
    decision_threshold : float, optional
        Decide for the positive class when its probability reaches this.
    model : estimator or function, optional
        A fitted model whose outputs take the place of y. It is called, never refitted.
    feature_groups : mapping of name to columns, or list of lists, optional
        Columns that are shown together, as one feature, and charged once.
    ignore, keep, categorical : column or list of columns, optional
        Columns to leave out, to use though they look like identifiers, and to read as categories.
    missing : mapping of column to value or values, optional
        Values that stand for a gap.
    text : str, optional
        For ``RealX`` and ``EvalX``: the column of sentences whose words are the features. A list
        or series of strings needs no name.
    image_shape : tuple, optional
        (height, width) or (height, width, channels), for images that come as flat rows.
    patch_size : int, optional
        The side of a patch, in pixels. By default there are about seven patches a side.
    network : equinox.Module, optional
        For images: maps one (channels + 1, height, width) array, whose last channel is the
        mask, to an array. A dense layer is added after it.
    effort : float
        Scales the number of training steps.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    budget_ : float
        The budget in force.
    curve_ : list of CurvePoint
        For a range of budgets, the mean number of features and the score on validation rows.
    full_score_ : float
        The score of all features on those rows: AUROC, or R².
    max_features_ : int
    task_ : str
    classes_ : array of shape (n_classes,)
    features_ : list of str

    Examples
    --------
    >>> from suffice.datasets import make_synthetic
    >>> X, y, _, _ = make_synthetic("S1", 1000, random_state=0)
    >>> explainer = SequentialExplainer(budget=4, effort=0.1).fit(X, y)
    >>> round(explainer.with_budget(2).select(X).sum(axis=1).mean())
    2
    """

    max_features: int | None = None
    band: float | None = None

    def with_budget(self, budget: float) -> Self:
        """Return a copy that spends another budget, with no refit."""
        check_is_fitted(self)
        self.constraints_.check_budget(budget)
        other = copy.copy(self)
        other.budget = budget
        other._spend(budget)
        return other

    def next_feature(self, known: Any, unobtainable: Any = None) -> NextFeature:
        """Rank what to find out next about one row of a table, or say that it is enough.

        Parameters
        ----------
        known : mapping of column to value, or a one-row frame
            The values found out so far. None or NaN means recorded as missing, which is an
            answer. A column that is absent has not been asked for yet.
        unobtainable : feature or list of features, optional
            Features that cannot be had. They stay hidden, and are not asked for again.
        """
        check_is_fitted(self)
        values, shown, barred = partly_known(self.space_, known, unobtainable)
        constraints = self.constraints_
        shown &= constraints.included | constraints.open
        only, choices = np.arange(1), constraints.choices(shown) & ~barred
        gains = self._gains(values)(only, shown, choices)[0]
        step = int((shown & constraints.open).sum())
        due = constraints.included & ~shown[0] & ~barred[0]
        going = due.any() or (
            choices.any()
            and step < self.max_features_
            and self._rule(values)(step, only, gains.max(keepdims=True), shown)[0]
        )
        stop = None if going else str(self._stops(values, shown, barred)[0])
        bar = self.threshold_ if np.isfinite(self.threshold_) else -self.penalty_
        margins = np.where(
            due, np.inf, (gains.astype(float) - bar) * self.policy_.prices.information
        )
        ranked = [j for j in np.argsort(-margins, kind="stable") if margins[j] > -np.inf]
        ranking = [(self.features_[j], float(margins[j])) for j in ranked]
        return self._advice(ranking, stop, self._estimates_reader(values)(only, shown), shown[0])

    def reveal_until(self, values: NDArray[Any], wanted: Index) -> Selection:
        usual, read = self._rule(values), self._estimates_reader(values)
        stopped = np.zeros(len(values), dtype=bool)

        def carry_on(step: int, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            stopped[rows] |= ~usual(step, rows, gains, masks) | (step >= self.max_features_)
            decisions = self.outcome_.decisions(read(rows, masks), self.decision_threshold)
            return ~stopped[rows] | (decisions != wanted[rows])

        return self._walk(values, carry_on, int(self.constraints_.open.sum()))

    def _train(self, setup: TrainingSetup, rng: np.random.Generator) -> Predictor:
        if isinstance(setup.space, TextSpace):
            raise InputError(
                "The sequential explainer cannot tell one hidden word from another. "
                "For text, use RealX (--method realx)."
            )
        self.constraints_ = constraints = self._read_constraints(setup.space)
        self.outcome_, setup = setup.outcome, setup.under(constraints)
        self.max_features_ = depth = self._depth()
        self._check_band()
        self.predictor_, self.policy_, self.frontier_ = fit_networks(setup, constraints, depth, rng)
        # From all features a model can be mimicked closely, and trees do that best.
        seed = int(rng.integers(2**31))
        self.ceiling_ = (
            fit_ceiling(setup, self.predictor_, seed) if setup.about == "model" else None
        )
        rows = setup.validation.sample(4096)
        everything = constraints.start(rows.available) | constraints.allowed(rows.available)
        self.full_score_ = score(self.estimates_from(rows.values, everything), rows.codes)
        budgets = self.frontier_.budgets(constraints)
        masks = self.frontier_.masks(budgets, self.policy_, constraints, rows, depth)
        self.curve_ = [
            CurvePoint.of(budget, shown, self.estimates_from(rows.values, shown), rows)
            for budget, shown in zip(budgets, masks, strict=True)
        ]
        scores = [point.score for point in self.curve_]
        close = self.curve_[first_close(scores, self.full_score_, setup.outcome.is_regression)]
        self._spend(close.budget if self.budget is None else self.budget)
        return self.predictor_

    def _depth(self) -> int:
        count = int(self.constraints_.open.sum())
        if self.max_features is not None:
            return min(count, check_count("max_features", self.max_features))
        bought = (self.budget or 0) / (self.constraints_.costs[self.constraints_.open].mean() or 1)
        return min(count, max(_LEAST_DEPTH, int(3 * bought)))

    def _spend(self, budget: float) -> None:
        self.penalty_, self.threshold_, cost = self.frontier_.setting(budget)
        self.budget_ = budget
        if cost < 0.9 * budget and self.threshold_ == -np.inf:
            limit = f"reveal more than {self.max_features_} features (max_features)"
            if self.constraints_.max_cost is not None:
                limit = f"cost more than {self.constraints_.max_cost:g} (max_cost), or {limit}"
            notify(f"Rows spend {cost:.3g} of the budget {budget:g}, because none may {limit}.")

    def _check_band(self) -> None:
        if self.band is not None:
            check_number("band", self.band, zero=True, below=1)
            self._require_classes()

    def _gains(self, values: NDArray[Any]) -> GainsOf:
        if isinstance(self.space_, TableSpace):
            return self.policy_.gains_in_numpy(values, self.penalty_)
        return self.policy_.compiled_gains(values, self.penalty_)

    def _rule(self, values: NDArray[Any]) -> Rule:
        """Say when rows carry on. Like the policy, this reads shown values only."""
        self._check_band()
        read = self._estimates_reader(values) if self.band else None

        def carry_on(step: Any, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            going = self.frontier_.passes(step, gains, self.threshold_)
            if self.band and read:
                risks = read(rows, masks)[:, self.outcome_.target.positive]
                going |= abs(risks - (self.decision_threshold or 0.5)) <= self.band
            return going

        return carry_on

    def _choose(self, values: NDArray[Any]) -> Selection:
        parts = np.split(values, range(SUMMED_ROWS, len(values), SUMMED_ROWS))
        found = [self._walk(part, self._rule(part), self.max_features_) for part in parts]
        return Selection(*map(np.concatenate, zip(*found, strict=True)))

    def _walk(self, values: NDArray[Any], rule: Rule, steps: int) -> Selection:
        start = self.constraints_.start(self.space_.available(values))
        paths = walk(self._gains(values), start, self.constraints_, steps, rule)
        return Selection(paths.masks, paths.order, self._stops(values, paths.masks))

    def _stops(self, values: NDArray[Any], masks: Masks, barred: Any = False) -> NDArray[np.str_]:
        """Say why rows went no further than these masks. ``barred`` features cannot be had."""
        constraints = self.constraints_
        left = replace(constraints, max_cost=None).choices(masks) & np.logical_not(barred)
        steps = (masks & constraints.open).sum(axis=1)
        stops = np.where(steps >= self.max_features_, "max_features", "enough")
        if constraints.max_cost is not None:
            rows = np.arange(len(values))
            gains = self._gains(values)(rows, masks, left).max(axis=1)
            stops[self._rule(values)(steps, rows, gains, masks) & (stops == "enough")] = "max_cost"
        stops[~left.any(axis=1)] = "exhausted"
        return stops
