"""Time whole commands, with their peak memory, beside those of an older checkout.

Each command's first run fills JAX's cache, and is given apart. Then the two checkouts take turns,
and the figures are medians.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from benchmarks.common import parser, print_table

CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Command:
    """A command line. It is compared with the command ``beside``, or else with the older code."""

    title: str
    arguments: str
    beside: str | None = None


# {data} is the folder of public tables. The other files are generated.
COMMANDS = {
    "bfi": Command("`select`, 2,800 x 28", "select {data}/bfi.csv -k 10"),
    "categories": Command(
        "`select`, 5,000 x 40, of 60 categories each", "select categories.csv -k 5", "bfi"
    ),
    "target": Command("`select --target`, 569 x 30", "select cancer.csv --target target"),
    "cleveland": Command(
        "`explain`, Cleveland, 303 x 13",
        "explain {data}/processed.cleveland.data --target column_14 --budget 3",
    ),
    "telco": Command(
        "`explain`, Telco, 7,043 x 19",
        "explain {data}/Telco-Customer-Churn.csv --target Churn --budget 4",
    ),
    "wide": Command("`explain`, 200 x 200", "explain wide.csv --target y --budget 2", "telco"),
    "wider": Command("`explain`, 200 x 2,000", "explain wider.csv --target y --budget 2", "telco"),
}


def write_tables(folder: Path) -> None:
    load_breast_cancer(as_frame=True).frame.to_csv(folder / "cancer.csv", index=False)
    rng = np.random.default_rng(0)
    levels = np.char.add("k", rng.integers(60, size=(5000, 40)).astype(str))
    pl.DataFrame(levels, [f"c{j}" for j in range(40)]).write_csv(folder / "categories.csv")
    for name, width in ("wide", 200), ("wider", 2000):
        X = rng.normal(size=(200, width)).round(3)
        table = pl.DataFrame(X, [f"x{j}" for j in range(width)])
        y = (X[:, 0] + X[:, 1] + rng.normal(scale=0.5, size=200) > 0).astype(int)
        table.with_columns(y=y).write_csv(folder / f"{name}.csv")


def run(checkout: Path, arguments: list[str], folder: Path) -> tuple[float, float, float]:
    """Return a command's seconds, its CPU seconds and its peak memory in MB, on Linux."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "XDG_CACHE_HOME": str(folder)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "suffice", *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        said = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"suffice {' '.join(arguments)} failed in {checkout}:\n{said}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def rows(names: list[str], data: Path, older: Path | None, repeats: int, folder: Path) -> Iterator:
    seconds = {}
    for name in names:
        command = COMMANDS[name]
        checkouts = [CHECKOUT] if older is None or command.beside else [CHECKOUT, older.resolve()]
        arguments = [part.format(data=data) for part in command.arguments.split()]
        runs = [[run(each, arguments, folder) for each in checkouts] for _ in range(1 + repeats)]
        (seconds[name], cpu, memory), *others = np.median(runs[1:], axis=0)
        row = [command.title, f"{runs[0][0][0]:.1f}", f"{seconds[name]:.2f}", f"{cpu:.2f}"]
        row.append(f"{memory:.0f}")
        beside = seconds.get(command.beside)
        row.append(f"{seconds[name] / beside:.1f} times {command.beside}" if beside else "")
        for wall, cpu, memory in others:
            row += [f"{wall:.2f}", f"{cpu:.2f}", f"{memory:.0f}", f"{wall / seconds[name]:.1f}"]
        yield row + [""] * (4 if older and not others else 0)


def main(argv: list[str] | None = None) -> None:
    options = parser(__doc__)
    options.add_argument("older", nargs="?", type=Path, help="a checkout to compare with")
    options.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS)
    options.add_argument("--repeats", type=int, default=3, help="measured runs of each command")
    args = options.parse_args(argv)
    header = ["command", "first run, s", "s", "CPU s", "MB", "relative time"]
    if args.older is not None:
        # Without this, Python would quietly run the installed package in its place.
        if not (args.older / "src" / "suffice").is_dir():
            options.error(f"{args.older} is no checkout of suffice: it has no src/suffice.")
        header += ["older, s", "older, CPU s", "older, MB", "times as fast"]
    names = [name for name in COMMANDS if name in args.only]
    data = args.data.resolve() / "tables"
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder))
        found = rows(names, data, args.older, args.repeats, Path(folder))
        print_table("Whole commands", header, found)


if __name__ == "__main__":
    main()
