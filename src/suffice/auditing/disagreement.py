"""Check a guarantee on held-out rows, which played no part in training or calibration."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from suffice.auditing.scoring import SplitAudit
from suffice.explanation.explainer import Explainer
from suffice.explanation.sequential.guarantee.statement import Guarantee, differs
from suffice.labelled.held_out import HeldOut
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
    """Measure it over all rows, and then for each decision of the full model."""
    dataset, rows, units = held.data, held.rows, held.units
    full = rows.codes if dataset.target_source == "model" else held.decided("full")
    wrong = differs(held.decided("prediction"), full, tolerance)
    if if_referred or dataset.settings._explained_model is not None:
        wrong &= ~held.pooled(lambda each: cast(Explainer, each.explainer)._referred(each.masks))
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
