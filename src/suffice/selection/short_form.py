"""The ``min_alpha`` constraint: items whose plain sums follow the full scales, reliably.

A form is described, for each scale, by four sums over its items. An exchange of one item for
another changes them in closed form, so all exchanges are tried at once.

The tabu search favours forms whose alpha is high by chance. For k items and n rows, log(1 − α) has
a standard error of √(2k / ((k − 1) n)), which is at most 2 / √n. A second search at the same size
therefore raises the minimum α₀ to 1 − (1 − α₀) exp(−4 / √n). Its form is used if every scale
reaches that value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from suffice.selection.constraints import PanelConstraints
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.greedy import Solution
from suffice.support.arguments import check_number
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError

_FLAG = "--min-alpha (min_alpha=)"
# What a shortfall in alpha costs, against the correlations. A low price lets the search cross
# forms that fall short, and a high one brings it back.
_PENALTIES = (1.0, 20.0)
_PATIENCE, _TENURE = 40, 5


def keyed_items(targets: Targets) -> tuple[Index, Array]:
    """Return the dimensions that a key uses, and their weights with one row a scale."""
    items, place = np.unique(targets.dims, return_inverse=True)
    weights = np.zeros((len(targets), len(items)))
    weights[targets.slots, place] = targets.key
    return items, weights


def keyed_covariance(training: TrainingSet, targets: Targets) -> tuple[Index, Array, Array]:
    """Return ``keyed_items``, and the covariance of those items."""
    items, weights = keyed_items(targets)
    return items, weights, training.covariance.rows(items)[:, items]


def reliable_form(
    training: TrainingSet,
    targets: Targets,
    constraints: PanelConstraints,
    feasible: FeasibleSet,
    min_alpha: Any,
    solve: Callable[[FeasibleSet], Solution],
) -> Solution:
    """Improve ``solve``'s panel until it meets ``min_alpha``, or comes nearest to it.

    If nothing sets its size, the form grows from two items a scale for as long as that helps.
    Of the forms of its size, one that also clears ``_with_margin`` is preferred.
    """
    least = check_number("min_alpha", min_alpha, below=1)
    if targets.kind != "scores":
        raise InputError(f"{_FLAG} is for the scales of a key. Give one with --key (rebuild=).")
    aim = _with_margin(least, training.covariance.count)
    items, weights, covariance = keyed_covariance(training, targets)
    owner = constraints.blocks.owner[items]

    def improved(rules: FeasibleSet) -> tuple[Index, Array]:
        start = solve(rules).order
        few = np.unique([*owner, *start, *rules.example])
        scales = Scales.of(covariance, weights, np.searchsorted(few, owner), len(few))
        search = partial(best_form, scales, rules.subset(few))
        form = search(np.searchsorted(few, start).tolist(), least)
        shortfall = np.maximum(least - scales.figures(form)[1], 0)
        if not shortfall.any():
            safer = search(form, aim)
            form = safer if scales.figures(safer)[1].min() >= aim else form
        return few[form], shortfall

    def sized(wanted: int) -> FeasibleSet:
        return constraints.feasible(feasible.nearest_size(min(wanted, feasible.allowed.sum())))

    open_ended = feasible.size is None and feasible.share is None and not feasible.budgeted
    form, shortfall = improved(sized(2 * len(targets)) if open_ended else feasible)
    while open_ended and shortfall.any():
        longer, left = improved(sized(len(form) + max(int(np.count_nonzero(shortfall)) // 2, 1)))
        if left.sum() >= shortfall.sum():
            break
        form, shortfall = longer, left
    only = np.isin(np.arange(len(feasible.allowed)), form)
    return solve(FeasibleSet(only, size=len(form), forced=feasible.forced))


def _with_margin(least: float, n_rows: int) -> float:
    """Return the alpha that lies two standard errors above ``least``.

    The search favours forms whose alpha is high by chance. The standard error of log(1 - alpha)
    is sqrt(2k / ((k - 1) n)) for k items, which is at most 2 / sqrt(n).
    """
    return 1 - (1 - least) * float(np.exp(-2 * 2 / np.sqrt(n_rows)))


def check_alpha(training: TrainingSet, targets: Targets, chosen: Index, least: float) -> None:
    """Raise unless the ``chosen`` dimensions give every scale an alpha of ``least``."""
    items, weights, covariance = keyed_covariance(training, targets)
    scales = Scales.of(covariance, weights, np.isin(items, chosen).astype(np.intp), 2)
    alphas = zip(targets.names, scales.figures([1])[1].tolist(), strict=True)
    if short := [f"{name!r} {alpha:.3f}" for name, alpha in alphas if alpha < least - 1e-9]:
        raise InputError(
            f"No form was found in which every scale has an alpha of {least:g}. The nearest has "
            f"{', '.join(short)}, where a scale of under two items counts as 0. Allow more items, "
            f"lower {_FLAG}, or check the signs in the key."
        )


@dataclass(frozen=True)
class Scales:
    """The moments of keyed items, by scale and feature.

    ``pairs[s, f, g]`` is the covariance of what features f and g add to the sum of scale s.
    ``own[:, s, f]`` holds the number of that scale's items in f, the sum of their variances, and
    their covariance with the full scale, in units of its deviation.
    """

    pairs: Array
    own: Array

    @classmethod
    def of(cls, covariance: Array, weights: Array, owner: Index, n_features: int) -> "Scales":
        """Take the items' covariance, one row of ``weights`` a scale, and each item's feature."""
        member = (owner[:, None] == np.arange(n_features)).astype(np.float64)
        pairs = np.empty((len(weights), n_features, n_features))
        for scale, items in enumerate(weights != 0):
            signed = member[items] * weights[scale, items, None]
            pairs[scale] = signed.T @ covariance[np.ix_(items, items)] @ signed
        deviation = np.sqrt(np.maximum(pairs.sum(axis=(1, 2)), 1e-300))
        counts, variances = (weights != 0) @ member, (weights**2 * covariance.diagonal()) @ member
        return cls(pairs, np.array([counts, variances, pairs.sum(axis=2) / deviation[:, None]]))

    def figures(self, chosen: Sequence[int] | Index) -> tuple[Array, Array]:
        """Return each short sum's correlation with its full scale, and its alpha."""
        variance = self.pairs[:, chosen][:, :, chosen].sum(axis=(1, 2))
        return _figures(self.own[:, :, chosen].sum(axis=2), variance)

    def exchanges(self, chosen: Index, leaving: Index) -> tuple[Array, Array]:
        """Return ``figures`` for each exchange, with the shape (scales, leaving, features)."""
        with_form, alone = self.pairs[:, chosen].sum(axis=1), np.einsum("sff->sf", self.pairs)
        rest = with_form[:, chosen].sum(axis=1)[:, None] + (alone - 2 * with_form)[:, leaving]
        added = (alone + 2 * with_form)[:, None] - 2 * self.pairs[:, leaving]
        kept = self.own[:, :, chosen].sum(axis=2)[..., None] - self.own[:, :, leaving]
        return _figures(kept[..., None] + self.own[:, :, None], rest[..., None] + added)


