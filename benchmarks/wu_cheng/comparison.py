"""The tables that compare the methods: error, accuracy and time."""

import time
from typing import Any

import jax
import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.wu_cheng import methods
from benchmarks.wu_cheng.methods import DEFAULT, GREEDY, METHODS, NOT_RUN, PAPER, RANDOM, Runs, show
from benchmarks.wu_cheng.protocol import SETTINGS, WIDE, load
from suffice.neural.training import Batches, Schedule, train
from suffice.selection.autoencoder.network import GramLoss, paper_start

COUNTS = (10, 25, 50, 85)
SEEDS = 5


def seeds(runs: Runs) -> None:
    """The network's error over five seeds, beside the authors' and random columns'."""

    def row(name: str) -> list[str]:
        results = [
            [runs.result(method, name, seed=seed) for seed in range(SEEDS)]
            for method in (PAPER, DEFAULT, RANDOM)
        ]
        return [SETTINGS[name].title, f"{SETTINGS[name].authors_error}", *map(_spread, results)]

    header = ["data", "authors", "paper's settings", "defaults", "random columns"]
    names = ("mice_protein", "isolet", "fashion_mnist")
    print_table("Mean error ± standard deviation over five seeds", header, map(row, names))


def all_methods(runs: Runs) -> None:
    """Error, accuracy and time of every method on the nine data sets."""
    for title, key, form, names in (
        ("Error", "error", "#.3g", SETTINGS),
        ("Error of `reconstruct`", "ridge_error", "#.3g", WIDE),
        ("Accuracy (%)", "accuracy", ".1f", SETTINGS),
        ("CPU seconds", "seconds", ".2f", SETTINGS),
    ):
        rows = ([m, *(show(runs.result(m, name), key, form) for name in names)] for m in METHODS)
        print_table(title, ["method", *(SETTINGS[name].title for name in names)], rows)


def curves(runs: Runs) -> dict[str, list[Any]]:
    """Each method's results on ISOLET, for each of ``COUNTS``."""
    wanted = [method for method in METHODS if method != methods.PAPER_SQUARED]
    return {method: [runs.result(method, "isolet", k) for k in COUNTS] for method in wanted}


def against_k(runs: Runs) -> None:
    """Error and accuracy against the number of columns, on ISOLET."""

    def both(result: Any) -> str:
        return NOT_RUN if result is None else f"{result['error']:.4f} / {result['accuracy']:.1f}"

    rows = ([method, *map(both, results)] for method, results in curves(runs).items())
    print_table("ISOLET: error / accuracy", ["method", *(f"k = {k}" for k in COUNTS)], rows)


def accuracy_lost(runs: Runs) -> None:
    """The points of accuracy that choosing k columns costs, against the columns saved."""

    def with_all(name: str) -> dict[str, float]:
        split = load(runs.folder, name)
        saved = 100 * (1 - SETTINGS[name].k / split.train.shape[1])
        return {"accuracy": split.accuracy(slice(None)), "saved": saved}

    def row(name: str) -> list[str]:
        full = runs.cell(f"{name}/all-columns", lambda: with_all(name))
        results = [runs.result(method, name) for method in (GREEDY, PAPER, RANDOM)]
        lost = [
            f"{full['accuracy'] - r['accuracy']:.1f}" if full and r else NOT_RUN for r in results
        ]
        whole = [show(full, key, ".1f") for key in ("saved", "accuracy")]
        return [SETTINGS[name].title, *whole, *lost]

    header = ["data", "columns saved (%)", "accuracy of all", GREEDY, PAPER, RANDOM]
    print_table("Points of accuracy lost", header, map(row, SETTINGS))


def speed(runs: Runs) -> None:
    """The defaults against the paper's settings on ISOLET, and a Gram step against the rows."""

    def fit(method: str) -> dict[str, float]:
        selector, rows = methods.build(method, "isolet", 50), load(runs.folder, "isolet").train
        jax.clear_caches()
        (_, cpu), wall = timed(lambda: timed(lambda: selector.fit(rows), time.process_time))
        again = timed(lambda: selector.fit(rows), time.process_time)[1]
        return {"cpu": cpu, "wall": wall, "again": again}

    fits = {m: runs.cell(f"speed/{m}", lambda m=m: fit(m)) for m in (DEFAULT, PAPER)}
    rows = [[m, *(show(fits[m], key, ".1f") for key in ("wall", "cpu", "again"))] for m in fits]
    header = ["method", "first fit, wall s", "first fit, CPU s", "once compiled, CPU s"]
    print_table("One fit on ISOLET", header, rows)
    steps = {
        n: runs.cell(f"speed/gram-step-{n}", lambda n=n: _gram_step(runs, n))
        for n in (1_000, 10_000, 100_000)
    }
    rows = [[f"{n:,}", show(step, "ms", ".2f")] for n, step in steps.items()]
    print_table("One Gram step on rows drawn from ISOLET", ["rows", "CPU ms"], rows)


def _gram_step(runs: Runs, n_rows: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    rows = rng.choice(load(runs.folder, "isolet").train.astype(np.float32), n_rows)
    covariance = np.cov(rows.T, bias=True, dtype=np.float32)
    loss = Batches(GramLoss(rows.mean(axis=0), covariance, np.float32(1 / 128)))
    start = paper_start(np.arange(rows.shape[1]), 50, False, rng)
    train(start, loss, Schedule(1, 1, 1e-3))
    _, seconds = timed(lambda: train(start, loss, Schedule(1, 1000, 1e-3)), time.process_time)
    return {"ms": seconds}


def _spread(results: list[Any]) -> str:
    if None in results:
        return NOT_RUN
    errors = [result["error"] for result in results]
    return f"{np.mean(errors):.5f} ± {np.std(errors, ddof=1):.5f}"
