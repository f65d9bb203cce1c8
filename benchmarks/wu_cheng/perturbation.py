"""The paper's stability experiments, on COIL-20."""

from itertools import combinations
from typing import Any

import numpy as np

from benchmarks.common import print_table
from benchmarks.wu_cheng.methods import GREEDY, PAPER, Runs, build, show
from benchmarks.wu_cheng.protocol import load
from suffice.selection.stability.agreement import corrected_overlap

SIZES = (100, 300, 500, 700, 900)
FULL_WEIGHTS = (0, 1 / 1024, 1 / 128, 1 / 16, 1 / 2, 4)
PAPER_WEIGHT, MIDDLE_SIZE = 1 / 128, 500
REPEATS, SPLITS = 3, 10
_HEADER = ["largest change", "columns changed", "test error", "test − train"]
_FORMS = {"change": ".4f", "columns_changed": ".1f", "test_error": ".4f", "gap": ".4f"}


def left_out(runs: Runs, method: str, n_rows: int, full_weight: float = PAPER_WEIGHT) -> Any:
    """What leaving out one of ``n_rows`` rows changes: means over ``REPEATS`` samples."""

    def measure() -> dict[str, float]:
        trials = [_trial(runs, method, n_rows, full_weight, seed) for seed in range(REPEATS)]
        return {key: np.mean([trial[key] for trial in trials]) for key in _FORMS}

    return runs.cell(f"stability/{method}-n={n_rows}-weight={full_weight:g}", measure)


def against_rows(runs: Runs) -> None:
    """Leave-one-out stability and the train-test gap, against the number of rows."""
    rows = ([m, n, *_cells(left_out(runs, m, n))] for m in (PAPER, GREEDY) for n in SIZES)
    print_table("COIL-20, k = 50: one row left out", ["method", "rows", *_HEADER], rows)


def against_full_weight(runs: Runs) -> None:
    """The same against λ₁."""
    rows = ([f"{w:.3g}", *_cells(left_out(runs, PAPER, MIDDLE_SIZE, w))] for w in FULL_WEIGHTS)
    print_table(f"COIL-20, k = 50, {MIDDLE_SIZE} rows: λ₁", ["λ₁", *_HEADER], rows)


def selections(runs: Runs, method: str) -> Any:
    """The five pixels chosen in each of ten random splits, each with its own seed."""

    def choose(seed: int) -> np.ndarray:
        return build(method, "coil20", 5, seed).fit(load(runs.folder, "coil20", seed).train).order_

    return runs.cell(f"stability/{method}-splits", lambda: [choose(s) for s in range(SPLITS)])


def overlap(runs: Runs) -> None:
    """The overlap of the selections over ten splits, at k = 5."""

    def row(method: str) -> list[str]:
        chosen, result = selections(runs, method), None
        if chosen is not None:
            masks = [np.isin(np.arange(20 * 20), columns) for columns in chosen]
            mean = np.mean([corrected_overlap(*pair) for pair in combinations(masks, 2)])
            result = {"overlap": mean, "distinct": len(np.unique(chosen))}
        return [method, show(result, "overlap", ".2f"), show(result, "distinct", "d")]

    header = ["method", "overlap, corrected for chance", "distinct pixels"]
    print_table("COIL-20, k = 5: ten splits", header, map(row, (PAPER, GREEDY)))


def _cells(result: Any) -> list[str]:
    return [show(result, key, form) for key, form in _FORMS.items()]


def _trial(runs: Runs, method: str, n_rows: int, full_weight: float, seed: int) -> dict[str, float]:
    split = load(runs.folder, "coil20")
    rows = np.random.default_rng(seed).permutation(split.train)[:n_rows]

    def fit(sample: np.ndarray) -> Any:
        selector = build(method, "coil20", 50, seed)
        if method == PAPER:
            selector.set_params(full_weight=full_weight)
        return selector.fit(sample)

    def losses(selector: Any, X: np.ndarray) -> np.ndarray:
        return np.mean((selector.reconstruct(selector.transform(X)) - X) ** 2, axis=1)

    whole, short = fit(rows), fit(rows[:-1])
    test = losses(whole, split.test)
    return {
        "change": np.abs(test - losses(short, split.test)).max(),
        "columns_changed": len(np.setdiff1d(whole.selected_, short.selected_)),
        "test_error": test.mean(),
        "gap": test.mean() - losses(whole, rows).mean(),
    }
