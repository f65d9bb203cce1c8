"""The documents of an explanation and of an audit."""

from typing import Any

from suffice.auditing.words import cannot_leak, figure, metric, units
from suffice.explanation.explanation import chance_in_words, value_in_words
from suffice.labelled.scores import MEASURES
from suffice.reporting.document import (
    Block,
    Cell,
    Chart,
    Document,
    Section,
    Table,
    Text,
    Tile,
    Tree,
    sentences,
)
from suffice.reporting.explain import flowchart, guarantee, subgroups, words
from suffice.reporting.summary import (
    Summary,
    between,
    percent,
    thousands,
    whole_percent,
)

_BRIEF_FEATURES, _MOST_CLASSES = 8, 30
_EXAMPLES, _MOST_STEPS, _MOST_REVEALS_IN_A_SENTENCE = 3, 8, 20
_RATES = {
    "sensitivity": Cell("Sensitivity", detail="of such cases, those found"),
    "specificity": Cell("Specificity", detail="of the other cases, those cleared"),
    "ppv": Cell("Positive predictive value", detail="of those flagged, the right ones"),
    "npv": Cell("Negative predictive value", detail="of those cleared, the right ones"),
}


def of_audit(summary: Summary) -> Document:
    """Show the verdict on the leak, the scores beside their rivals, and the use of each feature."""
    source = summary.get("masks") and f"An audit of the explanations in {summary['masks']}."
    sections = [_leak(summary), _scores(summary, brief=True), _usage(summary, brief=True)]
    sections += [decisions(summary, brief=False)] if summary["decisions"] else []
    return _document(summary, sentences(source, lede(summary)), sections)


def of_explanation(summary: Summary) -> Document:
    """Show any guarantee or chart, the trade-off, the scores, and some rows."""
    s, drawn = summary, bool(summary["chart"])
    builders: list[tuple[Any, Any]] = [
        (s["guarantee"], guarantee.section),
        (s["verdict"], _scores),
        (s["verdict"], _leak),
        (s["decisions"], decisions),
        (drawn, flowchart.section),
        (s["curve"], _curve),
        (s["usage"], lambda s: _usage(s, brief=not drawn)),
        (s["paths"] and not drawn, _paths),
        (s["fits"], lambda s: Section("Would another fit agree?", [Text(s["fits_finding"])])),
        (s["agreement"], _agreement),
        (s["subgroups"], subgroups.section),
        (s["examples"], _examples),
    ]
    sections = [build(summary) for present, build in builders if present]
    return _document(summary, lede(summary), sections)


def lede(summary: Summary) -> str:
    """State the task, and what its score means."""
    return sentences(
        words.task(summary), summary["score"] is not None and MEASURES[summary["metric"]].meaning
    )


def decisions(summary: Summary, brief: bool = True) -> Section:
    """Show how good the decisions are: for the positive class, and for each class."""
    made, keys = summary["decisions"], [] if summary["positive"] is None else list(_RATES)
    rates: dict[str, Any] = {
        f"For {str(made['positive'])!r}": [_RATES[key] for key in keys],
        "Share": [Cell.of(made[key], percent) for key in keys],
        "Interval": [Cell.span(made[f"{key}_interval"], percent) for key in keys],
    }
    names = list(made["recall"])[:_MOST_CLASSES]
    classes: dict[str, Any] = {
        "The model says" if summary["about"] == "model" else "True class": names,
        "Rows": [Cell.of(made["rows"][name], thousands) for name in names],
        "Decided so": [Cell.of(made["recall"][name], percent, bar=True) for name in names],
    }
    parts: list[Block] = [Text(summary["decisions_finding"], brief=brief)]
    parts += [Table.of("rates", rates), Table.of("classes", classes)]
    parts += [Chart("audit.calibration", "Calibration")] if len(names) == 2 else []
    return Section("How good are the decisions?", parts)


