"""Learn-then-Test (Angelopoulos et al., 2021) for a rule that stops once its doubt is low.

``LEVELS`` lists the levels of doubt at which a row might stop, strictest first. They are tested in
that order until one fails. A wrong level can be taken only if the first wrong one passes, so the
tests need no correction for their number.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.support.arrays import Array, Index

#: At the first level no row stops early, since a doubt is never negative.
LEVELS = np.r_[-1, np.geomspace(1e-6, 1, 511)]


def totals_by_level(doubts: Array, amounts: NDArray[np.number]) -> Array:
    """For each level, add up the ``amounts`` at the steps where the rows would stop.

    Both arrays are rows x steps. A row stops at the first step whose doubt is at most the level,
    and has a doubt of -inf where it can go no further.
    """
    # A row stops at a step under the levels from ``first`` up to those that stopped it before.
    first = np.searchsorted(LEVELS, np.minimum.accumulate(doubts, axis=1))
    earlier = np.c_[np.full(len(first), len(LEVELS)), first[:, :-1]]
    begun, ended = (
        np.bincount(places.ravel(), amounts.ravel(), len(LEVELS) + 1) for places in (first, earlier)
    )
    return np.cumsum(begun - ended)[:-1]


def loosest_level(misses: Array, counts: Index, limits: Array, risk: float) -> int:
    """Return the position of the last level that passes, as all before it did, or -1.

    ``misses`` is limits x levels, out of ``counts`` rows for each limit. A level passes if an exact
    binomial test rejects, at ``risk``, that any limit is exceeded. As all must be rejected, that
    needs no correction either.
    """
    chances = special.bdtr(misses.round(), counts[:, None], limits[:, None])
    return int(np.argmin(np.r_[(chances <= risk).all(axis=0), False])) - 1


def upper_bounds(misses: Array, counts: Index, risk: float) -> Array:
    """Return Clopper and Pearson's upper bound on each share."""
    bounds = special.betaincinv(misses + 1, np.maximum(counts - misses, 1e-9), 1 - risk)
    return np.where(misses < counts, bounds, 1)


def rows_needed(limits: Array, risk: float) -> Index:
    """Count the rows with which each limit can be shown, if none of them differs."""
    return np.ceil(np.log(risk) / np.log1p(-limits)).astype(np.intp)
