"""What all charts share: their input, their axes, their colours and their way into a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size

from suffice.reporting.summary import Summary
from suffice.support.errors import InputError, plain

MAIN, WARM, GREY, INK, FAINT = "#1f6f8b", "#c8551b", "#8793a0", "#1d2733", "#e3e8ed"

# Charts are drawn at the width of a phone, so that their text is legible on one.
_WIDTH, _LONGEST_NAME = 4.4, 22
_PAGE_STYLE = {"svg.fonttype": "none", "font.size": 10, "figure.dpi": 144}
_drawing = threading.Lock()


class _OwnFigure(Figure):
    """A figure that was made for one chart, which may therefore set its height."""


def require(summary: Summary, key: str, remedy: str) -> Any:
    """Return what a summary has at ``key``, or raise with the ``remedy`` if it has nothing."""
    if not summary.get(key):
        raise InputError(f"This result has nothing for this chart to draw. {remedy}")
    return summary[key]


def axes(ax: Axes | None, height: float = 3.0, grid: str | None = "y") -> Axes:
    """Return plain axes. Only a caller who gives none gets pyplot, and a new figure from it."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=_OwnFigure, layout="constrained").add_subplot()
    if isinstance(ax.figure, _OwnFigure):
        ax.figure.set_size_inches(_WIDTH, height)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(length=0, pad=5, labelcolor=INK)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis="x" if grid == "x" else "y", color=FAINT)
    return ax


def named_rows(ax: Axes | None, names: Sequence[object], step: float = 0.25) -> Axes:
    """Return axes with one labelled line for each name, from the top down."""
    ax = axes(ax, 0.65 + step * len(names), "x")
    ax.set_yticks(range(len(names)), map(label, names), parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def label(name: object, longest: int = _LONGEST_NAME) -> str:
    """Shorten a name in the middle, since long names often differ at their ends."""
    text = plain(name)
    if cell_len(text) <= longest:
        return text
    tail = set_cell_size(text[::-1], longest // 2)[::-1]
    return f"{set_cell_size(text, (longest - 1) // 2).rstrip()}…{tail.strip()}"


def note(ax: Axes, text: str, x: float, y: float, shift: tuple[int, int], **style: Any) -> None:
    """Write ``text`` beside a point. ``shift`` is in typographic points."""
    style = {"va": "center", "fontsize": 9, "color": INK, **style}
    ax.annotate(text, (x, y), shift, textcoords="offset points", parse_math=False, **style)


def column(entries: Sequence[Summary], key: str) -> NDArray[np.float64]:
    """Gather one number of each entry, with NaN for None."""
    return np.array([entry[key] for entry in entries], dtype=float)


def ends(entries: Sequence[Summary], key: str) -> NDArray[np.float64]:
    """Gather the low ends and the high ends of each entry's interval."""
    return np.array([entry[key] or [None, None] for entry in entries], dtype=float).T


def as_percent(axis: Any) -> None:
    """Label an axis of shares."""
    axis.set_major_formatter(PercentFormatter(1))


def legend(ax: Axes, columns: int = 3) -> None:
    """Put the key above the axes, where it hides nothing."""
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.45, 1),
        ncols=columns,
        frameon=False,
        fontsize=9,
        handlelength=1.5,
        columnspacing=1.1,
    )


def svg(chart: Callable[..., Axes], summary: Summary) -> str:
    """Draw a chart as an SVG element, whatever the caller's Matplotlib settings."""
    buffer = io.StringIO()
    style = ["default", _PAGE_STYLE | {"svg.hashsalt": chart.__name__}]
    # The SVG writer reads its options from rcParams alone, so they are set and put back.
    with _drawing, matplotlib.style.context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with fonts that Matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = _OwnFigure(layout="constrained")
        chart(summary, ax=figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(buffer, format="svg", metadata=blank, transparent=True)
    text = buffer.getvalue()
    # Each chart numbers its groups from 1, and a page may not repeat an id.
    return re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
