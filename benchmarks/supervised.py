"""``SupervisedSelector`` and ``Flowchart``: real tables, a large table, planted effects."""

import resource
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy import special, stats

import suffice
from benchmarks import rivals
from benchmarks.common import apart, cell, parser, print_table, timed
from benchmarks.rivals import Task
from benchmarks.suite import FIXED_SUBSETS, error_ratio, explained, parse_tasks, result, rival_score

cpu_timed = partial(timed, clock=time.process_time)


def supervised(task: Task) -> dict[str, Any]:
    """The selector's columns under the rivals' LightGBM, and its own predictions."""
    selector = suffice.SupervisedSelector(task.budget, task=task.kind)
    seconds = cpu_timed(lambda: selector.fit(task.X, task.y))[1]
    own = selector.score(task.X_test, task.y_test)
    figures = {"own": own, "fit": seconds, "columns": selector.selected_}
    return rivals.score_columns(task, selector.selected_) | figures


def flowchart(task: Task) -> dict[str, float]:
    """A flow chart of any size, at the table's budget."""
    chart = suffice.Flowchart(task.budget, task=task.kind, max_leaves=None)
    return explained(chart, task) | {"leaves": chart.n_leaves_}


def flowchart_16(task: Task) -> dict[str, float]:
    """A flow chart of the default size, at the table's budget."""
    return explained(suffice.Flowchart(task.budget, task=task.kind), task)


def _print_with_means(title: str, header: Sequence[str], rows: list[list[Any]]) -> None:
    """Print scores to three digits, and the geometric mean of each column of ratios."""
    ratios = ["ratio" in name for name in header]
    columns = zip(ratios, zip(*rows, strict=True), strict=True)
    means = [float(stats.gmean(column)) if ratio else "" for ratio, column in columns]
    cells = (
        [
            f"{value:.{2 if ratio else 3}f}" if isinstance(value, float) else value
            for value, ratio in zip(row, ratios, strict=True)
        ]
        for row in [*rows, ["geometric mean", *means[1:]]]
    )
    print_table(title, header, cells)


def subsets(tasks: list[Task]) -> None:
    rows = []
    for task in tasks:
        ours = result(supervised, task)
        others = *FIXED_SUBSETS, rivals.forest_importance, rivals.mrmr
        best = max(task.listed.get(r.__name__) or rival_score(r, task) for r in others)
        columns, own = ([ours[key], error_ratio(ours[key], best)] for key in ("score", "own"))
        rows.append([task.name, task.budget, best, *columns, *own, f"{ours['fit']:.1f}"])
    header = ["table", "k", "best of five", "chosen columns", "error ratio", "own `predict`"]
    _print_with_means("Subsets", [*header, "error ratio", "fit, s"], rows)


def charts(tasks: list[Task]) -> None:
    rows = []
    for task in tasks:
        full, small = result(flowchart, task), result(flowchart_16, task)["score"]
        tree = rival_score(rivals.tree, task)
        unlimited = full["leaves"], f"{full['features']:.1f}", full["score"]
        ratios = error_ratio(full["score"], tree), error_ratio(small, full["score"])
        rows.append([task.name, task.budget, tree, *unlimited, ratios[0], small, ratios[1]])
    header = ["table", "k", "CART", "leaves", "features", "no limit", "ratio to CART"]
    _print_with_means("Flow charts", [*header, "16 leaves", "ratio to no limit"], rows)


