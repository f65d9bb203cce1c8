"""What an explainer may show, and at what cost."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.constraints import Constraints
from suffice.data.features import Features
from suffice.labelled.spaces.space import Masks
from suffice.support.arguments import Prerequisites, check_number
from suffice.support.errors import InputError, listing


@dataclass(frozen=True)
class MaskConstraints:
    """Each feature's cost, the features that are always shown, and those open to choice.

    No row may spend more than ``max_cost``. In each of the ``prerequisites``, the first feature may
    be revealed only after the second.
    """

    costs: NDArray[np.float64]
    included: Masks
    open: Masks
    max_cost: float | None = None
    prerequisites: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, stated: Constraints, prerequisites: Prerequisites = None) -> "MaskConstraints":
        """Make the included features free, and add those that must come before others."""
        if not stated.open.any():
            raise InputError("include and exclude name every feature, so none is left to choose.")
        free = cls(np.where(stated.included, 0, stated.costs), stated.included, stated.open)
        ordered = free._in_order(stated.features, prerequisites)
        stated.check_affords(ordered.cheapest)
        return replace(ordered, max_cost=stated.max_cost)

    def _in_order(self, features: Features, prerequisites: Prerequisites) -> "MaskConstraints":
        if prerequisites is not None and not hasattr(prerequisites, "items"):
            raise InputError(
                "prerequisites maps a feature to those that come before it, as in "
                "{'biopsy': 'scan'}."
            )
        pairs = tuple(
            (later, earlier)
            for key, keys in (prerequisites or {}).items()
            for later in features.find(key)
            for earlier in features.find(keys)
        )
        for later, earlier in pairs:
            after, before = features.names[later], features.names[earlier]
            if self.included[later] and not self.included[earlier]:
                raise InputError(f"{after!r} is included, but needs {before!r}. Include that too.")
            if self.open[later] and not self.usable[earlier]:
                raise InputError(f"{after!r} needs {before!r}, which is excluded. Exclude both.")
        ordered, reached = replace(self, prerequisites=pairs), self.included[None]
        while (new := ordered.choices(reached)).any():
            reached = reached | new
        if (stuck := self.open & ~reached[0]).any():
            names = listing(np.array(features.names)[stuck])
            raise InputError(f"The prerequisites form a circle, so {names} could never be shown.")
        return ordered

    def choices(self, masks: Masks) -> Masks:
        """Mark the features that each row may reveal next. This reads the masks alone."""
        choices = self.open & ~masks
        for later, earlier in self.prerequisites:
            choices[:, later] &= masks[:, earlier]
        if self.max_cost is not None:
            choices &= self.costs <= self.max_cost * (1 + 1e-9) - (masks @ self.costs)[:, None]
        return choices

    def with_prerequisites(self, masks: Masks) -> Masks:
        """Add to each mask the features that its own must follow."""
        masks = masks.copy()
        for _ in self.prerequisites:  # Each pass follows a chain of them one link further.
            for later, earlier in self.prerequisites:
                masks[..., earlier] |= masks[..., later]
        return masks

    @property
    def usable(self) -> Masks:
        """Mark the features that are not excluded."""
        return self.included | self.open

    @property
    def cheapest(self) -> float:
        """The least cost of a first reveal."""
        return float(self.costs[self.choices(self.included[None])[0]].min())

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
        # With included features, a row may need no other.
        check_number("The budget", budget, zero=bool(self.included.any()))
        least, total = self.cheapest, self.costs[self.open].sum()
        if self.max_cost is not None and budget > self.max_cost:
            raise InputError(
                f"The budget {budget:g}, a mean over rows, is more than the {self.max_cost:g} that "
                "any one row may cost (max_cost). Lower it."
            )
        if budget < least * (1 - 1e-9) and not self.included.any():
            raise InputError(
                f"The budget {budget:g} buys nothing: the cheapest feature costs {least:g}. "
                "Raise it."
            )
        if budget > total * (1 + 1e-9):
            raise InputError(
                f"The budget {budget:g} is more than all {self.open.sum():,} features that can be "
                f"chosen cost together, which is {total:g}. Lower it."
            )
