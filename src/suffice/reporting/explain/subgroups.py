"""The subgroups of a summary: their sentences and tables, for the terminal and the page."""

from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from typing import Any

from suffice.auditing import words as audit_words
from suffice.labelled.subgroups import SubgroupReport
from suffice.reporting.document import Block, Cell, Section, Table, Text
from suffice.reporting.explain import words
from suffice.reporting.summary import Summary, jsonable, percent, thousands
from suffice.support.errors import counted

_MOST_NAMED = 5
_BRIEF_ROWS = 5


def with_subgroups(summary: Summary, report: SubgroupReport | None) -> Summary:
    """Add the subgroups to a summary, and put the worst among its cautions."""
    if report is None:
        return summary | {"subgroups": None}
    found = jsonable(report) | {"worse": jsonable([each._asdict() for each in report.worse])}
    found["finding"], found["rates_finding"] = _finding(found), _widest_gap(found, summary)
    for shortfall in found["worse"]:
        shortfall["sentence"] = _sentence(shortfall, summary)
    worst = [shortfall["sentence"] for shortfall in found["worse"][:1]]
    return summary | {"subgroups": found, "cautions": [*summary["cautions"], *worst]}


def _finding(found: Summary) -> str:
    allowing = f"allowing for {counted(found['comparisons'], 'comparison')}"
    if not {"accuracy", "mean_error"} & found["overall"].keys():
        return "This score falls within any subgroup whose rows are alike, so none is called worse."
    if not found["comparisons"]:
        return "The held-out rows are too few, or too alike, to compare the subgroups."
    if count := len({(each["column"], each["group"]) for each in found["worse"]}):
        are = "is" if count == 1 else "are"
        return f"{counted(count, 'subgroup')} {are} clearly worse than the other rows, {allowing}."
    return (
        f"No subgroup is clearly worse than the other rows, {allowing}. Where an interval is "
        "wide, a real gap could go unseen."
    )


def _widest_gap(found: Summary, summary: Summary) -> str | None:
    """For each decision, name the subgroup whose rate is most surely below the highest."""
    if "positive_rate" not in found["overall"]:
        return None
    parts = []
    for key, decision in zip(("positive_rate", "negative_rate"), _sides(summary), strict=True):
        ends_of = itemgetter(f"{key}_ratio_interval")
        compared = [each for each in found["groups"] if ends_of(each)[1] is not None]
        group = min(compared, key=lambda each: ends_of(each)[1], default=None)
        if group and (ends := ends_of(group))[1] < 1:
            parts.append(
                f"Where {group['column']} is {group['group']}, {decision} is given "
                f"{group[f'{key}_ratio']:.2f} times ({ends[0]:.2f} to {ends[1]:.2f}) as often as "
                "where it is commonest."
            )
    return " ".join(parts) or "No subgroup clearly gets a decision less often than another."


def _sentence(shortfall: Summary, summary: Summary) -> str:
    start = f"Where {shortfall['column']} is {shortfall['group']}, "
    value, others, figure = shortfall["value"], shortfall["others"], shortfall["figure"]
    if figure == "mean_error":
        errors = words.estimate(value), words.estimate(others)
        return start + "the mean error is {}, against {} for the other rows.".format(*errors)
    rows, (positive, negative) = f"{shortfall['rows']:,}", _sides(summary)
    model = "the model's {}" if summary["about"] == "model" else "the {} from all features"
    differ = f"the chosen {audit_words.units(summary)} overturn {percent(1 - value, 0)} of "
    claim = {
        "agreement": differ + model.format(f"{rows} decisions"),
        "positive_agreement": differ + model.format(f"{rows} decisions of {positive}"),
        "negative_agreement": differ + model.format(f"{rows} decisions of {negative}"),
    }.get(figure)
    if claim:
        return f"{start}{claim}, against {percent(1 - others, 0)} for the other rows."
    return (
        f"{start}{figure} is {percent(value, 0)} on {rows} rows, against {percent(others, 0)} for "
        "the other rows."
    )


def _sides(summary: Summary) -> tuple[str, str]:
    """Name the positive class, and the other one or the others."""
    positive = str(summary["decisions"]["positive"])
    others = [name for name in summary["decisions"]["recall"] if name != positive]
    return repr(positive), repr(others[0]) if len(others) == 1 else f"not {positive!r}"


def shortfalls(summary: Summary) -> list[str]:
    """State the largest gap of each of the worst subgroups."""
    first: dict[tuple[str, str], str] = {}
    for each in summary["subgroups"]["worse"]:
        first.setdefault((each["column"], each["group"]), each["sentence"])
    return list(first.values())[:_MOST_NAMED]


