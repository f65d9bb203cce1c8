"""Decide which rows to hold out from a selector, and measure the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.data.splits import Dependence, sample_rows
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.feasible_set import Completion, FeasibleSet
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Index
from suffice.support.errors import InputError, counted

_FEWEST_ROWS = 6
# With fewer rows or subjects than these, one split would leave too few to judge by.
_FEW_ROWS, _FEW_SUBJECTS = 2000, 40
_FOLDS, _HELD_SHARE = 5, 0.25
_PERIODS, _FEWEST_FOR_PERIODS = 4, 80
# Held-out rows are dense in memory, and more than these hardly narrow an interval.
_HELD_VALUES, _LEAST_HELD, _MOST_HELD = 4_000_000, 1000, 20_000
# The floating-point operations to spend on the curve, and again on random panels: a second or so.
_OPERATIONS = 2e10
_FEWEST_PANELS, _MOST_PANELS, _CURVE_PANELS = 20, 100, 10
_FEWEST_SIZES, _RANDOM_SIZES = 12, 8


@dataclass(frozen=True)
class Holdout:
    """Rows to ``test`` on, the independent unit of each, and all rows withheld from fitting."""

    test: Index
    units: Index
    withheld: Index


@dataclass(frozen=True)
class Fold:
    """The rows to fit on, measured, and the held-out rows with their units."""

    training: TrainingSet
    test: Sample
    units: Index


@dataclass
class Folds:
    """Folds to iterate over. A single one is kept, and several are measured afresh each time."""

    protocol: str
    holdouts: Sequence[Holdout]
    sample: Sample | None = None
    seed: int = 0
    ready: list[Fold] = field(default_factory=list)
    timed: bool = False

    @classmethod
    def of(cls, sample: Sample, seed: int) -> "Folds":
        """Cut rows in memory into folds, stratified by the classes of an outside label."""
        most = most_scored(sample.encodings.width)
        protocol, holdouts = plan_holdouts(sample.dependence, most, seed, _classes(sample))
        # Every fold then allows the same features under min_detection.
        sample = replace(sample, detection=sample.detection_rates())
        return cls(protocol, holdouts, sample, seed, timed=is_series(sample.dependence))

    @classmethod
    def given(cls, training: TrainingSet, test: Sample, seed: int) -> "Folds":
        """Make one fold of rows that were kept apart by the user."""
        count = len(test)
        rows, units = rows_to_score(test, seed)
        protocol = f"the {count:,} test rows"
        protocol += f", of which {len(rows):,} are scored" * (len(rows) < count)
        fold = Fold(training, test.take(rows), units)
        return cls(protocol, [Holdout(rows, units, rows)], seed=seed, ready=[fold])

    def __len__(self) -> int:
        return len(self.holdouts)

    def __iter__(self) -> Iterator[Fold]:
        if len(self) == 1 and not self.ready:
            self.ready.append(self._fold(self.holdouts[0]))
        return iter(self.ready) if self.ready else map(self._fold, self.holdouts)

    @property
    def n_held(self) -> int:
        """The number of rows that are scored."""
        return sum(len(each.test) for each in self.holdouts)

    def _fold(self, held: Holdout) -> Fold:
        assert self.sample is not None
        train = np.delete(np.arange(len(self.sample)), held.withheld)
        training = TrainingSet.of(self.sample.take(train), self.seed)
        return Fold(training, self.sample.take(held.test), held.units)


def is_series(rows: Dependence) -> bool:
    """Whether the rows are one series in time, and not the series of several subjects."""
    return rows.time is not None and rows.subjects is None


def plan_holdouts(
    rows: Dependence,
    most: int,
    seed: int,
    strata: Any = None,
    once: bool = False,
    periods: bool = True,
) -> tuple[str, list[Holdout]]:
    """Cross-validate if rows or subjects are few, and else hold out a quarter of the rows.

    At most ``most`` rows of each split are scored. ``once`` rules out cross-validation. A series
    is scored in successive ``periods``, or else in one. The holdouts come with a phrase that
    describes them.
    """
    if (n_rows := len(rows)) < _FEWEST_ROWS:
        raise InputError(
            f"There are too few rows to hold any out: {n_rows}, where {_FEWEST_ROWS} are needed."
        )
    if is_series(rows) and periods and n_rows >= _FEWEST_FOR_PERIODS:
        return _successive_periods(rows, most, seed)
    distinct = n_rows if rows.copies is None else len(np.unique(rows.copies))
    few = distinct < _FEW_ROWS or (not rows.independent and rows.n_units < _FEW_SUBJECTS)
    few_rows = n_rows + 1 if few and not once else 0
    share = min(_HELD_SHARE, most / n_rows) if rows.independent else _HELD_SHARE
    if rows.independent and strata is None and not few_rows:
        tests = withheld = [sample_rows(n_rows, share, seed)]
    else:
        splits = rows.evaluation_splits(
            seed, few_rows=few_rows, n_folds=_FOLDS, share=share, strata=strata
        )[: 1 if once else None]
        tests = [test for _, test in splits]
        withheld = [np.delete(np.arange(n_rows), fit) for fit, _ in splits]
    return _sampled(rows, rows.describe(tests), tests, withheld, most, seed)


def _successive_periods(rows: Dependence, most: int, seed: int) -> tuple[str, list[Holdout]]:
    """Cut the later half of the rows into periods, each scored by a fit on all earlier rows."""
    shares = np.arange(_PERIODS, 0, -1) / (2 * _PERIODS)
    later = [rows.later(share, seed)[0][1] for share in shares]
    periods = [np.setdiff1d(*pair) for pair in pairwise([*later, np.arange(0)])]
    tests = [period for period in periods if len(period)]
    withheld = [rest for rest, period in zip(later, periods, strict=True) if len(period)]
    protocol = (
        f"the latest {len(later[0]):,} held-out rows of {len(rows):,}, in "
        f"{counted(len(tests), 'successive period')}, each rebuilt from the rows before it"
    )
    return _sampled(rows, protocol + rows.kept_together, tests, withheld, most, seed)


def _sampled(
    rows: Dependence, protocol: str, tests: list[Index], withheld: list[Index], most: int, seed: int
) -> tuple[str, list[Holdout]]:
    """Score at most ``most`` rows of each test, and say so in the ``protocol``."""
    ends = np.cumsum([len(test) for test in tests])
    units = np.split(rows.interval_units(np.concatenate(tests)), ends[:-1])
    holdouts = []
    for test, labels, rest in zip(tests, units, withheld, strict=True):
        kept = np.sort(np.random.default_rng(seed).permutation(len(test))[:most])
        holdouts.append(Holdout(test[kept], labels[kept], rest))
    if (scored := sum(len(each.test) for each in holdouts)) < ends[-1]:
        protocol += f", of which {scored:,} are scored"
    return protocol, holdouts


def rows_to_score(test: Sample, seed: int) -> tuple[Index, Index]:
    """Return all of these rows, or a sample if they are many, and the units of their intervals."""
    count = len(test)
    rows = sample_rows(count, min(most_scored(test.encodings.width) / count, 1), seed)
    return rows, test.dependence.interval_units(rows)


def most_scored(width: int) -> int:
    """How many held-out rows of this many dimensions are worth scoring."""
    return int(np.clip(_HELD_VALUES // width, _LEAST_HELD, _MOST_HELD))


def _classes(sample: Sample) -> np.ndarray | None:
    encoding = sample.encodings.outside
    if encoding is None or sample.outside is None or encoding.level[0] < 0:
        return None
    return np.nan_to_num(sample.outside[:, 0], nan=-1)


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
