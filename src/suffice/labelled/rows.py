"""Rows with their targets: as the caller gives them, and encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.data.containers import as_vector, in_memory, is_annotated
from suffice.data.matrices import cell_labels
from suffice.labelled.spaces.space import Masks
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError


class Examples(NamedTuple):
    """Rows with their target, subjects, weights, times and names, as the caller gives them."""

    X: Any
    y: Any = None
    groups: Any = None
    weights: Any = None
    time: Any = None
    names: Sequence[str] | None = None

    def in_memory(self) -> "Examples":
        """Collect X and y, if they are lazy, and give y one entry a row."""
        return self._replace(X=in_memory(self.X), y=by_row(self.y))


def by_row(y: Any) -> Any:
    """Bring y into memory. (event, time) becomes a structured array, which a frame never is."""
    if isinstance(y, np.ndarray) and len(y.dtype.names or ()) == 2:
        return np.asarray(y)
    if not (isinstance(y, tuple) and len(y) == 2 and all(np.ndim(part) == 1 for part in y)):
        return in_memory(y)
    if len(y[0]) != len(y[1]):
        raise InputError(f"y has {len(y[0]):,} events, but {len(y[1]):,} times.")
    names = [str(getattr(part, "name", None) or "") for part in y]
    names = names if all(names) and names[0] != names[1] else ["event", "time"]
    parts = [np.asarray(as_vector(part, "y")) for part in y]
    found = np.empty(len(y[0]), [(n, part.dtype) for n, part in zip(names, parts, strict=True)])
    found[names[0]], found[names[1]] = parts
    return found


def with_plain_target(given: Examples) -> Examples:
    """Flatten a y of one column, and look up one that names a column of AnnData's ``.obs``."""
    if isinstance(y := by_row(given.y), np.ndarray) and y.shape[1:] == (1,):
        from sklearn.utils import column_or_1d

        y = column_or_1d(y, warn=True)
    if is_annotated(given.X) and isinstance(y, str):
        y = cell_labels(given.X, y)
    return given._replace(y=y)


def read_test(test: Sequence[Any] | None) -> Examples | None:
    """Read the ``test`` argument of ``evaluate``."""
    if test is not None and not (isinstance(test, tuple | list) and 2 <= len(test) <= 4):
        raise InputError("test is a pair (X, y), which groups and sample_weight may follow.")
    return None if test is None else Examples(*test[:2], *map(in_memory, test[2:])).in_memory()


@dataclass(frozen=True)
class Rows:
    """Each row's values, the features that it has, its label, its target and its weight.

    ``codes`` are class indices or numbers, and ``labels`` the same as distributions over levels.
    """

    values: NDArray[Any]
    available: Masks
    labels: NDArray[np.float32]
    codes: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Rows":
        return Rows(*(part[rows] for part in vars(self).values()))

    def __add__(self, other: "Rows") -> "Rows":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        joined: Any = (
            sparse.vstack(p, "csr") if any(map(sparse.issparse, p)) else np.concatenate(p)
            for p in pairs
        )
        return Rows(*joined)

    def draw(self, rng: np.random.Generator, count: int) -> Index:
        """Draw ``count`` row numbers, each as nearly in proportion to its weight as can be."""
        if np.ptp(self.weights) > 0:
            return rng.permutation(self._systematic(count, rng.random()))
        whole, rest = divmod(count, len(self))
        passes = [rng.permutation(len(self)) for _ in range(whole)]
        return np.concatenate([*passes, rng.choice(len(self), rest, replace=False)])

    def thinned(self, most: int) -> "Rows":
        """Return up to ``most`` rows at even steps, since a file may be sorted by its target."""
        return self if len(self) <= most else self[np.arange(most) * len(self) // most]

    def sample(self, most: int) -> "Rows":
        """Return up to ``most`` rows that stand for these, and need no weights to do so."""
        if np.ptp(self.weights) == 0:
            return self.thinned(most)
        drawn = self[self._systematic(most, 0.5)]
        return Rows(drawn.values, drawn.available, drawn.labels, drawn.codes, np.ones(most))

    def _systematic(self, count: int, offset: float) -> Index:
        ends = np.cumsum(self.weights)
        return np.searchsorted(ends, (np.arange(count) + offset) * (ends[-1] / count)).clip(
            max=len(self) - 1
        )


def strata_of(codes: NDArray[Any], regression: bool) -> Index:
    """Return classes, or the quintile of a regression's value."""
    if regression:
        return np.searchsorted(np.quantile(codes, [0.2, 0.4, 0.6, 0.8]), codes)
    return codes.astype(np.intp)
