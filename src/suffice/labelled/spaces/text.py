"""The words of a sentence as features."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column
from suffice.data.containers import (
    build_frame,
    columns_of,
    in_memory,
    is_frame,
    is_series,
    take_rows,
)
from suffice.data.features import Features
from suffice.data.new_rows.records import as_records
from suffice.data.schema import Schema
from suffice.data.text import plain_word, sentences_of, split_words, text_column
from suffice.labelled.spaces.space import Hyperparameters, Masks, Space
from suffice.support.arrays import Index
from suffice.support.errors import InputError, listing, notify

_MOST_WORDS = 30_000
_LENGTHS = (64, 128, 256)
_UNKNOWN, _FIRST_WORD = 1, 2  # Part of the model format: they index saved embeddings.


@dataclass(frozen=True)
class TextSpace(Space):
    """Feature j is the j-th word. A row's values number its words, with 0 after the last."""

    column: str | None
    vocabulary: tuple[str, ...]
    features: Features

    @classmethod
    def fit(cls, X: Any, column: str | None) -> "TextSpace":
        """Learn the commonest words, and make room for the longest sentence."""
        sentences = [split_words(sentence) for sentence in sentences_of(X, column)]
        counts = Counter(plain_word(word) for words in sentences for word in words)
        if not counts:
            raise InputError("The text has no words in any row.")
        if np.mean([len(words) == 1 for words in sentences]) > 0.8:
            notify(
                "Most sentences are a single word, so there is nothing to choose within them. "
                "Words end at white space: for Chinese, Japanese or Thai, put spaces between them."
            )
        longest = max(map(len, sentences))
        length = next((length for length in _LENGTHS if length >= longest), _LENGTHS[-1])
        names = tuple(f"word {position + 1}" for position in range(length))
        vocabulary = tuple(sorted(word for word, _ in counts.most_common(_MOST_WORDS)))
        return cls(column, vocabulary, Features(names, names, np.arange(length)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary, _FIRST_WORD)}

    @property
    def n_words(self) -> int:
        """How many numbers ``encode`` can give, with those for no word and an unknown one."""
        return len(self.vocabulary) + _FIRST_WORD

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"unit": "word"}

    def read(self, X: Any, unread: Collection[int] = ()) -> Any:
        """A dict holds its sentence under the column's name, or under "text" if there is none."""
        if is_series(X) and self.column not in getattr(X, "index", ()):
            return X
        schema = Schema((Column(self.column or "text", "ignored"),), named=True)
        if (records := as_records(X, schema, [0])) is None:
            return in_memory(X)
        return records.columns[schema.locate(records.header, [0])[0]]

    def sentences(self, X: Any) -> list[str]:
        """Return the text of each row."""
        return sentences_of(X, self.column)

    def with_sentences(self, X: Any, rows: Index, sentences: Sequence[str]) -> Any:
        """Return these rows of X with other sentences, in the container that X has."""
        taken = take_rows(X, rows)
        if is_frame(X):
            columns = columns_of(taken)
            return build_frame(columns | {text_column(columns, self.column): [*sentences]}, taken)
        if is_series(X):
            series = nw.from_native(taken, series_only=True)
            backend = series.implementation
            return nw.new_series(series.name, [*sentences], backend=backend).to_native()
        if isinstance(X, np.ndarray):
            return np.array(sentences, object if X.dtype == object else str).reshape(taken.shape)
        return [*sentences]

    def words(self, X: Any) -> list[list[str]]:
        """Split each sentence into the words that masks refer to."""
        return [split_words(sentence) for sentence in self.sentences(X)]

    def encode(self, X: Any) -> NDArray[np.int32]:
        sentences, length = self.words(X), len(self.features)
        if not sentences:
            raise InputError("There are no sentences.")
        values = np.zeros((len(sentences), length), dtype=np.int32)
        for row, words in zip(values, sentences, strict=True):
            row[: len(words)] = [self._numbers.get(plain_word(w), _UNKNOWN) for w in words[:length]]
        if empty := [row + 1 for row, words in enumerate(sentences) if not words]:
            notify(f"These rows have no words, so nothing is shown of them: {listing(empty)}.")
        if long := [row + 1 for row, words in enumerate(sentences) if len(words) > length]:
            notify(f"Only the first {length} words of these rows can be shown: {listing(long)}.")
        return values

    def available(self, values: NDArray[Any]) -> Masks:
        return values > 0

    def raw_values(self, X: Any, rows: NDArray[np.intp], features: NDArray[np.intp]) -> list[Any]:
        sentences = self.words(X)
        return [sentences[row][position] for row, position in zip(rows, features, strict=True)]

    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(
            epochs=30,
            least_steps=500,
            most_steps=6000,
            batch=128,
            learning_rate=3e-3,
            weight_decay=0.3,
        )

    def pool(self, numbers: NDArray[Any], X: Any) -> NDArray[np.float64]:
        """Masks may have any width that covers the words that they mark."""
        if numbers.ndim > 2:
            raise InputError(f"The masks have shape {numbers.shape}. Give rows x words.")
        masks = numbers.astype(np.float64)
        lengths = np.array([len(words) for words in self.words(X)])
        beyond = ((masks != 0) & (np.arange(masks.shape[1]) >= lengths[:, None])).any(axis=1)
        if beyond.any():
            row = int(np.argmax(beyond))
            raise InputError(
                f"The mask of row {row + 1:,} marks a word after the sentence's last, word "
                f"{lengths[row]}. Words are split at white space, and bare punctuation is none."
            )
        width = len(self.features)
        return np.pad(masks, ((0, 0), (0, max(0, width - masks.shape[1]))))[:, :width]
