"""A short form, scale by scale."""

from collections.abc import Mapping

import numpy as np

from suffice.reporting.select.fields import compared
from suffice.reporting.select.fields.section import Section, decimal, with_interval
from suffice.reporting.select.figures import figure, number
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.result import FieldScores
from suffice.support.errors import counted, listing

_LOW_ALPHA, _MOST_PRINTED_SCALES = 0.6, 8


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
    scales, rows = form["scales"], []
    for s in scales:
        scored = s["scored"]
        rows.append(
            [
                s["name"],
                f"{len(s['items'])} of {s['full_items']}",
                *(decimal(s[key]) for key in ("r", "corrected_r", "alpha", "full_alpha")),
                with_interval(scored["r"], scored["r_interval"], ".2f"),
                with_interval(scored["alpha"], scored["alpha_interval"], ".2f"),
            ]
        )
    headers = [
        "Scale",
        "Items",
        "r",
        "Corrected r",
        "Alpha",
        "Full alpha",
        "r, scored",
        "Alpha, scored",
    ]
    note = (
        "r is the short sum's correlation with the full scale. Corrected r takes out the error "
        "that they share (Levy's formula). The last two columns use only the scored rows that "
        "answer the whole scale."
    )
    if summary["kind"] == "select":
        note += " These rows helped to choose the listed form, so the figures are slightly high."
    found = [Section("Scales", note, headers, rows, "lrrrrrrr"), _items(scales)]
    if len(scales) > 1:
        short, full = form["short_correlations"], form["full_correlations"]
        places = range(len(scales))
        rows = [
            [
                f"{i + 1} {s['name']}",
                *("" if i == j else decimal((short if j < i else full)[i][j]) for j in places),
            ]
            for i, s in enumerate(scales)
        ]
        found.append(
            Section(
                "Correlations between scales",
                "The short sums are below the diagonal, and the full scales above it.",
                ["Scale", *(str(j + 1) for j in places)],
                rows,
                "l" + "r" * len(scales),
                printed=len(scales) <= _MOST_PRINTED_SCALES,
            )
        )
    return found


def _items(scales: list[Summary]) -> Section:
    note = "(R) marks an item that is reversed before summing."
    listed = [
        (scale["name"], [item["name"] + " (R)" * item["reversed"] for item in scale["items"]])
        for scale in scales
    ]
    wording = [item["wording"] or "" for scale in scales for item in scale["items"]]
    if not any(wording):
        rows = [[scale, ", ".join(items)] for scale, items in listed]
        return Section("Items", note, ["Scale", "Items"], rows, "ll")
    rows = [["" if i else scale, item] for scale, items in listed for i, item in enumerate(items)]
    rows = [[*row, text] for row, text in zip(rows, wording, strict=True)]
    return Section("Items", note, ["Scale", "Item", "Wording"], rows, "lll")
