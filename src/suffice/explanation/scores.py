"""Scores of predictions, under row weights so that a bootstrap needs to sort only once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from suffice.explanation.evaluator.rows import Rows
from suffice.explanation.outcome import Outcome

Weights = NDArray[np.float64]
WeightedScore = Callable[[Weights], float]

# A class is rare if it has less than this part of an equal share of the rows.
_RARE = 0.25


def scorer(estimates: NDArray[np.float64], codes: NDArray[np.float64]) -> WeightedScore:
    """Make R² for values, or for probabilities the AUROC of each class against the rest, averaged.

    Classes with no weight are left out. A score that is undefined is NaN.
    """
    if estimates.ndim == 1:
        return lambda weights: _r2(estimates, codes, weights)
    classes = [1] if estimates.shape[1] == 2 else range(estimates.shape[1])
    ranked = [(np.unique(estimates[:, k], return_inverse=True)[1], codes == k) for k in classes]

    def mean_auroc(weights: Weights) -> float:
        areas = [area for pair in ranked if not np.isnan(area := _auroc(*pair, weights))]
        return float(np.mean(areas)) if areas else np.nan

    return mean_auroc


def score(estimates: NDArray[np.float64], codes: NDArray[np.float64]) -> float:
    """Score all rows alike. See ``scorer``."""
    return scorer(estimates, codes)(np.ones(len(codes)))


def first_close(scores: list[float], full: float, regression: bool) -> int:
    """Find the first score that gives up at most 2% of the way from chance to ``full``.

    If none does, the best one is taken.
    """
    needed = full - 0.02 * abs(full - (0 if regression else 0.5))
    close = np.array(scores) >= needed
    return int(np.argmax(close if close.any() else np.nan_to_num(scores, nan=-np.inf)))


def _auroc(ranks: NDArray[np.intp], positive: NDArray[np.bool_], weights: Weights) -> float:
    hits, others = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * ~positive)
    pairs = hits.sum() * others.sum()
    return float((hits * (np.cumsum(others) - others / 2)).sum() / pairs) if pairs else np.nan


def _r2(estimates: NDArray[np.float64], codes: NDArray[np.float64], weights: Weights) -> float:
    total = (weights * (codes - np.average(codes, weights=weights)) ** 2).sum()
    return float(1 - (weights * (codes - estimates) ** 2).sum() / total) if total else np.nan


@dataclass(frozen=True)
class DecisionReport:
    """How good a classifier's decisions and risks are, for the ``positive`` class.

    ``calibration`` has a (mean risk, observed rate, rows) triple for each tenth of the risks, and
    ``calibration_error`` is the mean distance between the first two. ``recall`` maps each class
    to the share of its rows that were decided so; against a model, that is the agreement.
    If a class is ``rare``, ``average_precision`` is that of its risks, and ``rare_share`` the
    share of the rows that it has, which is what a guess would score.
    """

    positive: Any
    threshold: float | None
    accuracy: float
    sensitivity: float
    specificity: float
    calibration_error: float
    calibration: list[tuple[float, float, int]]
    recall: dict[Any, float]
    rows: dict[Any, int]
    rare: Any = None
    rare_share: float | None = None
    average_precision: float | None = None

    @classmethod
    def of(
        cls, outcome: Outcome, estimates: NDArray[np.float64], rows: Rows, threshold: float | None
    ) -> "DecisionReport":
        """Compare the class probabilities in ``estimates`` with the targets of ``rows``."""
        positive, names = outcome.target.positive, outcome.target.classes.tolist()
        codes, weights = rows.codes, rows.weights

        def mean(values: NDArray[Any], where: Any = slice(None)) -> float:
            total = weights[where].sum()
            return float(values[where] @ weights[where] / total) if total else np.nan

        decisions, risks = outcome.decisions(estimates, threshold), estimates[:, positive]
        right, observed = decisions == codes, rows.labels[:, positive]
        tenth = np.searchsorted(np.quantile(risks, np.linspace(0.1, 0.9, 9)), risks)
        bins = [tenth == t for t in np.unique(tenth)]
        calibration = [(mean(risks, b), mean(observed, b), int(b.sum())) for b in bins]
        errors = [abs(risk - rate) for risk, rate, _ in calibration]
        report = cls(
            positive=names[positive],
            threshold=threshold,
            accuracy=mean(right),
            sensitivity=mean(right, codes == positive),
            specificity=mean(decisions != positive, codes != positive),
            calibration_error=float(np.dot(errors, [mean(b) for b in bins])),
            calibration=calibration,
            recall={name: mean(right, codes == k) for k, name in enumerate(names)},
            rows={name: int((codes == k).sum()) for k, name in enumerate(names)},
        )
        shares = np.array([mean(codes == k) or np.inf for k in range(len(names))])
        rarest = int(shares.argmin())
        if shares[rarest] >= _RARE / len(names):
            return report
        precision = average_precision_score(
            codes == rarest, estimates[:, rarest], sample_weight=weights
        )
        return replace(
            report,
            rare=names[rarest],
            rare_share=float(shares[rarest]),
            average_precision=float(precision),
        )
