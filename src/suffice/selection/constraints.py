"""Turn the constraints that a user states, by name, into the feasible set of the search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from suffice.data.constraints import Constraints
from suffice.data.features import Features
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.search.feasible_set import FeasibleSet, Limit, constrain
from suffice.selection.search.span import Blocks
from suffice.support.arguments import check_number
from suffice.support.arrays import Array, Flags
from suffice.support.errors import InputError, listing, notify


@dataclass(frozen=True)
class PanelConstraints:
    """The features of a table, and all that constrains a panel apart from its size.

    ``forbidden_by`` names, for errors, the parameters that rule features out.
    """

    stated: Constraints
    blocks: Blocks
    base: FeasibleSet
    limits: list[Limit]
    forbidden_by: str

    @classmethod
    def read(cls, params: Mapping[str, Any], training: TrainingSet) -> "PanelConstraints":
        """Read ``ColumnSelector``'s parameters."""
        encoding, schema = training.encodings.table, training.encodings.table.schema
        features = Features.of(schema.names, schema.usable.tolist(), params["feature_groups"])
        owner = np.full(training.encodings.width, -1, dtype=np.intp)
        owner[: len(encoding)] = features.owner[encoding.owner]
        given = {name: params[name] for name in ("include", "exclude", "costs", "max_cost")}
        stated = Constraints.read(features, **given, named=schema.named)
        forced, allowed, budget = stated.forced, stated.allowed, stated.max_cost
        forbidden_by = [] if allowed.all() else ["exclude"]
        floors = {"min_detection": training.detection_rates, "min_coverage": training.coverage}
        for name, rates in floors.items():
            if params[name] is not None:
                allowed = allowed & _reaching(features, name, params[name], rates(), forced)
                forbidden_by.append(f"{name}={params[name]}")
        if not allowed.any():
            raise InputError(f"No column is left to choose after {' and '.join(forbidden_by)}.")
        limits = _quotas(features, params["quotas"])
        stated.check_affords(stated.costs[allowed].min())
        if budget is not None:
            spent = f", of which include spends {stated.costs[forced].sum():g}" if forced else ""
            limits.append(Limit(f"max_cost={budget:g}{spent}", stated.costs, most=budget))
        costs = None if params["costs"] is None and budget is None else stated.costs
        base = FeasibleSet(allowed, forced=tuple(forced), costs=costs, budgeted=budget is not None)
        stated = replace(stated, allowed=allowed)
        return cls(stated, Blocks(owner), base, limits, " and ".join(forbidden_by))

    @property
    def features(self) -> Features:
        """The units that get selected."""
        return self.stated.features

    def feasible(self, size: int | None = None, share: float | None = None) -> FeasibleSet:
        """Return the feasible panels of this size or share, or raise if there are none."""
        if size is not None:
            size = self.stated.checked_size(size, self.forbidden_by)
        labels = f"include {self.stated.included_names}", self.forbidden_by
        return constrain(replace(self.base, size=size, share=share), self.limits, labels)


def _reaching(features: Features, name: str, least: Any, rates: Array, forced: list[int]) -> Flags:
    check_number(name, least, zero=True, most=1)
    enough = np.ones(len(features), dtype=bool)
    enough[features.owner[(rates < float(least)) & (features.owner >= 0)]] = False
    if rare := [features.names[j] for j in forced if not enough[j]]:
        notify(f"{listing(rare)} is included, although it is below {name}={least}.")
    enough[forced] = True
    return enough


def _quotas(features: Features, quotas: Any) -> list[Limit]:
    if quotas is not None and not isinstance(quotas, Mapping):
        raise InputError("quotas maps a name to (columns, least, most).")
    limits = []
    for name, quota in (quotas or {}).items():
        if not (
            isinstance(quota, tuple | list) and len(quota) == 3 and all(map(_bound, quota[1:]))
        ):
            raise InputError(
                f"The quota {name!r} must be (columns, least, most), "
                "where least and most are whole numbers or None."
            )
        usage, least, most = features.count(quota[0]), quota[1], quota[2]
        if least is not None and least > usage.sum():
            raise InputError(
                f"The quota {name!r} asks for at least {least}, but has only {usage.sum():g} "
                "usable columns."
            )
        if least:
            limits.append(Limit(f"at least {least} of {name!r}", usage, least=least))
        if most is not None:
            limits.append(Limit(f"at most {most} of {name!r}", usage, most=most))
    return limits


def _bound(value: Any) -> bool:
    return value is None or (isinstance(value, Integral) and int(value) >= 0)
