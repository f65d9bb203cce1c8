"""Read the small files that users write about their columns, such as lists, costs and wording."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from suffice.data.column import spelling
from suffice.data.matching import match_names
from suffice.data.parsing.values import as_written_number
from suffice.data.parsing.words import cell_kind
from suffice.io.format import FileFormat
from suffice.io.read import open_table
from suffice.io.source import TableSource
from suffice.io.statistical import StatisticalSource
from suffice.support.errors import InputError, listing, nearest, notify, silenced

# What a file can say about a column, and the headings that announce it, best first.
_HEADINGS = {
    "wording": ("wording", "reason", "text", "question", "description", "item", "label"),
    "unit": ("unit", "units"),
    "values": ("values", "value labels", "labels", "choices", "answers"),
}
# A value and its label are separated by =, but not by the = of <= or >=.
_LABEL = re.compile(r"\s*(\S.*?)\s*(?<![<>])=\s*(\S.*?)\s*")


# Patterns for the headings of a list's columns. A heading takes the first role that it matches.
_ROLES = {
    "reversed": r"\b(rev|revers\w*|invert\w*|flip\w*|negative\w*)\b",
    "weight": r"\b(weights?|sign|direction|keying|keyed|loading|coef\w*)\b",
    "number": r"\b(costs?|prices?|fee|charge|least|most|min(imum)?|max(imum)?|count|n)\b",
    "prerequisite": r"\b(prereq\w*|requires?|needs?|after|depends)\b",
    "wording": r"\b(wording|text|question|description|label)\b",
    "set": r"\b(sets?|groups?|\w*scales?|scores?|factor|domain|trait|panel|bundle|category)\b",
}
_NAME = (
    r"\b(names?|columns?|features?|variables?|fields?|items?|genes?|symbols?|sensors?|sites?|tests?"
    r"|attributes?|predictors?|markers?|id|x|0|include|exclude|protected|sets?|groups?|scales?)\b"
)
_COMMENT = re.compile("# |```")
_NUMERIC_ROLES = ("number", "weight")


def text_rows(path: Path, known: Iterable[str] = (), separator: str | None = None) -> list[tuple]:
    """Read a small table as text, with its header as a row. An empty cell is None.

    A title and a footer are left out, unless they have one of the ``known`` names.
    """
    return _text_rows(_open(path, known, separator))


def read_list(
    path: Path, known: Sequence[str], needed: Sequence[str] = (), optional: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Read lines that each have a ``name`` from ``known``, and a value for each role in ``needed``.

    Headings say which column plays which role, and failing that their order does. A line lacks the
    ``optional`` roles that it leaves empty. Numbers are read as a table's are.
    """
    rows, roles = text_rows(path, known, "\t"), [*needed, *optional]
    if needed or max(match_names([row[0] or "" for row in rows], known)) < 0:
        rows = text_rows(path, known)
    rows = [row for row in rows if row[0] in known or not _COMMENT.match(row[0] or "")] or rows
    rows = _names_first(rows, known)
    header = rows.pop(0) if _has_header(path, rows, known, roles) else (None,) * len(rows[0])
    places = _places(path, header, rows, roles)
    columns = {role: [row[j] for row in rows] for role, j in {"name": 0, **places}.items()}
    for role in columns.keys() & _NUMERIC_ROLES:
        columns[role] = _as_numbers(path, columns[role], columns["name"])
    matches = match_names(columns["name"], known) if None not in columns["name"] else []
    for i, j in enumerate(matches):
        columns["name"][i] = known[j] if j >= 0 else columns["name"][i]
    lines = [
        {role: cells[i] for role, cells in columns.items() if cells[i] is not None}
        for i in range(len(rows))
    ]
    for line, row in zip(lines, rows, strict=True):
        if lacking := [role for role in ("name", *needed) if role not in line]:
            cells = listing(cell for cell in row if cell)
            raise InputError(f"Each line of {path} needs a {lacking[0]}, but one has only {cells}.")
    return lines


def read_notes(
    path: Path, known: Sequence[str], heading: str = "wording", more: Sequence[str] = ()
) -> dict[str, dict[str, Any]]:
    """Return the ``wording``, ``unit`` and ``values`` of each of the ``known`` names that has one.

    Each line has a name. A header says which cell is which, and of several that could be
    the wording, ``heading`` comes first. Without a header, the second cell is the wording. Lines
    about other names are passed over, as a data dictionary has many. ``more`` are further
    headings to read.

    ``values`` is text for ``split_labels``. An SPSS, Stata or SAS file gives the wording and the
    labels of its own columns, and its ``values`` are already split.
    """
    source, known = _open(path, known), list(dict.fromkeys(known))
    if isinstance(source, StatisticalSource):
        return _own_notes(source, known)
    rows = _names_first(_text_rows(source), known)
    matches = match_names([row[0] or "" for row in rows], known)
    if max(matches) < 0 or len(rows[0]) < 2:
        raise InputError(
            f"Each line of {path} needs the name of a column, such as {listing(known[:3])}, and "
            f"then its wording. The last line has {listing(cell or '' for cell in rows[-1])}."
        )
    header = [spelling(cell) for cell in rows[0]]
    headings = _HEADINGS | {"wording": (heading, *_HEADINGS["wording"])}
    headings |= {word: (word, f"too {word}", f"if {word}") for word in more}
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
    notes: dict[str, dict[str, Any]] = {kind: {} for kind in headings}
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


