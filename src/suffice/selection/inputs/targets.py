"""The quantities that a panel must rebuild, as weighted sums of dimensions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from suffice.data.features import positions
from suffice.data.labels import are_strings
from suffice.selection.inputs.encoding import Encoding
from suffice.support.arrays import Array, Index, inverse_deviation
from suffice.support.errors import InputError, listing, notify

LONGEST_SCALE = 10


@dataclass(frozen=True)
class Targets:
    """A sparse matrix T, from dimensions to targets: T[dims[i], slots[i]] = key[i], scaled.

    Target t is part of the quantity ``names[owner[t]]``. ``kind`` says what the quantities are:
    ``columns`` of the table, ``scores`` summed from them, or ``outside`` values.
    """

    kind: str
    names: tuple[str, ...]
    owner: Index
    dims: Index
    slots: Index
    key: Array
    width: int
    scale: Array | None = None

    @property
    def weights(self) -> Array:
        """The entries of T."""
        return self.key if self.scale is None else self.key * self.scale[self.slots]

    def __len__(self) -> int:
        return len(self.owner)

    def of(self, rows: Array, overwrite: bool = False) -> Array:
        """Return ``rows`` @ T, which may be ``rows`` itself. A gap spoils only its own targets."""
        if self.kind == "scores":
            return np.asarray(rows @ self.matrix())
        if len(self) < rows.shape[1]:
            return rows[:, self.dims] * self.weights
        if self.scale is None:
            return rows
        return np.multiply(rows, self.weights, out=rows if overwrite else None)

    def matrix(self) -> sparse.csr_array:
        """Return T."""
        return sparse.csr_array((self.weights, (self.dims, self.slots)), (self.width, len(self)))

    def importance(self) -> Array:
        """The weight that each dimension's own squared error carries."""
        return np.bincount(self.dims, self.weights**2, self.width).astype(np.float64)

    def lie_within(self, dims: Index) -> bool:
        """Whether some targets count, and ``dims`` hold all that those are made of."""
        needed = self.dims[self.weights != 0]
        return len(needed) > 0 and bool(np.isin(needed, dims).all())

    def scaled(self, variance: Array) -> "Targets":
        """Give each quantity a variance of 1, given the unscaled ``variance`` of each target."""
        return replace(self, scale=inverse_deviation(np.bincount(self.owner, variance))[self.owner])


def rebuilds_y(rebuild: Any) -> bool:
    """Whether ``rebuild`` asks for the outside quantities that ``fit`` is given as y."""
    return isinstance(rebuild, str) and rebuild == "y"


def read_targets(rebuild: Any, encoding: Encoding, outside: Encoding | None) -> Targets:
    """Turn a ``rebuild`` argument into unscaled targets."""
    width = len(encoding) + (len(outside) if outside else 0)
    if outside is not None:
        # Each class is a quantity of its own, so that scaling weighs rare and common ones alike.
        each = np.arange(len(outside))
        names = tuple(outside.names())
        return Targets(
            "outside", names, each, len(encoding) + each, each, np.ones(len(each)), width
        )
    if isinstance(rebuild, Mapping):
        return _scores(rebuild, encoding)
    schema = encoding.schema
    any_labels = schema.named and not are_strings(schema.names)  # They may be floats or tuples.
    if rebuild is not None and not any_labels and _holds_values(rebuild):
        raise InputError("rebuild names columns. For outside values use rebuild='y' and fit(X, y).")
    columns = schema.usable if rebuild is None else np.sort(_usable(rebuild, encoding))
    dims = encoding.dims(columns)
    names = tuple(schema.names[j] for j in columns.tolist())
    owner = np.searchsorted(columns, encoding.owner[dims])
    return Targets("columns", names, owner, dims, np.arange(len(dims)), np.ones(len(dims)), width)


