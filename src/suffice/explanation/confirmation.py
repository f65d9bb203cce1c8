"""Put the shown words of a sentence to the user's model, and add words until it agrees.

A bag of words misreads negation and contrast, so its words often fail to convince the model that it
stands for. The search reads the model's output for the whole text, so its masks can leak.
"""

from collections.abc import Callable, Generator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import rel_entr

from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.target import Outcome
from suffice.labelled.user_model import UserModel
from suffice.support.arrays import Array, Flags, Index
from suffice.support.progress import listening, track

# Chances agree within this. Numbers do within this share of the spread of the model's outputs.
_NEAR_CHANCE, _NEAR_NUMBER = 0.1, 0.25
# The calls for one sentence, and those of them that are kept back for dropping needless words.
_MOST_CALLS, _DROPPING_CALLS = 40, 8
_MOST_STEPS = 16
_MOST_PHRASES, _PHRASES_RETRIED, _SENTENCES_AT_ONCE = 10, 4, 256

Search = Generator[list[Masks], Array, Masks]
"""Yields masks to try, is sent their distances, and returns the mask that it settles on."""


class ModelOnWords:
    """Calls a ``model`` on some of the words of X's sentences, in their order."""

    def __init__(
        self, model: Any, X: Any, space: Space, outcome: Outcome, threshold: float | None
    ) -> None:
        assert isinstance(space, TextSpace)
        classes = outcome.target.classes
        self._model, self._X = UserModel(model, space, len(classes) > 0, classes), X
        self._space, self._outcome, self._threshold = space, outcome, threshold
        self._sentences, self._words = space.sentences(X), space.words(X)
        self._known: dict[tuple[int, str], Any] = {}

    @cached_property
    def whole(self) -> Array:
        """The model's estimates for the whole sentences."""
        return self._estimates_of([*enumerate(self._sentences)])

    def estimates(self, rows: Index, masks: Masks) -> Array:
        """Return its class probabilities, or its numbers, from the words that the masks show."""
        return self._estimates_of([*map(self._text, rows.tolist(), masks)])

    def reader(self, last: Masks) -> Callable[[Index, Masks], Array]:
        """Follow the estimates up to the ``last`` masks. A long run of words ends in one step."""

        def read(rows: Index, masks: Masks) -> Array:
            is_long = masks.sum(axis=1, keepdims=True) >= _MOST_STEPS
            return self.estimates(rows, np.where(is_long, last[rows], masks))

        return read

    def keeps_decision(self, masks: Masks) -> Flags:
        """Mark the sentences whose shown words get the class that the whole gets."""
        return self._same_class(self.estimates(np.arange(len(masks)), masks), self.whole)

    def distances(self, rows: Index, masks: Masks) -> Array:
        """Say how far each estimate is from the whole sentence's. It is 0 if they nearly agree."""
        found, whole = self.estimates(rows, masks), self.whole[rows]
        if self._outcome.is_regression:
            return np.maximum(abs(found - whole) - _NEAR_NUMBER * self._outcome.knots.std(), 0)
        is_near = (abs(found - whole).max(axis=1) <= _NEAR_CHANCE) & self._same_class(found, whole)
        # Unlike a difference of chances, this shows progress while the model is sure and wrong.
        return np.where(is_near, 0, 1 + rel_entr(whole, found.clip(1e-9)).sum(axis=1))

    def _same_class(self, one: Array, other: Array) -> Flags:
        decided = [self._outcome.decisions(each, self._threshold) for each in (one, other)]
        return np.asarray(decided[0] == decided[1])

    def _text(self, row: int, mask: Masks) -> tuple[int, str]:
        """A sentence that shows every word keeps its punctuation too."""
        words = [word for word, shown in zip(self._words[row], mask, strict=False) if shown]
        return row, self._sentences[row] if len(words) == len(self._words[row]) else " ".join(words)

    def _estimates_of(self, asked: Sequence[tuple[int, str]]) -> Array:
        # Texts of like length share a batch, which spares a transformer much padding.
        if new := sorted(set(asked) - self._known.keys(), key=lambda pair: (len(pair[1]), pair)):
            rows, texts = zip(*new, strict=True)
            with listening(None):
                X = self._space.with_sentences(self._X, np.array(rows), texts)
                outputs = self._model(X, decisions=False)
            codes = self._outcome.target.encode(outputs.decisions)
            if self._outcome.is_regression:
                found: Any = codes
            else:
                chances = outputs.probabilities
                found = self._outcome.labels(codes) if chances is None else chances
            self._known |= zip(new, found, strict=True)
        return np.array([self._known[pair] for pair in asked], dtype=np.float64)


def confirmed_masks(model: ModelOnWords, masks: Masks, allowed: Masks, promise: Array) -> Masks:
    """Add ``allowed`` words to each mask until the model nearly agrees with itself.

    ``promise`` scores each word, and breaks ties. Many searches share each call of the model.
    """
    found = masks.copy()
    with track("Putting the words to the model", len(masks)) as advance:
        for start in range(0, len(masks), _SENTENCES_AT_ONCE):
            some = range(start, min(start + _SENTENCES_AT_ONCE, len(masks)))
            searches = {row: _search(masks[row], allowed[row], promise[row]) for row in some}
            trials = {row: next(search) for row, search in searches.items()}
            while trials:
                rows = np.repeat([*trials], [len(each) for each in trials.values()])
                distances = model.distances(rows, np.concatenate([*trials.values()]))
                for row in list(trials):
                    try:
                        trials[row] = searches[row].send(distances[rows == row])
                    except StopIteration as ended:
                        found[row] = ended.value
                        del trials[row]
                        advance(1)
    return found


def _search(start: Masks, allowed: Masks, promise: Array) -> Search:
    """Add the phrase that helps most until the model agrees, and then drop needless additions."""
    if (yield [start])[0] == 0 or not (allowed & ~start).any():
        return start
    phrases = sorted(
        _phrases(allowed), key=lambda words: -promise[words & ~start].max(initial=-1e9)
    )
    shown, calls, count = start, _MOST_CALLS - 1, _MOST_PHRASES
    while phrases := [phrase for phrase in phrases if (phrase & ~shown).any()]:
        # When calls run short, the phrases are added in the order that they have.
        count = int(np.clip(calls - _DROPPING_CALLS - len(phrases), 1, count))
        distances = yield [shown | phrase for phrase in phrases[:count]]
        phrases[:count] = [phrases[k] for k in np.argsort(distances, kind="stable")]
        shown, calls, count = shown | phrases[0], calls - len(distances), _PHRASES_RETRIED
        if distances.min() == 0:
            return (yield from _without_needless(shown, shown & ~start, promise, calls))
    return shown


def _phrases(allowed: Masks) -> list[Masks]:
    """Cover the words with a few runs that overlap, so that every two neighbours share one."""
    places = np.flatnonzero(allowed)
    step = max(2, -(-len(places) // _MOST_PHRASES))
    runs = (places[first : first + step + 1] for first in range(0, max(1, len(places) - 1), step))
    return [np.isin(np.arange(len(allowed)), run) for run in runs]


def _without_needless(shown: Masks, added: Masks, promise: Array, calls: int) -> Search:
    """Try to drop the added words, the least promising first, in as many parts as calls allow."""
    words = np.flatnonzero(added)
    # A single word is known to be needed, as the sentence failed without it.
    parts = min(len(words), calls) if len(words) > 1 else 0
    for part in np.array_split(words[np.argsort(promise[words])], parts) if parts else ():
        fewer = shown & ~np.isin(np.arange(len(shown)), part)
        if (yield [fewer])[0] == 0:
            shown = fewer
    return shown
