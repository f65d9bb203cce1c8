"""What the benchmarks share: arguments, Markdown tables, timers and resumable cells."""

import argparse
import json
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

RESULTS = Path(__file__).parent / "results"


def parser(description: str | None) -> argparse.ArgumentParser:
    """Start a command line that takes the data folder."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help="the folder that holds the data sets")
    return result


def run_parts(
    parts: Iterable[Callable[..., None]],
    options: argparse.ArgumentParser,
    argv: Sequence[str] | None,
) -> None:
    """Call all parts, or those that ``--only`` names, with the other arguments by keyword."""
    by_name = {part.__name__: part for part in parts}
    options.add_argument("--only", nargs="+", choices=by_name, default=by_name)
    arguments = vars(options.parse_args(argv))
    warnings.simplefilter("ignore")
    for name in arguments.pop("only"):
        by_name[name](**arguments)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, a row as soon as it is ready."""
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def mean_and_range(values: Any, digits: int = 3) -> str:
    """Write the mean of several runs, with the least and the greatest in brackets."""
    mean, least, most = (f"{of(values):.{digits}f}" for of in (np.mean, np.min, np.max))
    return f"{mean} ({least} to {most})"


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> Any:
    """Return what ``work`` returns, and the seconds that it took."""
    start = clock()
    result = work()
    return result, clock() - start


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """Run in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def cell(name: str, compute: Callable[[], Any] | None) -> Any:
    """Return the saved result of this name, computing it if need be.

    With no ``compute``, a cell that was never run gives None. Delete ``benchmarks/results``
    to start afresh.
    """
    path = RESULTS / (re.sub(r"[^\w./=-]+", "_", name) + ".json")
    if not path.exists():
        if compute is None:
            return None
        text = json.dumps(compute(), default=lambda value: value.tolist())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".tmp").write_text(text)
        path.with_suffix(".tmp").replace(path)
    return json.loads(path.read_text())
