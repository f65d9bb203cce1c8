"""Time ColumnSelector on large generated tables: tall, streamed from Parquet, and sparse."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from benchmarks.common import apart, print_table, timed
from suffice import ColumnSelector
from suffice.selection.covariance import training_set

_BLOCK = 10_000


def tall_blocks(rows: int, columns: int = 500):
    """Yield blocks of columns that share 40 factors."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(40, columns)) / np.sqrt(np.arange(1, 41))[:, None]
    noise = rng.normal(size=(_BLOCK, columns))
    for _ in range(rows // _BLOCK):
        # Drawing fresh noise would take longer than the fit. Its values do not affect the time.
        yield rng.normal(size=(_BLOCK, 40)) @ loadings + noise + 3


def cells(rows: int, genes: int, density: float = 0.05) -> sparse.csr_array:
    """Log counts from 30 broad programmes and many small modules of ten genes."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(30, genes)) * (rng.random((30, genes)) < 0.15) * 0.6
    loadings, level = loadings.astype(np.float32), rng.normal(size=genes).astype(np.float32)
    blocks, shift = [], None
    for start in range(0, rows, 500):
        count = min(500, rows - start)
        logs = rng.standard_normal((count, 30), np.float32) @ loadings + level
        modules = rng.standard_normal((count, genes // 40), np.float32)
        logs[:, : 10 * modules.shape[1]] += 1.5 * np.repeat(modules, 10, axis=1)
        logs += 2 * rng.random((count, genes), np.float32)
        shift = np.quantile(logs, 1 - density) if shift is None else shift
        logs -= shift
        blocks.append(sparse.csr_array(np.maximum(logs, 0, out=logs)))
    return sparse.vstack(blocks, format="csr")


def tall(rows: int) -> list:
    X = np.empty((rows, 500))
    for i, block in enumerate(tall_blocks(rows)):
        X[i * _BLOCK : (i + 1) * _BLOCK] = block
    product = min(timed(lambda: X.T @ X)[1] for _ in range(2))
    fit = min(timed(lambda: ColumnSelector(50).fit(X))[1] for _ in range(2))
    return [f"{rows:,} x 500", f"{product:.2f}", f"{fit:.2f}", f"{fit / product:.2f}"]


def write_parquet(path: Path, rows: int) -> None:
    names = [f"x{j}" for j in range(500)]
    schema = pa.schema([(name, pa.float32()) for name in names])
    with parquet.ParquetWriter(path, schema, use_dictionary=False, compression="none") as writer:
        for block in tall_blocks(rows):
            writer.write_table(pa.table(list(np.array(block.T, np.float32, order="C")), names))


def streamed(rows: int) -> list:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tall.parquet"
        apart(write_parquet, path, rows)
        command = [sys.executable, "-m", "suffice", "select", path, "-k", "50", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    return [f"{result['rows']:,} x 500", f"{seconds:.1f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def sparse_fit(rows: int) -> list:
    X = cells(rows, 20_000)
    panel, seconds = timed(lambda: ColumnSelector(300).fit(X))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = f"{rows:,} x 20,000, {X.nnz / rows / 20_000:.1%} non-zero"
    return [size, len(panel.selected_), f"{seconds:.0f}", f"{peak:,.0f}"]


def sketch_loss():
    """Compare the sketch with the exact search, on a matrix that is small enough for both."""
    X = cells(8000, 4000)
    train, test = X[:6000], X[6000:]
    for k in 50, 300:
        exact = ColumnSelector(k).fit(train)
        with mock.patch.object(training_set, "MOST_FORMED", 0):
            sketched = ColumnSelector(k).fit(train)
        scores = [(panel.training_score_, panel.score(test)) for panel in (exact, sketched)]
        yield [k, *(f"{share:.2%}" for pair in zip(*scores, strict=True) for share in pair)]


def main(argv: list[str] | None = None) -> None:
    parts = ["tall", "parquet", "sparse", "sketch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used: the tables are generated")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    args = parser.parse_args(argv)
    heights = [100_000 // args.shrink, 1_000_000 // args.shrink]
    if "parquet" in args.only:
        header = ["Parquet file", "`suffice select -k 50`, CPU s", "peak memory, MB"]
        print_table("Streamed", header, map(streamed, heights))
    if "tall" in args.only:
        header = ["float64 matrix", "XᵀX, s", "fit, k = 50, s", "ratio"]
        print_table("Tall", header, (apart(tall, rows) for rows in heights))
    if "sparse" in args.only:
        header = ["matrix", "k", "fit, s", "peak memory, MB"]
        print_table("Sparse", header, [apart(sparse_fit, 100_000 // args.shrink)])
    if "sketch" in args.only:
        header = ["k", "exact, training", "sketch, training", "exact, test", "sketch, test"]
        print_table("What the sketch loses", header, sketch_loss())


if __name__ == "__main__":
    main()
