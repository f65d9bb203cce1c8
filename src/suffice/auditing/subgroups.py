"""Gather an explainer's held-out predictions and reasons, to be measured by subgroup."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit
from suffice.data.containers import take_rows
from suffice.data.text import plain_word
from suffice.explanation.explainer import Explainer
from suffice.explanation.reasons.codes import ReasonCoder
from suffice.labelled.by import ByColumn
from suffice.labelled.held_out import HeldOut
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.subgroups import Reasons, SubgroupReport
from suffice.support.errors import silenced

# A reason code takes many predictions, so reasons are found for a sample of at most this many rows.
_MOST_EXPLAINED = 2000


def by_subgroup(
    held: HeldOut[SplitAudit], by: Sequence[ByColumn], X: Any, kept_masks: Masks | None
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
