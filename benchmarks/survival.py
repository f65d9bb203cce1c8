"""Selection for a time to an event, against Cox models, and chances at a horizon."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import suffice
from benchmarks.common import cell, parser, print_table, run_parts
from suffice.labelled.survival import cox

SIZES = {"gbsg2": 3, "whas500": 4, "gse7390": 5, "support2": 6}
RIVALS = ("single", "stepwise", "coxnet")


def folds(data: Path, name: str, seed: int) -> list[tuple[Any, ...]]:
    """List the training and the test rows of four folds, and their targets."""
    table = pd.read_csv(data / "survival" / f"{name}.csv")
    X, y = table.drop(columns=["time", "event"]), Surv.from_dataframe("event", "time", table)
    splits = StratifiedKFold(4, shuffle=True, random_state=seed).split(X, y["event"])
    return [(X.iloc[fit], X.iloc[held], y[fit], y[held]) for fit, held in splits]


def designs(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardise and one-hot encode both, and give the column that each term comes from."""
    both = pd.concat([X, new])
    parts = [pd.get_dummies(both[[name]], drop_first=True).astype(float) for name in both]
    terms = pd.concat(parts, axis=1)
    fitted = terms.iloc[: len(X)]
    values = ((terms.fillna(fitted.median()) - fitted.mean()) / fitted.std().replace(0, 1)).values
    owner = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return values[: len(X)], values[len(X) :], owner


def likelihood(terms: np.ndarray, y: np.ndarray) -> float:
    """Return the log partial likelihood of a Cox model, which ranks columns in both searches."""
    times = np.where(y["event"], y["time"], -y["time"])
    scores = terms @ cox(terms, times, np.ones(len(y)), 0.1)
    order = np.argsort(y["time"])
    at_risk = np.cumsum(np.exp(scores[order])[::-1])[::-1]
    return (scores - np.log(at_risk[np.searchsorted(y["time"][order], y["time"])]))[
        y["event"]
    ].sum()


def of_rivals(k: int, parts: Sequence[tuple[Any, ...]]) -> dict[str, float]:
    """Choose in three ways, and refit Cox. Coxnet also predicts itself, and gets the better."""
    scores = []
    for X, new, y, truth in parts:
        train, test, owner = designs(X, new)

        def fit(columns: list[int], train: Any = train, y: Any = y, owner: Any = owner) -> float:
            return likelihood(train[:, np.isin(owner, columns)], y)

        chosen = {"single": sorted(set(owner), key=lambda j: -fit([j]))[:k], "stepwise": []}
        for _ in range(k):
            so_far = chosen["stepwise"]
            so_far.append(max(set(owner) - {*so_far}, key=lambda j: fit([*so_far, j])))
        path = CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=0.01).fit(train, y).coef_.T
        weights = [each for each in path if len(set(owner[each != 0])) <= k][-1]
        chosen["coxnet"] = list(set(owner[weights != 0]))
        risks = [
            CoxPHSurvivalAnalysis(alpha=0.1).fit(train[:, kept], y).predict(test[:, kept])
            for kept in (np.isin(owner, chosen[name]) for name in RIVALS)
        ]
        scores.append([harrell(truth, risk) for risk in (*risks, test @ weights)])
    single, stepwise, *coxnet = np.mean(scores, axis=0)
    return dict(zip(RIVALS, (single, stepwise, max(coxnet)), strict=True))


def harrell(y: np.ndarray, risks: np.ndarray) -> float:
    """Score by scikit-survival's concordance."""
    return concordance_index_censored(y["event"], y["time"], risks)[0]


def ours(k: int, parts: Sequence[tuple[Any, ...]]) -> dict[str, float]:
    """Return the mean concordance, and how far ``score`` ever is from scikit-survival's."""
    fits = [(suffice.SupervisedSelector(k).fit(X, y), new, truth) for X, new, y, truth in parts]
    own = np.array([[harrell(y, fit.predict(X)), fit.score(X, y)] for fit, X, y in fits])
    return {"score": own[:, 0].mean(), "apart": np.ptp(own, axis=1).max()}


def tables(data: Path, seeds: Sequence[int]) -> None:
    """Compare the selector with the Cox selections, on four real tables."""
    rows, apart = {}, []
    for name, k in SIZES.items():
        runs = []
        for seed in seeds:
            parts = folds(data, name, seed)
            own = cell(f"survival/{name}-{seed}", partial(ours, k, parts))
            theirs = cell(f"survival_rivals/{name}-{seed}", partial(of_rivals, k, parts))
            runs.append([own["score"], *(theirs[rival] for rival in RIVALS)])
            apart.append(own["apart"])
        rows[name] = np.mean(runs, axis=0)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print_table(
        f"Concordance, which differs from scikit-survival's by at most {max(apart):.0e}",
        ["table", "k", "ours", "best single columns", "stepwise", "Coxnet"],
        ([name, SIZES.get(name, ""), *(f"{c:.3f}" for c in row)] for name, row in rows.items()),
    )


def simulated(n_rows: int, depends: bool, seed: int) -> tuple[Any, Any, np.ndarray]:
    """Draw rows, their censored times, and each one's true chance of the event by time 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    hazard = 0.4 * np.exp(0.8 * X["a"] - 0.6 * X["b"])
    event, lost = rng.exponential([1 / hazard, np.exp(-0.6 * depends * X["a"])])
    return X, (event <= lost, np.minimum(event, lost)), 1 - np.exp(-hazard.to_numpy())


def horizon(data: Path, seeds: Sequence[int]) -> None:
    """Compare chances with the true ones, beside a fit that drops the rows that were lost."""
    rows = []
    for depends in False, True:
        X, (event, time), _ = simulated(5000, depends, seeds[0])
        new, _, truth = simulated(20_000, depends, 1000 + seeds[0])
        known, fifth = event | (time >= 1), pd.qcut(truth, 5, labels=False)
        for kind in suffice.SequentialExplainer, suffice.Flowchart:
            fits = {
                "horizon=1": kind(budget=2, horizon=1).fit(X, (event, time)),
                "lost rows dropped": kind(budget=2).fit(X[known], (event & (time <= 1))[known]),
            }
            for name, fitted in fits.items():
                errors = pd.Series(100 * (fitted.predict_proba(new)[:, 1] - truth))
                worst = errors.groupby(fifth).mean().abs().max()
                censoring = f"{1 - known.mean():.0%}, {'by a feature' if depends else 'at random'}"
                rows.append(
                    [censoring, kind.__name__, name, f"{errors.mean():+.1f}", f"{worst:.1f}"]
                )
    header = ["lost before the horizon", "model", "fit", "mean error", "in the worst fifth"]
    print_table("Chances at a horizon, in points", header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/findings.md that are about survival."""
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, nargs="+", default=[0], help="tune on others than 0")
    run_parts((tables, horizon), options, argv)


if __name__ == "__main__":
    main()
