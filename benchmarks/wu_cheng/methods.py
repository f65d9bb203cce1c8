"""Every method of the comparison, and one resumable run of each."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from benchmarks.common import cell, timed
from benchmarks.wu_cheng.protocol import SETTINGS, WIDE, Split, load
from suffice import AutoencoderSelector, ColumnSelector, baselines

NOT_RUN = "not run"
GREEDY, DEFAULT = "ColumnSelector", "AutoencoderSelector"
PAPER, PAPER_SQUARED = "Paper's settings, abs", "Paper's settings, square"
RANDOM, FLOOR = "Random columns", "PCA"
BASELINES = ("LS", "SPEC", "MCFS", "NDFS", "UDFS", "Inf-FS", "PFA", "AEFS", "AgnoS-S", "CAE")
METHODS = [GREEDY, DEFAULT, PAPER, PAPER_SQUARED, *BASELINES, RANDOM, FLOOR]
RANDOM_DRAWS = 5


def build(method: str, name: str, k: int, seed: int = 0) -> Any:
    """Make the selector for this data set."""
    if method in (PAPER, PAPER_SQUARED):
        importance = "abs" if method == PAPER else "square"
        batch_size = SETTINGS[name].batch_size
        return AutoencoderSelector.paper(k, batch_size, importance=importance, random_state=seed)
    ours = {GREEDY: ColumnSelector, DEFAULT: AutoencoderSelector}
    kind = ours.get(method) or getattr(baselines, method.replace("-", ""))
    extra = {"decoder": "mlp"} if method == "CAE" and name in WIDE else {}
    return kind(k=k, scale=False, random_state=seed, **extra)


@dataclass(frozen=True)
class Runs:
    """The saved results. Those that are missing are computed, if ``compute`` is set."""

    folder: Path
    compute: bool

    def cell(self, name: str, work: Callable[[], Any]) -> Any:
        """Return this cell's result, or None if it was never run."""
        return cell(f"wu_cheng/{name}", work if self.compute else None)

    def result(self, method: str, name: str, k: int | None = None, seed: int = 0) -> Any:
        """The error, ridge error, accuracy, CPU seconds and columns of one run."""
        count = k or SETTINGS[name].k
        return self.cell(
            f"{name}/{method}-k={count}-seed={seed}",
            lambda: _run(method, name, load(self.folder, name), count, seed),
        )


def show(result: Any, key: str, form: str) -> str:
    """Format one figure of a result, or say that it was not run."""
    if result is None:
        return NOT_RUN
    return "" if result.get(key) is None else format(result[key], form)


def _run(method: str, name: str, split: Split, k: int, seed: int) -> dict[str, Any]:
    if method == FLOOR:
        return _principal_components(split, k)
    if method == RANDOM:
        rng, width = np.random.default_rng(seed), split.train.shape[1]
        draws = [_judge(split, rng.choice(width, k, replace=False)) for _ in range(RANDOM_DRAWS)]
        return {key: np.mean([draw[key] for draw in draws]) for key in draws[0]}
    selector = build(method, name, k, seed)
    jax.clear_caches()  # Each method pays for its own compilation.
    with threadpool_limits(1):
        _, seconds = timed(lambda: selector.fit(split.train), time.process_time)
    return {**_judge(split, selector.selected_), "seconds": seconds, "columns": selector.selected_}


def _judge(split: Split, columns: np.ndarray) -> dict[str, float]:
    return {
        "error": split.error(columns),
        "ridge_error": split.ridge_error(columns),
        "accuracy": split.accuracy(columns),
    }


def _principal_components(split: Split, k: int) -> dict[str, float]:
    pca = PCA(min(k, len(split.train) - 1), random_state=0)
    with threadpool_limits(1):
        train, seconds = timed(lambda: pca.fit_transform(split.train), time.process_time)
    test = pca.transform(split.test)
    error = float(np.mean((pca.inverse_transform(test) - split.test) ** 2))
    accuracy = Split(train, test, split.train_labels, split.test_labels).accuracy(slice(None))
    return {"error": error, "ridge_error": error, "accuracy": accuracy, "seconds": seconds}
