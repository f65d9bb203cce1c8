"""Turn the constraints that a user states, by name, into the feasible set of the search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from suffice.data.features import Features, positions
from suffice.selection.base import checked_size
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.search.feasible_set import FeasibleSet, Limit, constrain
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Flags
from suffice.support.checks import check_number
from suffice.support.errors import InputError, listing, notify


@dataclass(frozen=True)
class PanelConstraints:
    """The features of a table, and all that constrains a panel apart from its size.

    ``forbidden_by`` names, for errors, the parameters that rule features out.
    """

    features: Features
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
        include, exclude = params["include"], params["exclude"]
        if not schema.named:
            include, exclude = map(features.from_sklearn_names, (include, exclude))
        forced, allowed = features.find(include), ~_members(features, exclude).astype(bool)
        if clash := [features.names[j] for j in forced if not allowed[j]]:
            raise InputError(
                f"{listing(clash)} is in both include and exclude. Take it out of one of them."
            )
        forbidden_by = ["exclude"] if not allowed.all() else []
        floors = {"min_detection": training.detection_rates, "min_coverage": training.coverage}
        for name, rates in floors.items():
            if params[name] is not None:
                allowed &= _reaching(features, name, params[name], rates(), forced)
                forbidden_by.append(f"{name}={params[name]}")
        if not allowed.any():
            raise InputError(f"No column is left to choose after {' and '.join(forbidden_by)}.")
        budget = params["max_cost"]
        priced = params["costs"] is not None or budget is not None
        costs = features.costs(params["costs"]) if priced else None
        limits = _quotas(features, params["quotas"])
        if costs is not None and budget is not None:
            limits.append(_budget(budget, costs, forced, allowed))
        base = FeasibleSet(allowed, forced=tuple(forced), costs=costs, budgeted=budget is not None)
        return cls(features, Blocks(owner), base, limits, " and ".join(forbidden_by))

    def feasible(self, size: int | None = None, share: float | None = None) -> FeasibleSet:
        """Return the feasible panels of this size or share, or raise if there are none."""
        base, features = self.base, self.features
        included = listing(features.names[j] for j in base.forced)
        if size is not None:
            grouped = len(features) < np.count_nonzero(features.owner >= 0)
            what = "to choose from, with each group as one" if grouped else "to choose from"
            left = f", after {self.forbidden_by}" if not base.allowed.all() else ""
            size = checked_size(size, int(base.allowed.sum()), what + left)
            if size < len(base.forced):
                raise InputError(
                    f"include names {len(base.forced)} features ({included}), more than k={size}. "
                    "Raise k, or include fewer."
                )
        labels = f"include {included}", self.forbidden_by
        return constrain(replace(base, size=size, share=share), self.limits, labels)


def _members(features: Features, keys: Any) -> Array:
    """Count the named columns in each feature. A group's name names all its columns."""
    counts = np.zeros(len(features))
    if keys is None:
        return counts
    columns = set(features.column_names)
    groups = [name for name in features.names if name not in columns]
    if np.iterable(keys) and all(isinstance(key, bool | np.bool_) for key in keys):
        groups = []
    named = np.zeros(len(features.owner), dtype=bool)
    for j in positions(keys, [*features.column_names, *groups]):
        if j < len(named):
            named[j] = True
        else:
            named |= features.owner == features.names.index(groups[j - len(named)])
    owners = features.owner[named]
    return counts + np.bincount(owners[owners >= 0], minlength=len(counts))


def _reaching(features: Features, name: str, least: Any, rates: Array, forced: list[int]) -> Flags:
    check_number(name, least, zero=True, most=1)
    enough = np.ones(len(features), dtype=bool)
    enough[features.owner[(rates < float(least)) & (features.owner >= 0)]] = False
    if rare := [features.names[j] for j in forced if not enough[j]]:
        notify(f"{listing(rare)} is included, although it is below {name}={least}.")
    enough[forced] = True
    return enough


def _budget(budget: Any, costs: Array, forced: list[int], allowed: Flags) -> Limit:
    check_number("max_cost", budget, zero=True)
    if costs[allowed].min() > budget:
        raise InputError(
            f"max_cost={float(budget):g} buys nothing: the cheapest feature costs "
            f"{costs[allowed].min():g}. Raise max_cost."
        )
    spent = f", of which include spends {costs[forced].sum():g}" if forced else ""
    return Limit(f"max_cost={float(budget):g}{spent}", costs, most=float(budget))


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
        usage, least, most = _members(features, quota[0]), quota[1], quota[2]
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
