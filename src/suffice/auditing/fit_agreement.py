"""How far the explainers of a cross-validation's folds agree with one another."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from suffice.auditing.scoring import SplitAudit
from suffice.explanation.explainer import Explainer
from suffice.explanation.stepwise import StepwiseExplainer
from suffice.labelled.held_out import HeldOut
from suffice.support.arrays import Array


@dataclass(frozen=True)
class FitAgreement:
    """For each row, the fit that did not see it is compared with every other fit.

    ``_first_features`` has the feature that each fit most often asks for first, or None if it most
    often asks for nothing. ``same_first`` is the share of comparisons in which both fits start
    alike. Both are None for an explainer that chooses all features at once. ``same_decision`` is
    the share in which they decide alike. A regression has ``mean_difference`` in its place, which
    is the mean distance between their estimates.
    """

    count: int
    _first_features: list[str | None] | None
    same_first: float | None
    same_decision: float | None
    mean_difference: float | None


def compare_fits(held: HeldOut[SplitAudit]) -> FitAgreement | None:
    """Compare the folds' explainers. With only one, return None."""
    if (count := len(held.folds)) < 2:
        return None
    dataset, rows, fitted = held.data, held.rows, [cast(Explainer, f.explainer) for f in held.folds]
    fold = np.repeat(np.arange(count), [len(each.masks) for each in held.folds])
    unseen_by = fold, np.arange(len(rows))

    def mean_distance(distances: Array) -> float:
        """Average fits x rows distances from the held-out fit, whose own is zero."""
        return held.mean(distances.sum(axis=0) / (count - 1))

    _first_features, same_first = None, None
    if isinstance(fitted[0], StepwiseExplainer):
        firsts = np.array([each._first_features(rows.values) for each in fitted])
        names = [None, *dataset.space.features.names]
        _first_features = [names[np.bincount(first + 1, rows.weights).argmax()] for first in firsts]
        same_first = 1 - mean_distance(firsts != firsts[unseen_by])
    estimates = [
        each._estimates_from(rows.values, each._feature_masks(rows.values)) for each in fitted
    ]
    decisions = np.array(
        [
            dataset.outcome.decisions(found, each.decision_threshold_)
            for each, found in zip(fitted, estimates, strict=True)
        ]
    )
    if dataset.is_regression:
        difference = mean_distance(abs(decisions - decisions[unseen_by]))
        return FitAgreement(count, _first_features, same_first, None, difference)
    same_decision = 1 - mean_distance(decisions != decisions[unseen_by])
    return FitAgreement(count, _first_features, same_first, same_decision, None)
