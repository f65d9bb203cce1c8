"""What became of the held-out rows at each node of a flow chart."""

from dataclasses import dataclass

import numpy as np

from suffice.explanation.flowchart.estimator import Flowchart
from suffice.labelled.dataset import Dataset
from suffice.support.arrays import Array, Index
from suffice.support.intervals import Interval, mean_interval, share_interval


@dataclass(frozen=True)
class Observed:
    """The rows at a node, and their share of its tracked class or their mean target."""

    rows: int
    value: float
    interval: Interval


def observe_nodes(chart: Flowchart, dataset: Dataset) -> list[Observed]:
    """Send the rows of ``dataset`` through the chart. The result follows ``chart.nodes_``."""
    rows, classes = dataset.rows, dataset.target.classes.tolist()
    units = dataset.units(np.arange(len(rows)))
    reaching: dict[int, Index] = {}
    for here, nodes in chart.tree_.walk(rows.values):
        order = np.argsort(nodes, kind="stable")
        ids, starts = np.unique(nodes[order], return_index=True)
        reaching |= dict(zip(ids.tolist(), np.split(here[order], starts[1:]), strict=True))
    found = []
    for node in chart.nodes_:
        if (at := reaching.get(node.id)) is None:
            found.append(Observed(0, np.nan, (np.nan, np.nan)))
        elif classes:
            hits = rows.labels[at] @ np.array([name == node.tracked for name in classes], float)
            found.append(_observe(hits, rows.weights[at], units[at], is_share=True))
        else:
            found.append(_observe(rows.codes[at], rows.weights[at], units[at], is_share=False))
    return found


def _observe(values: Array, weights: Array, units: Index, is_share: bool) -> Observed:
    interval = (share_interval if is_share else mean_interval)(values, weights, units)
    return Observed(len(values), float(np.average(values, weights=weights)), interval)
