"""Charts of held-out scores, of the leak and of calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suffice.auditing import words as audit_words
from suffice.data.features import cost_in_words
from suffice.labelled.scores import MEASURES
from suffice.reporting import subset as subset_words
from suffice.reporting.charts import canvas
from suffice.reporting.charts.canvas import FAINT, GREY, INK, MAIN
from suffice.reporting.explain import words
from suffice.reporting.summary import Summary

_NEEDS_AUDIT = "Give the result of suffice.audit, or suffice.report(explainer, X, y)."
_VERDICT_COLOURS = {"leak": "#b3261e", "none_detected": "#1e7a4c", "inconclusive": "#946200"}
# A leak's axis reaches at least this far, so that a tiny one looks tiny.
_LEAST_NATS = 0.05


def scores(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw the score of an audit or of a supervised selector, beside those of its rivals."""
    if summary["kind"] == "select_target":
        canvas.require(summary, "held_out", "Give suffice.report(selector, X, y).")
        lines = subset_words.comparisons(summary)
    else:
        canvas.require(summary, "verdict", _NEEDS_AUDIT)
        priced = zip(words.comparisons(summary), words.spending(summary), strict=True)
        lines = [
            (f"{name} (cost {cost_in_words(cost)})" if cost else name, score, interval)
            for (name, score, interval), cost in priced
        ]
    ax = canvas.axes(ax, 0.7 + 0.5 * len(lines), None)
    for place, (name, score, interval) in enumerate(lines):
        colour = GREY if place else MAIN
        ax.axhline(place, color=FAINT, lw=7, zorder=0)
        ax.hlines(place, *np.array(interval, dtype=float), color=colour, alpha=0.45, lw=7)
        ax.plot(
            np.array(score, dtype=float), place, "o", color=colour, ms=9, mec="white", clip_on=False
        )
        style = {"xycoords": ax.get_yaxis_transform(), "fontsize": 10}
        style["weight"] = "normal" if place else "bold"
        canvas.note(ax, name, 0, place, (0, 12), **style)
        canvas.note(ax, subset_words.writer(summary)(score), 1, place, (0, 12), ha="right", **style)
    floor = audit_words.chance(summary)
    ends, best = (min(floor, ax.dataLim.x0), max(1, ax.dataLim.x1)), ", and the best is 1"
    if summary.get("is_loss"):
        ends, best = (0, max(floor, ax.dataLim.x1)), ", and the best is 0"
    elif summary["metric"] not in MEASURES:
        best = ""
    ax.set(xlim=ends, ylim=(len(lines) - 0.6, -0.7), yticks=[])
    ax.set_xlabel(
        f"{audit_words.metric_heading(summary)} "
        f"(a guess scores {subset_words.guess(summary)}{best})"
    )
    return ax


def leak(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw an audit's leak, with its 95% interval."""
    canvas.require(summary, "leak_interval", _NEEDS_AUDIT)
    ax, colour = canvas.axes(ax, 1.25, "x"), _VERDICT_COLOURS[summary["verdict"]]
    low, high = np.array(summary["leak_interval"], dtype=float)
    ax.axvline(0, color=INK, lw=1)
    ax.hlines(0, low, high, color=colour, alpha=0.35, lw=9)
    ax.plot(summary["leak"], 0, "o", color=colour, ms=8)
    canvas.note(ax, audit_words.figure(summary["leak"]), summary["leak"], 0, (5, 13), color=colour)
    right = np.nanmax([1.25 * high, _LEAST_NATS])
    ax.set(xlim=(np.nanmin([low, 0]) - 0.05 * right, right), ylim=(-0.7, 1.1), yticks=[])
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.set_xlabel("Leak in nats (0 is none)")
    return ax


def calibration(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw how often the positive class occurred against its predicted chance, tenth by tenth."""
    made = canvas.require(summary, "decisions", f"It is for classes. {_NEEDS_AUDIT}")
    risks, rates, _ = np.array(made["calibration"]).T
    ax, name = canvas.axes(ax, 2.9), canvas.label(made["positive"], 14)
    ax.plot([0, 1], [0, 1], color=GREY, lw=1, ls="--", label="Perfect")
    ax.plot(risks, rates, "o-", color=MAIN, lw=2, ms=5, clip_on=False, label="Held-out rows")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_xlabel(f"Predicted chance of {name}", parse_math=False)
    ax.set_ylabel("How often it was so")
    canvas.as_percent(ax.xaxis)
    canvas.as_percent(ax.yaxis)
    canvas.legend(ax)
    return ax