def _text_rows(source: TableSource) -> list[tuple]:
    with silenced():
        source.declare(source.names, verbatim=source.names)
        return source.read().cast(pl.String).rows()


def _role(heading: str | None) -> str | None:
    words = re.sub(r"[\W_]+", " ", heading or "").lower()
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)


def _is_heading(cell: str | None) -> bool:
    return bool(_role(cell) or re.search(_NAME, re.sub(r"[\W_]+", " ", cell or "").lower()))


def _names_first(rows: list[tuple], known: Sequence[str]) -> list[tuple]:
    """Move the column that holds the known names to the front."""
    spelt = set(map(spelling, known))
    counts = [
        0 if _role(cells[0]) == "prerequisite" else len(spelt & {spelling(c) for c in cells if c})
        for cells in zip(*rows, strict=True)
    ]
    j = next(j for j, count in enumerate(counts) if 2 * count >= max(counts))
    return [(row[j], *row[:j], *row[j + 1 :]) for row in rows]


def _has_header(path: Path, rows: list[tuple], known: Sequence[str], roles: list[str]) -> bool:
    """Whether the first line is a header. A misspelt name must never pass for one."""
    name, *others = rows[0]
    if len(rows) == 1:
        return False
    later = {cell for row in rows[1:] for cell in row}
    headed = any(_role(cell) in roles and cell not in later for cell in others)
    if match_names([name or ""], known)[0] >= 0:
        return headed and _is_heading(name)
    above_numbers = any(
        cell_kind(cell or "") == "word" and cell_kind(below or "") == "number"
        for cell, below in zip(others, rows[1][1:], strict=True)
    )
    misspelt = difflib.get_close_matches(spelling(name), map(spelling, known), cutoff=0.75)
    if not name or headed or above_numbers or (_is_heading(name) and not misspelt):
        return True
    raise InputError(
        f"The first line of {path} has {name!r}, which is no known name. {nearest(name, known)}"
        f"{' ' * bool(nearest(name, known))}If it is a heading, write 'name' there."
    )


def _places(path: Path, header: tuple, rows: list[tuple], roles: list[str]) -> dict[str, int]:
    """Find the column of each role."""
    places: dict[str, int] = {}
    for j in range(1, len(header)):
        if (role := _role(header[j])) in roles and places.setdefault(role, j) != j:
            raise InputError(
                f"{path} has two columns that could be the {role}, {header[places[role]]!r} and "
                f"{header[j]!r}. Keep one, and give each value a line of its own."
            )
    spare = [j for j in range(1, len(header)) if j not in places.values()]
    spare = [j for j in spare if any(row[j] for row in rows)]
    numeric = [j for j in spare if all(_looks_numeric(row[j]) for row in rows if row[j])]
    for role in roles:
        # Nothing but its heading tells a flag for reversed items from a weight.
        if role in places or role == "reversed" or (role == "weight" and "reversed" in places):
            continue
        fitting = spare
        if role in _NUMERIC_ROLES and (numeric or any(header)):
            fitting = [j for j in spare if j in numeric] or spare[: role == "number"]
        flags = role == "weight" and fitting and {row[fitting[0]] for row in rows} == {"0", "1"}
        several = len(fitting) > 1 and (role == "prerequisite" or fitting[1] in numeric)
        if flags or (several and role != "set"):
            raise InputError(
                f"It is not clear which column of {path} holds the {role}. Start the file with a "
                f"header, in which a column is called {listing(roles)}, and has one value a line."
            )
        if fitting:
            places[role] = fitting[0]
            spare.remove(fitting[0])
    return places


def _looks_numeric(cell: str) -> bool:
    return cell in ("+", "-", "−") or cell_kind(cell) == "number"


def _as_numbers(path: Path, cells: list[Any], names: list[Any]) -> list[float | None]:
    """Read a column of numbers with either decimal mark. A sign alone is 1 or -1."""
    cells = [f"{cell}1" if cell in ("+", "-", "−") else cell for cell in cells]
    readings = [[as_written_number(cell or 0, mark) for cell in cells] for mark in ".,"]
    numbers = min(readings, key=lambda numbers: numbers.count(None))
    for name, cell, number, other in zip(names, cells, numbers, readings[1], strict=True):
        unclear = None not in readings[1] and number != other and "," in cell
        if number is None or not math.isfinite(number) or unclear:
            raise InputError(
                f"In {path}, {name!r} has {cell!r}, which is not plainly a number. Write it like "
                "1500 or -0.5."
            )
    return [None if cell is None else number for cell, number in zip(cells, numbers, strict=True)]


def _own_notes(source: StatisticalSource, known: list[str]) -> dict[str, dict[str, Any]]:
    places = zip(source.names, match_names(source.names, known), strict=True)
    names = {name: known[place] for name, place in places if place >= 0}
    held: dict[str, dict[str, Any]] = {
        "wording": source.wording,
        "unit": {},
        "values": source.value_labels,
    }
    notes = {
        kind: {names[name]: note for name, note in by_name.items() if name in names}
        for kind, by_name in held.items()
    }
    if not any(notes.values()):
        raise InputError(
            f"{source.name} has no wording or labels for any of the columns {listing(known)}."
        )
    return notes
