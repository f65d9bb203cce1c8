"""Print the summary of a selection."""

from suffice.reporting.console import filled_table, say, table
from suffice.reporting.numbers import between, percent
from suffice.reporting.select.fields.gather import print_sections
from suffice.reporting.select.stability import print_stability
from suffice.reporting.select.words import has_cell_types, legend, periods, shows_coverage, unit
from suffice.reporting.summary import Summary
from suffice.support.errors import counted

_WORST = 5
_MOST_TARGETS = 40
_NAMED_STAND_INS = 3


def print_selection(summary: Summary) -> None:
    """Print the finding, the figures beside their baselines, the panel, and what it misses."""
    say(summary["finding"], style="bold")
    for caution in summary["cautions"]:
        say(caution, style="yellow")
    say()
    typed = has_cell_types(summary)
    if own_finding := summary["finding"] != summary["variance_finding"]:
        print_sections(summary)
    if not (summary["nothing_to_rebuild"] or typed):
        if own_finding:
            say(summary["variance_finding"], style="bold")
        _figures(summary)
        say()
    if not own_finding:
        print_sections(summary)
    _features(summary)
    if summary["targets"] and not (summary["nothing_to_rebuild"] or typed):
        say()
        _rebuilt_table("Quantity", summary["targets"], _MOST_TARGETS)
    elif summary["rebuilt"] and not summary["targets"]:
        say()
        _rebuilt_table("Rebuilt worst", summary["rebuilt"], _WORST)
    say()
    _footnotes(summary)
    if summary["stability"]:
        say()
        print_stability(summary["stability"])


def _figures(summary: Summary) -> None:
    lines = [
        ("This panel", "explained", "explained_interval"),
        (f"{summary['random_panels']} random panels", "random_explained", "random_spread"),
    ]
    if summary["all_explained"] is not None:
        lines.append(("All columns", "all_explained", "all_interval"))
    if summary["pca_explained"] is not None:
        components = counted(summary["pca_components"], "component")
        lines.append((f"PCA, {components}", "pca_explained", "pca_interval"))
    headers = ["Held out", "Rebuilt", "Interval"]
    rows = [[name, percent(summary[share]), between(summary[ends])] for name, share, ends in lines]
    if summary["rebuilds"] == "columns" and (unchosen := summary["explained_unchosen"]) is not None:
        headers.append("Of the unchosen only")
        rows[0].append(f"{percent(unchosen)} ({between(summary['explained_unchosen_interval'])})")
        rows[1].append(percent(summary["random_unchosen"]))
    table(headers, rows, "lrrr"[: len(headers)])
    if by_period := periods(summary):
        say(by_period)


def _features(summary: Summary) -> None:
    features, gappy = summary["features"], shows_coverage(summary)
    filled_table(
        ("#", "r", [str(rank) for rank in range(1, len(features) + 1)]),
        (unit(summary).capitalize(), "l", [_name(feature) for feature in features]),
        ("So far (training)", "r", [_optional(f["training_explained"]) for f in features]),
        ("Detected", "r", [_optional(feature["detection_rate"], 0) for feature in features]),
        ("Coverage", "r", [_optional(f["coverage"], 0) if gappy else "" for f in features]),
        ("Cost", "r", [f"{f['cost']:g}" if summary["cost"] is not None else "" for f in features]),
        ("Stands in for", "l", [_stand_ins(feature) for feature in features]),
        ("Substitute (loss)", "l", [_substitute(feature) for feature in features]),
        (
            "Wording",
            "l",
            ["" if summary["questionnaire"] else f["wording"] or "" for f in features],
        ),
    )


def _rebuilt_table(title: str, entries: list[Summary], most: int) -> None:
    if len(entries) > most:
        entries = sorted(entries, key=lambda entry: entry["explained"] or 0)[:most]
    rows = [[e["name"], percent(e["explained"]), between(e["interval"])] for e in entries]
    table([title, "Held out", "Interval"], rows, "lrr")


def _footnotes(summary: Summary) -> None:
    if summary["matrix"]:
        say(f"Matrix: {summary['matrix']}.")
    if summary["cost"] is not None:
        say(f"Total cost: {summary['cost']:g}.")
    if summary["size_rule"]:
        say(f"Size: {summary['k']:,}, {summary['size_rule']}. -k sets another.")
    elif summary["suggested_k"] not in (None, summary["k"]) and not summary["genes"]:
        say(f"The held-out curve has its knee at k = {summary['suggested_k']:,}.")
    say(f"Figures are from {summary['protocol']}. {summary['choice']}", style="dim")
    say(legend(summary), style="dim")


def _name(feature: Summary) -> str:
    return feature["name"] + (" (included)" if feature["forced"] else "")


def _optional(share: float | None, digits: int = 1) -> str:
    return "" if share is None else percent(share, digits)


def _stand_ins(feature: Summary) -> str:
    names = [entry["name"] for entry in feature["stands_in_for"]]
    shown = names[:1]
    while len(shown) < min(len(names), _NAMED_STAND_INS) and len("".join(shown)) < 10:
        shown.append(names[len(shown)])
    more = feature["stands_in_for_count"] - len(shown)
    return ", ".join(shown) + (f" +{more:,}" if more else "")


def _substitute(feature: Summary) -> str:
    if feature["forced"] or not feature["substitutes"]:
        return ""
    best = feature["substitutes"][0]
    return f"{best['name']} ({percent(best['loss'], 2)})"
