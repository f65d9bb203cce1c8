"""The sentences of a selection's summary, which the terminal and the report share."""

import math
from typing import TYPE_CHECKING

from suffice.reporting.summary import Summary, percent
from suffice.support.errors import counted, listing

if TYPE_CHECKING:
    from suffice.selection.column_selector import ColumnSelector
    from suffice.selection.evaluation.result import PanelEvaluation

REBUILT_VALUES = (
    "Rebuilt values have less spread than real ones, and their correlations are distorted, mostly "
    "upward. Do not analyse them as if they had been measured."
)
LINEAR_AUTOENCODER = (
    "With a linear decoder, the autoencoder starts at the default search's columns and by default "
    "keeps them. It is worth running with --decoder mlp, for columns that are related by curves."
)
_RARE, _LOW_COVERAGE, _NEARLY_COMPLETE = 0.01, 0.5, 0.9


def unit(summary: Summary) -> str:
    """Name what the panel is made of, in the singular."""
    if summary.get("images"):
        return "pixel"
    if summary["k"] != len(summary["selected"]):
        return "feature"
    return "gene" if summary.get("matrix") else "column"


def subject(summary: Summary) -> str:
    """Name what is rebuilt."""
    if not summary["targets"]:
        noun = "gene" if summary.get("matrix") else "column"
        return f"all {counted(summary['usable'], noun)}".replace("all 1 ", "the one ")
    if len(summary["targets"]) == 1:
        return repr(summary["targets"][0]["name"])
    kinds = {"columns": "named columns", "scores": "scores", "outside": "outside quantities"}
    return f"the {len(summary['targets']):,} {kinds[summary['rebuilds']]}"


def finding(summary: Summary) -> str:
    """State the result, and how it compares with random panels."""
    noun, k = unit(summary), summary["k"]
    verb = "rebuilds" if k == 1 else "rebuild"
    share = percent(summary["explained"], 0)
    method = " chosen by this method" if summary["of_method"] and summary["verdict"] else ""
    claim = f"{counted(k, noun)}{method} {verb} {share} of the variance of {subject(summary)}"
    if summary["nothing_to_rebuild"]:
        return (
            f"Nothing is left to rebuild: the panel itself holds every {noun} that is asked for "
            "and that varies, so it has no score. Choose fewer."
        )
    if not summary["held_out"]:
        return f"{claim} on the training rows, which flatters the panel."
    if summary["explained"] is None:
        return "Nothing varies in the held-out rows, so there is no variance to rebuild."
    random = percent(summary["random_explained"], 0)
    if summary["only_drifts"]:
        return (
            f"{claim} on held-out rows, but only through drift: their last readings, held still, "
            "do as well."
        )
    if summary["verdict"] == "better_than_random":
        return f"{claim} on held-out rows, against {random} for random {noun}s."
    if summary["verdict"] == "no_better_than_random":
        return f"{claim} on held-out rows. That is no better than random {noun}s ({random})."
    return f"{claim} on held-out rows. Nothing was left to choose."


def size_rule(panel: "ColumnSelector", suggested: bool) -> str | None:
    """Say how the size was reached, unless it was given."""
    share, budget = panel.explained, panel.max_cost
    if share is not None:
        return f"the smallest panel found that rebuilds {percent(share)} of the training rows"
    if panel.k is None and budget is not None:
        return f"the best panel found that costs at most {budget:g}"
    if panel.k is None and panel.min_alpha is not None:
        return f"the shortest form found for an alpha of {panel.min_alpha:g} in every scale"
    if suggested or panel.k is None:
        curve = "held-out" if suggested else "estimated"
        return f"the knee of the {curve} curve, where further gains fall below the average gain"
    return None


