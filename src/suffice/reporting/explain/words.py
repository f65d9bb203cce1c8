"""The sentences of an explanation's or an audit's summary, shared by the terminal and the page."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from suffice.auditing.words import (
    chooses_nothing,
    figure,
    leaves,
    mean_shown,
    score,
    subject,
    units,
)
from suffice.data.features import cost_in_words
from suffice.labelled.scores import measure_of
from suffice.reporting.document import sentences
from suffice.reporting.summary import Summary, interval_text, percent
from suffice.support.errors import listing

VERDICTS = {"leak": "Leak", "none_detected": "No leak detected", "inconclusive": "Inconclusive"}
_ENDINGS = {
    "leak": ", but their choice leaks the answer",
    "none_detected": ", and no leak was detected",
    "inconclusive": ", and these rows cannot settle whether their choice leaks",
}
GUARANTEED = "the mean cost of the calibration rows"
STOPS = {
    "sure": "It stopped because it was sure of the decision.",
    "max_features": "It stopped at the most features allowed.",
    "max_cost": "It stopped at the most that one row may cost.",
    "referred": "It was still unsure with every feature shown, which leaves it to the model.",
    "exhausted": "It stopped because no feature was left.",
    "extended": "Words were added until the model agreed, which reads the whole text.",
}


def estimate(value: Any) -> str:
    """Write a class as it is, and a regression's number to about four digits."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def span(interval: list[float | None] | None) -> str:
    """Write an interval of scores."""
    return interval_text(interval, figure)


def cost(value: float | None) -> str:
    """Write a cost, or nothing if there is none."""
    return "" if value is None else cost_in_words(value)


def cost_span(interval: list[float | None] | None) -> str:
    """Write an interval of costs, which are never below zero."""
    ends = [max(end, 0) for end in interval or () if end is not None]
    return interval_text(ends, cost_in_words)


def task(summary: Summary) -> str:
    """State the task, and the class that chances refer to."""
    of = "a model's outputs" if summary["about"] == "model" else repr(summary["target"])
    if summary["task"] in ("survival", "several"):
        names = listing(summary["target_columns"])
        if summary["task"] == "several":
            return f"The targets are {names}, which count equally."
        return f"The target is a time to an event, from {names}."
    text = f"{summary['task'].capitalize()} of {of}"
    if summary["positive"] is not None:
        text += f"; the positive class is {str(summary['positive'])!r}"
    return f"{text}."


def overall_agreement(summary: Summary) -> float:
    """Return the share of all rows that are decided as the model decides them."""
    lines = summary["agreement"]
    return sum(line["agreement"] * line["rows"] for line in lines) / summary["explained_rows"]


def finding(summary: Summary) -> str:
    """State the score beside that of all features."""
    if "mean_features" not in summary:
        return f"A flow chart of {leaves(summary['chart']['leaves'])} predicts {subject(summary)}."
    ending = summary["kind"] == "audit" or summary["verdict"] == "leak"
    if summary["score"] is None and summary.get("agreement"):
        share = percent(overall_agreement(summary), 0)
        return f"{mean_shown(summary)} give the model's own decision for {share} of these rows."
    if summary["score"] is None:
        return f"{mean_shown(summary)} were chosen to predict {subject(summary)}."
    return f"{score(summary)}{_ENDINGS.get(summary['verdict'], '') if ending else ''}."


def of_method(summary: Summary) -> bool:
    """Whether the held-out figures are those of refits, and not of the model that is kept."""
    return bool(summary.get("of_method") or summary.get("repeated"))


def comparisons(summary: Summary) -> list[tuple[str, float | None, list[float | None] | None]]:
    """List the name, score and interval of the masks and of each baseline."""
    return [
        (name, summary[key], summary[f"{key.split('_')[0]}_interval"])
        for key, name in _compared(summary).items()
    ]


