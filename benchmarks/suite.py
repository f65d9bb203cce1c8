"""Twelve real tables: suffice against what a user would try instead."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import suffice
from benchmarks import rivals
from benchmarks.common import cell, parser, print_table, timed
from benchmarks.rivals import Task


def explained(explainer: Any, task: Task) -> dict[str, float]:
    """Fit an explainer, and return its score and the mean number of features that it shows."""
    features = explainer.fit(task.X, task.y).select(task.X_test).sum(axis=1).mean()
    return {"score": explainer.score(task.X_test, task.y_test), "features": features}


def sequential(task: Task) -> dict[str, float]:
    """The sequential explainer at the table's budget."""
    return explained(suffice.SequentialExplainer(task.budget, task=task.kind), task)


def evalx(task: Task) -> dict[str, float]:
    """``EvalX`` with every feature shown, and its log loss as a multiple of the class shares'."""
    evaluator = suffice.EvalX(task=task.kind).fit(task.X, task.y)
    figures = {"score": evaluator.score(task.X_test, task.y_test)}
    if task.classifies:
        truth = task.y_test.to_numpy()[:, None] == evaluator.classes_
        own = np.log(evaluator.predict_proba(task.X_test)[truth]).sum()
        shares = truth.sum(axis=0) @ np.log(task.y.value_counts(normalize=True)[evaluator.classes_])
        figures["log loss"] = own / shares
    return figures


FIXED_SUBSETS = (rivals.forward_selection, rivals.top_gain, rivals.linear_selection)
#: Each of our methods, and the rivals whose best it has to beat.
CONTESTS: dict[Callable[..., Any], Sequence[Callable[..., Any]]] = {
    sequential: (*FIXED_SUBSETS, rivals.tree),
    evalx: (rivals.boosting_all,),
}


def result(method: Callable[[Task], dict[str, float]], task: Task) -> dict[str, float]:
    """Run a method on a table, unless an earlier run has."""

    def run() -> dict[str, float]:
        figures, seconds = timed(partial(method, task))
        return figures | {"seconds": seconds}

    return cell(f"suite/{task.name}-{method.__name__}", run)


def rival_score(rival: Callable[[Task], dict[str, float]], task: Task) -> float:
    """Take the better of this run and the listed one, so that a weak rerun flatters nobody."""
    return max(result(rival, task)["score"], task.listed.get(rival.__name__, -np.inf))


def error_ratio(ours: float, theirs: float) -> float:
    """Compare errors, with half a point added so that near-perfect scores do not dominate."""
    return (1.005 - ours) / (1.005 - theirs)


def parse_tasks(
    options: argparse.ArgumentParser, argv: Sequence[str] | None
) -> tuple[argparse.Namespace, list[Task]]:
    """Add the options that choose the tables, parse them all, and read those tables."""
    options.add_argument("--tables", nargs="+")
    options.add_argument(
        "--validation", action="store_true", help="score a quarter of the training rows, to tune by"
    )
    args = options.parse_args(argv)
    warnings.simplefilter("ignore", suffice.Notice)
    return args, rivals.read_tasks(args.data / "suite", args.tables, args.validation)


def main(argv: Sequence[str] | None = None) -> None:
    """Print a table for each contest, with the geometric mean of its error ratios."""
    options = parser(__doc__)
    options.add_argument("--methods", nargs="+", choices=[method.__name__ for method in CONTESTS])
    args, tasks = parse_tasks(options, argv)
    for method, others in CONTESTS.items():
        if args.methods and method.__name__ not in args.methods:
            continue
        rows, ratios, seconds = [], [], 0.0
        extra = "features" if method is sequential else "log loss"
        for task in tasks:
            ours, theirs = result(method, task), [rival_score(rival, task) for rival in others]
            ratios.append(error_ratio(ours["score"], max(theirs)))
            seconds += ours["seconds"]
            figure = f"{ours[extra]:.2f}" if extra in ours else ""
            scores = (f"{score:.3f}" for score in (ours["score"], *theirs))
            rows.append([task.name, task.budget, figure, *scores, f"{ratios[-1]:.2f}"])
        names = (each.__name__.replace("_", " ") for each in (method, *others))
        mean = np.exp(np.log(ratios).mean())
        title = f"{method.__name__}: error ratio {mean:.3f}, in {seconds:.0f} s"
        print_table(title, ["table", "k", extra, *names, "error ratio"], rows)


if __name__ == "__main__":
    main()
