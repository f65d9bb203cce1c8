"""BASE-X: REAL-X's objective and gradient, with a predictor that learns the selector's masks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.explanation.evaluator.predictor import predictor_loss
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.explanation.one_pass.rebar import rebar_surrogate
from suffice.explanation.one_pass.training import Batch, Loss, LossState, cost_penalty
from suffice.neural.backend import jax


def basex_loss(networks: Any, batch: Batch, state: LossState, progress: jax.Array) -> Any:
    """REBAR for the selector, and its sampled masks for the predictor."""
    logits = batch.logits(networks.selector)
    loss, state = cost_penalty(networks.selector, logits, batch, state, progress)
    h = batch.likelihood(networks.predictor)
    loss -= rebar_surrogate(h, logits, batch.logit_u, batch.logit_v).mean()
    examples = (batch.values, batch.show(logits + batch.logit_u > 0), batch.labels)
    return loss + predictor_loss(networks.predictor, examples, state.shrinkage, progress)[0], state


@dataclass(kw_only=True, repr=False, eq=False)
class BaseX(OnePassExplainer):
    """The ablation of REAL-X in Jethani et al. (2021). Its masks can encode the label.

    It takes ``RealX``'s arguments, except ``training``, and has the same methods.
    """

    def _loss(self) -> Loss:
        return basex_loss