def spending(summary: Summary) -> list[float | None]:
    """List the mean cost of each line of ``comparisons``."""
    own = dict.fromkeys(
        ["score", "prediction_score"], "folds_cost" if of_method(summary) else "mean_cost"
    )
    return [summary[own.get(key, key.replace("score", "cost"))] for key in _compared(summary)]


def _compared(summary: Summary) -> dict[str, str]:
    """Name the masks and each baseline, by the key of its score."""
    count, plural = len(summary["fixed_features"]), units(summary)
    names = {
        "score": f"The chosen {plural}",
        "full_score": f"All {plural}",
        "fixed_score": f"The best fixed {count}" if count else "None at all",
    }
    if summary["flowchart_score"] is not None:
        names["flowchart_score"] = f"A flow chart of {leaves(summary['flowchart_leaves'])}"
    names["random_score"] = (
        f"As many random {plural}"
        if summary["random_cost"] is None
        else f"Random {plural}, at that cost"
    )
    if summary["prediction_score"] is not None:
        names = {"prediction_score": "The explainer's predictions"} | names
    return names


def rivals(summary: Summary) -> str:
    """Say how the masks compare with the fixed subset and the flow chart."""
    return sentences(summary["fixed_finding"], summary["flowchart_finding"])


def simpler(summary: Summary) -> list[tuple[str, str]]:
    """Recommend each simpler rival that does as well, with its command, or else its class."""
    ways = {
        "fixed": ("The fixed subset", "suffice.SupervisedSelector"),
        "flowchart": ("The flow chart", "suffice.Flowchart"),
    }
    return [
        (
            f"{name} is simpler and does as well, within the margin of error. To get one, use:",
            summary.get("commands", {}).get(rival, estimator),
        )
        for rival, (name, estimator) in ways.items()
        if summary["kind"] == "explain" and rival in summary["as_good"]
    ]


def scored_by(summary: Summary) -> str:
    """Say whose predictions the scores are about."""
    others = {"prediction_score": "the explainer's", "flowchart_score": "the flow chart's"}
    own = " and ".join(name for key, name in others.items() if summary[key] is not None)
    whose = f"Apart from {own} own, scores" if own else "Scores"
    return (
        f"{whose} are those of an independent evaluator, and intervals are 95%.{weights(summary)}"
    )


def weights(summary: Summary) -> str:
    """Say, after a space, whether rows count unequally."""
    if summary["weighted"] and summary.get("horizon") is not None:
        return " Rows are weighted to stand for those that were censored before the horizon."
    return " Rows count by their weights." * summary["weighted"]


def decisions(summary: Summary) -> str | None:
    """State how good the decisions and the chances are."""
    made = summary["decisions"]
    if made is None:
        return None
    at = "" if made["threshold"] is None else f" at a threshold of {made['threshold']:g}"
    if summary.get("asked_sensitivity") and summary.get("folds", 1) > 1:
        at = f", at each fold's own threshold (this model's is {made['threshold']:g}),"
    right = "agree with the model" if summary["about"] == "model" else "are right"
    whose = "the method's" if of_method(summary) else "the"
    text = f"{percent(made['accuracy'])} of {whose} decisions{at} {right}."
    if summary["positive"] is None:
        return text + _rare_class(made)
    return (
        f"{text} For {str(made['positive'])!r}, {'its ' * of_method(summary)}sensitivity is "
        f"{percent(made['sensitivity'])} and specificity "
        f"{percent(made['specificity'])}; its chances are off by a mean of "
        f"{100 * made['calibration_error']:.1f} points (calibration error).{_rare_class(made)}"
    )


