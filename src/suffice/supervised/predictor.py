"""The model that predicts from a subset, and from each of its rivals: a line mixed with trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.fitting import Boosted, TreeSettings
from suffice.boosting.forest import Forest
from suffice.data.splits import Split
from suffice.supervised.linear import Line, fit_line
from suffice.supervised.search.cross_validation import random_tree, ranks_of, tree_outputs
from suffice.supervised.search.problem import JointRows, SurvivalRows, TreeRows
from suffice.support.arrays import Array, Index

# Below this many rows, stopping each fit on its own few validation rows would follow their noise.
# The folds then share one number of rounds, and random thresholds make the trees smoother.
FEW_ROWS, _MOST_CLASSES_OF_FEW = 1500, 25
_ROUNDS, _MORE_ROUNDS = (12, 30, 70), (150, 300)
_SMALL_TREES = TreeSettings(learning_rate=0.2, max_leaves=16, l2=3, max_bins=63, plain_loss=True)
_TREES = TreeSettings(learning_rate=0.1, patience=15, smoothing=20, tolerance=0.0005)
# A round has a tree for each class, so many classes take fewer, longer steps.
_TREES_OF_MANY_CLASSES = replace(_TREES, learning_rate=0.2, patience=8, max_trees=4000)
_TRIAL_TREES = replace(_TREES, learning_rate=0.2, patience=6, tolerance=0.001)
# Among more columns, coarser thresholds save much time and lose little.
_MOST_FINE_COLUMNS, _COARSE_BINS = 50, 63
_VALIDATION_ROWS, _MOST_FITS, _TUNING_FOLDS = 1000, 3, 3
_TRIAL_FOREST = 24
# From each tree's sample of a wider table, the best few columns would do nearly all the work.
_MOST_COLUMNS_A_TREE = 200
_SHARES = np.linspace(0, 1, 11)
# Rank scores are mostly noise, which larger trees, or a freer share, would follow.
_LEAVES_OF_SURVIVAL, _SHARES_OF_SURVIVAL = 3, (0.3, 0.5)


@dataclass(frozen=True, eq=False)
class Mix:
    """The mean of ``forests``, less the share that a ``line`` takes. No mean is below ``least``."""

    forests: Sequence[Forest | Boosted]
    line: Line | None
    line_share: float
    least: float

    def predict(self, values: NDArray[np.floating]) -> Array:
        """Return class probabilities, (rows, classes), or means, (rows,)."""
        share = (1 - self.line_share) / max(1, len(self.forests))
        found: Any = sum(share * forest.predict(values) for forest in self.forests)
        if self.line is not None:
            found = found + self.line_share * self.line.predict(values)
        return np.maximum(found, self.least)

    def as_arrays(self) -> "Mix":
        """Return the same with trees that can be saved, and that predict without LightGBM."""
        return replace(self, forests=[cast(Boosted, fit).forest() for fit in self.forests])


class Tuning(NamedTuple):
    """The line's share, and for a small table the rounds of boosting and the kind of trees."""

    line_share: float
    rounds: int
    randomised: bool


class Trial(NamedTuple):
    """Out-of-fold predictions of the best mix, and of its two halves."""

    predictions: Array
    tuning: Tuning
    of_line: Array
    of_trees: Array


def try_out(
    rows: TreeRows, splits: Sequence[Split], subsets: Sequence[Any], seed: int, fully: bool = False
) -> Trial:
    """Predict each split's held-out rows from its own subset of features, and tune the mix.

    To try ``fully`` is to go on to sharper trees, if those of a small table were still gaining.
    """
    folds = [(rows.narrowed(subset), split) for subset, split in zip(subsets, splits, strict=True)]
    held = np.concatenate([held for _, held in splits])
    line = np.concatenate([fit_line(r.take(fit)).predict(r.values[new]) for r, (fit, new) in folds])

    def trees(rounds: Sequence[int], randomised: bool) -> dict[tuple[int, bool], Array]:
        found = [_trees_by_round(*fold, rounds, randomised, seed) for fold in folds]
        return {(r, randomised): np.concatenate([each[r] for each in found]) for r in found[0]}

    trial = _best_mix(rows, held, line, tried := trees(_ROUNDS, True))
    if fully and trial.tuning.rounds == _ROUNDS[-1] and trial.tuning.line_share < 0.8:
        tried |= trees(_MORE_ROUNDS, True) | trees(_ROUNDS[1:], False)
        return _best_mix(rows, held, line, tried)
    return trial


def tune_mix(rows: TreeRows, subsets: Sequence[Any], seed: int) -> Tuning | None:
    """Tune a small table's predictor for subsets like these, which take the folds in turn."""
    if not is_small(rows):
        return None
    splits = rows.folds(_TUNING_FOLDS, seed)
    return try_out(rows, splits, list(islice(cycle(subsets), len(splits))), seed, True).tuning


