"""Core rows on Fashion-MNIST, at the paper's four training sizes."""

import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.wu_cheng.methods import Runs, show
from suffice import CoreRows

SIZES = (1200, 1800, 2400, 3000)
K, RANDOM_DRAWS = 50, 20
SETTINGS = {
    "defaults": {},
    "search, unscaled": {"scale": False},
    "network, unscaled": {"scale": False, "method": "autoencoder"},
}


@cache
def images(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """3,000 random training images and 4,000 random test images."""
    with np.load(folder / "fashion_mnist.npz") as file:
        X, rng = file["X"], np.random.default_rng(0)
    train, test = rng.permutation(X[:20000])[:3000], rng.permutation(X[20000:])[:4000]
    return train / 255, test / 255


def rebuild(basis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rebuild rows by least squares from the rows of ``basis``, as the paper does."""
    return rows @ np.linalg.pinv(basis) @ basis


def result(runs: Runs, setting: str, n_rows: int) -> Any:
    """The rows that this setting chooses, their test error and the CPU seconds."""

    def fit() -> dict[str, Any]:
        train, model = images(runs.folder)[0][:n_rows], CoreRows(K, **SETTINGS[setting])
        _, seconds = timed(lambda: model.fit(train), time.process_time)
        return {"rows": model.order_, "error": _error(runs, model.order_), "seconds": seconds}

    return runs.cell(f"core_rows/{setting}-n={n_rows}", fit)


def table(runs: Runs) -> None:
    """The test error of 50 core rows, beside 50 random rows."""

    def random_rows(n_rows: int) -> dict[str, float]:
        rng = np.random.default_rng(n_rows)
        errors = [_error(runs, rng.choice(n_rows, K, replace=False)) for _ in range(RANDOM_DRAWS)]
        return {"mean": np.mean(errors), "best": min(errors)}

    def row(n_rows: int) -> list[Any]:
        fits = [result(runs, setting, n_rows) for setting in SETTINGS]
        chance = runs.cell(f"core_rows/random-n={n_rows}", lambda: random_rows(n_rows))
        errors = [show(f, "error", ".4f") + (f" ({f['seconds']:.1f} s)" if f else "") for f in fits]
        return [n_rows, *errors, show(chance, "mean", ".4f"), show(chance, "best", ".4f")]

    header = ["training rows", *SETTINGS, "random, mean", f"random, best of {RANDOM_DRAWS}"]
    print_table("Fashion-MNIST: test error of 50 rows", header, map(row, SIZES))


def _error(runs: Runs, chosen: np.ndarray) -> float:
    train, test = images(runs.folder)
    return float(np.mean((rebuild(train[chosen], test) - test) ** 2))
