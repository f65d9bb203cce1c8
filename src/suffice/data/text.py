"""Sentences and their words."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from suffice.data.containers import columns_of, is_frame
from suffice.data.labels import label_of
from suffice.support.errors import InputError, unknown_name

# Part of the model format: a saved vocabulary was cut by these patterns.
_WORD = re.compile(r"\S*\w\S*")
_EDGES = re.compile(r"^\W+|\W+$")


def split_words(sentence: str) -> list[str]:
    """Split at white space, dropping pieces that hold no letter or digit."""
    return _WORD.findall(sentence)


def plain_word(word: str) -> str:
    """Reduce a word to lower case, without the punctuation around it."""
    return _EDGES.sub("", word).casefold()


def is_text(X: Any) -> bool:
    """Whether X is a one-dimensional run of strings."""
    flat = not is_frame(X) and len(getattr(X, "shape", (0,))) == 1 and np.iterable(X)
    return flat and not isinstance(X, str) and any(isinstance(value, str) for value in X)


def text_column(names: Iterable[str], column: str | None) -> str:
    """Find ``column`` among a frame's names. A frame of one column may call it anything."""
    by_label = {str(label_of(name)): name for name in names}
    wanted = column and str(label_of(column))
    if wanted not in by_label and len(by_label) > 1:
        raise unknown_name(column, by_label)
    return by_label[wanted if wanted in by_label else next(iter(by_label))]


def sentences_of(X: Any, column: str | None) -> list[str]:
    """Return the sentences of a list, a series, or a frame's ``column``. A gap is empty."""
    if isinstance(X, str):
        raise InputError("X is one string. Put it in a list.")
    if is_frame(X):
        X = (columns := columns_of(X))[text_column(columns, column)].to_list()
    elif len(getattr(X, "shape", (0,))) != 1:
        if X.shape[1:] != (1,):
            raise InputError(f"Text must be one sentence a row, but X has shape {X.shape}.")
        X = X[:, 0]
    return [str(v) if isinstance(v, str | int | float | np.number) and v == v else "" for v in X]
