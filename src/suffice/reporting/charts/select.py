"""Charts of a selection, with or without a target, and of its stability."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suffice.auditing.words import metric_heading
from suffice.reporting.charts import canvas
from suffice.reporting.charts.canvas import GREY, INK, MAIN, WARM, column, ends
from suffice.reporting.select.words import unit
from suffice.reporting.subset import risk_names, top_gain
from suffice.reporting.summary import Summary, percent
from suffice.support.errors import InputError

_NEEDS_ROWS = "Give suffice.report(selector, X)."
_NEEDS_STABILITY = "Give the result of suffice.stability."
_LEAST_Q = 1e-50
_STATUS_COLOURS = {
    "firm": MAIN,
    "interchangeable": "#7db8c9",
    "unsettled": WARM,
    "not chosen": GREY,
}


def variance_curve(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw the variance that a selector rebuilds against k, with random columns and PCA.

    A selector alone gives its training curve. ``report(selector, X)`` gives the held-out one.
    """
    canvas.require(summary, "selected", "Give a fitted selector.")
    curve, noun, ax = summary["curve"], unit(summary), canvas.axes(ax, 3.2)
    sizes = column(curve, "k")
    ax.plot(sizes, column(curve, "explained"), color=MAIN, lw=2.2, label=f"Chosen {noun}s")
    ax.fill_between(sizes, *ends(curve, "interval"), color=MAIN, alpha=0.15, lw=0)
    if random := [point for point in curve if point["random"] is not None]:
        at = column(random, "k")
        ax.plot(at, column(random, "random"), color=GREY, label=f"Random {noun}s")
        ax.fill_between(at, *ends(random, "random_spread"), color=GREY, alpha=0.2, lw=0)
    if summary["all_explained"] is not None:
        ax.axhline(summary["all_explained"], color=INK, lw=1, ls="--", label="All")
    elif summary["pca_explained"] is not None:
        ax.plot(sizes, column(curve, "pca"), color=INK, lw=1, ls="--", label="PCA")
    if summary["explained"] is not None:
        place = summary["k"], summary["explained"]
        ax.plot(*place, "o", color=WARM, ms=8, mec="white", clip_on=False, zorder=5)
    ax.set_ylim(bottom=min(0, ax.dataLim.y0), top=min(1.02, ax.get_ylim()[1]))
    rows = "held out" if summary["held_out"] else "training rows"
    ax.set(xlabel=f"Number of {noun}s", ylabel=f"Variance rebuilt ({rows})")
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    canvas.as_percent(ax.yaxis)
    canvas.legend(ax)
    return ax


