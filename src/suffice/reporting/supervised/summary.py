"""A ``SupervisedSelector`` and its held-out figures as plain data. docs/json.md has the keys."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice.reporting.explain import words as explain_words
from suffice.reporting.explain.subgroups import with_subgroups
from suffice.reporting.summary import Summary, describe_target, jsonable
from suffice.reporting.supervised import words
from suffice.supervised.evaluation import SubsetAssessment
from suffice.supervised.selector import SupervisedSelector

_HELD_OUT = (
    "score_interval accuracy mean_error full_score random_score decisions decisions_finding "
    "resamples subgroups chance"
)
_MOST_RUNNERS_UP = 5


def of_selector(selector: SupervisedSelector) -> Summary:
    """Write out a selector with the figures of its own search, which flatter it."""
    summary: Summary = _described(selector) | dict.fromkeys(_HELD_OUT.split())
    curve = [{"k": k, "score": s, "interval": None} for k, s in enumerate(selector.curve_, 1)]
    summary |= {"curve": [point for point in curve if np.isfinite(point["score"])]}
    for point in summary["curve"]:
        summary["features"][point["k"] - 1]["so_far"] = point["score"]
    summary |= {"held_out": False, "score": selector.curve_[-1], "compared": {}, "runners_up": {}}
    guessed = not (selector.predicts_ or selector.n_included_)
    summary["verdict"] = "nothing_predicts" if guessed else None
    return _finished(summary | {"protocol": "cross-validation on the rows that guided the choice"})


def of_assessment(found: SubsetAssessment) -> Summary:
    """Write out a selector with its held-out figures."""
    summary, chosen = _described(found.selector), found.scores["chosen"]
    shares = {str(name): share for name, share in found.frequency.items()}
    for size, feature in enumerate(summary["features"], 1):
        feature["so_far"] = found.so_far.get(size)
        if not feature["forced"]:
            feature["frequency"] = shares.pop(feature["name"], 0.0)
    runners_up = [pair for pair in shares.items() if pair[1] >= 0.3][:_MOST_RUNNERS_UP]
    summary |= jsonable(
        {
            "held_out": True,
            "chance": found.chance,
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
            "repeated": [list(map(str, names)) for names in found.repeated],
        }
        | {
            key: getattr(found, key)
            for key in ("rows", "scored_rows", "folds", "weighted", "resamples", "random_subsets")
        }
    )
    summary["verdict"] = _verdict(summary, found.selector.predicts_)
    summary["protocol"] = found.protocol
    summary = _finished(summary | {"decisions_finding": explain_words.decisions(summary)})
    return with_subgroups(summary, found.subgroups)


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
        "k": len(features),
        "size_rule": words.size_rule(selector.k, selector.max_cost),
        "selected": [names[j] for j in selector.order_],
        "features": features,
        "cost": selector.costs_.sum() if priced else None,
    }


def _verdict(summary: Summary, search_found_signal: bool) -> str:
    """Say whether anything predicts, and if so whether the chosen features do as well as all."""
    everything, floor = summary["compared"]["all"], words.chance(summary)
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
    return "worse_than_all" if words.relation(everything) == "worse than" else "as_good_as_all"


def _finished(summary: Summary) -> Summary:
    summary = jsonable(summary)
    return summary | {
        "finding": words.finding(summary),
        "rivals_finding": words.rivals(summary),
        "cautions": words.cautions(summary),
        "choice": words.choice(summary),
    }
