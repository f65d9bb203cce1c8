"""Scores of predictions, under row weights so that a bootstrap needs to sort only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from suffice.labelled.several_targets import SeveralTargets
from suffice.labelled.survival import concordance
from suffice.labelled.target import Target
from suffice.support.arguments import check_number, check_weights
from suffice.support.arrays import Array
from suffice.support.errors import InputError, silenced

WeightedScore = Callable[[Array], float]


@dataclass(frozen=True)
class Measure:
    """A score of which more is better, and what the output says of it.

    ``key`` names it in JSON. It lies between ``least`` and ``most``, and a guess has ``chance``
    unless that depends on the target. One that ``is_loss`` is negative until it is shown.
    """

    key: str
    name: str
    meaning: str
    scorer: Callable[[Array, Array], WeightedScore]
    chance: float | None
    least: float
    most: float = 1.0
    is_loss: bool = False
    resamples: int | None = None


def _mean_auroc(estimates: Array, codes: Array) -> WeightedScore:
    """Average each class's AUROC against the rest. Classes with no weight are left out."""
    classes = [1] if estimates.shape[1] == 2 else range(estimates.shape[1])
    ranked = [(np.unique(estimates[:, k], return_inverse=True)[1], codes == k) for k in classes]

    def mean_auroc(weights: Array) -> float:
        areas = [area for pair in ranked if not np.isnan(area := _auroc(*pair, weights))]
        return float(np.mean(areas)) if areas else np.nan

    return mean_auroc


def _r2(estimates: Array, codes: Array) -> WeightedScore:
    """Take class probabilities, if they are given, as estimates of a mark for each class."""
    truth = codes if estimates.ndim == 1 else codes[:, None] == np.arange(estimates.shape[1])
    truth = truth.reshape(len(codes), -1)
    errors = ((truth - estimates.reshape(truth.shape)) ** 2).sum(axis=1)

    def r2(weights: Array) -> float:
        total = (weights @ (truth - np.average(truth, 0, weights)) ** 2).sum()
        return float(1 - weights @ errors / total) if total else np.nan

    return r2


AUROC = Measure(
    "auroc",
    "AUROC",
    "AUROC is the chance that a row of a class is ranked above a row outside it: 0.5 is a guess, "
    "and 1 is perfect.",
    _mean_auroc,
    chance=0.5,
    least=0.0,
)
R2 = Measure(
    "r2",
    "R²",
    "R² is the share of the target’s variation that is predicted: 0 is a guess, and 1 is perfect.",
    _r2,
    chance=0.0,
    least=-np.inf,
)
CONCORDANCE = Measure(
    "concordance",
    "concordance",
    "Concordance (Harrell’s C) is the chance that, of two rows, the one that has the event sooner "
    "gets the higher risk: 0.5 is a guess, and 1 is perfect.",
    concordance,
    chance=0.5,
    least=0.0,
)
MEASURES = {measure.key: measure for measure in (AUROC, R2, CONCORDANCE)}


def measure_of(target: Target) -> Measure:
    """Return the measure in which a target's figures are given."""
    if not isinstance(target, SeveralTargets):
        return {"regression": R2, "survival": CONCORDANCE}.get(target.task, AUROC)
    measures = [measure_of(part) for part in target.parts]
    if len(set(measures)) > 1:
        meaning = f"{R2.meaning} For classes, it is the share of a guess’s Brier score."
        measures = [replace(R2, meaning=meaning)] * len(measures)
    return mean_measure(target, measures)


def mean_measure(target: Target, measures: Sequence[Measure]) -> Measure:
    """Average a measure over several targets, each on the rows that have it."""
    if len(measures) == 1:
        return measures[0]

    def of_all(estimates: Array, codes: Array) -> WeightedScore:
        parts = zip(measures, target.by_part(estimates), codes.T, ~np.isnan(codes.T), strict=True)
        scorers = [(m.scorer(own[rows], truth[rows]), rows) for m, own, truth, rows in parts]

        def mean(weights: Array) -> float:
            found = [score(weights[rows]) for score, rows in scorers if weights[rows].any()]
            return float(np.mean([each for each in found if not np.isnan(each)] or [np.nan]))

        return mean

    return replace(measures[0], name=f"mean {measures[0].name}", scorer=of_all)


def scorer(estimates: Array, codes: Array) -> WeightedScore:
    """Score means by R², and class probabilities by AUROC. A score that is undefined is NaN."""
    return (R2 if estimates.ndim == 1 else AUROC).scorer(estimates, codes)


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


def threshold_for_sensitivity(
    risks: Array, weights: Array, sensitivity: float, margin: float = 1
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
        if target.task == "survival":
            raise InputError("decision_threshold needs a chance. Give --horizon (horizon=).")
        if target.task == "regression":
            raise InputError(
                "decision_threshold is for classification, but the target is a number. If it holds "
                "a model's probabilities, pass --model-outputs (model_outputs=)."
            )


def rows_to_score(
    target: Target, y: Any, n_rows: int, sample_weight: Any, values: Any = None, schema: Any = None
) -> tuple[Array, Array]:
    """Return the codes and the weights of new rows. ``values`` may explain their censoring."""
    codes = target.encode_to_score(y)
    if len(codes) != n_rows:
        raise InputError(f"X has {n_rows:,} rows, but y has {len(codes):,}.")
    if np.isnan(codes).all():
        raise InputError("No row has a target, so there is nothing to score.")
    with silenced():
        return codes, target.weighted(y, check_weights(sample_weight, n_rows), values, schema)


def usual_score(target: Target, predictions: Any, y: Any, sample_weight: Any) -> float:
    """Score the result of ``predict`` as scikit-learn or scikit-survival would.

    That is by accuracy, R² or concordance, on the rows that have a target, and by the mean of
    several.
    """
    from sklearn.metrics import accuracy_score, r2_score  # These are slow to import.

    codes, weights = rows_to_score(target, y, len(predictions), sample_weight)
    scores, by_target = [], (each.reshape(len(codes), -1).T for each in (codes, predictions))
    for part, truth, predicted in zip(target.each, *by_target, strict=True):
        known = ~np.isnan(truth)
        if part.task == "survival":
            scores.append(concordance(predicted[known], truth[known])(weights[known]))
        elif known.any():
            measure = r2_score if part.task == "regression" else accuracy_score
            scores.append(
                measure(truth[known], part.encode(predicted)[known], sample_weight=weights[known])
            )
    return float(np.mean(scores))


def with_task_tags(tags: Tags, task: str) -> Tags:
    """Tell scikit-learn of an estimator's task, and that it takes gaps and words."""
    tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
    # Until the task is known, the estimator counts as a classifier, so that cross-validation
    # stratifies by any classes. Unlike a classifier, it does not refuse a continuous target.
    tags.no_validation = task == "auto"
    if task in ("classification", "auto"):
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(poor_score=task == "auto")
    elif task == "regression":
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
    return tags


def _auroc(ranks: NDArray[np.intp], positive: NDArray[np.bool_], weights: Array) -> float:
    hits, others = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * ~positive)
    pairs = hits.sum() * others.sum()
    return float((hits * (np.cumsum(others) - others / 2)).sum() / pairs) if pairs else np.nan