def _tables(summary: Summary) -> list[Table]:
    """Lay the figures out as a few tables, each narrow enough for a terminal."""
    found, metric = summary["subgroups"], audit_words.usual_metric(summary)
    tables: dict[str, dict[str, str]] = {}
    scores = {"rows": "Rows", "score": metric}
    if summary["task"] == "regression":
        tables["Predictions"] = scores | {"mean_error": "Mean error"}
    elif summary["task"] != "classification":
        tables["Predictions"] = scores
    else:
        positive, negative = _sides(summary)
        agreement = {"agreement": "All decisions"}
        agreement |= {"positive_agreement": positive, "negative_agreement": negative}
        if summary["about"] == "model":
            tables["Agreement with the model, by its decision"] = scores | agreement
        else:
            rates = {name: name.capitalize() for name in ("accuracy", "sensitivity", "specificity")}
            tables[f"Decisions, with {positive} as the positive class"] = scores | rates
            tables["Agreement with the decision from all features"] = agreement
        whose = "the model gives" if summary["about"] == "model" else "it gives"
        tables[f"How often {whose} each decision, and the ratio to the highest rate"] = {
            "positive_rate": positive,
            "positive_rate_ratio": f"Ratio for {positive}",
            "negative_rate": negative,
            "negative_rate_ratio": f"Ratio for {negative}",
        }
    if "reasons" in found["overall"]:
        used = {"mean_features": audit_words.units(summary).capitalize()}
        used |= {"mean_cost": "Mean cost"} if "mean_cost" in found["overall"] else {}
        tables[_reasons_title(summary)] = used | {"reasons": "Main reason"}
    worse = {(each["column"], each["group"], each["figure"]) for each in found["worse"]}

    groups = [found["overall"], *found["groups"]]
    names = ["All rows", *(f"{group['column']}: {group['group']}" for group in groups[1:])]

    def cells(key: str) -> list[Cell]:
        return [
            replace(
                _cell(group, key), marked=(group.get("column"), group.get("group"), key) in worse
            )
            for group in groups
        ]

    def table(title: str, headers: dict[str, str], first: bool) -> Table:
        others = {"reasons": "use", "positive_rate": "rates", "agreement": "agreement"}
        name = "subgroups" if first else f"subgroup_{others[min(others.keys() & headers)]}"
        columns: dict[str, Any] = {header: cells(key) for key, header in headers.items()}
        return Table.of(name, {"Subgroup": names} | columns, title, _BRIEF_ROWS * first)

    return [table(title, headers, not i) for i, (title, headers) in enumerate(tables.items())]


def _reasons_title(summary: Summary) -> str:
    outcome = summary["subgroups"]["reasons_for"]
    if summary["task"] == "regression":
        what = "a higher estimate"
    else:
        what = "the decision" if outcome is None else repr(str(outcome))
    return f"What a row shows, and the commonest main reasons for {what}"


def _cell(group: Summary, key: str) -> Cell:
    if key == "rows":
        return Cell.of(group["rows"], thousands)
    if key == "reasons":
        listed = [
            f"{each['feature']} {percent(each['share'], 0)} ({_dashed(each['interval'], _points)})"
            for each in group["reasons"]
        ]
        return Cell(", ".join(listed) or "n/a")
    if group.get(key) is None:
        return Cell("n/a" * (key in group))
    writers: dict[str, Callable[[float], str]] = {
        "score": audit_words.figure,
        "mean_error": words.estimate,
        "mean_features": "{:.1f}".format,
        "mean_cost": words.cost,
        **dict.fromkeys(["positive_rate_ratio", "negative_rate_ratio"], "{:.2f}".format),
    }
    write = writers.get(key, _points)
    text, interval = write(group[key]) + "%" * (key not in writers), group[f"{key}_interval"]
    return Cell(text, group[key], interval, _dashed(interval, write))


def _points(share: float) -> str:
    """Write a share in whole points, with a decimal where 0 or 100 would claim too much."""
    return f"{100 * share:.1f}" if 0 < min(share, 1 - share) < 0.005 else f"{100 * share:.0f}"


def _dashed(interval: list[float | None], write: Callable[[float], str]) -> str:
    """Write an interval with a dash, unless that could be confused with a minus sign."""
    low, high = interval
    if low is None or high is None:
        return ""
    return f"{write(low)}{' to ' if low < 0 else '–'}{write(high)}"


def section(summary: Summary) -> Section:
    """Give the finding about the subgroups, the clear shortfalls, and the tables."""
    found = summary["subgroups"]
    marks = " A marked figure is clearly worse." * bool(found["worse"])
    parts: list[Block] = [Text(found["finding"], brief=True)]
    parts += [Text(line, "inconclusive", brief=i < 2) for i, line in enumerate(shortfalls(summary))]
    parts += [
        Text(found["rates_finding"], brief=True),
        *_tables(summary),
        Text(f"These are held-out rows, with 95% intervals.{marks}", "aside"),
    ]
    return Section("Does it hold in every subgroup?", parts, wide=True)
