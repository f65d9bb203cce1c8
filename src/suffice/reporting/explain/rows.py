"""Explained rows as plain data: examples, the use of each feature, and the commonest paths."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import is_pandas, take_rows
from suffice.data.images import as_images
from suffice.data.text import plain_word
from suffice.explanation.explanation import Explanation, RowExplanation, value_in_words
from suffice.io.wording import Phrasing, Phrasings
from suffice.labelled.spaces.image import PatchSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.reporting.explain.words import estimate, walk
from suffice.reporting.summary import Summary, jsonable
from suffice.support.errors import UnseenCategories, silenced

# These keep a page small, however many rows there are and however much each shows.
_MOST_ROWS, _MOST_REVEALS, _MOST_IMAGES = 1500, 12_000, 48
_MOST_WORDS, _THUMBNAIL = 50, 96
Node = dict[str, Any]

_DEEPEST, _MOST_NODES, _MOST_SETS, _LEAST_SHARE = 5, 16, 8, 0.02
_NAMED_VALUES, _NAMED_FEATURES = 3, 8


def describe(
    explanation: Explanation, X: Any, y: Any, labels: Sequence[str], words: Phrasings
) -> Summary:
    """Describe the rows as a whole, and list some. X and y may be None."""
    space = explanation.space
    is_text = isinstance(space, TextSpace)
    chosen = _sample(explanation, _MOST_IMAGES if isinstance(space, PatchSpace) else _MOST_ROWS)
    actual = _actual(explanation, y)
    worded = _Worded(words, explanation.outcome.target.column.name)
    examples = [
        _example(worded.row(explanation[row]), labels[row], worded.decision(actual[row]))
        for row in chosen
    ]
    if X is not None and isinstance(space, TextSpace):
        for example, said in zip(examples, space.words(take_rows(X, chosen)), strict=True):
            example["words"] = said
    if X is not None and isinstance(space, PatchSpace):
        for example, pixels in zip(examples, _thumbnails(take_rows(X, chosen), space), strict=True):
            example["pixels"] = pixels
    return {
        "explained_rows": len(explanation),
        "mean_features": float(np.mean([len(names) for names in explanation.names])),
        "mean_cost": None if explanation.costs is None else float(explanation.costs.mean()),
        "usage": _word_usage(explanation) if is_text else _usage(explanation),
        "in_order": in_order(explanation),
        "paths": [] if is_text else worded.paths(common_paths(explanation), None),
        "agreement": _agreement(explanation),
        "examples": examples,
    }


@dataclass(frozen=True)
class _Worded:
    """Puts the user's words in the place of the names and codes that people are to read."""

    words: Phrasings
    target: str

    def decision(self, value: Any) -> Any:
        return self._of(self.target).label(value)

    def row(self, row: RowExplanation) -> RowExplanation:
        if not self.words:
            return row
        reveals = [
            r._replace(feature=self._of(r.feature).name(r.feature), value=self._value(*r[:2]))
            for r in row.reveals
        ]
        classes = {name: getattr(row, name) for name in ("decision", "tracked", "model_decision")}
        return replace(row, reveals=reveals, **{k: self.decision(v) for k, v in classes.items()})

    def paths(self, nodes: list[Node], before: str | None) -> list[Node]:
        return [
            node
            | {
                "feature": self._of(node["feature"]).name(node["feature"]),
                "when": node["when"]
                and " or ".join(map(self._of(before).label, node["when"].split(" or "))),
                "decision": self.decision(node["decision"]),
                "children": self.paths(node["children"], node["feature"]),
            }
            for node in nodes
        ]

    def _of(self, name: Any) -> Phrasing:
        return self.words.get(str(name), Phrasing())

    def _value(self, name: Any, value: Any) -> Any:
        phrasing = self._of(name)
        is_amount = isinstance(label := phrasing.label(value), int | float)
        return phrasing.with_unit(value_in_words(label)) if is_amount else label


