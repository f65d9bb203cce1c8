"""Charts of a selection for a target."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suffice.auditing.words import metric
from suffice.reporting.charts import canvas
from suffice.reporting.charts.canvas import GREY, INK, MAIN, WARM, column, ends
from suffice.reporting.summary import Summary
from suffice.reporting.supervised.words import top_gain
from suffice.support.errors import InputError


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
    ax.plot(sizes[-1:], scores[-1:], "o", color=WARM, ms=9, mec="white")
    if rivals:
        everything, top, random = column(list(rivals.values()), "score")
        ax.axhline(everything, color=INK, lw=1, ls="--", label="All features")
        ax.plot(k, top, "s", color=GREY, zorder=1.9, label=top_gain(summary))
        ax.plot(k, random, "v", color=GREY, zorder=1.9, label="Random")
    rows = "held out" if summary["held_out"] else "training rows"
    ax.set(xlabel="Number of features", ylabel=f"{metric(summary)} ({rows})")
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    canvas.legend(ax, 2)
    return ax
