"""Rank the features behind a decision, by putting in the values of rows with another decision.

Those rows are the *donors*. A *margin* is the log odds by which a row has the decision, so it is
negative once the decision is reversed. Nothing here depends on the other rows of a batch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from suffice.support.arrays import Array, Flags, Index

Margins = Callable[[Index, Index, Flags], Array]
"""Gives the margin of each of some rows, once the features in its mask have its donor's values."""

# Probabilities of exactly 0 and 1 are moved this far inward, so that their log odds are finite.
_LEAST_CHANCE = 1e-6
# A change of margin below this is rounding, as when a model computes in single precision.
_ROUNDING = 1e-4
# A feature is no reason if it contributes less than this share of what the largest one does, or if
# it closes less than this share of the way to reversing the decision.
_LEAST_SHARE, _LEAST_GAIN = 0.05, 0.02
# So many donors find the candidates. On a wide table, a few narrow the features down before that.
_CREDITING_DONORS, _WIDE, _SCREENING_DONORS = 16, 32, 4
# The candidates for the final order, beyond the number of reasons that is asked for.
_SPARE, _USUAL_TOP = 1, 4
_MOST_CELLS = 2**22


class Ranking(NamedTuple):
    """Each row's reasons in order, -1 after the last; and the features that moved its margin.

    ``signs`` is 1 where a feature counts against a row by being high, and -1 by being low.
    """

    order: Index
    moved: Flags
    signs: Array


def margins_of(chances: Array, wanted: int, positive: int, threshold: float | None) -> Array:
    """Return the log odds by which rows x classes probabilities decide for the class ``wanted``."""
    chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    rivals = np.delete(chances, [wanted] if threshold is None else [wanted, positive], axis=1)
    lead = np.log(chances[:, wanted] / rivals.max(axis=1)) if rivals.shape[1] else np.inf
    if threshold is None:
        return np.asarray(lead)
    past_threshold = logit(chances[:, positive]) - logit(threshold)
    return past_threshold if wanted == positive else np.minimum(-past_threshold, lead)


