"""Read the small files that users write about their columns, such as each one's wording."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from suffice.data.column import spelling
from suffice.data.matching import match_names
from suffice.io.format import FileFormat
from suffice.io.read import open_table
from suffice.support.errors import InputError, listing, silenced

# What a file can say about a column, and the headings that announce it, best first.
_HEADINGS = {
    "wording": ("wording", "reason", "text", "question", "description", "item", "label"),
    "unit": ("unit", "units"),
}


def text_rows(path: Path, separator: str | None = None, *, verbatim: bool = False) -> list[tuple]:
    """Read every line of a small table, the first too, as text. An empty cell is None.

    Unless ``verbatim``, a column of numbers after the first is rewritten, as 1,50 is to 1.5.
    """
    with silenced():
        source = open_table(path, FileFormat(separator=separator, header=False))
        source.declare(source.names, codes=source.names[: None if verbatim else 1])
        return source.read().cast(pl.String).rows()


def read_notes(path: Path, known: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the ``wording`` and the ``unit`` of each of the ``known`` names that has one.

    Each line starts with a name. A header says which cell is which. Without one, the second cell
    is the wording. Lines about other names are passed over, as a data dictionary has many.
    """
    rows, known = text_rows(path, verbatim=True), list(dict.fromkeys(known))
    matches = match_names([row[0] or "" for row in rows], known)
    if max(matches) < 0 or len(rows[0]) < 2:
        raise InputError(
            f"Each line of {path} needs the name of a column, such as {listing(known[:3])}, and "
            f"then its wording. The last line has {listing(cell or '' for cell in rows[-1])}."
        )
    header = [] if matches[0] >= 0 else [spelling(cell) for cell in rows[0]]
    places = {
        kind: next((header.index(word, 1) for word in words if word in header[1:]), None)
        for kind, words in _HEADINGS.items()
    }
    if places["wording"] is None and places["unit"] != 1:
        if any(cell for row in rows for cell in row[2:]) and places["unit"] is None:
            raise InputError(
                f"{path} has {len(rows[0])} cells a line. Add a header that calls one of them "
                "'wording', and put quotes around any text that has a comma."
            )
        places["wording"] = 1
    notes: dict[str, dict[str, str]] = {kind: {} for kind in _HEADINGS}
    for row, match in zip(rows, matches, strict=True):
        for kind, place in places.items():
            text = None if match < 0 or place is None else row[place]
            if text and notes[kind].setdefault(known[match], text) != text:
                raise InputError(f"{path} gives the {kind} of {row[0]!r} twice. Keep one line.")
    return notes
