"""A separate network for each subset of features, trained side by side (supplement, F.1)."""

from typing import Any

import jax
import numpy as np
import optax
from numpy.typing import NDArray

from suffice.neural.dense import MLP
from suffice.neural.training import Batches, Schedule, train

SIDE_BY_SIDE, STEPS, BATCH = 32, 50, 128


@jax.jit
def _logits(networks: MLP, masks: Any, X: Any) -> jax.Array:
    return jax.vmap(lambda network, mask: network(X * mask)[:, 0])(networks, masks)


def _loss(networks: MLP, batch: Any, masks: Any, progress: Any) -> Any:
    X, y = batch
    return optax.sigmoid_binary_cross_entropy(_logits(networks, masks, X), y).mean(1).sum(), masks


def predict_by_subset(
    X: NDArray[Any], y: NDArray[Any], X_new: NDArray[Any], subsets: NDArray[np.integer]
) -> NDArray[np.float32]:
    """Return the log odds of each new row under its subset's own model.

    ``subsets`` is methods x new rows, with feature j as bit j. Of the 2,048 subsets, one that no
    row uses cannot change a score, so it gets no model.
    """
    rng, width = np.random.default_rng(0), X.shape[1]
    X, y, X_new = (np.asarray(array, np.float32) for array in (X, y, X_new))

    def draw(networks: MLP) -> Any:
        rows = rng.integers(len(X), size=(STEPS, BATCH))
        return X[rows], y[rows]

    used, logits = np.unique(subsets), np.empty(subsets.shape, np.float32)
    for start in range(0, len(used), SIDE_BY_SIDE):
        some = np.resize(used[start : start + SIDE_BY_SIDE], SIDE_BY_SIDE)
        masks = (some[:, None] >> np.arange(width) & 1).astype(np.float32)
        drawn = [MLP.random(rng, [width, 32, 32, 1]) for _ in some]
        networks = jax.tree.map(lambda *leaves: np.stack(leaves), *drawn)
        schedule = Schedule(20, STEPS, 0.02, final_rate=0.02, weight_decay=0.02)
        trained = train(networks, Batches(_loss, draw), schedule, carried=masks)
        for subset, row in zip(some, np.asarray(_logits(trained.model, masks, X_new)), strict=True):
            logits = np.where(subsets == subset, row, logits)
    return logits
