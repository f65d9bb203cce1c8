"""Time whole commands, with their peak memory, beside a process that fits LightGBM and runs SHAP.

Each command's first run fills JAX's cache, and is given apart. The other figures are medians.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from benchmarks.common import parser, print_table

SHAP = """
import sys, lightgbm, pandas, shap
X = pandas.read_csv(sys.argv[1], index_col=0, na_values=" ")
y, cut = X.pop("Churn"), len(X) * 4 // 5
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
model = lightgbm.LGBMClassifier(verbose=-1).fit(X[:cut], y[:cut])
shap.TreeExplainer(model).shap_values(X[cut:])
"""
TELCO = "{data}/Telco-Customer-Churn.csv"
# Python's arguments. {data} is the folder of public tables, and the other files are generated.
COMMANDS = {
    "bfi": "-m suffice select {data}/bfi.csv -k 10",
    "categories": "-m suffice select categories.csv -k 5",
    "cancer": "-m suffice select cancer.csv --target target",
    "cleveland": "-m suffice explain {data}/processed.cleveland.data --target column_14 --budget 3",
    "telco": f"-m suffice explain {TELCO} --target Churn --budget 4",
    "shap": f"rival.py {TELCO}",
    "wide": "-m suffice explain wide.csv --target y --budget 2",
    "wider": "-m suffice explain wider.csv --target y --budget 2",
}


def write_files(folder: Path) -> None:
    (folder / "rival.py").write_text(SHAP)
    load_breast_cancer(as_frame=True).frame.to_csv(folder / "cancer.csv", index=False)
    rng = np.random.default_rng(0)
    levels = np.char.add("k", rng.integers(60, size=(5000, 40)).astype(str))
    pl.DataFrame(levels, [f"c{j}" for j in range(40)]).write_csv(folder / "categories.csv")
    for name, width in ("wide", 200), ("wider", 2000):
        X = rng.normal(size=(200, width)).round(3)
        table = pl.DataFrame(X, [f"x{j}" for j in range(width)])
        y = (X[:, 0] + X[:, 1] + rng.normal(scale=0.5, size=200) > 0).astype(int)
        table.with_columns(y=y).write_csv(folder / f"{name}.csv")


def run(arguments: list[str], folder: Path) -> tuple[float, float, float]:
    """Return a command's seconds, its CPU seconds and its peak memory in MB, on Linux."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        said = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed:\n{said}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def rows(names: list[str], data: Path, repeats: int, folder: Path) -> Iterator[list[str]]:
    for name in names:
        arguments = [part.format(data=data) for part in COMMANDS[name].split()]
        first, *later = (run(arguments, folder) for _ in range(1 + repeats))
        seconds, cpu, memory = np.median(later, axis=0)
        yield [name, f"{first[0]:.1f}", f"{seconds:.1f}", f"{cpu:.1f}", f"{memory:,.0f}"]


def main(argv: list[str] | None = None) -> None:
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS)
    options.add_argument("--repeats", type=int, default=3, help="measured runs of each command")
    args = options.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        found = rows(args.only, args.data.resolve() / "tables", args.repeats, Path(folder))
        print_table("Whole commands", ["command", "first run, s", "s", "CPU s", "MB"], found)


if __name__ == "__main__":
    main()
