"""Train on batches that NumPy draws, a round at a time.

The compiled loop then never sees the number of rows, so folds, audits and refits of one
table all share a compilation. NumPy also draws random masks faster than JAX does on a CPU.
"""

from collections.abc import Callable
from typing import Any

import jax

from suffice.neural.training import Clock, Objective


class Batches(Objective):
    """An objective made of three functions.

    ``draw(model, progress)`` returns a round's batches, as arrays whose first axis is the step.
    ``batch_loss(model, batch, carried, progress)`` returns the loss and the next ``carried``;
    it must be a module-level function, or each fit would compile anew. ``validate(model)``
    scores a model. Train with ``state=(None, carried)``.
    """

    batch_loss: Callable[..., tuple[jax.Array, Any]]
    draw: Any
    validate: Any = None

    def in_loop(self) -> "Batches":
        return Batches(self.batch_loss, None)

    def refresh(self, model: Any, state: Any, key: jax.Array, progress: float) -> Any:
        return self.draw(model, progress), None if state is None else state[1]

    def loss(self, model: Any, state: Any, key: jax.Array, clock: Clock) -> tuple[jax.Array, Any]:
        batches, carried = state
        batch = jax.tree.map(lambda steps: steps[clock.step], batches)
        loss, carried = self.batch_loss(model, batch, carried, clock.progress)
        return loss, (batches, carried)

    def validation_loss(self, model: Any, state: Any) -> float | None:
        return None if self.validate is None else self.validate(model)
