"""Scores of predictions, under row weights so that a bootstrap needs to sort only once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from suffice.data.target import Target
from suffice.supervised.labelled import RowArrays
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_number, check_weights
from suffice.support.errors import InputError
from suffice.support.intervals import Interval, share_interval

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


def decide(chances: NDArray[np.float64], positive: int, threshold: float | None) -> Index:
    """Choose the ``positive`` class from a chance of ``threshold`` up, and else the likeliest."""
    if threshold is None:
        return chances.argmax(axis=-1)
    others = np.where(np.arange(chances.shape[-1]) == positive, -1, chances)
    return np.where(chances[..., positive] >= threshold, positive, others.argmax(axis=-1))


def threshold_for_sensitivity(
    risks: Array, weights: Weights, sensitivity: float, margin: float = 1
) -> float:
    """Return a round threshold that gives this sensitivity, from the risks of some positive rows.

    It aims ``margin`` standard errors above that sensitivity, so that new rows usually reach it.
    """
    order, size = np.argsort(risks), weights.sum() ** 2 / (weights @ weights)
    missed = 1 - sensitivity - margin * np.sqrt(sensitivity * (1 - sensitivity) / size)
    risk = risks[order[np.searchsorted(np.cumsum(weights[order]), missed * weights.sum())]]
    unit = 10 ** (np.floor(np.log10(max(risk, 1e-12))) - 2)
    # Strictly below the risk, which many rows may share.
    return float(f"{max(np.ceil(risk / unit - 1e-6) - 1, 1) * unit:.3g}")


def check_threshold(threshold: Any, target: Target) -> None:
    """Raise unless ``threshold`` is None, or a probability for a classification."""
    if threshold is not None:
        check_number("decision_threshold", threshold, below=1)
        if target.task == "regression":
            raise InputError(
                "decision_threshold is for classification, but the target is a number. If it holds "
                "a model's probabilities, pass --model-outputs (model_outputs=)."
            )


def codes_to_score(target: Target, y: Any, n_rows: int, task: str) -> Array:
    """Encode the y of new rows. ``task`` is the estimator's argument."""
    hint = " In cross-validation, task='classification' gives stratified folds."
    codes = target.encode_to_score(y, hint if task == "auto" else "")
    if len(codes) != n_rows:
        raise InputError(f"X has {n_rows:,} rows, but y has {len(codes):,}.")
    if np.isnan(codes).all():
        raise InputError("No row has a target, so there is nothing to score.")
    return codes


def accuracy_or_r2(
    target: Target, predictions: Any, y: Any, sample_weight: Any, task: str
) -> float:
    """Score the result of ``predict`` as scikit-learn does, on the rows that have a target."""
    from sklearn.metrics import accuracy_score, r2_score  # These are slow to import.

    codes = codes_to_score(target, y, len(predictions), task)
    known = ~np.isnan(codes)
    weights = check_weights(sample_weight, len(codes))[known]
    measure = r2_score if target.task == "regression" else accuracy_score
    return float(measure(codes[known], target.encode(predictions)[known], sample_weight=weights))


def with_task_tags(tags: Tags, task: str) -> Tags:
    """Tell scikit-learn of an estimator's task, and that it takes gaps and words."""
    tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
    if task == "classification":
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
    elif task == "regression":
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
    return tags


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

    ``ppv`` and ``npv`` are the predictive values: the share of the decisions for that class that
    are right, and the same for the decisions against it. Each ``*_interval`` is 95%, and allows
    for weights and subjects. A share of no rows is NaN.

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
    ppv: float
    npv: float
    accuracy_interval: Interval
    sensitivity_interval: Interval
    specificity_interval: Interval
    ppv_interval: Interval
    npv_interval: Interval
    rare: Any = None
    rare_share: float | None = None
    average_precision: float | None = None

    @classmethod
    def of(
        cls,
        target: Target,
        estimates: NDArray[np.float64],
        rows: RowArrays,
        threshold: float | None,
        units: Index,
        decisions: Index | None = None,
    ) -> "DecisionReport":
        """Compare the class probabilities in ``estimates`` with the targets of ``rows``.

        ``units`` labels each row with its subject, or with whatever else is independent.
        ``decisions`` are class indices, if they do not simply follow from the threshold.
        """
        positive, names = target.positive, target.classes.tolist()
        codes, weights = rows.codes, rows.weights

        def mean(values: NDArray[Any], where: Any = slice(None)) -> float:
            total = weights[where].sum()
            return float(values[where] @ weights[where] / total) if total else np.nan

        risks = estimates[:, positive]
        decisions = decide(estimates, positive, threshold) if decisions is None else decisions
        right, observed = decisions == codes, rows.labels[:, positive]
        tenth = np.searchsorted(np.quantile(risks, np.linspace(0.1, 0.9, 9)), risks)
        bins = [tenth == t for t in np.unique(tenth)]
        calibration = [(mean(risks, b), mean(observed, b), int(b.sum())) for b in bins]
        errors = [abs(risk - rate) for risk, rate, _ in calibration]
        decided, actual = decisions == positive, codes == positive
        rates: dict[str, Any] = {}
        for name, hits, among in (
            ("accuracy", right, slice(None)),
            ("sensitivity", decided, actual),
            ("specificity", ~decided, ~actual),
            ("ppv", actual, decided),
            ("npv", ~actual, ~decided),
        ):
            rates[name] = mean(hits, among)
            rates[f"{name}_interval"] = share_interval(hits[among], weights[among], units[among])
        report = cls(
            positive=names[positive],
            threshold=threshold,
            **rates,
            calibration_error=float(np.dot(errors, [mean(b) for b in bins])),
            calibration=calibration,
            recall={name: mean(right, codes == k) for k, name in enumerate(names)},
            rows={name: int((codes == k).sum()) for k, name in enumerate(names)},
        )
        shares = np.array([mean(codes == k) or np.inf for k in range(len(names))])
        rarest = int(shares.argmin())
        if shares[rarest] >= _RARE / len(names):
            return report
        from sklearn.metrics import average_precision_score  # This is slow to import.

        precision = average_precision_score(
            codes == rarest, estimates[:, rarest], sample_weight=weights
        )
        return replace(
            report,
            rare=names[rarest],
            rare_share=float(shares[rarest]),
            average_precision=float(precision),
        )
