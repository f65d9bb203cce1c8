"""The document of a selection for a target."""

from typing import Any

from suffice.auditing.words import figure, metric
from suffice.reporting.document import (
    Block,
    Cell,
    Chart,
    Document,
    Section,
    Table,
    Text,
    Tile,
    sentences,
)
from suffice.reporting.explain import subgroups
from suffice.reporting.explain.sections import decisions, lede
from suffice.reporting.explain.words import span
from suffice.reporting.summary import Summary, percent, thousands, whole_percent
from suffice.reporting.supervised import words

_BRIEF_FEATURES, _NAMED_COLUMNS = 14, 12


def document(summary: Summary) -> Document:
    """Show the features, the score against their number, and the rivals."""
    s, held_out = summary, summary["held_out"]
    sections = [_features(s), _curve(s), *([_rivals(s)] if held_out else [])]
    sections += [decisions(s, brief=not s["subgroups"])] if s["decisions"] else []
    sections += [subgroups.section(s)] if s["subgroups"] else []
    source = f"Figures are from {s['protocol']}."
    return Document(
        s["finding"],
        sentences(held_out and f"Its 95% interval is {span(s['score_interval'])}.", source),
        s["cautions"],
        sentences(lede(s), s["size_rule"] and f"These are {s['size_rule']}."),
        _tiles(s),
        sections,
        sentences(source, s["choice"]),
    )


def _tiles(s: Summary) -> list[Tile]:
    these = f"these {s['k']}" if s["k"] > 1 else "this one"
    name = f"{metric(s)} of the method" if s.get("repeated") else f"{metric(s)} with {these}"
    basis = span(s["score_interval"]) if s["held_out"] else "on training rows"
    rivals = words.comparisons(s)[1:] if s["held_out"] else []
    return [
        Tile(name, figure(s["score"]), basis, "main"),
        *(Tile(name, figure(score), span(interval)) for name, score, interval in rivals),
        *([] if s["cost"] is None else [Tile("Total cost", f"{s['cost']:g}")]),
    ]


def _features(summary: Summary) -> Section:
    features, priced = summary["features"], summary["cost"] is not None

    def name(feature: Summary) -> Cell:
        members = feature["columns"] if feature["columns"] != [feature["name"]] else []
        listed = ", ".join(members[:_NAMED_COLUMNS]) + "…" * (len(members) > _NAMED_COLUMNS)
        return Cell(feature["name"], detail="included" if feature["forced"] else listed)

    columns: dict[str, Any] = {
        "#": [Cell.of(rank, str) for rank in range(1, len(features) + 1)],
        "Feature": map(name, features),
        f"{metric(summary)} so far": [Cell.of(f["so_far"], figure) for f in features],
        "Cost": [Cell.of(f["cost"] if priced else None, "{:g}".format) for f in features],
        "Chosen": [Cell.of(f["frequency"], whole_percent, bar=True) for f in features],
        "Substitutes (loss)": [
            ", ".join(
                f"{other['name']} ({figure(other['loss'])})" for other in f["substitutes"][:2]
            )
            for f in features
        ],
    }
    size = (
        summary["size_rule"] and f"Size: {summary['k']:,}, {summary['size_rule']}. -k sets another."
    )
    note = (
        f"A substitute could take a feature’s place, for the loss in {metric(summary)} shown. "
        "Features that predict a target need not cause it."
    )
    parts: list[Block | None] = [
        Table.of("features", columns, brief=_BRIEF_FEATURES // (2 if summary["subgroups"] else 1)),
        Text(sentences(priced and f"Total cost: {summary['cost']:g}.", size), brief=True),
        Text(words.runners_up(summary)),
        Text(note, "aside"),
    ]
    return Section("The chosen features, most useful first", parts, wide=True)


def _curve(summary: Summary) -> Section:
    whose, points = "The method’s" if summary.get("repeated") else "The", summary["curve"]
    caption = f"{whose} score as features are added, most useful first. The dot marks this choice."
    columns: dict[str, Any] = {
        "Features": [Cell.of(point["k"], thousands) for point in points],
        metric(summary): [Cell.of(point["score"], figure, point["interval"]) for point in points],
    }
    chart = Chart("supervised.score_curve", "The score against the number of features", caption)
    return Section("How many features are enough?", [chart, Table.of("curve", columns)])


def _rivals(summary: Summary) -> Section:
    names, scores, intervals = zip(*words.comparisons(summary), strict=True)
    entries = [summary, *summary["compared"].values()]
    columns: dict[str, Any] = {
        "Held out": names,
        metric(summary): [Cell.of(score, figure) for score in scores],
        "Interval": [Cell.span(interval, figure) for interval in intervals],
        "Accuracy": [Cell.of(entry["accuracy"], percent) for entry in entries],
        "Mean error": [Cell.of(entry["mean_error"], words.amount) for entry in entries],
    }
    verdict = summary["rivals_finding"] or "No choice is shown to beat a guess."
    parts: list[Block | None] = [
        Text(verdict, brief=summary["verdict"] == "worse_than_all"),
        Text(words.mean_error(summary), brief=True),
        Chart("audit.scores", "The score beside its rivals"),
        Table.of("rivals", columns),
    ]
    return Section("Would another choice do as well?", parts)