def choice(search: "ColumnSelector", evaluation: "PanelEvaluation") -> str:
    """Say which choices were made without the scored rows, and which were not."""
    if not evaluation.refitted:
        text = "The listed panel was chosen and fitted once, without the held-out rows."
    else:
        seen = "saw all rows" if evaluation.direct is None else "may have seen them"
        text = (
            "The columns were chosen again without the rows scored, and may differ from the listed "
            f"panel, whose choice {seen}."
        )
        if search.rebuild is None and evaluation.had_choice:
            text += " The figures for single columns are those of the listed panel."
    if search.min_coverage is not None and evaluation.refitted:
        text += " The other panels keep to the coverage of all rows, and that hindsight helps them."
    if evaluation.size_was_suggested:
        text += " The size was chosen on the rows scored, which may flatter the figures slightly."
    elif search.k is None and evaluation.refitted:
        text += " The size is that of the listed panel, and was not chosen again."
    if evaluation.direct is not None and math.isfinite(evaluation.direct):
        text += (
            f" The fitted panel itself rebuilds {percent(evaluation.direct)} of these rows, which "
            "is a fair figure only if it was fitted on none of them."
        )
    return text


def legend(summary: Summary) -> str:
    """Say what the intervals are, and which figures are not held out."""
    fitted = (
        "the stand-ins and the substitutes are from the rows that the listed panel was fitted on"
    )
    if has_cell_types(summary):
        return (
            "Intervals are 95%. “So far” is the share of the variance of the types' indicators "
            f"that the genes explain, which the search raises. It, {fitted}."
        )
    return (
        "Intervals are 95%; for random panels they hold the middle 90%. The shares so far, "
        f"{fitted}."
    )


def has_cell_types(summary: Summary) -> bool:
    """Whether the panel is judged by the recall of cell types, and not by a share of variance."""
    return bool(summary.get("genes") and summary["genes"]["types"])


def shows_coverage(summary: Summary) -> bool:
    """Whether some chosen feature has so many gaps that each one's coverage is worth listing."""
    shares = (feature.get("coverage") for feature in summary["features"])
    return any(share is not None and share < _NEARLY_COMPLETE for share in shares)


def periods(summary: Summary) -> str:
    """Give the share rebuilt in each successive period, if there were several."""
    shares = summary.get("periods") or ()
    listed = ", ".join(percent(share, 0) for share in shares)
    return f"Rebuilt in each period, earliest first: {listed}." if len(shares) > 1 else ""


def chosen_dates(names: list[str]) -> str:
    """Ask whether a chosen date is the time of the rows."""
    return (
        f"The panel holds the date {listing(names)}. If that is when each row was measured, pass "
        "it as --time, which sets it aside and validates on later rows."
    )


def never_read(names: list[str]) -> str:
    """Warn of chosen columns that the held-out rows lack."""
    return (
        f"No held-out row has a value for {listing(names)}. A column that is no longer measured "
        "rebuilds nothing: --exclude it."
    )


def cautions(summary: Summary, wanted: float | None) -> list[str]:
    """List what a reader should know before relying on the panel."""
    noted = []
    if summary["verdict"] == "no_better_than_random" and not summary["only_drifts"]:
        noted.append(
            "These rows cannot show that the choice matters: a typical random panel of this size "
            "does about as well, or better. More rows may tell them apart."
        )
    unchosen, interval = summary["explained_unchosen_interval"], summary["explained_interval"]
    if unchosen and unchosen[0] <= 0:
        noted.append("The panel is not shown to rebuild anything but itself.")
    if wanted is not None and interval and interval[1] < wanted:
        noted.append(
            f"{percent(wanted)} was asked for on the training rows, but held-out rows reach only "
            f"{percent(summary['explained'])}."
        )
    rates = [f["detection_rate"] for f in summary["features"] if not f["forced"]]
    if rare := sum(rate is not None and rate < _RARE for rate in rates):
        noted.append(
            f"Detected in under {_RARE:.0%} of the rows: {counted(rare, unit(summary))} of the "
            "panel. Such a choice may fit a few rows and no others. --min-detection rules it out."
        )
    if gappy := [
        f["name"]
        for f in summary["features"]
        if f["coverage"] is not None and f["coverage"] < _LOW_COVERAGE
    ]:
        noted.append(
            f"Often empty: {listing(gappy)}, with a value in under {_LOW_COVERAGE:.0%} of all rows "
            "or of the latest. --min-coverage rules such columns out."
        )
    if summary["useful"] is not None and summary["useful"] < summary["k"]:
        noted.append(f"Only {summary['useful']:,} of the {summary['k']:,} add anything.")
    return noted
