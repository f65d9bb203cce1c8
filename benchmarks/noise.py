"""On noise, how often the intervals cover chance, and how often something is claimed."""

import argparse
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import suffice
from benchmarks.common import cell, print_table

Noise = Callable[[np.random.Generator, int, int], pl.DataFrame]
# Lower seeds served to choose how much intervals are widened.
FIRST_SEED = 1000


def plain(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Independent normal values."""
    return pl.DataFrame(rng.normal(size=(rows, columns)))


def repeated(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Each row five times, shuffled."""
    return plain(rng, rows // 5, columns)[rng.permutation(rows) % (rows // 5)]


def heavy_tailed(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Student's t with two degrees of freedom, whose variance is infinite."""
    return pl.DataFrame(rng.standard_t(2, size=(rows, columns)))


def gaps(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Two values in five are missing, in every column but the last."""
    values = rng.normal(size=(rows, columns))
    values[:, :-1][rng.random((rows, columns - 1)) < 0.4] = np.nan
    return pl.DataFrame(values)


def categories(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Columns of 2 to 30 categories. The last has two."""
    levels = np.linspace(30, 2, columns).astype(int)
    return pl.DataFrame(np.char.add("c", rng.integers(levels, size=(rows, columns)).astype(str)))


def subjects(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Six visits of each patient. The last column is the same at each, and the others alike."""
    patient = rng.permutation(rows) % (rows // 6)
    values = rng.normal(size=(rows // 6, columns))[patient]
    values[:, :-1] += 0.5 * rng.normal(size=(rows, columns - 1))
    return pl.DataFrame(values).insert_column(0, pl.Series("patient_id", patient))


def near_copies(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Each row three times, with a little noise in every column but the last."""
    values = rng.normal(size=(rows // 3, columns))[rng.permutation(rows) % (rows // 3)]
    values[:, :-1] += 0.02 * rng.normal(size=(rows, columns - 1))
    return pl.DataFrame(values)


def random_walks(rng: np.random.Generator, rows: int, columns: int) -> pl.DataFrame:
    """Independent random walks beside a sorted date."""
    dates = pl.Series("date", np.datetime64("2015-01-01") + np.arange(rows))
    return pl.DataFrame(rng.normal(size=(rows, columns)).cumsum(axis=0)).insert_column(0, dates)


KINDS = plain, repeated, heavy_tailed, gaps, categories, subjects, near_copies, random_walks


def select(noise: Noise, rows: int, seed: int) -> dict[str, bool]:
    """Choose 5 of 20 columns. By chance they rebuild none of the others."""
    X = noise(np.random.default_rng(seed), rows, 20)
    found = suffice.evaluate(suffice.ColumnSelector(5, random_state=seed), X).summary
    low, high = found["explained_unchosen_interval"]
    return {
        "covers chance": low <= found["chance"] <= high,
        "lies above it": low > found["chance"],
        "better than random": found["verdict"] == "better_than_random",
    }


def predicted(estimator: Any, noise: Noise, rows: int, seed: int) -> dict[str, Any]:
    """Predict the last column from eight others: its sign, unless it is heavy-tailed or a walk."""
    *X, y = noise(np.random.default_rng(seed), rows, 9)
    if y.dtype.is_float() and noise not in (heavy_tailed, random_walks):
        y = y > 0
    return suffice.evaluate(estimator.set_params(random_state=seed), pl.DataFrame(X), y).summary


def target(noise: Noise, rows: int, seed: int) -> dict[str, bool]:
    """Choose two columns for the target."""
    found = predicted(suffice.SupervisedSelector(2), noise, rows, seed)
    low, high = found["score_interval"]
    return {
        "covers chance": low <= found["chance"] <= high,
        "lies above it": low > found["chance"],
        "said to predict": found["verdict"] != "nothing_predicts",
        "better than boosting's top two": found["compared"]["top_gain"]["lead_interval"][0] > 0,
    }


def explain(noise: Noise, rows: int, seed: int) -> dict[str, bool]:
    """Explain the target with a budget of two."""
    found = predicted(suffice.SequentialExplainer(2), noise, rows, seed)
    low, high = found["prediction_interval"]
    return {
        "covers chance": low <= found["chance"] <= high,
        "lies above it": low > found["chance"],
        "better than the fixed subset": found["advantage_interval"][0] > 0,
    }


def counts(job: Callable[..., Any], cases: Sequence[Any], seeds: range) -> Iterator[list[Any]]:
    """Yield the header, and then each case's number of seeds with each outcome."""
    for position, (noise, rows) in enumerate(cases):
        name = f"noise/{job.__name__}-{noise.__name__}-{rows}"
        runs = [cell(f"{name}-{seed}", partial(job, noise, rows, seed)) for seed in seeds]
        if position == 0:
            yield ["noise", "rows", *runs[0]]
        totals = (sum(run[key] for run in runs) for key in runs[0])
        yield [noise.__name__.replace("_", "-"), f"{rows:,}", *totals]


def main(argv: Sequence[str] | None = None) -> None:
    """Print a table for each command. The smaller tables are cross-validated."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", choices=["select", "target", "explain"])
    args = parser.parse_args(argv)
    warnings.simplefilter("ignore", suffice.Notice)
    for job, cases in (
        (select, [(noise, rows) for rows in (300, 3000) for noise in KINDS]),
        (target, [(noise, 300) for noise in KINDS]),
        (explain, [*((noise, 1200) for noise in KINDS), (plain, 300)]),
    ):
        if args.only in (None, job.__name__):
            header, *rows = counts(job, cases, range(FIRST_SEED, FIRST_SEED + args.seeds))
            print_table(f"{job.__name__}, of {args.seeds} seeds", header, rows)


if __name__ == "__main__":
    main()
