"""Charts of an explainer: its trade-off, the features that it uses, and its paths."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from suffice.auditing import words as audit_words
from suffice.reporting.charts import canvas, images
from suffice.reporting.charts.canvas import FAINT, GREY, INK, MAIN, WARM, column
from suffice.reporting.explain import words
from suffice.reporting.summary import Summary, percent

if TYPE_CHECKING:
    from suffice.explanation.explanation import RowExplanation

_NEEDS_ROWS = "Give explainer.explain(X), or suffice.report(explainer, X)."
_INDENT = 0.035


def budget_curve(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw a sequential explainer's score against its budget, and mark the budget in force."""
    canvas.require(summary, "curve_source", "Give a fitted SequentialExplainer.")
    budgets, scores = column(summary["curve"], "budget"), column(summary["curve"], "score")
    ax, plural, budget = canvas.axes(ax), audit_words.units(summary), summary["budget"]
    # With costs, each point and each baseline stands at what its held-out rows really spent.
    priced = summary["curve_source"] == "held-out" and summary["mean_cost"] is not None
    spent = column(summary["curve"], "mean_cost") if priced else budgets
    ax.plot(spent, scores, "o-", color=MAIN, lw=2.2, ms=3.5, label=f"Chosen {plural}")
    if summary["curve_full_score"] is not None:
        ax.axhline(summary["curve_full_score"], color=INK, lw=1, ls="--", label=f"All {plural}")
    here = np.interp(budget, budgets, spent), np.interp(budget, budgets, scores)
    if not summary["guarantee"]:
        ax.plot(*here, "o", color=WARM, ms=9, mec="white", label=f"Budget {budget:g}")
    elif summary["score"] is not None:
        at = summary["mean_cost"] if priced else budget
        ax.plot(
            at, summary["score"], "o", color=WARM, ms=9, mec="white", label="With the guarantee"
        )
    if summary["curve_source"] == "held-out":
        for key, marker, name in (("fixed", "s", "Best fixed"), ("random", "v", "Random")):
            score = np.array(summary[f"{key}_score"], dtype=float)
            at = summary[f"{key}_cost"] if priced else budget
            ax.plot(at, score, marker, color=GREY, ms=6, zorder=1.9, label=name)
    if spent[-1] > 30 * spent[0] > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.minorticks_off()
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=bool(budgets[-1] >= 3), steps=[1, 2, 5]))
    ax.set_xlabel("Mean cost of a row" if priced else "Budget (the mean cost of a row)")
    ax.set_ylabel(f"{audit_words.metric(summary)} ({summary['curve_source']} rows)")
    canvas.legend(ax)
    return ax


def feature_use(summary: Summary, *, most: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the share of rows that show each of the ``most`` commonest features or words.

    For images, every patch is drawn in its place.
    """
    canvas.require(summary, "usage", _NEEDS_ROWS)
    if summary["image"]:
        return images.patch_use(summary, ax)
    words = summary.get("wording", {})
    used = [(words.get(name, name), s) for name, s in summary["usage"].items() if s > 0][:most]
    ax = canvas.named_rows(ax, [name for name, _ in used])
    for place, (_, share) in enumerate(used):
        ax.barh(place, share, 0.68, color=MAIN)
        canvas.note(ax, percent(share, 0 if share >= 0.1 else 1), share, place, (4, 0))
    ax.set(
        xlim=(0, 1.16 * max((share for _, share in used), default=1)), xlabel="Rows that show it"
    )
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5]))
    canvas.as_percent(ax.xaxis)
    return ax


def reveal_tree(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw the commonest orders of reveals as an indented tree, with each branch's rows."""
    lines = list(words.walk(canvas.require(summary, "paths", _NEEDS_ROWS)))
    ax = canvas.axes(ax, 0.2 + 0.27 * len(lines), None)
    last_at: dict[int, int] = {}
    for place, (depth, node) in enumerate(lines):
        last_at[depth], left = place, _INDENT * depth
        if depth:
            stem = left - _INDENT * 0.6
            ax.plot(
                [stem, stem, left], [last_at[depth - 1] + 0.4, place, place], color=GREY, lw=0.8
            )
        ax.barh(place, (1 - left) * node["share"], 0.8, left, color=FAINT)
        when = f"{canvas.label(node['when'])} → " if node["when"] else ""
        name = canvas.label(node["feature"] or "stop", 48 - len(when) - 2 * depth)
        canvas.note(ax, when + name, left, place, (3, 0))
        canvas.note(ax, percent(node["share"], 0), 1, place, (-3, 0), ha="right")
    ax.set(xlim=(0, 1), ylim=(len(lines) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def prediction_path(row: "RowExplanation", *, ax: Axes | None = None) -> Axes:
    """Draw how each reveal moved the prediction of one row, such as ``explanation[0]``."""
    from suffice.explanation.explanation import value_in_words

    pairs = [map(canvas.label, (r.feature, value_in_words(r.value))) for r in row.reveals]
    names = ["At first", *map("\n".join, pairs)]
    ax = canvas.named_rows(ax, names, 0.42)
    ax.set_yticklabels(names, parse_math=False)
    ax.plot(row.baseline, 0, "o", color=GREY)
    for place, (_, _, after, change) in enumerate(row.reveals, start=1):
        colour = WARM if change > 0 else MAIN
        ax.hlines(place, after - change, after, color=colour, alpha=0.45, lw=6)
        ax.plot(after, place, "o", color=colour, clip_on=False)
    if row.tracked is None:
        ax.set_xlabel("Estimate")
        ax.xaxis.set_major_locator(MaxNLocator(3))
    else:
        ax.set_xlim(0, 1)
        ax.set_xlabel(f"Chance of {canvas.label(row.tracked)}", parse_math=False)
        canvas.as_percent(ax.xaxis)
    return ax