def large_fit(k: int | None) -> dict[str, float]:
    """Time one search of 100,000 x 500 columns, ten of which matter, and then LightGBM."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 500))
    x = X.T[::50]
    logit = x[:4].sum(axis=0) / 2 + (x[4:7] ** 2 - 1).sum(axis=0) / 2 + x[7] * x[8] + np.sin(x[9])
    y = rng.random(len(X)) < special.expit(logit)
    selector, seconds = cpu_timed(lambda: suffice.SupervisedSelector(k).fit(X, y))
    figures = {
        "fit": seconds,
        "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "chosen": len(selector.selected_),
        "true": np.sum(selector.selected_ % 50 == 0),
    }
    boosting = lightgbm.LGBMClassifier(verbose=-1)
    return figures | {"boosting": cpu_timed(lambda: boosting.fit(X, y))[1]}


def many_classes_fit() -> dict[str, float]:
    """Choose 5 of 20 columns for 200 classes on 4,000 rows, with held-out figures."""
    rng, y = np.random.default_rng(0), np.arange(4000) % 200
    X = rng.normal(size=(4000, 20))
    X[:, :5] += 3 * rng.normal(size=(200, 5))[y]
    selector = suffice.SupervisedSelector(5, task="classification")
    found, seconds = cpu_timed(lambda: suffice.evaluate(selector, X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return {"true": np.sum(found.model.selected_ < 5), "seconds": seconds, "peak": peak}


def many_classes() -> None:
    run = cell("supervised/many-classes", partial(apart, many_classes_fit))
    row = [run["true"], f"{run['seconds']:.0f}", f"{run['peak']:.0f}"]
    print_table("200 classes", ["true columns of 5", "evaluate, s", "peak memory, MB"], [row])


def large() -> None:
    rows = []
    for k in 10, None:
        run = cell(f"supervised/large-{k}", partial(apart, large_fit, k))
        seconds = run["fit"], run["boosting"], run["fit"] / run["boosting"], run["peak"]
        rows.append([k, f"{run['true']} of {run['chosen']}", *(f"{s:.1f}" for s in seconds)])
    header = ["k", "true columns", "fit, s", "one boosting fit, s", "ratio", "peak memory, GB"]
    print_table("100,000 x 500", header, rows)


#: Each effect on the log odds or the mean, and the columns that it uses.
EFFECTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], set[int]]] = {
    "three U shapes": (lambda x: (x[[3, 40, 77]] ** 2 - 1).sum(axis=0), {3, 40, 77}),
    "a pure interaction": (lambda x: 2 * x[7] * x[60], {7, 60}),
    "both": (lambda x: x[3] ** 2 - 1 + 2 * x[7] * x[60], {3, 7, 60}),
    "none": (lambda x: np.zeros(x.shape[1]), set()),
}


def planted_fit(effect: str, classes: bool, seed: int) -> dict[str, bool]:
    """Search 1,000 x 100 columns with no k. The last ten are categories of 50 levels."""
    rng, (signal, truth) = np.random.default_rng(seed), EFFECTS[effect]
    X = pd.DataFrame(rng.normal(size=(1000, 100)))
    y = signal(X.to_numpy().T) + rng.logistic(size=len(X))
    X[list(range(90, 100))] = np.char.add("level ", rng.integers(50, size=(1000, 10)).astype(str))
    selector = suffice.SupervisedSelector(random_state=seed).fit(X, y > 0 if classes else y)
    # A selector that finds nothing still returns one column, and says that it is arbitrary.
    chosen = set(selector.selected_.tolist()) if selector.predicts_ else set()
    return {
        "all": truth <= chosen,
        "exact": truth == chosen,
        "levels": max(chosen, default=0) >= 90,
        "nothing": not selector.predicts_,
    }


def planted() -> None:
    rows = []
    for effect in EFFECTS:
        runs = [
            cell(f"supervised/{effect}-{seed}", partial(planted_fit, effect, seed % 2 == 0, seed))
            for seed in range(20 if effect == "none" else 10)
        ]
        counts = pd.DataFrame(runs).sum().tolist()
        rows.append([effect, len(runs), *(counts if EFFECTS[effect][1] else ["", "", *counts[2:]])])
    header = ["effect", "runs", "found all", "and no other", "took a 50-level column"]
    print_table("Planted effects", [*header, "said that nothing predicts"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/supervised.md."""
    on_suite, generated = (subsets, charts), (large, many_classes, planted)
    names = [part.__name__ for part in on_suite + generated]
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=names, default=names)
    args, tasks = parse_tasks(options, argv)
    parts = {part.__name__: partial(part, tasks) for part in on_suite}
    parts |= {part.__name__: part for part in generated}
    for name in args.only:
        parts[name]()


if __name__ == "__main__":
    main()
