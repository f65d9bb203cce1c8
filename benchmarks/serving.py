"""What the sequential explainer takes to answer on Adult, beside TreeSHAP and an older release."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import suffice
from benchmarks.adult import BUDGET, TRAIN, as_numbers, load
from benchmarks.common import parser, print_table, timed

ROUNDS, SINGLE_ROWS = 5, 200

FIT = f"""
import pickle, sys, suffice
X, y = pickle.load(sys.stdin.buffer)
suffice.save(suffice.SequentialExplainer({BUDGET}).fit(X, y), sys.argv[1])
"""
# The peak in /proc is this program's own. That of getrusage would start at its parent's.
FIRST_ANSWER = """
import json, os, sys, suffice
print(suffice.load(sys.argv[1]).explain(json.loads(sys.argv[2]))[0])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
os._exit(0)
"""


def best_times(works: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Time each piece of work in turn, for several rounds, and keep its best."""
    rounds = [{name: timed(work)[1] for name, work in works.items()} for _ in range(ROUNDS)]
    return {name: min(times[name] for times in rounds) for name in works}


def speeds(explainer: Any, X: Any, y: Any) -> list[list[str]]:
    """Compare with TreeSHAP, which is spared all parsing: it is given arrays of numbers."""
    import shap

    coded = as_numbers(X)
    model = HistGradientBoostingClassifier(random_state=0).fit(coded[:TRAIN], y[:TRAIN])
    trees, test, numbers = shap.TreeExplainer(model), X[TRAIN:], coded[TRAIN:].to_numpy(float)
    dicts = test[:SINGLE_ROWS].to_dict("records")
    best = best_times(
        {
            "their row": lambda: [trees.shap_values(row[None]) for row in numbers[:SINGLE_ROWS]],
            "our row": lambda: [explainer.explain(row) for row in dicts],
            "their batch": lambda: trees.shap_values(numbers),
            "select": lambda: explainer.select(test),
            "explain": lambda: explainer.explain(test),
        }
    )
    ours, theirs = (1e3 * best[name] / SINGLE_ROWS for name in ("our row", "their row"))
    one = [f"{ours:.2f} ms", f"TreeSHAP: {theirs:.2f} ms", f"{ours / theirs:.2f} times as long"]
    return [["`explain` of one dict", *one]] + [
        [
            f"`{name}` of a batch",
            f"{len(test) / best[name]:,.0f} rows a second",
            f"TreeSHAP: {len(test) / best['their batch']:,.0f}",
            f"{best['their batch'] / best[name]:.0f} times as fast",
        ]
        for name in ("select", "explain")
    ]


def python(checkout: Path, *arguments: str, given: bytes = b"") -> str:
    """Run a program on a checkout's source, and return what it printed."""
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    command = [sys.executable, "-W", "ignore", "-c", *arguments]
    return subprocess.check_output(command, input=given, env=environment).decode()


def start_up(explainer: Any, X: Any, y: Any, older: Path | None) -> list[str]:
    """Time new processes that load a model and explain a row. Each checkout fits its own."""
    row = X[TRAIN : TRAIN + 1].to_dict("records")[0]
    with tempfile.TemporaryDirectory() as folder:
        suffice.save(explainer, path := f"{folder}/new.suffice")
        runs = [(Path(__file__).parents[1], FIRST_ANSWER, path, json.dumps(row))]
        if older:
            path = f"{folder}/old.suffice"
            python(older, FIT, path, given=pickle.dumps((X[:TRAIN], y[:TRAIN])))
            # A list of values, because older releases take no dict.
            runs.append((older, FIRST_ANSWER, path, json.dumps([list(row.values())])))
        figures = np.min([[_seconds_and_megabytes(*run) for run in runs] for _ in range(ROUNDS)], 0)
    ours, *theirs = (f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in figures)
    compared = ["", ""]
    if older:
        time, memory = figures[0] / figures[1]
        compared = [
            f"older checkout: {theirs[0]}",
            f"{time:.0%} of the time, {memory:.0%} of the memory",
        ]
    return ["from start to the first answer", ours, *compared]


def _seconds_and_megabytes(checkout: Path, *arguments: str) -> tuple[float, float]:
    printed, seconds = timed(lambda: python(checkout, *arguments))
    return seconds, int(printed.split()[-1]) / 1024


def main(argv: Sequence[str] | None = None) -> None:
    """Print the times of one row, of a batch, and of a new process."""
    options = parser(__doc__)
    options.add_argument("--older", type=Path, help="a checkout to compare the start-up with")
    args = options.parse_args(argv)
    X, y = load(args.data)
    explainer = suffice.SequentialExplainer(BUDGET).fit(X[:TRAIN], y[:TRAIN])
    rows = [*speeds(explainer, X, y), start_up(explainer, X, y, args.older)]
    print_table("Serving Adult's rows", ["work", "suffice", "against", "ratio"], rows)


if __name__ == "__main__":
    main()
