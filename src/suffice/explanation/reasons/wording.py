"""The reasons that can be given, and their words for each direction."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from suffice.data.column import as_number
from suffice.data.features import Features
from suffice.data.matching import match_names
from suffice.explanation.explanation import value_in_words
from suffice.support.errors import InputError, listing, notify

DIRECTIONS = ("high", "low", "missing")
# Words by which a text claims a direction.
_CLAIMS = {
    "high": re.compile(r"\b(high|excessive|elevated|too (many|much|large|big|long|great))\b", re.I),
    "low": re.compile(r"\b(low|insufficient|not enough|too (few|little|small|short))\b", re.I),
}
_EXAMPLE = "{'debt': 'Debts', 'income': {'low': 'Income is too low'}}"

Texts = dict[str, str]
"""A feature's text for each direction that has its own, and under "wording" for any other."""


class Wording:
    """Features with the same wording are one reason, and so are the ``one_hot`` sets.

    Attributes
    ----------
    owner : the reason that each feature belongs to.
    names : each reason's name, which is written where it has no text.
    """

    def __init__(self, features: Features, wording: Any, one_hot: dict[str, list[int]]) -> None:
        self._features, self._is_given = features.names, wording is not None
        names = list(map(str, features.names))
        self._one_hot = {j: name for name, members in one_hot.items() for j in members}
        given = _texts(features, list(one_hot), wording) if self._is_given else {}
        texts = [given.get(name, {}) for name in names]
        keys: list[Any] = [tuple(sorted(t.items())) or n for t, n in zip(texts, names, strict=True)]
        for name, members in one_hot.items():
            for j in members:
                keys[j], texts[j] = keys[members[0]], given.get(name) or texts[j]
        self._texts, places = texts, {key: place for place, key in enumerate(dict.fromkeys(keys))}
        self.owner = np.array([places[key] for key in keys])
        firsts = np.unique(self.owner, return_index=True)[1].tolist()
        self.names = [self._one_hot.get(j, names[j]) for j in firsts]
        self._bare, self._contrary = dict[str, None](), dict[str, None]()

    def words(self, reason: int, values: dict[int, Any], direction: str | None) -> tuple[str, str]:
        """Write a reason and its value, given the values of its features."""
        name, texts = self.names[reason], self._texts[next(iter(values))]
        if all(j in self._one_hot for j in values):
            hot = [j for j, value in values.items() if as_number(value) or value is True]
            levels = (str(self._features[j]).removeprefix(name)[1:] for j in hot)
            value, texts = next(levels, "other"), self._texts[hot[0]] if hot else texts
        else:
            named = {self._features[feature]: value for feature, value in values.items()}
            value = value_in_words(named if len(named) > 1 else next(iter(named.values())))
        text = texts.get(direction or "", texts.get("wording"))
        if direction and text and direction not in texts and _contradicts(text, direction):
            self._contrary[f"{name} ({direction})"], text = None, None
        elif text is None and self._is_given:
            self._bare[f"{name} ({direction})" if texts and direction else name] = None
        if text is None:
            text = f"{name} is {direction}" if direction and texts else name
        return text.replace("{value}", value).replace("{direction}", direction or ""), value

    def announce(self) -> None:
        """Say which of the reasons that were written had no words."""
        if self._bare:
            notify(
                f"There is no wording for {listing(self._bare)}, so the name is written instead."
            )
        if self._contrary:
            notify(
                f"The wording claims another direction than that of {listing(self._contrary)}, so "
                "the name is written there. Give a text under the heading of that direction."
            )


def _contradicts(text: str, direction: str) -> bool:
    claimed = [each for each, words in _CLAIMS.items() if words.search(text)]
    return bool(claimed) and direction not in claimed


def _texts(features: Features, sets: Iterable[str], wording: Any) -> dict[str, Texts]:
    """Find the texts of features and one-hot sets, in a mapping or in the file at a path."""
    title, names = "wording", [*map(str, features.names), *sets]
    if isinstance(wording, str | os.PathLike):
        from suffice.io.notes import read_notes  # It imports Polars, which a service does without.

        title, known = str(wording), [*features.names, *sets, *features.column_names]
        notes, wording = read_notes(Path(title), known, more=DIRECTIONS), {}
        for kind in notes.keys() & {"wording", *DIRECTIONS}:
            for name, text in notes[kind].items():
                # A data dictionary has ranges and codes under the same headings.
                if kind == "wording" or as_number(text) is None:
                    wording.setdefault(name, {})[kind] = text
    if not hasattr(wording, "items"):
        raise InputError(
            f"wording is a {type(wording).__name__}. Give the path of a file, or a dict such as "
            f"{_EXAMPLE}."
        )
    given = {}
    for key, text in wording.items():
        texts = dict(text.items()) if hasattr(text, "items") else {"wording": text}
        are_text = all(isinstance(each, str) for each in texts.values())
        if not are_text or texts.keys() - {"wording", *DIRECTIONS}:
            raise InputError(
                f"The wording of {key!r} is not text. Give a string, or one for any of "
                f"{listing(DIRECTIONS)}, as in {_EXAMPLE}."
            )
        name = key if isinstance(key, str) else features.names[features.find([key])[0]]
        given[name] = {kind: each.strip() for kind, each in texts.items() if each.strip()}
    listed, places = list(given.values()), match_names(names, list(given))
    found = {name: listed[j] for name, j in zip(names, places, strict=True) if j >= 0}
    if not any(found.values()):
        raise InputError(
            f"No feature has any text in {title}. The features are {listing(features.names, 12)}."
        )
    return found
