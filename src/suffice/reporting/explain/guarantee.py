"""A guarantee and its check on held-out rows, as plain data and in words."""

from typing import Any

from suffice.auditing.checks import GuaranteeCheck
from suffice.auditing.words import cautions, metric
from suffice.explanation.explainer import Explainer
from suffice.reporting.document import Cell, Section, Table, Text
from suffice.reporting.summary import Summary, bound_in_words, jsonable, percent, thousands

_MOST_LINES, _BRIEF_LINES = 40, 5


def describe(explainer: Explainer, check: GuaranteeCheck | None = None) -> Summary:
    """Return the summary's ``guarantee``, which is None for an explainer that has none."""
    guarantee = getattr(explainer, "guarantee_", None)
    if guarantee is None:
        return {"guarantee": None}
    check = check or GuaranteeCheck([], {})
    lines = []
    for line in check.held_out:
        bound = guarantee.limits(line.if_referred, line.subgroup).get(line.decision)
        if bound is not None or not line.if_referred:
            lines.append(vars(line) | {"bound": bound})
    return {
        "guarantee": jsonable(
            vars(guarantee)
            | {"statement": str(guarantee), "held_out": lines, "rivals": check.rivals}
        )
    }


def basis(summary: Summary) -> str:
    """Say what the guarantee rests on, and where it ends."""
    found = summary["guarantee"]
    counted = "subjects" if found["by_subject"] else "rows"
    text = (
        f"It rests on {found['calibration_rows']:,} calibration {counted} that served no training. "
        "It bounds a share of rows, and promises nothing about any one."
    )
    if found["full_model"] == "own":
        text += " The all-feature model can itself be wrong about the true outcome."
    if any(line["if_referred"] for line in found["held_out"]):
        text += " The figures with referral are those when your model decides the referred rows."
    if found["held_out"] and summary["folds"] > 1:
        text += " The held-out figures are those of the folds, each with a guarantee of its own."
    return text


def against_rivals(summary: Summary) -> str | None:
    """Say how often the simpler rivals, at about the same cost, differ from the model."""
    names = {"fixed": "the best fixed subset", "flowchart": "a small flow chart"}
    parts = [
        f"{percent(share)} for {names[name]}"
        for name, share in summary["guarantee"]["rivals"].items()
    ]
    return (
        f"At about the same cost, the share that differs is {' and '.join(parts)}."
        if parts
        else None
    )


def beside_scores(summary: Summary) -> Summary:
    """Qualify the findings that compare scores, which is not what a guarantee aims at."""
    if not summary["guarantee"] or "fixed_finding" not in summary:
        return {}
    finding = summary["fixed_finding"]
    return {
        "fixed_finding": f"A guarantee aims at the full model's decisions, and not at "
        f"{metric(summary)}. {finding.replace('Choosing', 'By that score, choosing', 1)}",
        "as_good": [],
        "cautions": cautions(summary | {"random_score": None}),
    }


def caution(summary: Summary) -> str | None:
    """Warn if held-out rows clearly break a bound."""
    for line in summary["guarantee"]["held_out"]:
        if line["bound"] is not None and line["interval"][0] > line["bound"]:
            return (
                f"The held-out rows break this bound: {percent(line['share'])} differ. They may "
                "not be like the calibration rows, so do not rely on the guarantee for such rows."
            )
    return None


def section(summary: Summary) -> Section:
    """State the guarantee, and the held-out disagreement. The lines with a bound come first."""
    found = summary["guarantee"]
    lines = sorted(found["held_out"], key=lambda line: line["bound"] is None)[:_MOST_LINES]
    names = [
        ("All" if line["decision"] is None else f"The full model says {line['decision']}")
        + f", where {line['subgroup']}" * bool(line["subgroup"])
        + ", with referral" * line["if_referred"]
        for line in lines
    ]
    columns: dict[str, Any] = {
        "Rows": names,
        "Held out": [Cell.of(line["rows"], thousands) for line in lines],
        "Differ": [Cell.of(line["share"], percent) for line in lines],
        "Interval": [Cell.span(line["interval"], percent) for line in lines],
        "Bound": [Cell.of(line["bound"], bound_in_words) for line in lines],
    }
    statement = Text(found["statement"], "leak" if caution(summary) else "none_detected")
    table, rivals = (
        Table.of("guarantee", columns, brief=_BRIEF_LINES),
        Text(against_rivals(summary)),
    )
    return Section("What is guaranteed?", [statement, Text(basis(summary)), table, rivals], True)
