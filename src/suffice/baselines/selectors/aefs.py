"""AEFS: autoencoder feature selection (Han, Wang, Zhang, Li and Xu, 2018)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffice.baselines.selectors.networks import fit_network
from suffice.baselines.selectors.ranking import ScoresAt, TunedSelector
from suffice.neural.backend import eqx, jax, jnp
from suffice.neural.batches import RowBatch
from suffice.neural.layers import MLP

_WEIGHT_DECAY = 1e-3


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
    scores_ : ndarray of shape (n_features_in_,)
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
            loss = eqx.Partial(_loss, penalty=np.asarray(penalty, np.float32))
            model = fit_network(start, loss, rows, rng, self)
            return np.linalg.norm(model.layers[0].weight, axis=1)

        return scores


def _loss(model: MLP, batch: RowBatch, penalty: jax.Array) -> jax.Array:
    error = batch.rows.shape[1] * batch.error(model(batch.rows, jax.nn.sigmoid))
    squares = [layer.weight**2 for layer in model.layers]
    # The small constant gives the norm a gradient at zero.
    row_norms = jnp.sqrt(squares[0].sum(axis=1) + 1e-12)
    decay = _WEIGHT_DECAY * (squares[0].sum() + squares[1].sum())
    return (error + decay) / 2 + penalty * row_norms.sum()
