"""Read ``include``, ``exclude``, ``costs`` and ``max_cost``, for every estimator that has them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.features import Features
from suffice.support.arguments import Costs, Keys, check_count, check_number
from suffice.support.arrays import Array
from suffice.support.errors import InputError, listing


@dataclass(frozen=True)
class Constraints:
    """What the user asks of a choice of ``features``.

    ``forced`` lists the included features in the order given. ``allowed`` marks those that may be
    chosen, including the forced ones.
    """

    features: Features
    forced: list[int]
    allowed: NDArray[np.bool_]
    costs: Array
    max_cost: float | None

    @classmethod
    def read(
        cls,
        features: Features,
        include: Keys = None,
        exclude: Keys = None,
        costs: Costs = None,
        max_cost: float | None = None,
        named: bool = True,
    ) -> "Constraints":
        """Find the features that the arguments name, and refuse any contradiction among them.

        Columns that came without a header are not ``named``, and go by scikit-learn's names too.
        """
        if not named:
            include, exclude = map(features.from_sklearn_names, (include, exclude))
        forced, allowed = features.find(include), features.count(exclude) == 0
        if clash := [features.names[j] for j in forced if not allowed[j]]:
            raise InputError(
                f"{listing(clash)} is in both include and exclude. Take it out of one of them."
            )
        if not allowed.any():
            raise InputError("No column is left to choose after exclude.")
        if max_cost is not None:
            max_cost = check_number("max_cost", max_cost, zero=True)
        return cls(features, forced, allowed, features.costs(costs), max_cost)

    @property
    def included(self) -> NDArray[np.bool_]:
        """Mark the features that are always chosen."""
        return np.isin(np.arange(len(self.allowed)), self.forced)

    @property
    def open(self) -> NDArray[np.bool_]:
        """Mark the features that are left to choice."""
        return self.allowed & ~self.included

    @property
    def included_names(self) -> str:
        """The included features, for a message."""
        return listing(self.features.names[j] for j in self.forced)

    def checked_size(self, k: Any, ruled_out_by: str = "exclude") -> int:
        """Return ``k``, which counts the included features, or raise if no choice has that size."""
        grouped = len(self.features) < np.count_nonzero(self.features.owner >= 0)
        what = "to choose from" + ", with each group as one" * bool(grouped)
        what += "" if self.allowed.all() else f", after {ruled_out_by}"
        if (size := checked_size(k, int(self.allowed.sum()), what)) < len(self.forced):
            raise InputError(
                f"include names {len(self.forced)} features ({self.included_names}), more than "
                f"k={size}. Raise k, or include fewer."
            )
        return size

    def check_affords(self, cheapest: float) -> None:
        """Raise unless ``max_cost`` buys the cheapest feature that could come first."""
        if self.max_cost is not None and cheapest > self.max_cost:
            raise InputError(
                f"max_cost={self.max_cost:g} buys nothing: the cheapest feature costs "
                f"{cheapest:g}. Raise max_cost."
            )


def checked_size(k: Any, available: int, what: str = "to choose from") -> int:
    """Return k, or raise if it is not a count between 1 and ``available``."""
    if check_count("k", k) > available:
        # scikit-learn's checks look for these words when there is a single column.
        count = "1 feature(s)" if available == 1 else f"{available:,}"
        raise InputError(f"k={k} is more than the {count} {what}. Give at most {available:,}.")
    return int(k)
