"""A tree in the table's own terms: its questions, its answers, and both as text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.data.column import Column
from suffice.data.table import to_datetimes
from suffice.explanation.flowchart.tree import Tree
from suffice.labelled.outcome import Outcome


@dataclass(frozen=True)
class ChartNode:
    """A question, or a leaf if ``question`` is None.

    A row gets here by giving ``answer`` to the question of the node ``parent``. A row with a gap,
    or a category that fitting did not see, gives ``if_missing``. ``share`` is that of the training
    rows. ``chance`` is the probability of the class ``tracked``, which is the positive one of two,
    and else the ``decision``. A regression has only a ``decision``, its estimate.
    """

    id: int
    parent: int | None
    depth: int
    answer: str | None
    question: str | None
    if_missing: str | None
    share: float
    decision: Any
    tracked: Any
    chance: float | None


def chart_nodes(
    tree: Tree, columns: Sequence[Column], outcome: Outcome, threshold: float | None
) -> list[ChartNode]:
    """List the nodes in reading order: a question, all that follows yes, all that follows no."""
    classes, parents = outcome.target.classes.tolist(), tree.parent.tolist()
    decisions = outcome.decisions(tree.mean if classes else tree.mean[:, 0], threshold).tolist()
    nodes, waiting = [], [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        yes, decision = int(tree.yes[node]), decisions[node]
        tracked = outcome.target.positive if len(classes) == 2 else decision
        nodes.append(
            ChartNode(
                id=node,
                parent=parents[node] if node else None,
                depth=depth,
                answer=("yes" if node % 2 else "no") if node else None,
                question=_question(tree, node, columns[tree.column[node]]) if yes > 0 else None,
                if_missing=("yes" if tree.gaps[node] else "no") if yes > 0 else None,
                share=float(tree.weight[node] / tree.weight[0]),
                decision=classes[decision] if classes else decision,
                tracked=classes[tracked] if classes else None,
                chance=float(tree.mean[node, tracked]) if classes else None,
            )
        )
        waiting += [(yes + 1, depth + 1), (yes, depth + 1)] * (yes > 0)
    return nodes


def _question(tree: Tree, node: int, column: Column) -> str:
    threshold = float(tree.threshold[node])
    if column.kind == "categorical":
        *others, last = (_quoted(column.categories[k]) for k in np.flatnonzero(tree.members[node]))
        return f"{column.name} is {', '.join(others)}{' or ' * bool(others)}{last}"
    if threshold == np.inf:
        return f"{column.name} is recorded"
    if column.kind == "numeric":
        return f"{column.name} ≤ {exactly(threshold)}"
    # Rounding down to a whole second moves no value of the column across.
    by_day = not (column.low % 1 or column.high % 1 or threshold % 1)
    time = to_datetimes(np.array(np.floor(threshold * 86_400 + 1e-3) / 86_400))
    return f"{column.name} ≤ " + str(time.astype("M8[D]" if by_day else "M8[s]")).replace("T", " ")


def _quoted(category: Any) -> str:
    """Quote a category only if it could be taken for two."""
    return f'"{category}"' if re.search(r",|\bor\b", str(category)) else str(category)


def exactly(value: Any) -> str:
    """Write a number with every digit that it has, and a class as it is."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def outline(nodes: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Yield a line for each of ``nodes``, which hold the fields of ``ChartNode``.

    A node with ``more`` stands for that many leaves that are left out.
    """
    rails: list[str] = []
    for node in nodes:
        del rails[max(node["depth"] - 1, 0) :]
        start = "".join(rails) + {None: "", "yes": "├─ yes: ", "no": "└─ no: "}[node["answer"]]
        rails += {None: [], "yes": ["│  "], "no": ["   "]}[node["answer"]]
        if node.get("more"):
            yield f"{start}… {node['more']:,} more leaves"
        elif node["question"] is not None:
            yield f"{start}{node['question']}? (missing: {node['if_missing']})"
        elif node["tracked"] is None:
            yield f"{start}→ {exactly(node['decision'])}"
        else:
            yield f"{start}→ {node['decision']} ({node['chance']:.0%} chance of {node['tracked']})"
