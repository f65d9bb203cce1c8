"""The types of the public arguments."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

Key = Hashable
"""A column's label or position, or the name of a group."""
Keys = Key | Iterable[Key] | None
"""One key or several, or a boolean for each column."""
Groups = Mapping[str, Iterable[Key]] | Sequence[Iterable[Key]]
"""Sets of columns, with or without names."""
Costs = Mapping[Key, float] | Sequence[float] | None
"""The cost of each feature that is named, or of each column in turn."""
Prerequisites = Mapping[Any, Keys] | None
"""For a feature, those that must be shown before it."""
Missing = Mapping[Key, Hashable | Iterable[Hashable]] | None
"""For a column, or "*" for all, the value or values that stand for a gap."""
Label = Hashable
"""A class of the target."""
Shares = float | Mapping[Label, float]
"""One share of the rows, or one for each decision that is named."""
Seed = int | np.random.RandomState | np.random.Generator | None


class Predicts(Protocol):
    """A fitted estimator."""

    def predict(self, X: Any, /) -> Any: ...


Model = Predicts | Callable[[Any], Any]
"""A user's fitted model, or a function from rows to its outputs."""
