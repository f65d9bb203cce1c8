"""The ``min_alpha`` constraint: a short form in which every scale of the key is reliable."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suffice.selection.constraints import PanelConstraints
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.greedy import Solution
from suffice.selection.search.short_form import Scales, best_form
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_number
from suffice.support.errors import InputError

_FLAG = "--min-alpha (min_alpha=)"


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
