"""Fit an explainer and audit it on rows that it has not seen, as ``suffice explain`` does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from suffice.auditing.disagreement import GuaranteeCheck
from suffice.auditing.fit_agreement import FitAgreement, compare_fits
from suffice.auditing.result import AuditResult
from suffice.auditing.scoring import SplitAudit, audit_split, decision_report, pool_splits
from suffice.auditing.subgroups import held_out_predictions
from suffice.data.splits import Split, draw_seed
from suffice.explanation.dataset import Dataset
from suffice.explanation.explainer import Explainer
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.explanation.sequential.frontier import CurvePoint
from suffice.explanation.spaces.space import Masks
from suffice.neural.inference import compiled_outputs
from suffice.supervised.decisions import DecisionReport
from suffice.supervised.labelled import Examples
from suffice.supervised.subgroups.figures import SubgroupReport, measure_subgroups
from suffice.supervised.subgroups.grouping import ByColumn
from suffice.support.arrays import Index
from suffice.support.errors import InputError, silenced
from suffice.support.intervals import mean_interval
from suffice.support.progress import track
from suffice.support.threads import side_by_side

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
    figures are cross-validated at its budget. A flow chart is then the first fold's.

    ``curve`` gives the evaluator's score at other budgets, for a sequential explainer.
    ``decisions`` is about the explainer's own predictions. ``targets`` is the y of the same rows,
    with a model's probabilities turned into its decisions. ``fits`` compares the explainers of
    the folds, if there are several. ``subgroups`` has the figures by each column of ``by``.
    ``disagreement`` checks a guarantee.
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


def assess(
    explainer: Explainer,
    given: Examples,
    test: Examples | None = None,
    model_outputs: bool = False,
    by: Sequence[ByColumn] = (),
) -> Assessment:
    """Fit a clone of ``explainer``, and audit it on ``test``, a fifth of the rows, or by folds."""
    X, y = (test or given)[:2]
    dataset = listed = Dataset.of(given, explainer, model_outputs=model_outputs)
    seed, start = draw_seed(explainer.random_state), 0
    if test is None:
        splits = dataset.evaluation_splits(seed, few_rows=1000, n_folds=4, share=0.2)
    else:
        try:
            listed = Dataset.of(test, explainer, model_outputs=model_outputs, like=dataset)
        except InputError as error:
            raise InputError(f"In the test rows: {error}") from None
        start, (dataset, split) = dataset.n_given, dataset.with_test(listed)
        splits = [split]
    final, audits = _fit_and_audit(explainer, dataset, splits, seed)
    fitted = [cast(Explainer, each.explainer) for each in audits]
    held_out = dataset.kept[splits[0][1]] - start if final is fitted[0] else np.zeros(0, np.intp)
    subgroups, guarantee = None, getattr(final, "guarantee_", None)
    result, kept_masks = pool_splits(dataset, audits, seed), None
    if len(audits) > 1:
        kept_masks = final.feature_masks(dataset.rows.values)
        result = _with_use_of(final, kept_masks, dataset, result)
    if by:
        predictions = held_out_predictions(dataset, audits, X, start, seed, kept_masks)
        subgroups = measure_subgroups(predictions, by, seed)
    return Assessment(
        final,
        result,
        held_out,
        _curve(dataset, final, audits) if isinstance(final, SequentialExplainer) else [],
        decision_report(dataset, audits, "prediction", final.decision_threshold_),
        _decided(listed) if model_outputs and not dataset.outcome.is_regression else y,
        compare_fits(dataset, splits, fitted),
        subgroups,
        guarantee and GuaranteeCheck.of(dataset, audits, guarantee),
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
) -> tuple[Explainer, list[SplitAudit]]:
    """Return the explainer to keep, and the audit of one that was fitted on each split."""
    # Each fold has another chart, so only one fold's own has held-out rows for its leaves.
    keeps_first = isinstance(explainer, Flowchart) or len(splits) == 1
    # A fold has fewer rows for a guarantee. It goes first, so that an error asks for enough.
    folds_first = getattr(explainer, "max_disagreement", None) is not None
    final, settings, audits = None, dict[str, float](), list[SplitAudit]()

    def fit_and_audit(split: Split) -> SplitAudit:
        fitted = clone(explainer).set_params(**settings).fit_encoded(dataset, split[0])
        audited = audit_split(dataset, split, fitted, seed)
        advance(1)
        return audited

    with track("Fitting and auditing", len(splits) + (not keeps_first)) as advance:
        if keeps_first:
            audits.append(fit_and_audit(splits[0]))
            final = audits[0].explainer
            if isinstance(final, Flowchart) and final.costs is not None and final.cost_ > 0:
                # The other folds then score charts that are no dearer than the one that is kept.
                settings = {"budget": max(final.cost_, final.constraints_.cheapest)}
        elif not folds_first:
            final = clone(explainer).fit_encoded(dataset, None)
            if final.budget_ is not None:
                settings = {"budget": final.budget_}
            advance(1)
        each = side_by_side if dataset.rows.values[0].size <= _MOST_VALUES_AT_ONCE else map
        with silenced():  # Only the explainer that is kept gives notices. Others would repeat them.
            audits += each(fit_and_audit, splits[len(audits) :])
        if final is None:
            final = clone(explainer).fit_encoded(dataset, None)
            advance(1)
    return cast(Explainer, final), audits


def _decided(dataset: Dataset) -> NDArray[Any]:
    codes = np.full(dataset.n_given, np.nan)
    codes[dataset.kept] = dataset.rows.codes
    return dataset.outcome.target.column.decode(codes)


def _curve(
    dataset: Dataset, final: SequentialExplainer, audits: list[SplitAudit]
) -> list[HeldOutPoint]:
    budgets = sorted({*final.frontier_.budgets(final.constraints_), cast(float, final.budget_)})
    if final.guarantee_:  # It stops rows in another way than any budget does.
        budgets = final.frontier_.budgets(final.constraints_)
    masks, predictions = [], []
    for audited in audits:
        rows, each = dataset.rows[audited.rows], cast(SequentialExplainer, audited.explainer)
        masks.append(
            each.frontier_.masks(budgets, each.policy_, each.constraints_, rows, each.max_features_)
        )
        predictions.append(
            [compiled_outputs(audited.evaluator, rows.values, shown) for shown in masks[-1]]
        )
    rows = dataset.rows[np.concatenate([audited.rows for audited in audits])]
    pooled = zip(
        budgets, np.concatenate(masks, axis=1), np.concatenate(predictions, axis=1), strict=True
    )
    points = []
    for budget, shown, logs in pooled:
        point = CurvePoint.of(budget, shown, dataset.outcome.estimates(logs), rows)
        spent = float(np.average(shown @ final.constraints_.costs, weights=rows.weights))
        points.append(HeldOutPoint(**vars(point), mean_cost=None if final.costs is None else spent))
    return points
