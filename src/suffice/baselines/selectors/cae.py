"""CAE: the concrete autoencoder (Abid, Balın and Zou, 2019)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from suffice.baselines.selectors.networks import fit_network
from suffice.baselines.selectors.ranking import RankingSelector
from suffice.neural.backend import jax, jnp
from suffice.neural.batches import RowBatch
from suffice.neural.layers import MLP, Dense

_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 10.0, 0.1


@dataclass(eq=False, repr=False, kw_only=True)
class CAE(RankingSelector):
    """Choose columns with k soft selectors that harden as a decoder learns to rebuild from them.

    Two selectors can settle on one column. Here they are matched to k distinct columns, with
    the largest total probability.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    decoder : {"linear", "mlp"}, default="linear"
        ``"mlp"`` has one hidden layer of 3k/2 leaky rectifiers, and at least 16.
    steps, batch_size, learning_rate : default=3000, 64, 0.03
        The settings of Adam. The temperature falls from 10 to 0.1 over the steps.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and by their selectors' certainty.
    scores_ : ndarray of shape (n_features_in_,)
        The probability that its selector gives a chosen column, and 0 for the others.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> CAE(k=3).fit_transform(load_wine().data).shape
    (178, 3)
    """

    decoder: str = "linear"
    steps: int = 3000
    batch_size: int = 64
    learning_rate: float = 0.03

    _choices: ClassVar[dict[str, tuple[Any, ...]]] = {"decoder": ("linear", "mlp")}

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        width = rows.shape[1]
        hidden = [max(3 * k // 2, 16)] if self.decoder == "mlp" else []
        start = (Dense.random(rng, k, width).weight, MLP.random(rng, [k, *hidden, width]))
        return distinct_choices(fit_network(start, _loss, rows, rng, self)[0])


def distinct_choices(logits: NDArray[Any]) -> NDArray[Any]:
    """Give each selector a column of its own, and score that column by its probability."""
    probabilities = softmax(logits.astype(np.float64), axis=1)
    selectors, columns = linear_sum_assignment(probabilities, maximize=True)
    scores = np.zeros(logits.shape[1])
    scores[columns] = np.maximum(probabilities[selectors, columns], np.finfo(float).tiny)
    return scores


def _loss(model: Any, batch: RowBatch) -> jax.Array:
    logits, decoder = model
    cooling = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** batch.progress
    noisy = logits + jax.random.gumbel(batch.key, logits.shape, logits.dtype)
    chosen = batch.rows @ jax.nn.softmax(noisy / (_FIRST_TEMPERATURE * cooling), axis=1).T
    return logits.shape[1] * batch.error(decoder(chosen, lambda x: jnp.maximum(x, 0.2 * x)))
