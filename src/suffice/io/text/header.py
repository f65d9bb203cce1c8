"""Decide whether a row names the columns, and make the names usable."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from suffice.data.labels import default_names
from suffice.data.parsing.words import cell_kind
from suffice.io.format import DEFUSED
from suffice.io.text.records import TextRow
from suffice.support.errors import listing, notify

_PROBED_COLUMNS = 60


def typed_columns(body: Sequence[TextRow], width: int) -> dict[int, str]:
    """Find which of the first and last columns hold mostly numbers, or mostly dates."""
    typed = {}
    for j in sorted({*range(width)[:_PROBED_COLUMNS], *range(width)[-_PROBED_COLUMNS:]}):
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


def is_header(top: TextRow, rest: Sequence[TextRow], typed: dict[int, str]) -> bool:
    """Whether ``top`` is unlike the rows below it."""
    if len(top.cells) == 1 and not typed and len(top.cells[0].split()) > 3:
        return False  # One sentence a line.
    if not rest:
        return all(cell_kind(cell) in ("word", "gap") for cell in top.cells)
    body = [row.cells for row in rest if len(row.cells) == len(top.cells)]
    typed = {j: kind for j, kind in typed.items() if j < len(top.cells)}
    if not body:
        return True
    if not typed:
        probed = range(min(len(top.cells), _PROBED_COLUMNS))
        recurs = [any(cells[j].strip() == top.cells[j].strip() for cells in body) for j in probed]
        return 2 * sum(recurs) < len(recurs)
    agree, differ = fits(top, typed)
    if differ >= max(agree, 1):
        return True
    numbered = [j for j in typed if cell_kind(top.cells[j]) == "number"]
    return _numbers_are_names(top.cells, body, numbered, beside_words=differ > 0)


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


def _numbers_are_names(
    top: list[str], body: list[list[str]], columns: list[int], *, beside_words: bool
) -> bool:
    """Recognise 0, 1, 2 from pandas, years and wavelengths. They rise, unlike the rows below."""
    heads = _rising(top, columns)
    if not heads or beside_words:
        return len(heads) > 1
    counting = heads in (list(range(len(heads))), list(range(1, len(heads) + 1)))
    if counting and not top[0].strip() and all(cells[0].strip() for cells in body):
        return True
    if len(heads) >= (5 if counting else 8):
        return sum(bool(_rising(cells, columns)) for cells in body) <= 0.02 * len(body)

    def digits(cells: list[str]) -> list[int]:
        return [len(text) for j in columns if (text := cells[j].strip()).isdigit()]

    years = all(1800 <= head <= 2200 for head in heads)
    if not (years or (counting and len(heads) > 1)) or len(digits(top)) < len(heads):
        return False
    alike = sum(digits(cells).count(digits(top)[0]) for cells in body)
    return alike < 0.05 * len(body) * len(columns)


def _rising(cells: Sequence[str], columns: Sequence[int]) -> list[float]:
    try:
        numbers = [float(cells[j].replace(",", ".")) for j in columns]
    except ValueError:
        return []
    return numbers if all(a < b for a, b in pairwise(numbers)) else []
