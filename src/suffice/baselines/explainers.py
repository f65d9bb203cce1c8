"""The explainers that Jethani et al. (2021) compare with: L2X, INVASE and BASE-X."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, predictor_loss, top_features
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.one_pass.base import (
    Batch,
    Loss,
    LossState,
    Networks,
    OnePassExplainer,
    cost_penalty,
)
from suffice.explanation.one_pass.rebar import TEMPERATURE, log_probability, rebar_surrogate
from suffice.labelled.spaces.space import Masks, Space
from suffice.neural.backend import jax, jnp
from suffice.neural.dense import MaskedMLP
from suffice.support.errors import InputError


def relaxed_subsets(logits: jax.Array, key: jax.Array, k: int) -> jax.Array:
    """Return, for each row, the maximum of k Gumbel-softmax samples."""
    noise = jax.random.gumbel(key, (k, *logits.shape), logits.dtype)
    return jax.nn.softmax((logits + noise) / TEMPERATURE).max(axis=0)


@cache
def l2x_loss(k: int) -> Loss:
    """Make the loss for k features. It is cached so that a second fit does not compile again."""

    def loss(networks: Any, batch: Batch, state: LossState, progress: jax.Array) -> Any:
        logits = jnp.where(batch.allowed, batch.logits(networks.selector), -1e4)
        # The batch's own noise is too little for k samples, so it seeds the rest.
        seed = jax.lax.bitcast_convert_type(batch.logit_u[0, 0], jnp.uint32)
        examples = (
            batch.values,
            batch.show(relaxed_subsets(logits, jax.random.key(seed), k)),
            batch.labels,
        )
        return predictor_loss(networks.predictor, examples, state.shrinkage, progress)[0], state

    return loss


@dataclass(kw_only=True, repr=False, eq=False)
class L2X(OnePassExplainer):
    """A selector and a predictor trained together, whose masks can encode the label.

    Every row shows exactly ``budget`` features, so that is a whole number and there is no
    ``penalty`` or ``costs``. The other arguments and the methods are ``RealX``'s.
    """

    def _read_constraints(self, space: Space) -> MaskConstraints:
        constraints = super()._read_constraints(space)
        if self.penalty is not None or self.costs is not None or (self.budget or 0) % 1:
            raise InputError(
                "L2X shows a fixed number of features. "
                "Give a whole budget, and no penalty or costs."
            )
        return constraints

    def _loss(self) -> Loss:
        return l2x_loss(round(self.budget_ or 1))

    def _chosen(self, logits: NDArray[np.float64]) -> Masks:
        return top_features(logits, np.isfinite(logits), round(self.budget_ or 1))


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
