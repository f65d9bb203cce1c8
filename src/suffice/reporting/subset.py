"""A ``SupervisedSelector`` and its held-out figures: as plain data, in words and as a document."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice.auditing.words import (
    chance,
    figure,
    how_well,
    metric,
    metric_heading,
    subject,
    usual_metric,
)
from suffice.labelled.scores import R2, measure_of
from suffice.reporting import relevance
from suffice.reporting.document import (
    Block,
    Cell,
    Chart,
    Document,
    Section,
    Table,
    Text,
    Tile,
    feature_cell,
    sentences,
)
from suffice.reporting.explain import subgroups
from suffice.reporting.explain import words as explain_words
from suffice.reporting.explain.sections import decisions
from suffice.reporting.explain.subgroups import with_subgroups
from suffice.reporting.explain.words import describe_target
from suffice.reporting.summary import (
    Summary,
    interval_text,
    jsonable,
    percent,
    thousands,
    whole_percent,
)
from suffice.supervised.evaluation import SubsetAssessment
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import counted, listing

_HELD_OUT = (
    "score_interval accuracy mean_error full_score random_score decisions decisions_finding "
    "resamples subgroups chance margin by_target risk_groups"
)
_MOST_RUNNERS_UP, _MOST_RANKED = 5, 100
_PROCEDURES = {
    "univariate": "ranking each column alone",
    "lasso": "the lasso",
    "forest": "ranking by a random forest",
    "stepwise": "forward least squares",
    "elimination": "elimination by SHAP values",
    "search": "a search with boosted trees",
}
Line = tuple[str, float | None, list[float | None] | None]
_BRIEF_FEATURES, _BRIEF_TARGETS = 14, 7
# A feature with a higher q-value is not shown to be related, and so has no direction to state.
_SHOWN_Q = 0.1
_OF_SEVERAL = f"mean {R2.name}"


def of_selector(selector: SupervisedSelector) -> Summary:
    """Write out a selector with the figures of its own search, which flatter it."""
    summary: Summary = _described(selector) | dict.fromkeys(_HELD_OUT.split())
    curve = [{"k": k, "score": s, "interval": None} for k, s in enumerate(selector.curve_, 1)]
    summary |= {"curve": [point for point in curve if np.isfinite(point["score"])]}
    for point in summary["curve"]:
        summary["features"][point["k"] - 1]["so_far"] = point["score"]
    summary |= {"held_out": False, "score": selector.curve_[-1], "compared": {}, "runners_up": {}}
    if summary["task"] == "several":  # The search judges classes by their squared error too.
        summary |= {"metric": R2.key, "metric_name": _OF_SEVERAL}
    guessed = not (selector.predicts_ or selector.n_included_)
    summary["verdict"] = "nothing_predicts" if guessed else None
    return _finished(summary | {"protocol": "cross-validation on the rows that guided the choice"})


def of_assessment(found: SubsetAssessment) -> Summary:
    """Write out a selector with its held-out figures."""
    summary, chosen = _described(found.selector), found.scores["chosen"]
    shares = {str(name): share for name, share in found.frequency.items()}
    tests = {str(each.name): vars(each) for each in found.associations}
    for size, feature in enumerate(summary["features"], 1):
        feature["so_far"], test = found.so_far.get(size), tests[feature["name"]]
        feature |= {"q_value": test["q_value"], "direction": relevance.direction(test, summary)}
        if not feature["forced"]:
            feature["frequency"] = shares.pop(feature["name"], 0.0)
    runners_up = [pair for pair in shares.items() if pair[1] >= 0.3][:_MOST_RUNNERS_UP]
    summary |= jsonable(
        {
            "held_out": True,
            "chance": found.chance,
            "margin": found.margin,
            "score": chosen.score,
            "score_interval": chosen.interval,
            "accuracy": chosen.accuracy,
            "mean_error": chosen.mean_error,
            "full_score": found.scores["all"].score,
            "random_score": found.scores["random"].score,
            "compared": {name: rival for name, rival in found.scores.items() if name != "chosen"},
            "curve": [
                {"k": k, "score": p.score, "interval": p.interval} for k, p in found.curve.items()
            ],
            "decisions": found.decisions,
            "runners_up": dict(runners_up),
            "by_target": found.by_target or None,
            "risk_groups": found.risk_groups,
            "repeated": [list(map(str, names)) for names in found.repeated],
        }
        | {
            key: getattr(found, key)
            for key in ("rows", "scored_rows", "folds", "weighted", "resamples", "random_subsets")
        }
    )
    summary |= {"metric": found.measure.key, "metric_name": found.measure.name}
    summary["verdict"] = _verdict(summary, found.selector.predicts_)
    summary["meaning"] = found.measure.meaning
    if found.measure.is_loss:
        _as_loss(summary)
    summary["protocol"] = found.protocol
    summary = _finished(summary | {"decisions_finding": explain_words.decisions(summary)})
    return with_subgroups(summary, found.subgroups)


def _as_loss(summary: Summary) -> None:
    """Make negative scores the losses that they stand for. A lead stays positive if it is good."""
    summary["is_loss"] = True
    entries = *summary["compared"].values(), *summary["curve"], *summary["features"]
    for entry in summary, *entries, *(summary["by_target"] or ()):
        for key in entry.keys() & {"score", "full_score", "random_score", "chance", "so_far"}:
            entry[key] = entry[key] and -entry[key]
        for key in entry.keys() & {"score_interval", "interval"}:
            entry[key] = [end and -end for end in entry[key][::-1]]


def _described(selector: SupervisedSelector) -> Summary:
    check_is_fitted(selector)
    names = selector.schema_.names
    priced = selector.costs is not None or selector.max_cost is not None
    features = [
        {
            "name": str(name),
            "columns": [names[j] for j in selector.columns_[rank]],
            "forced": rank < selector.n_included_,
            "cost": selector.costs_[rank],
            "frequency": None,
            "so_far": None,
            "q_value": None,
            "direction": None,
            "substitutes": [
                {"name": str(other), "loss": loss}
                for other, loss in selector.substitutes_[name].items()
            ],
        }
        for rank, name in enumerate(selector.features_)
    ]
    return {
        "kind": "select_target",
        **describe_target(selector.target_, "labels", selector.positive),
        "unit": "feature",
        "columns": selector.schema_.kinds(),
        "is_loss": False,
        "k": len(features),
        "procedure": getattr(selector, "procedure_", None),
        "usual_metric": measure_of(selector.target_).name,
        "line_share": np.mean([m.line_share for m in selector.mixes_]) if selector.mixes_ else None,
        "estimator": None if selector.estimator is None else type(selector.estimator).__name__,
        "ranking": list(map(str, getattr(selector, "ranked_features_", selector.features_))),
        "size_rule": size_rule(selector.k, selector.max_cost, selector.within),
        "selected": [names[j] for j in selector.order_],
        "features": features,
        "cost": selector.costs_.sum() if priced else None,
    }


def _verdict(summary: Summary, search_found_signal: bool) -> str:
    """Say whether anything predicts, and if so whether the chosen features do as well as all."""
    everything, floor = summary["compared"]["all"], chance(summary)
    # Two scores get a try, so both need a margin to overrule a search that found no signal.
    widening = 1 if search_found_signal else 1.25
    pairs = (
        (summary["score"], summary["score_interval"]),
        (everything["score"], everything["interval"]),
    )
    if not any(
        None not in (score, low) and score - widening * (score - low) > floor
        for score, (low, _) in pairs
    ):
        return "nothing_predicts"
    return "worse_than_all" if relation(everything) == "worse than" else "as_good_as_all"


def _finished(summary: Summary) -> Summary:
    summary = jsonable(summary)
    return summary | {
        "finding": finding(summary),
        "rivals_finding": rivals(summary),
        "cautions": cautions(summary),
        "choice": choice(summary),
    }


def finding(summary: Summary) -> str:
    """State the score beside that of all features."""
    write, k = writer(summary), summary["k"]
    score, full = f"{metric(summary)} {write(summary['score'])}", write(summary["full_score"])
    if summary["verdict"] == "nothing_predicts":
        text = f"Nothing in these columns is shown to predict {subject(summary)}"
        if not summary["held_out"]:
            return f"{text}."
        return (
            f"{text}: on held-out rows the chosen {'one has' if k == 1 else 'ones have'} {score} "
            f"and all have {full}, where a guess has {guess(summary)}."
        )
    claim = f"{counted(k, 'feature')} predict{'s' * (k == 1)} {subject(summary)}"
    if not summary["held_out"]:
        return f"{claim} with {score} on the rows that guided the choice, which flatters it."
    if summary["repeated"]:
        claim += f": the method that chose {'it' if k == 1 else 'them'} scores {score}"
    else:
        claim += f" with {score}"
    return f"{claim} on held-out rows, against {full} for all features."


def amount(value: float) -> str:
    """Write an error in the target's units, with at least three digits."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def writer(summary: Summary) -> Callable[[Any], str]:
    """Return what writes a score. A loss may be of any size."""
    return lambda value: amount(value) if summary.get("is_loss") and value else figure(value)