def _document(summary: Summary, lede: str, sections: list[Section]) -> Document:
    promised, basis = summary.get("guarantee"), ""
    footer = "These rows are not scored or checked for a leak: an audit does that."
    if summary["protocol"]:
        footer = f"Figures are from {summary['protocol']}."
    if summary["verdict"]:
        interval = summary["prediction_interval"] or summary["score_interval"]
        full = f"all {units(summary)} give {figure(summary['full_score'])}"
        basis = f"Its 95% interval is {words.span(interval)}, and {full}. {footer}"
        if summary["kept"] is not None:
            basis = f"Its 95% interval is {between(summary['kept_interval'])}. {footer}"
        footer += f" {words.scored_by(summary)}"
    if summary.get("method") and not summary["curve"]:
        footer += f" {words.budget(summary)}"
    broken = promised and guarantee.caution(summary)
    return Document(
        summary["finding"],
        basis,
        [broken] * bool(broken) + summary["cautions"],
        lede,
        _tiles(summary) if "mean_features" in summary else [],
        sections,
        footer,
        summary["remedy"] or (promised["statement"] if promised else ""),
        summary.get("commands", {}).get("encoder", ""),
    )


def _tiles(s: Summary) -> list[Tile]:
    def interval(key: str) -> str:
        return words.span(s[key]) if s["verdict"] else "on validation rows"

    tiles = [
        Tile(f"{units(s).capitalize()} shown", f"{s['mean_features']:.1f}", "on average", "main")
    ]
    if s["mean_cost"] is not None:
        spread = words.cost_span(s["cost_interval"]) if s["cost_interval"] else "of a row"
        tiles.append(Tile("Mean cost", words.cost(s["mean_cost"]), spread, "main"))
    if s["kept"] is not None:
        spread = between(s["kept_interval"])
        tiles.append(Tile("Decisions that the model keeps", percent(s["kept"]), spread, "main"))
        tiles.append(Tile("On random words", percent(s["random_kept"])))
    elif s["score"] is not None:
        own = "score" if s["prediction_score"] is None else "prediction"
        name = f"{metric(s)} {'of the method' if words.of_method(s) else 'with those'}"
        value = s["score" if own == "score" else "prediction_score"]
        tiles.append(Tile(name, figure(value), interval(f"{own}_interval"), "main"))
        tiles.append(
            Tile(f"With all {units(s)}", figure(s["full_score"]), interval("full_interval"))
        )
    if not s["protocol"] and "explained_rows" in s:
        tiles.append(Tile("Rows explained", thousands(s["explained_rows"])))
    if s.get("agreement"):
        worst = whole_percent(min(line["agreement"] for line in s["agreement"]))
        overall = whole_percent(words.overall_agreement(s))
        tiles.append(
            Tile("Agreement with the model", overall, f"at worst {worst} for one decision")
        )
    if s["verdict"]:
        size = "by construction" if cannot_leak(s) else f"{figure(s['leak'])} nats"
        tiles.append(
            Tile("Leak check", words.VERDICTS[s["verdict"]], size, f"verdict {s['verdict']}")
        )
    return tiles


def _scores(summary: Summary, brief: bool = False) -> Section:
    names, scores, intervals = zip(*words.comparisons(summary), strict=True)
    beaten = (summary["advantage_interval"][1] or 0) < 0 and not summary.get("guarantee")
    columns: dict[str, Any] = {
        "Held out" + ", by fold" * words.of_method(summary): names,
        metric(summary): [Cell.of(score, figure) for score in scores],
        "Interval": [Cell.span(interval, figure) for interval in intervals],
        "Mean cost": [Cell.of(cost, words.cost) for cost in words.spending(summary)],
    }
    parts: list[Block] = [Text(words.rivals(summary), brief=brief or beaten)]
    for advice, command in words.simpler(summary):
        parts += [Text(advice, brief=True), Text(command, "command", brief=True)]
    parts += [Chart("audit.scores", "The score beside its baselines")]
    parts += [Table.of("rivals", columns, brief=len(names) * brief)]
    return Section(f"Are the chosen {units(summary)} enough?", parts)


def _leak(summary: Summary) -> Section:
    title = "Does the choice give the answer away?"
    verdict = Text(summary["leak_finding"], summary["verdict"], brief=True)
    if cannot_leak(summary):
        return Section(title, [verdict], wide=True)
    meaning = (
        f"An explainer can cheat by showing some {units(summary)} for one answer and others for "
        "another, whatever their values. Its explanations then look right, but are not the real "
        "grounds."
    )
    return Section(title, [verdict, Chart("audit.leak", "The leak and its interval", meaning)])


