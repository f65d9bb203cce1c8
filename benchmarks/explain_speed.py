"""Wall times of the explainers' fits, in fresh processes, so that compilation is included."""

import argparse
import subprocess
import sys
from collections.abc import Sequence

from benchmarks.common import print_table

FIT = """
import time, suffice
from suffice.datasets.switches import make_synthetic
X, y, _, _ = make_synthetic("S1", {rows}, 0)
explainer = suffice.{method}(4)
start = time.perf_counter()
explainer.fit(X, y)
print(time.perf_counter() - start)
"""
ROWS = (10_000, 100_000)


def seconds(method: str, rows: int) -> float:
    """Time one fit on this many rows of S1."""
    script = FIT.format(method=method, rows=rows)
    return float(subprocess.check_output([sys.executable, "-c", script], text=True))


def main(argv: Sequence[str] | None = None) -> None:
    """Print the times of fits on S1."""
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    print_table(
        "Fit on S1, compilation included",
        ["explainer", *(f"{rows:,} rows, s" for rows in ROWS)],
        (
            [method, *(f"{seconds(method, rows):.1f}" for rows in ROWS)]
            for method in ("SequentialExplainer", "RealX")
        ),
    )


if __name__ == "__main__":
    main()
