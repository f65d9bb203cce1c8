"""An explainer, its figures and its rows as plain data, for the terminal, JSON and HTML."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from suffice.auditing import words as audit_words
from suffice.auditing.assessment import Assessment
from suffice.auditing.result import AuditResult
from suffice.data.containers import count_rows, take_rows
from suffice.explanation.explainer import Explainer
from suffice.explanation.explanation import Explanation
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.io.wording import Phrasings
from suffice.reporting.explain import flowchart, guarantee, words
from suffice.reporting.explain import rows as explain_rows
from suffice.reporting.explain.subgroups import with_subgroups
from suffice.reporting.explain.words import describe_target
from suffice.reporting.summary import Summary, jsonable
from suffice.support.errors import InputError, UnusualValues, silenced

_MOST_EXPLAINED = 5000
_OPTIONAL = (
    "method budget budget_rule penalty score score_interval full_score verdict leak decisions "
    "prediction_score protocol rows_source in_order agreement curve_source curve_full_score chart "
    "mean_cost cost_interval full_cost fits subgroups guarantee asked_sensitivity fixed_order "
    "kept remedy margin"
)


def of_audit(result: AuditResult) -> Summary:
    """Write out an audit. docs/json.md lists the keys."""
    summary: Summary = {"kind": "audit", **jsonable(result)}
    return summary | {
        "usage": explain_rows.commonest_first(summary["usage"]),
        "finding": words.finding(summary),
        "fixed_finding": audit_words.against_fixed(summary),
        "flowchart_finding": audit_words.against_flowchart(summary),
        "as_good": audit_words.as_good(summary),
        "decisions_finding": words.decisions(summary),
        "leak_finding": result.verdict_in_words(),
        "cautions": audit_words.cautions(summary),
        "remedy": audit_words.remedy(summary),
    }


def of_assessment(
    found: Assessment, X: Any, labels: Sequence[str] | None = None, wording: Any = None
) -> Summary:
    """Write out an assessment, with rows of the X that it was made from."""
    explainer = found.explainer
    summary = _blank() | of_audit(found.audit)
    summary |= _settings(explainer) | jsonable({"decisions": found.decisions, "fits": found.fits})
    summary["margin"] = found.margin
    phrasings, held_out = explainer._phrasings(wording), len(found.held_out) > 0
    summary = _worded(summary, phrasings)
    summary |= _chart(explainer, summary.pop("node_figures"), held_out, wording)
    if summary["folds"] > 1 and summary["budget_rule"] not in (None, "as asked", words.GUARANTEED):
        summary["protocol"] += ", at a budget that was chosen with all of them"
    if found.curve:
        summary |= _curve(found.curve, summary["full_score"], "held-out")
    summary |= guarantee.describe(explainer, found.disagreement)
    summary = with_subgroups(summary | guarantee.beside_scores(summary), found.subgroups)
    rows = found.held_out if held_out else np.arange(count_rows(X))
    explained = _rows(explainer, X, found.targets, rows, labels, phrasings)
    if summary["unit"] != "word":
        del explained["usage"]
    del explained["mean_features"], explained["mean_cost"]
    return _finished(summary | explained | {"rows_source": "held-out" if held_out else "training"})


def of_explainer(
    explainer: Explainer,
    X: Any = None,
    y: Any = None,
    audited: AuditResult | None = None,
    groups: Any = None,
    time: Any = None,
) -> Summary:
    """Write out an explainer with its validation figures, or with its audit on X and y."""
    check_is_fitted(explainer)
    if X is None and not isinstance(explainer, SequentialExplainer | Flowchart):
        raise InputError(
            f"A {type(explainer).__name__} has no curve to show alone. Pass some rows as X."
        )
    about = explainer.target_source_ or ("labels" if explainer.model is None else "model")
    summary = _blank() | _settings(explainer)
    summary |= describe_target(explainer.outcome_.target, about, explainer.positive)
    summary |= explainer.space_.describe() | guarantee.describe(explainer)
    if isinstance(explainer, SequentialExplainer):
        summary |= _curve(explainer.curve_, explainer.full_score_, "validation")
        if X is None and summary["guarantee"]:
            summary["mean_features"] = summary["guarantee"]["mean_features"]
        elif X is None:
            summary |= _at_budget(summary)
    if audited is not None:
        summary |= of_audit(audited)
        summary |= guarantee.beside_scores(summary)
        summary["protocol"] += ". They hold only if the explainer was not fitted on these rows"
        if summary["decisions"]:
            summary["decisions"] = jsonable(
                explainer.decision_report(X, y, groups=groups, time=time)
            )
    summary |= _chart(explainer, summary.pop("node_figures", None))
    if X is not None:
        summary |= _rows(explainer, X, y, np.arange(count_rows(X)), None, {}) | {
            "rows_source": "given"
        }
        summary.setdefault("rows", count_rows(X))
    if audited is not None:
        # The interval and the baselines' costs are of the audited rows, not of those listed.
        summary["mean_cost"] = audited.mean_cost
    return _finished(summary)


def of_explanation(explanation: Explanation, X: Any = None, y: Any = None) -> Summary:
    """Write out the rows of an explanation. X and y are those that it explains, if given."""
    _check_lengths(len(explanation), X=X, y=y)
    about = "labels" if explanation.model_decisions is None else "model"
    summary = _blank() | describe_target(explanation.outcome.target, about)
    space = explanation.space
    labels = explain_rows.row_labels(X, np.arange(len(explanation)))
    summary |= space.describe()
    summary |= explain_rows.describe(explanation, X, y, labels, {})
    return _finished(summary | {"rows": len(explanation), "rows_source": "given"})


def _blank() -> Summary:
    empty: Summary = {
        "curve": [],
        "usage": {},
        "wording": {},
        "paths": [],
        "examples": [],
        "cautions": [],
    }
    return dict.fromkeys(_OPTIONAL.split()) | empty


def _settings(explainer: Explainer) -> Summary:
    sequential = isinstance(explainer, SequentialExplainer)
    rule = "as asked"
    if getattr(explainer, "certified_", None):
        rule = words.GUARANTEED
    elif explainer.budget is None:
        what = "the smallest" if sequential else "the cost of the smallest fixed subset"
        rule = f"{what} that scored close to all features on validation rows"
    return jsonable(
        {
            "method": "sequential" if sequential else type(explainer).__name__.lower(),
            "budget": explainer.budget_,
            "budget_rule": None if explainer.budget_ is None else rule,
            "fixed_order": bool(getattr(explainer, "fixed_order_", None)),
            "asked_sensitivity": getattr(explainer, "sensitivity", None),
            "penalty": explainer.penalty if isinstance(explainer, OnePassExplainer) else None,
        }
    )


def _worded(summary: Summary, phrasings: Phrasings) -> Summary:
    """Record the user's words for names, and put their labels in the place of the classes."""
    names = {name: each.name(name) for name, each in phrasings.items() if each.wording}
    summary, of_target = summary | {"wording": names}, phrasings.get(summary["target"])
    if of_target and (made := summary["decisions"]):
        made |= {key: of_target.label(made[key]) for key in ("positive", "rare")}
        for key in "recall", "rows":
            made[key] = {of_target.label(name): value for name, value in made[key].items()}
        summary["positive"] = of_target.label(summary["positive"])
    return summary | {"fixed_finding": audit_words.against_fixed(summary)}