def worst_rebuilt(summary: Summary, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Draw the ``most`` columns that are rebuilt worst on held-out rows, with their intervals.

    If the selector was given ``rebuild=``, those quantities are drawn instead.
    """
    canvas.require(summary, "held_out", _NEEDS_ROWS)
    key = "targets" if summary["targets"] else "rebuilt"
    entries = canvas.require(summary, key, "Every column was chosen.")
    entries = sorted(entries, key=lambda entry: entry["explained"] or 0)[:most]
    names = [entry["name"] for entry in entries]
    if len({name.partition("=")[0] for name in names}) == 1 < len(names):
        names = [name.partition("=")[2] or name for name in names]  # The classes of one label.
    ax = canvas.named_rows(ax, names)
    places, shares = np.arange(len(entries)), column(entries, "explained")
    ax.hlines(places, *ends(entries, "interval"), color=MAIN, alpha=0.35, lw=5)
    ax.plot(shares.clip(-0.5), places, "o", color=MAIN, ms=5, clip_on=False)
    for place, entry in enumerate(entries):
        canvas.note(ax, percent(entry["explained"], 0), 1, place, (30, 0), ha="right")
    ax.set(xlim=(np.clip(ax.dataLim.x0 - 0.02, -0.5, 0), 1), xlabel="Variance rebuilt (held out)")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2.5, 5]))
    canvas.as_percent(ax.xaxis)
    return ax


def site_map(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw the chosen sites, numbered, and each other site in the colour of its held-out error."""
    remedy = "Give the result of suffice.evaluate with coordinates=."
    layout = canvas.require(canvas.require(summary, "sensors", remedy), "map", remedy)
    sites = [site for site in summary["sensors"]["sites"] if site["name"] in layout["places"]]
    points = np.array([layout["places"][site["name"]] for site in sites])
    chosen, errors = column(sites, "chosen") > 0, column(sites, "rmse")
    scored, ax = ~chosen & ~np.isnan(errors), canvas.axes(ax, 4.8, grid=None)
    if (unscored := ~chosen & ~scored).any():
        ax.plot(*points[unscored].T, "x", color=GREY, ms=5, label="No readings to score")
    if scored.any():
        x, y = points[scored].T
        dots = ax.scatter(x, y, 60, errors[scored], cmap="Oranges", vmin=0, edgecolors=GREY, lw=0.5)
        ax.figure.colorbar(dots, ax=ax, shrink=0.7, label="Error (RMSE, in the sites' units)")
    ax.plot(*points[chosen].T, "o", color=MAIN, ms=13, mec="white", label="Chosen")
    for site, (x, y) in zip(sites, points.tolist(), strict=True):
        if site["chosen"]:
            rank = str(summary["selected"].index(site["name"]) + 1)
            canvas.note(ax, rank, x, y, (0, -1), ha="center", color="white", fontsize=8)
    stretch = 1 / max(np.cos(np.radians(points[:, 1].mean())), 0.1) if layout["degrees"] else 1
    ax.set_aspect(stretch, adjustable="datalim")
    ax.set_xlabel(canvas.label(layout["axes"][0]), parse_math=False)
    ax.set_ylabel(canvas.label(layout["axes"][1]), parse_math=False)
    canvas.legend(ax)
    return ax


def selection_frequency(summary: Summary, *, most: int = 20, ax: Axes | None = None) -> Axes:
    """Draw how often the ``most`` commonest columns were chosen from half of the rows."""
    found = canvas.require(summary, "stability", _NEEDS_STABILITY)
    statuses = {entry["name"]: entry["status"] for entry in found["columns"]}
    names = list(found["frequency"])[:most]
    ax = canvas.named_rows(ax, names, 0.23 + 0.5 / len(names))
    for status, colour in _STATUS_COLOURS.items():
        places = [i for i, name in enumerate(names) if statuses.get(name, "not chosen") == status]
        if places:
            shares = [found["frequency"][names[i]] for i in places]
            ax.barh(places, shares, 0.68, color=colour, label=status.capitalize())
    ax.set(xlim=(0, 1), xlabel="Half-samples that chose it")
    canvas.as_percent(ax.xaxis)
    canvas.legend(ax, 2)
    return ax


def errors_by_rows(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw a stability result's training and test errors against the number of rows."""
    sizes = canvas.require(summary, "stability", _NEEDS_STABILITY)["sizes"]
    ax, rows = canvas.axes(ax), column(sizes, "rows")
    ax.plot(rows, column(sizes, "test_error"), "o-", color=MAIN, lw=2.2, label="New rows")
    ax.plot(rows, column(sizes, "train_error"), "o--", color=INK, lw=1, ms=3, label="Training rows")
    ax.set(xscale="log", xlabel="Rows fitted on", ylabel="Variance not rebuilt")
    ax.set_xticks(rows, [f"{count:,.0f}" for count in rows])
    ax.minorticks_off()
    ax.set_ylim(bottom=0)
    canvas.as_percent(ax.yaxis)
    canvas.legend(ax)
    return ax


def score_curve(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw a supervised selector's score against the number of features, with its rivals."""
    if summary["kind"] != "select_target":
        raise InputError(
            "This result has nothing for this chart to draw. Give a SupervisedSelector."
        )
    curve, rivals, k, ax = summary["curve"], summary["compared"], summary["k"], canvas.axes(ax, 3.2)
    sizes, scores = column(curve, "k"), column(curve, "score")
    ax.plot(sizes, scores, "o-", color=MAIN, lw=2.2, ms=3.5, label="Chosen features")
    ax.fill_between(sizes, *ends(curve, "interval"), color=MAIN, alpha=0.15, lw=0)
    ax.plot(sizes[sizes == k], scores[sizes == k], "o", color=WARM, ms=9, mec="white")
    if rivals:
        everything, top, line, random = column(list(rivals.values()), "score")
        kind = "Cox" if summary["task"] == "survival" else "linear"
        ax.axhline(everything, color=INK, lw=1, ls="--", label="All features")
        ax.plot(k, top, "s", color=GREY, zorder=1.9, label=top_gain(summary))
        ax.plot(k, line, "D", color=GREY, ms=5, zorder=1.9, label=f"Lasso, {kind}")
        ax.plot(k, random, "v", color=GREY, zorder=1.9, label="Random")
    rows = "held out" if summary["held_out"] else "training rows"
    ax.set(xlabel="Number of features", ylabel=f"{metric_heading(summary)} ({rows})")
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    canvas.legend(ax, 2)
    return ax


def volcano(summary: Summary, *, most: int = 8, ax: Axes | None = None) -> Axes:
    """Draw each feature's q-value against its correlation, and name the ``most`` strongest."""
    canvas.require(summary, "fdr", "Give a fitted RelevanceSelector.")
    features, ax = summary["features"], canvas.axes(ax, 4.2)
    x, y = column(features, "correlation"), -np.log10(column(features, "q_value").clip(_LEAST_Q))
    found = np.arange(len(features)) < summary["k"]
    is_trend = np.array([f["shape"] in ("rises", "falls", "categories") for f in features])
    # Thousands of points are one image, which keeps a page or a PDF small.
    style: dict[str, Any] = {"ls": "", "marker": "o", "rasterized": len(features) > 1500}
    ax.plot(x[~found], y[~found], color=GREY, ms=3, alpha=0.5, mew=0, **style)
    for side, colour in (x > 0, WARM), (x <= 0, MAIN):
        for kind, face in (is_trend, colour), (~is_trend, "none"):
            shown = found & side & kind
            ax.plot(x[shown], y[shown], mec=colour, mfc=face, ms=4.5, alpha=0.85, **style)
    level, reach = -np.log10(summary["fdr"]), max(abs(x).max(), 0.1) * 1.15
    top = 1.08 * max(y.max(), 1.5 * level)
    ax.axhline(level, color=INK, lw=1, ls="--", label=f"False discovery rate of {summary['fdr']:g}")
    ax.set(xlim=(-reach, reach), ylim=(-0.02 * top, top))
    ax.set(xlabel="Correlation with the target, by ranks", ylabel="−log₁₀ of the q-value")
    free = {True: top, False: top}  # On each side, the height below which a name has room.
    for j in range(min(most, summary["k"])):
        is_right = bool(x[j] > 0)
        height = free[is_right] = min(y[j], free[is_right] - 0.05 * top)
        ax.annotate(
            canvas.label(features[j]["name"], 16),
            (x[j], y[j]),
            (x[j] - np.sign(x[j]) * 0.12 * reach, height),
            ha="right" if is_right else "left",
            va="center",
            fontsize=8,
            parse_math=False,
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5},
        )
    canvas.legend(ax)
    return ax


def survival_curves(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw the Kaplan-Meier curves of held-out rows, in thirds by their predicted risk."""
    remedy = "Give the result of suffice.evaluate for a SupervisedSelector and (event, time)."
    groups, ax = canvas.require(summary, "risk_groups", remedy), canvas.axes(ax, 3.4)
    times, names = groups["times"], risk_names(groups)
    curves, bands = (np.array(groups[key], dtype=float) for key in ("survival", "intervals"))
    colours = (MAIN, GREY, WARM)[:: 2 if len(names) == 2 else 1]
    for name, count, curve, band, colour in zip(
        names, groups["rows"], curves, bands, colours, strict=False
    ):
        ax.step(times, curve, where="post", color=colour, lw=2, label=f"{name} risk ({count:,})")
        ax.fill_between(times, band[0], band[1], step="post", color=colour, alpha=0.15, lw=0)
    ax.set(xlim=(0, None), ylim=(0, 1.02), ylabel="Free of the event (held out)")
    ax.set_xlabel(canvas.label(summary["target"], 40), parse_math=False)
    canvas.as_percent(ax.yaxis)
    canvas.legend(ax, 2)
    return ax
