"""A saved panel's figures on new rows, as plain values and as terminal text."""

from suffice.reporting.console import say, table
from suffice.reporting.numbers import between, percent
from suffice.reporting.select.fields.gather import add_field, print_sections
from suffice.reporting.select.figures import figure
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.result import FieldScores, PanelScores
from suffice.support.errors import counted


def summarize(
    panel: PanelSelector, fit: PanelScores, field: FieldScores, rows: int, scored: int
) -> Summary:
    """docs/json.md lists the keys."""
    summary: Summary = {
        "kind": "score",
        "rows": rows,
        "scored_rows": scored,
        "selected": [panel.schema_.names[j] for j in panel.order_],
        "rebuilds": panel.targets_.kind,
        **figure(fit.whole, 0, "explained"),
        **figure(fit.unchosen, 0, "explained_unchosen"),
        "cautions": [],
    }
    where = counted(scored, "new row")
    summary["finding"] = (
        f"The panel of {counted(len(panel.order_), 'column')} rebuilds "
        f"{percent(summary['explained'], 0)} of the variance on {where}."
    )
    if summary["explained_unchosen"] is None:
        summary |= {"explained": None, "explained_interval": None}
        summary["finding"] = (
            "Nothing that is to be rebuilt varies in these rows, so there is no score."
        )
    add_field(summary, panel, field, {}, where)
    return summary


def print_score(summary: Summary) -> None:
    """Print the finding, the field's tables and the shares of variance."""
    say(summary["finding"], style="bold")
    for caution in summary["cautions"]:
        say(caution, style="yellow")
    say()
    print_sections(summary)
    lines = [("All that is asked for", "explained"), ("The unchosen only", "explained_unchosen")]
    rows = [[name, percent(summary[k]), between(summary[f"{k}_interval"])] for name, k in lines]
    table(
        ["Variance of", "Rebuilt", "Interval"],
        rows[: 1 + (summary["rebuilds"] == "columns")],
        "lrr",
    )
    say("The figures are fair only if the panel was fitted on none of these rows.", style="dim")
