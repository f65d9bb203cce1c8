"""Print the summary of a selection for a target."""

from suffice.auditing.words import figure, metric
from suffice.reporting.console import filled_table, say
from suffice.reporting.explain.rates import print_rates
from suffice.reporting.explain.subgroups import print_subgroups
from suffice.reporting.explain.words import span, task
from suffice.reporting.numbers import percent
from suffice.reporting.summary import Summary
from suffice.reporting.supervised import words


def print_subset(summary: Summary) -> None:
    """Print the finding, the score beside its rivals, and the features."""
    say(summary["finding"], style="bold")
    say(task(summary))
    for caution in summary["cautions"]:
        say(caution, style="yellow")
    say()
    _figures(summary)
    _paragraph(summary["rivals_finding"])
    say()
    _features(summary)
    _paragraph(words.runners_up(summary))
    _paragraph(summary["decisions_finding"])
    if summary["positive"] is not None:
        print_rates(summary["decisions"])
    print_subgroups(summary)
    say()
    if summary["cost"] is not None:
        say(f"Total cost: {summary['cost']:g}.")
    if summary["size_rule"]:
        say(f"Size: {summary['k']:,}, {summary['size_rule']}. -k sets another.")
    say(f"Figures are from {summary['protocol']}. {summary['choice']}", style="dim")


def _paragraph(text: str | None) -> None:
    if text:
        say()
        say(text)


def _figures(summary: Summary) -> None:
    names, scores, intervals = zip(*words.comparisons(summary), strict=True)
    entries = [summary, *summary["compared"].values()]
    accuracies, errors = ([entry[key] for entry in entries] for key in ("accuracy", "mean_error"))
    filled_table(
        ("Held out", "l", names),
        (metric(summary), "r", [*map(figure, scores)]),
        ("Interval", "r", [*map(span, intervals)]),
        ("Accuracy", "r", ["" if share is None else percent(share) for share in accuracies]),
        ("Mean error", "r", ["" if error is None else words.amount(error) for error in errors]),
    )


def _features(summary: Summary) -> None:
    features = summary["features"]
    ranks = range(1, len(features) + 1)
    so_far = ["" if f["so_far"] is None else figure(f["so_far"]) for f in features]
    filled_table(
        ("#", "r", [*map(str, ranks)]),
        ("Feature", "l", [f["name"] + " (included)" * f["forced"] for f in features]),
        (f"{metric(summary)} so far", "r", so_far),
        ("Cost", "r", ["" if summary["cost"] is None else f"{f['cost']:g}" for f in features]),
        ("Chosen", "r", ["" if f["forced"] else percent(f["frequency"], 0) for f in features]),
        ("Substitutes (loss)", "l", [_substitutes(feature) for feature in features]),
    )


def _substitutes(feature: Summary) -> str:
    return ", ".join(f"{s['name']} ({figure(s['loss'])})" for s in feature["substitutes"][:2])
