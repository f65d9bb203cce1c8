"""The sequential explainer on Adult, against the best fixed columns and a model that it mimics."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import OrdinalEncoder

import suffice
from benchmarks.common import cell, parser, print_table

TRAIN, BUDGET = 24_000, 4


def load(folder: Path) -> tuple[Any, Any]:
    """Return the shuffled table, as a pandas frame, and its labels."""
    table = suffice.read_table(folder / "tables" / "adult.data").to_pandas()
    table = table.iloc[np.random.default_rng(0).permutation(len(table))]
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def run(X: Any, y: Any, seed: int) -> dict[str, list[float]]:
    """Score the explainer, and the best of all fixed subsets, by one independent evaluator."""
    explainer = suffice.SequentialExplainer(BUDGET, random_state=seed).fit(X[:TRAIN], y[:TRAIN])
    evaluator = suffice.EvalX(random_state=1000 + seed).fit(X[:TRAIN], y[:TRAIN])

    def loss_of(subset: Any) -> float:
        return log_loss(y[:4096], evaluator.predict_proba(X[:4096], np.tile(subset, (4096, 1))))

    columns = np.arange(X.shape[1])
    fixed = min((np.isin(columns, subset) for subset in combinations(columns, BUDGET)), key=loss_of)
    shape, figures = X[TRAIN:].shape, {}
    for name, masks in {
        "sequential": explainer.select(X[TRAIN:]),
        "best fixed four": np.broadcast_to(fixed, shape),
        "all features": np.ones(shape),
    }.items():
        risks = evaluator.predict_proba(X[TRAIN:], masks)[:, 1]
        figures[name] = [
            masks.sum(1).mean(),
            roc_auc_score(y[TRAIN:], risks),
            log_loss(y[TRAIN:], risks),
        ]
    return figures


def as_numbers(X: Any) -> Any:
    """Give each category a number, for scikit-learn's boosting."""
    coded, words = X.copy(), X.select_dtypes(exclude="number").columns
    coded[words] = OrdinalEncoder().fit_transform(X[words])
    return coded


def agreement(X: Any, y: Any) -> dict[str, float]:
    """Mimic gradient boosting from all features, and count the test rows with its decision."""
    X = as_numbers(X)
    model = HistGradientBoostingClassifier(random_state=0).fit(X[:TRAIN], y[:TRAIN])
    risks, decisions = model.predict_proba(X[:TRAIN])[:, 1], model.predict(X[TRAIN:])
    surrogate = HistGradientBoostingRegressor(max_iter=500, random_state=0)
    log_odds = surrogate.fit(X[:TRAIN], logit(risks)).predict(X[TRAIN:])
    explainer = suffice.SequentialExplainer(X.shape[1], model=model).fit(X[:TRAIN])
    mimics = {
        "boosted surrogate": model.classes_[(log_odds > 0).astype(int)],
        "`EvalX`": suffice.EvalX(model=model).fit(X[:TRAIN]).predict(X[TRAIN:]),
        "sequential": explainer.predict(X[TRAIN:]),
    }
    return {name: np.mean(predicted == decisions) for name, predicted in mimics.items()}


def main(argv: Sequence[str] | None = None) -> None:
    """Print the scores over three seeds, and the agreement with a model."""
    options = parser(__doc__)
    options.add_argument("--only", choices=["scores", "agreement"])
    args = options.parse_args(argv)
    X, y = load(args.data)
    if args.only in (None, "scores"):
        runs = [cell(f"adult/{seed}", partial(run, X, y, seed)) for seed in range(3)]
        means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
        rows = [[name, f"{a:.2f}", f"{b:.4f}", f"{c:.4f}"] for name, (a, b, c) in means.items()]
        print_table("Adult", ["masks", "features", "eAUROC", "log loss"], rows)
    if args.only in (None, "agreement"):
        shares = cell("adult/agreement", partial(agreement, X, y))
        rows = [[name, f"{share:.2%}"] for name, share in shares.items()]
        print_table("Agreement with gradient boosting", ["from all features", "agreement"], rows)


if __name__ == "__main__":
    main()
