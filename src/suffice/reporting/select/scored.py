"""A saved panel's figures on new rows, as plain values."""

from suffice.reporting.select.fields.gather import add_field
from suffice.reporting.select.figures import figure
from suffice.reporting.summary import Summary, percent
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
