"""One subset for several targets, against the multi-task lasso and a forest's importances."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV, lasso_path
from sklearn.model_selection import KFold

import suffice
from benchmarks.common import cell, parser, print_table

SIZES = {"wq": [4, 8], "atp1d": [5, 10], "yeast": [10, 20]}


def folds(data: Path, name: str, seed: int) -> Iterator[list[np.ndarray]]:
    """Yield the training and the test rows of four folds, and their targets, standardised."""
    table = pd.read_parquet(data / "several_targets" / f"{name}.parquet").astype(float)
    targets = table.filter(like="target_")
    for fit, held in KFold(4, shuffle=True, random_state=seed).split(table):
        parts = []
        for part in table.drop(columns=targets.columns).to_numpy(), targets.to_numpy():
            spread = part[fit].std(axis=0)
            part = (part - part[fit].mean(axis=0)) / np.where(spread > 0, spread, 1)
            parts += [part[fit], part[held]]
        yield parts


def by_lasso(X: np.ndarray, Y: np.ndarray, k: int) -> np.ndarray:
    """Take the k largest weights, at the first penalty that leaves as many columns."""
    sizes = np.linalg.norm(lasso_path(X, Y, eps=0.01, max_iter=300, tol=1e-3)[1], axis=0)
    enough = np.flatnonzero((sizes > 0).sum(axis=0) >= k)
    return np.argsort(-sizes[:, enough[0] if len(enough) else -1])[:k]


def refitted(kept: np.ndarray, X: np.ndarray, new: np.ndarray, Y: np.ndarray) -> list[np.ndarray]:
    """Predict from these columns by a ridge regression, and by extra trees."""
    models = RidgeCV(np.geomspace(0.1, 1000, 9)), ExtraTreesRegressor(100, min_samples_leaf=3)
    models[1].set_params(random_state=0)
    return [model.fit(X[:, kept], Y).predict(new[:, kept]) for model in models]


def errors(k: int, parts: Sequence[list[np.ndarray]]) -> dict[str, float]:
    """Return squared errors as shares of a guess's. Columns get the better of two predictors."""
    runs = []
    for X, new, Y, truth in parts:
        ours = suffice.SupervisedSelector(k, task="regression").fit(X, Y)
        forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.3, random_state=0)
        chosen = ours.selected_, by_lasso(X, Y, k), forest.fit(X, Y).feature_importances_.argsort()
        guesses = [each for kept in chosen for each in refitted(kept[-k:], X, new, Y)]
        runs.append([((truth - each) ** 2).sum() for each in (0, ours.predict(new), *guesses)])
    guess, own, *others = np.sum(runs, axis=0)
    shares = [own, *np.reshape(others, (3, 2)).min(axis=1)] / guess
    return dict(zip(["own", "columns", "lasso", "forest"], shares, strict=True))


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table of docs/benchmarks/findings.md that is about several targets."""
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=0, help="of the folds; tune on another than 0")
    args = options.parse_args(argv)
    warnings.simplefilter("ignore")

    def row(name: str, k: int) -> list[object]:
        run = partial(errors, k, list(folds(args.data, name, args.seed)))
        found = cell(f"several/{name}-{k}-{args.seed}", run)
        return [name, k, *(f"{share:.3f}" for share in found.values())]

    header = ["table", "k", "our `predict`", "our columns", "the lasso's", "the forest's"]
    rows = (row(name, k) for name, sizes in SIZES.items() for k in sizes)
    print_table("Several targets: error as a share of a guess's", header, rows)


if __name__ == "__main__":
    main()