def rank(margins: Margins, changes: Flags, above: Array, shown: Flags, top: int) -> Ranking:
    """Find up to ``top`` reasons for each row.

    ``changes``, of rows x donors x features, marks the replacements that are allowed and that
    would change a value. ``above`` is 1 where the row's value is the higher, and -1 where it is the
    lower. A feature that is ``shown`` is always tried.
    """
    n_rows, _, n_features = changes.shape
    rows = np.arange(n_rows)
    own = margins(rows, np.zeros_like(rows), np.zeros((n_rows, n_features), dtype=bool))
    if n_features > _WIDE:
        rough = contributions(margins, own, changes[:, :_SCREENING_DONORS]).mean(axis=1)
        changes = changes & (shown | _largest(abs(rough), max(_WIDE // 2, 2 * top)))[:, None]
    credits = contributions(margins, own, changes[:, :_CREDITING_DONORS])
    shares, moved = credits.mean(axis=1), np.asarray((abs(credits) > _ROUNDING).any(axis=1))
    adverse = moved & (shares > 0) & (shares >= _LEAST_SHARE * shares.max(axis=1, keepdims=True))
    candidates = adverse & _largest(shares, max(top, _USUAL_TOP) + _SPARE)
    signs = np.sign((credits.clip(0) * above[:, :_CREDITING_DONORS]).sum(axis=1))
    return Ranking(_put_in_order(margins, own, changes, shares, candidates, top), moved, signs)


def contributions(margins: Margins, own: Array, changes: Flags) -> Array:
    """Return rows x donors x features credits, whose mean over donors estimates Shapley values.

    Each row turns into each donor one feature at a time, and a feature is credited with the fall
    in the margin at its step. A row's credits therefore add up to the mean fall, so some feature
    gets credit even where no single replacement moves the model.
    """
    _, n_donors, n_features = changes.shape
    orders = np.argsort(np.random.default_rng(0).random((n_donors, n_features)), axis=1)
    orders[1::2] = orders[: n_donors - 1 : 2, ::-1]  # An order and its reverse err oppositely.
    places = np.argsort(orders, axis=1)
    rows, donors, steps = np.nonzero(np.take_along_axis(changes, orders[None], axis=2))

    def masks(part: slice) -> Flags:
        return changes[rows[part], donors[part]] & (places[donors[part]] <= steps[part, None])

    after = _in_parts(margins, rows, donors, masks, n_features)
    first = np.diff(rows * n_donors + donors, prepend=-1) != 0
    falls = np.zeros(changes.shape)
    falls[rows, donors, orders[donors, steps]] = (
        np.where(first, own[rows], np.roll(after, 1)) - after
    )
    return falls


def _put_in_order(
    margins: Margins, own: Array, changes: Flags, shares: Array, left: Flags, top: int
) -> Index:
    """Of the features that are ``left``, take in turn the one that best reverses the decision.

    The measure is the hinge loss, which gives no credit for going far beyond the cut-off. Without
    that limit, a value that only a few donors have, such as a large capital gain, would come first
    for nearly every row. Where the losses are equal, the larger share wins.
    """
    order, chosen, left = np.full((len(own), top), -1), np.zeros_like(left), left.copy()
    current = np.repeat(own[:, None], changes.shape[1], axis=1)
    goals = np.minimum(own, 0) - 1  # A stand-in for the model may start on the wrong side.
    whole, before = own - goals, own - goals
    for step in range(top):
        rows, features = np.nonzero(left)
        if len(rows) == 0:
            break
        trials = _with_one_more(margins, changes, chosen, current, goals, rows, features)
        losses = np.maximum(trials - goals[rows, None], 0).mean(axis=1)
        by_merit = np.lexsort((losses - _ROUNDING * shares[rows, features], rows))
        best = by_merit[np.unique(rows[by_merit], return_index=True)[1]]
        rows, features, trials, losses = rows[best], features[best], trials[best], losses[best]
        # A model that gives only decisions may need several replacements before it moves at all.
        least = _LEAST_GAIN * whole[rows]
        is_idle = (before[rows] - losses < least) & (whole[rows] - before[rows] >= least)
        left[rows[is_idle]], left[rows, features] = False, False
        rows, features, trials, losses = (v[~is_idle] for v in (rows, features, trials, losses))
        order[rows, step], chosen[rows, features] = features, True
        current[rows], before[rows] = trials, losses
    return order


def _with_one_more(
    margins: Margins,
    changes: Flags,
    chosen: Flags,
    current: Array,
    goals: Array,
    rows: Index,
    features: Index,
) -> Array:
    """Return the margin with each donor, once each row has a feature replaced beside its chosen.

    A donor that has reached the row's goal is not tried again.
    """
    pairs, donors = np.nonzero(changes[rows, :, features] & (current[rows] > goals[rows, None]))
    trials, rows, features = current[rows], rows[pairs], features[pairs]

    def masks(part: slice) -> Flags:
        added = features[part, None] == np.arange(chosen.shape[1])
        return changes[rows[part], donors[part]] & (chosen[rows[part]] | added)

    trials[pairs, donors] = _in_parts(margins, rows, donors, masks, chosen.shape[1])
    return trials


def _in_parts(
    margins: Margins, rows: Index, donors: Index, masks: Callable[[slice], Flags], width: int
) -> Array:
    """Call ``margins`` on a bounded number of values at a time."""
    found, size = np.empty(len(rows)), max(1, _MOST_CELLS // width)
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        found[part] = margins(rows[part], donors[part], masks(part))
    return found


def _largest(numbers: Array, count: int) -> Flags:
    return np.argsort(np.argsort(-numbers, axis=1, kind="stable"), axis=1) < count
