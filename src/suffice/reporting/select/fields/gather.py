"""Put the field's figures into a summary, and take its tables out of one."""

from collections.abc import Mapping

from suffice.reporting.document import Section
from suffice.reporting.select.fields import compared, genes, questionnaires, sensors
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.result import FieldScores

_FIELDS = {"questionnaire": questionnaires, "genes": genes, "sensors": sensors}


def add_field(
    summary: Summary,
    panel: PanelSelector,
    scores: FieldScores | None,
    wording: Mapping[str, str],
    rows: str = "held-out rows",
) -> None:
    """Add the field's key and ``compared``. A finding of the field's own takes the first place."""
    summary |= dict.fromkeys(_FIELDS) | {"compared": {}, "variance_finding": summary["finding"]}
    if scores is None:
        return
    summary["compared"] = compared.summarize(scores, panel.schema_.names)
    if scores.name is not None:
        field = _FIELDS[scores.name]
        summary[scores.name] = field.summarize(panel, scores, wording)
        summary["finding"] = field.finding(summary, rows) or summary["finding"]
        summary["cautions"] += field.cautions(summary)
    summary["cautions"] += compared.cautions(summary)


def sections(summary: Summary) -> list[Section]:
    """List the tables of the comparison and of the field."""
    own = [field.sections(summary) for name, field in _FIELDS.items() if summary.get(name)]
    return compared.sections(summary) + (own[0] if own else [])
