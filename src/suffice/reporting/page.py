"""Render a summary as one HTML page, or as the output of a notebook's cell."""

import base64
import io
from functools import cache
from importlib import import_module
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from PIL import Image

from suffice.auditing.words import units
from suffice.explanation.explanation import chance_in_words
from suffice.reporting.charts import canvas
from suffice.reporting.document import Chart, Document, Table, Tree, document_of
from suffice.reporting.explain import flowchart, words
from suffice.reporting.summary import Summary, percent
from suffice.reporting.verdict import verdict_of
from suffice.support.errors import counted, plain
from suffice.support.version import __version__

_MOST_BYTES = 1_900_000
_NOTEBOOK_ROWS, _NOTEBOOK_CARDS = 30, 6


def render(summary: Summary) -> str:
    """Lay out the summary's document, with as many of its explained rows as fit."""
    template, document = _environment().get_template("page.html"), document_of(summary)
    context, verdict = _context(summary, document), verdict_of(summary, document)
    rows = summary.get("examples", [])
    while True:
        page = template.render(**context, rows=rows, verdict=verdict, searchable=True)
        size = len(page.encode())
        if size <= _MOST_BYTES or len(rows) <= 1:
            return page
        rows = rows[: max(1, int(0.9 * len(rows) * _MOST_BYTES / size))]


def render_for_notebook(summary: Summary, document: Document) -> str:
    """Lay out the finding and the main section, with the others folded and few charts."""
    sections, is_open = [], True
    for section in document.sections:
        blocks = [b for b in section.blocks if not isinstance(b, Chart) or "curve" in b.name]
        is_main = any(isinstance(b, Table | Tree) and b.brief for b in blocks)
        sections += [(section.title, blocks, is_main and is_open)] * bool(blocks)
        is_open &= not is_main
    return (
        _environment()
        .get_template("notebook.html")
        .render(
            **_context(summary, document),
            sections=sections,
            rows=summary.get("examples", [])[:_NOTEBOOK_CARDS],
            most_rows=_NOTEBOOK_ROWS,
            searchable=False,
        )
    )


def _context(summary: Summary, document: Document) -> dict[str, Any]:
    @cache
    def draw(name: str) -> Markup:
        module, function = name.split(".")
        chart = getattr(import_module(f"suffice.reporting.charts.{module}"), function)
        return Markup(canvas.svg(chart, summary))  # Matplotlib escapes the text that it writes.

    return {"s": summary, "document": document, "draw": draw, "scale": _scale(summary)}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("suffice.reporting"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": words, "flowchart": flowchart, "units": units}
    environment.globals |= {"version": __version__}
    environment.filters |= {
        "chance": chance_in_words,
        "counted": counted,
        "estimate": words.estimate,
        "kind": lambda block: type(block).__name__,
        "percent": percent,
        "png": _png,
        "short": canvas.label,
    }
    return environment


def _as_text(value: Any) -> Any:
    """Spell out control codes in whatever is not the page's own markup."""
    return plain(value) if type(value) is str else value


def _scale(summary: Summary) -> Any:
    """Make the function that places a prediction on a row's track, from 0 to 100."""
    low, high = 0.0, 1.0
    if summary.get("task") == "regression" and summary.get("examples"):
        rows = summary["examples"]
        seen = [rows[0]["baseline"], *(r["prediction"] for row in rows for r in row["reveals"])]
        low, high = min(seen), max(seen)
    return lambda value: round(100 * (value - low) / (high - low or 1))


def _png(pixels: list[Any]) -> str:
    buffer = io.BytesIO()
    Image.fromarray(np.array(pixels, dtype=np.uint8)).save(buffer, format="png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
