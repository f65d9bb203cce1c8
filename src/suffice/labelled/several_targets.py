"""Several targets, numbers or classes, which one subset of features is to serve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.containers import as_array, columns_of, in_memory, is_frame
from suffice.data.matching import match_names
from suffice.labelled.target import Target, Task
from suffice.support.arrays import Array
from suffice.support.errors import InputError, listing


def as_several(y: Any) -> dict[str, Any] | None:
    """Return the columns of y by name, if it has more than one."""
    y = in_memory(y)
    if is_frame(y):
        return columns_of(y) if y.shape[1] > 1 else None
    is_nested = isinstance(y, list | tuple) and len(y) > 0 and np.ndim(y[0]) == 1
    if not is_nested and len(getattr(y, "shape", ())) != 2:
        return None
    y = as_array(y.toarray() if hasattr(y, "toarray") else y)
    return {f"y{j + 1}": y[:, j] for j in range(y.shape[1])} if y.shape[1] > 1 else None


@dataclass(frozen=True, kw_only=True)
class SeveralTargets(Target):
    """Its codes have a column for each of the ``parts``, with NaN where a row lacks that target.

    Its estimates have a column for each number, and one for each class.
    """

    parts: tuple[Target, ...]

    @classmethod
    def of(cls, parts: Sequence[Target]) -> "SeveralTargets":
        """Join targets."""
        column = Column(f"{len(parts):,} targets", "ignored")
        return cls(column, np.array([]), parts=tuple(parts))

    @property
    def task(self) -> Task:
        return "several"

    @property
    def names(self) -> list[str]:
        return [part.column.name for part in self.parts]

    @property
    def each(self) -> tuple[Target, ...]:
        return self.parts

    def encode(self, y: Any) -> Array:
        return np.column_stack([part.encode(column) for part, column in self.columns(y)])

    def encode_to_score(self, y: Any) -> Array:
        return np.column_stack([part.encode_to_score(column) for part, column in self.columns(y)])

    def by_part(self, estimates: Array) -> list[Array]:
        """Take estimates apart into each target's means or class probabilities."""
        ends = np.cumsum([len(part.classes) or 1 for part in self.parts])
        blocks = np.split(estimates, ends[:-1], axis=1)
        return [block[:, 0] if block.shape[1] == 1 else block for block in blocks]

    def outputs(self, codes: Array, weights: Array) -> Array:
        """Centre each target, and scale it to a variance of 1. A gap is NaN."""
        blocks = []
        for part, column in zip(self.parts, codes.T, strict=True):
            known = ~np.isnan(column)
            block = np.full((len(column), len(part.classes) or 1), np.nan)
            if known.any():
                values = part.outputs(column[known], weights[known]).reshape(known.sum(), -1)
                values = values - np.average(values, 0, weights[known])
                variance = np.average((values**2).sum(axis=1), weights=weights[known])
                block[known] = values / (np.sqrt(variance) or 1)
            blocks.append(block)
        return np.hstack(blocks)

    def joined(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Put each target's predictions side by side, without turning numbers into text."""
        kinds = {each.dtype.kind for each in predictions}
        is_alike = len(kinds) == 1 or kinds <= set("iuf")
        return np.column_stack([p if is_alike else p.astype(object) for p in predictions])

    def columns(self, y: Any) -> Iterator[tuple[Target, Any]]:
        """Pair each target with its column of y: by name if they all match, and else in order."""
        given = as_several(y) or {}
        places, columns = match_names(self.names, list(given)), list(given.values())
        if min(places) < 0:
            if len(given) != len(self.parts) or max(places) >= 0:
                raise InputError(f"y needs a column for each of {listing(self.names)}.")
            places = list(range(len(given)))
        return zip(self.parts, (columns[j] for j in places), strict=True)
