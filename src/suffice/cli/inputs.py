"""Load a command's table, and divide its columns by the part that each plays."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from suffice.cli.options import Columns, Splitting
from suffice.data.features import gap_codes
from suffice.data.table import without_codes
from suffice.io.source import TableSource
from suffice.support.errors import InputError, notify


@dataclass(frozen=True)
class Inputs:
    """A table, ready for an estimator.

    Attributes
    ----------
    table : every column of the file, for writing rows back out.
    X : the same without the target.
    y : the target, with the codes of ``--missing`` as gaps.
    groups, time : the values of ``--split-by`` and ``--time``.
    params : ``ignore``, ``keep``, ``categorical`` and ``missing``, to pass to an estimator.
    """

    table: pl.DataFrame
    X: pl.DataFrame
    y: pl.Series | None
    groups: pl.Series | None
    time: pl.Series | None
    params: dict[str, Any]


def load_inputs(
    source: TableSource, columns: Columns, splitting: Splitting, target: str | None = None
) -> Inputs:
    """Read all of ``source``. Misspelt names are refused before the rows are read."""
    params = column_params(source, columns, splitting, target)
    target, split_by, time = (
        None if name is None else source.find(name)
        for name in (target, splitting.split_by, splitting.time)
    )
    table = source.read()
    y = None
    if target is not None:
        y = without_codes(table[target], missing_codes(source, columns).get(target, []))
        declared = map(source.find, [*(columns.keep or ()), *(columns.categorical or ())])
        if y.dtype == pl.String and target in declared:
            y = y.cast(pl.Categorical)
    return Inputs(
        table=table,
        X=table if target is None else table.drop(target),
        y=y,
        groups=None if split_by is None else table[split_by],
        time=None if time is None else table[time],
        params=params,
    )


def column_params(
    source: TableSource, columns: Columns, splitting: Splitting, target: str | None = None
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
    target = None if target is None else source.find(target)
    missing = missing_codes(source, columns)
    if target in ignore:
        raise InputError(f"{target!r} is the target, so it cannot be ignored. Drop --ignore.")
    labels = [name for name in source.labels if name not in [target, *keep, *ignore]]
    for name in labels:
        notify(f"Set aside {name!r}, which is stored beside the table. --keep {name} uses it.")
    aside = dict.fromkeys([*ignore, *labels, *(name for name in splitters if name not in keep)])
    subjects = [source.find(splitting.split_by)] if splitting.split_by else []
    source.declare([*aside, *categorical, *splitters], missing, codes=[*categorical, *subjects])
    return {
        "ignore": [name for name in aside if name != target] or None,
        "keep": [name for name in keep if name != target] or None,
        "categorical": [name for name in categorical if name != target] or None,
        "missing": {name: codes for name, codes in missing.items() if name != target} or None,
    }


def missing_codes(source: TableSource, columns: Columns) -> dict[str, list[str]]:
    """Return the values of ``--missing``, by the file's own column names."""
    codes = gap_codes(columns.missing_codes(), source.names)
    return {source.names[j]: list(values) for j, values in codes.items()}
