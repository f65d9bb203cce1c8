"""Table columns, or groups of them, as features."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.column_types import few_whole_values
from suffice.data.containers import is_frame
from suffice.data.features import Features
from suffice.data.labels import public_name
from suffice.data.matching import match_names
from suffice.data.matrices import MOST_DENSE_VALUES, as_matrix, dense
from suffice.data.new_rows.parsed import ParsedRows, parse_rows
from suffice.data.new_rows.records import Records
from suffice.data.privacy import private_knots
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.labelled.spaces.space import Hyperparameters, Masks, Space
from suffice.neural.dense import Shape, TableInputs
from suffice.support.arguments import Groups
from suffice.support.errors import silenced

_MOST_CATEGORIES = 64
_LEAST_CATEGORY_ROWS = 3
# Part of the model format: the number of deviations at which values turn logarithmic.
_TAIL = 4


@dataclass(frozen=True)
class ColumnSpace(Space):
    """A table's usable columns in their own units, with an index for each category."""

    schema: Schema
    features: Features

    @property
    def owner(self) -> NDArray[np.intp]:
        """The feature of each column of the values."""
        return self.features.owner[self.features.owner >= 0]

    @property
    def categorical(self) -> Masks:
        """Mark the columns of the values that hold category indices."""
        return np.array([self.schema.columns[j].kind == "categorical" for j in self.schema.usable])

    @property
    def unordered(self) -> Masks:
        """Mark the columns of the values that hold categories with no order."""
        columns = [self.schema.columns[j] for j in self.schema.usable]
        return np.array([column.kind == "categorical" and not column.ordered for column in columns])

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"columns": self.schema.kinds()}

    def read(self, X: Any, unread: Collection[int] = ()) -> ParsedRows:
        if isinstance(X, ParsedRows):
            return X
        return parse_rows(X, self.schema, self.schema.usable.tolist(), unread)

    def encode(self, X: Any) -> NDArray[np.floating]:
        if isinstance(X, ParsedRows):
            return self.scaled(X.codes)
        return self.scaled(self.schema.codes(X, self.schema.usable))

    def scaled(self, codes: NDArray[np.floating]) -> NDArray[np.floating]:
        """Turn the schema's codes of the usable columns into values."""
        return codes

    def raw_values(self, X: Any, rows: NDArray[np.intp], features: NDArray[np.intp]) -> list[Any]:
        """A group's value is a dict of its columns' values. A gap is None."""
        if not isinstance(parsed := X, ParsedRows):
            with silenced():  # Encoding X has given its notices.
                unasked = np.flatnonzero(~np.isin(self.features.owner, features))
                parsed = self.read(X, set(unasked.tolist()))
        result, places = np.empty(len(rows), dtype=object), self.owner
        for feature in set(features.tolist()):
            asked = (features == feature).nonzero()[0]
            parts = {
                self.schema.names[parsed.columns[place]]: parsed.readable(place, rows[asked])
                for place in (places == feature).nonzero()[0].tolist()
            }
            if list(parts) == [self.features.names[feature]]:
                result[asked] = parts[self.features.names[feature]]
            else:
                result[asked] = [
                    dict(zip(map(public_name, parts), v, strict=True))
                    for v in zip(*parts.values(), strict=True)
                ]
        return result.tolist()

    def export_masks(self, masks: Masks, X: Any) -> Masks:
        """A frame's masks follow its own columns, in whatever order they come."""
        return replace(self.features, owner=self.owners(X)).to_columns(masks)

    def owners(self, X: Any) -> NDArray[np.intp]:
        """Return the feature of each of X's columns, or -1 for one that is no feature."""
        has_header = isinstance(X, ParsedRows | Records)
        if not (has_header or is_frame(X)):
            return self.features.owner
        header = self.schema.understand((X if has_header else Table(X)).header)
        if header.names == self.schema.names or not self.schema.is_keyed(header):
            return self.features.owner
        # A column that fitting did not see has position -1, and so takes the appended owner.
        return np.append(self.features.owner, -1)[match_names(header.names, self.schema.names)]

    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(
            epochs=80, most_steps=4000, batch=256, learning_rate=1e-2, weight_decay=0.05
        )


@dataclass(frozen=True)
class PlainSpace(ColumnSpace):
    """The columns as trees and lines take them. A large sparse matrix stays sparse."""

    @property
    def categorical(self) -> Masks:
        """Categories that have an order count as their ranks."""
        return self.unordered

    def encode(self, X: Any) -> NDArray[np.floating]:
        values = super().encode(as_matrix(X) or X)
        return values if math.prod(values.shape) > MOST_DENSE_VALUES else dense(values)

    def available(self, values: NDArray[Any]) -> Masks:
        """Nothing is ever hidden here, so this takes no memory."""
        return np.ones((values.shape[0], 0), dtype=bool)