def _chart(
    explainer: Explainer, observed: list[Summary] | None, held_out: bool = True, wording: Any = None
) -> Summary:
    if not isinstance(explainer, Flowchart):
        return {}
    return {"chart": flowchart.describe(explainer, observed, held_out, wording)}


def _curve(points: Sequence[Any], full_score: float, source: str) -> Summary:
    return jsonable({"curve": points, "curve_full_score": full_score, "curve_source": source})


def _at_budget(summary: Summary) -> Summary:
    """Read the figures off the validation curve."""
    budgets, means, scores = (
        np.array([point[key] for point in summary["curve"]], dtype=float)
        for key in ("budget", "mean_features", "score")
    )
    return jsonable(
        {
            "mean_features": np.interp(summary["budget"], budgets, means),
            "score": np.interp(summary["budget"], budgets, scores),
            "full_score": summary["curve_full_score"],
            "protocol": "the explainer's own validation rows, which flatter it a little. Pass new "
            "rows as X and y for an independent score and the leak",
        }
    )


def _rows(
    explainer: Explainer,
    X: Any,
    y: Any,
    rows: NDArray[np.intp],
    labels: Sequence[str] | None,
    phrasings: Phrasings,
) -> Summary:
    """Explain these rows of X, or a sample of them if they are many."""
    _check_lengths(count_rows(X), y=y)
    if len(rows) > _MOST_EXPLAINED:
        rows = np.random.default_rng(0).choice(rows, _MOST_EXPLAINED, replace=False)
    rows = np.sort(rows)
    some = take_rows(X, rows)
    with silenced(UnusualValues):  # They would count a sample of the rows as if it were all.
        explanation = explainer.explain(some)
    names = explain_rows.row_labels(some, rows) if labels is None else [labels[row] for row in rows]
    return explain_rows.describe(
        explanation,
        some,
        None if y is None else take_rows(y, rows),
        names,
        phrasings,
    )


def _check_lengths(count: int, **given: Any) -> None:
    for name, rows in given.items():
        if rows is not None and count_rows(rows) != count:
            raise InputError(f"{name} has {count_rows(rows):,} rows, but {count:,} are explained.")


def _finished(summary: Summary) -> Summary:
    summary["kind"] = "explain"
    return summary | {
        "finding": words.finding(summary),
        "decisions_finding": words.decisions(summary),
        "fits_finding": words.fits(summary),
    }
