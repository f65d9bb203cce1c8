"""Read lists of columns, named sets, costs and scoring keys, from options and from files.

``--help`` imports this, so what reads files is imported only when one is named.
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from suffice.data.parsing.words import yes_or_no
from suffice.support.errors import InputError, listing, unknown_name

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


def names(values: Iterable[str] | None, known: Sequence[str]) -> list[str]:
    """Expand each ``@FILE`` into its names, one a line."""
    found: list[str] = []
    for value in values or ():
        if _is_file(value, known):
            found += [line["name"] for line in _read_list(Path(value[1:]), known)]
        else:
            found.append(value)
    return found


def named_sets(
    values: Iterable[str] | None, flag: str, known: Sequence[str]
) -> dict[str, list[str]]:
    """Read ``NAME=A,B``, or ``@FILE`` with a column and the name of its set on each line."""
    sets: dict[str, list[str]] = {}
    for value in values or ():
        if _is_file(value, known):
            for line in _read_list(Path(value[1:]), known, ["set"]):
                sets.setdefault(line["set"], []).append(line["name"])
            continue
        name, _, members = value.partition("=")
        if not (name and members):
            raise InputError(f"{flag} takes NAME=A,B or @FILE, not {value!r}.")
        sets.setdefault(name, []).extend(_split_names(members, known))
    return sets


def named_numbers(
    values: Iterable[str] | None, flag: str, known: Sequence[str]
) -> dict[str, float]:
    """Read ``NAME=NUMBER``, or ``@FILE`` with a name and its number on each line."""
    pairs: list[tuple[str, float]] = []
    for value in values or ():
        if _is_file(value, known):
            lines = _read_list(path := Path(value[1:]), known, ["number"])
            listed = dict.fromkeys((line["name"], line["number"]) for line in lines)
            if twice := [
                name for name, count in Counter(n for n, _ in listed).items() if count > 1
            ]:
                raise InputError(f"{path} gives {listing(twice)} two numbers. Keep one line.")
            pairs += listed
        elif "=" in value:
            name, text = value.rsplit("=", 1)
            pairs.append((name, _number(text, f"{flag} {name}")))
        else:
            raise InputError(f"{flag} takes NAME=NUMBER or @FILE, not {value!r}.")
    return dict(pairs)


def prerequisites(values: Iterable[str] | None, known: Sequence[str]) -> dict[str, list[str]]:
    """Read ``NAME=A,B``, or ``@FILE`` with a feature and one that precedes it on each line."""
    earlier: dict[str, list[str]] = {}
    for value in values or ():
        if _is_file(value, known):
            lines = _read_list(Path(value[1:]), known, ["prerequisite"])
            pairs = [(line["name"], [line["prerequisite"]]) for line in lines]
        else:
            pairs = list(named_sets([value], "--prerequisite", known).items())
        for name, names in pairs:
            earlier.setdefault(name, []).extend(names)
    return earlier


def disagreement(values: Sequence[str] | None) -> float | dict[str, float] | None:
    """Read one ``SHARE``, or any number of ``DECISION=SHARE``."""
    if not values:
        return None
    if len(values) == 1 and "=" not in values[0]:
        return _number(values[0], "--max-disagreement")
    shares = named_numbers([value for value in values if "=" in value], "--max-disagreement", ())
    if len(shares) < len(values):
        raise InputError("--max-disagreement takes one share, or DECISION=SHARE once a decision.")
    return shares


def panels(values: Iterable[str] | None, known: Sequence[str]) -> dict[str, list[str]]:
    """Read ``NAME=@FILE`` or ``NAME=A,B``. A bare ``@FILE`` takes the file's name."""
    found: dict[str, list[str]] = {}
    for value in values or ():
        name, _, members = (
            (Path(value[1:]).stem, "", value) if value[:1] == "@" else value.partition("=")
        )
        if not (name and members) or name in found:
            raise InputError(
                f"--compare takes NAME=@FILE or NAME=A,B, each name once, not {value!r}."
            )
        if members.startswith("@"):
            lines = _text_lines(Path(members[1:]), known)
            if len(lines) > 1:
                found[name] = _listed_names(lines, set(known))
                continue
            members = lines[0].replace("\t", ",")
        found[name] = _split_names(members, known)
    return found


