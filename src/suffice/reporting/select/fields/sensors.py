"""Sensors: errors in their own units, what a failure costs, and where the sites are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.reporting.document import Cell, Section, Table, Text
from suffice.reporting.select.figures import figure, number, pair
from suffice.reporting.summary import Summary, percent, whole_percent
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.result import FieldScores
from suffice.support.arrays import inverse_deviation

_MOST_OPEN, _TOO_NARROW = 12, 0.9


def summarize(panel: PanelSelector, scores: FieldScores, wording: Mapping[str, str]) -> Summary:
    """Give each column's root mean squared error, and each chosen one's loss when it fails."""
    found, chosen = scores.figures, panel.selected_.tolist()
    errors, losses = found["squared_error"], found["failure_loss"]
    # Squared errors are skewed, so their interval is taken on the scale of logarithms.
    rmse, spread = np.sqrt(errors.value), errors.margin * inverse_deviation(errors.value) ** 2
    ends = rmse[:, None] * np.exp(np.outer(spread, [-0.5, 0.5]))
    failures = {j: figure(losses, i, "failure_loss") for i, j in enumerate(chosen)}
    unchosen = figure(None, 0, "failure_loss")
    sites = {}
    for dim, j in enumerate(panel.parts_.table.owner.tolist()):
        sites[j] = {
            "name": panel.schema_.names[j],
            "chosen": j in chosen,
            # Units differ, so these keep their significant digits and are not rounded.
            "rmse": None if np.isnan(rmse[dim]) else float(rmse[dim]),
            "rmse_interval": ends[dim].tolist() if pair(ends[dim]) else None,
            "scored_coverage": number(found["present"].value[dim]),
            **failures.get(j, unchosen),
        }
    first = [sites.pop(j) for j in panel.order_.tolist()]
    rest = sorted(sites.values(), key=lambda site: -(site["rmse"] or 0))
    return figure(found["inside"], 0, "inside") | {"sites": first + rest, "map": None}


def finding(summary: Summary, rows: str) -> str | None:
    """The share of variance rebuilt is already the finding."""
    return None


def cautions(summary: Summary) -> list[str]:
    """Say so if the intervals of rebuilt values are too narrow for these rows."""
    inside = summary["sensors"]["inside"]
    if inside is None or inside >= _TOO_NARROW:
        return []
    return [f"Only {inside:.0%} of the real values lie within the 95% intervals of their rebuilds."]


def sections(summary: Summary) -> list[Section]:
    """The chosen columns' failures, and the other columns' errors."""
    sensors = summary["sensors"]
    chosen = [site for site in sensors["sites"] if site["chosen"]]
    failures: dict[str, Any] = {
        "Column": [site["name"] for site in chosen],
        "Has a value": [Cell.of(site["scored_coverage"], whole_percent) for site in chosen],
        "Lost": [Cell.of(s["failure_loss"], percent, s["failure_loss_interval"]) for s in chosen],
        "Its own RMSE": [Cell.of(site["rmse"], _own_units) for site in chosen],
    }
    note = (
        "The listed panel on the scored rows: how often each column had a value, the variance that "
        "is lost without it, and the error with which the others then fill it in."
    )
    found = [
        Section("If a chosen column fails", [Table.of("failures", failures), Text(note, "aside")])
    ]
    if others := [s for s in sensors["sites"] if not s["chosen"] and s["rmse"] is not None]:
        note = (
            f"Root mean squared errors of {len(others):,} rebuilt columns, each in its own units."
        )
        if (inside := sensors["inside"]) is not None:
            note += f" The 95% intervals (apply --intervals) hold {inside:.1%} of the values."
        errors: dict[str, Any] = {
            "Column": [site["name"] for site in others],
            "RMSE": [Cell.of(site["rmse"], _own_units, site["rmse_interval"]) for site in others],
        }
        parts = Text(note), Table.of("errors", errors)
        found.append(Section("Largest errors", parts, folded=len(others) > _MOST_OPEN))
    return found


def _own_units(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")
