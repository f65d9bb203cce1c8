"""Read the small files that users write about their columns, such as each one's wording."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from suffice.data.column import spelling
from suffice.data.matching import match_names
from suffice.io.format import FileFormat
from suffice.io.read import open_table
from suffice.io.source import TableSource
from suffice.io.statistical import StatisticalSource
from suffice.support.errors import InputError, listing, notify, silenced

# What a file can say about a column, and the headings that announce it, best first.
_HEADINGS = {
    "wording": ("wording", "reason", "text", "question", "description", "item", "label"),
    "unit": ("unit", "units"),
    "values": ("values", "value labels", "labels", "choices", "answers"),
}
# A value and its label are separated by =, but not by the = of <= or >=.
_LABEL = re.compile(r"\s*(\S.*?)\s*(?<![<>])=\s*(\S.*?)\s*")


def text_rows(path: Path, known: Iterable[str], separator: str | None = None) -> list[tuple]:
    """Read a small table as text, with its header as a row. An empty cell is None.

    A title and a footer are left out, unless they start with one of the ``known`` names.
    After the first column, numbers are put in standard form, so that 1,50 becomes 1.5.
    """
    return _text_rows(_open(path, known, separator), verbatim=False)


def read_notes(
    path: Path, known: Sequence[str], heading: str = "wording"
) -> dict[str, dict[str, Any]]:
    """Return the ``wording``, ``unit`` and ``values`` of each of the ``known`` names that has one.

    Each line starts with a name. A header says which cell is which, and of several that could be
    the wording, ``heading`` comes first. Without a header, the second cell is the wording. Lines
    about other names are passed over, as a data dictionary has many.

    ``values`` is text for ``split_labels``. An SPSS, Stata or SAS file gives the wording and the
    labels of its own columns, and its ``values`` are already split.
    """
    source, known = _open(path, known), list(dict.fromkeys(known))
    if isinstance(source, StatisticalSource):
        return _own_notes(source, known)
    rows = _text_rows(source, verbatim=True)
    matches = match_names([row[0] or "" for row in rows], known)
    if max(matches) < 0 or len(rows[0]) < 2:
        raise InputError(
            f"Each line of {path} needs the name of a column, such as {listing(known[:3])}, and "
            f"then its wording. The last line has {listing(cell or '' for cell in rows[-1])}."
        )
    header = [spelling(cell) for cell in rows[0]]
    headings = _HEADINGS | {"wording": (heading, *_HEADINGS["wording"])}
    # A header can start with the name of a column too, as R's "rownames" does.
    if len(header) > 2 and any(word in header[1:] for word in headings["wording"]):
        matches[0] = -1
    if matches[0] >= 0:
        header = []
    places = {
        kind: next((header.index(word, 1) for word in words if word in header[1:]), None)
        for kind, words in headings.items()
    }
    if places["wording"] is None and 1 not in places.values():
        if any(cell for row in rows for cell in row[2:]) and not any(places.values()):
            raise InputError(
                f"{path} has {len(rows[0])} cells a line. Add a header that calls one of them "
                "'wording', and put quotes around any text that has a comma."
            )
        places["wording"] = 1
    notes: dict[str, dict[str, Any]] = {kind: {} for kind in _HEADINGS}
    for row, match in zip(rows, matches, strict=True):
        for kind, place in places.items():
            text = None if match < 0 or place is None else row[place]
            if text and notes[kind].setdefault(known[match], text) != text:
                raise InputError(f"{path} gives the {kind} of {row[0]!r} twice. Keep one line.")
    return notes


def split_labels(name: str, text: str) -> dict[str, str]:
    """Read the labels of a column's values from text such as ``0=Female; 1=Male``."""
    # With no other separator, a comma starts a new label only if a value and its = follow.
    separator = r"[;|\n]" if re.search(r"[;|\n]", text) else r",(?=\s*[^\s,=]+\s*=)"
    pairs = [_LABEL.fullmatch(part) for part in re.split(separator, text) if part.strip()]
    labels = {pair[1]: pair[2] for pair in pairs if pair}
    if len(labels) == len(pairs):
        return labels
    notify(f"Left out the values of {name!r}, {text!r}. Write each once, as in 0=Female; 1=Male.")
    return {}


def _open(path: Path, known: Iterable[str], separator: str | None = None) -> TableSource:
    stated = FileFormat(separator=separator, header=False, row_names=frozenset(known))
    with silenced():
        return open_table(path, stated)


def _text_rows(source: TableSource, verbatim: bool) -> list[tuple]:
    with silenced():
        source.declare(source.names, codes=source.names[: None if verbatim else 1])
        return source.read().cast(pl.String).rows()


def _own_notes(source: StatisticalSource, known: list[str]) -> dict[str, dict[str, Any]]:
    places = zip(source.names, match_names(source.names, known), strict=True)
    names = {name: known[place] for name, place in places if place >= 0}
    held = {"wording": source.wording, "unit": {}, "values": source.value_labels}
    notes = {
        kind: {names[name]: note for name, note in by_name.items() if name in names}
        for kind, by_name in held.items()
    }
    if not any(notes.values()):
        raise InputError(
            f"{source.name} has no wording or labels for any of the columns {listing(known)}."
        )
    return notes
