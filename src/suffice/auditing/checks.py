"""An explainer's further held-out figures: its guarantee, its folds' agreement and subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit
from suffice.data.containers import take_rows
from suffice.data.text import plain_word
from suffice.explanation.explainer import Explainer
from suffice.explanation.reasons.codes import ReasonCoder
from suffice.explanation.sequential.guarantee.statement import Guarantee, differs
from suffice.explanation.stepwise import StepwiseExplainer
from suffice.labelled.by import Division
from suffice.labelled.held_out import HeldOut
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.subgroups import Reasons, SubgroupReport
from suffice.support.arrays import Array
from suffice.support.errors import silenced
from suffice.support.intervals import Interval, share_interval

# A reason code takes many predictions, so reasons are found for a sample of at most this many rows.
_MOST_EXPLAINED = 2000


@dataclass(frozen=True)
class Disagreement:
    """The share of some held-out rows whose prediction is not the full model's, with its interval.

    They are the rows to which the full model gives ``decision``, or all rows if that is None.
    ``if_referred`` marks the share that would differ if referred rows were put to the model.
    Only the rows of any ``subgroup`` count.
    """

    decision: Any
    rows: int
    share: float
    interval: Interval
    if_referred: bool
    subgroup: str | None


@dataclass(frozen=True)
class GuaranteeCheck:
    """The explainer's ``held_out`` disagreement, and that of its ``rivals`` over all rows."""

    held_out: list[Disagreement]
    rivals: dict[str, float]

    @classmethod
    def of(cls, held: HeldOut[SplitAudit], guarantee: Guarantee) -> "GuaranteeCheck":
        """Pool the splits. A guarantee that states two bounds gets a check of each."""
        tolerance = guarantee.tolerance
        found = _of_explainer(held, tolerance, if_referred=False)
        if guarantee.guesses:
            found += _of_explainer(held, tolerance, if_referred=True)
        # The rivals do not learn to follow our own predictor, so against that there are no figures.
        rivals = {
            name: held.mean(differs(held.decided(name), held.rows.codes, tolerance))
            for name in ("fixed", "flowchart")
            if held.data.target_source == "model" and name in held.names
        }
        return cls(found, rivals)


def _of_explainer(
    held: HeldOut[SplitAudit], tolerance: float | None, if_referred: bool
) -> list[Disagreement]:
    """Measure it over all rows, and for each decision of the full model; and so in subgroups."""
    dataset, rows, units = held.data, held.rows, held.units
    full = rows.codes if dataset.target_source == "model" else held.decided("full")
    wrong = differs(held.decided("prediction"), full, tolerance)
    if if_referred or dataset.settings._explained_model is not None:
        wrong &= ~held.pooled(lambda each: cast(Explainer, each.explainer)._referred(each.masks))
    classes = [(name, full == k) for k, name in enumerate(dataset.target.classes.tolist())]
    names, index = dataset.subgroups[0] if dataset.subgroups else (), dataset.subgroup[held.scored]
    everyone = np.ones(len(rows), dtype=bool)
    subgroups = [(None, everyone), *((name, index == k) for k, name in enumerate(names))]
    return [
        Disagreement(
            decision,
            int(among.sum()),
            float(np.average(wrong[among], weights=rows.weights[among])),
            share_interval(wrong[among], rows.weights[among], units[among]),
            if_referred,
            subgroup,
        )
        for subgroup, inside in subgroups
        for decision, decided in [(None, everyone), *classes]
        if (among := inside & decided).any()
    ]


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

    first_features, same_first = None, None
    if isinstance(fitted[0], StepwiseExplainer):
        firsts = np.array([each._first_features(rows.values) for each in fitted])
        names = [None, *dataset.space.features.names]
        first_features = [names[np.bincount(first + 1, rows.weights).argmax()] for first in firsts]
        same_first = 1 - mean_distance(firsts != firsts[unseen_by])
    estimates = [each._from_selected(rows.values) for each in fitted]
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


def by_subgroup(
    held: HeldOut[SplitAudit], by: Sequence[Division], X: Any, kept_masks: Masks | None
) -> SubgroupReport:
    """Give each subgroup's figures, with its features, costs and reasons. X has the scored rows.

    ``kept_masks`` has all rows' masks by the explainer that is kept, if the splits had others.
    """
    masks = held.pooled(lambda each: each.masks) if kept_masks is None else kept_masks[held.scored]
    amounts, first = {"mean_features": masks.sum(axis=1)}, held.folds[0]
    if first.costs:
        amounts["mean_cost"] = masks @ cast(Explainer, first.explainer).constraints_.costs
    return held.by(by, "prediction", amounts, _reasons(held, X))


def _reasons(held: HeldOut[SplitAudit], X: Any) -> Reasons:
    """Explain each row that gets the decision of interest, by the fit that did not see it.

    The decisions are a model's if one is explained, and else the explainer's own.
    """
    dataset, audits, positions, seed = held.data, held.folds, held.positions, held.seed
    decisions = held.rows.codes if dataset.target_source == "model" else held.decided("prediction")
    target, rows = dataset.target, np.arange(len(positions))
    outcome: Any = "higher" if dataset.is_regression else None
    if len(target.classes) == 2 or (len(target.classes) and dataset.settings.positive is not None):
        outcome, rows = target.classes.tolist()[target.positive], rows[decisions == target.positive]
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_EXPLAINED])
    fold = np.repeat(np.arange(len(audits)), [len(each.masks) for each in audits])[rows]
    coded = outcome is not None and not dataset.is_regression and dataset.table_schema is not None
    found: dict[int, str | None] = {}
    for k in np.unique(fold):
        explainer, here = cast(Explainer, audits[k].explainer), rows[fold == k]
        some = take_rows(X, positions[here])
        with silenced():  # Fitting has already given the notices about these rows.
            if coded:
                given = dataset.target_source == "model" and explainer.model is None
                outputs = [outcome] * len(here) if given else None
                listed, codes = ReasonCoder(explainer, outcome, 1, None, outputs, None).results(
                    some, {}
                )
                found |= zip(here[listed].tolist(), codes["reason_1"], strict=True)
            else:
                found |= zip(here.tolist(), _largest_pushes(explainer, some, outcome), strict=True)
    return Reasons(outcome, np.array([*found], dtype=np.intp), [*found.values()])


def _largest_pushes(explainer: Explainer, X: Any, outcome: Any) -> list[str | None]:
    """Name the feature that moved each row furthest toward ``outcome``, or for text the word."""
    is_text = isinstance(explainer.space_, TextSpace)
    return [
        None if not top else plain_word(top[0].value) if is_text else str(top[0].feature)
        for top in explainer.explain(X).reasons(outcome, top=1)
    ]
