"""The user's own words for columns, their units and their values."""

import os
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suffice.data.column import as_number, spelling
from suffice.data.labels import name_of
from suffice.data.matching import match_names
from suffice.support.errors import InputError, listing, notify, unknown_name

_EXAMPLE = "{'sex': {'wording': 'Sex at birth', 'values': {0: 'Female', 1: 'Male'}}}"


@dataclass(frozen=True)
class Phrasing:
    """What the user says about one column or group. ``values`` maps a value to its label."""

    wording: str | None = None
    unit: str | None = None
    values: Mapping[Any, str] = field(default_factory=dict)

    def name(self, bare: Any) -> Any:
        """Return the words that stand for the column in a sentence."""
        return self.wording.rstrip(" ?:") if self.wording else bare

    def label(self, value: Any) -> Any:
        """Return a value's label, or else the value."""

        def key(each: Any) -> Any:
            return spelling(each) if (number := as_number(each)) is None else number

        return next((text for v, text in self.values.items() if key(v) == key(value)), value)

    def with_unit(self, amount: str) -> str:
        """Write the unit after an amount."""
        return f"{amount} {self.unit}" if self.unit else amount


Phrasings = Mapping[str, Phrasing]


def read_wording(
    wording: Any, known: Sequence[str], asked: Sequence[str] = (), others: Iterable[str] = ()
) -> dict[str, Phrasing]:
    """Find the phrasing of the columns ``asked`` about and of ``others``, in a mapping or a file.

    The wording may be about any of the ``known`` names. A file may have other names too, so a
    misspelt one shows only in the notice of the questions that are left without wording.
    """
    names = list(dict.fromkeys(known))
    found = dict.fromkeys([*asked, *others] or names, Phrasing())
    if isinstance(wording, str | os.PathLike):
        from suffice.io.notes import read_notes  # It imports Polars, which a service does without.

        notes = read_notes(Path(wording), names, heading="question")
        # A file with only units or labels is not meant to word the questions.
        worded = notes["wording"] or ChainMap(*notes.values())
        if bare := [name for name in asked if name not in worded]:
            notify(
                f"{wording} has no wording for {listing(bare, len(bare))}, so the form asks by the "
                "column's name. Add a line for each, or check its spelling."
            )
        return {
            name: _phrasing(name, {kind: texts.get(name) for kind, texts in notes.items()})
            for name in found
        }
    if wording is None:
        return found
    if not hasattr(wording, "items"):
        raise InputError(
            f"wording is a {type(wording).__name__}. Give the path of a file, or a dict such as "
            f"{_EXAMPLE}."
        )
    given = dict(wording.items())
    for key, place in zip(given, match_names(map(name_of, given), names), strict=True):
        if place < 0:
            raise unknown_name(key, names, "column")
        found[names[place]] = _phrasing(key, given[key])
    return found


def _phrasing(name: Any, given: Any) -> Phrasing:
    parts = dict(given) if isinstance(given, Mapping) else {"wording": given}
    wording, unit, values = (parts.pop(key, None) for key in ("wording", "unit", "values"))
    if isinstance(values := values or {}, str):
        from suffice.io.notes import split_labels

        values = split_labels(name, values)
    is_text = all(isinstance(text, str | None) for text in (wording, unit))
    if parts or not is_text or not isinstance(values, Mapping):
        raise InputError(
            f"The wording of {name!r} is {given!r}. Give a string, or a dict with any of "
            f"'wording', 'unit' and 'values', as in {_EXAMPLE}."
        )
    return Phrasing(wording, unit, {value: str(label) for value, label in values.items()})
