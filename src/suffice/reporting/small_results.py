"""The documents of the results that are too small for a report, and show only in a notebook."""

from typing import Any

from suffice.explanation.explanation import STOPS, RowExplanation, chance_in_words, value_in_words
from suffice.explanation.sequential.guarantee.statement import Guarantee
from suffice.explanation.stepwise import NextFeature
from suffice.labelled.decisions import DecisionReport
from suffice.reporting.document import Cell, Document, Section, Table, sentences
from suffice.reporting.explain import sections, words
from suffice.reporting.summary import bound_in_words, jsonable


def document_of(result: Any) -> Document | None:
    """Build the document of such a result, or return None for any other."""
    match result:
        case RowExplanation():
            return _of_row(result)
        case NextFeature():
            return _of_advice(result)
        case Guarantee():
            return _of_guarantee(result)
        case DecisionReport():
            return _of_decisions(result)
    return None


def _with_table(
    finding: str, basis: str, name: str, columns: dict[str, Any], **more: Any
) -> Document:
    return Document(finding, basis, sections=[Section("", [Table.of(name, columns)])], **more)


def _of_row(row: RowExplanation) -> Document:
    is_number = row.tracked is None
    write = value_in_words if is_number else chance_in_words
    numbers = [row.baseline, *(reveal.prediction for reveal in row.reveals)]
    columns = {
        "Feature": ["At first", *(str(reveal.feature) for reveal in row.reveals)],
        "Value": ["", *(value_in_words(reveal.value) for reveal in row.reveals)],
        "Estimate" if is_number else f"Chance of {row.tracked}": [
            Cell.of(number, write, bar=not is_number) for number in numbers
        ],
    }
    basis = sentences(
        row.stop != "selected" and f"It stopped because {STOPS[row.stop]}.",
        row.cost is not None and f"It cost {words.cost(row.cost)}.",
        row.model_decision is not None and f"The model says {value_in_words(row.model_decision)}.",
    )
    return _with_table(f"Predicted: {value_in_words(row.decision)}", basis, "reveals", columns)


def _of_advice(advice: NextFeature) -> Document:
    columns = {
        "Feature": [str(name) for name, _ in advice.ranking],
        "Margin": [Cell.of(margin, "{:.3g}".format) for _, margin in advice.ranking],
    }
    return _with_table(repr(advice), "", "ranking", columns, cautions=advice.cautions)


def _of_guarantee(guarantee: Guarantee) -> Document:
    limits = guarantee.limits()
    columns = {
        "Rows": ["All" if name is None else f"The full model says {name}" for name in limits],
        "At most differ": [Cell.of(limit, bound_in_words) for limit in limits.values()],
    }
    basis = f"It rests on {guarantee.calibration_rows:,} calibration "
    basis += "subjects." if guarantee.by_subject else "rows."
    return _with_table(str(guarantee), basis, "guarantee", columns)


def _of_decisions(report: DecisionReport) -> Document:
    made = jsonable(report)
    summary = {"decisions": made, "positive": made["positive"], "about": "labels"}
    blocks = sections.decisions(summary | {"decisions_finding": None}).blocks
    tables = [block for block in blocks if isinstance(block, Table)]
    return Document(str(words.decisions(summary)), sections=[Section("", tables)])
