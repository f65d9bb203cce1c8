"""Explainers whose selector sees the whole row, and chooses all its features in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.errors import InputError, TrainingError
from suffice.explanation.explainer import Choice, Explainer
from suffice.explanation.predictor import Predictor, Problem, fit_predictor, outputs
from suffice.explanation.selector_training import Loss, Players, fit_players
from suffice.explanation.settings import check_number
from suffice.explanation.spaces.space import Masks
from suffice.explanation.subsets import smallest_close_budget


@dataclass(kw_only=True, repr=False, eq=False)
class OnePassExplainer(Explainer):
    """Trains a selector on ``_loss``, and shows the features whose logits pass a threshold."""

    penalty: float | None = None

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _pretrains(self) -> bool:
        """Whether the predictor is trained first, on random masks, and then frozen."""
        return False

    def _players(
        self, problem: Problem, rng: np.random.Generator, frozen: Predictor | None
    ) -> Players:
        predictor = frozen or Predictor.random(rng, problem)
        return Players(problem.space.scorer(rng, predictor.network), None if frozen else predictor)

    def _train(self, problem: Problem, rng: np.random.Generator) -> Predictor:
        if self.penalty is not None:
            check_number("penalty", self.penalty, 0, closed=True)
            if self.budget is not None:
                raise InputError("Give budget or penalty, not both: a budget finds the penalty.")
        self.terms_ = self._read_terms(problem)
        frozen = fit_predictor(problem, rng) if self._pretrains() else None
        self.budget_ = self.budget
        if self.budget is None and self.penalty is None:
            self.budget_ = smallest_close_budget(
                problem, frozen or fit_predictor(problem, rng), self.terms_
            )
        players, self.penalty_ = fit_players(
            problem,
            self._players(problem, rng, frozen),
            self._loss(),
            self.terms_,
            rng,
            budget=self.budget_,
            penalty=self.penalty,
            frozen=frozen,
        )
        self.selector_ = players.selector
        # A selector is surer of the rows that it was trained on, so others set the threshold.
        rows = (problem.validation if len(problem.validation) >= 500 else problem.train)[:8192]
        logits = self._logits(rows.values, rows.available)
        self.threshold_ = (
            0.0 if self.budget_ is None else threshold_for(logits, self.terms_.costs, self.budget_)
        )
        if not self._chosen(logits).any():
            remedy = (
                "Lower the penalty, or give a budget."
                if self.budget_ is None
                else "Raise the budget."
            )
            raise TrainingError(f"The selector selects no feature for any row. {remedy}")
        predictor = frozen or players.predictor
        assert predictor is not None
        return predictor

    def _logits(self, values: NDArray[Any], available: Masks) -> NDArray[np.float64]:
        allowed = self.terms_.allowed(available)
        raw = outputs(self.selector_, values, self.terms_.start(available) | allowed)
        logits = np.where(allowed, raw.astype(np.float64), -np.inf)
        if (self.budget_ or 0) >= self.terms_.costs[self.terms_.open].max():
            # No row is left with nothing, when the budget affords any one feature.
            logits[np.arange(len(logits)), logits.argmax(axis=1)] += 1e6
        return logits

    def _chosen(self, logits: NDArray[np.float64]) -> Masks:
        return logits > self.threshold_

    def _choose(self, values: NDArray[Any]) -> Choice:
        """There is no order of reveals, so features are listed by the selector's confidence."""
        available = self.space_.available(values)
        logits = self._logits(values, available)
        chosen = self._chosen(logits)
        order = np.argsort(-logits, axis=1, kind="stable")[:, : chosen.sum(axis=1).max()]
        order = np.where(np.take_along_axis(chosen, order, axis=1), order, -1)
        return Choice(
            chosen | self.terms_.start(available), order, np.full(len(values), "selected")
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
