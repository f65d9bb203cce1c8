"""The sentences about a selection for a target, which the terminal and the report share."""

from suffice.auditing.words import chance, figure, metric, subject
from suffice.reporting.summary import Summary
from suffice.support.errors import counted, listing

Line = tuple[str, float | None, list[float | None] | None]


def finding(summary: Summary) -> str:
    """State the score beside that of all features."""
    score, k = f"{metric(summary)} {figure(summary['score'])}", summary["k"]
    if summary["verdict"] == "nothing_predicts":
        text = f"Nothing in these columns is shown to predict {subject(summary)}"
        if not summary["held_out"]:
            return f"{text}."
        return (
            f"{text}: on held-out rows the chosen {'one has' if k == 1 else 'ones have'} {score} "
            f"and all have {figure(summary['full_score'])}, where a guess has {chance(summary):g}."
        )
    claim = f"{counted(k, 'feature')} predict{'s' * (k == 1)} {subject(summary)}"
    if not summary["held_out"]:
        return f"{claim} with {score} on the rows that guided the choice, which flatters it."
    if summary["repeated"]:
        claim += f": the method that chose {'it' if k == 1 else 'them'} scores {score}"
    else:
        claim += f" with {score}"
    return f"{claim} on held-out rows, against {figure(summary['full_score'])} for all features."


def amount(value: float) -> str:
    """Write an error in the target's units, with at least three digits."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def mean_error(summary: Summary) -> str | None:
    """State a regression's error in the target's units."""
    if summary["mean_error"] is None:
        return None
    chosen, everything = summary["mean_error"], summary["compared"]["all"]["mean_error"]
    return (
        f"Predictions are off by {amount(chosen)} on average, and by {amount(everything)} with all "
        "features."
    )


def top_gain(summary: Summary) -> str:
    """Name the rival that boosting ranks highest. For the same cost, it may have fewer features."""
    if summary["cost"] is not None:
        return "Boosting's top features"
    return f"Boosting's top {summary['k']:,}"


def size_rule(k: int | None, max_cost: float | None) -> str | None:
    """Say how the size was reached, unless it was given."""
    if k is not None:
        return None
    if max_cost is not None:
        return f"the fewest features found that do as well as a cost of {max_cost:g} allows"
    return "the fewest features found that do about as well as all in cross-validation"


def comparisons(summary: Summary) -> list[Line]:
    """List the name, score and interval of the chosen features and of each rival."""
    names = {
        "all": "All features",
        "top_gain": top_gain(summary),
        "random": f"{summary['random_subsets']} random subsets",
    }
    rivals = [
        (names[key], rival["score"], rival["interval"])
        for key, rival in summary["compared"].items()
    ]
    return [("The chosen features", summary["score"], summary["score_interval"]), *rivals]


def relation(rival: Summary) -> str:
    """Compare the chosen features with a rival, by the interval of their lead."""
    low, high = (end or 0.0 for end in rival["lead_interval"])
    return "better than" if low > 0 else "worse than" if high < 0 else "about as well as"


def rivals(summary: Summary) -> str | None:
    """Say whether the chosen features lose to all, and whether they beat boosting's ranking."""
    if not summary["held_out"] or summary["verdict"] == "nothing_predicts":
        return None
    everything, top = summary["compared"]["all"], summary["compared"]["top_gain"]
    low, high = map(figure, everything["lead_interval"])
    return (
        f"The chosen features do {relation(everything)} all features (the difference in "
        f"{metric(summary)} is {low} to {high}), and {relation(top)} those that boosting ranks "
        "highest."
    )


def cautions(summary: Summary) -> list[str]:
    """List what a reader should know before relying on the choice."""
    if summary["verdict"] == "nothing_predicts":
        return ["The choice is arbitrary. More rows, or other columns, may show an effect."]
    if not summary["held_out"]:
        return []
    noted, random = [], summary["compared"]["random"]
    if (summary["score_interval"][0] or 0) <= chance(summary):
        noted.append("The chosen features do no better than chance, though all together do.")
    elif random["interval"][0] < random["interval"][1] and summary["score"] <= random["score"]:
        noted.append("The chosen features do no better than as many random ones.")
    shaky = [f["name"] for f in summary["features"] if not f["forced"] and f["frequency"] < 0.5]
    if shaky:
        noted.append(f"Other rows would often give other features in place of {listing(shaky)}.")
    return noted


def runners_up(summary: Summary) -> str | None:
    """Name the features that resamples often chose, and the selector did not."""
    names = [f"{name} ({share:.0%})" for name, share in summary["runners_up"].items()]
    return f"Half-samples also chose {', '.join(names)}." if names else None


def choice(summary: Summary) -> str:
    """Say which rows each figure rests on."""
    substitutes = "Substitutes are from the rows that guided the choice."
    if not summary["held_out"]:
        return f"{substitutes} For held-out figures, give suffice.report(selector, X, y)."
    text, so_far = "The listed features were chosen without them.", ""
    if repeats := summary["repeated"]:
        listed = {feature["name"] for feature in summary["features"]}
        text = "The whole choice was repeated without the rows scored, and gave "
        if any(names != [f["name"] for f in summary["features"]] for names in repeats):
            so_far = (
                " “So far” is for the listed features, refitted without those rows. It is left out "
                "where having chosen with them would clearly flatter it."
            )
        if all(set(names) == listed for names in repeats):
            text += "the listed features again."
        else:
            shared = _count_range([len(listed.intersection(names)) for names in repeats])
            text += (
                f"{_count_range(list(map(len, repeats)))} features, {shared} of them listed here."
            )
    weighted = " Rows count by their weights." if summary["weighted"] else ""
    return (
        f"{text}{so_far} Intervals are 95%, but that of the random subsets is their range. "
        f"“Chosen” counts {summary['resamples']} quicker searches, each on half of the rows. "
        f"{substitutes}{weighted}"
    )


def _count_range(counts: list[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