def quotas(
    sets: dict[str, list[str]],
    least: Iterable[str] | None,
    most: Iterable[str] | None,
    scales: Mapping[str, Iterable[str]] | None = None,
) -> dict[str, tuple[list[str], int | None, int | None]]:
    """Join sets with their bounds. A key's ``scales`` are sets too, unless a set has that name."""
    if least or most:
        sets = {name: list(items) for name, items in (scales or {}).items()} | sets
    low, high = _bounds(least, "--least", sets), _bounds(most, "--most", sets)
    if sets and not (low or high):
        raise InputError("--set does nothing alone. Add --least SET=N or --most SET=N.")
    return {name: (members, low.get(name), high.get(name)) for name, members in sets.items()}


def scoring_key(path: Path, known: Sequence[str]) -> dict[str, dict[str, float]]:
    """Read lines of a column, its score, and its weight or whether it is reversed."""
    key: dict[str, dict[str, float]] = {}
    for line in _key_lines(path, known):
        weight, flag = line.get("weight", 1.0), line.get("reversed", "no")
        is_reversed = flag.lower() in ("r", "x", "rev", "reverse", "reversed") or yes_or_no(flag)
        if is_reversed is None:
            raise InputError(
                f"In {path}, {line['name']!r} has {flag!r} for whether it is reversed. Write yes "
                "or no, or head a column of 1 and -1 'weight'."
            )
        key.setdefault(line["set"], {})[line["name"]] = -abs(weight) if is_reversed else weight
    return key


def key_wording(path: Path, known: Sequence[str]) -> dict[str, str]:
    """Read the wording of each item of a key that has any."""
    return {line["name"]: line["wording"] for line in _key_lines(path, known) if "wording" in line}


def answer_levels(path: Path) -> list[str] | dict[str, float | None]:
    """Read one answer a line, lowest first, or an answer and its number on each line.

    In the second form, an answer that has no number stands for a gap.
    """
    lines = _text_lines(path)
    separator = next((mark for mark in "\t;=" if mark in lines[-1]), ",")
    rows = [
        [cell.strip().replace("−", "-") for cell in [*row, ""][:2]]
        for row in csv.reader(lines, delimiter=separator)
        if any(row)
    ]
    numbers = [sum(bool(_NUMBER.fullmatch(row[j])) for row in rows) for j in (0, 1)]
    if max(numbers) < 2 or not any(row[1] for row in rows):
        return lines
    pairs = [row[::-1] if numbers[0] > numbers[1] else row for row in rows]
    if pairs[0][1] and not _NUMBER.fullmatch(pairs[0][1]):
        del pairs[0]  # It is a header.
    return {
        word: _number(number, f"In {path}, the number of {word!r}") if number else None
        for word, number in pairs
    }


def _bounds(values: Iterable[str] | None, flag: str, sets: dict[str, list[str]]) -> dict[str, int]:
    given = named_numbers(values, flag, list(sets))
    if given and not sets:
        raise InputError(f"{flag} needs a set. Name one with --set NAME=A,B.")
    for name, count in given.items():
        if name not in sets and name != "*":
            raise unknown_name(name, sets, "set")
        if count < 0 or not count.is_integer():
            raise InputError(f"{flag} {name} is {count:g}. Give a whole number, 0 or more.")
    each = dict.fromkeys(sets, given.pop("*")) if "*" in given else {}
    return {name: int(count) for name, count in (each | given).items()}


def _split_names(text: str, known: Sequence[str]) -> list[str]:
    """Split ``A,B`` at its commas, unless the whole of it is a known name."""
    return [text] if text in known else [word.strip() for word in text.split(",")]


def _is_file(value: str, known: Sequence[str]) -> bool:
    return value.startswith("@") and value not in known


def _key_lines(path: Path, known: Sequence[str]) -> list[dict[str, Any]]:
    return _read_list(path, known, ["set"], ["weight", "reversed", "wording"])


def _listed_names(lines: list[str], known: set[str]) -> list[str]:
    """Take a name from each line. If the lines form a table, use its column of most known names."""
    rows = [
        [line] if line in known else [cell.strip().strip('"') for cell in re.split("[\t,;]", line)]
        for line in lines
    ]
    columns = zip_longest(*rows, fillvalue="")
    return [name for name in max(columns, key=lambda names: len(known.intersection(names))) if name]


def _text_lines(path: Path, known: Sequence[str] = ()) -> list[str]:
    from suffice.io.notes import text_rows

    return ["\t".join(cell or "" for cell in row) for row in text_rows(path, known, "\t")]


def _number(text: str, what: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{what} is {text!r}, which is not a number. Write it like 2 or -0.5.")
    return number


def _read_list(path: Path, known: Sequence[str], *columns: list[str]) -> list[dict[str, Any]]:
    from suffice.io.notes import read_list

    return read_list(path, known, *columns)
