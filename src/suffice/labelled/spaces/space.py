"""What the methods need to know about a kind of input."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory
from suffice.data.features import Features
from suffice.support.errors import InputError

Masks = NDArray[np.bool_]


@dataclass(frozen=True)
class Hyperparameters:
    """How to train a predictor on one kind of input. The bounds on steps override ``epochs``."""

    epochs: int
    most_steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.1
    least_steps: int = 1000

    def steps(self, n_rows: int) -> int:
        """The steps to take on this many rows."""
        return int(np.clip(self.epochs * n_rows / self.batch, self.least_steps, self.most_steps))


class Space(ABC):
    """Turns raw rows into values for networks, and says which values make up each feature.

    A feature's values must depend on its own raw value alone. The sequential explainer's
    guarantee rests on that.
    """

    features: Features

    def describe(self) -> dict[str, Any]:
        """Give, as plain values, the unit that is shown, a table's columns and an image's cut."""
        return {"unit": "feature", "columns": {}, "image": None}

    def read(self, X: Any, unread: Collection[int] = ()) -> Any:
        """Read and check a caller's new rows. The other methods take the result in place of X.

        A table need not have the columns in ``unread``.
        """
        return in_memory(X)

    @abstractmethod
    def encode(self, X: Any) -> NDArray[Any]:
        """Return the values that the networks read, one row for each row of X."""

    @abstractmethod
    def raw_values(self, X: Any, rows: NDArray[np.intp], features: NDArray[np.intp]) -> list[Any]:
        """Return, for a person to read, the value of each (row, feature) pair."""

    @abstractmethod
    def hyperparameters(self) -> Hyperparameters:
        """Say how long and how fast a predictor should train."""

    def available(self, values: NDArray[Any]) -> Masks:
        """Mark the features that each row has. This is known before any is revealed."""
        return np.ones((len(values), len(self.features)), dtype=bool)

    def shown_values(self, masks: NDArray[Any]) -> NDArray[Any]:
        """Turn masks over features into masks over the values that ``encode`` returns."""
        return masks[:, self.features.owner[self.features.owner >= 0]]

    def salience(self) -> NDArray[np.float32] | None:
        """Say how often, relatively, random masks should show each feature, if not alike."""
        return None

    def export_masks(self, masks: Masks, X: Any) -> Masks:
        """Turn masks over features into masks over the original columns, pixels or words."""
        return self.features.to_columns(masks)

    def by_class(self, attributions: NDArray[Any]) -> list[NDArray[Any]]:
        """Take apart attributions whose last axis runs over the classes, if they have one."""
        return list(np.moveaxis(attributions, -1, 0)) if attributions.ndim > 2 else [attributions]

    def pool(self, numbers: NDArray[Any], X: Any) -> NDArray[np.float64]:
        """Add up another tool's marks or attributions, one a part, into one for each feature."""
        owner = self.features.owner
        numbers = numbers.reshape(len(numbers), -1)
        if numbers.shape[1] == len(owner):
            return sum_by_owner(numbers, owner, len(self.features))
        if numbers.shape[1] == len(self.features):
            return numbers.astype(np.float64)
        raise InputError(
            f"The masks have {numbers.shape[1]:,} values a row, but the data has {len(owner):,}, "
            f"which make {len(self.features):,} features."
        )


def sum_by_owner(
    numbers: NDArray[Any], owner: NDArray[np.intp], n_features: int
) -> NDArray[np.float64]:
    """Sum the columns of each feature, each of which has some. An owner of -1 is none."""
    order = np.argsort(owner, kind="stable")[np.sum(owner < 0) :]
    starts = np.searchsorted(owner[order], np.arange(n_features))
    return np.add.reduceat(numbers[:, order], starts, axis=1, dtype=np.float64)
