"""Selectors that train an autoencoder: AEFS, AgnoS-S and the concrete autoencoder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from suffice.baselines.ranking import RankingSelector, ScoresAt, TunedSelector
from suffice.neural.backend import eqx, jax, jnp
from suffice.neural.dense import MLP, Dense
from suffice.neural.training import RowBatch, Schedule, shuffled_rows, train

_ROUND_STEPS = 100
_WEIGHT_DECAY = 1e-3
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 10.0, 0.1


def fit_network(
    model: Any, loss: Any, rows: NDArray[Any], rng: np.random.Generator, settings: Any
) -> Any:
    """Train with the ``steps``, ``batch_size`` and ``learning_rate`` of the estimator."""
    rounds = -(-settings.steps // _ROUND_STEPS)
    steps = -(-settings.steps // rounds)
    objective = shuffled_rows(loss, rows, settings.batch_size, steps, rng)
    schedule = Schedule(rounds, steps, settings.learning_rate, final_rate=0.1)
    return train(model, objective, schedule, label=f"Training {type(settings).__name__}").model


@dataclass(eq=False, repr=False, kw_only=True)
class AEFS(TunedSelector):
    """Choose the columns that an autoencoder still reads under a penalty on each one's weights.

    It minimises ½‖x − x̂‖² + α‖W₁‖₂,₁ + ½β(‖W₁‖² + ‖W₂‖²), with k sigmoid units and β = 0.001.

    Parameters
    ----------
    k, scale, random_state, ignore, keep, categorical, missing
        As for ``suffice.ColumnSelector``.
    penalty : float or "auto", default="auto"
        The paper's α. ``"auto"`` tries 0.03, 0.3 and 3, and keeps the value whose columns
        rebuild validation rows best.
    steps, batch_size, learning_rate : default=1000, 64, 0.01
        The settings of Adam.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and best first.
    scores_ : ndarray of shape (n_columns,)
        The norm of each column's row of W₁.
    penalty_ : float
        The penalty used.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> AEFS(k=3, penalty=0.1).fit_transform(load_wine().data).shape
    (178, 3)
    """

    penalty: float | str = "auto"
    steps: int = 1000
    batch_size: int = 64
    learning_rate: float = 0.01

    _grid: ClassVar[tuple[float, ...]] = (0.03, 0.3, 3.0)

    def _scorer(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> ScoresAt:
        start = MLP.random(rng, [rows.shape[1], k, rows.shape[1]])

        def scores(penalty: float) -> NDArray[Any]:
            loss = eqx.Partial(_aefs_loss, penalty=np.asarray(penalty, np.float32))
            model = fit_network(start, loss, rows, rng, self)
            return np.linalg.norm(model.layers[0].weight, axis=1)

        return scores


def _aefs_loss(model: MLP, batch: RowBatch, penalty: jax.Array) -> jax.Array:
    error = batch.rows.shape[1] * batch.error(model(batch.rows, jax.nn.sigmoid))
    squares = [layer.weight**2 for layer in model.layers]
    # The small constant gives the norm a gradient at zero.
    row_norms = jnp.sqrt(squares[0].sum(axis=1) + 1e-12)
    decay = _WEIGHT_DECAY * (squares[0].sum() + squares[1].sum())
    return (error + decay) / 2 + penalty * row_norms.sum()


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
    scores_ : ndarray of shape (n_columns,)
        Each column's ``|a|``.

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
        loss = eqx.Partial(_agnos_loss, penalty=np.asarray(self.penalty, np.float32))
        return np.abs(fit_network(start, loss, rows, rng, self)[0])


def _agnos_loss(model: Any, batch: RowBatch, penalty: jax.Array) -> jax.Array:
    gates, layers = model
    rebuilt = jnp.tanh(layers(batch.rows * gates, jnp.tanh))
    return len(gates) * batch.error(rebuilt) + penalty * jnp.abs(gates).sum()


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
    scores_ : ndarray of shape (n_columns,)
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
        return distinct_choices(fit_network(start, _cae_loss, rows, rng, self)[0])


def distinct_choices(logits: NDArray[Any]) -> NDArray[Any]:
    """Give each selector a column of its own, and score that column by its probability."""
    probabilities = softmax(logits.astype(np.float64), axis=1)
    selectors, columns = linear_sum_assignment(probabilities, maximize=True)
    scores = np.zeros(logits.shape[1])
    scores[columns] = np.maximum(probabilities[selectors, columns], np.finfo(float).tiny)
    return scores


def _cae_loss(model: Any, batch: RowBatch) -> jax.Array:
    logits, decoder = model
    cooling = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** batch.progress
    noisy = logits + jax.random.gumbel(batch.key, logits.shape, logits.dtype)
    chosen = batch.rows @ jax.nn.softmax(noisy / (_FIRST_TEMPERATURE * cooling), axis=1).T
    return logits.shape[1] * batch.error(decoder(chosen, lambda x: jnp.maximum(x, 0.2 * x)))
