"""Check a guarantee on held-out rows, which played no part in training or calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit, pooled_decisions
from suffice.explanation.dataset import Dataset
from suffice.explanation.explainer import Explainer
from suffice.explanation.sequential.guarantee.bounds import differs
from suffice.explanation.sequential.guarantee.statement import Guarantee
from suffice.support.intervals import Interval, share_interval


@dataclass(frozen=True)
class Disagreement:
    """The share of some held-out rows whose prediction is not the full model's, with its interval.

    They are the rows to which the full model gives ``decision``, or all rows if that is None.
    ``if_referred`` marks the share that would differ if referred rows were put to the model.
    """

    decision: Any
    rows: int
    share: float
    interval: Interval
    if_referred: bool


@dataclass(frozen=True)
class GuaranteeCheck:
    """The explainer's ``held_out`` disagreement, and that of its ``rivals`` over all rows."""

    held_out: list[Disagreement]
    rivals: dict[str, float]

    @classmethod
    def of(
        cls, dataset: Dataset, audits: Sequence[SplitAudit], guarantee: Guarantee
    ) -> "GuaranteeCheck":
        """Pool the splits. A guarantee that states two bounds gets a check of each."""
        tolerance = guarantee.tolerance
        held_out = _of_explainer(dataset, audits, tolerance, if_referred=False)
        if guarantee.guesses:
            held_out += _of_explainer(dataset, audits, tolerance, if_referred=True)
        return cls(held_out, _of_rivals(dataset, audits, tolerance))


def _of_explainer(
    dataset: Dataset, audits: Sequence[SplitAudit], tolerance: float | None, if_referred: bool
) -> list[Disagreement]:
    """Measure it over all rows, and then for each decision of the full model."""
    scored = np.concatenate([each.rows for each in audits])
    rows, units = dataset.rows[scored], dataset.units(scored)
    full = rows.codes
    if dataset.about != "model":
        full = pooled_decisions(dataset, audits, "full")
    wrong = differs(pooled_decisions(dataset, audits, "prediction"), full, tolerance)
    if if_referred or dataset.settings.model is not None:
        referred = [cast(Explainer, each.explainer).referred(each.masks) for each in audits]
        wrong &= ~np.concatenate(referred)
    classes = [(name, full == k) for k, name in enumerate(dataset.target.classes.tolist())]
    return [
        Disagreement(
            decision,
            int(among.sum()),
            float(np.average(wrong[among], weights=rows.weights[among])),
            share_interval(wrong[among], rows.weights[among], units[among]),
            if_referred,
        )
        for decision, among in [(None, np.ones(len(rows), dtype=bool)), *classes]
        if among.any()
    ]


def _of_rivals(
    dataset: Dataset, audits: Sequence[SplitAudit], tolerance: float | None
) -> dict[str, float]:
    """Give the share of rows on which each simpler rival differs from a user's model.

    The rivals do not learn to follow our own predictor, so against that there are no figures.
    """
    rows = dataset.rows[np.concatenate([each.rows for each in audits])]
    return {
        name: float(
            np.average(
                differs(pooled_decisions(dataset, audits, name), rows.codes, tolerance),
                weights=rows.weights,
            )
        )
        for name in ("fixed", "flowchart")
        if dataset.about == "model" and all(name in each.estimates for each in audits)
    }
