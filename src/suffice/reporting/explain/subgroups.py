"""The subgroups of a summary: their sentences and tables, for the terminal and the page."""

from collections.abc import Callable
from typing import NamedTuple

from suffice.auditing import words as audit_words
from suffice.reporting.console import say, table
from suffice.reporting.explain import words
from suffice.reporting.numbers import percent
from suffice.reporting.summary import Summary, jsonable
from suffice.supervised.subgroups.figures import SubgroupReport
from suffice.support.errors import counted

_MOST_NAMED = 5


class Cell(NamedTuple):
    """A figure in words, its interval, and whether it is clearly worse than the other rows'."""

    value: str
    interval: str = ""
    worse: bool = False


class Grid(NamedTuple):
    """A table with a line for all rows and for each subgroup. ``align`` has a letter a column."""

    title: str
    headers: list[str]
    align: str
    lines: list[list[Cell]]


def with_subgroups(summary: Summary, report: SubgroupReport | None) -> Summary:
    """Add the subgroups to a summary, and put the worst among its cautions."""
    if report is None:
        return summary | {"subgroups": None}
    found = jsonable(report) | {"worse": jsonable([each._asdict() for each in report.worse])}
    found["finding"] = _finding(found)
    for shortfall in found["worse"]:
        shortfall["sentence"] = _sentence(shortfall, summary)
    worst = [shortfall["sentence"] for shortfall in found["worse"][:1]]
    return summary | {"subgroups": found, "cautions": [*summary["cautions"], *worst]}


def _finding(found: Summary) -> str:
    allowing = f"allowing for {counted(found['comparisons'], 'comparison')}"
    if not found["comparisons"]:
        return "The held-out rows are too few, or too alike, to compare the subgroups."
    if count := len({(each["column"], each["group"]) for each in found["worse"]}):
        are = "is" if count == 1 else "are"
        return f"{counted(count, 'subgroup')} {are} clearly worse than the other rows, {allowing}."
    return (
        f"No subgroup is clearly worse than the other rows, {allowing}. Where an interval is "
        "wide, a real gap could go unseen."
    )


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


def grids(summary: Summary) -> list[Grid]:
    """Lay the figures out as a few tables, each narrow enough for a terminal."""
    found, metric = summary["subgroups"], audit_words.metric(summary)
    tables: dict[str, dict[str, str]] = {}
    scores = {"rows": "Rows", "score": metric}
    if summary["task"] == "regression":
        tables["Predictions"] = scores | {"mean_error": "Mean error"}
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
    if "reasons" in found["overall"]:
        used = {"mean_features": audit_words.units(summary).capitalize()}
        used |= {"mean_cost": "Mean cost"} if "mean_cost" in found["overall"] else {}
        tables[_reasons_title(summary)] = used | {"reasons": "Main reason"}
    worse = {(each["column"], each["group"], each["figure"]) for each in found["worse"]}

    def line(group: Summary, keys: list[str]) -> list[Cell]:
        name = group.get("column"), group.get("group")
        cells = [_cell(group, key)._replace(worse=(*name, key) in worse) for key in keys]
        return [Cell("{}: {}".format(*name) if "column" in group else "All rows"), *cells]

    return [
        Grid(
            title,
            ["Subgroup", *headers.values()],
            "l" + "".join("l" if key == "reasons" else "r" for key in headers),
            [line(group, list(headers)) for group in (found["overall"], *found["groups"])],
        )
        for title, headers in tables.items()
    ]


def _reasons_title(summary: Summary) -> str:
    outcome = summary["subgroups"]["reasons_for"]
    if summary["task"] == "regression":
        what = "a higher estimate"
    else:
        what = "the decision" if outcome is None else repr(str(outcome))
    return f"What a row shows, and the commonest main reasons for {what}"


def _cell(group: Summary, key: str) -> Cell:
    if key == "rows":
        return Cell(f"{group['rows']:,}")
    if key == "reasons":
        listed = [
            f"{each['feature']} {percent(each['share'], 0)} ({_dashed(each['interval'], _points)})"
            for each in group["reasons"]
        ]
        return Cell(", ".join(listed) or "n/a")
    if group[key] is None:
        return Cell("n/a")
    writers: dict[str, Callable[[float], str]] = {
        "score": audit_words.figure,
        "mean_error": words.estimate,
        "mean_features": "{:.1f}".format,
        "mean_cost": words.cost,
    }
    write = writers.get(key, _points)
    return Cell(
        write(group[key]) + "%" * (key not in writers), _dashed(group[f"{key}_interval"], write)
    )


def _points(share: float) -> str:
    """Write a share in whole points, with a decimal where 0 or 100 would claim too much."""
    return f"{100 * share:.1f}" if 0 < min(share, 1 - share) < 0.005 else f"{100 * share:.0f}"


def _dashed(interval: list[float | None], write: Callable[[float], str]) -> str:
    """Write an interval with a dash, unless that could be confused with a minus sign."""
    low, high = interval
    if low is None or high is None:
        return ""
    return f"{write(low)}{' to ' if low < 0 else '–'}{write(high)}"


def print_subgroups(summary: Summary) -> None:
    """Print the subgroups, if there are any."""
    if not summary["subgroups"]:
        return
    say()
    say("Subgroups", style="bold")
    say(summary["subgroups"]["finding"])
    for sentence in shortfalls(summary):
        say(sentence, style="yellow")
    for grid in grids(summary):
        say()
        say(f"{grid.title}:")
        table(grid.headers, ([*map(_as_text, line)] for line in grid.lines), grid.align)
    say()
    marks = " * marks a figure that is clearly worse." * bool(summary["subgroups"]["worse"])
    say(f"These are held-out rows, with 95% intervals.{marks}", style="dim")


def _as_text(cell: Cell) -> str:
    return "*" * cell.worse + cell.value + (f" ({cell.interval})" if cell.interval else "")