def fit_mix(rows: TreeRows, seed: int, tuning: Tuning | None = None) -> Mix:
    """Fit one target on all columns. A small table is tuned first, unless that is done."""
    if is_small(rows):
        tuning = tuning or cast(Tuning, tune_mix(rows, [np.unique(rows.owner)], seed))
        share, fits = tuning.line_share, []
        if share < 1:
            fits.append(_boost_small(rows, tuning.rounds, tuning.randomised, seed))
    else:
        # Each fit stops early on another fold, so that together they learn from every row.
        count = int(np.clip(len(rows) // (2 * _VALIDATION_ROWS), 5, 20))
        splits = rows.folds(count, seed, _VALIDATION_ROWS)[:_MOST_FITS]
        trees = _TREES_OF_MANY_CLASSES if rows.target.shape[1:] > (3,) else _TREES
        fits = [rows.boost(np.unique(rows.owner), split, trees, seed) for split in splits]
        lines = [fit_line(rows.take(fit)).predict(rows.values[held]) for fit, held in splits]
        held, boosted = np.concatenate([s[1] for s in splits]), [fit.held_out for fit in fits]
        found = _best_mix(rows, held, np.concatenate(lines), {(0, False): np.concatenate(boosted)})
        share = found.tuning.line_share
    return Mix(fits * (share < 1), fit_line(rows) if share else None, share, least_mean(rows))


def least_mean(rows: TreeRows) -> float:
    """Return a floor that keeps amounts and counts positive, as logarithms and deviances need.

    It is a power of ten, so that it is nobody's own value.
    """
    if rows.target.ndim > 1 or rows.target.min() < 0:
        return -np.inf
    least = min(0.01 * rows.target.mean(), rows.target[rows.target > 0].min(initial=np.inf))
    return float(10 ** np.floor(np.log10(max(least, 1e-300))))


def random_trees(
    rows: TreeRows, design: NDArray[Any], count: int, seed: int, **shape: Any
) -> Iterator[Any]:
    """Yield extremely randomised trees that are fitted on the ``design`` of these rows."""
    state, values = np.random.RandomState(seed), np.asfortranarray(design, np.float32)
    codes = rows.codes
    return (random_tree(values, codes, rows.weights, state, **shape) for _ in range(count))


def is_small(rows: TreeRows) -> bool:
    """Whether the trees of these rows have a ``Tuning``, and do not stop early."""
    is_single = not isinstance(rows, JointRows)
    return is_single and len(rows) < FEW_ROWS and rows.target.shape[1:] <= (_MOST_CLASSES_OF_FEW,)


def _boost_small(rows: TreeRows, rounds: int, randomised: bool, seed: int) -> Boosted:
    share = min(1, _MOST_COLUMNS_A_TREE / max(1, len(rows.owner)))
    trees = replace(_SMALL_TREES, max_rounds=rounds, column_share=share, randomised=randomised)
    if isinstance(rows, SurvivalRows):
        trees = replace(trees, max_leaves=_LEAVES_OF_SURVIVAL)
    return rows.boost(np.unique(rows.owner), (np.arange(len(rows)), np.arange(0)), trees, seed)


def _trees_by_round(
    rows: TreeRows, split: Split, rounds: Sequence[int], randomised: bool, seed: int
) -> dict[int, Array]:
    """Predict the held-out rows after some numbers of rounds. A large table has one key, 0."""
    train, new = rows.take(split[0]), rows.values[split[1]]
    if is_small(rows):
        fit = _boost_small(train, max(rounds), randomised, seed)
        return {r: replace(fit, rounds=min(r, fit.rounds)).predict(new) for r in rounds}
    if not len(rows.owner):
        return {0: np.repeat(train.prior()[:1], len(new), axis=0)}
    if rows.suits_boosting:
        trees = _TRIAL_TREES
        if len(rows.owner) > _MOST_FINE_COLUMNS:
            trees = replace(trees, max_bins=_COARSE_BINS)
        return {0: rows.boost(np.unique(rows.owner), split, trees, seed).held_out}
    ranks = np.column_stack([ranks_of(column) for column in rows.values.T])
    new, total = ranks[split[1]], np.zeros(rows.target[split[1]].shape)
    shape = {"max_features": min(0.7, 3 / len(rows.owner) ** 0.5), "min_samples_split": 6}
    for tree in random_trees(train, ranks[split[0]], _TRIAL_FOREST, seed, **shape):
        total += tree_outputs(tree, np.ascontiguousarray(new), rows.target.shape[1])
    return {0: total / _TRIAL_FOREST}


def _best_mix(
    rows: TreeRows, held: Index, line: Array, trees: dict[tuple[int, bool], Array]
) -> Trial:
    def mixed(tuning: Tuning) -> Array:
        share = tuning.line_share
        return np.maximum(share * line + (1 - share) * trees[tuning[1:]], least)

    least = least_mean(rows)
    shares = _SHARES_OF_SURVIVAL if isinstance(rows, SurvivalRows) else _SHARES
    tunings = [Tuning(float(share), *kind) for kind in trees for share in shares]
    best = min(tunings, key=lambda tuning: rows.errors(mixed(tuning), held).sum())
    alone = min(trees.values(), key=lambda found: rows.errors(found, held).sum())
    return Trial(mixed(best), best, line, alone)


def joined(estimates: Sequence[Array]) -> Array:
    """Join the estimates of each single target."""
    return estimates[0] if len(estimates) == 1 else np.column_stack(estimates)
