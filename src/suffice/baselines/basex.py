"""BASE-X: REAL-X's objective and gradient, with a predictor that learns the selector's masks."""

from dataclasses import dataclass
from typing import Any

import jax

from suffice.explanation.one_pass import OnePassExplainer
from suffice.explanation.predictor import predictor_loss
from suffice.explanation.rebar import rebar_surrogate
from suffice.explanation.selector_training import Batch, Carried, Loss, priced


def basex_loss(players: Any, batch: Batch, carried: Carried, progress: jax.Array) -> Any:
    """REBAR for the selector, and its sampled masks for the predictor."""
    logits = batch.logits(players.selector)
    loss, carried = priced(players.selector, logits, batch, carried, progress)
    h = batch.likelihood(players.predictor)
    loss -= rebar_surrogate(h, logits, batch.logit_u, batch.logit_v).mean()
    examples = (batch.values, batch.show(logits + batch.logit_u > 0), batch.labels)
    return loss + predictor_loss(players.predictor, examples, carried.shrinkage, progress)[
        0
    ], carried


@dataclass(kw_only=True, repr=False, eq=False)
class BaseX(OnePassExplainer):
    """The ablation of REAL-X in Jethani et al. (2021). Its masks can encode the label.

    It takes ``RealX``'s arguments, except ``training``, and has the same methods.
    """

    def _loss(self) -> Loss:
        return basex_loss
