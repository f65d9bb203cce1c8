"""The commonest orders in which features are revealed, as a tree."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from suffice.explanation.explanation import Explanation, value_in_words
from suffice.reporting.explain.words import estimate, walk
from suffice.reporting.summary import jsonable

Node = dict[str, Any]

_DEEPEST, _MOST_NODES, _MOST_SETS, _LEAST_SHARE = 5, 16, 8, 0.02
_NAMED_VALUES, _NAMED_FEATURES = 3, 8


def common_paths(explanation: Explanation) -> list[Node]:
    """Return the roots of the tree, commonest first.

    A node is the rows that reveal ``feature`` next, or that stop if that is None. It has their
    ``share`` of all rows, the values of the feature before that led them here (``when``), their
    commonest ``decision`` or mean estimate, and ``children``. An explainer that chooses all at
    once has no order, so its nodes are the commonest sets of features.
    """
    if not in_order(explanation):
        return _common_sets(explanation)
    roots = _branches(explanation, list(range(len(explanation))), 0)
    shares = sorted((node["share"] for _, node in walk(roots)), reverse=True)
    return _pruned(roots, shares[_MOST_NODES] if len(shares) > _MOST_NODES else 0)


def in_order(explanation: Explanation) -> bool:
    """Whether the features were revealed one by one, and not chosen all at once."""
    return bool((explanation.stops != "selected").any())


def _branches(explanation: Explanation, rows: list[int], depth: int) -> list[Node]:
    """Divide rows by their next feature, and by the last value if that is one of a few."""
    last = {row: explanation.values[row][depth - 1] if depth else None for row in rows}
    few = depth > 0 and len(set(map(str, last.values()))) <= _NAMED_VALUES
    branches = defaultdict(list)
    for row in rows:
        names = explanation.names[row]
        branches[names[depth] if depth < len(names) else None, few and str(last[row])].append(row)
    nodes = []
    for (feature, _), group in sorted(branches.items(), key=lambda pair: -len(pair[1])):
        if len(group) < _LEAST_SHARE * len(explanation):
            break
        node = _node(explanation, feature, group)
        if depth and len(branches) > 1:
            node["when"] = _values([last[row] for row in group])
        if feature is not None and depth + 1 < _DEEPEST:
            node["children"] = _branches(explanation, group, depth + 1)
        nodes.append(node)
    return nodes


def _node(explanation: Explanation, feature: str | None, rows: list[int]) -> Node:
    decisions = explanation.decisions[rows]
    usual = (
        decisions.mean()
        if explanation.outcome.is_regression
        else Counter(decisions.tolist()).most_common(1)[0][0]
    )
    share = len(rows) / len(explanation)
    return {
        "feature": feature,
        "when": None,
        "share": share,
        "decision": jsonable(usual),
        "children": [],
    }


def _pruned(nodes: list[Node], floor: float) -> list[Node]:
    """A child never has more rows than its parent, so this leaves a tree."""
    return [
        node | {"children": _pruned(node["children"], floor)}
        for node in nodes
        if node["share"] > floor
    ]


def _values(values: list[Any]) -> str | None:
    """Give a range of numbers, or the commonest categories."""
    if any(isinstance(value, dict) for value in values):
        return None
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    if len(set(numbers)) > _NAMED_VALUES:
        text = " to ".join(estimate(float(end)) for end in (np.min(numbers), np.max(numbers)))
        return text + " or missing" * (len(numbers) < len(values))
    names = [name for name, _ in Counter(map(value_in_words, values)).most_common()]
    return " or ".join(names[:_NAMED_VALUES] + ["others"] * (len(names) > _NAMED_VALUES))


def _common_sets(explanation: Explanation) -> list[Node]:
    by_set = defaultdict(list)
    for row, names in enumerate(explanation.names):
        by_set[tuple(sorted(names))].append(row)
    commonest = sorted(by_set.items(), key=lambda pair: -len(pair[1]))[:_MOST_SETS]
    return [
        _node(explanation, " + ".join(names) or None, rows)
        for names, rows in commonest
        if len(rows) >= _LEAST_SHARE * len(explanation) and len(names) <= _NAMED_FEATURES
    ]
