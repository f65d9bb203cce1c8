"""The best fixed subset: the same features for every row, which an explainer has to beat."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.predictor import Predictor, Problem, Rows, divergence, outputs, slopes
from suffice.explanation.random_masks import top_features
from suffice.explanation.scores import first_close, score
from suffice.explanation.spaces.space import Masks
from suffice.explanation.spaces.text import TextSpace
from suffice.explanation.terms import Terms
from suffice.neural.chunks import on_device

_SHORTLIST = 24
_MOST_SWAPPED = 8
_MOST_GROWN = 48


class SubsetSearch:
    """Search for the subset whose predictions stay nearest to those from all features."""

    def __init__(self, predictor: Predictor, rows: Rows, terms: Terms) -> None:
        self.predictor, self.terms = on_device(predictor), terms
        self.rows = rows[: 1024 if len(terms.costs) <= _SHORTLIST else 512]
        self.everything = self._predict(terms.included | terms.open)

    def growing(self, budget: float = np.inf) -> Iterator[Masks]:
        """Yield ever larger subsets, each with the feature that gains most for its cost."""
        subset = self.terms.included
        while (larger := self._grown(subset, budget)) is not None:
            subset = larger
            yield subset

    def best(self, budget: float) -> Masks:
        """Grow a subset within ``budget``; if it is small, swap features while that helps."""
        subset = [self.terms.included, *self.growing(budget)][-1]
        improved = (subset & self.terms.open).sum() <= _MOST_SWAPPED
        while improved:
            improved = False
            for feature in np.flatnonzero(subset & self.terms.open):
                swapped = self._grown(subset & (np.arange(len(subset)) != feature), budget)
                if swapped is not None and self._distance(swapped) < self._distance(subset):
                    subset, improved = swapped, True
        return subset

    def _grown(self, subset: Masks, budget: float) -> Masks | None:
        costs = self.terms.costs
        affordable = costs <= budget * (1 + 1e-9) - costs[subset].sum()
        candidates = np.flatnonzero(
            self.terms.open & ~subset & affordable & self.rows.available.any(axis=0)
        )
        if len(candidates) == 0:
            return None
        prices = np.maximum(costs, 1e-9)
        if len(candidates) > _SHORTLIST:
            pull = np.exp(self.everything) - np.exp(self._predict(subset))
            promise = slopes(
                self.predictor, self.rows.values, self.rows.available & subset, pull
            ).mean(axis=0)
            candidates = candidates[np.argsort(-(promise / prices)[candidates])[: _SHORTLIST // 2]]
        options = [subset | (np.arange(len(subset)) == feature) for feature in candidates]
        gains = self._distance(subset) - np.array([self._distance(option) for option in options])
        return options[int(np.argmax(gains / prices[candidates]))]

    def _predict(self, subset: Masks) -> NDArray[np.float32]:
        return outputs(self.predictor, self.rows.values, self.rows.available & subset)

    def _distance(self, subset: Masks) -> float:
        return float(divergence(self.everything, self._predict(subset)).mean())


def smallest_close_budget(problem: Problem, predictor: Predictor, terms: Terms) -> float:
    """Return the cost of the smallest fixed subset that scores close to all features.

    A position means nothing from one sentence to the next, so there each row's most telling
    words take the place of a fixed subset.
    """
    rows, outcome = problem.validation[:2048], problem.outcome
    start, allowed = terms.start(rows.available), terms.allowed(rows.available)

    def score_of(masks: Masks) -> float:
        return score(outcome.estimates(outputs(predictor, rows.values, masks)), rows.codes)

    if isinstance(problem.space, TextSpace):
        full, bare = (np.exp(outputs(predictor, rows.values, m)) for m in (start | allowed, start))
        telling = slopes(predictor, rows.values, start, full - bare)
        options = [start | top_features(telling, allowed, k + 1) for k in range(_MOST_GROWN)]
    else:
        subsets = SubsetSearch(predictor, problem.train, terms).growing()
        options = [rows.available & subset for subset in islice(subsets, _MOST_GROWN)]
    scores = [score_of(masks) for masks in options]
    close = options[first_close(scores, score_of(start | allowed), outcome.is_regression)]
    return max(float((close @ terms.costs).mean()), 1e-9)
