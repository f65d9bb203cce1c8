"""Load a command's table, and divide its columns by the part that each plays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from suffice.cli.options import Columns, Prediction, Reading, Splitting
from suffice.data.containers import build_frame
from suffice.data.features import gap_codes, positions
from suffice.data.images import LazyImages
from suffice.data.table import without_codes
from suffice.io.source import TableSource
from suffice.labelled.rows import Examples, by_row
from suffice.support.errors import InputError, listing, notify


@dataclass(frozen=True)
class Inputs:
    """What a command has loaded, ready for an estimator.

    Attributes
    ----------
    examples : the rows, with their target, subjects, weights and times.
    table : the file's columns but for pixels, or a folder's file names and classes.
    settings : the arguments that say how to read X and y. Those left to a guess are absent.
    columns : the kind of each column, if no schema will say: for sentences and images.
    files : each image's path within its folder.
    missing : the codes of ``--missing``, by column.
    source : the file that the table came from.
    targets : the columns that y was read from.
    """

    examples: Examples
    table: pl.DataFrame
    settings: dict[str, Any]
    columns: dict[str, str] | None = None
    files: list[str] | None = None
    missing: dict[str, list[str]] = field(default_factory=dict)
    source: TableSource | None = None
    targets: Sequence[str] = ()

    def with_examples(self, **changes: Any) -> "Inputs":
        """Return a copy whose examples have other fields."""
        return replace(self, examples=self.examples._replace(**changes))

    def arguments(self, splitting: Splitting) -> dict[str, Any]:
        """Return the examples as arguments of ``evaluate`` or ``audit``."""
        X, y, groups, weights, time, _ = self.examples
        return {"X": X, "y": y, "sample_weight": weights, **splitting.arguments(groups, time)}

    def row_names(self, identifier: str | None) -> list[str] | None:
        """Name each row by this column, or an image by its file. None leaves rows numbered."""
        if identifier is None:
            return self.files
        values = self.table[:, positions(identifier, self.table.columns)[0]]
        return [f"{values.name} {'missing' if value is None else value}" for value in values]

    def copy_for(self, output: Path) -> pl.DataFrame:
        """Return the table with its cells as they were typed, to write to ``output``."""
        if self.source is None:
            return self.table
        return self.source.copy_for(output, self.table)[self.table.columns]

    @property
    def holds_images(self) -> bool:
        """Whether X is an array of images, and not a frame."""
        return isinstance(self.examples.X, np.ndarray | LazyImages)


def load_inputs(
    source: TableSource, columns: Columns, splitting: Splitting, goal: Prediction | None = None
) -> Inputs:
    """Read all of ``source``. Misspelt names are refused before the rows are read."""
    targets = [source.find(name) for name in goal.columns(source.names)] if goal else []
    if len(set(targets)) < len(targets):
        raise InputError(f"{listing(targets)} name one column twice. Give each a single part.")
    params = column_params(source, columns, splitting, targets)
    split_by, time = (name and source.find(name) for name in (splitting.split_by, splitting.time))
    table, parts, missing = source.read(), [], missing_codes(source, columns)
    declared = set(map(source.find, [*(columns.keep or ()), *(columns.categorical or ())]))
    for name in targets:
        part = without_codes(table[name], missing.get(name, []))
        is_declared = name in declared and (part.dtype == pl.String or len(targets) > 1)
        parts.append(part.cast(pl.String).cast(pl.Categorical) if is_declared else part)
    X, y = table.drop(targets), goal and as_target(parts, goal)
    groups, times = (table[name] if name else None for name in (split_by, time))
    examples = Examples(X, y, groups, time=times)
    return Inputs(examples, table, params, missing=missing, source=source, targets=targets)


def as_target(parts: Sequence[Any], goal: Prediction) -> Any:
    """Make y of the series that ``goal`` names."""
    if goal.event is not None:
        return by_row(tuple(parts))
    if len(parts) == 1:
        return parts[0]
    return build_frame({part.name: part for part in parts}, like=parts[0].to_frame())


def column_params(
    source: TableSource, columns: Columns, splitting: Splitting, targets: Sequence[str] = ()
) -> dict[str, Any]:
    """Return an estimator's ``ignore``, ``keep``, ``categorical`` and ``missing``.

    The columns that split rows, and the labels of a ``.npz`` file, are ignored unless kept.
    The source is told which columns may hold words, so call this before reading it.
    """
    ignore, keep, categorical, splitters = (
        [source.find(name) for name in names or [] if name is not None]
        for names in (
            columns.ignore,
            columns.keep,
            columns.categorical,
            [splitting.split_by, splitting.time],
        )
    )
    missing = missing_codes(source, columns)
    for target in set(targets) & set(ignore):
        raise InputError(f"{target!r} is the target, so it cannot be ignored. Drop --ignore.")
    labels = [name for name in source.labels if name not in [*targets, *keep, *ignore]]
    for name in labels:
        notify(f"Set aside {name!r}, which is stored beside the table. --keep {name} uses it.")
    aside = dict.fromkeys([*ignore, *labels, *(name for name in splitters if name not in keep)])
    subjects = [source.find(splitting.split_by)] if splitting.split_by else []
    source.declare([*aside, *categorical, *splitters], missing, codes=[*categorical, *subjects])
    return {
        "ignore": [name for name in aside if name not in targets] or None,
        "keep": [name for name in keep if name not in targets] or None,
        "categorical": [name for name in categorical if name not in targets] or None,
        "missing": {name: codes for name, codes in missing.items() if name not in targets} or None,
    }


def missing_codes(source: TableSource, columns: Columns) -> dict[str, list[str]]:
    """Return the values of ``--missing``, by the file's own column names."""
    codes = gap_codes(columns.missing_codes(), source.names)
    return {source.names[j]: list(values) for j, values in codes.items()}


def check_folder_options(folder: Path, reading: Reading, columns: Columns, *named: Any) -> None:
    """Refuse the options that only a table has. ``named`` holds others that name its columns."""
    if (reading, columns) != (Reading(), Columns()) or any(named):
        raise InputError(f"{folder} is a folder, so the options about columns do not apply.")
