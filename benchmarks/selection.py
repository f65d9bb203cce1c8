"""ColumnSelector's error and speed on public data, beside its peers.

The peers need an environment with python-sensors, fastcan and skmatter. Without them, their rows
are left out.
"""

import importlib.util
import subprocess
import sys
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.common import parser, print_table, timed
from benchmarks.wu_cheng.protocol import SETTINGS, load
from suffice import ColumnSelector, Notice


def choose(train: np.ndarray, k: int) -> np.ndarray:
    return ColumnSelector(k, scale=False).fit(train).selected_


def py_sensors(train: np.ndarray, k: int) -> np.ndarray:
    import pysensors

    basis = pysensors.basis.SVD(n_basis_modes=k, random_state=0)
    return pysensors.SSPOR(basis, n_sensors=k).fit(train, quiet=True, seed=0).selected_sensors


def fast_can(train: np.ndarray, k: int) -> np.ndarray:
    from fastcan import FastCan

    scores = PCA(k, random_state=0).fit_transform(train)
    return FastCan(k, verbose=0).fit(train, scores).indices_


def cur(train: np.ndarray, k: int) -> np.ndarray:
    from skmatter.feature_selection import CUR

    return CUR(n_to_select=k).fit(train - train.mean(axis=0)).selected_idx_


PEERS = {
    "pysensors": ("PySensors, SVD basis", py_sensors),
    "fastcan": ("fastcan, on k principal components", fast_can),
    "skmatter": ("skmatter CUR", cur),
}


def speed(folder: Path, name: str, peers: list[str]):
    split, k = load(folder, name), SETTINGS[name].k
    train = np.ascontiguousarray(split.train)
    columns, ours = _fastest(lambda: choose(train, k))
    yield ["ColumnSelector", f"{split.error(columns):.5f}", f"{ours:.3f}", "1"]
    if train.shape[0] > train.shape[1]:
        seconds = _fastest(lambda: train.T @ train)[1]
        yield ["one float64 XᵀX", "", f"{seconds:.3f}", f"{seconds / ours:.2f}"]
    for title, method in (PEERS[peer] for peer in peers if importlib.util.find_spec(peer)):
        columns, seconds = _fastest(lambda method=method: method(train, k))
        yield [title, f"{split.error(columns):.5f}", f"{seconds:.3f}", f"{seconds / ours:.1f}"]


def memory(folder: Path) -> list:
    """Fit arcene in a process of its own, which reads its peak from Linux."""
    code = (
        "import sys, pathlib; from benchmarks.selection import choose, load;"
        "choose(load(pathlib.Path(sys.argv[1]), 'arcene').train, 64);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, check=True)
    return ["arcene, k = 64", f"{int(peak.stdout) / 1024:.0f}"]


def gaps(folder: Path):
    split = load(folder, "mice_protein")
    for share in 0.1, 0.3, 0.6:
        errors = []
        for seed in range(5):
            hidden = np.random.default_rng(seed).random(split.train.shape) < share
            gappy = np.where(hidden, np.nan, split.train)
            filled = np.where(hidden, np.nanmean(gappy, axis=0), gappy)
            panels = (ColumnSelector(10, scale=False).fit(rows) for rows in (gappy, filled))
            errors.append([split.panel_error(panel) for panel in panels])
        wins = sum(ours < theirs for ours, theirs in errors)
        yield [
            f"{share:.0%}",
            *(f"{error:.5f}" for error in np.mean(errors, axis=0)),
            f"{wins} of 5",
        ]


def exhaustive(folder: Path):
    """Draw 12 columns of Mice Protein at random, 30 times, and try every allowed panel."""
    train, rng = load(folder, "mice_protein").train, np.random.default_rng(0)
    costs = np.array([1, 2, 3] * 4)
    cases = {
        "k = 4": ({"k": 4}, lambda s: len(s) == 4),
        "k = 4, one included, two excluded": (
            {"k": 4, "include": 0, "exclude": [1, 2]},
            lambda s: len(s) == 4 and 0 in s and not {1, 2} & s,
        ),
        "k = 4, at least 3 of one half": (
            {"k": 4, "quotas": {"half": (range(6), 3, None)}},
            lambda s: len(s) == 4 and sum(j < 6 for j in s) >= 3,
        ),
        "costs of 1 to 3, at most 6 in all": (
            {"costs": costs, "max_cost": 6},
            lambda s: costs[list(s)].sum() <= 6,
        ),
    }
    tables = [train[:, rng.choice(train.shape[1], 12, replace=False)] for _ in range(30)]
    for title, (params, allowed) in cases.items():
        panels = [
            list(s) for n in range(1, 7) for s in combinations(range(12), n) if allowed(set(s))
        ]
        excess = []
        for table in tables:
            gram = np.cov(table.T)
            found = ColumnSelector(scale=False, **params).fit(table).selected_
            excess.append(_left(gram, found) / min(_left(gram, s) for s in panels) - 1)
        yield [title, f"{np.mean(excess):.2%}", f"{np.max(excess):.2%}"]


def _left(gram: np.ndarray, columns) -> float:
    rows = gram[columns]
    return np.trace(gram) - np.sum(rows * np.linalg.solve(rows[:, columns], rows))


def _fastest(work, repeats: int = 9, patience: float = 3.0):
    """Return the result and the shortest time, of as many repeats as patience allows."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        result, seconds = timed(work)
        times.append(seconds)
    return result, min(times)


def main(argv: list[str] | None = None) -> None:
    parts = ["speed", "gaps", "exhaustive"]
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = arguments.parse_args(argv)
    warnings.simplefilter("ignore", Notice)
    if "speed" in args.only:
        header = ["method", "error", "seconds", "times ours"]
        print_table("ISOLET, k = 50", header, speed(args.data, "isolet", list(PEERS)))
        print_table("arcene, k = 64", header, speed(args.data, "arcene", ["pysensors"]))
        print_table("Memory", ["fit", "peak of the process, MB"], [memory(args.data)])
    if "gaps" in args.only:
        header = ["values removed", "gaps left to the fit", "means filled in", "wins"]
        print_table("Gaps", header, gaps(args.data))
    if "exhaustive" in args.only:
        header = ["constraints", "mean excess error", "worst"]
        print_table("Against exhaustive search", header, exhaustive(args.data))


if __name__ == "__main__":
    main()
