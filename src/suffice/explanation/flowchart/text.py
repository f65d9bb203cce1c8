"""A tree in the table's own terms, or in the user's words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.data.column import Column
from suffice.data.table import to_datetimes
from suffice.explanation.explanation import chance_in_words
from suffice.explanation.flowchart.tree import Tree
from suffice.io.wording import Phrasing, Phrasings
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.target import Outcome


@dataclass(frozen=True)
class ChartNode:
    """A question, or a leaf if ``question`` is None.

    A row gets here by giving ``answer`` to the question of the node ``parent``. A row with a gap,
    or a category that fitting did not see, gives ``if_missing``. ``share`` is that of the training
    rows. ``chance`` is the probability of the class ``tracked``, which is the positive one of two,
    and else the ``decision``. A regression has only a ``decision``, its estimate.
    ``conclusion`` is a leaf's decision and its chance, in words.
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
    conclusion: tuple[str, str]


def chart_nodes(
    tree: Tree, space: TableSpace, outcome: Outcome, threshold: float | None, words: Phrasings
) -> list[ChartNode]:
    """List the nodes in reading order: a question, all that follows yes, all that follows no."""
    classes, parents = outcome.target.classes.tolist(), tree.parent.tolist()
    decisions = outcome.decisions(tree.mean if classes else tree.mean[:, 0], threshold).tolist()
    of_target = words.get(outcome.target.column.name, Phrasing())

    def question(node: int) -> str:
        column = space.schema.columns[j := space.schema.usable[tree.column[node]]]
        phrasing, whole = words.get(column.name, Phrasing()), (space.whole_values or {}).get(j, ())
        verb, answers = _condition(tree, node, column, phrasing, whole)
        if not (phrasing.wording or "").endswith("?"):
            return f"{phrasing.wording or column.name} {verb} {answers}"
        if answers.lower() in ("yes", "true"):
            return str(phrasing.name(column.name))
        return f"{phrasing.wording} {'At most ' * (verb == '≤')}{answers}"

    nodes, waiting = [], [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        yes, decision, tracked, chance = int(tree.yes[node]), decisions[node], None, None
        conclusion = of_target.with_unit(exactly(decision)), ""
        if classes:
            place = outcome.target.positive if len(classes) == 2 else decision
            decision, tracked, chance = classes[decision], classes[place], tree.mean[node, place]
            of_class = f"{chance_in_words(chance)} chance of {of_target.label(tracked)}"
            conclusion = str(of_target.label(decision)), of_class
        nodes.append(
            ChartNode(
                id=node,
                parent=parents[node] if node else None,
                depth=depth,
                answer=("yes" if node % 2 else "no") if node else None,
                question=question(node) if yes > 0 else None,
                if_missing=("yes" if tree.gaps[node] else "no") if yes > 0 else None,
                share=float(tree.weight[node] / tree.weight[0]),
                decision=decision,
                tracked=tracked,
                chance=None if chance is None else float(chance),
                conclusion=conclusion,
            )
        )
        waiting += [(yes + 1, depth + 1), (yes, depth + 1)] * (yes > 0)
    return nodes


def _condition(
    tree: Tree, node: int, column: Column, phrasing: Phrasing, whole_values: Sequence[int]
) -> tuple[str, str]:
    """Return the verb of a question, and the values for which its answer is yes."""

    def any_of(values: Iterable[Any]) -> tuple[str, str]:
        *others, last = (_quoted(phrasing.label(value)) for value in values)
        return "is", f"{', '.join(others)}{' or ' * bool(others)}{last}"

    if (threshold := float(tree.threshold[node])) == np.inf:
        return "is", "recorded"
    if np.isnan(threshold):
        return any_of(column.categories[k] for k in np.flatnonzero(tree.members[node]))
    if column.kind == "categorical":
        lowest = column.categories[: int(threshold) + 1]
        return any_of(lowest) if len(lowest) < 3 else ("≤", _quoted(phrasing.label(lowest[-1])))
    if whole_values and all(isinstance(phrasing.label(each), str) for each in whole_values):
        return any_of(each for each in whole_values if each <= max(threshold, whole_values[0]))
    if column.kind == "numeric":
        return "≤", phrasing.with_unit(exactly(threshold))
    # Rounding down to a whole second moves no value of the column across.
    by_day = not (column.low % 1 or column.high % 1 or threshold % 1)
    time = to_datetimes(np.array(np.floor(threshold * 86_400 + 1e-3) / 86_400))
    return "≤", str(time.astype("M8[D]" if by_day else "M8[s]")).replace("T", " ")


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
        else:
            decision, chance = node["conclusion"]
            yield f"{start}→ {decision}" + f" ({chance})" * bool(chance)
