"""Word the question about a column, in the user's words if any, and choose its control."""

from collections import Counter
from typing import Any

import numpy as np

from suffice.data.column import Column, as_number, spelling
from suffice.data.new_rows.parsed import describe_range, plausible_range, takes_no_fraction
from suffice.data.table import read_objects
from suffice.io.wording import Phrasing
from suffice.support.errors import listing, notify, plain, silenced

#: Collects the labelled values that get no button, each with the name of its column.
Unused = list[tuple[str, Any]]

_FLAGS = {"true": "Yes", "false": "No"}


def question(
    column: Column, phrasing: Phrasing, whole_values: list[int] | None, unused: Unused
) -> dict[str, Any]:
    """Describe a question for ``templates/page.js``.

    Each of its ``choices`` has the ``code`` that the model reads, and a ``label``. ``typed`` is
    the kind of value that can be typed instead, if there is one.
    """
    asked = {
        "name": plain(column.name),
        "wording": plain(phrasing.wording or column.name),
        "unit": phrasing.unit and plain(phrasing.unit),
        "categorical": column.kind == "categorical",
        "hadGaps": column.has_gaps,
        "hadRare": column.has_rare,
    }
    if column.kind == "categorical":
        return asked | {
            "choices": _choices(category_labels(column, phrasing, unused)),
            "typed": None,
        }
    labels: dict[Any, str]
    typed: str | None
    if column.kind == "date":
        labels, typed = {}, "time" if column.low % 1 or column.high % 1 else "date"
    else:
        labels, complete = _number_labels(column, phrasing, whole_values, unused)
        typed = None if complete else "number"
    return asked | {
        "choices": _choices(labels),
        "typed": typed,
        # The form refuses 1,000 as ambiguous, so its own hint does without the comma.
        "range": describe_range(column).replace(",", "") if column.low <= column.high else None,
        "seen": (column.low, column.high),
        "plausible": plausible_range(column),
        "whole": takes_no_fraction(column),
        "gapCodes": [code for code in map(as_number, column.gap_codes) if code is not None],
        "decimal": column.decimal,
    }


def category_labels(column: Column, phrasing: Phrasing, unused: Unused) -> dict[int, str]:
    """Label each category by its code. Those that the user labelled come first, in that order."""
    given = phrasing.values
    # The labelled values of an SPSS file are often read as their labels, which then match instead.
    readings = _category_codes(column, list(given)), _category_codes(column, list(given.values()))
    codes = dict(zip(given, max(readings, key=lambda found: len(set(found) - {None})), strict=True))
    labels = {code: given[value] for value, code in codes.items() if code is not None}
    gaps = set(map(spelling, column.gap_codes))
    unused += [(column.name, v) for v in given if codes[v] is None and spelling(v) not in gaps]
    is_flag = set(map(spelling, column.categories)) <= _FLAGS.keys()
    for code, category in enumerate(column.categories):
        labels.setdefault(code, _FLAGS[spelling(category)] if is_flag else str(category))
    return _told_apart(labels, dict(enumerate(column.categories)))


def _category_codes(column: Column, values: list[Any]) -> list[int | None]:
    with silenced():  # A value that is no category gets a notice of its own.
        codes = [column.encode(read_objects([value]))[0] for value in values]
    return [None if np.isnan(code) else int(code) for code in codes]


def _number_labels(
    column: Column, phrasing: Phrasing, whole_values: list[int] | None, unused: Unused
) -> tuple[dict[Any, str], bool]:
    """Label the numbers that get a button, and say whether they are all that can occur.

    A labelled value that fitting did not see gets none. It is often a code such as 9 for
    "refused", which the model would take for an amount.
    """
    given, complete, gap_codes = {}, True, list(map(as_number, column.gap_codes))
    for value, label in phrasing.values.items():
        if (number := as_number(value)) is not None and number in gap_codes:
            continue
        within = number is not None and column.low <= number <= column.high
        if within and (whole_values is None or number in whole_values):
            given[number] = label
        else:
            complete = False
            unused.append((column.name, value))
    if whole_values and len(given) == len(whole_values):
        return _told_apart(given, {number: f"{number:g}" for number in given}), complete
    labels = {
        number: f"{number:.15g} ({given[number]})" if number in given else str(number)
        for number in whole_values or given
    }
    return labels, whole_values == [0, 1] and complete


def _told_apart(labels: dict[Any, str], values: dict[Any, Any]) -> dict[Any, str]:
    """Add its value to each label that several values share."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({values[code]})"
        for code, label in labels.items()
    }


def _choices(labels: dict[Any, str]) -> list[dict[str, Any]]:
    return [{"code": code, "label": plain(label)} for code, label in labels.items()]


def announce_unused(unused: Unused) -> None:
    """Say in one notice which labelled values get no button."""
    if unused:
        notify(
            "The form does not offer these labelled values, which fitting saw seldom or never: "
            f"{listing(f'{name}={value}' for name, value in unused)}."
        )
