"""A short form, scale by scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.reporting.document import Cell, Section, Table, Text
from suffice.reporting.select.fields import compared
from suffice.reporting.select.figures import figure, number
from suffice.reporting.summary import Summary, decimal
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.result import FieldScores
from suffice.support.errors import counted, listing

_LOW_ALPHA, _MOST_OPEN_SCALES, _BRIEF_SCALES = 0.6, 8, 12


def summarize(panel: PanelSelector, scores: FieldScores, wording: Mapping[str, str]) -> Summary:
    """List each scale's items and figures, and the correlations between the scales."""
    found, targets, names = scores.figures, panel.targets_, panel.schema_.names
    columns, scales = panel.parts_.table.owner[targets.dims], []
    for s, scale in enumerate(targets.names):
        own = (targets.slots == s) & (targets.key != 0)
        kept = own & np.isin(columns, panel.selected_)
        items = [
            {"name": names[j], "reversed": weight < 0, "wording": wording.get(names[j])}
            for j, weight in zip(columns[kept].tolist(), targets.key[kept].tolist(), strict=True)
        ]
        scales.append(
            {
                "name": scale,
                "items": items,
                "full_items": int(own.sum()),
                "r": number(found["listed_r"][s]),
                "corrected_r": number(found["corrected_r"][s]),
                "alpha": number(found["listed_alpha"][s]),
                "full_alpha": number(found["full_alpha"][s]),
                "full_deviation": number(found["full_deviation"][s]),
                "scored": figure(found["scored_r"], s, "r")
                | figure(found["scored_alpha"], s, "alpha"),
                "held_out": figure(found["r"], s, "r") | figure(found["alpha"], s, "alpha"),
            }
        )
    between = {
        key: [[number(r) for r in row] for row in found[key]]
        for key in ("short_correlations", "full_correlations")
    }
    return compared.headline(found) | {"scales": scales} | between


def finding(summary: Summary, rows: str) -> str | None:
    """State how well the short sums follow the full scales."""
    form = summary["questionnaire"]
    if form["mean_r"] is None:
        return None
    return (
        f"Short sums of {counted(len(summary['selected']), 'item')} have a mean r of "
        f"{form['mean_r']:.2f} with the {counted(len(form['scales']), 'full scale')} on {rows}"
        f"{compared.against(summary, 'mean_r')}."
    )


def cautions(summary: Summary) -> list[str]:
    """Name the scales that the form cannot measure reliably."""
    scales, noted = summary["questionnaire"]["scales"], []
    if low := [s for s in scales if s["alpha"] is not None and s["alpha"] < _LOW_ALPHA]:
        worst = sorted(low, key=lambda scale: scale["alpha"])[:6]
        named = ", ".join(f"{scale['name']!r} {decimal(scale['alpha'])}" for scale in worst)
        noted.append(
            f"Alpha is below {_LOW_ALPHA} in {counted(len(low), 'scale')}: {named}. Such a sum is "
            "unreliable. --min-alpha sets a floor."
        )
    if few := [s["name"] for s in scales if len(s["items"]) < min(2, s["full_items"])]:
        noted.append(
            f"Under two items are kept of {listing(few)}, so there is no alpha. "
            "--least '*=2' keeps two of each scale."
        )
    return noted


def sections(summary: Summary) -> list[Section]:
    """The scales, their items, and the correlations between them."""
    form = summary["questionnaire"]
    scales, choosing = form["scales"], summary["kind"] == "select"
    columns: dict[str, Any] = {
        "Scale": [scale["name"] for scale in scales],
        "Items": [Cell(f"{len(s['items'])} of {s['full_items']}", len(s["items"])) for s in scales],
    }
    for key in "r", "corrected_r", "alpha", "full_alpha":
        header = key if key == "r" else key.replace("_", " ").capitalize()
        columns[header] = [Cell.of(scale[key], decimal) for scale in scales]
    for key, header in ("r", "r, scored"), ("alpha", "Alpha, scored"):
        scored = (scale["scored"] for scale in scales)
        columns[header] = [Cell.of(s[key], decimal, s[f"{key}_interval"]) for s in scored]
    note = (
        "r is the short sum's correlation with the full scale. Corrected r takes out the error "
        "that they share (Levy's formula). The last two columns use only the scored rows that "
        "answer the whole scale."
    )
    if choosing:
        note += " These rows helped to choose the listed form, so the figures are slightly high."
    table = Table.of("scales", columns, brief=0 if choosing else _BRIEF_SCALES)
    found = [_items(scales, choosing), Section("Scales", [table, Text(note, "aside")], wide=True)]
    if len(scales) > 1:
        short, full = form["short_correlations"], form["full_correlations"]
        between: dict[str, Any] = {"Scale": [f"{i} {s['name']}" for i, s in enumerate(scales, 1)]}
        for j in (places := range(len(scales))):
            values = (None if i == j else (short if j < i else full)[i][j] for i in places)
            between[str(j + 1)] = [Cell.of(value, decimal) for value in values]
        note = "The short sums are below the diagonal, and the full scales above it."
        parts = Text(note), Table.of("correlations", between)
        found.append(
            Section("Correlations between scales", parts, folded=len(scales) > _MOST_OPEN_SCALES)
        )
    return found


def _items(scales: list[Summary], brief: bool) -> Section:
    def name(item: Summary) -> str:
        return item["name"] + " (R)" * item["reversed"]

    lists: dict[str, Any] = {
        "Scale": [scale["name"] for scale in scales],
        "Items": [", ".join(map(name, scale["items"])) for scale in scales],
        "r": [Cell.of(scale["r"], decimal) for scale in scales],
        "Alpha": [Cell.of(scale["alpha"], decimal) for scale in scales],
    }
    worded = [item for scale in scales for item in scale["items"] if item["wording"]]
    wording: dict[str, Any] = {"Item": map(name, worded), "Wording": [i["wording"] for i in worded]}
    note = Text("(R) marks an item that is reversed before summing.", "aside", brief)
    table = Table.of("items", lists, brief=_BRIEF_SCALES * brief)
    return Section("Items", [table, note, Table.of("wording", wording)], wide=True)
