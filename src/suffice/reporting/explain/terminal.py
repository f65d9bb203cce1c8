"""Print the summary of an explanation, or of an audit."""

from suffice.auditing import words as audit_words
from suffice.explanation.explanation import value_in_words
from suffice.explanation.flowchart.nodes import outline
from suffice.reporting.console import filled_table, say, table
from suffice.reporting.explain import flowchart, words
from suffice.reporting.explain.guarantee import print_guarantee
from suffice.reporting.explain.rates import print_rates
from suffice.reporting.explain.subgroups import print_subgroups
from suffice.reporting.numbers import percent
from suffice.reporting.summary import Summary

_MOST_FEATURES, _MOST_CLASSES, _EXAMPLES, _MOST_STEPS, _BAR = 12, 12, 3, 8, 20
_MOST_REVEALS_IN_A_SENTENCE = 20
_STYLES = {"leak": "bold red", "none_detected": "green", "inconclusive": "yellow"}


def print_audit(summary: Summary) -> None:
    """Print the scores with their baselines, the use of each feature, and last the verdict."""
    _scores(summary)
    _usage(summary)
    _decisions(summary)
    _leak(summary)
    _footnote(summary)


def print_explanation(summary: Summary) -> None:
    """Print the scores and the leak, the trade-off, the use of each feature, and a few rows."""
    print_guarantee(summary)
    _scores(summary)
    if summary["chart"]:
        _chart(summary)
    _leak(summary)
    _curve(summary)
    _usage(summary)
    _decisions(summary)
    _fits(summary)
    print_subgroups(summary)
    _examples(summary)
    _footnote(summary)


def _scores(summary: Summary) -> None:
    say(summary["finding"], style="bold")
    say(words.task(summary))
    for caution in summary["cautions"]:
        say(caution, style="yellow")
    say()
    names, scores, intervals = zip(*words.comparisons(summary), strict=True)
    filled_table(
        ("Held out" + ", by fold" * words.of_method(summary), "l", names),
        (audit_words.metric(summary), "r", [*map(audit_words.figure, scores)]),
        ("Interval", "r", [*map(words.span, intervals)]),
        ("Mean cost", "r", words.spending(summary)),
    )
    say()
    say(words.rivals(summary))
    for advice, command in words.simpler(summary):
        say(advice)
        say("  ", (command, "cyan"), wrap=False)


def _chart(summary: Summary) -> None:
    say()
    say("The flow chart", style="bold")
    say(flowchart.instructions(summary))
    say()
    nodes = flowchart.drawn(summary["chart"])
    for node, line in zip(nodes, outline(nodes), strict=True):
        value, interval, rows = flowchart.observed(node)
        seen = f"{value} ({interval}) in {rows}" if node["held_out"]["rows"] else "in no row"
        is_leaf = node["more"] or not node["question"]
        say(line, (f"  observed {seen}" if is_leaf else "", "dim"), wrap=False)
    say()
    say(flowchart.source(summary))


def _leak(summary: Summary) -> None:
    say()
    say(summary["leak_finding"], style=_STYLES[summary["verdict"]])


def _curve(summary: Summary) -> None:
    say()
    asked = summary["budget"] is None or summary["budget_rule"] in ("as asked", words.GUARANTEED)
    say(words.budget(summary), "" if asked else " --budget sets another.")
    if (points := summary["curve"]) and not summary["guarantee"]:
        say()
        units, metric = audit_words.units(summary).capitalize(), audit_words.metric(summary)
        filled_table(
            ("Budget", "r", [f"{point['budget']:g}" for point in points]),
            ("Spent", "r", [words.cost(point["mean_cost"]) for point in points]),
            (units, "r", [f"{point['mean_features']:.1f}" for point in points]),
            (metric, "r", [audit_words.figure(point["score"]) for point in points]),
            ("", "l", ["<" * (point["budget"] == summary["budget"]) for point in points]),
        )


def _usage(summary: Summary) -> None:
    used = [(name, share) for name, share in summary["usage"].items() if share > 0]
    rows = [[name, percent(share), "#" * round(_BAR * share)] for name, share in used]
    say()
    table([summary["unit"].capitalize(), "Rows shown", ""], rows[:_MOST_FEATURES], "lr")
    if len(used) > _MOST_FEATURES and summary["unit"] != "word":
        say(f"and {len(used) - _MOST_FEATURES:,} more", style="dim")


def _decisions(summary: Summary) -> None:
    made = summary["decisions"]
    if made is None:
        return
    say()
    say(summary["decisions_finding"])
    if summary["positive"] is not None:
        print_rates(made)
    if 2 < len(made["recall"]) <= _MOST_CLASSES:
        rows = [[name, f"{made['rows'][name]:,}", percent(r)] for name, r in made["recall"].items()]
        say()
        table(["Class", "Rows", "Found"], rows, "lrr")


def _fits(summary: Summary) -> None:
    if summary["fits_finding"]:
        say()
        say(summary["fits_finding"])


def _examples(summary: Summary) -> None:
    say()
    say(f"Some {summary['rows_source']} rows", style="bold")
    for row in summary["examples"][:_EXAMPLES]:
        actual = "" if row["actual"] is None else f" (actually {value_in_words(row['actual'])})"
        say((f"{row['row']}{actual}: ", "cyan"), _row_text(row, summary))


def _row_text(row: Summary, summary: Summary) -> str:
    if summary["unit"] == "feature" and len(row["reveals"]) <= _MOST_REVEALS_IN_A_SENTENCE:
        return row["sentence"]
    text = value_in_words(row["decision"])
    if row["tracked"] is not None:
        text += f" ({percent(row['prediction'], 0)} chance of {row['tracked']})"
    if row["words"] is not None:
        shown = words.shown_words(row)
        return f"{text}: " + " ".join(f"[{w}]" if reveal else w for w, reveal in shown)
    names = [reveal["feature"] for reveal in row["reveals"]]
    more = f" and {len(names) - _MOST_STEPS} more" if len(names) > _MOST_STEPS else ""
    return f"{text}, from {', '.join(names[:_MOST_STEPS]) or 'nothing'}{more}."


def _footnote(summary: Summary) -> None:
    say()
    say(f"Figures are from {summary['protocol']}. {words.scored_by(summary)}", style="dim")
