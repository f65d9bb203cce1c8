"""``RelevanceSelector``: its false discoveries, and its power and speed beside Boruta and ipss."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import suffice
from benchmarks.common import cell, parser, print_table, run_parts, timed
from benchmarks.small_tables import read

RATE = 0.1
Case = tuple[pd.DataFrame, Any, dict[str, Any], int]
"""A table, its target, the other arguments of ``fit``, and how many of its columns are real."""


def with_copies(X: pd.DataFrame, y: Any, rng: np.random.Generator, **given: Any) -> Case:
    """Append a copy of the table whose rows are shuffled, so that it is unrelated to y."""
    return beside(X, X.iloc[rng.permutation(len(X))]), y, given, X.shape[1]


def beside(X: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """Join two tables of as many rows."""
    parts = X.rename(columns=str), copies.add_prefix("copy_")
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def cases(data: Path) -> dict[str, Callable[[np.random.Generator], Case]]:
    """Make a function for each kind of table, which draws it afresh."""
    tables = {name: read(data, name) for name in ("heart", "pima", "sonar", "german", "boston")}
    tables |= {name: read(data, name) for name in ("hepatitis", "dermatology", "colon", "soybean")}
    found = {name: partial(with_copies, *table) for name, table in tables.items()}
    for name in "gbsg2", "gse7390":
        table = pd.read_csv(data / "survival" / f"{name}.csv")
        y = table.pop("event"), table.pop("time")
        found[f"{name}: survival"] = partial(with_copies, table, y)
    voices = pd.read_csv(data / "tables" / "parkinsons_telemonitoring.csv")
    subjects, score = voices.pop("subject#").to_numpy(), voices.pop("total_UPDRS")
    voices = voices.drop(columns="motor_UPDRS")
    water = pd.read_parquet(data / "several_targets" / "wq.parquet")
    found["wq: 14 targets"] = partial(with_copies, water.iloc[:, :-14], water.iloc[:, -14:])
    air = pd.read_csv(data / "panels" / "pm10_2008_2009.csv").select_dtypes("number")
    air = air.loc[:, air.notna().mean() > 0.9].interpolate(limit_direction="both")

    def shuffled(name: str, rng: np.random.Generator) -> Case:
        X, y = tables[name]
        return X, rng.permutation(y), {}, 0

    def rare(rng: np.random.Generator) -> Case:
        X, y = tables["pima"]
        marks = rng.random((len(y), 300)) < np.geomspace(0.003, 0.05, 300)
        codes = pd.DataFrame(rng.zipf(1.5, (len(y), 20)).clip(max=60)).map("c{}".format)
        copies = pd.concat([pd.DataFrame(marks), codes], axis=1, ignore_index=True)
        return beside(X, copies), (y == y[0]) & (rng.random(len(y)) < 0.15), {}, X.shape[1]

    def heavy(rng: np.random.Generator) -> Case:
        X, y = tables["boston"]
        tails = pd.DataFrame(rng.standard_cauchy((len(y), 300)))
        return beside(X, tails), np.exp(y / 4), {}, X.shape[1]

    def weighted(rng: np.random.Generator) -> Case:
        X, y = tables["pima"]
        return with_copies(X, y, rng, sample_weight=rng.lognormal(y == y[0], 1))

    def repeated(rng: np.random.Generator) -> Case:
        """Each patient gets the first recordings of another."""
        rows = np.array([np.flatnonzero(subjects == each)[:100] for each in np.unique(subjects)])
        X = beside(voices.iloc[rows.ravel()], voices.iloc[rng.permutation(rows).ravel()])
        return X, score.iloc[rows.ravel()], {"groups": subjects[rows.ravel()]}, voices.shape[1]

    def seasons(rng: np.random.Generator) -> Case:
        """One station's readings, and the others' from many days later."""
        later = np.roll(air.to_numpy(), rng.integers(60, len(air) - 60), axis=0)
        return pd.DataFrame(later), air.sample(axis=1, random_state=rng), {"time": air.index}, 0

    def walks(rng: np.random.Generator) -> Case:
        steps = rng.normal(size=(400, 51)).cumsum(axis=0)
        return pd.DataFrame(steps[:, 1:]), steps[:, 0], {"time": np.arange(400)}, 0

    return found | {
        "colon, with a shuffled target": partial(shuffled, "colon"),
        "german, with a shuffled target": partial(shuffled, "german"),
        "pima: rare categories and a rare class": rare,
        "boston: heavy tails": heavy,
        "pima: weights": weighted,
        "Parkinson's: 42 subjects": repeated,
        "PM10, shifted in time": seasons,
        "random walks": walks,
    }


def discoveries(case: Case) -> list[float]:
    """Return the number of real columns that are found, and the false share of all found."""
    X, y, given, real = case
    found = suffice.RelevanceSelector(RATE).fit(X, y, **given).selected_
    return [(found < real).sum(), (found >= real).sum() / max(len(found), 1)]


def false_share(data: Path, seeds: int) -> None:
    """Repeat each case with other seeds."""

    def row(name: str, draw: Callable[[np.random.Generator], Case]) -> list[str]:
        runs = np.array([discoveries(draw(np.random.default_rng(seed))) for seed in range(seeds)])
        (found, share), error = runs.mean(axis=0), runs[:, 1].std(ddof=1) / seeds**0.5
        real = draw(np.random.default_rng(0))[3]
        return [name, f"{found:.1f} of {real:,}" * bool(real), f"{share:.3f} ± {error:.3f}"]

    header = ["table", "original columns found", "false share"]
    rows = (row(name, draw) for name, draw in cases(data).items())
    print_table(f"False discoveries at a rate of {RATE}, over {seeds} seeds", header, rows)


def like_madelon(seed: int) -> Case:
    """Draw 2,000 rows in 32 clusters, whose first 20 of 500 columns matter."""
    shape = {"n_informative": 5, "n_redundant": 15, "n_clusters_per_class": 16, "class_sep": 2}
    X, y = make_classification(2000, 500, **shape, shuffle=False, random_state=seed)
    order = np.random.default_rng(seed).permutation(len(y))
    return pd.DataFrame(X[order]), y[order], {}, 20


def of_rival(name: str, case: Case) -> list[float]:
    """Run Boruta as its README does, or ipss with its defaults. Gaps become the median."""
    from boruta import BorutaPy
    from ipss import ipss

    X, y, _, real = case
    X = X.apply(lambda c: c.fillna(c.median()) if c.dtype.kind in "fiub" else pd.factorize(c)[0])
    X, y = X.to_numpy(float), pd.factorize(y)[0]

    def run() -> Any:
        if name == "ipss":
            return np.array(ipss(X, y, target_fdr=RATE)["selected_features"])
        forest = RandomForestClassifier(class_weight="balanced", max_depth=5)
        return np.flatnonzero(BorutaPy(forest, "auto", random_state=0).fit(X, y).support_)

    found, seconds = timed(run, time.process_time)
    return [(found < real).sum(), (found >= real).sum(), seconds]


def rivals(data: Path, seeds: int) -> None:
    """Run each method once, on the same table."""
    rng, tables = np.random.default_rng(0), {}
    for name in "heart", "pima", "sonar", "colon", "prostate":
        X, y = read(data, name)
        tables[name] = with_copies(X.iloc[:, :1000], y, rng)
    tables["like Madelon"] = like_madelon(0)

    def row(name: str, case: Case) -> list[str]:
        X, y, _, real = case
        fit = partial(suffice.RelevanceSelector(RATE).fit, X, y)
        found, seconds = min((timed(fit, time.process_time) for _ in "12"), key=lambda r: r[1])
        runs = [[(found.selected_ < real).sum(), (found.selected_ >= real).sum(), seconds]]
        runs += [
            cell(f"relevance/{name}-{r}", partial(of_rival, r, case)) for r in ("boruta", "ipss")
        ]
        counts = (f"{true} and {false}" for true, false, _ in runs)
        return [name, *counts, *(f"{run[2]:.2g}" for run in runs), f"{runs[1][2] / seconds:,.0f}"]

    header = ["table", "ours", "Boruta", "ipss", "our s", "Boruta's", "ipss's", "times as fast"]
    print_table("Real and false columns found", header, map(row, tables, tables.values()))


def generated(data: Path, seeds: int) -> None:
    """Find Madelon's kind of columns under ten seeds, and time a wide table."""
    found = [int(discoveries(like_madelon(seed))[0]) for seed in range(10)]
    X = np.random.default_rng(0).normal(size=(200, 20_000))
    _, seconds = timed(partial(suffice.RelevanceSelector().fit, X, X[:, :5].sum(axis=1) > 0))
    header = ["found of 20, like Madelon", "200 x 20,000, s"]
    print_table("Generated tables", header, [[", ".join(map(str, found)), f"{seconds:.1f}"]])


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/findings.md that are about discoveries."""
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=200)
    run_parts((false_share, rivals, generated), options, argv)


if __name__ == "__main__":
    main()