def guess(summary: Summary) -> str:
    """Write the score of a guess."""
    return amount(chance(summary)) if summary.get("is_loss") else f"{chance(summary):.3g}"


def mean_error(summary: Summary) -> str | None:
    """State a regression's error in the target's units."""
    if summary["mean_error"] is None or summary["metric"] == "mean_absolute_error":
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


def size_rule(k: int | None, max_cost: float | None, within: float) -> str | None:
    """Say how the size was reached, unless it was given."""
    if k is not None:
        return None
    best = "all features" if max_cost is None else f"a cost of {max_cost:g}"
    return f"the fewest features found whose error is within {100 * within:g}% of that of {best}"


def comparisons(summary: Summary) -> list[Line]:
    """List the name, score and interval of the chosen features and of each rival."""
    names = {
        "all": "All features",
        "top_gain": top_gain(summary),
        "linear": f"The lasso's choice, in {_line(summary)}",
        "random": f"{summary['random_subsets']} random subsets",
    }
    rivals = [
        (names[key], rival["score"], rival["interval"])
        for key, rival in summary["compared"].items()
    ]
    return [("The chosen features", summary["score"], summary["score_interval"]), *rivals]


def relation(rival: Summary) -> str:
    """Compare the chosen features with a rival, by the interval of their lead."""
    return how_well(rival["lead_interval"])


