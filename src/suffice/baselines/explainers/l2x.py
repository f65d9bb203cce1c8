"""L2X (Chen, Song, Wainwright and Jordan, 2018): exactly k features, by Gumbel-softmax."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import predictor_loss
from suffice.explanation.evaluator.random_masks import top_features
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.explanation.one_pass.rebar import TEMPERATURE
from suffice.explanation.one_pass.training import Batch, Loss, LossState
from suffice.labelled.spaces.space import Masks, Space
from suffice.neural.backend import jax, jnp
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
