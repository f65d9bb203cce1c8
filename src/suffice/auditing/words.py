"""An audit's figures in sentences, for Python, the terminal and the page alike."""

import math
from collections.abc import Mapping
from typing import Any

from suffice.data.features import cost_in_words
from suffice.labelled.scores import MEASURES
from suffice.labelled.spaces.image import USUAL_ENCODER
from suffice.support.errors import counted

Figures = Mapping[str, Any]
"""The fields of an ``AuditResult``, or a summary that has the same keys."""

_MOST_NAMED, _SMALLEST_PHOTOGRAPH = 12, 32
# As a share of the way from a guess to a perfect score.
_LITTLE_LEARNED = 0.5


def figure(value: float | None) -> str:
    """Write a score or a leak."""
    return "n/a" if value is None or math.isnan(value) else f"{round(value, 3) + 0.0:.3f}"


def units(figures: Figures) -> str:
    """Name the features in the plural."""
    return "patches" if figures["unit"] == "patch" else f"{figures['unit']}s"


def metric(figures: Figures) -> str:
    """Name the measure."""
    return figures.get("metric_name") or MEASURES[figures["metric"]].name


def metric_heading(figures: Figures) -> str:
    """Name the measure at the start of a heading."""
    name = metric(figures)
    return name[0].upper() + name[1:]


def usual_metric(figures: Figures) -> str:
    """Name the measure that a target has unless the user gives another."""
    return figures.get("usual_metric") or MEASURES[figures["metric"]].name


def chance(figures: Figures) -> float:
    """Return the score of a guess."""
    usual = MEASURES[figures["metric"]].chance if figures["metric"] in MEASURES else None
    return figures["chance"] if usual is None else usual


def subject(figures: Figures) -> str:
    """Name what is predicted."""
    if figures["about"] == "model":
        return "the model's outputs"
    if figures["target"] in figures.get("wording", ()):
        return figures["wording"][figures["target"]]
    if figures["task"] == "survival":
        return "the risk of the event"
    if figures["target"] in ("class", "label", "target"):
        return f"the {figures['target']}"
    nameless = figures["target"] == "y" or figures["target"].startswith("column_")
    return "the target" if nameless else figures["target"]


def mean_shown(figures: Figures) -> str:
    """Write "4.0 features a row", and what they cost if there are costs."""
    row = {"word": "a sentence", "feature": "a row"}.get(figures["unit"], "an image")
    shown, spent = (
        f"{figures['mean_features']:.1f} {units(figures)} {row}",
        figures.get("mean_cost"),
    )
    return shown if spent is None else f"{shown}, at a mean cost of {cost_in_words(spent)},"


def score(figures: Figures) -> str:
    """State the score that the user gets, and how it stands to all features, with no full stop."""
    if figures.get("kept") is not None:
        return (
            f"Shown only {mean_shown(figures).removesuffix(',')}, the model keeps its decision for "
            f"{figures['kept']:.1%} of sentences, against {figures['random_kept']:.1%} on as many "
            "random words"
        )
    own = figures["prediction_score"]
    value = f"{metric(figures)} {figure(figures['score'] if own is None else own)}"
    link = ": the method, cross-validated, scores" if figures.get("of_method") else " with"
    relation = f"against {figure(figures['full_score'])} for"
    if lead := figures.get("full_advantage_interval"):
        relation = how_well(lead)
    return (
        f"{mean_shown(figures)} predict {subject(figures)}{link} {value}, {relation} all "
        f"{units(figures)}{_which_cost(figures.get('full_cost'))}"
    )


def _which_cost(cost: float | None) -> str:
    return "" if cost is None else f", which cost {cost_in_words(cost)}"


def how_well(advantage: Any) -> str:
    """Compare predictions with a rival's, by the interval of the lead over it."""
    return _relation(advantage).replace("no better than", "about as well as")


def _relation(advantage: Any) -> str:
    low, high = (end or 0.0 for end in advantage)
    return "better than" if low > 0 else "worse than" if high < 0 else "no better than"


def chooses_nothing(figures: Figures) -> bool:
    """Whether every row shows the same features as the fixed subset, as at a budget of 0."""
    shown = {name: share for name, share in figures["usage"].items() if share > 0}
    everywhere = all(math.isclose(share, 1) for share in shown.values())
    return everywhere and set(shown) == set(figures["fixed_features"])