def rivals(summary: Summary) -> str | None:
    """Say whether the chosen features lose to all, and whether they beat boosting's ranking."""
    if not summary["held_out"] or summary["verdict"] == "nothing_predicts":
        return None
    everything, top, line = (summary["compared"][key] for key in ("all", "top_gain", "linear"))
    low, high = map(writer(summary), everything["lead_interval"])
    return (
        f"The chosen features do {relation(everything)} all features (their lead in "
        f"{metric(summary)} is {low} to {high}), {relation(top)} those that boosting ranks "
        f"highest, and {relation(line)} the lasso's in {_line(summary)}."
    )


def _line(summary: Summary) -> str:
    return "a Cox model" if summary["task"] == "survival" else "a linear model"


def cautions(summary: Summary) -> list[str]:
    """List what a reader should know before relying on the choice."""
    if summary["verdict"] == "nothing_predicts":
        return ["The choice is arbitrary. More rows, or other columns, may show an effect."]
    if not summary["held_out"]:
        return []
    noted, random = [], summary["compared"]["random"]
    sign = -1 if summary["is_loss"] else 1
    if min(sign * (end or 0) for end in summary["score_interval"]) <= sign * chance(summary):
        noted.append("The chosen features do no better than chance, though all together do.")
    elif (
        random["interval"][0] < random["interval"][1]
        and sign * (summary["score"] - random["score"]) <= 0
    ):
        noted.append("The chosen features do no better than as many random ones.")
    shaky = [f["name"] for f in summary["features"] if not f["forced"] and f["frequency"] < 0.5]
    if shaky:
        noted.append(f"Other rows would often give other features in place of {listing(shaky)}.")
    return noted


