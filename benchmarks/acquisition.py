"""The sequential explainer beside published figures for acquiring features, and beside Anchors."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import suffice
from benchmarks import adult
from benchmarks.common import cell, mean_and_range, parser, print_table, run_parts, timed
from benchmarks.reason_codes import load_adult, load_telco

ANCHORED_ROWS, BOUND, SEEDS = 50, 0.05, 6
cpu_timed = partial(timed, clock=time.process_time)


def read(data: Path, name: str) -> list[Any]:
    """Return the training rows, their target, the test rows and theirs."""
    files = (data / "acquisition" / f"{name}.{part}.parquet" for part in ("train", "test"))
    return [part for t in map(pd.read_parquet, files) for part in (t.iloc[:, :-1], t.iloc[:, -1])]


def score(explainer: Any, X: Any, y: Any) -> float:
    """Return the AUROC of two classes, or the accuracy of more."""
    if len(explainer.classes_) > 2:
        return explainer.score(X, y)
    return roc_auc_score(y == explainer.classes_[1], explainer.predict_proba(X)[:, 1])


def by_size(data: Path, name: str) -> list[float]:
    """Fit once, and walk every test row for exactly 1, 2, ... steps."""
    X, y, new, truth = read(data, name)
    fitted, scores = suffice.SequentialExplainer(task="classification").fit(X, y), []
    for k in range(1, min(len(fitted.features_), 20) + 1):
        exact = fitted.with_budget(k)
        exact.max_features_, exact.threshold_ = k, -np.inf
        scores.append(score(exact, new, truth))
    return scores


def at_most_three(data: Path) -> list[float]:
    """Fit for the limit that GDFS is scored at. The score varies much with the seed."""
    X, y, new, truth = read(data, "spam")
    fits = (
        suffice.SequentialExplainer(3, max_features=3, random_state=seed) for seed in range(SEEDS)
    )
    return [score(each.fit(X, y), new, truth) for each in fits]


def published(data: Path) -> None:
    """Put our figures beside those of the papers."""
    bank, homes, spam = (
        cell(f"acquisition/{name}", partial(by_size, data, name))
        for name in ("bank", "california", "spam")
    )
    three = cell("acquisition/spam-3", partial(at_most_three, data))
    ours = ", ".join(f"{spam[k - 1]:.3f}" for k in (3, 5, 10, 20))
    rows = [
        ["bank", "mean AUROC", f"{np.mean(bank):.3f}", "SEFA 0.919; DIME and GDFS 0.907"],
        [
            "california",
            "mean accuracy",
            f"{np.mean(homes):.3f}",
            "SEFA 0.676; DIME 0.661; GDFS 0.653",
        ],
        ["spam", "AUROC at k = 3, 5, 10, 20", ours, "GDFS 0.926, 0.958, 0.969, 0.980"],
        ["spam", "AUROC with `max_features=3`", mean_and_range(three), "GDFS 0.926"],
    ]
    print_table("Exactly k features", ["table", "measure", "ours", "published"], rows)


def beside_anchors(X: Any, y: Any, n_train: int) -> dict[str, Any]:
    """Explain boosted trees' decisions in both ways, at the same share of 95%."""
    from anchor.anchor_tabular import AnchorTabularExplainer

    words, X = list(X.select_dtypes(exclude="number")), adult.as_numbers(X).astype(float).fillna(0)
    train, new = X[:n_train], X[n_train:]
    model = HistGradientBoostingClassifier(random_state=0).fit(train, y[:n_train] == y[0])
    ours = []
    for seed in range(SEEDS):
        explainer = suffice.SequentialExplainer(
            max_disagreement=BOUND, model=model, categorical=words, random_state=seed
        )
        _, fitting = cpu_timed(partial(explainer.fit, train))
        masks, seconds = cpu_timed(partial(explainer.select, new))
        ours.append([masks[:ANCHORED_ROWS].sum(axis=1).mean(), fitting, seconds])
    own_sizes, fit_times, select_times = np.transpose(ours)
    levels = {
        X.columns.get_loc(name): list(map(str, range(int(X[name].max()) + 1))) for name in words
    }
    theirs = AnchorTabularExplainer(["no", "yes"], list(X), train.to_numpy(), levels)
    np.random.seed(0)  # noqa: NPY002 - Anchors draws from the global generator.

    def size(row: np.ndarray) -> int:
        return len({*theirs.explain_instance(row, model.predict, 1 - BOUND).features()})

    sizes, slow = cpu_timed(lambda: list(map(size, new[:ANCHORED_ROWS].to_numpy())))
    return {
        "sizes": own_sizes,
        "their size": np.mean(sizes),
        "fit": fit_times.mean(),
        "ms": 1000 * select_times.mean() / len(new),
        "their ms": 1000 * slow / ANCHORED_ROWS,
    }


def anchors(data: Path) -> None:
    """Compare the size and the time of an explanation."""
    rows = []
    for name, load in {"Adult": load_adult, "Telco": load_telco}.items():
        run = cell(f"acquisition/anchors-{name}", partial(beside_anchors, *load(data)))
        sizes = mean_and_range(run["sizes"], 1), f"{run['their size']:.1f}"
        times = f"{run['fit']:.1f}", f"{run['ms']:.2f}", f"{run['their ms']:,.0f}"
        rows.append([name, *sizes, *times])
    header = ["table", "our features", "Anchors'", "our fit, s", "our ms a row", "Anchors'"]
    print_table("Beside Anchors", header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/suite.md that are about published rivals."""
    run_parts((published, anchors), parser(__doc__), argv)


if __name__ == "__main__":
    main()
