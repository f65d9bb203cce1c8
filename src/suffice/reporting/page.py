"""Render a summary as one HTML page."""

import base64
import io
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from PIL import Image

from suffice.auditing import words as audit_words
from suffice.reporting.charts import audit, canvas, explain, images, select, supervised
from suffice.reporting.explain import flowchart, guarantee, subgroups
from suffice.reporting.explain import words as explain_words
from suffice.reporting.explain.rates import rates
from suffice.reporting.numbers import between, percent
from suffice.reporting.select import words as select_words
from suffice.reporting.select.fields import compared, gather
from suffice.reporting.summary import Summary
from suffice.reporting.supervised import words as subset_words
from suffice.support.controls import plain
from suffice.support.errors import counted
from suffice.support.version import __version__

_MOST_BYTES = 1_900_000


def render(summary: Summary) -> str:
    """Fill in the template of the summary's kind, with as many of its rows as fit."""
    template = _environment().get_template(f"{summary['kind']}.html")

    @cache
    def draw(chart: Any) -> Markup:
        # Matplotlib escapes the text that it writes.
        return Markup(canvas.svg(chart, summary))

    rows = summary.get("examples", [])
    while True:
        page = template.render(s=summary, rows=rows, draw=draw, scale=_scale(summary))
        size = len(page.encode())
        if size <= _MOST_BYTES or len(rows) <= 1:
            return page
        rows = rows[: max(1, int(0.9 * len(rows) * _MOST_BYTES / size))]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("suffice.reporting"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": {
            "audit": audit,
            "explain": explain,
            "images": images,
            "select": select,
            "supervised": supervised,
        },
        "words": explain_words,
        "flowchart": flowchart,
        "guarantee": guarantee,
        "subgroups": subgroups,
        "rates": rates,
        "audit_words": audit_words,
        "select_words": select_words,
        "field_tiles": compared.tiles,
        "field_sections": gather.sections,
        "subset_words": subset_words,
        "version": __version__,
    }
    environment.filters |= {
        "between": between,
        "counted": counted,
        "estimate": explain_words.estimate,
        "figure": audit_words.figure,
        "percent": percent,
        "png": _png,
        "short": canvas.label,
        "span": explain_words.span,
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
