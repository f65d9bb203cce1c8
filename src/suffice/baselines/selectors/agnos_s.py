"""AgnoS-S: agnostic feature selection with slack variables (Doquet and Sebag, 2019)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.baselines.selectors.networks import fit_network
from suffice.baselines.selectors.ranking import RankingSelector
from suffice.neural.backend import eqx, jax, jnp
from suffice.neural.batches import RowBatch
from suffice.neural.layers import MLP


@dataclass(eq=False, repr=False, kw_only=True)
class AgnoSS(RankingSelector):
    """Choose the columns whose gates stay open in an autoencoder that pays for open gates.

    It minimises ‖x − x̂(a ∘ x)‖² + λ‖a‖₁, with k hidden units and tanh on both layers.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    penalty : float, default=1
        The paper's λ.
    steps, batch_size, learning_rate : default=1000, 64, 0.01
        The settings of Adam.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's |a|.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> AgnoSS(k=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    penalty: float = 1.0
    steps: int = 1000
    batch_size: int = 64
    learning_rate: float = 0.01

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        width = rows.shape[1]
        start = (np.ones(width, np.float32), MLP.random(rng, [width, k, width]))
        rows = rows / 2  # So that the output's tanh reaches two standard deviations.
        loss = eqx.Partial(_loss, penalty=np.asarray(self.penalty, np.float32))
        return np.abs(fit_network(start, loss, rows, rng, self)[0])


def _loss(model: Any, batch: RowBatch, penalty: jax.Array) -> jax.Array:
    gates, layers = model
    rebuilt = jnp.tanh(layers(batch.rows * gates, jnp.tanh))
    return len(gates) * batch.error(rebuilt) + penalty * jnp.abs(gates).sum()
