"""Gather an explainer's held-out predictions and reasons, to be measured by subgroup."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit, pooled, pooled_decisions
from suffice.data.containers import take_rows
from suffice.data.text import plain_word
from suffice.explanation.dataset import Dataset
from suffice.explanation.explainer import Explainer
from suffice.explanation.spaces.text import TextSpace
from suffice.supervised.subgroups.figures import HeldOutPredictions, Reasons
from suffice.support.arrays import Index
from suffice.support.errors import silenced

# Explanations are Python objects, so reasons are found for a sample of at most this many rows.
_MOST_EXPLAINED = 20_000


def held_out_predictions(
    dataset: Dataset, audits: Sequence[SplitAudit], X: Any, start: int, seed: int
) -> HeldOutPredictions:
    """Pool the splits. X holds the scored rows, and begins at position ``start`` of the data."""
    scored = np.concatenate([each.rows for each in audits])
    rows, positions = dataset.rows[scored], dataset.kept[scored] - start
    amounts = {"mean_features": np.concatenate([each.masks.sum(axis=1) for each in audits])}
    if audits[0].costs:
        amounts["mean_cost"] = np.concatenate([each.costs["own"] for each in audits])
    decisions = _decisions(dataset, audits, "prediction")
    return HeldOutPredictions(
        target=dataset.target,
        positions=positions,
        codes=rows.codes,
        weights=rows.weights,
        units=dataset.units(scored),
        estimates=pooled(audits, "prediction"),
        decisions=decisions,
        full_decisions=None if dataset.about == "model" else _decisions(dataset, audits, "full"),
        amounts=amounts,
        reasons=_reasons(dataset, audits, X, positions, decisions, seed),
    )


def _decisions(dataset: Dataset, audits: Sequence[SplitAudit], name: str) -> Index | None:
    return None if dataset.is_regression else pooled_decisions(dataset, audits, name)


def _reasons(
    dataset: Dataset,
    audits: Sequence[SplitAudit],
    X: Any,
    positions: Index,
    decisions: Index | None,
    seed: int,
) -> Reasons:
    """Explain each row that gets the decision of interest, by the fit that did not see it."""
    target, rows = dataset.target, np.arange(len(positions))
    outcome: Any = "higher" if dataset.is_regression else None
    if decisions is not None and (
        len(target.classes) == 2 or dataset.settings.positive is not None
    ):
        outcome, rows = target.classes.tolist()[target.positive], rows[decisions == target.positive]
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_EXPLAINED])
    fold = np.repeat(np.arange(len(audits)), [len(each.rows) for each in audits])[rows]
    names: list[str | None] = []
    for k in np.unique(fold):
        some = take_rows(X, positions[rows[fold == k]])
        with silenced():  # Fitting has already given the notices about these rows.
            names += _main_reasons(cast(Explainer, audits[k].explainer), some, outcome)
    return Reasons(outcome, rows, names)


def _main_reasons(explainer: Explainer, X: Any, outcome: Any) -> list[str | None]:
    """Name the feature that pushed each row furthest toward ``outcome``, or for text the word."""
    is_text = isinstance(explainer.space_, TextSpace)
    return [
        None if not top else plain_word(top[0].value) if is_text else str(top[0].feature)
        for top in explainer.explain(X).reasons(outcome, top=1)
    ]
