"""The features that a guarantee takes on Adult, and how often its bound fails."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import signal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import suffice
from benchmarks.adult import TRAIN, load
from benchmarks.common import cell, mean_and_range, parser, print_table
from suffice.explanation.sequential.guarantee.calibration import (
    LEVELS,
    Decided,
    certified_level,
    trace_of,
)
from suffice.explanation.sequential.guarantee.statement import Bounds

BOUNDS = {"5%": (0.05, True), "2%": (0.02, True), "1%": (0.01, True), "2% overall": (0.02, False)}
WEIGHTS = np.array([3, 2, 1.5, 1])
HARD = 0.32 * np.linalg.norm(WEIGHTS)
DRAWS, DRAWN_ROWS = 200, 4000


def boosting(X: Any, y: Any) -> Any:
    """Fit gradient boosting on the training rows, with a number for each category."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    words = make_column_selector(dtype_exclude="number")
    coded = make_column_transformer((encoder, words), remainder="passthrough")
    model = make_pipeline(coded, HistGradientBoostingClassifier(random_state=0))
    return model.fit(X[:TRAIN], y[:TRAIN])


def disagreement(explainer: Any, X: Any, full: Any) -> list[float]:
    """Return the share of rows that differ from the model: of all, and of each decision."""
    wrong = explainer.predict(X) != full
    return [wrong.mean(), *(wrong[full == name].mean() for name in explainer.classes_)]


def failures(explainer: Any, X: Any, full: Any, seed: int) -> int:
    """Calibrate again on draws from X, and count the draws whose bound fails on all of X.

    X is the population of the draws, so the share that ``predict`` gets wrong on it is the truth.
    """
    e, target = explainer, explainer.outcome_.target
    bounds = Bounds.of(e.max_disagreement, e.confidence, None, None, target, e.each_decision)
    rows = Decided(e.space_.encode(X), target.encode(full))
    trace = trace_of(e._reveal_model, rows, bounds)

    @cache
    def fails(level: int, refers: bool) -> bool:
        other = copy.copy(explainer)
        other.stop_rule_ = replace(e.stop_rule_, level=LEVELS[level], refers=refers)
        return bool((disagreement(other, X, full)[: len(bounds.limits)] > bounds.limits).any())

    plan = [(e.stop_rule_.refers, 1.0)]
    draws = np.random.default_rng(seed).integers(len(X), size=(DRAWS, DRAWN_ROWS))
    return sum(fails(*certified_level(trace[drawn], bounds, plan)) for drawn in draws)


def run(X: Any, model: Any, bound: tuple[float, bool], seed: int) -> list[float]:
    """Fit on the training rows, and measure on the others."""
    explainer = suffice.SequentialExplainer(
        max_disagreement=bound[0], each_decision=bound[1], model=model, random_state=seed
    )
    explainer.fit(X[:TRAIN])
    test, full = X[TRAIN:], model.predict(X[TRAIN:])
    masks = explainer.select(test)
    shares = [*disagreement(explainer, test, full), explainer._referred(masks).mean()]
    return [masks.sum(axis=1).mean(), *shares, failures(explainer, test, full, seed)]


def rare_decision(rng: np.random.Generator) -> tuple[Any, dict[str, Any], float]:
    """Return rows, their subjects or times, and the score above which the model decides 1."""
    return rng.normal(size=(4000, 4)), {}, 8.0


def subjects(rng: np.random.Generator) -> tuple[Any, dict[str, Any], float]:
    """Eight similar rows of each of 500 subjects."""
    groups = np.arange(4000) // 8
    X = 0.95 * rng.normal(size=(500, 4))[groups] + np.sqrt(1 - 0.95**2) * rng.normal(size=(4000, 4))
    return X, {"groups": groups}, 0.0


def time_order(rng: np.random.Generator) -> tuple[Any, dict[str, Any], float]:
    """A stationary series, in which neighbours correlate by 0.95."""
    X = signal.lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=(12_500, 4)), axis=0)
    return X[500:], {"time": np.arange(12_000)}, 0.0


def two_subgroups(rng: np.random.Generator) -> tuple[Any, dict[str, Any], float]:
    """Independent rows, of which the quarter nearest to the cut-off form a subgroup."""
    return rng.normal(size=(6000, 4)), {}, 0.0


def refitted(case: Any, seed: int) -> list[float]:
    """Fit a 5% bound anew, and return the largest share of a bound that fresh rows use up."""
    X, keys, cut = case(rng := np.random.default_rng(seed))

    def model(rows: Any) -> Any:
        return (rows[:, :4] @ WEIGHTS > cut).astype(int)

    asked = {"max_disagreement": 0.05, "model": model, "effort": 0.1, "random_state": seed}
    fresh = rng.normal(size=(100_000, 4))
    if case is two_subgroups:
        X, fresh = (np.c_[rows, abs(rows @ WEIGHTS) < HARD] for rows in (X, fresh))
        asked |= {"bound_by": 4, "exclude": 4}
    guarantee = (explainer := suffice.SequentialExplainer(**asked).fit(X, **keys)).guarantee_
    limits = np.array(list(guarantee.limits().values()))
    used = disagreement(explainer, fresh, model(fresh)) / limits
    for flag, subgroup in enumerate(guarantee.by_subgroup or ()):
        rows, own = fresh[fresh[:, 4] == flag], list(guarantee.limits(subgroup=subgroup).values())
        used = np.r_[used, np.divide(disagreement(explainer, rows, model(rows)), own)]
    return [used.max(), limits.max(), guarantee.calibration_rows, guarantee.mean_features]


def print_refits(seeds: int) -> None:
    """Count the whole fits in which some decision's bound fails."""
    rows = []
    for case in rare_decision, subjects, time_order, two_subgroups:
        name = case.__name__
        runs = [cell(f"guarantee/{name}/{s}", partial(refitted, case, s)) for s in range(seeds)]
        used, loosest, counted, features = np.array(runs).T
        means = f"{counted.mean():.0f}", f"{loosest.mean():.1%}", f"{features.mean():.1f}"
        rows.append([name.replace("_", " "), *means, int((used > 1).sum())])
    headers = ["rows", "calibration rows", "loosest bound", "features", f"failures in {seeds} fits"]
    print_table("A guarantee on rare decisions and dependent rows", headers, rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the means over some seeds."""
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--refits", type=int, default=40)
    args = options.parse_args(argv)
    warnings.simplefilter("ignore", suffice.Notice)
    print_refits(args.refits)
    X, y = load(args.data)
    model, rows = boosting(X, y), []
    for name, bound in BOUNDS.items():
        runs = np.array(
            [
                cell(f"guarantee/{name}/{seed}", partial(run, X, model, bound, seed))
                for seed in range(args.seeds)
            ]
        )
        _, *shares, _ = runs.mean(axis=0)
        spread = mean_and_range(runs[:, 0], 2)
        failed = ", ".join(f"{count:.0f}" for count in runs[:, -1])
        rows.append([name, spread, *(f"{share:.1%}" for share in shares), failed])
    headers = [
        "bound",
        "features",
        "differ",
        "of <=50K",
        "of >50K",
        "referred",
        f"failures in {DRAWS} draws",
    ]
    print_table("A guarantee on Adult", headers, rows)


if __name__ == "__main__":
    main()
