"""Add up the attributions of a tokenizer's pieces into those of whole words."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.support.errors import InputError

# [CLS], <s> and their like, and the marks by which WordPiece and BPE join or part pieces.
_SPECIAL = re.compile(r"\[[A-Z]+\]|</?[a-z]+>|<\|\w+\|>")
_JOINING_MARKS = re.compile("^##|[Ġ▁Ċ]")


def by_word(
    attributions: Sequence[Any], tokens: Sequence[Any], sentences: list[list[str]]
) -> NDArray[np.float64]:
    """Return rows x words attributions, with the last axis of classes if they have one.

    Each row's ``tokens`` must spell its words, apart from case, accents and punctuation.
    """
    rows = [np.asarray(values, dtype=np.float64) for values in attributions]
    result = np.zeros((len(rows), max(map(len, sentences)), *rows[0].shape[1:]))
    for row, (values, given, words) in enumerate(zip(rows, tokens, sentences, strict=True)):
        text = " ".join(words)
        pieces = [_letters(_piece(str(token), text)) for token in given]
        letters = [_letters(word) for word in words]
        if "".join(pieces) != "".join(letters) or len(pieces) != len(values):
            raise InputError(
                f"The tokens of row {row + 1:,} of the attributions do not spell its sentence. "
                "Give the sentences that were explained, or an array with one value a word."
            )
        lengths = np.array([len(piece) for piece in pieces], dtype=np.intp)
        word_of_letter = np.repeat(np.arange(len(words)), [len(word) for word in letters])
        # A token that spans several words shares its value among them, by their letters.
        shares = (values.T / np.maximum(lengths, 1)).T
        np.add.at(result[row], word_of_letter, np.repeat(shares, lengths, axis=0))
    return result


def _piece(token: str, sentence: str) -> str:
    if _SPECIAL.fullmatch(token.strip()) and token.strip() not in sentence:
        return ""
    return _JOINING_MARKS.sub("", token)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
