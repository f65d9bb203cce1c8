"""Explainers whose selector sees the whole row, and chooses all its features in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.evaluator.networks import draw_scorer
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.explainer import Explainer, Selection
from suffice.explanation.fixed_subset import smallest_close_budget
from suffice.explanation.one_pass.training import Loss, Networks, train_selector
from suffice.labelled.spaces.space import Masks
from suffice.neural.inference import fitted_outputs
from suffice.support.checks import check_number
from suffice.support.errors import InputError, TrainingError


@dataclass(kw_only=True, repr=False, eq=False)
class OnePassExplainer(Explainer):
    """Trains a selector on ``_loss``, and shows the features whose logits pass a threshold."""

    penalty: float | None = None

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _pretrains(self) -> bool:
        """Whether the predictor is trained first, on random masks, and then frozen."""
        return False

    def _networks(
        self, setup: TrainingSetup, rng: np.random.Generator, frozen: Predictor | None
    ) -> Networks:
        predictor = frozen or Predictor.random(rng, setup)
        return Networks(draw_scorer(setup, rng, predictor.network), None if frozen else predictor)

    def _train(self, setup: TrainingSetup, rng: np.random.Generator) -> Predictor:
        if self.penalty is not None:
            check_number("penalty", self.penalty, zero=True)
            if self.budget is not None:
                raise InputError("Give budget or penalty, not both: a budget finds the penalty.")
        self.constraints_ = self._read_constraints(setup.space)
        if self.budget == 0:
            raise InputError("A budget of 0 needs a sequential explainer or a flow chart.")
        setup = setup.under(self.constraints_)
        frozen = fit_predictor(setup, rng) if self._pretrains() else None
        self.budget_ = self.budget
        if self.budget is None and self.penalty is None:
            self.budget_ = smallest_close_budget(
                setup, frozen or fit_predictor(setup, rng), self.constraints_
            )
        networks, self.penalty_ = train_selector(
            setup,
            self._networks(setup, rng, frozen),
            self._loss(),
            self.constraints_,
            rng,
            budget=self.budget_,
            penalty=self.penalty,
            frozen=frozen,
        )
        self.selector_ = networks.selector
        # A selector is surer of the rows that it was trained on, so others set the threshold.
        rows = (setup.validation if len(setup.validation) >= 500 else setup.train).sample(8192)
        logits = self._logits(rows.values, rows.available)
        self.threshold_ = (
            0.0
            if self.budget_ is None
            else threshold_for(logits, self.constraints_.costs, self.budget_)
        )
        if not self._chosen(logits).any():
            remedy = "Raise the budget." if self.budget_ else "Lower the penalty, or give a budget."
            raise TrainingError(f"The selector selects no feature for any row. {remedy}")
        predictor = frozen or networks.predictor
        assert predictor is not None
        return predictor

    def _logits(self, values: NDArray[Any], available: Masks) -> NDArray[np.float64]:
        allowed = self.constraints_.allowed(available)
        raw = fitted_outputs(self.selector_, values, self.constraints_.start(available) | allowed)
        logits = np.where(allowed, raw.astype(np.float64), -np.inf)
        if (self.budget_ or 0) >= self.constraints_.costs[self.constraints_.open].max():
            # No row is left with nothing, when the budget affords any one feature.
            logits[np.arange(len(logits)), logits.argmax(axis=1)] += 1e6
        return logits

    def _chosen(self, logits: NDArray[np.float64]) -> Masks:
        return logits > self.threshold_

    def _choose(self, values: NDArray[Any]) -> Selection:
        """There is no order of reveals, so features are listed by the selector's confidence."""
        available = self.space_.available(values)
        logits = self._logits(values, available)
        chosen = self._chosen(logits)
        order = np.argsort(-logits, axis=1, kind="stable")[:, : chosen.sum(axis=1).max()]
        order = np.where(np.take_along_axis(chosen, order, axis=1), order, -1)
        return Selection(
            chosen | self.constraints_.start(available), order, np.full(len(values), "selected")
        )


def threshold_for(logits: NDArray[np.float64], costs: NDArray[np.float64], budget: float) -> float:
    """Find the lowest threshold on the logits at which the mean cost stays within the budget."""
    rows, features = np.nonzero(np.isfinite(logits))
    order = np.argsort(-logits[rows, features])
    ranked = logits[rows, features][order]
    over = np.flatnonzero(np.cumsum(costs[features][order]) > budget * len(logits) * (1 + 1e-9))
    if len(over) == 0:
        return -np.inf
    barred = ranked[over[0]]
    return float((barred + ranked[ranked > barred].min(initial=barred + 1)) / 2)