def best_form(
    scales: Scales, feasible: FeasibleSet, start: Sequence[int], least_alpha: float
) -> list[int]:
    """Improve a feasible panel by tabu search. If no form reaches the alpha, return the nearest."""
    best = np.array(start)
    merit = _merit(*scales.figures(best), least_alpha)
    rng = np.random.default_rng(0)
    for penalty in _PENALTIES * 2:
        form, idle = best.copy(), 0
        barred = np.zeros(len(feasible.allowed), dtype=np.intp)  # Steps until it may move again.
        while idle < _PATIENCE and len(leaving := np.setdiff1d(form, feasible.forced)):
            r, alpha = scales.exchanges(form, leaving)
            possible = feasible.replacements(form.tolist(), leaving.tolist())
            merits = np.where(possible, _merit(r, alpha, least_alpha), -np.inf)
            if merits.max() > merit + 1e-9:
                scores, merit, idle = merits, merits.max(), 0
            else:
                free = possible & (barred == 0) & (barred[leaving, None] == 0)
                scores = np.where(free, _merit(r, alpha, least_alpha, penalty), -np.inf)
                idle += 1
            barred = np.maximum(barred - 1, 0)
            if np.isfinite(scores.max()):
                i, joining = np.unravel_index(scores.argmax(), scores.shape)
                barred[[leaving[i], joining]] = rng.integers(1, _TENURE + 1, 2)
                form[form == leaving[i]] = joining
                best = best if idle else form.copy()
    return best.tolist()


def _figures(own: Array, variance: Array) -> tuple[Array, Array]:
    """A scale with under two items has an alpha of 0."""
    count, variances, with_full = own
    variance = np.where((count > 0.5) & (variance > 1e-12 * variances), variance, np.inf)
    alpha = count / np.maximum(count - 1, 1) * (1 - variances / variance)
    return with_full / np.sqrt(variance), np.where((count > 1.5) & (variance < np.inf), alpha, 0)


def _merit(r: Array, alpha: Array, least_alpha: float, penalty: float | None = None) -> Array:
    """Sum over the scales. With no ``penalty``, any shortfall outweighs all correlations."""
    shortfall = np.maximum(least_alpha - alpha, 0).sum(axis=0)
    if penalty is None:
        return np.where(shortfall > 0, -len(r) - shortfall, r.sum(axis=0))
    return r.sum(axis=0) - penalty * shortfall