@dataclass(frozen=True)
class TableSpace(ColumnSpace):
    """Numbers become a scaled value and a few ramps between quantiles; categories are one-hot.

    ``centre`` and ``scale`` belong to the usable columns, and are NaN for categories.
    ``whole_values`` has those of each column with only a few, by position. Older files lack it.
    """

    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    inputs: TableInputs
    whole_values: dict[int, list[int]] | None = None

    @classmethod
    def fit(cls, X: Any, schema: Schema, groups: Groups | None) -> "TableSpace":
        """Learn each column's scale, quantiles and common categories from X."""
        features = Features.of(schema.names, schema.usable, groups)
        codes = schema.codes(X, schema.usable)
        columns = [schema.columns[j] for j in schema.usable]
        pairs = [_location(column, codes[:, i]) for i, column in enumerate(columns)]
        centre, scale = np.array(pairs).T
        values = _squash(codes, centre, scale)
        ramps = _count_ramps(len(codes), int(np.isfinite(centre).sum()))
        rows = [
            (i, features.owner[j], *line)
            for i, (j, column) in enumerate(zip(schema.usable, columns, strict=True))
            for line in _lines(column, values[:, i], ramps)
        ]
        table = np.array(rows).T
        inputs = TableInputs(*table[:3].astype(np.int32), *table[3:].astype(np.float32))
        return cls(schema, features, centre, scale, inputs, few_whole_values(codes, schema.usable))

    @property
    def categorical(self) -> Masks:
        # A shortlist narrows the centres, and not the schema.
        return np.isnan(self.centre)

    def scaled(self, codes: NDArray[np.floating]) -> NDArray[np.floating]:
        return _squash(codes, self.centre, self.scale)

    def unscaled(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Undo ``scaled``, up to rounding."""
        codes, numeric = values.astype(np.float64), np.isfinite(self.centre)
        standard = _TAIL * np.sinh(codes[:, numeric] / _TAIL)
        codes[:, numeric] = self.centre[numeric] + self.scale[numeric] * standard
        return codes


@dataclass(frozen=True)
class RawTableSpace(TableSpace):
    """A table whose values stay in their own units, with every digit, to meet real thresholds."""

    def scaled(self, codes: NDArray[np.floating]) -> NDArray[np.floating]:
        return _as_printed(codes.astype(np.float64))


def _as_printed(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make single precision's 0.3, which is 0.30000001, meet a threshold of 0.3. Overwrites."""
    with np.errstate(all="ignore"):
        single = (values == values.astype(np.float32)) & (values != np.floor(values))
        found = values[single]
        scale = 10 ** (6 - np.floor(np.log10(np.abs(found))))
        printed = np.round(found * scale) / scale
        values[single] = np.where(printed.astype(np.float32) == found, printed, found)
    return values


def _location(column: Column, codes: NDArray[np.floating]) -> tuple[float, float]:
    """Find a centre and a scale that a few extreme values do not move."""
    if column.kind == "categorical":
        return np.nan, np.nan
    present = codes[~np.isnan(codes)].astype(np.float64)
    if len(present) == 0:
        return 0.0, 1.0
    inner = np.clip(present, *np.quantile(present, [0.01, 0.99]))
    return float(inner.mean()), float(inner.std() or present.std() or 1.0)


def _squash(codes: NDArray[Any], centre: NDArray[Any], scale: NDArray[Any]) -> NDArray[np.float32]:
    """Standardise the numbers, with logarithmic tails. Category indices pass unchanged."""
    numeric = np.flatnonzero(np.isfinite(centre))
    with np.errstate(over="ignore"):
        values = codes.astype(np.float32, order="C")
        standard = ((codes[:, numeric] - centre[numeric]) / (_TAIL * scale[numeric])).astype(
            np.float32
        )
    values[:, numeric] = _TAIL * np.arcsinh(standard.clip(-1e30, 1e30))
    return values


def _count_ramps(n_rows: int, n_numeric: int) -> int:
    """Finer steps need more rows to learn from, and wide tables cannot afford many."""
    return min(max(n_rows // 1500, 2), 256 // max(n_numeric, 1), 24)


def _lines(column: Column, values: NDArray[np.float32], ramps: int) -> list[tuple[float, ...]]:
    """List the (shape, centre, slope) of a column's inputs. See ``TableInputs``."""
    present = values[~np.isnan(values)]
    lines: list[tuple[float, ...]] = [(Shape.GAP, 0, 0)] if column.has_gaps else []
    if column.kind == "categorical":
        counts = np.bincount(present.astype(int), minlength=1)
        common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
        enough = min(_LEAST_CATEGORY_ROWS, counts.max())
        return lines + [(Shape.CATEGORY, code, 1) for code in common if counts[code] >= enough]
    lines.append((Shape.LINE, 0, 1))
    distinct = np.unique(present)
    if ramps >= 2 and len(distinct) > 2:
        levels = np.linspace(0, 1, ramps + 1)[1:-1]
        knots = private_knots(present, levels, ramps // 2 + 1)
        lines.append((Shape.BOWL, 0, 1))
        lines += [(Shape.RAMP, (a + b) / 2, 1 / max(b - a, 1e-20)) for a, b in pairwise(knots)]
    return lines
