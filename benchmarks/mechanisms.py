"""What each conditional mechanism of the sequential explainer buys: it is switched off in turn."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd

import suffice
from benchmarks import adult, guarantee, rivals
from benchmarks.common import cell, parser, print_table
from benchmarks.reason_codes import load_adult, load_telco
from benchmarks.small_tables import WIDE, Fold, folds, read, squared_errors
from suffice.datasets.switches import make_synthetic
from suffice.explanation.evaluator.setup import FeatureScreening, TrainingSetup
from suffice.explanation.sequential import explainer, plan
from suffice.explanation.sequential.guarantee import fitting

UNDER_A_BUDGET = (
    "screening shortlist short_training soft_labels look_ahead prototypes openings fine_tuning "
    "fixed_order"
)
UNDER_A_GUARANTEE = "high_fidelity forecaster tree_blend"


class Case(NamedTuple):
    """A data set's folds, and its budget."""

    name: str
    parts: Sequence[Fold]
    budget: int


def cases(data: Path) -> Iterator[Case]:
    """Yield both suites, S1 to S3 and MNIST. No test file is scored."""
    for line in pd.read_csv(data / "small" / "rivals.csv").itertuples():
        parts = list(folds(*read(data, line.table), seed=1))
        yield Case(line.table, parts[: 2 if line.table in WIDE else 4], line.k)
    for task in rivals.read_tasks(data / "suite", None, validation=True):
        y = (
            each.to_numpy().astype(str if task.classifies else float)
            for each in (task.y, task.y_test)
        )
        yield Case(task.name.split()[0], [(task.X, task.X_test, *y)], task.budget)
    for name, budget in ("S1", 4), ("S2", 4), ("S3", 5):
        X, y, _, _ = make_synthetic(name, 15_000, random_state=0)
        yield Case(name, [(X[:10_000], X[10_000:], y[:10_000], y[10_000:])], budget)
    digits = np.load(data / "mnist.npz")
    X, y = digits["X"][:20_000].reshape(-1, 28, 28), digits["y"][:20_000]
    yield Case("MNIST", [(X[:15_000], X[15_000:], y[:15_000], y[15_000:])], 20)


@contextmanager
def without(mechanism: str | None) -> Iterator[None]:
    """Switch one mechanism off, in the plan or else where it is built in."""

    def planned(*given: Any, **named: Any) -> plan.TrainingPlan:
        off = {mechanism: False} if mechanism else {}
        return replace(plan.plan_training(*given, **named), **off)

    def unscreened(inputs: Any, rows: Any, excluded: Any, detail: Any) -> FeatureScreening:
        return FeatureScreening(inputs, np.ones(len(excluded), np.float32))

    steps = property(lambda setup: setup.space.hyperparameters().steps(len(setup.train)))
    built_in = {
        "screening": patch.object(FeatureScreening, "of", unscreened),
        "short_training": patch.multiple(TrainingSetup, batch=256, steps=steps),
        "forecaster": patch.object(fitting, "_with_decisions", lambda setup, *_: setup),
    }
    with (
        patch.object(explainer, "plan_training", planned),
        patch.object(fitting, "plan_training", planned),
        built_in.get(mechanism, nullcontext()),
    ):
        yield


def under_a_budget(case: Case, mechanism: str | None) -> dict[str, Any]:
    """Return the squared error as a share of a guess's, the CPU time, and what ran."""
    errors, ran, start = [], set(), time.process_time()
    for X, new, y, truth in case.parts:
        how = {"task": "regression" if y.dtype.kind == "f" else "classification"}
        with without(mechanism):
            fitted = suffice.SequentialExplainer(
                case.budget, **how, patch_size=1 if X.ndim == 3 else None
            ).fit(X, y)
        errors.append(squared_errors(fitted, new, truth, y))
        ran |= {name for name, value in vars(fitted.plan_).items() if value}
    own, guess = np.sum(errors, axis=0)
    return {
        "value": own / guess + 0.005,
        "seconds": time.process_time() - start,
        "ran": sorted(ran),
    }


def under_a_guarantee(case: Case, mechanism: str | None) -> dict[str, Any]:
    """Return the features that follow boosted trees, and how often a saved explainer differs."""
    (X, new, y, _), start = case.parts[0], time.process_time()
    X, new = np.asarray(X), np.asarray(new)
    model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(X, y)
    how = {"model": model, "positive": model.classes_[1], "decision_threshold": 0.3}
    with without(mechanism):
        fitted = suffice.SequentialExplainer(max_disagreement=0.02, **how).fit(X)
    found = {"value": fitted.select(new).sum(axis=1).mean(), "ran": UNDER_A_GUARANTEE.split()}
    decided = fitted.predict(new)
    found["guessed"] = np.mean(fitted.set_params(model=None).predict(new) != decided)
    return found | {"seconds": time.process_time() - start}


