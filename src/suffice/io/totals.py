"""Find the rows of a table that add up other rows."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
import polars as pl

from suffice.support.arrays import Array
from suffice.support.errors import InputError, counted, listing

_LABEL = (
    r"(?i)^\W*((grand |sub.?)?totals?\b|(sum|summe|gesamt|insgesamt|mean|average)\W*$)|\btotal$"
)
_PROBED_COLUMNS, _PROBED_LABELS = 60, 40
# A total that was rounded is this close to the sum, and one that counts withheld rows this near.
_EXACT, _NEAR = 0.002, 0.15
_KEEP = "--skip-footer 0 keeps every row"


def find_totals(name: str, table: pl.DataFrame) -> list[int]:
    """List the rows that are the total or the mean of the others, or a labelled subtotal.

    A first, last or labelled row that is only near the total is refused.
    """
    values = _numbers(table)
    if values.size == 0 or len(values) < 3:
        return []
    labelled, found = _subtotals(values, _labelled(table))
    rest = np.delete(np.arange(len(values)), found)
    suspects = {rest[0], rest[-1], *labelled} - {*found}
    for row in {rest[_largest(values[rest])], *suspects} if len(rest) > 5 else ():
        others = values[rest[rest != row]]
        if _sums_up(values[row], others, _EXACT) or _averages(values[row], others):
            return sorted([*found, int(row)])
        if row in suspects and _sums_up(values[row], others, _NEAR):
            raise InputError(
                f"Row {row + 1:,} of {name} is close to the total of the other rows. Remove it, or "
                f"if it is a row of data, {_KEEP}."
            )
    return found


def describe_totals(name: str, rows: list[int]) -> str:
    """Say that these rows were skipped."""
    where = listing(row + 1 for row in rows).replace("'", "")
    return f"Skipped {counted(len(rows), 'row')} of totals in {name}: row {where} ({_KEEP})."


def refusing_totals(name: str, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Pass on a long table's batches, then raise if a row was the total of all the others."""
    sums, largest, start = [], {}, 0
    for batch in batches:
        yield batch
        if (values := _numbers(batch)).size:
            row = _largest(values)
            largest[start + row] = values[row].copy()  # A view would keep its whole batch.
            sums.append(np.nansum(values, axis=0))
        start += batch.height
    for row, values in largest.items():
        if _close(values, np.sum(sums, axis=0) - values, _EXACT, least=2):
            raise InputError(
                f"Row {row + 1:,} of {name} is the total of the other rows. Remove it, or if it "
                f"is a row of data, {_KEEP}."
            )


def _numbers(table: pl.DataFrame) -> Array:
    numeric = [j for j, kind in enumerate(table.dtypes) if kind.is_numeric()][:_PROBED_COLUMNS]
    values = table[:, numeric].cast(pl.Float64).to_numpy() if numeric else np.empty((0, 0))
    return np.where(np.abs(values) < 1e150, values, np.nan)


def _labelled(table: pl.DataFrame) -> list[int]:
    text = [j for j, kind in enumerate(table.dtypes) if kind == pl.String][:3]
    marks = [table[:, j].str.contains(_LABEL).fill_null(False).to_numpy() for j in text]
    rows = np.flatnonzero(np.any(marks, axis=0)) if marks else np.arange(0)
    # A label that half of the rows have is a category.
    return rows.tolist() if 2 * len(rows) < table.height else []


def _subtotals(values: Array, labelled: list[int]) -> tuple[list[int], list[int]]:
    """Return the rows whose label means a total, and those of them that do add up others."""
    data, edges = np.delete(values, labelled, axis=0), [-1, *labelled, len(values)]
    spans = list(zip(edges, labelled, edges[2:], strict=False))

    def adds_up(before: int, row: int, after: int) -> bool:
        return any(
            _sums_up(values[row], part, _EXACT, least=1) or _averages(values[row], part, least=1)
            for part in (values[before + 1 : row], values[row + 1 : after], data)
        )

    matches = [adds_up(*span) for span in spans[:_PROBED_LABELS]]
    # A label whose rows mostly add up nothing is a category, such as "Average" or "Total knee".
    if len(spans) > 2 and np.mean(matches) <= 0.5:
        return [], []
    matches += [adds_up(*span) for span in spans[_PROBED_LABELS:]]
    return labelled, list(compress(labelled, matches))


def _largest(values: Array) -> int:
    """Find the row that is the largest in the most columns."""
    return int(np.bincount(np.nan_to_num(np.abs(values)).argmax(axis=0)).argmax())


def _sums_up(row: Array, others: Array, tolerance: float, least: int = 2) -> bool:
    added = np.count_nonzero(np.nan_to_num(others), axis=0) >= (2 if least == 1 else 5)
    return _close(row[added], np.nansum(others[:, added], axis=0), tolerance, least)


def _close(row: Array, sums: Array, tolerance: float, least: int) -> bool:
    """Whether they agree in half of the filled columns. Years and rates are not added up."""
    agree = np.count_nonzero(np.abs(row - sums) < tolerance * np.abs(row))
    return bool(agree >= max(least, np.count_nonzero(np.isfinite(row)) / 2))


def _averages(row: Array, others: Array, least: int = 4) -> bool:
    varied = np.isfinite(row) & (np.isfinite(others).sum(axis=0) > 2)
    if not varied.any():
        return False
    mean, spread = np.nanmean(others[:, varied], axis=0), np.nanstd(others[:, varied], axis=0)
    offsets = np.abs(row[varied] - mean)[spread > 0] / spread[spread > 0]
    # About one ordinary row in a million comes this near to four means.
    return len(offsets) >= least and bool(offsets.max() < 0.03)
