"""What a result shows in a notebook, and its ``tables``. ``support/display.py`` calls these."""

from dataclasses import replace
from typing import Any

from suffice.explanation.explanation import Explanation
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.reporting import small_results
from suffice.reporting.document import Document, Tree, document_of
from suffice.reporting.frames import frames_of
from suffice.reporting.summary import Summary
from suffice.workflows.report import summarize


def tables_of(result: Any) -> dict[str, Any]:
    """Return each table of a result as a frame."""
    return frames_of(_described(result)[1], result._like)


def html_of(result: Any) -> str:
    """Lay out a result for a notebook."""
    from suffice.reporting.page import render_for_notebook

    summary, document = _described(result)
    if isinstance(result, Flowchart | Explanation):
        # The drawing, or the rows, are what these are for.
        main = "flowchart" if isinstance(result, Flowchart) else "rows"
        first = [s for s in document.sections if main in _templates(s.blocks)]
        others = [s for s in document.sections if s not in first]
        sections = [replace(s, title="") for s in first] + others
        document = replace(document, tiles=(), sections=sections)
    return render_for_notebook(summary, document)


def _templates(blocks: list[Any]) -> list[str]:
    return [block.template for block in blocks if isinstance(block, Tree)]


def _described(result: Any) -> tuple[Summary, Document]:
    if document := small_results.document_of(result):
        return {}, document
    summary = summarize(result)
    return summary, document_of(summary)
