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
# Lower seeds served to choose how much cross-validated intervals are widened.
FIRST_SEED = 200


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


KINDS: tuple[Noise, ...] = (plain, repeated, heavy_tailed, gaps, categories)


def select(noise: Noise, rows: int, seed: int) -> dict[str, bool]:
    """Choose 5 of 20 columns. By chance they rebuild none of the others."""
    X = noise(np.random.default_rng(seed), rows, 20)
    found = suffice.evaluate(suffice.ColumnSelector(5, random_state=seed), X).summary
    low, high = found["explained_unchosen_interval"]
    return {
        "covers chance": low <= 0 <= high,
        "lies above it": low > 0,
        "better than random": found["verdict"] == "better_than_random",
    }


def explain(noise: Noise, rows: int, seed: int) -> dict[str, bool]:
    """Predict the last column from two of eight others: its sign, unless it is heavy-tailed."""
    *X, y = noise(np.random.default_rng(seed), rows, 9)
    if y.dtype.is_float() and noise is not heavy_tailed:
        y = y > 0
    explainer = suffice.SequentialExplainer(2, random_state=seed)
    found = suffice.evaluate(explainer, pl.DataFrame(X), y).summary
    chance, (low, high) = 0.5 * (found["metric"] == "auroc"), found["prediction_interval"]
    return {
        "covers chance": low <= chance <= high,
        "lies above it": low > chance,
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
    parser.add_argument("--only", choices=["select", "explain"])
    args = parser.parse_args(argv)
    warnings.simplefilter("ignore", suffice.Notice)
    for job, cases in (
        (select, [(noise, rows) for rows in (300, 3000) for noise in KINDS]),
        (explain, [*((noise, 1200) for noise in KINDS), (plain, 300)]),
    ):
        if args.only in (None, job.__name__):
            header, *rows = counts(job, cases, range(FIRST_SEED, FIRST_SEED + args.seeds))
            print_table(f"{job.__name__}, of {args.seeds} seeds", header, rows)


if __name__ == "__main__":
    main()
