"""Run the search on a training set in the way that suits it, and suggest a size."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.selection.constraints import PanelConstraints
from suffice.selection.covariance.matrices import FormedCovariance
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.covariance.unsquared import Unsquared
from suffice.selection.coverage import choose_for_gaps
from suffice.selection.inputs.encoding import Encoding
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.greedy import Freedom, SearchProblem, Solution, choose
from suffice.selection.search.span import Blocks, Products
from suffice.support.arrays import Array, Index

Curve = Callable[[int], tuple[Any, Array]]

_FARTHEST = 100


def estimated_curve(
    training: TrainingSet, targets: Targets, constraints: PanelConstraints, farthest: int
) -> tuple[Index, Array]:
    """Estimate, with no rows held out, what the greedy panel of each size rebuilds of new ones."""
    blocks, feasible = constraints.blocks, replace(constraints.base, size=farthest)
    greedy = solve(training, targets, blocks, feasible, swaps=False)
    dimensions = np.cumsum(blocks.widths[greedy.order])
    shares = left_out(np.cumsum(greedy.gains), dimensions, training.covariance.count)
    return np.arange(1, farthest + 1), shares


def solve(
    training: TrainingSet, targets: Targets, blocks: Blocks, feasible: FeasibleSet, swaps: bool
) -> Solution:
    """Choose the feasible features that best rebuild the targets."""
    covariance = training.covariance
    total = float(covariance.target_variance(targets).sum()) or 1.0
    freedom = _freedom(training, blocks, total)
    if not isinstance(covariance, ImplicitCovariance):
        products: Products
        if isinstance(covariance, FormedCovariance) and Unsquared.pays(blocks, feasible.size):
            products = Unsquared(covariance.matrix, targets)
        else:
            products = covariance.products(targets)
        problem = SearchProblem(products, blocks, total, feasible, freedom)
        return choose_for_gaps(problem, training, targets, swaps)
    model = covariance.products(targets, feasible.size)
    features, exact = covariance.narrow(SearchProblem(model, blocks, total, feasible, freedom))
    return choose(exact, swaps).renumbered(features)


def _freedom(training: TrainingSet, blocks: Blocks, total: float) -> Freedom | None:
    """Count the features' degrees of freedom, unless all have the same number."""
    if blocks.widths.max() == 1:
        return None
    covariance, batch = training.covariance, training.encodings.batch
    varies = covariance.variance[: len(blocks.owner)] > 0
    extra = degrees_of_freedom(training.encodings.table, blocks, varies) - 1
    n_rows = covariance.count / covariance.repetition - (len(batch) - 1 if batch else 0)
    return Freedom(extra, n_rows, total) if np.ptp(extra) else None


def degrees_of_freedom(encoding: Encoding, blocks: Blocks, varies: Any = True) -> Index:
    """Count each feature's independent dimensions among those that vary, and at least one."""
    counted = np.bincount(blocks.owner[(blocks.owner >= 0) & varies], minlength=len(blocks))
    redundant = np.bincount(blocks.owner[encoding.redundant], minlength=len(blocks))
    return np.maximum(counted - redundant, 1)


def suggest_size(feasible: FeasibleSet, n_rows: int, curve: Curve) -> int:
    """Return the feasible size nearest to the knee of a curve, whether estimated or held out.

    ``curve(farthest)`` returns some sizes up to ``farthest``, and the share that each rebuilds.
    """
    return feasible.nearest_size(knee(*curve(horizon(feasible, n_rows))))


def horizon(feasible: FeasibleSet, n_rows: int) -> int:
    """How far to follow the curve before suggesting a size."""
    return max(1, len(feasible.forced), min(int(feasible.allowed.sum()), _FARTHEST, n_rows // 2))


def knee(sizes: np.ndarray, shares: Array) -> int:
    """Return the size that stands highest above the straight line from zero to the curve's end.

    Beyond it, features add less than the curve's features do on average.
    """
    return int(sizes[np.argmax(np.round(shares - max(shares[-1], 0) * sizes / sizes[-1], 9))])


def left_out(shares: Array, dimensions: np.ndarray, n_rows: int) -> Array:
    """Turn training shares into estimates for new rows, by generalised cross-validation."""
    freedom = np.maximum(n_rows - 1 - dimensions, 1) / max(n_rows - 1, 1)
    return 1 - (1 - shares) / freedom**2
