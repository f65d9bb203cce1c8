"""Core rows and their held-out figures as plain values, and those as terminal text."""

import numpy as np

from suffice.reporting.console import say, table
from suffice.reporting.numbers import between, percent
from suffice.reporting.summary import Summary, jsonable
from suffice.selection.core_rows.estimator import CoreRows, spans_every_row
from suffice.selection.core_rows.evaluation import RowEvaluation
from suffice.support.errors import counted

_MOST_TRAITS, _WORST = 4, 10
_SHARES = "explained explained_interval random_explained random_range pca_explained"


def summarize(core: CoreRows, evaluation: RowEvaluation | None = None) -> Summary:
    """Write out core rows, counted from 1. docs/json.md lists the keys."""
    chosen = counted(len(core.order_), "core row")
    summary = {
        "kind": "core_rows",
        "columns": core.schema_.kinds(),
        "method": core.method,
        "selected": (core.order_ + 1).tolist(),
        "traits": _traits(core),
        "held_out": evaluation is not None,
    }
    if evaluation is None:
        return summary | {"finding": f"{chosen}, with no held-out figures. Pass X for those."}
    explained, pca, *draws = evaluation.shares.value
    random, worst = np.mean(draws), np.argsort(-evaluation.errors, kind="stable")[:_WORST]
    verb = "rebuilds" if len(core.order_) == 1 else "rebuild"
    finding = f"{chosen} {verb} {percent(explained, 0)} of the variance of held-out rows"
    if nothing := min(draws) > 1 - 1e-9 or spans_every_row(core.components_):
        finding = (
            f"A choice of {chosen} leaves nothing to rebuild, and is not clearly better than "
            "random rows that span this table too. So it has no score. Choose fewer."
        )
    elif evaluation.beats_random:
        finding += f", against {percent(random, 0)} for random rows."
    else:
        finding += f". That is not clearly better than random rows ({percent(random, 0)})."
    figures = {
        "finding": finding,
        "protocol": evaluation.protocol,
        "rows": evaluation.n_rows,
        "held_out_rows": len(evaluation.scored),
        "explained": explained,
        "explained_interval": evaluation.shares.interval[0],
        "random_explained": random,
        "random_range": (min(draws), max(draws)),
        "pca_explained": pca if pca >= max(explained, *draws) - 1e-6 else None,
        "beats_random": evaluation.beats_random,
        "worst": [{"row": evaluation.scored[i] + 1, "error": evaluation.errors[i]} for i in worst],
    }
    if nothing:
        figures |= dict.fromkeys(_SHARES.split()) | {"beats_random": False}
    return summary | jsonable(figures)


def print_core_rows(summary: Summary) -> None:
    """Print the finding, the rows, and their figure beside random rows and PCA."""
    say(summary["finding"], style="bold")
    chosen = ", ".join(map(str, summary["selected"]))
    say("Most useful first, and counted from 1 without the header: ", chosen)
    if summary["explained"] is None:
        return
    say()
    lines = [
        ("Core rows", "explained", f"{between(summary['explained_interval'])} (95%)"),
        ("Random rows", "random_explained", f"{between(summary['random_range'])} (all draws)"),
        ("PCA, the ceiling", "pca_explained", ""),
    ]
    rows = (
        [name, percent(summary[share]), spread]
        for name, share, spread in lines
        if summary[share] is not None
    )
    table(["Held out", "Rebuilt", "Range"], rows, align="lrl")
    say()
    say(
        f"Figures are from {summary['protocol']}, with the core rows chosen again without the "
        "rows scored.",
        style="dim",
    )


def _traits(core: CoreRows) -> list[list[str]]:
    """Name the values in which each core row lies farthest from the mean row."""
    encoding = core.parts_.table
    names, numeric, traits = encoding.names(), encoding.level < 0, []
    rows = core.components_[np.searchsorted(core.selected_, core.order_)]
    for row in rows - (core.mean_ - core.offset_) * core.scale_:
        # A row is described by the categories that it has, and not by those that it lacks.
        distance = np.where(numeric, np.abs(row), row)
        sides = np.where(numeric, np.where(row > 0, "high ", "low "), "")
        farthest = np.argsort(-distance, kind="stable")[:_MOST_TRAITS]
        traits.append([f"{sides[dim]}{names[dim]}" for dim in farthest if distance[dim] > 1e-9])
    return traits