def _curve(summary: Summary) -> Section:
    promised, points = summary["guarantee"], summary["curve"]
    chosen = summary["budget"] is not None and summary["budget_rule"] not in (
        "as asked",
        words.GUARANTEED,
    )
    budget = sentences(words.budget(summary), chosen and "--budget sets another.")
    columns: dict[str, Any] = {
        "Budget": [Cell.of(point["budget"], "{:g}".format) for point in points],
        "Spent": [Cell.of(point.get("mean_cost"), words.cost) for point in points],
        units(summary).capitalize(): [Cell.of(p["mean_features"], "{:.1f}".format) for p in points],
        metric(summary): [Cell.of(point["score"], figure) for point in points],
    }
    caption = "" if promised else "The budget is a mean, so rows differ."
    parts: list[Block | None] = [
        Text(budget, brief=chosen),
        Chart("explain.budget_curve", "The score against the budget", caption),
        None if promised else Table.of("curve", columns),
    ]
    return Section(f"How many {units(summary)} are enough?", parts)


def _usage(summary: Summary, brief: bool) -> Section:
    unit, used = summary["unit"], {name: share for name, share in summary["usage"].items() if share}
    count = f"{len(used):,} of the {len(summary['usage']):,} {'is' if len(used) == 1 else 'are'}"
    caption = f"{count} shown at least once."
    if unit == "word":
        by_place = "" if summary.get("examples") else ", by their place in the sentence"
        caption = f"The words that are chosen most often{by_place}."
    columns: dict[str, Any] = {
        unit.capitalize(): [summary.get("wording", {}).get(name, name) for name in used],
        "Rows shown": [Cell.of(share, percent, bar=True) for share in used.values()],
    }
    rows = (
        _BRIEF_FEATURES
        // (2 if summary.get("subgroups") or summary.get("guarantee") else 1)
        * brief
    )
    chart = Chart("explain.feature_use", f"The share of rows that show each {unit}", caption)
    fixed = "Choosing row by row gained nothing, so all rows follow one order."
    note = Text(fixed if summary.get("fixed_order") else None, brief=True)
    table = Table.of("features", columns, brief=rows)
    return Section(f"Which {units(summary)} are used?", [note, chart, table])


def _paths(summary: Summary) -> Section:
    if not summary["in_order"]:
        caption = "The commonest sets, with the share of rows that show exactly these."
        return Section(f"Which {units(summary)} go together?", [Tree("paths", caption=caption)])
    seen = "" if summary["image"] else "the values just seen, "
    caption = sentences(
        f"The commonest paths. Each line gives {seen}what comes next and the share of all rows "
        "that go this way.",
        seen and "Ranges can overlap, since every value seen counts.",
    )
    return Section("What is looked at next?", [Tree("paths", caption=caption)])


def _agreement(summary: Summary) -> Section:
    lines = summary["agreement"][:_MOST_CLASSES]
    columns: dict[str, Any] = {
        "The model says": [str(line["decision"]) for line in lines],
        "Rows": [Cell.of(line["rows"], thousands) for line in lines],
        "Agreement": [Cell.of(line["agreement"], whole_percent, bar=True) for line in lines],
    }
    note = (
        "Each of the model’s decisions is counted alone, since a rare one would hide in an average."
    )
    return Section(
        "Do the explanations agree with the model?", [Text(note), Table.of("agreement", columns)]
    )


def _examples(summary: Summary) -> Section:
    lines = []
    for row in summary["examples"][:_EXAMPLES]:
        source = words.source_of_actual(row, summary)
        actual = "" if row["actual"] is None else f" ({source} {value_in_words(row['actual'])})"
        lines.append((f"{row['row']}{actual}: {_row_text(row, summary)}", ""))
    brief = [] if summary["chart"] or summary["subgroups"] else lines[:1]
    return Section(f"Some {summary['rows_source']} rows", [Tree("rows", lines, brief)], wide=True)


def _row_text(row: Summary, summary: Summary) -> str:
    if summary["unit"] == "feature" and len(row["reveals"]) <= _MOST_REVEALS_IN_A_SENTENCE:
        return row["sentence"]
    text = value_in_words(row["decision"])
    if row["tracked"] is not None:
        text += f" ({chance_in_words(row['prediction'])} chance of {row['tracked']})"
    if row["words"] is not None:
        shown = words.shown_words(row)
        return f"{text}: " + " ".join(f"[{w}]" if reveal else w for w, reveal in shown)
    names = [reveal["feature"] for reveal in row["reveals"]]
    more = f" and {len(names) - _MOST_STEPS} more" if len(names) > _MOST_STEPS else ""
    return f"{text}, from {', '.join(names[:_MOST_STEPS]) or 'nothing'}{more}."
