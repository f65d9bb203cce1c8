"""What an explainer may show, and at what cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.features import Features
from suffice.explanation.spaces.space import Masks
from suffice.support.checks import check_number
from suffice.support.errors import InputError


@dataclass(frozen=True)
class MaskConstraints:
    """Each feature's cost, the features that are always shown, and those open to choice."""

    costs: NDArray[np.float64]
    included: Masks
    open: Masks

    @classmethod
    def of(
        cls, features: Features, costs: Any = None, include: Any = None, exclude: Any = None
    ) -> "MaskConstraints":
        """Resolve the user's arguments. Included features are free."""
        included, excluded = features.marked(include, exclude)
        if (included | excluded).all():
            raise InputError("include and exclude name every feature, so none is left to choose.")
        return cls(np.where(included, 0, features.costs(costs)), included, ~included & ~excluded)

    @property
    def relative_costs(self) -> NDArray[np.float32]:
        """The costs, scaled so that those of the open features average 1."""
        return (self.costs / (self.costs[self.open].mean() or 1)).astype(np.float32)

    def start(self, available: Masks) -> Masks:
        """The masks before any choice."""
        return available & self.included

    def allowed(self, available: Masks) -> Masks:
        """The features that each row may choose from."""
        return available & self.open

    def check_budget(self, budget: Any) -> None:
        """Raise unless some choice of features has this mean cost."""
        check_number("The budget", budget)
        least, total = self.costs[self.open].min(), self.costs[self.open].sum()
        if budget < least:
            raise InputError(
                f"The budget {budget:g} buys nothing: the cheapest feature costs {least:g}. "
                "Raise it."
            )
        if budget > total * (1 + 1e-9):
            raise InputError(
                f"The budget {budget:g} is more than all {self.open.sum():,} features that can be "
                f"chosen cost together, which is {total:g}. Lower it."
            )