def against_fixed(figures: Figures) -> str:
    """Say whether choosing row by row is worth it."""
    names = [figures.get("wording", {}).get(name, name) for name in figures["fixed_features"]]
    same = f"the same {len(names):,} {figures['unit'] if len(names) == 1 else units(figures)}"
    named = ", ".join(names[:_MOST_NAMED])
    named += f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    if figures["unit"] == "word":
        same = f"the same {counted(len(names), 'word position')}"
    elif figures["fixed_varies"]:
        same += ", chosen afresh in each fold"
        named = f"in the first, {named}"
    if figures["unit"] == "feature" and names:
        same += f" ({named})"
    if chooses_nothing(figures):
        return f"Every row shows {same}."
    relation = _relation(figures["advantage_interval"])
    return f"Choosing row by row is {relation} showing every row {same}."


def against_flowchart(figures: Figures) -> str | None:
    """Say whether a small tree would do."""
    if figures["flowchart_score"] is None:
        return None
    relation = _relation(figures["flowchart_advantage_interval"])
    subject = "That is" if chooses_nothing(figures) else "It is"
    return f"{subject} {relation} a flow chart of {leaves(figures['flowchart_leaves'])}."


def leaves(count: int) -> str:
    """Write "1 leaf" or "12 leaves"."""
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"


def as_good(figures: Figures) -> list[str]:
    """List the simpler rivals, "fixed" and "flowchart", that the masks did not clearly beat.

    A rival that is no better than a guess is nothing to recommend, and none is simpler than a
    flow chart.
    """
    if figures["unit"] != "feature" or figures["node_figures"] is not None:
        return []
    advantages = {"fixed": "advantage_interval", "flowchart": "flowchart_advantage_interval"}
    return [
        rival
        for rival, key in advantages.items()
        if figures[key] is not None
        and _relation(figures[key]) != "better than"
        and (figures[f"{rival}_interval"][0] or 0) > chance(figures)
    ]


def remedy(figures: Figures) -> str | None:
    """Say so if images lack an encoder, and the built-in network makes little of them."""
    image, full, floor = figures.get("image"), figures["full_score"], chance(figures)
    if not image or image["encoder"] or min(image["shape"][:2]) < _SMALLEST_PHOTOGRAPH:
        return None
    if full is None or not full - floor < _LITTLE_LEARNED * (1 - floor):
        return None
    return (
        f"The built-in network learns little from these images: all {units(figures)} give "
        f"{metric(figures)} {figure(full)}. Photographs need a pretrained encoder, such as "
        f"{USUAL_ENCODER} (encoder=)."
    )


def cautions(figures: Figures) -> list[str]:
    """List what a reader should know before relying on the scores."""
    low, floor = figures["full_interval"][0], chance(figures)
    if low is None or not low > floor:
        return [f"Even all {units(figures)} do no better than chance: there is little to explain."]
    gets = "score" if figures["prediction_score"] is None else "prediction"
    if (figures[f"{gets}_interval"][0] or floor) <= floor:
        return [f"The chosen {units(figures)} do no better than chance."]
    own, random = figures["prediction_score"] or figures["score"], figures["random_score"]
    # Where only included features are shown, the random masks are the very same.
    same = figures["score"] == random and chooses_nothing(figures)
    if None not in (own, random) and own <= random and not same:
        rival = (
            "as many random ones" if figures["random_cost"] is None else "random ones of that cost"
        )
        return [f"The chosen {units(figures)} do no better than {rival}."]
    return []


def cannot_leak(figures: Figures) -> bool:
    """Whether the method reads only shown values, and changing the hidden ones bore that out."""
    return bool(figures["cannot_leak"]) and figures["moved_masks"] == 0


def leak(figures: Figures) -> str:
    """Say what the leak means."""
    low, high = figures["leak_interval"]
    size = f"{figure(figures['leak'])} nats, 95% interval {figure(low)} to {figure(high)}"
    target = "the labels" if figures["about"] == "labels" else "the model's outputs"
    if cannot_leak(figures):
        return "This method cannot leak: each choice reads only the values already shown."
    if figures["moved_masks"] == 0:
        return (
            "No leak detected: changing the hidden values never changed a mask, so the choice of "
            "features follows from the shown values."
        )
    if figures["verdict"] == "none_detected" and round(low, 3) > 0:
        return (
            f"No leak detected: what the choice of features adds about {target} is too "
            f"small to tell from the meter's own error ({size})."
        )
    if figures["verdict"] == "none_detected":
        return (
            f"No leak detected: the choice of features adds nothing measurable about "
            f"{target} to their values ({size})."
        )
    if figures["verdict"] == "leak":
        text = (
            f"Leak: the choice of features gives away {target}, beyond what their "
            f"values say ({size}). A reader of the values alone misses part of the grounds."
        )
    else:
        text = (
            f"Inconclusive: {figures['scored_rows']:,} held-out rows are too few to tell whether "
            f"the choice of features gives away {target} ({size})."
        )
    if moved := figures["moved_masks"]:
        share = "under 1%" if moved < 0.01 else f"{moved:.0%}"
        text += f" Changing the hidden values changed {share} of the masks."
    return text
