"""Every explainer on S1 to S3, beside the figures of Jethani et al. (2021)."""

import argparse
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import suffice
from benchmarks.common import cell, print_table
from benchmarks.subset_models import predict_by_subset
from suffice.baselines import INVASE, L2X, BaseX
from suffice.datasets.switches import Synthetic, make_synthetic, selection_rates

BUDGETS = {"S1": 4, "S2": 4, "S3": 5}
METHODS = {
    "sequential": suffice.SequentialExplainer,
    "REAL-X, STEP": suffice.RealX,
    "REAL-X, simultaneous": partial(suffice.RealX, training="simultaneous"),
    "L2X": L2X,
    "INVASE": INVASE,
    "BASE-X": BaseX,
}
PUBLISHED = {
    "REAL-X, STEP": (0.778, 0.801, 0.872),
    "REAL-X, simultaneous": (0.774, 0.804, 0.873),
    "L2X": (0.742, 0.771, 0.848),
    "INVASE": (0.740, 0.783, 0.868),
    "BASE-X": (0.762, 0.773, 0.867),
}


@cache
def data(name: str, seed: int) -> tuple[Synthetic, Synthetic]:
    """Return 10,000 training rows and 10,000 test rows."""
    return make_synthetic(name, 10_000, [seed, 0]), make_synthetic(name, 10_000, [seed, 1])


@cache
def evaluator(name: str, seed: int) -> suffice.EvalX:
    """Fit the evaluator that scores every method, with a seed that none of them has."""
    return suffice.EvalX(random_state=1000 + seed).fit(*data(name, seed)[0][:2])


def run(method: str, name: str, seed: int) -> dict[str, Any]:
    """Fit one method, and score its masks of the test rows."""
    train, test = data(name, seed)
    fitted = METHODS[method](BUDGETS[name], random_state=seed).fit(train.X, train.y)
    masks = fitted.select(test.X)
    return {
        **selection_rates(masks, test.masks),
        "features": masks.sum(axis=1).mean(),
        "auroc": roc_auc_score(test.y, fitted.predict_proba(test.X)[:, 1]),
        "eauroc": roc_auc_score(test.y, evaluator(name, seed).predict_proba(test.X, masks)[:, 1]),
        "subsets": masks @ 2 ** np.arange(11),
    }


def result(method: str, name: str, seed: int) -> dict[str, Any]:
    """Return one saved run."""
    return cell(f"synthetic/{name}-{method}-{seed}", partial(run, method, name, seed))


def summary(method: str, name: str, seeds: int) -> list[str]:
    """Average a method's runs, with the worst seed's CFSR and size."""
    runs = [result(method, name, seed) for seed in range(seeds)]
    each = {key: np.array([run[key] for run in runs]) for key in runs[0]}
    published = PUBLISHED.get(method)
    return [
        name,
        method,
        str(seeds),
        f"{each['features'].mean():.2f} ({each['features'].max():.2f})",
        f"{each['tpr'].mean():.1f}",
        f"{each['fdr'].mean():.1f}",
        f"{each['cfsr'].mean():.1f} ({each['cfsr'].min():.1f})",
        f"{each['auroc'].mean():.3f}",
        f"{each['eauroc'].mean():.3f}",
        f"{published[list(BUDGETS).index(name)]:.3f}" if published else "",
    ]


def by_subset_models(name: str) -> dict[str, float]:
    """Score the first seed's masks by a separate model for each subset that any of them uses."""
    train, test = data(name, 0)
    subsets = np.array([result(method, name, 0)["subsets"] for method in METHODS])
    risks = predict_by_subset(train.X, train.y, test.X, subsets)
    scores = {m: roc_auc_score(test.y, row) for m, row in zip(METHODS, risks, strict=True)}
    return {**scores, "models": len(np.unique(subsets))}


def main(argv: Sequence[str] | None = None) -> None:
    """Print the comparison, and then eAUROC against cAUROC."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--other-seeds", type=int, default=2, help="for all but the two defaults")
    args = parser.parse_args(argv)
    seeds = {m: args.seeds if i < 2 else args.other_seeds for i, m in enumerate(METHODS)}
    header = ["set", "method", "seeds", "features (most)", "TPR", "FDR", "CFSR (least)"]
    print_table(
        "S1 to S3",
        [*header, "AUROC", "eAUROC", "published"],
        (summary(method, name, seeds[method]) for name in BUDGETS for method in METHODS),
    )
    own = {n: cell(f"synthetic/{n}-subset-models", partial(by_subset_models, n)) for n in BUDGETS}
    print_table(
        "eAUROC / cAUROC",
        ["method", *(f"{name} ({own[name]['models']} models)" for name in BUDGETS)],
        (
            [m, *(f"{result(m, n, 0)['eauroc']:.3f} / {own[n][m]:.3f}" for n in BUDGETS)]
            for m in METHODS
        ),
    )


if __name__ == "__main__":
    main()
