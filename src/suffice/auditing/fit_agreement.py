"""How far the explainers of a cross-validation's folds agree with one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.data.splits import Split
from suffice.explanation.dataset import Dataset
from suffice.explanation.explainer import Explainer
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.support.arrays import Array


@dataclass(frozen=True)
class FitAgreement:
    """For each row, the fit that did not see it is compared with every other fit.

    ``first_features`` has the feature that each fit most often asks for first, or None if it most
    often asks for nothing. ``same_first`` is the share of comparisons in which both fits start
    alike. Both are None for an explainer that chooses all features at once. ``same_decision`` is
    the share in which they decide alike. A regression has ``mean_difference`` in its place, which
    is the mean distance between their estimates.
    """

    count: int
    first_features: list[str | None] | None
    same_first: float | None
    same_decision: float | None
    mean_difference: float | None


def compare_fits(
    dataset: Dataset, splits: Sequence[Split], fitted: Sequence[Explainer]
) -> FitAgreement | None:
    """Compare explainers, each fitted on one of ``splits``. With only one, return None."""
    if (count := len(fitted)) < 2:
        return None
    rows = dataset.rows[np.concatenate([held for _, held in splits])]
    fold = np.repeat(np.arange(count), [len(held) for _, held in splits])
    unseen_by = fold, np.arange(len(rows))

    def mean_distance(distances: Array) -> float:
        """Average fits x rows distances from the held-out fit, whose own is zero."""
        return float(np.average(distances.sum(axis=0) / (count - 1), weights=rows.weights))

    first_features, same_first = None, None
    if not isinstance(fitted[0], OnePassExplainer):
        firsts = np.array([each.first_features(rows.values) for each in fitted])
        names = [None, *dataset.space.features.names]
        first_features = [names[np.bincount(first + 1, rows.weights).argmax()] for first in firsts]
        same_first = 1 - mean_distance(firsts != firsts[unseen_by])
    estimates = [
        each.estimates_from(rows.values, each.feature_masks(rows.values)) for each in fitted
    ]
    decisions = np.array(
        [
            dataset.outcome.decisions(found, each.decision_threshold_)
            for each, found in zip(fitted, estimates, strict=True)
        ]
    )
    if dataset.is_regression:
        difference = mean_distance(abs(decisions - decisions[unseen_by]))
        return FitAgreement(count, first_features, same_first, None, difference)
    same_decision = 1 - mean_distance(decisions != decisions[unseen_by])
    return FitAgreement(count, first_features, same_first, same_decision, None)