def at_a_sensitivity(data: Path, mechanism: str | None) -> list[float]:
    """Ask four small tables for a sensitivity of 85%, and return that reached, and specificity."""
    rates = []
    for name, budget in ("heart", 4), ("pima", 3), ("sonar", 6), ("hepatitis", 4):
        X, y = read(data, name)
        positive, found = pd.Series(y).value_counts().index[-1], []
        for train, new, labels, truth in *folds(X, y, 1), *folds(X, y, 2):
            with without(mechanism):
                asked = suffice.SequentialExplainer(budget, sensitivity=0.85, positive=positive)
                found.append([asked.fit(train, labels).predict(new) == positive, truth == positive])
        decided, is_case = np.hstack(found)
        rates.append([decided[is_case].mean(), 1 - decided[~is_case].mean()])
    return np.mean(rates, axis=0)


def on_a_switch(mechanism: str | None) -> list[float]:
    """Return the accuracy of two features in each of ten tables, where one picks another."""
    scores = []
    for seed in range(10):
        X = (rng := np.random.default_rng(seed)).normal(size=(4000, 6))
        X[:, 0] = X[:, 0] > 0
        y = 3 * np.where(X[:, 0], X[:, 1], X[:, 2]) + rng.logistic(size=len(X)) > 0
        with without(mechanism):
            fitted = suffice.SequentialExplainer(2, random_state=seed).fit(X[:2000], y[:2000])
        scores.append(fitted.score(X[2000:], y[2000:]))
    return scores


def on_adult(data: Path, mechanism: str | None) -> list[float]:
    """Return the mean features in each of the twelve fits of ``benchmarks.guarantee``."""
    X, y = adult.load(data)
    model, folder = guarantee.boosting(X, y), f"guarantee/{mechanism or ''}"
    with without(mechanism):
        return [
            cell(f"{folder}{name}/{seed}", partial(guarantee.run, X, model, bound, seed))[0]
            for name, bound in guarantee.BOUNDS.items()
            for seed in range(3)
        ]


def compared(run: Callable[..., Any], among: Sequence[Case], mechanism: str) -> list[Any]:
    """Compare with and without a mechanism, on the data sets where it runs."""

    def result(case: Case, off: str | None) -> dict[str, Any]:
        return cell(f"mechanisms/{run.__name__}-{case.name}-{off}", partial(run, case, off))

    usual = {case.name: result(case, None) for case in among}
    found = {c.name: result(c, mechanism) for c in among if mechanism in usual[c.name]["ran"]}
    logs = pd.Series({name: np.log(found[name]["value"] / usual[name]["value"]) for name in found})
    seconds = [sum(runs[name]["seconds"] for name in found) for runs in (found, usual)]
    change = f"{np.expm1(logs.mean()):+.1%}" + f" ± {logs.sem():.1%}" * (len(logs) > 1)
    most = f"{logs.idxmax()}, {np.expm1(logs.max()):+.0%}"
    row = [f"`{mechanism}`", len(logs), change, most, f"{seconds[0] / seconds[1] - 1:+.0%}"]
    if run is under_a_guarantee:
        wrong = [np.mean([each["guessed"] for each in runs.values()]) for runs in (found, usual)]
        row.append("{:.2%}, from {:.2%}".format(*wrong))
    return row


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/mechanisms.md."""
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", help="some mechanisms")
    args = options.parse_args(argv)
    warnings.simplefilter("ignore")
    everything = list(cases(args.data))
    binary = [case for case in everything if case.name in ("spambase", "S1", "S3")]
    for name, (X, y, count) in ("Adult", load_adult(args.data)), ("Telco", load_telco(args.data)):
        X = adult.as_numbers(X).astype(float)
        binary.append(Case(name, [(X[:count], X[count:], y[:count], y[count:])], 0))
    for run, among, names, what in (
        (under_a_budget, everything, UNDER_A_BUDGET, "error"),
        (under_a_guarantee, binary, UNDER_A_GUARANTEE, "features"),
    ):
        names = [name for name in args.only or names.split() if name in names.split()]
        header = ["without", "data sets", f"{what}, ± its standard error", "at most", "time"]
        header += ["wrong guesses, once saved"] * (run is under_a_guarantee)
        print_table(
            run.__name__.replace("_", " "), header, (compared(run, among, n) for n in names)
        )
    rows = []
    for off in None, "soft_labels":
        rates = cell(f"mechanisms/sensitivity-{off}", partial(at_a_sensitivity, args.data, off))
        rows.append([off or "nothing", *(f"{rate:.0%}" for rate in rates)])
    print_table("at a sensitivity of 85%", ["without", "sensitivity", "specificity"], rows)
    rows = []
    for what, run, off in (
        ("accuracy on a switch", on_a_switch, "openings"),
        ("features on Adult", partial(on_adult, args.data), "high_fidelity"),
    ):
        usual, found = (cell(f"mechanisms/{what}-{m}", partial(run, m)) for m in (None, off))
        changes = pd.Series(found) - usual
        change = f"{changes.mean():+.3f} ± {changes.sem():.3f}"
        rows.append([f"`{off}`", what, f"{np.mean(usual):.3f}", change])
    print_table("where each is meant to help", ["without", "measure", "with", "change"], rows)


if __name__ == "__main__":
    main()
