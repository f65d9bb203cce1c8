"""Gather an explainer's held-out predictions and reasons, to be measured by subgroup."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit, pooled, pooled_decisions
from suffice.data.containers import take_rows
from suffice.data.text import plain_word
from suffice.explanation.dataset import Dataset
from suffice.explanation.explainer import Explainer
from suffice.explanation.reasons.codes import ReasonCoder
from suffice.explanation.spaces.space import Masks
from suffice.explanation.spaces.text import TextSpace
from suffice.supervised.subgroups.figures import HeldOutPredictions, Reasons
from suffice.support.arrays import Index
from suffice.support.errors import silenced

# A reason code takes many predictions, so reasons are found for a sample of at most this many rows.
_MOST_EXPLAINED = 2000


def held_out_predictions(
    dataset: Dataset,
    audits: Sequence[SplitAudit],
    X: Any,
    start: int,
    seed: int,
    kept_masks: Masks | None = None,
) -> HeldOutPredictions:
    """Pool the splits. X holds the scored rows, and begins at position ``start`` of the data.

    ``kept_masks`` has all rows' masks by the explainer that is kept, if the splits had others.
    """
    scored = np.concatenate([each.rows for each in audits])
    rows, positions = dataset.rows[scored], dataset.kept[scored] - start
    masks = np.concatenate([each.masks for each in audits])
    masks = masks if kept_masks is None else kept_masks[scored]
    amounts = {"mean_features": masks.sum(axis=1)}
    if audits[0].costs:
        amounts["mean_cost"] = masks @ cast(Explainer, audits[0].explainer).constraints_.costs
    decisions = _decisions(dataset, audits, "prediction")
    of_model = dataset.about == "model"
    return HeldOutPredictions(
        target=dataset.target,
        positions=positions,
        codes=rows.codes,
        weights=rows.weights,
        units=dataset.units(scored),
        estimates=pooled(audits, "prediction"),
        decisions=decisions,
        full_decisions=None if of_model else _decisions(dataset, audits, "full"),
        amounts=amounts,
        reasons=_reasons(
            dataset, audits, X, positions, rows.codes if of_model else decisions, seed
        ),
    )


def _decisions(dataset: Dataset, audits: Sequence[SplitAudit], name: str) -> Index | None:
    return None if dataset.is_regression else pooled_decisions(dataset, audits, name)


def _reasons(
    dataset: Dataset,
    audits: Sequence[SplitAudit],
    X: Any,
    positions: Index,
    decisions: Any,
    seed: int,
) -> Reasons:
    """Explain each row that gets the decision of interest, by the fit that did not see it.

    The decisions are a model's if one is explained, and else the explainer's own.
    """
    target, rows = dataset.target, np.arange(len(positions))
    outcome: Any = "higher" if dataset.is_regression else None
    if len(target.classes) == 2 or (len(target.classes) and dataset.settings.positive is not None):
        outcome, rows = target.classes.tolist()[target.positive], rows[decisions == target.positive]
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_EXPLAINED])
    fold = np.repeat(np.arange(len(audits)), [len(each.rows) for each in audits])[rows]
    coded = outcome is not None and not dataset.is_regression and dataset.table_schema is not None
    found: dict[int, str | None] = {}
    for k in np.unique(fold):
        explainer, here = cast(Explainer, audits[k].explainer), rows[fold == k]
        some = take_rows(X, positions[here])
        with silenced():  # Fitting has already given the notices about these rows.
            if coded:
                given = dataset.about == "model" and explainer.model is None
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
