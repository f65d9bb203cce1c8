"""What the baselines that train a network share."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from suffice.neural.training import Schedule, train
from suffice.selection.autoencoder.batches import RowObjective, usable_batch_size

_ROUND_STEPS = 100


def fit_network(
    model: Any,
    objective: type[RowObjective],
    rows: NDArray[Any],
    rng: np.random.Generator,
    settings: Any,
    **fields: Any,
) -> Any:
    """Train with the ``steps``, ``batch_size`` and ``learning_rate`` of the estimator."""
    rounds = -(-settings.steps // _ROUND_STEPS)
    steps = -(-settings.steps // rounds)
    loss = objective(rows, usable_batch_size(len(rows), settings.batch_size), steps, **fields)
    schedule = Schedule(rounds, steps, settings.learning_rate, final_rate=0.1)
    key = jax.random.key(int(rng.integers(2**31)))
    return train(model, loss, schedule, key, label=f"Training {type(settings).__name__}").model
