"""Which sets of features are allowed, and whether a partial set can still be completed.

Quotas and the cost limit are linear bounds on the 0/1 vector of chosen features. An integer
programme finds the cheapest panel that meets them. If there is none, the bounds are dropped one at
a time, to find a minimal set that still conflicts, and the error names that set.

During the search, one complete feasible panel is kept in reserve. A greedy addition is allowed only
if it can join that panel, either as an extra member or in place of a member that has not been
chosen yet. The search therefore never reaches a dead end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from suffice.support.arrays import Array, Flags, Index
from suffice.support.errors import InputError

# Sums of costs such as 0.1 + 0.2 may pass their limit by this share.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Limit:
    """A bound on the sum of ``usage`` over the chosen features. ``label`` names it in errors."""

    label: str
    usage: Array
    least: float = -np.inf
    most: float = np.inf


@dataclass(frozen=True)
class FeasibleSet:
    """What a panel must satisfy, and when it is large enough.

    It has exactly ``size`` features, or else grows until it rebuilds ``share`` of the variance
    or can grow no more. Row i of ``usage``, summed over it, lies between ``least[i]`` and
    ``most[i]``. ``example`` is the cheapest panel that meets those limits, if there are any.
    """

    allowed: Flags
    size: int | None = None
    share: float | None = None
    forced: tuple[int, ...] = ()
    costs: Array | None = None
    budgeted: bool = False
    usage: Array = field(default_factory=lambda: np.empty((0, 0)))
    least: Array = field(default_factory=lambda: np.empty(0))
    most: Array = field(default_factory=lambda: np.empty(0))
    example: tuple[int, ...] = ()

    @property
    def limited(self) -> bool:
        """Whether there are limits, beyond the size and the allowed and forced features."""
        return len(self.least) > 0

    def used(self, features: Sequence[int]) -> Array:
        """How much of each limit these features use."""
        return self.usage[:, list(features)].sum(axis=1)

    def within(self, used: Array) -> Flags:
        """Whether usages, with the limits along their last axis, meet every limit."""
        return np.asarray(((used >= self.least) & (used <= self.most)).all(axis=-1))

    def cost(self, features: Sequence[int]) -> float:
        """What these features cost together."""
        return len(features) if self.costs is None else float(self.costs[list(features)].sum())

    def replacements(self, chosen: Sequence[int], leaving: Sequence[int]) -> Flags:
        """Mark, for each of the ``leaving`` features, those that may take its place.

        Without limits they are the same for all, and only one row is returned.
        """
        free = self.allowed.copy()
        free[list(chosen)] = False
        if not self.limited:
            return free[None]
        used = self.used(chosen)
        return np.array(
            [self.within(used - self.usage[:, i] + self.usage.T) & free for i in leaving]
        )

    def nearest_size(self, wanted: int) -> int:
        """Return a size close to ``wanted`` that is feasible. ``size`` must be unset."""
        if not self.limited:
            return max(wanted, len(self.forced))
        completion, free = Completion(self, self.example), self.allowed.copy()
        free[list(self.example)] = False
        size, frugality = len(self.example), -(self.usage[np.isfinite(self.most)]).sum(axis=0)
        while size < wanted:
            if (j := completion.admit(np.where(free, frugality, -np.inf))) is None:
                break
            free[j], size = False, size + 1
        return size

    def with_limits(self, limits: Sequence[Limit]) -> "FeasibleSet":
        """Add limits that ``example`` is known to meet."""
        return replace(
            self,
            usage=np.array([*self.usage, *(limit.usage for limit in limits)]),
            least=np.array([*self.least, *(limit.least for limit in limits)]),
            most=np.array([*self.most, *(limit.most * (1 + _ROUNDING) for limit in limits)]),
        )

    def subset(self, features: Index) -> "FeasibleSet":
        """Keep only some features, renumbered. They include ``forced`` and ``example``."""
        position = {feature: i for i, feature in enumerate(features.tolist())}
        return replace(
            self,
            allowed=self.allowed[features],
            forced=tuple(position[feature] for feature in self.forced),
            costs=None if self.costs is None else self.costs[features],
            usage=self.usage[:, features] if self.limited else self.usage,
            example=tuple(position[feature] for feature in self.example),
        )


class Completion:
    """A panel that meets the limits and holds all that has been chosen so far.

    A greedy pick is admitted only if it can join this panel, alone or in place of a member that
    is not yet chosen. So growth never reaches a dead end.
    """

    def __init__(self, feasible: FeasibleSet, chosen: Sequence[int]) -> None:
        self._feasible = feasible
        self._members = set(chosen)
        if feasible.limited and not self._complete(chosen):
            self._members |= set(feasible.example)
        self.spare = sorted(self._members - set(chosen), key=lambda j: (-feasible.cost([j]), j))

    def admit(self, scores: Array) -> int | None:
        """Take the feature with the best finite score that can join, if there is one."""
        best = first_best(scores)
        if not np.isfinite(scores[best]):
            return None
        if not self._feasible.limited or self._join(np.array([best])) is not None:
            return best
        ranked = np.argsort(-scores, kind="stable")[: np.count_nonzero(np.isfinite(scores))]
        for start in range(0, len(ranked), 256):
            if (feature := self._join(ranked[start : start + 256])) is not None:
                return feature
        return None

    def _complete(self, chosen: Sequence[int]) -> bool:
        feasible = self._feasible
        return feasible.size in (None, len(chosen)) and bool(feasible.within(feasible.used(chosen)))

    def _join(self, candidates: Index) -> int | None:
        feasible = self._feasible
        freed = feasible.usage[:, self.spare].T
        if feasible.size is None:
            freed = np.vstack([freed, np.zeros(len(feasible.least))])
        used = feasible.used(list(self._members)) + feasible.usage.T[candidates, None] - freed
        fits = feasible.within(used)
        possible = np.flatnonzero(fits.any(axis=1) | np.isin(candidates, self.spare))
        if len(possible) == 0:
            return None
        feature, option = int(candidates[possible[0]]), int(fits[possible[0]].argmax())
        if feature in self.spare:
            self.spare.remove(feature)
        elif option < len(self.spare):
            self._members.remove(self.spare.pop(option))
        self._members.add(feature)
        return feature


def first_best(scores: Array) -> int:
    """Find the highest score. Of those equal up to rounding, the first wins."""
    best = scores[scores.argmax()]
    return int((scores >= best - 1e-9 * abs(best)).argmax())


def constrain(
    feasible: FeasibleSet, limits: Sequence[Limit], labels: tuple[str, str]
) -> FeasibleSet:
    """Add limits and find the cheapest panel that meets them, or else name the clash.

    ``labels`` name, for that error, the parameters that forced features and that forbade them.
    """
    if not limits:
        return feasible
    count = len(feasible.allowed)
    forced = np.isin(np.arange(count), feasible.forced).astype(float)
    everything = [
        *limits,
        Limit(labels[0], forced, least=forced.sum()),
        Limit(labels[1], (~feasible.allowed).astype(float), most=0),
        Limit("a panel of one feature or more", np.ones(count), least=1),
    ]
    if feasible.size is not None:
        everything.append(Limit(f"k={feasible.size}", np.ones(count), feasible.size, feasible.size))
    costs = np.ones(count) if feasible.costs is None else feasible.costs
    limited = feasible.with_limits(limits)
    example = _cheapest(everything, costs)
    if example is None or not limited.within(limited.used(example)):
        clash = "; ".join(limit.label for limit in _smallest_clash(everything, costs))
        raise InputError(f"No panel can meet all of these: {clash}. Relax one of them.")
    return replace(limited, example=example)


def _smallest_clash(limits: list[Limit], costs: Array) -> list[Limit]:
    """Drop every limit without which the others still cannot be met."""
    for limit in limits[::-1]:
        others = [other for other in limits if other is not limit]
        if others and _cheapest(others, np.zeros_like(costs)) is None:
            limits = others
    return limits


def _cheapest(limits: Sequence[Limit], costs: Array) -> tuple[int, ...] | None:
    """Solve the integer programme, with one variable for each set of features that are alike."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    table = np.array([costs, *(limit.usage for limit in limits)])
    # The solver's tolerances are absolute, so every row is brought to one size.
    sizes = np.maximum(table.max(axis=1), 1e-300) / 1e3
    kinds, kind, counts = np.unique(
        table / sizes[:, None], axis=1, return_inverse=True, return_counts=True
    )
    sizes = np.where(table.any(axis=1), sizes, 1)[1:]
    least = np.array([limit.least for limit in limits]) / sizes
    most = np.array([limit.most for limit in limits]) / sizes
    result = milp(
        kinds[0] + 1e-3,  # Of equally cheap panels, the smallest.
        integrality=np.ones(len(counts)),
        bounds=Bounds(0, counts),
        constraints=LinearConstraint(kinds[1:], least, most),
    )
    if result.x is None:
        return None
    taken = np.rint(result.x).astype(int)
    members = (np.flatnonzero(kind.ravel() == i)[: taken[i]] for i in np.flatnonzero(taken))
    return tuple(int(feature) for group in members for feature in group)
