"""The explainer that reveals one feature at a time, and so cannot leak the label."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.explainer import Selection
from suffice.explanation.sequential.fixed_order import Challenge, FixedOrder
from suffice.explanation.sequential.frontier import CurvePoint
from suffice.explanation.sequential.guarantee.fitting import fit_guarantee
from suffice.explanation.sequential.guarantee.statement import Bounds, Guarantee
from suffice.explanation.sequential.model import RevealModel, StopRule
from suffice.explanation.sequential.plan import plan_training
from suffice.explanation.sequential.training import Goal, TrainedModel, train_model
from suffice.explanation.stepwise import NextFeature, StepwiseExplainer
from suffice.labelled.dataset import Dataset
from suffice.labelled.scores import first_close, score
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.support.arguments import Key, Shares, check_count, check_number
from suffice.support.arrays import Index
from suffice.support.errors import InputError, notify

_LEAST_DEPTH, _GUARDING_ROWS = 64, 20_000


@dataclass(kw_only=True, repr=False, eq=False)
class SequentialExplainer(StepwiseExplainer):
    """For each row, reveal features one by one until they suffice to predict it.

    Each choice looks only at the values already revealed. A row's mask is therefore a function
    of what it shows, and cannot carry a code for the label. One fit serves every budget. If
    one order for every row predicts a table better, that is taken.

    Parameters
    ----------
    budget : float, optional
        The mean cost of a row. By default, the smallest whose validation score gives up at
        most 2% of the way from chance to that of all features.
    max_disagreement : float, or mapping of class to float, optional
        In place of a budget: stop each row as early as can be, while at most this share of the
        rows with each of the full model's decisions get another. That is ``model``, or else this
        explainer on all features. A decision with too few rows gets the tightest bound that they
        can certify. A mapping gives decisions their own bounds, and leaves the others free.
    each_decision : bool, default=True
        False makes one ``max_disagreement`` bound all rows together, and no decision apart.
    bound_by : column, optional
        Make the bounds hold within each of its subgroups too. "sex*age" crosses two. The column
        may be ignored or excluded, and new rows do not need it.
    confidence : float, default=0.95
        The chance that this bound holds.
    tolerance : float, optional
        For that bound and a regression: the distance from which an estimate differs.
    max_features : int, optional
        The most features that one row may reveal, beside the included ones. By default there is
        no limit up to 64 features; with more, it is three times what the budget buys, but at
        least a tenth of the rows, kept between 16 and 64. A guarantee has no limit by default.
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
        With "auto", words are classes, and so are whole numbers whose order is no help.
    positive : label, optional
        The class that risks, thresholds and changes refer to. A threshold or a sensitivity needs
        it, unless the labels are a yes and a no.
    horizon : float, optional
        With y = ``(event, time)``: predict whether the event comes by this time. Rows that were
        followed so long are weighted to stand for those that were lost before it.
    decision_threshold : float, optional
        Decide for the positive class when its probability reaches this. By default, a ``model``
        keeps its own cut-off.
    sensitivity : float, optional
        In place of a threshold: the share of the positive class that should be found.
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
        The side of a patch, in pixels. By default there are about seven patches a side, or four
        with an ``encoder``.
    encoder : str, path or function, optional
        For photographs and other large images: the name or folder of a pretrained model, such as
        "facebook/dinov2-small", or a function from patches x height x width x channels to one
        vector a patch. Each patch is encoded alone, so hidden ones cannot show through.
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
        The budget in force, or under a guarantee the mean cost of the calibration rows.
    guarantee_ : Guarantee or None
        What holds of ``predict`` as the explainer is now. It prints as a sentence.
    decision_threshold_ : float or None
        The threshold in force, given or found for ``sensitivity``.
    curve_ : list of CurvePoint
        For a range of budgets, the mean number of features and the score on validation rows.
    full_score_ : float
        The score of all features on those rows: AUROC, or R².
    plan_ : TrainingPlan
        The mechanisms that training used on this data. Print it to see them.
    max_features_ : int
    task_ : str
    classes_ : array of shape (n_classes,)
    features_ : list of str

    Notes
    -----
    **The budget.**

    - The default is the smallest budget that keeps 98% of the gain over chance that all features
      achieve.
    - ``curve_`` is measured on validation rows that also guided the training, so report the
      held-out score instead.
    - Rows with the same shown values stop together. With categorical features, the mean cost can
      therefore fall well short of the budget, or exceed it by 2%.
    - Every row reveals at least one feature, unless you ``include`` some.

    Where the target is close to a weighted sum, as a questionnaire's score is, choosing row by row
    gains nothing. One fixed order with a linear model therefore competes on the validation rows. If
    it wins, every row gets the same features, and ``plan_.fixed_order`` is true. It does not
    compete under a guarantee or prerequisites.

    In a table with hundreds of features and few rows, the explainer chooses from a shortlist and
    says so. It then ignores the other features, also in ``full_score_``.

    **A model.**

    - ``agreement()`` gives a figure for each of the model's decisions, because an average would
      hide a rare one. ``differs`` marks the rows whose features lead to another decision than the
      model's. Do not present those features as the grounds for the model's decision.
    - The features predict the model's output, but the model itself may use other, correlated ones.
    - The model's own ``predict`` is its decision, and ``decision_threshold_`` has the cut-off that
      it implies. A ``decision_threshold`` replaces that, for the model's probabilities too.
    - A function must return one value, or one row of probabilities, for each row. If its single
      value is a probability, pass ``task="classification"``.
    - Wrap a model that has several outputs, or needs its own input type, in a function such as
      ``lambda X: booster.predict(xgboost.DMatrix(X))``.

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
    max_disagreement: Shares | None = None
    each_decision: bool = True
    bound_by: Key | None = None
    confidence: float = 0.95
    tolerance: float | None = None

    @property
    def guarantee_(self) -> Guarantee | None:
        check_is_fitted(self)
        certified = self.certified_
        settings = self.decision_threshold_, self.max_features
        if certified is None or (certified.decision_threshold, certified.max_features) != settings:
            return None
        return certified.lacking_model() if self.model is None else certified

    def with_budget(self, budget: float) -> Self:
        """Return a copy that spends another budget, with no refit. It has no guarantee."""
        other = self._copy_at(budget)
        other.max_disagreement = other.tolerance = other.bound_by = None
        other.stop_rule_ = other.certified_ = None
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
        row, model = self._partly_known(known, unobtainable), self._reveal_model
        values, shown, barred, constraints = row.values, row.shown, row.barred, self.constraints_
        only, choices = np.arange(1), constraints.choices(shown) & ~barred
        gains = model.gains(values)(only, shown, choices)[0]
        step = int((shown & constraints.open).sum())
        due = constraints.included & ~shown[0] & ~barred[0]
        going = due.any() or (
            choices.any()
            and step < model.depth
            and model.rule(values)(step, only, gains.max(keepdims=True), shown)[0]
        )
        stop = None if going else str(model.stops(values, shown, barred)[0])
        bar = self.threshold_ if np.isfinite(self.threshold_) else -self.penalty_
        margins = np.where(
            due, np.inf, (gains.astype(float) - bar) * self.policy_.prices.information
        )
        ranked = [j for j in np.argsort(-margins, kind="stable") if margins[j] > -np.inf]
        ranking = [(self.features_[j], float(margins[j])) for j in ranked]
        return self._advice(ranking, stop, self._estimates_reader(values)(only, shown), row)

    @property
    def _reveal_model(self) -> RevealModel:
        """The fitted parts, with the arguments that take effect without a refit."""
        self._check_band()
        # A guarantee lets a row go on to the last feature, unless the user has set a limit.
        unlimited = self.stop_rule_ is not None and self.max_features is None
        return RevealModel(
            space=self.space_,
            outcome=self.outcome_,
            constraints=self.constraints_,
            predictor=self.predictor_,
            policy=self.policy_,
            depth=int(self.constraints_.open.sum()) if unlimited else self.max_features_,
            must_reveal=self.frontier_.must_reveal,
            penalty=self.penalty_,
            tree_blend=self.tree_blend_,
            fixed_order=self.fixed_order_,
            cutoff=self.decision_threshold_,
            stop_rule=self.stop_rule_,
            least_gain=self.threshold_,
            band=self.band,
        )

    def _choose(self, values: NDArray[Any]) -> Selection:
        paths = (model := self._reveal_model).paths(values)
        return Selection(paths.masks, paths.order, model.stops(values, paths.masks))

    def _referred(self, masks: Masks) -> Masks:
        return self._reveal_model.referred(masks)

    def _reveal_until(self, values: NDArray[Any], wanted: Index) -> Selection:
        model, stopped = self._reveal_model, np.zeros(len(values), dtype=bool)
        usual, decisions_of = model.rule(values), model.decisions(values)

        def carry_on(step: int, rows: Index, gains: NDArray[np.float32], masks: Masks) -> Masks:
            stopped[rows] |= ~usual(step, rows, gains, masks) | (step >= model.depth)
            return ~stopped[rows] | (decisions_of(rows, masks) != wanted[rows])

        paths = model.walk(values, carry_on, int(self.constraints_.open.sum()))
        return Selection(paths.masks, paths.order, model.stops(values, paths.masks))

    def _learn(self, dataset: Dataset, rows: Index | None, seed: int) -> None:
        if isinstance(dataset.space, TextSpace):
            raise InputError(
                "The sequential explainer cannot tell one hidden word from another. "
                "For text, use RealX (--method realx)."
            )
        self.constraints_ = constraints = self._read_constraints(dataset.space)
        self.max_features_ = self._depth(len(dataset.rows))
        self._check_band()
        self.certified_: Guarantee | None = None
        if self.max_disagreement is not None:
            self._learn_with_guarantee(dataset, rows, seed)
            return
        for name in ("tolerance", "bound_by"):
            if getattr(self, name) is not None:
                raise InputError(f"{name} goes with max_disagreement. Give both, or neither.")
        setup = TrainingSetup.of(dataset, dataset.split(seed, rows)).under(constraints)
        depth, rng = self.max_features_, np.random.default_rng(seed)
        plan = plan_training(setup, constraints, depth, guarantee=False)
        self._keep(train_model(setup, constraints, depth, plan, Goal(), rng), setup)
        if plan.fixed_order:
            self._challenge(setup)
        self._spend(self._budget())
        seen = setup.train[:_GUARDING_ROWS]
        for _ in range(2 if self.band else 1):  # A band moves with the threshold.
            if not plan.soft_labels:
                # Training rows overstate the sensitivity, and a few validation rows can do so by
                # chance. The lower of their two thresholds is the safer.
                self._reach_sensitivity(setup.validation, seen)
            else:
                # With soft labels, training rows overstate it so little that a margin covers it.
                self._reach_sensitivity(setup.validation + seen, margin=2)

    def _learn_with_guarantee(self, dataset: Dataset, rows: Index | None, seed: int) -> None:
        for name in ("budget", "band", "sensitivity"):
            if getattr(self, name) is not None:
                raise InputError(f"max_disagreement and {name} do not go together. Give one.")
        asked = self.max_disagreement, self.confidence, self.tolerance, self.decision_threshold_
        bounds = Bounds.of(*asked, dataset.target, self.each_decision)
        bounds = bounds.in_each(dataset.subgroups[0] if dataset.subgroups else ())
        count = int(self.constraints_.open.sum())
        depths = self.max_features_, self.max_features_ if self.max_features else count
        setup, trained, guarantee = fit_guarantee(
            dataset, rows, self.constraints_, bounds, depths, seed
        )
        self.certified_ = replace(guarantee, max_features=self.max_features)
        self.budget_ = guarantee.mean_cost
        self._keep(trained, setup)

    def _keep(self, trained: TrainedModel, setup: TrainingSetup) -> None:
        """Store the fitted parts."""
        model, self.frontier_, self.plan_ = trained
        self.predictor_, self.tree_blend_ = model.predictor, model.tree_blend
        self.policy_, self.penalty_ = model.policy, model.penalty
        self.stop_rule_: StopRule | None = model.stop_rule
        self.fixed_order_: FixedOrder | None = None
        self.threshold_ = model.least_gain
        self._measure_curve(setup)

    def _measure_curve(self, setup: TrainingSetup) -> None:
        """Score all features, and some budgets, on validation rows."""
        constraints, depth = self.constraints_, self.max_features_
        rows = setup.validation.sample(4096)
        everything = constraints.start(rows.available) | constraints.allowed(rows.available)
        self.full_score_ = score(self._estimates_from(rows.values, everything), rows.codes)
        budgets = self.frontier_.budgets(constraints)
        masks = self.frontier_.masks(budgets, self.policy_, constraints, rows, depth)
        self.curve_ = [
            CurvePoint.of(budget, shown, self._estimates_from(rows.values, shown), rows)
            for budget, shown in zip(budgets, masks, strict=True)
        ]

    def _budget(self) -> float:
        """Return the budget that was asked for, or the least that scores close to all features."""
        scores = [point.score for point in self.curve_]
        close = self.curve_[first_close(scores, self.full_score_, self.outcome_.is_regression)]
        return close.budget if self.budget is None else self.budget

    def _challenge(self, setup: TrainingSetup) -> None:
        """Put a fixed order in the policy's place, if that predicts better at this budget."""
        self.penalty_, self.threshold_, _ = self.frontier_.setting(budget := self._budget())
        challenge, depth = Challenge(setup, self.constraints_, budget), self.max_features_
        share = challenge.winning_share(self._from_selected, self._estimates_from, depth)
        self.plan_ = replace(self.plan_, fixed_order=share is not None)
        if share is not None:
            self.fixed_order_, self.policy_, self.frontier_ = challenge.fitted(
                share, self.policy_, depth
            )
            self._measure_curve(setup)

    def _depth(self, n_rows: int) -> int:
        count = int(self.constraints_.open.sum())
        if self.max_features is not None:
            return min(count, check_count("max_features", self.max_features))
        bought = (self.budget or 0) / (self.constraints_.costs[self.constraints_.open].mean() or 1)
        least = _LEAST_DEPTH if count <= _LEAST_DEPTH else np.clip(n_rows // 10, 16, _LEAST_DEPTH)
        return min(count, max(int(least), int(3 * bought)))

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
