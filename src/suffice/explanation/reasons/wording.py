"""The user's words for each reason."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from suffice.data.features import Features
from suffice.data.matching import match_names
from suffice.explanation.explanation import value_in_words
from suffice.support.errors import InputError, listing

_VALUE = "{value}"


class Wording:
    """The reasons that can be given. Features with the same wording are one reason.

    Attributes
    ----------
    owner : the reason that each feature belongs to.
    texts : each reason's wording, or else its feature's name.
    lacking : the reasons that the user's wording leaves out.
    """

    def __init__(self, features: Features, wording: Any) -> None:
        given = [None] * len(features) if wording is None else _texts(features, wording)
        texts = [text or str(name) for text, name in zip(given, features.names, strict=True)]
        self._names, self.texts = features.names, list(dict.fromkeys(texts))
        places = {text: place for place, text in enumerate(self.texts)}
        self.owner = np.array([places[text] for text in texts])
        self.lacking = (
            set() if wording is None else set(self.owner[[not t for t in given]].tolist())
        )

    def words(self, reason: int, values: dict[int, Any]) -> tuple[str, str]:
        """Write a reason and its value, given the values of its features."""
        named = {self._names[feature]: value for feature, value in values.items()}
        value = value_in_words(named if len(named) > 1 else next(iter(named.values())))
        return self.texts[reason].replace(_VALUE, value), value


def _texts(features: Features, wording: Any) -> list[Any]:
    """Find each feature's text, or None, in a mapping or in the file at a path."""
    title = "wording"
    if isinstance(wording, str | os.PathLike):
        from suffice.io.notes import read_notes  # It imports Polars, which a service does without.

        known = [*features.names, *features.column_names]
        title, wording = str(wording), read_notes(Path(wording), known)["wording"]
    if not hasattr(wording, "items"):
        raise InputError(
            f"wording is a {type(wording).__name__}. Give the path of a file, or a dict such as "
            "{'debt': 'Debts are too high'}."
        )
    given = {
        key if isinstance(key, str) else features.names[features.find([key])[0]]: text
        for key, text in wording.items()
    }
    if odd := [key for key, text in given.items() if not isinstance(text, str)]:
        raise InputError(f"The wording of {listing(odd)} is not text. Give one string a feature.")
    texts = [*(text.strip() for text in given.values()), None]
    found = [texts[place] for place in match_names(features.names, list(given))]
    if not any(found):
        raise InputError(
            f"No feature has any text in {title}. The features are {listing(features.names, 12)}."
        )
    return found
