"""The panel beside the user's own lists and the field's usual rules."""

from typing import Any

import numpy as np

from suffice.reporting.document import Cell, Section, Table, Text, Tile
from suffice.reporting.select.figures import figure, number
from suffice.reporting.summary import Summary, decimal
from suffice.selection.evaluation.fields.comparison import LINEAR_SEARCH
from suffice.selection.evaluation.result import FieldScores, Rival, Shares

# Each measure's heading and format. The first that a panel has decides the verdict.
_MEASURES = {
    "mean_r": ("Mean r", ".3f"),
    "balanced_accuracy": ("Balanced accuracy", ".1%"),
    "neighbours_kept": ("Neighbours kept", ".1%"),
    "explained": ("Rebuilt", ".1%"),
}
_ROUNDING = 1e-6


def headline(figures: dict[str, Shares]) -> Summary:
    """Give the field's measures by which panels are compared."""
    entry: Summary = {}
    for key in list(_MEASURES)[:-1]:
        entry |= figure(figures[key], 0, key) if key in figures else {}
    if "alpha" in figures:
        entry["least_alpha"] = number(np.min(figures["alpha"].value))
    return entry


def summarize(scores: FieldScores, names: list[str]) -> Summary:
    """Map each rival's name to its figures, and to this panel's lead in each."""
    return {name: _rival(rival, names) for name, rival in scores.rivals.items()}


def _rival(rival: Rival, names: list[str]) -> Summary:
    entry = headline(rival.figures) | figure(rival.figures["explained"], 0, "explained")
    for key in _MEASURES.keys() & rival.leads.keys():
        entry |= figure(rival.leads[key], 0, f"{key}_lead")
    measure = next((key for key in _MEASURES if entry.get(key) is not None), "explained")
    low, high = entry[f"{measure}_lead_interval"] or (0, 0)
    return {
        "given": rival.given,
        "k": len(rival.columns),
        "selected": [names[j] for j in rival.columns],
        "skipped": list(rival.skipped),
        "measure": measure,
        "verdict": "ahead" if low > _ROUNDING else "behind" if high < -_ROUNDING else "level",
        **dict(sorted(entry.items())),
    }


def against(summary: Summary, measure: str) -> str:
    """Word the best usual rule's figure, to end a sentence with."""
    rules = {n: r[measure] for n, r in summary.get("compared", {}).items() if not r["given"]}
    if not (rules := {name: value for name, value in rules.items() if value is not None}):
        return ""
    best = max(rules, key=rules.__getitem__)
    return f", against {rules[best]:{'.2f' if measure == 'mean_r' else '.0%'}} for {best}"


def cautions(summary: Summary) -> list[str]:
    """Name the rivals that do clearly better."""
    own, noted = _own(summary), []
    for name, rival in summary["compared"].items():
        if rival["verdict"] == "behind":
            title, form = _MEASURES[key := rival["measure"]]
            size = f", with {rival['k']:,}," * (rival["k"] != len(summary["selected"]))
            noted.append(
                f"This panel is behind {name!r}, which{size} reaches {rival[key]:{form}} against "
                f"{own[key]:{form}} ({title.lower()})."
            )
    if summary["compared"].get(LINEAR_SEARCH, {}).get("verdict") in ("level", "behind"):
        noted.append("The non-linear decoder gains nothing clear here. Use the default method.")
    return noted


def sections(summary: Summary) -> list[Section]:
    """One row a panel, with a paired interval for each measure."""
    if not (rivals := summary.get("compared")):
        return []
    own = _own(summary)
    keys = [key for key in list(_MEASURES)[:-1] if own.get(key) is not None] or ["explained"]
    own["k"] = len(summary["selected"])
    entries = [own, *rivals.values()]
    columns: dict[str, Any] = {
        "Panel": ["This panel", *rivals],
        "Size": [
            Cell(
                f"{e['k']:,}",
                e["k"],
                detail=f"{len(e['skipped']):,} skipped" if e.get("skipped") else "",
            )
            for e in entries
        ],
    }
    for key in keys:
        title, form = _MEASURES[key]
        columns[title] = [Cell.of(entry[key], f"{{:{form}}}".format) for entry in entries]
        columns["Lead" if key == keys[0] else f"Lead in {title.lower()}"] = [
            Cell.of(e.get(f"{key}_lead"), f"{{:+{form}}}".format, e.get(f"{key}_lead_interval"))
            for e in entries
        ]
    columns["Least alpha"] = [Cell.of(entry.get("least_alpha"), decimal) for entry in entries]
    note = (
        "All are scored on the same held-out rows. The lead is this panel's figure less the "
        "other's, with a paired interval."
    )
    if asked := any(rival["given"] for rival in rivals.values()):
        note += " A list that was chosen on these very rows is flattered."
    table = Table.of("compared", columns, brief=len(entries) * asked)
    return [Section("Beside other panels", [table, Text(note, "aside")], wide=True)]


def tiles(summary: Summary) -> list[Tile]:
    """Give a tile to each of the field's measures."""
    own, found = _own(summary), list[Tile]()
    for key, (title, form) in _MEASURES.items():
        if own.get(key) is not None and not (key == "explained" and own.get("types")):
            ends = " to ".join(f"{end:{form}}" for end in own[f"{key}_interval"] or ())
            name, look = title.replace("Rebuilt", "Variance rebuilt"), "" if found else "main"
            found.append(Tile(name, f"{own[key]:{form}}", ends, look))
    if "least_alpha" in own:
        found.insert(1, Tile("Least alpha", decimal(own["least_alpha"]), "held out"))
    return found


def _own(summary: Summary) -> Summary:
    return summary | (summary.get("questionnaire") or summary.get("genes") or {})