def fits(summary: Summary) -> str | None:
    """Say how often the fits of a cross-validation agree."""
    found = summary["fits"]
    if found is None:
        return None
    text, claims = f"Cross-validation made {found['count']} fits", []
    if found["first_features"] is not None and not chooses_nothing(summary):
        starts = Counter(name or "nothing" for name in found["first_features"]).most_common()
        text += ", whose usual first choice is " + ", ".join(f"{name} in {n}" for name, n in starts)
        claims.append(f"make the same first choice for {percent(found['same_first'], 0)} of rows")
    if found["same_decision"] is None:
        claims.append(
            f"give estimates that differ by {estimate(found['mean_difference'])} on average"
        )
    else:
        claims.append(f"reach the same decision for {percent(found['same_decision'], 0)} of rows")
    return (
        f"{text}. Two fits {', and '.join(claims)}. They share most of their training rows, so "
        "fits on other samples would differ more."
    )


def _rare_class(made: Summary) -> str:
    """Give the rarest class's own figure, where accuracy and the positive class would hide it."""
    if made["rare_share"] is None:
        return ""
    name, share = str(made["rare"]), made["rare_share"]
    return (
        f" The class {name!r} is rare, with {percent(share)} of the rows, and "
        f"{percent(made['recall'][name])} of its {made['rows'][name]:,} are found. Its average "
        f"precision is {figure(made['average_precision'])}, against {figure(share)} for a guess."
    )


def budget(summary: Summary) -> str:
    """State the budget, and how it was reached."""
    if summary["budget"] is None and summary["chart"]:
        return f"There is no budget: a row costs {summary['chart']['cost']:.3g} on average."
    if summary["budget"] is None:
        return (
            f"There is no budget: each {summary['unit']} has to earn {summary['penalty']:g} nats."
        )
    if summary["budget_rule"] == GUARANTEED:
        return (
            "There is no budget. A row stops as soon as its decision is settled, so the score can "
            "be lower than under a budget of the same mean cost."
        )
    return f"The budget is {estimate(float(summary['budget']))}, {summary['budget_rule']}."


def search_covers(summary: Summary, listed: int) -> str:
    """Say which rows a page lists, and so which its search cannot find."""
    source = summary["rows_source"]
    count = summary["scored_rows"] if source == "held-out" else summary["rows"]
    rows = f"{count:,} {source} rows"
    which = f"all {rows}" if listed >= count else f"a sample of {listed:,} of the {rows}"
    text = f"The search covers {which}, and only the values that were shown."
    if listed < summary["rows"]:
        text += " To explain every row, use -o, or suffice apply."
    return text


def source_of_actual(row: Summary, summary: Summary) -> str:
    """Introduce a row's y, which holds a model's outputs unless the model is there to give them."""
    is_output = summary["about"] == "model" and row["model_decision"] is None
    return "the model says" if is_output else "actually"


def shown_words(row: Summary) -> list[tuple[str, Summary | None]]:
    """Pair each word of an example's sentence with its reveal, if it has one."""
    reveals = {reveal["feature"]: reveal for reveal in row["reveals"]}
    return [(word, reveals.get(f"word {place}")) for place, word in enumerate(row["words"], 1)]


def patch_boxes(row: Summary, image: Summary) -> list[tuple[int, int, int, int]]:
    """List the left, top, width and height of an example's patches, in the order shown."""
    (height, width, _), size = image["shape"], image["patch_size"]
    corners = (image["corners"][reveal["feature"]] for reveal in row["reveals"])
    return [(x, y, min(size, width - x), min(size, height - y)) for y, x in corners]


def walk(nodes: list[Summary], depth: int = 0) -> Iterator[tuple[int, Summary]]:
    """Yield each node of a tree of paths with its depth, parents first."""
    for node in nodes:
        yield depth, node
        yield from walk(node["children"], depth + 1)


def describe_target(target: Any, about: str, positive: Any = None) -> Summary:
    """Give the keys that describe a ``Target``. ``about`` is "labels" or "model".

    ``positive`` is the estimator's argument.
    """
    return {
        "task": target.task,
        "target": target.column.name,
        "positive": target.class_of_interest(positive),
        "metric": measure_of(target).key,
        "about": about,
        "target_columns": target.names,
        "horizon": getattr(target, "horizon", None),
    }