def method(summary: Summary) -> str | None:
    """Say which procedure chose the features, and what predicts from them."""
    if summary["procedure"] is None:
        return None
    share = summary["line_share"]
    model = summary["estimator"] and f"Your {summary['estimator']} predicts."
    if share is not None:
        each = "On average, a target's" if summary["task"] == "several" else "The"
        model = (
            f"{each} predictor is {share:.0%} {_line(summary)} and {1 - share:.0%} boosted trees."
        )
    return sentences(
        f"The best procedure for these rows was {_PROCEDURES[summary['procedure']]}.", model
    )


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
    return (
        f"{text}{so_far} Intervals are 95%, but that of the random subsets is their range. "
        f"“Chosen” counts {summary['resamples']} repeats of the procedure, on half the rows each. "
        f"{substitutes}{explain_words.weights(summary)}"
    )


def _count_range(counts: list[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def document(summary: Summary) -> Document:
    """Show the features, the score against their number, and the rivals."""
    s, held_out = summary, summary["held_out"]
    sections = [_features(s), *([_by_target(s)] if s["by_target"] else [])]
    sections += [_risk_groups(s)] if s["risk_groups"] else []
    sections += [_curve(s), *([_rivals(s)] if held_out else []), _ranking(s)]
    sections += [decisions(s, brief=not s["subgroups"])] if s["decisions"] else []
    sections += [subgroups.section(s)] if s["subgroups"] else []
    source = f"Figures are from {s['protocol']}."
    return Document(
        s["finding"],
        sentences(
            held_out and f"Its 95% interval is {interval_text(s['score_interval'], writer(s))}.",
            source,
        ),
        s["cautions"],
        sentences(
            explain_words.task(s),
            s.get("meaning"),
            s["size_rule"] and f"These are {s['size_rule']}.",
        ),
        _tiles(s),
        sections,
        sentences(source, s["choice"]),
    )


def _tiles(s: Summary) -> list[Tile]:
    these = f"these {s['k']}" if s["k"] > 1 else "this one"
    name = f"{metric_heading(s)} " + ("of the method" if s.get("repeated") else f"with {these}")
    basis = interval_text(s["score_interval"], writer(s)) if s["held_out"] else "on training rows"
    rivals = comparisons(s)[1:] if s["held_out"] else []
    return [
        Tile(name, writer(s)(s["score"]), basis, "main"),
        *(
            Tile(name, writer(s)(score), interval_text(interval, writer(s)))
            for name, score, interval in rivals
        ),
        *([] if s["cost"] is None else [Tile("Total cost", f"{s['cost']:g}")]),
    ]


def _features(summary: Summary) -> Section:
    features, priced = summary["features"], summary["cost"] is not None
    columns: dict[str, Any] = {
        "#": [Cell.of(rank, str) for rank in range(1, len(features) + 1)],
        "Feature": map(feature_cell, features),
        f"{metric_heading(summary)} so far": [
            Cell.of(f["so_far"], writer(summary)) for f in features
        ],
        "Cost": [Cell.of(f["cost"] if priced else None, "{:g}".format) for f in features],
        "Chosen": [Cell.of(f["frequency"], whole_percent, bar=True) for f in features],
        "q-value": [Cell.of(f["q_value"], relevance.q_value) for f in features],
        "Direction": [f["direction"] if (f["q_value"] or 1) <= _SHOWN_Q else "" for f in features],
        "Substitutes (loss)": [
            ", ".join(
                f"{other['name']} ({figure(other['loss'])})" for other in f["substitutes"][:2]
            )
            for f in features
        ],
    }
    rule = summary["size_rule"]
    size = rule and f"Size: {summary['k']:,}, {rule}. -k or --within changes it."
    measure = _OF_SEVERAL if summary["task"] == "several" else usual_metric(summary)
    note = (
        f"A substitute could take a feature’s place, for the loss in {measure} shown. "
        + "A q-value is the least false discovery rate at which the feature is related to the "
        "target, among all features. Its direction ignores the other chosen ones. "
        * summary["held_out"]
        + "Features that predict a target need not cause it."
    )
    is_crowded = summary["subgroups"] or summary["by_target"] or summary["risk_groups"]
    parts: list[Block | None] = [
        Table.of("features", columns, brief=_BRIEF_FEATURES // (2 if is_crowded else 1)),
        Text(sentences(priced and f"Total cost: {summary['cost']:g}.", size), brief=True),
        Text(method(summary)),
        Text(runners_up(summary)),
        Text(note, "aside"),
    ]
    return Section("The chosen features, most useful first", parts, wide=True)


def _by_target(summary: Summary) -> Section:
    targets, write = summary["by_target"], writer(summary)
    is_mixed = len({each["metric"] for each in targets}) > 1
    columns: dict[str, Any] = {
        "Target": [each["name"] for each in targets],
        "Measure": [each["metric"] * is_mixed for each in targets],
        "Score" if is_mixed else targets[0]["metric"]: [
            Cell.of(each["score"], write, each["interval"]) for each in targets
        ],
        "All features": [Cell.of(each["full_score"], write) for each in targets],
        "Held-out rows": [Cell.of(each["rows"], thousands) for each in targets],
    }
    return Section(
        "How well is each target served?", [Table.of("targets", columns, "", _BRIEF_TARGETS)]
    )


def _risk_groups(summary: Summary) -> Section:
    groups = summary["risk_groups"]
    times, curves = groups["times"], groups["survival"]
    columns: dict[str, Any] = {
        "Held-out risk": risk_names(groups),
        "Rows": [Cell.of(count, thousands) for count in groups["rows"]],
        "Events": [Cell.of(count, thousands) for count in groups["events"]],
    }
    # The curves have twenty points between round times.
    known = [j for j in range(20, len(times), 20) if all(c[j] is not None for c in curves)]
    for j in known[:: max(1, len(known) - 1)]:
        columns[f"Event-free at {times[j]:g}"] = [
            Cell.of(curve[j], whole_percent, [low[j], high[j]])
            for curve, (low, high) in zip(curves, groups["intervals"], strict=True)
        ]
    caption = (
        "Kaplan-Meier curves of held-out rows, in thirds by predicted risk, with 95% intervals. A "
        "curve ends where fewer than ten rows remain at risk."
    )
    chart = Chart("select.survival_curves", "Survival in each group of risk", caption)
    return Section(
        "How do the groups of risk fare?", [chart, Table.of("risk_groups", columns, "", 3)]
    )


def risk_names(groups: Summary) -> list[str]:
    """Name the groups of risk, from the lowest."""
    return {1: ["All"], 2: ["Lower", "Higher"], 3: ["Low", "Middle", "High"]}[len(groups["rows"])]


def _curve(summary: Summary) -> Section:
    whose, points = "The method’s" if summary.get("repeated") else "The", summary["curve"]
    caption = f"{whose} score as features are added, most useful first. The dot marks this choice."
    columns: dict[str, Any] = {
        "Features": [Cell.of(point["k"], thousands) for point in points],
        metric_heading(summary): [
            Cell.of(point["score"], writer(summary), point["interval"]) for point in points
        ],
    }
    chart = Chart("select.score_curve", "The score against the number of features", caption)
    return Section("How many features are enough?", [chart, Table.of("curve", columns)])


def _rivals(summary: Summary) -> Section:
    names, scores, intervals = zip(*comparisons(summary), strict=True)
    entries = [summary, *summary["compared"].values()]
    columns: dict[str, Any] = {
        "Held out": names,
        metric_heading(summary): [Cell.of(score, writer(summary)) for score in scores],
        "Interval": [Cell.span(interval, writer(summary)) for interval in intervals],
        "Accuracy": [Cell.of(entry["accuracy"], percent) for entry in entries],
        "Mean error": [Cell.of(entry["mean_error"], amount) for entry in entries],
    }
    verdict = summary["rivals_finding"] or "No choice is shown to beat a guess."
    parts: list[Block | None] = [
        Text(
            verdict,
            brief=summary["verdict"] == "worse_than_all"
            or summary["task"] == "survival"
            or relation(summary["compared"]["linear"]) == "worse than",
        ),
        Text(mean_error(summary), brief=True),
        Chart("audit.scores", "The score beside its rivals"),
        Table.of("rivals", columns),
    ]
    return Section("Would another choice do as well?", parts)


def _ranking(summary: Summary) -> Section:
    names = summary["ranking"][:_MOST_RANKED] * (len(summary["ranking"]) > summary["k"])
    columns: dict[str, Any] = {
        "#": [Cell.of(rank, str) for rank in range(1, len(names) + 1)],
        "Feature": names,
    }
    return Section(
        "In what order would more be added?", [Table.of("ranking", columns)], folded=True
    )