def item_ranges(item_range: Any, targets: Targets, encoding: Encoding) -> Array:
    """Give each target the ends of its answer scale, or zeros if it reverses no answers."""
    ends = np.zeros((len(targets), 2))
    for slot in np.unique(targets.slots[targets.key < 0]) if item_range is not False else ():
        columns = encoding.owner[targets.dims[targets.slots == slot]]
        items = [encoding.schema.columns[j] for j in columns]
        low, high = min(item.low for item in items), max(item.high for item in items)
        short = high - low <= LONGEST_SCALE or (low, high) == (0, 100)
        if item_range is not None:
            ends[slot] = item_range
        elif short and low % 1 == high % 1 == 0 and any(item.whole for item in items):
            ends[slot] = low, high
    return ends


def check_item_range(item_range: Any, targets: Targets, encoding: Encoding) -> None:
    """Refuse an answer scale that is no pair of numbers, or that a reverse-keyed item exceeds."""
    name = "--item-range (item_range=)"
    if item_range is None or item_range is False:
        ends = item_ranges(item_range, targets, encoding)
        if found := dict.fromkeys(f"{low:g} to {high:g}" for low, high in ends if low < high):
            notify(
                f"Reversed items are scored on the range of the answers, {' or '.join(found)}. "
                f"{name} gives another."
            )
        return
    if targets.kind != "scores":
        raise InputError(f"{name} is for the scores of a key. Give one, or leave it out.")
    ends = np.asarray(item_range)
    numbers = ends.shape == (2,) and ends.dtype.kind in "iuf" and np.isfinite(ends).all()
    if not numbers or ends[0] >= ends[1]:
        raise InputError(f"{name} needs the lowest and the highest answer, such as 1,5.")
    for column in (
        encoding.schema.columns[j] for j in encoding.owner[targets.dims[targets.key < 0]]
    ):
        if column.low < ends[0] or column.high > ends[1]:
            raise InputError(
                f"{column.name!r} runs from {column.low:g} to {column.high:g}, beyond {name}. "
                "Widen that, or declare codes for gaps with --missing (missing=)."
            )


def _holds_values(rebuild: Any) -> bool:
    """Tell a row's worth of values or labels from a list of columns, which has no repeats."""
    given = np.asarray(rebuild)
    repeats = given.dtype.kind in "iu" and len(np.unique(given)) < given.size
    return given.ndim > 1 or repeats or (given.dtype.kind == "f" and given.size > 0)


def _usable(keys: Any, encoding: Encoding) -> Index:
    schema = encoding.schema
    columns = np.array(positions(keys, schema.names), dtype=np.intp)
    if len(columns) == 0:
        raise InputError("rebuild names no column. Leave it out to rebuild all of them.")
    if len(aside := np.setdiff1d(columns, schema.usable)):
        raise InputError(
            f"{listing(schema.names[j] for j in aside)} is set aside, so it cannot be rebuilt. "
            "To rebuild a column that must not be chosen, exclude it."
        )
    return columns


def _scores(key: Mapping[str, Any], encoding: Encoding) -> Targets:
    if not key:
        raise InputError("The scoring key is empty. Give {score: {column: weight}}.")
    dims, slots, weights = [], [], []
    for slot, (name, items) in enumerate(key.items()):
        if not isinstance(items, Mapping) and not np.iterable(items):
            raise InputError(f"The score {name!r} needs its columns, as {{column: weight}}.")
        given = dict(items) if isinstance(items, Mapping) else dict.fromkeys(items, 1.0)
        for j, weight in zip(_usable(list(given), encoding), given.values(), strict=True):
            column = encoding.schema.columns[j]
            if column.kind != "numeric" or not np.isfinite(weight):
                raise InputError(
                    f"The score {name!r} needs numbers and a finite weight for {column.name!r}."
                    + " For answers in words, see --levels." * (column.kind == "categorical")
                )
            dims.append(np.searchsorted(encoding.owner, j))
            slots.append(slot)
            weights.append(float(weight))
    arrays = np.arange(len(key)), np.array(dims), np.array(slots), np.array(weights)
    return Targets("scores", tuple(map(str, key)), *arrays, len(encoding))
