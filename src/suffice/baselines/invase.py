"""INVASE (Yoon, Jordon and van der Schaar, 2019): a selector trained by REINFORCE."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from suffice.explanation.one_pass import OnePassExplainer
from suffice.explanation.predictor import Predictor, Problem, predictor_loss
from suffice.explanation.rebar import log_probability
from suffice.explanation.selector_training import Batch, Carried, Loss, Players, priced
from suffice.neural.masked import MaskedMLP


def invase_loss(players: Any, batch: Batch, carried: Carried, progress: jax.Array) -> Any:
    """Reward a mask by its log likelihood, less that of a critic which sees every feature."""
    logits = batch.logits(players.selector)
    loss, carried = priced(players.selector, logits, batch, carried, progress)
    chosen = logits + batch.logit_u > 0
    reward = batch.likelihood(players.predictor)(chosen) - batch.likelihood(players.critic)(
        batch.allowed
    )
    loss -= (reward * log_probability(logits * batch.allowed, chosen)).mean()
    for network, shown in ((players.predictor, chosen), (players.critic, batch.allowed)):
        examples = (batch.values, batch.show(shown), batch.labels)
        loss += predictor_loss(network, examples, carried.shrinkage, progress)[0]
    return loss, carried


@dataclass(kw_only=True, repr=False, eq=False)
class INVASE(OnePassExplainer):
    """A selector and a predictor trained together, whose masks can encode the label.

    It takes ``RealX``'s arguments, except ``training``, and has the same methods. Its dense
    networks use SELU, as published.
    """

    def _loss(self) -> Loss:
        return invase_loss

    def _players(
        self, problem: Problem, rng: np.random.Generator, frozen: Predictor | None
    ) -> Players:
        players = (
            super()._players(problem, rng, None)._replace(critic=Predictor.random(rng, problem))
        )
        return jax.tree.map(
            lambda part: replace(part, activation="selu") if isinstance(part, MaskedMLP) else part,
            players,
            is_leaf=lambda part: isinstance(part, MaskedMLP),
        )
