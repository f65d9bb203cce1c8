"""A gene panel: the neighbours that it keeps, and the cell types that it recognises."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.reporting.document import Block, Cell, Section, Table, Text
from suffice.reporting.select.fields import compared
from suffice.reporting.select.figures import number, pair
from suffice.reporting.summary import Summary, percent, thousands, whole_percent
from suffice.selection.base import PanelSelector
from suffice.selection.estimates import class_dims
from suffice.selection.evaluation.fields.genes import COMPONENTS, NEIGHBOURS
from suffice.selection.evaluation.result import FieldScores
from suffice.support.errors import counted, listing
from suffice.support.intervals import wilson_interval

_BRIEF_TYPES = 15
_NEGLIGIBLE, _LOW_RECALL, _OFTEN_CONFUSED = 0.01, 0.5, 0.05


def summarize(panel: PanelSelector, scores: FieldScores, wording: Mapping[str, str]) -> Summary:
    """Give the measures, each type's recall, and the size beyond which genes add nothing."""
    found = compared.headline(scores.figures)
    curve = [{"k": k} | compared.headline(point) for k, point in sorted(scores.curve.items())]
    measure = "balanced_accuracy" if "balanced_accuracy" in found else "neighbours_kept"
    values = np.array([point[measure] for point in curve], dtype=float)
    enough = [
        p["k"] for i, p in enumerate(curve[:-1]) if values[i:].max() < values[i] + _NEGLIGIBLE
    ]
    return found | {
        "cells_searched": scores.figures["cells_searched"][0],
        "measure": measure,
        "curve": curve,
        "enough": min(enough, default=None),
        "types": _types(panel, scores),
    }


def _types(panel: PanelSelector, scores: FieldScores) -> list[Summary]:
    if not (labels := class_dims(panel.parts_)) or panel.parts_.outside is None:
        return []
    names = [str(name) for name in panel.parts_.outside.schema.columns[min(labels)].categories]
    recall, types = scores.figures["recall"], []
    for i, counts in enumerate(scores.figures["confusions"].astype(int)):
        # The interval by subjects has no width at 0% and 100%, where Wilson's by cells has.
        ends = [*recall.interval[i], *wilson_interval(recall.value[i], max(counts.sum(), 1))]
        taken_for = {names[j]: int(counts[j]) for j in np.argsort(-counts) if counts[j]}
        types.append(
            {
                "name": names[i],
                "cells": int(counts.sum()),
                "recall": number(recall.value[i]),
                "recall_interval": pair(
                    np.clip([np.fmin.reduce(ends), np.fmax.reduce(ends)], 0, 1)
                ),
                "taken_for": taken_for,
            }
        )
    return sorted(types, key=lambda entry: -entry["cells"])


def finding(summary: Summary, rows: str) -> str | None:
    """State the balanced accuracy, or with no labels the neighbours kept."""
    genes, size = summary["genes"], counted(len(summary["selected"]), "gene")
    key, cells = genes["measure"], rows.replace("rows", "cells")
    if genes[key] is None or (summary["rebuilds"] != "columns" and not genes["types"]):
        return None
    if genes["types"]:
        claim = (
            f"tell {len(genes['types'])} types apart with a balanced accuracy of {genes[key]:.0%}"
        )
    else:
        claim = f"keep {genes[key]:.0%} of each cell's {NEIGHBOURS} nearest neighbours"
    return f"{size} {claim} on {cells}{compared.against(summary, key)}."


def cautions(summary: Summary) -> list[str]:
    """Name the types that are mostly missed."""
    types = summary["genes"]["types"]
    missed = [t["name"] for t in types if t["recall"] is not None and t["recall"] < _LOW_RECALL]
    return [f"Most cells of {listing(missed)} are taken for other types."] if missed else []


def sections(summary: Summary) -> list[Section]:
    """The measures against the number of genes, and the recall of each type."""
    genes = summary["genes"]
    keys = [k for k in ("balanced_accuracy", "neighbours_kept") if genes.get(k) is not None]
    points = genes["curve"] or [genes | {"k": len(summary["selected"])}]
    curve: dict[str, Any] = {"Genes": [Cell.of(point["k"], thousands) for point in points]}
    for key in keys:
        cells = [Cell.of(point[key], percent, point[f"{key}_interval"]) for point in points]
        curve[key.replace("_", " ").capitalize()] = cells
    note = (
        f"Neighbours kept is the share of a cell's {NEIGHBOURS} nearest, by "
        f"{COMPONENTS} principal components of all genes, that the panel's genes also put nearest. "
        f"They are sought among {genes['cells_searched']:,} cells; more cells lower the share."
    )
    title, types = "Do further genes help?" if genes["curve"] else "The panel", genes["types"]
    parts: list[Block] = [
        Text(_enough(genes), brief=True),
        Table.of("genes", curve),
        Text(note, "aside"),
    ]
    recall: dict[str, Any] = {
        "Type": [each["name"] for each in types],
        "Cells": [Cell.of(each["cells"], thousands) for each in types],
        "Recall": [Cell.of(t["recall"], whole_percent, t["recall_interval"]) for t in types],
        "Taken for": map(_confused, types),
    }
    how = "Types are predicted by linear discriminant analysis, with all taken as equally common."
    table = Table.of("types", recall, brief=_BRIEF_TYPES * (summary["kind"] == "score"))
    by_type = Section("Cell types", [table, Text(how, "aside")] if types else [], wide=True)
    return [by_type, Section(title, parts if keys else [])]


def _enough(genes: Summary) -> str:
    curve, measure = genes["curve"], genes["measure"].replace("_", " ")
    if len(curve) < 2 or curve[-1][genes["measure"]] is None:
        return ""
    if genes["enough"] is None:
        return f"Further genes still add to the {measure} at {curve[-1]['k']:,}."
    return (
        f"Beyond {genes['enough']:,} genes, further ones add nothing to the {measure}: no panel of "
        f"up to {curve[-1]['k']:,} gains a percentage point."
    )


def _confused(entry: Summary) -> str:
    shares = {n: c / entry["cells"] for n, c in entry["taken_for"].items() if n != entry["name"]}
    often = [f"{name} {percent(s, 0)}" for name, s in shares.items() if s >= _OFTEN_CONFUSED]
    return ", ".join(often[:3])
