"""Explainers whose selector sees the whole row and chooses in one pass, and their training."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.networks import draw_scorer
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor, in_steps, random_masks
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.explainer import Explainer, Selection
from suffice.explanation.fixed_subset import smallest_close_budget
from suffice.explanation.one_pass.rebar import draw_noise
from suffice.labelled.spaces.space import Masks
from suffice.neural.backend import eqx, jax, jnp
from suffice.neural.dense import roughness
from suffice.neural.inference import compiled_outputs, fitted_outputs
from suffice.neural.training import Batches, Schedule, train
from suffice.support.arguments import check_number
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


class Networks(NamedTuple):
    """The networks that are trained together. Those that a method lacks are None."""

    selector: Any
    predictor: Predictor | None = None
    critic: Predictor | None = None


class PenaltyController(NamedTuple):
    """The price of a unit of cost, and the budget that it is steered toward, or NaN if fixed.

    ``loose`` is the larger budget that the steering starts from.
    """

    penalty: Any
    budget: Any
    loose: Any

    def advance(self, spent: jax.Array, progress: jax.Array) -> PenaltyController:
        """Raise the penalty while too much is spent. The aim falls to the budget by half time."""
        aim = self.budget * (self.loose / self.budget) ** jnp.maximum(0, 1 - 2 * progress)
        push = jnp.nan_to_num(jnp.clip(jnp.log(spent / aim), -0.5, 0.5))
        # In JAX's 64-bit mode the product would otherwise change the type of the loop's state.
        return self._replace(penalty=self.penalty * jnp.exp(0.05 * push).astype(self.penalty.dtype))


class Batch(NamedTuple):
    """One step's rows. ``goals`` are the distributions that the selector should preserve."""

    values: Any
    labels: Any
    goals: Any
    start: Any
    allowed: Any
    random: Any
    logit_u: Any
    logit_v: Any

    def logits(self, selector: Any) -> jax.Array:
        """Run a selector on all that it may see, which is all but the excluded features."""
        return selector(self.values, (self.start | self.allowed).astype("float32"))

    def show(self, chosen: jax.Array) -> jax.Array:
        """Turn chosen features into masks, with included ones added and barred ones removed."""
        return jnp.where(self.allowed, chosen, self.start)

    def likelihood(self, predictor: Any) -> Callable[[jax.Array], jax.Array]:
        """Return h(chosen), each row's log likelihood, with no gradient to the predictor."""
        weights, rest = eqx.partition(predictor, eqx.is_array)
        fixed = eqx.combine(jax.lax.stop_gradient(weights), rest)
        return lambda chosen: (self.goals * fixed(self.values, self.show(chosen))).sum(axis=1)


class LossState(NamedTuple):
    """What a selector's loss needs beside the batch. ``frozen`` is a predictor trained before."""

    controller: PenaltyController
    costs: Any
    shrinkage: Any
    frozen: Predictor | None


Loss = Callable[[Any, Batch, LossState, Any], tuple[Any, LossState]]


def cost_penalty(
    selector: Any, logits: jax.Array, batch: Batch, state: LossState, progress: jax.Array
) -> tuple[jax.Array, LossState]:
    """Return the penalty on the expected cost, with the selector's regularisers, and steer it."""
    spent = ((jax.nn.sigmoid(logits) * batch.allowed) @ state.costs).mean()
    # A saturated logit gets no gradient and never recovers. So logits get an L2 penalty, which
    # decays during training.
    l2 = 5e-4 * 0.01**progress * (logits**2 * batch.allowed).sum(axis=1).mean()
    smooth = 0.01 * state.shrinkage * roughness(selector, progress)
    controller = state.controller.advance(jax.lax.stop_gradient(spent), progress)
    return state.controller.penalty * spent + l2 + smooth, state._replace(controller=controller)


def train_selector(
    setup: TrainingSetup,
    networks: Networks,
    loss: Loss,
    constraints: MaskConstraints,
    rng: np.random.Generator,
    *,
    budget: float | None,
    penalty: float | None,
    frozen: Predictor | None,
) -> tuple[Networks, float]:
    """Train ``networks`` on ``loss``, and return them with the last penalty."""
    rows, hyperparameters = setup.train, setup.space.hyperparameters()
    start, allowed = constraints.start(rows.available), constraints.allowed(rows.available)
    # A trained predictor's view of the whole row stands in for the label, without its noise.
    goals = (
        rows.labels
        if frozen is None
        else np.exp(compiled_outputs(frozen, rows.values, start | allowed))
    )
    batch = min(128, hyperparameters.batch)

    def draw(networks: Networks) -> Batch:
        chosen = rows.draw(rng, ROUND_STEPS * batch)
        drawn = rows[chosen]
        masks = random_masks(rng, drawn.available, None, setup.salience)
        noise = draw_noise(rng, (2, *masks.shape))
        given = goals[chosen], start[chosen], allowed[chosen]
        return Batch(*in_steps(drawn.values, drawn.labels, *given, masks, *noise))

    total = max(float((allowed @ constraints.costs).mean()), 1e-9)
    loose = min(total, max(1.2 * (budget or 0), min(0.5 * total, 4 * (budget or 0))))
    settings = (0.1 / total if penalty is None else penalty, budget or np.nan, loose)
    controller = PenaltyController(*(np.array(value, np.float32) for value in settings))
    state = LossState(controller, constraints.costs.astype(np.float32), setup.shrinkage, frozen)
    steps = 3000 if frozen is not None else 4000
    steps = min(steps, 2 * hyperparameters.steps(len(rows)))
    schedule = Schedule(
        setup.rounds(steps),
        ROUND_STEPS,
        hyperparameters.learning_rate / 2,
        final_rate=0.1,
        averaging=0.99,
    )
    label = "Learning what to select"
    trained = train(networks, Batches(loss, draw), schedule, carried=state, label=label)
    return trained.model, float(trained.carried.controller.penalty)
