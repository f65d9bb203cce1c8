"""Print the summary of a selection."""

from typing import Any

from suffice.reporting.console import say, table
from suffice.reporting.select.words import between, counted, percent, unit

_WORST = 5
_MOST_TARGETS = 40
_NAMED_STAND_INS = 3


def print_selection(summary: dict[str, Any]) -> None:
    """Print the finding, the figures in their company, the panel, and what it misses."""
    say(summary["finding"], style="bold")
    for caution in summary["cautions"]:
        say(caution, style="yellow")
    say()
    _figures(summary)
    say()
    _features(summary)
    if summary["targets"]:
        say()
        _fits("Quantity", summary["targets"], _MOST_TARGETS)
    elif summary["rebuilt"]:
        say()
        _fits("Rebuilt worst", summary["rebuilt"], _WORST)
    say()
    _footnotes(summary)


def _figures(summary: dict[str, Any]) -> None:
    own, others = "explained", "explained_unchosen"
    of = " of the quantities" if summary["targets"] else ""
    rows = [
        [
            "This panel",
            percent(summary[own]),
            between(summary[f"{own}_interval"]),
            f"{percent(summary[others])} ({between(summary[f'{others}_interval'])})",
        ],
        [
            f"{summary['random_panels']} random panels",
            percent(summary["random_explained"]),
            between(summary["random_spread"]),
            percent(summary["random_unchosen"]),
        ],
        [
            f"PCA{of}, {counted(summary['pca_components'], 'component')}",
            percent(summary["pca_explained"]),
            between(summary["pca_interval"]),
            "",
        ],
    ]
    if summary["all_explained"] is not None:
        rows.insert(
            2, ["All columns", percent(summary["all_explained"]), between(summary["all_interval"])]
        )
    width = 4 if summary["rebuilds"] == "columns" and summary[others] is not None else 3
    headers = ["Held out", "Rebuilt", "Interval", "Of the unchosen only"]
    table(headers[:width], [row[:width] for row in rows], "lrrr"[:width])


def _features(summary: dict[str, Any]) -> None:
    features = summary["features"]
    columns = [
        ("#", "r", [str(rank) for rank in range(1, len(features) + 1)]),
        (unit(summary).capitalize(), "l", [_name(feature) for feature in features]),
        ("So far", "r", [_optional(feature["explained"]) for feature in features]),
        ("Detected", "r", [_optional(feature["detection_rate"], 0) for feature in features]),
        ("Cost", "r", [f"{f['cost']:g}" if summary["cost"] is not None else "" for f in features]),
        ("Stands in for", "l", [_stand_ins(feature) for feature in features]),
        ("Substitute (loss)", "l", [_substitute(feature) for feature in features]),
    ]
    headers, sides, cells = zip(*(column for column in columns if any(column[2])), strict=True)
    table(headers, zip(*cells, strict=True), "".join(sides))


def _fits(title: str, entries: list[dict[str, Any]], most: int) -> None:
    if len(entries) > most:
        entries = sorted(entries, key=lambda entry: entry["explained"] or 0)[:most]
    rows = [[e["name"], percent(e["explained"]), between(e["interval"])] for e in entries]
    table([title, "Held out", "Interval"], rows, "lrr")


def _footnotes(summary: dict[str, Any]) -> None:
    if summary["matrix"]:
        say(f"Matrix: {summary['matrix']}.")
    if summary["cost"] is not None:
        say(f"Total cost: {summary['cost']:g}.")
    if summary["size_rule"]:
        say(f"Size: {summary['k']:,}, {summary['size_rule']}. -k sets another.")
    elif summary["suggested_k"] not in (None, summary["k"]):
        say(f"Size: the held-out curve has its knee at k = {summary['suggested_k']:,}.")
    say(
        f"Figures are from {summary['protocol']}. The whole choice was made without the "
        "rows scored. Intervals are 95%, and the middle 90% for random panels. Stand-ins and "
        "substitutes are training figures.",
        style="dim",
    )


def _name(feature: dict[str, Any]) -> str:
    return feature["name"] + (" (included)" if feature["forced"] else "")


def _optional(share: float | None, digits: int = 1) -> str:
    return "" if share is None else percent(share, digits)


def _stand_ins(feature: dict[str, Any]) -> str:
    names = [entry["name"] for entry in feature["stands_in_for"]]
    shown = names[:1]
    while len(shown) < min(len(names), _NAMED_STAND_INS) and len("".join(shown)) < 10:
        shown.append(names[len(shown)])
    more = feature["stands_in_for_count"] - len(shown)
    return ", ".join(shown) + (f" +{more:,}" if more else "")


def _substitute(feature: dict[str, Any]) -> str:
    if feature["forced"] or not feature["substitutes"]:
        return ""
    best = feature["substitutes"][0]
    return f"{best['name']} ({percent(best['loss'], 2)})"
