"""Plan what a panel is compared with: how many random panels, and at which sizes."""

from dataclasses import dataclass, replace

import numpy as np

from suffice.selection.evaluation.folds import Folds
from suffice.selection.search.feasible_set import Completion, FeasibleSet
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Index

# The floating-point operations to spend on the curve, and again on random panels: a second or so.
_OPERATIONS = 2e10
_FEWEST_PANELS, _MOST_PANELS, _CURVE_PANELS = 20, 100, 10
_FEWEST_SIZES, _RANDOM_SIZES = 12, 8


@dataclass(frozen=True)
class RandomPanels:
    """The ``sizes`` on the curve, and random orders of features whose prefixes are panels.

    All of ``orders`` are scored at the panel's own ``size``, and the first ``curve_panels`` at
    ``random_sizes`` too. ``everything`` lists all allowed dimensions, if they are to be scored.
    """

    size: int
    sizes: list[int]
    random_sizes: list[int]
    orders: list[Index]
    curve_panels: int
    everything: Index | None = None

    @classmethod
    def plan(
        cls, folds: Folds, blocks: Blocks, feasible: FeasibleSet, farthest: int, pooled: bool
    ) -> "RandomPanels":
        """Draw panels that meet the same constraints as the real one.

        If ``pooled``, they share a random pool of features, whose covariance costs one pass.
        """
        size = feasible.size or farthest
        rng = np.random.default_rng(folds.seed)
        if pooled:
            feasible = _within_pool(feasible, max(2 * farthest, 200), rng)
        affordable = affordable_panels(folds, blocks, size)
        count = int(np.clip(affordable, _FEWEST_PANELS, _MOST_PANELS))
        orders = [_random_order(feasible, farthest, rng) for _ in range(count)]
        sizes = curve_sizes(farthest, affordable_panels(folds, blocks, farthest), size)
        picks = np.linspace(0, len(sizes) - 1, _RANDOM_SIZES).round().astype(int)
        random_sizes = sorted({size, *(sizes[i] for i in picks)})
        return cls(size, sizes, random_sizes, orders, int(np.clip(count // 4, 3, _CURVE_PANELS)))


def affordable_panels(folds: Folds, blocks: Blocks, size: int) -> int:
    """How many panels of this size can be fitted and scored in all folds."""
    width, dims = len(blocks.owner), size * blocks.widths.mean()
    fitting = len(folds) * (6 * dims**2 * width + 20 * dims**3 + 2e7)
    return int(_OPERATIONS / (fitting + folds.n_held * width * (2 * dims + 150)))


def curve_sizes(farthest: int, affordable: int, size: int = 1) -> list[int]:
    """Pick the sizes to score: all of them if that is cheap, and else more of the small ones."""
    count = max(affordable, _FEWEST_SIZES)
    if farthest <= count:
        return list(range(1, farthest + 1))
    spread = np.geomspace(1, farthest, count).round().astype(int).tolist()
    return sorted({*spread, *range(1, min(size, count) + 1), size})


def _within_pool(feasible: FeasibleSet, count: int, rng: np.random.Generator) -> FeasibleSet:
    allowed = np.zeros_like(feasible.allowed)
    allowed[rng.permutation(np.flatnonzero(feasible.allowed))[:count]] = True
    allowed[[*feasible.forced, *feasible.example]] = True
    return replace(feasible, allowed=allowed)


def _random_order(feasible: FeasibleSet, farthest: int, rng: np.random.Generator) -> Index:
    """Draw a panel that meets the constraints, then go on with any allowed features."""
    chosen = list(feasible.forced)
    scores = np.where(feasible.allowed, rng.random(len(feasible.allowed)), -np.inf)
    scores[chosen] = -np.inf
    completion = Completion(feasible, chosen)
    while feasible.limited and len(chosen) != feasible.size:
        if (j := completion.admit(scores)) is None:
            break
        chosen.append(j)
        scores[j] = -np.inf
    return np.array([*chosen, *np.argsort(-scores)[: farthest - len(chosen)]], dtype=np.intp)
