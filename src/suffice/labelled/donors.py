"""What fitting keeps, so that a row can later be compared with rows of another class."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import spelling
from suffice.data.containers import as_array, is_frame, is_pandas, take_rows, to_polars
from suffice.data.privacy import LEAST_ROWS, private_quantiles
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.table import TableSpace
from suffice.support.arrays import Array, Index

N_DONORS = 32
_BACKGROUND_ROWS = 1024
_CLEARLY_APART = 3


@dataclass(frozen=True, eq=False)
class Background:
    """Some fitted rows as the user's model takes them, and the weight that each stands for.

    These are people's own rows, so a model file never holds them.
    """

    table: Any
    weights: Array

    @classmethod
    def of(cls, X: Any, kept: Index, rows: Rows) -> "Background":
        """Sample as many rows of X for a rare class as for a common one. ``rows`` are ``kept``."""
        classes, rng = np.unique(rows.codes), np.random.default_rng(0)
        each, drawn = max(N_DONORS, _BACKGROUND_ROWS // len(classes)), []
        weights = rows.weights.copy()
        for code in classes:
            members = np.flatnonzero(rows.codes == code)
            drawn.append(rng.permutation(members)[:each])
            weights[members] *= len(members) / len(drawn[-1])
        chosen = np.concatenate(drawn)
        return cls(take_rows(as_model_table(X), kept[chosen]), weights[chosen])

    def donors(self, eligible: NDArray[np.bool_]) -> Any:
        """Draw donors from the rows that are ``eligible``, of which there must be some."""
        return take_rows(self.table, _draw(self.weights * eligible))


@dataclass(frozen=True, eq=False)
class ClassQuantiles:
    """How each column is distributed in each class, with nothing to link one column to another.

    ``values`` is classes x quantiles x columns, encoded. ``shares`` is each class's weight.
    """

    values: NDArray[Any]
    shares: Array

    @classmethod
    def of(
        cls, rows: Rows, usable: NDArray[np.bool_], categorical: NDArray[np.bool_]
    ) -> "ClassQuantiles":
        """Summarize the ``usable`` columns, and leave the others blank."""
        rng, quantiles, shares = np.random.default_rng(0), [], []
        for code in range(rows.labels.shape[1]):
            members = rows.codes == code
            source = rows[members] if members.sum() >= LEAST_ROWS else rows
            drawn = source[rng.permutation(len(source))[:_BACKGROUND_ROWS]]
            levels, least = (np.arange(N_DONORS) + 0.5) / N_DONORS, min(LEAST_ROWS, len(drawn))
            found = private_quantiles(drawn.values, levels, drawn.weights, least)
            found[:, categorical] = found[:, categorical].round()  # A mean of codes is no code.
            quantiles.append(found)
            shares.append(rows.weights[members].sum() / rows.weights.sum())
        return cls(np.where(usable, quantiles, np.nan), np.array(shares))

    def donors(self, wanted: int, one_hot: Iterable[Index] = ()) -> NDArray[Any]:
        """Make up encoded rows of the classes other than ``wanted``, by shuffling each column.

        The columns of a ``one_hot`` set take turns, so that no row has two of them set.
        """
        made, rng = self.values.copy(), np.random.default_rng(0)
        for half in made[:, ::2], made[:, 1::2]:  # Each keeps every second quantile.
            rng.permuted(half, axis=1, out=half)
        for columns, (code, own) in product(one_hot, enumerate(self.values)):
            ends = np.cumsum((own[:, columns] > self.values[:, 0, columns].min(axis=0)).sum(axis=0))
            for column, end in zip(columns, ends, strict=True):
                made[code, :, column] = np.roll(own[:, column], end)
        # A class with no rows still counts a little, in case it is the only other one.
        weights = np.where(np.arange(len(made)) == wanted, 0, self.shares + 1e-12)
        return np.concatenate(made)[_draw(np.repeat(weights, made.shape[1]))]


def one_hot_sets(space: TableSpace, values: NDArray[Any]) -> dict[str, list[int]]:
    """Find the flags named like ``home_own`` and ``home_rent``, of which no row has two.

    Returns their features, under the start that their names share.
    """
    by_start, is_set = dict[str, list[int]](), {}
    owner = space.owner
    for place, j in enumerate(space.schema.usable):
        column, feature = space.schema.columns[j], int(owner[place])
        is_flag = column.kind == "numeric" and (column.low, column.high, column.whole) == (
            0,
            1,
            True,
        )
        is_flag |= list(map(spelling, column.categories)) == ["false", "true"]
        if is_flag and space.features.names[feature] == column.name:
            is_set[feature] = values[:, place] > np.fmin.reduce(values[:, place])
            for end in re.finditer(r"(?<=[^_.=: ])[_.=: ](?=.)", column.name):
                by_start.setdefault(column.name[: end.start()], []).append(feature)
    found, taken = {}, set[int]()
    for start, members in sorted(by_start.items(), key=lambda pair: (-len(pair[1]), -len(pair[0]))):
        hot = np.sum([is_set[j] for j in members], axis=0)
        # Two rare flags can avoid each other by chance.
        by_chance = (hot.sum() ** 2 - sum(is_set[j].sum() ** 2 for j in members)) / 2 / len(hot)
        if hot.max() == 1 and by_chance >= _CLEARLY_APART and taken.isdisjoint(members):
            found[start] = members
            taken.update(members)
    return found


def as_model_table(X: Any) -> Any:
    """Return a table as a pandas frame, a Polars frame or an array, whose rows can be taken."""
    return X if is_pandas(X) else to_polars(X) if is_frame(X) else as_array(X)


def _draw(weights: Array) -> Index:
    """Pick ``N_DONORS`` positions in proportion to their weights, always the same ones."""
    ends = np.cumsum(weights)
    drawn = np.searchsorted(ends, (np.arange(N_DONORS) + 0.5) * ends[-1] / N_DONORS)
    # The first few, and the first half, are then a fair sample too.
    halves = np.random.default_rng(0).permuted([drawn[1::2], drawn[::2]], axis=1)
    return halves.ravel()
