"""Core rows and their held-out figures as plain values, and as a document."""

from typing import Any

import numpy as np

from suffice.reporting.document import Cell, Document, Section, Table, Text, Tile
from suffice.reporting.summary import (
    Summary,
    between,
    jsonable,
    percent,
    whole_percent,
)
from suffice.selection.core_rows.estimator import CoreRows, spans_every_row
from suffice.selection.core_rows.evaluation import RowEvaluation
from suffice.support.errors import counted

_MOST_TRAITS, _WORST, _BRIEF_ROWS = 4, 10, 20
_SHARES = "explained explained_interval random_explained random_range pca_explained"


def summarize(core: CoreRows, evaluation: RowEvaluation | None = None) -> Summary:
    """Write out core rows, counted from 1. docs/json.md lists the keys."""
    chosen = counted(len(core.order_), "core row")
    summary = {
        "kind": "core_rows",
        "columns": core.schema_.kinds(),
        "method": core.method,
        "selected": (core.order_ + 1).tolist(),
        "traits": _traits(core),
        "held_out": evaluation is not None,
    }
    if evaluation is None:
        return summary | {"finding": f"{chosen}, with no held-out figures. Pass X for those."}
    explained, pca, *draws = evaluation.shares.value
    random, worst = np.mean(draws), np.argsort(-evaluation.errors, kind="stable")[:_WORST]
    verb = "rebuilds" if len(core.order_) == 1 else "rebuild"
    finding = f"{chosen} {verb} {percent(explained, 0)} of the variance of held-out rows"
    if nothing := min(draws) > 1 - 1e-9 or spans_every_row(core.components_):
        finding = (
            f"A choice of {chosen} leaves nothing to rebuild, and is not clearly better than "
            "random rows that span this table too. So it has no score. Choose fewer."
        )
    elif evaluation.beats_random:
        finding += f", against {percent(random, 0)} for random rows."
    else:
        finding += f". That is not clearly better than random rows ({percent(random, 0)})."
    figures = {
        "finding": finding,
        "protocol": evaluation.protocol,
        "rows": evaluation.n_rows,
        "held_out_rows": len(evaluation.scored),
        "explained": explained,
        "explained_interval": evaluation.shares.interval[0],
        "random_explained": random,
        "random_range": (min(draws), max(draws)),
        "pca_explained": pca if pca >= max(explained, *draws) - 1e-6 else None,
        "beats_random": evaluation.beats_random,
        "worst": [{"row": evaluation.scored[i] + 1, "error": evaluation.errors[i]} for i in worst],
    }
    if nothing:
        figures |= dict.fromkeys(_SHARES.split()) | {"beats_random": False}
    return summary | jsonable(figures)


def document(summary: Summary) -> Document:
    """Show the rows, their figure beside random rows and PCA, and the rows that they miss."""
    s, rows = summary, [Cell.of(row, str) for row in summary["selected"]]
    listed: dict[str, Any] = {
        "Row": rows,
        "Farthest from the average row in": map(", ".join, s["traits"]),
    }
    sections = [
        Section(
            "The core rows, most useful first", [Table.of("rows", listed, brief=_BRIEF_ROWS)], True
        )
    ]
    lede = (
        "Any row can be estimated as a weighted sum of these. They are the table’s most distinct "
        "kinds of row, and not its most typical ones."
    )
    footer = "Rows are counted from 1, without the header."
    if not s["held_out"] or s["explained"] is None:
        return Document(s["finding"], footer, lede=lede, sections=sections, footer=footer)
    tiles = [
        Tile(
            "Rebuilt by the core rows",
            whole_percent(s["explained"]),
            between(s["explained_interval"], 0),
            "main",
        ),
        Tile("By random rows", whole_percent(s["random_explained"]), between(s["random_range"], 0)),
    ]
    lines = [
        ("Core rows", "explained", s["explained_interval"]),
        ("Random rows", "random_explained", s["random_range"]),
    ]
    if s["pca_explained"] is not None:
        tiles.append(
            Tile(
                "By PCA, a ceiling",
                whole_percent(s["pca_explained"]),
                "whose components are not real rows",
            )
        )
        lines.append(("PCA, the ceiling", "pca_explained", None))
    rivals: dict[str, Any] = {
        "Held out": [name for name, _, _ in lines],
        "Rebuilt": [Cell.of(s[key], percent, ends) for _, key, ends in lines],
    }
    missed = s["worst"] if s["explained"] < 0.9999 else []
    worst: dict[str, Any] = {
        "Row": [Cell.of(entry["row"], str) for entry in missed],
        "Error": [Cell.of(entry["error"], whole_percent) for entry in missed],
    }
    note = (
        "These were unlike any blend of the core rows chosen without them: look for rare kinds and "
        "for mistakes. The squared error is a share of an average row’s variance."
    )
    sections.append(Section("Would other rows do as well?", [Table.of("rivals", rivals)]))
    if missed:
        sections.append(
            Section(
                "Which held-out rows are rebuilt worst?", [Text(note), Table.of("worst", worst)]
            )
        )
    basis = f"Its 95% interval is {between(s['explained_interval'])}. {footer}"
    footer += (
        f" Figures are from {s['protocol']}, with the core rows chosen again without the rows "
        "scored. The interval is 95%, and the range is that of all random draws."
    )
    return Document(s["finding"], basis, (), lede, tiles, sections, footer)


def _traits(core: CoreRows) -> list[list[str]]:
    """Name the values in which each core row lies farthest from the mean row."""
    encoding = core.parts_.table
    names, numeric, traits = encoding.names(), encoding.level < 0, []
    rows = core.components_[np.searchsorted(core.selected_, core.order_)]
    for row in rows - (core.mean_ - core.offset_) * core.scale_:
        # A row is described by the categories that it has, and not by those that it lacks.
        distance = np.where(numeric, np.abs(row), row)
        sides = np.where(numeric, np.where(row > 0, "high ", "low "), "")
        farthest = np.argsort(-distance, kind="stable")[:_MOST_TRAITS]
        traits.append([f"{sides[dim]}{names[dim]}" for dim in farthest if distance[dim] > 1e-9])
    return traits
