"""Wall times of the explainers in fresh processes, with an empty compilation cache."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from benchmarks.common import parser, print_table, timed

FIT = """
import time, suffice
from suffice.datasets import make_synthetic
X, y, _, _ = make_synthetic("S1", {rows}, 0)
explainer = suffice.{method}(4)
start = time.perf_counter()
explainer.fit(X, y)
print(time.perf_counter() - start)
"""


def python(*arguments: str) -> tuple[str, float]:
    """Run Python, and return what it printed and how long it took."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "XDG_CACHE_HOME": cache}
        command = [sys.executable, *arguments]
        return timed(
            lambda: subprocess.check_output(
                command, env=environment, text=True, stderr=subprocess.DEVNULL
            )
        )


def main(argv: Sequence[str] | None = None) -> None:
    """Print the times of fits on S1, and of the command on two real tables."""
    tables = parser(__doc__).parse_args(argv).data / "tables"
    print_table(
        "Fit on S1, compilation included",
        ["explainer", "10,000 rows, s", "100,000 rows, s"],
        (
            [
                method,
                *(
                    f"{float(python('-c', FIT.format(rows=rows, method=method))[0]):.1f}"
                    for rows in (10_000, 100_000)
                ),
            ]
            for method in ("SequentialExplainer", "RealX")
        ),
    )
    rows = []
    for file, target in [
        ("Telco-Customer-Churn.csv", "Churn"),
        ("california_housing.csv", "median_house_value"),
    ]:
        text, seconds = python(
            "-m",
            "suffice",
            "explain",
            str(tables / file),
            "--target",
            target,
            "--budget",
            "4",
            "--json",
        )
        found = json.loads(text)
        figures = (
            f"{found[key]:.3f}"
            for key in ("mean_features", "prediction_score", "score", "full_score")
        )
        rows.append([file, found["metric"], *figures, found["verdict"], f"{seconds:.1f}"])
    print_table(
        "suffice explain --budget 4",
        ["file", "metric", "features", "own score", "evaluator's", "all features", "verdict", "s"],
        rows,
    )


if __name__ == "__main__":
    main()
