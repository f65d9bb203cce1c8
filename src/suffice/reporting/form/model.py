"""A fitted model as the plain data that ``templates/advisers.js`` and its helpers read.

Arrays stay arrays here, and ``page.py`` writes them as bytes.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from suffice.boosting.forest import Forest
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.explanation.sequential.policy import Policy
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.dense import MaskedMLP
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.inputs.targets import item_ranges
from suffice.supervised.linear import Line
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import plain

Data = dict[str, Any]


def of_sequential(explainer: SequentialExplainer) -> Data:
    """Write out the networks, and the rules for what may be asked and when to stop."""
    model = explainer._reveal_model
    space, blend, rule = cast(TableSpace, model.space), model.tree_blend, model.stop_rule
    fixed = model.fixed_order
    return {
        "kind": "sequential",
        "centre": space.centre,
        "scale": space.scale,
        "knots": model.outcome.knots,
        "constraints": _constraints(model.constraints),
        "predictor": _predictor(model.predictor),
        "policy": _policy(model.policy, model.penalty),
        "leastGain": model.least_gain,
        "mustReveal": model.must_reveal,
        "mostSteps": model.depth,
        "band": model.band,
        "treeBlend": blend and vars(blend) | {"forest": _forest(blend.forest)},
        "fixedOrder": fixed
        and {"masks": fixed.masks.tolist(), "share": fixed.share}
        | {"owner": space.owner, "lines": list(map(_line, fixed.lines))},
        "stopRule": rule and vars(rule) | {"forecaster": _predictor(rule.forecaster)},
    }


def of_flowchart(chart: Flowchart) -> Data:
    """Write out the tree. Its nodes' training rows become the share that answered yes."""
    tree = chart.tree_
    return {
        "kind": "flowchart",
        "included": chart.constraints_.included,
        **{name: getattr(tree, name) for name in ("yes", "feature", "column", "threshold", "gaps")},
        "members": [np.flatnonzero(members).tolist() for members in tree.members],
        "yesShare": np.where(tree.is_split, tree.weight[tree.yes] / tree.weight, 0),
        "mean": tree.mean.tolist(),
    }


def of_subset(selector: SupervisedSelector) -> Data:
    """Write out the forests and the line whose predictions are mixed."""
    (mix,) = selector.mixes_
    return {
        "kind": "subset",
        "forests": [_forest(cast(Forest, forest)) for forest in mix.forests],
        "line": mix.line and _line(mix.line),
        "lineShare": mix.line_share,
        "least": mix.least,
    }


def of_scales(panel: ColumnSelector, margins: Any) -> Data:
    """Write out each scale's line from the chosen items, and the key of its short sum."""
    ridge, encoding, targets = panel.ridge_, panel.parts_.table, panel.targets_
    key, owner = replace(targets, scale=None).matrix().toarray(), encoding.owner[ridge.dims]
    places = np.searchsorted(panel.selected_, owner)
    short_key = np.zeros((len(panel.selected_), len(targets)))
    np.add.at(short_key, places, key[ridge.dims])
    ends = item_ranges(panel.item_range, targets, encoding).sum(axis=1)
    dimensions = {
        "place": places,
        "level": encoding.level[ridge.dims],
        "gapCounts": [encoding.gaps_count and panel.schema_.columns[j].has_gaps for j in owner],
        "mean": panel.mean_[ridge.dims],
        "reach": np.broadcast_to(ridge.reach, len(owner)),
    }
    scales = {
        "name": map(plain, targets.names),
        "weights": (ridge.weights @ key).T,
        "intercept": panel.mean_ @ key + panel._score_offsets(),
        "key": short_key.T,
        "offset": np.maximum(-short_key, 0).sum(axis=0) * ends,
        "margin": margins or [None] * len(targets),
    }
    return {
        "kind": "scales",
        "dimensions": _records(dimensions),
        "precision": list(ridge.precision),
        "scales": _records(scales),
    }


def _records(columns: Data) -> list[Data]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _line(line: Line) -> Data:
    return vars(line.terms) | {"weights": line.weights.T.tolist(), "intercept": line.intercept}


def _constraints(constraints: MaskConstraints) -> Data:
    return {
        "included": constraints.included,
        "open": constraints.open,
        "prerequisites": constraints.prerequisites,
    }


def _predictor(predictor: Predictor) -> Data:
    head = predictor.head
    return {"network": _network(predictor.network), "prior": head.prior, "places": head.places}


def _network(network: MaskedMLP) -> Data:
    names = ("source", "owner", "shape", "centre", "slope", "amplitude")
    return {
        "inputs": {name: getattr(network.inputs, name) for name in names},
        "layers": [{"weight": layer.weight, "bias": layer.bias} for layer in network.mlp.layers],
        "activation": network.activation,
    }


def _policy(policy: Policy, penalty: float) -> Data:
    """Write out the policy at the one penalty that the page uses."""
    price, openings, opening = np.array([penalty], np.float32), policy.openings, None
    if openings is not None:
        opening = openings.features[abs(np.log(price / openings.penalties)).argmin()]
    settled = {"prices": price * policy.prices.costs, "opening": opening}
    if not isinstance(policy.network, Prototypes):
        return settled | {"network": _network(policy.network), "context": policy.context(price)[0]}
    names = ("source", "owner", "low", "span", "means")
    prototypes = {name: getattr(policy.network, name) for name in names}
    prototypes["logCounts"] = policy.network.log_counts.tolist()
    return settled | {"prototypes": prototypes | {"sharpness": float(policy.network.sharpness)}}


def _forest(forest: Forest) -> Data:
    """Write out boosted trees in about a third of the bytes that a model file takes.

    Many splits make the same test, so each distinct test is listed once. ``nodes`` goes through
    the trees depth first, with the number of each split's test, and -1 for the next of ``leaves``.
    """
    starts = forest.level_start.tolist()
    left_levels = [
        tuple(np.flatnonzero(forest.level_left[start:stop]).tolist()) if stop > start else None
        for start, stop in pairwise(starts)
    ]
    thresholds = np.where(np.diff(starts) > 0, 0, forest.threshold)
    columns = forest.column.tolist(), thresholds.tolist(), forest.gap_left.tolist(), left_levels
    tests: dict[tuple[Any, ...], int] = {}
    test_of = [tests.setdefault(test, len(tests)) for test in zip(*columns, strict=True)]
    nodes, leaves, children = [], [], forest.children.tolist()
    waiting = forest.roots.ravel().tolist()[::-1]
    while waiting:
        if (node := waiting.pop()) < 0:
            leaves.append(forest.leaf_value[~node])
        else:
            waiting += children[node][::-1]
        nodes.append(-1 if node < 0 else test_of[node])
    return {
        "classes": forest.n_classes,
        "base": forest.base,
        "column": np.array([test[0] for test in tests], int),
        "threshold": np.array([test[1] for test in tests], float),
        "gapLeft": np.array([test[2] for test in tests], bool),
        "leftLevels": [test[3] for test in tests],
        "nodes": np.array(nodes, int),
        "leaves": np.array(leaves, np.float32),
    }
