"""What the sequential explainer takes to answer on Adult, beside TreeSHAP."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier

import suffice
from benchmarks.adult import BUDGET, TRAIN, as_numbers, load
from benchmarks.common import parser, print_table, timed

ROUNDS, SINGLE_ROWS = 5, 200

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


def start_up(explainer: Any, X: Any) -> list[str]:
    """Time new processes that load a model and explain a row."""
    row = json.dumps(X[TRAIN : TRAIN + 1].to_dict("records")[0])
    with tempfile.TemporaryDirectory() as folder:
        suffice.save(explainer, path := f"{folder}/model.suffice")
        command = [sys.executable, "-W", "ignore", "-c", FIRST_ANSWER, path, row]
        runs = [timed(lambda: subprocess.check_output(command)) for _ in range(ROUNDS)]
    printed, seconds = min(runs, key=lambda run: run[1])
    megabytes = int(printed.split()[-1]) / 1024
    return ["from start to the first answer", f"{seconds:.2f} s, {megabytes:.0f} MB", "", ""]


def main(argv: Sequence[str] | None = None) -> None:
    """Print the times of one row, of a batch, and of a new process."""
    args = parser(__doc__).parse_args(argv)
    X, y = load(args.data)
    explainer = suffice.SequentialExplainer(BUDGET).fit(X[:TRAIN], y[:TRAIN])
    rows = [*speeds(explainer, X, y), start_up(explainer, X)]
    print_table("Serving Adult's rows", ["work", "suffice", "against", "ratio"], rows)


if __name__ == "__main__":
    main()
