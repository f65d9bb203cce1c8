"""Fit an explainer and audit it on rows that it has not seen, as ``suffice explain`` does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from suffice.auditing.checks import FitAgreement, GuaranteeCheck, by_subgroup, compare_fits
from suffice.auditing.leaves import observe_nodes
from suffice.auditing.result import AuditResult
from suffice.auditing.scoring import SplitAudit, audit_split, pool_splits
from suffice.data.splits import Split, draw_seed
from suffice.explanation.explainer import Explainer
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.explanation.sequential.frontier import CurvePoint
from suffice.labelled.by import Division
from suffice.labelled.dataset import Dataset
from suffice.labelled.decisions import DecisionReport
from suffice.labelled.held_out import HeldOut, cross_predict, held_out_splits
from suffice.labelled.rows import Examples
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.subgroups import SubgroupReport
from suffice.neural.inference import compiled_outputs
from suffice.support.arrays import Index
from suffice.support.intervals import mean_interval

# With more values in a row, the batches of several folds at once would take gigabytes.
_MOST_VALUES_AT_ONCE = 2048


@dataclass(frozen=True)
class HeldOutPoint(CurvePoint):
    """A point of the held-out curve, with what a row spends there if costs were given."""

    mean_cost: float | None


@dataclass(frozen=True)
class Assessment:
    """A fitted explainer, and held-out figures for it.

    ``held_out`` lists the rows that were scored and not fitted on: of the test set if one was
    given, and else of X. With few rows it is empty: the explainer has seen them all, and the
    figures are cross-validated at its budget.

    ``curve`` gives the evaluator's score at other budgets, for a sequential explainer.
    ``decisions`` is about the explainer's own predictions. ``targets`` is the y of the same rows,
    with a model's probabilities turned into its decisions. ``fits`` compares the explainers of
    the folds, if there are several. ``subgroups`` has the figures by each column of ``by``.
    ``disagreement`` checks a guarantee. Nine in ten estimates of a number are within ``margin``.
    """

    explainer: Explainer
    audit: AuditResult
    held_out: Index
    curve: list[HeldOutPoint]
    decisions: DecisionReport | None
    targets: Any
    fits: FitAgreement | None
    subgroups: SubgroupReport | None
    disagreement: GuaranteeCheck | None
    margin: float | None


def assess(
    explainer: Explainer,
    given: Examples,
    test: Examples | None = None,
    model_outputs: bool = False,
    by: Sequence[Division] = (),
) -> Assessment:
    """Fit a clone of ``explainer``, and audit it on ``test``, a fifth of the rows, or by folds."""
    X, y = (test or given)[:2]
    dataset, seed = Dataset.of(given, explainer, model_outputs), draw_seed(explainer.random_state)
    tested = test and dataset.read_test(test)
    final, held = _fit_and_audit(explainer, *held_out_splits(dataset, tested, seed), seed)
    result, guarantee, kept_masks = pool_splits(held), getattr(final, "guarantee_", None), None
    if len(held.folds) > 1:
        kept_masks = final._masks_of(dataset)
        result = _with_use_of(final, kept_masks, dataset, result)
        if isinstance(final, Flowchart):
            result = replace(result, node_figures=observe_nodes(final, dataset))
    unseen = len(held.splits[0][1]) if final is held.folds[0].explainer else 0
    return Assessment(
        final,
        result,
        held.positions[:unseen],
        _curve(held, final) if isinstance(final, SequentialExplainer) else [],
        held.decisions("prediction", final.decision_threshold_),
        _decided(tested or dataset) if model_outputs and not dataset.is_regression else y,
        None if final._confirms else compare_fits(held),
        by_subgroup(held, by, X, kept_masks) if by else None,
        guarantee and GuaranteeCheck.of(held, guarantee),
        held.margin("prediction"),
    )


def _with_use_of(
    final: Explainer, masks: Masks, dataset: Dataset, result: AuditResult
) -> AuditResult:
    """Measure what needs no labels on the explainer that is kept, and not on the folds' refits."""
    weights = dataset.rows.weights
    usage = np.average(masks, axis=0, weights=weights)
    shares = dict(zip(dataset.space.features.names, usage.tolist(), strict=True))
    result = replace(result, of_method=True, mean_features=float(usage.sum()), usage=shares)
    if result.mean_cost is None:
        return result
    costs, units = final.constraints_.costs, dataset.units(np.arange(len(masks)))
    interval = mean_interval(masks @ costs, weights, units)
    return replace(
        result, mean_cost=float(usage @ costs), cost_interval=interval, folds_cost=result.mean_cost
    )


def _fit_and_audit(
    explainer: Explainer, dataset: Dataset, splits: list[Split], seed: int
) -> tuple[Explainer, HeldOut[SplitAudit]]:
    """Return the explainer to keep, and the audit of one that was fitted on each split."""
    final, settings, done = None, dict[str, float](), list[SplitAudit]()

    def fit_and_audit(split: Split) -> SplitAudit:
        fitted = clone(explainer).set_params(**settings)._fit_encoded(dataset, split[0])
        return audit_split(dataset, split, fitted._masks_of(dataset), seed, fitted)

    if len(splits) == 1:
        done.append(fit_and_audit(splits[0]))
        final = done[0].explainer
    # A fold has fewer rows for a guarantee. It then goes first, so that an error asks for enough.
    elif getattr(explainer, "max_disagreement", None) is None:
        final = clone(explainer)._fit_encoded(dataset, None)
        if isinstance(final, Flowchart) and final.costs is not None and final.cost_ > 0:
            # The folds then score charts that are no dearer than the one that is kept.
            settings = {"budget": max(final.cost_, final.constraints_.cheapest)}
        elif final.budget_ is not None:
            settings = {"budget": final.budget_}
    # A model that reads words is called in each fold, and may not be safe in threads.
    calls_model = explainer.model is not None and isinstance(dataset.space, TextSpace)
    threads = dataset.rows.values[0].size <= _MOST_VALUES_AT_ONCE and not calls_model
    held = cross_predict(dataset, splits, fit_and_audit, seed, done, threads)
    return final or clone(explainer)._fit_encoded(dataset, None), held


def _decided(dataset: Dataset) -> NDArray[Any]:
    codes = np.full(dataset.n_given, np.nan)
    codes[dataset.kept] = dataset.rows.codes
    return dataset.outcome.target.column.decode(codes)


def _curve(held: HeldOut[SplitAudit], final: SequentialExplainer) -> list[HeldOutPoint]:
    budgets = sorted({*final.frontier_.budgets(final.constraints_), cast(float, final.budget_)})
    if final.guarantee_:  # It stops rows in another way than any budget does.
        budgets = final.frontier_.budgets(final.constraints_)
    masks, predictions = [], []
    for (_, scored), audited in zip(held.splits, held.folds, strict=True):
        rows, each = held.data.rows[scored], cast(SequentialExplainer, audited.explainer)
        masks.append(
            each.frontier_.masks(budgets, each.policy_, each.constraints_, rows, each.max_features_)
        )
        predictions.append(
            [compiled_outputs(audited.evaluator, rows.values, shown) for shown in masks[-1]]
        )
    pooled = zip(
        budgets, np.concatenate(masks, axis=1), np.concatenate(predictions, axis=1), strict=True
    )
    points = []
    for budget, shown, logs in pooled:
        point = CurvePoint.of(budget, shown, held.data.outcome.estimates(logs), held.rows)
        spent = held.mean(shown @ final.constraints_.costs)
        points.append(HeldOutPoint(**vars(point), mean_cost=None if final.costs is None else spent))
    return points
