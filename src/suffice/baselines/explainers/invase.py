"""INVASE (Yoon, Jordon and van der Schaar, 2019): a selector trained by REINFORCE."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.explanation.evaluator.predictor import Predictor, predictor_loss
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.explanation.one_pass.rebar import log_probability
from suffice.explanation.one_pass.training import Batch, Loss, LossState, Networks, cost_penalty
from suffice.neural.backend import jax
from suffice.neural.masked import MaskedMLP


def invase_loss(networks: Any, batch: Batch, state: LossState, progress: jax.Array) -> Any:
    """Reward a mask by its log likelihood, less that of a critic which sees every feature."""
    logits = batch.logits(networks.selector)
    loss, state = cost_penalty(networks.selector, logits, batch, state, progress)
    chosen = logits + batch.logit_u > 0
    from_chosen = batch.likelihood(networks.predictor)(chosen)
    reward = from_chosen - batch.likelihood(networks.critic)(batch.allowed)
    loss -= (reward * log_probability(logits * batch.allowed, chosen)).mean()
    for network, shown in ((networks.predictor, chosen), (networks.critic, batch.allowed)):
        examples = (batch.values, batch.show(shown), batch.labels)
        loss += predictor_loss(network, examples, state.shrinkage, progress)[0]
    return loss, state


@dataclass(kw_only=True, repr=False, eq=False)
class INVASE(OnePassExplainer):
    """A selector and a predictor trained together, whose masks can encode the label.

    It takes ``RealX``'s arguments, except ``training``, and has the same methods. Its dense
    networks use SELU, as published.
    """

    def _loss(self) -> Loss:
        return invase_loss

    def _networks(
        self, setup: TrainingSetup, rng: np.random.Generator, frozen: Predictor | None
    ) -> Networks:
        networks = super()._networks(setup, rng, None)._replace(critic=Predictor.random(rng, setup))
        return jax.tree.map(
            lambda part: replace(part, activation="selu") if isinstance(part, MaskedMLP) else part,
            networks,
            is_leaf=lambda part: isinstance(part, MaskedMLP),
        )
