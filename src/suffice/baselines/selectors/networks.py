"""What the baselines that train a network share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.neural.batches import shuffled_rows
from suffice.neural.training import Schedule, train

_ROUND_STEPS = 100


def fit_network(
    model: Any, loss: Any, rows: NDArray[Any], rng: np.random.Generator, settings: Any
) -> Any:
    """Train with the ``steps``, ``batch_size`` and ``learning_rate`` of the estimator."""
    rounds = -(-settings.steps // _ROUND_STEPS)
    steps = -(-settings.steps // rounds)
    objective = shuffled_rows(loss, rows, settings.batch_size, steps, rng)
    schedule = Schedule(rounds, steps, settings.learning_rate, final_rate=0.1)
    return train(model, objective, schedule, label=f"Training {type(settings).__name__}").model
