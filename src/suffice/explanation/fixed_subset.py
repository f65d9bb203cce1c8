"""The best fixed subset: the same features for every row, which an explainer has to beat."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, slopes, top_features
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.labelled.rows import Rows
from suffice.labelled.scores import first_close, score
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.target import divergence
from suffice.neural.inference import compiled_outputs, on_device

_SHORTLIST = 24
_MOST_SWAPPED = 8
_MOST_GROWN = 48


class SubsetSearch:
    """Search for the subset whose predictions stay nearest to those from all features."""

    def __init__(self, predictor: Predictor, rows: Rows, constraints: MaskConstraints) -> None:
        self.predictor, self.constraints = on_device(predictor), constraints
        self.rows = rows.sample(1024 if len(constraints.costs) <= _SHORTLIST else 512)
        self.everything = self._predict(constraints.usable)

    def growing(self, budget: float = np.inf) -> Iterator[Masks]:
        """Yield ever larger subsets, each with the feature that gains most for its cost."""
        subset = self.constraints.included
        while (larger := self._grown(subset, budget)) is not None:
            subset = larger
            yield subset

    def best(self, budget: float) -> Masks:
        """Grow a subset within ``budget``; if it is small, swap features while that helps."""
        subset = [self.constraints.included, *self.growing(budget)][-1]
        improved = (subset & self.constraints.open).sum() <= _MOST_SWAPPED
        while improved:
            improved = False
            for feature in np.flatnonzero(subset & self.constraints.open):
                swapped = self._grown(subset & (np.arange(len(subset)) != feature), budget)
                if swapped is not None and self._distance(swapped) < self._distance(subset):
                    subset, improved = swapped, True
        return subset

    def _grown(self, subset: Masks, budget: float) -> Masks | None:
        costs = self.constraints.costs
        affordable = costs <= budget * (1 + 1e-9) - costs[subset].sum()
        candidates = np.flatnonzero(
            self.constraints.open & ~subset & affordable & self.rows.available.any(axis=0)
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
        return compiled_outputs(self.predictor, self.rows.values, self.rows.available & subset)

    def _distance(self, subset: Masks) -> float:
        return float(divergence(self.everything, self._predict(subset)).mean())


def smallest_close_budget(
    setup: TrainingSetup, predictor: Predictor, constraints: MaskConstraints
) -> float:
    """Return the cost of the smallest fixed subset that scores close to all features.

    A position means nothing from one sentence to the next, so there each row's most telling
    words take the place of a fixed subset.
    """
    rows, outcome = setup.validation.sample(2048), setup.outcome
    start, allowed = constraints.start(rows.available), constraints.allowed(rows.available)

    def score_of(masks: Masks) -> float:
        return score(outcome.estimates(compiled_outputs(predictor, rows.values, masks)), rows.codes)

    if isinstance(setup.space, TextSpace):
        full, bare = (
            np.exp(compiled_outputs(predictor, rows.values, m)) for m in (start | allowed, start)
        )
        telling = slopes(predictor, rows.values, start, full - bare)
        options = [start | top_features(telling, allowed, k + 1) for k in range(_MOST_GROWN)]
    else:
        subsets = SubsetSearch(predictor, setup.train, constraints).growing()
        options = [rows.available & subset for subset in islice(subsets, _MOST_GROWN)]
    scores = [score_of(masks) for masks in options]
    close = options[first_close(scores, score_of(start | allowed), outcome.is_regression)]
    return max(float((close @ constraints.costs).mean()), 1e-9)