def row_labels(X: Any, positions: NDArray[np.intp]) -> list[str]:
    """Number the rows of X from 1, or as pandas did. An index with a name may be private.

    With no X, a row has the position at which ``explanation[i]`` finds it.
    """
    if X is None:
        return [f"Position {position}" for position in positions]
    if is_pandas(X) and X.index.name is None and X.index.dtype.kind in "iu":
        return [f"Index {key}" for key in X.index]
    return [f"Row {position + 1}" for position in positions]


def commonest_first(shares: dict[str, float]) -> dict[str, float]:
    """Sort shares, largest first."""
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def _sample(explanation: Explanation, most: int) -> NDArray[np.intp]:
    """Draw rows at random, taking turns among the decisions so that a rare one is seen early."""
    order = np.random.default_rng(0).permutation(len(explanation))
    if not explanation.outcome.is_regression:
        kinds = np.unique(explanation.decisions[order], return_inverse=True)[1]
        if explanation.differs is not None:
            kinds = 2 * kinds + explanation.differs[order]
        turn = np.empty(len(order), dtype=np.intp)
        for kind in np.unique(kinds):
            turn[kinds == kind] = np.arange(np.sum(kinds == kind))
        order = order[np.argsort(turn, kind="stable")]
    reveals = np.cumsum([len(explanation.names[row]) for row in order[:most]])
    return order[: max(1, np.searchsorted(reveals, _MOST_REVEALS, side="right"))]


def _actual(explanation: Explanation, y: Any) -> list[Any]:
    if y is None:
        return [None] * len(explanation)
    target = explanation.outcome.target
    with silenced(UnseenCategories):
        codes, classes = target.encode(y).tolist(), target.classes.tolist()
    return [None if np.isnan(code) else classes[int(code)] if classes else code for code in codes]


def _example(row: RowExplanation, label: str, actual: Any) -> Summary:
    reveals = [{**r._asdict(), "value": value_in_words(r.value)} for r in row.reveals]
    return jsonable(
        {
            "row": label,
            "decision": row.decision,
            "actual": actual,
            "tracked": row.tracked,
            "baseline": row.baseline,
            "prediction": row.prediction,
            "reveals": reveals,
            "stop": row.stop,
            "model_decision": row.model_decision,
            "model_prediction": row.model_prediction,
            "differs": row.differs,
            "cost": row.cost,
            "sentence": str(row),
            "words": None,
            "pixels": None,
        }
    )


def _thumbnails(X: Any, space: PatchSpace) -> list[Any]:
    """Put the images on one scale from 0 to 255, keeping every few pixels of large ones."""
    images = as_images(X, space.shape).astype(np.float32)
    step = -(-max(space.shape[:2]) // _THUMBNAIL)
    images = images[:, ::step, ::step, :3] if space.shape[2] >= 3 else images[:, ::step, ::step, 0]
    return (255 * (images - images.min()) / (np.ptp(images) or 1)).round().astype(int).tolist()


def _usage(explanation: Explanation) -> dict[str, float]:
    counts = Counter(name for names in explanation.names for name in names)
    names = explanation.space.features.names
    return commonest_first({name: counts[name] / len(explanation) for name in names})


def _word_usage(explanation: Explanation) -> dict[str, float]:
    """A word's position says little, so count the words themselves."""
    counts = Counter(
        word for words in explanation.values for word in dict.fromkeys(map(plain_word, words))
    )
    return {word: count / len(explanation) for word, count in counts.most_common(_MOST_WORDS)}


def _agreement(explanation: Explanation) -> list[Summary] | None:
    if explanation.differs is None:
        return None
    target = explanation.outcome.target
    codes = target.encode(explanation.model_decisions)
    return [
        {
            "decision": jsonable(decision),
            "rows": int(np.sum(codes == target.class_index(decision))),
            "agreement": share,
        }
        for decision, share in explanation.agreement().items()
    ]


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
    return not np.isin(explanation.stops, ["selected", "confirmed", "extended"]).all()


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
