"""Decide whether a row names the columns, and make the names usable."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.data.labels import default_names
from suffice.data.parsing.words import cell_kind
from suffice.io.format import DEFUSED
from suffice.io.text.records import TextRow
from suffice.support.errors import InputError, listing, notify

PROBED_COLUMNS = 60


def typed_columns(body: Sequence[TextRow], width: int) -> dict[int, str]:
    """Find which of the first and last columns hold mostly numbers, or mostly dates."""
    typed = {}
    for j in sorted({*range(width)[:PROBED_COLUMNS], *range(width)[-PROBED_COLUMNS:]}):
        kinds = Counter(cell_kind(row.cells[j]) for row in body)
        del kinds["gap"]
        for kind in ("number", "date"):
            if kinds[kind] and kinds[kind] >= 0.75 * kinds.total():
                typed[j] = kind
    return typed


def fits(row: TextRow, typed: dict[int, str]) -> tuple[int, int]:
    """Count the cells that agree with their column's kind, and those that do not."""
    kinds = [(cell_kind(row.cells[j]), kind) for j, kind in typed.items() if j < len(row.cells)]
    agree = sum(found == kind for found, kind in kinds)
    return agree, sum(found != "gap" for found, _ in kinds) - agree


def is_header(name: str, top: TextRow, rest: Sequence[TextRow], typed: dict[int, str]) -> bool:
    """Whether ``top`` is unlike the rows below it."""
    if len(top.cells) == 1 and not typed and len(top.cells[0].split()) > 3:
        return False  # One sentence a line.
    if not (body := [row.cells for row in rest if len(row.cells) == len(top.cells)]):
        return bool(rest) or all(cell_kind(cell) in ("word", "gap") for cell in top.cells)
    if not typed:
        probed = range(min(len(top.cells), PROBED_COLUMNS))
        recurs = [any(cells[j].strip() == top.cells[j].strip() for cells in body) for j in probed]
        return 2 * sum(recurs) < len(recurs)
    agree, differ = fits(top, typed)
    if differ >= max(agree, 1):
        return True
    columns = [j for j in typed if j < len(top.cells) and cell_kind(top.cells[j]) == "number"]
    numbers = np.array([[_number(cells[j]) for j in columns] for cells in [top.cells, *body]])
    no_corner = not top.cells[0].strip() and all(cells[0].strip() for cells in body)
    if columns and _is_series(numbers, hinted=no_corner or differ > 0):
        if numbers[0, 0] not in (0, 1):
            notify(f"Took the numbers on line {top.line} of {name} as its header (--no-header).")
        return True
    low, high = np.fmin.reduce(numbers[1:]), np.fmax.reduce(numbers[1:])
    apart = np.abs(numbers[0] - (low + high) / 2) > 2 * (high - low)
    if len(body) >= 5 and len(set(numbers[0])) == len(columns) > 1 and apart.all():
        raise InputError(
            f"The numbers on line {top.line} of {name} lie far from those below, so they may be "
            "names or data. Pass --header or --no-header."
        )
    return False


def _is_series(numbers: np.ndarray, hinted: bool) -> bool:
    """Whether the first row, unlike the others, is years, or 0, 1, 2, or a run of wavelengths.

    A short series can be chance, unless the rest of the row has ``hinted`` at a header.
    """
    steps, count, whole = np.diff(numbers), numbers.shape[1], np.floor(numbers) == numbers
    ordered: Any = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    even = ordered & whole.all(axis=1) & (steps == steps[:, :1]).all(axis=1)
    years: Any = np.all(whole & (np.abs(numbers - 2000) <= 200), axis=1)
    fractions = np.mean(numbers[1:] > np.floor(numbers[1:])) > 0.5
    counts = count > 2 or (count == 2 and numbers[0].tolist() in ([0, 1], [1, 2]))
    if hinted and ordered[0] and (count > 1 or numbers[0, 0] == 0 or years[0]):
        return True
    patterns = [
        years & (len(set(numbers[0])) == count > 1),
        even & (count >= 5 or (counts and fractions)),
        ordered & (count >= 8),
    ]
    return any(rows[0] and rows[1:].mean() <= 0.02 for rows in patterns)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").lower().replace("inf", "nan"))
    except ValueError:
        return np.nan


def distinct_names(header: Sequence[str]) -> list[str]:
    """Tidy the names in a header, and make those that are empty or repeated distinct."""
    given = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header]
    given = [re.sub(DEFUSED, r"\1", name) for name in given]
    taken, names, changed = set(given), [], []
    uses: Counter[str] = Counter()
    for name, default in zip(given, default_names(len(given)), strict=True):
        stem = new = name or default
        uses[stem] += 1
        if not name or uses[stem] > 1:
            while new in taken:
                uses[stem] = max(uses[stem], 2)
                new = f"{stem}_{uses[stem]}"
                uses[stem] += new in taken
            changed.append(new)
        taken.add(new)
        names.append(new)
    if changed:
        notify(f"Columns with an empty or repeated name were renamed: {listing(changed)}.")
    return names
