"""A flow chart as plain data, the part of it that fits a page, and the sentences beside it."""

from typing import Any

from suffice.auditing.words import leaves
from suffice.explanation.explanation import chance_in_words
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.flowchart.text import outline
from suffice.reporting.document import Section, Text, Tree
from suffice.reporting.explain.words import estimate
from suffice.reporting.summary import Summary, interval_text, jsonable, percent

_MOST_DRAWN_LEAVES, _MOST_BRIEF_LEAVES = 32, 10
# In pixels, as page.css has them: the room on a page of A4 or US letter, and what takes it up.
_PAGE_WIDTH, _PAGE_HEIGHT = 640, 790
_NODE_HEIGHT, _LINE_HEIGHT, _LETTER_WIDTH, _LABELS_WIDTH, _FIGURES_WIDTH = 27, 18, 8, 140, 300


def describe(
    chart: Flowchart, observed: list[Summary] | None, held_out: bool, wording: Any
) -> Summary:
    """Write out a chart, with what was ``observed`` at each node. See docs/json.md."""
    nodes = jsonable(chart._nodes(wording))
    for place, node in enumerate(nodes):
        node["observed"] = observed and observed[place]
        node["held_out"] = node["observed"] if held_out else None
    return {"leaves": chart.n_leaves_, "cost": chart.cost_, "nodes": nodes}


def drawn(chart: Summary, most_leaves: int = _MOST_DRAWN_LEAVES) -> list[Summary]:
    """Return the nodes to draw: all, or those below the questions that most rows meet.

    Where a branch is cut off, ``more`` counts its leaves.
    """
    nodes = chart["nodes"]
    below: dict[int | None, int] = {}
    for node in reversed(nodes):
        below.setdefault(node["id"], 1)
        below[node["parent"]] = below.get(node["parent"], 0) + below[node["id"]]
    questions = sorted((n for n in nodes if n["question"]), key=lambda n: -n["share"])
    asked = {node["id"] for node in questions[: most_leaves - 1]}
    return [
        node | {"more": below[node["id"]] if node["question"] and node["id"] not in asked else 0}
        for node in nodes
        if node["parent"] is None or node["parent"] in asked
    ]


def nested(nodes: list[Summary]) -> list[Summary]:
    """Give each node its ``children``, and return a list of the root."""
    by_id: dict[int | None, Summary] = {None: {"children": []}}
    for node in nodes:
        by_id[node["id"]] = node | {"children": []}
        by_id[node["parent"]]["children"].append(by_id[node["id"]])
    return by_id[None]["children"]


def indent(nodes: list[Summary]) -> int:
    """Return the pixels by which each level is set in, which are fewer in a deep chart."""
    return min(44, max(16, 260 // max(1, *(node["depth"] for node in nodes))))


def print_scale(nodes: list[Summary]) -> float:
    """Return the factor by which the drawing shrinks to print on one page."""
    step = indent(nodes)

    def height(node: Summary, scale: float) -> float:
        room = _PAGE_WIDTH / scale - step * node["depth"] - _FIGURES_WIDTH * (not node["question"])
        width = _LETTER_WIDTH * len(node["question"] or node["conclusion"][0]) + _LABELS_WIDTH
        return scale * (_NODE_HEIGHT + _LINE_HEIGHT * (width // max(room, _LETTER_WIDTH)))

    scales = (twentieths / 20 for twentieths in range(20, 6, -1))
    return next((s for s in scales if sum(height(n, s) for n in nodes) <= _PAGE_HEIGHT), 0.3)


def instructions(summary: Summary) -> str:
    """Say how to follow the chart, and whether it is all there."""
    count = summary["chart"]["leaves"]
    if count == 1:
        return "No question predicted well enough to keep, so every row gets the same answer."
    text = (
        f"The chart has {leaves(count)}. A gap, or a category that fitting did not see, gives the "
        "answer that is marked for missing."
    )
    if count > _MOST_DRAWN_LEAVES:
        text += (
            " It is too large to show, so these are only the questions that most rows meet. "
            "--json, and to_text() in Python, give all of it."
        )
    return text


def source(summary: Summary) -> str:
    """Say which rows the leaves' figures are from."""
    root = summary["chart"]["nodes"][0]["observed"]
    if root is None:
        return "Its figures are from its training rows. Pass new rows as X and y to check them."
    text = f"Observed figures are from {root['rows']:,} {summary['rows_source']} rows"
    if summary["rows_source"] == "training":
        text += ", which chose the questions, so new rows will differ less from leaf to leaf"
    return f"{text}. Intervals are 95%, for each leaf alone."


def observed(node: Summary) -> list[str]:
    """Write a node's observed value, its interval and its count."""
    found = node["observed"]

    def number(value: float) -> str:
        if node["tracked"] is None:
            return estimate(value)
        return chance_in_words(value) if 0 < value < 0.995 else percent(value, 0)

    value = "n/a" if found["value"] is None else number(found["value"])
    return [value, interval_text(found["interval"], number), f"{found['rows']:,}"]


def track(nodes: list[Summary], node: Summary) -> list[int] | None:
    """Place a leaf's observed value and the ends of its interval on a scale of 0 to 100."""
    low, high, found = 0.0, 1.0, node["observed"]
    if found["value"] is None:
        return None
    if node["tracked"] is None:
        values = [n["observed"]["value"] for n in nodes if n["observed"]["rows"]]
        margin = (max(values) - min(values)) / 10 or 1
        low, high = min(values) - margin, max(values) + margin
    ends = [low, high] if None in found["interval"] else found["interval"]
    return [round(100 * min(max((v - low) / (high - low), 0), 1)) for v in (found["value"], *ends)]


def section(summary: Summary) -> Section:
    """Draw the chart, with what was observed at each leaf."""
    chart = summary["chart"]
    brief = _lines(drawn(chart, _MOST_BRIEF_LEAVES))
    if chart["leaves"] > _MOST_BRIEF_LEAVES:
        brief.append(("", "--details prints the other leaves."))
    parts = Text(instructions(summary)), Tree("flowchart", _lines(drawn(chart)), brief)
    return Section("The flow chart", [*parts, Text(source(summary), "aside")], wide=True)


def _lines(nodes: list[Summary]) -> list[tuple[str, str]]:
    def seen(node: Summary) -> str:
        if node["observed"] is None or (node["question"] and not node["more"]):
            return ""
        value, interval, rows = observed(node)
        verb = "observed" if node["held_out"] else "in training,"
        return (
            f"{verb} {value} ({interval}) in {rows}"
            if node["observed"]["rows"]
            else "observed in no row"
        )

    return [(line, seen(node)) for node, line in zip(nodes, outline(nodes), strict=True)]
