"""Choose for the gaps that will occur: a column that is often empty rebuilds less.

A column that has a value in a share a of the rows, and its mean in the others, predicts as a
complete column would with its variance divided by a. docs/math/column-search.md has the details.
"""

from dataclasses import dataclass, replace

import numpy as np

from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.greedy import SearchProblem, Solution, choose
from suffice.selection.search.span import Products
from suffice.support.arrays import Array, Index

# Gaps come in runs, and a column that has had some is likelier to fail for good. This power of
# its coverage did best in validation on later periods.
_CAUTION = 3
_NEARLY_EVEN, _LEAST_RELIABILITY = 0.9, 1e-3


def reliability(training: TrainingSet) -> Array | None:
    """Return each dimension's coverage relative to the well covered ones, or None if all are alike.

    Gaps that fall evenly favour no column, and nor do differences that chance explains.
    """
    coverage, count = training.recent_coverage()
    if coverage.min() == 1 or count == 0:
        return None
    hopeful = coverage + 2 * np.sqrt(coverage * (1 - coverage) / count)
    relative = np.clip(hopeful / (np.quantile(coverage, 0.75) or 1), _LEAST_RELIABILITY, 1)
    return None if relative.min() > _NEARLY_EVEN else relative


def choose_for_gaps(
    problem: SearchProblem, training: TrainingSet, targets: Targets, swaps: bool
) -> Solution:
    """Search with unreliable columns discounted. The gains are still those on complete rows."""
    if (reliable := reliability(training)) is None:
        return choose(problem, swaps)
    covariance, feasible, discounted = training.covariance, problem.feasible, problem
    if targets.kind == "columns" and feasible.share is None:
        # A column is worth rebuilding in so far as it is still measured.
        scale = 1 if targets.scale is None else targets.scale
        targets = replace(targets, scale=scale * np.sqrt(reliable[targets.dims]))
        total = float(covariance.target_variance(targets).sum()) or 1.0
        freedom = problem.freedom and replace(problem.freedom, total=total)
        discounted = SearchProblem(
            covariance.products(targets), problem.blocks, total, feasible, freedom
        )
    noise = covariance.variance * (reliable**-_CAUTION - 1)
    found = choose(replace(discounted, products=_Noisy(discounted.products, noise)), swaps)
    span, gains = problem.span(), []
    for feature in found.order.tolist():
        gains.append(max(span.add(feature), 0) / problem.total)
        reached = feasible.share is not None and sum(gains) >= feasible.share
        within = not feasible.limited or feasible.within(feasible.used(span.chosen))
        if reached and within and len(gains) >= len(feasible.forced):
            break
    size = len(gains)
    return Solution(
        found.order[:size], np.array(gains), found.substitutes[:size], found.losses[:size]
    )


@dataclass(frozen=True)
class _Noisy:
    """``products`` with ``noise`` added to the diagonal of G. Compact rows end in that term."""

    products: Products
    noise: Array

    def blocks(self, dims: Index) -> tuple[Array, Array]:
        gram, cross = self.products.blocks(dims)
        return gram + self.noise[dims][..., None] * np.eye(dims.shape[1]), cross

    def rows(self, dims: Index) -> tuple[Array, Array]:
        gram, cross = self.products.rows(dims)
        added = self.noise * (dims[:, None] == np.arange(len(self.noise)))
        return np.hstack([gram, added]), np.hstack([cross, np.zeros_like(added)])

    def expand(self, compact: Array, dims: Index | None = None) -> Array:
        own, added = np.split(compact, [-len(self.noise)], axis=1)
        return self.products.expand(own, dims) + (added if dims is None else added[:, dims])
