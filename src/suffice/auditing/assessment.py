"""Fit an explainer and audit it on rows that it has not seen, as ``suffice explain`` does."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from suffice.auditing.result import AuditResult
from suffice.auditing.scoring import SplitAudit, audit_split, pool_splits
from suffice.data.splits import draw_seed
from suffice.explanation.dataset import Dataset
from suffice.explanation.evaluator.predictor import outputs
from suffice.explanation.explainer import Explainer
from suffice.explanation.scores import DecisionReport
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.explanation.sequential.frontier import CurvePoint
from suffice.explanation.target_leakage import warn_of_target_leakage


@dataclass(frozen=True)
class Assessment:
    """A fitted explainer, and held-out figures for it.

    ``held_out`` lists the rows of X that the explainer was not fitted on. With few rows it is
    empty: the explainer has seen them all, and the figures are cross-validated at its budget.
    ``curve`` gives the evaluator's score at other budgets, for a sequential explainer.
    ``decisions`` is about the explainer's own predictions. ``targets`` is y, with a model's
    probabilities turned into its decisions.
    """

    explainer: Explainer
    audit: AuditResult
    held_out: NDArray[np.intp]
    curve: list[CurvePoint]
    decisions: DecisionReport | None
    targets: Any


def assess(
    explainer: Explainer,
    X: Any,
    y: Any,
    groups: Any = None,
    time: Any = None,
    model_outputs: bool = False,
) -> Assessment:
    """Fit a clone of ``explainer``, and audit it on a fifth of the rows or by cross-validation."""
    dataset = Dataset.of(X, y, groups, explainer, model_outputs=model_outputs)
    warn_of_target_leakage(dataset)
    seed = draw_seed(explainer.random_state)
    splits = dataset.evaluation_splits(seed, time, few_rows=1000, n_folds=4, share=0.2)
    if len(splits) > 1:
        held_out = np.array([], dtype=np.intp)
        final = clone(explainer).fit_encoded(dataset, None)
        at_budget = {} if final.budget_ is None else {"budget": final.budget_}
        fitted = [
            clone(explainer).set_params(**at_budget).fit_encoded(dataset, train)
            for train, _ in splits
        ]
    else:
        train, test = splits[0]
        final, held_out = clone(explainer).fit_encoded(dataset, train), dataset.kept[test]
        fitted = [final]
    audits = [
        audit_split(
            dataset, split, each.feature_masks(dataset.rows.values), seed, each.constraints_
        )
        for each, split in zip(fitted, splits, strict=True)
    ]
    return Assessment(
        final,
        pool_splits(dataset, audits, seed, isinstance(final, SequentialExplainer)),
        held_out,
        _curve(dataset, final, fitted, audits),
        _decisions(dataset, fitted, audits),
        _decided(dataset) if model_outputs and not dataset.outcome.is_regression else y,
    )


def _decided(dataset: Dataset) -> NDArray[Any]:
    codes = np.full(dataset.n_given, np.nan)
    codes[dataset.kept] = dataset.rows.codes
    return dataset.outcome.target.column.decode(codes)


def _curve(
    dataset: Dataset, final: Explainer, fitted: list[Any], audits: list[SplitAudit]
) -> list[CurvePoint]:
    if not isinstance(final, SequentialExplainer):
        return []
    budgets = sorted({*final.frontier_.budgets(), cast(float, final.budget_)})
    masks, predictions = [], []
    for each, audited in zip(fitted, audits, strict=True):
        rows = dataset.rows[audited.rows]
        masks.append(
            each.frontier_.masks(budgets, each.policy_, each.constraints_, rows, each.max_features_)
        )
        predictions.append([outputs(audited.evaluator, rows.values, shown) for shown in masks[-1]])
    codes = np.concatenate([dataset.rows.codes[audited.rows] for audited in audits])
    pooled = zip(
        budgets, np.concatenate(masks, axis=1), np.concatenate(predictions, axis=1), strict=True
    )
    return [
        CurvePoint.of(budget, shown, dataset.outcome.estimates(logs), codes)
        for budget, shown, logs in pooled
    ]


def _decisions(
    dataset: Dataset, fitted: list[Any], audits: list[SplitAudit]
) -> DecisionReport | None:
    if dataset.outcome.is_regression:
        return None
    logs = [
        outputs(each.predictor_, dataset.rows.values[t.rows], t.masks)
        for each, t in zip(fitted, audits, strict=True)
    ]
    rows = dataset.rows[np.concatenate([audited.rows for audited in audits])]
    estimates = dataset.outcome.estimates(np.concatenate(logs))
    return DecisionReport.of(dataset.outcome, estimates, rows, dataset.settings.decision_threshold)
