"""A write that fails is an error, and costs none of the other outputs."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import suffice

pytest.importorskip("resource")
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def table(tmp_path):
    values = np.random.default_rng(0).normal(size=(600, 4))
    frame = pl.DataFrame(values, list("abcd"))
    frame.write_csv(tmp_path / "table.csv")
    return frame


@needs_full_device
@pytest.mark.parametrize(
    ("flag", "name"),
    [("-o", "x.parquet"), ("-o", "x.xlsx"), ("-o", "x.npy"), ("--weights", "x.csv.gz")],
)
@pytest.mark.filterwarnings("ignore:Rebuilt values have less spread")
def test_a_full_disk_costs_only_its_own_file(cli, table, flag, name):
    Path(name).symlink_to("/dev/full")
    other = "--weights" if flag == "-o" else "-o"
    done = cli("select", "table.csv", "-k", 2, flag, name, other, "y.csv", "--save", "m", "--json")
    assert done.status == 2
    assert f"{name}: No space left on device. The other outputs are complete." in done.err
    assert '"features"' in done.out
    assert len(suffice.load("m").selected_) == 2
    assert len(pl.read_csv("y.csv")) == (4 if flag == "-o" else 600)


@needs_full_device
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_annotating_keeps_nullable_strings_and_survives_a_full_disk(cli, table):
    anndata = pytest.importorskip("anndata")
    adata = anndata.AnnData(table.to_numpy())
    adata.obs["barcode"] = adata.obs_names.astype("string")
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("cells.h5ad")
    assert cli("select", "cells.h5ad", "-k", 2, "--annotate", "marked.h5ad").status == 0
    marked = anndata.read_h5ad("marked.h5ad")
    assert (marked.var["panel"].sum(), marked.obs["barcode"].dtype) == (2, "string")
    Path("full.h5ad").symlink_to("/dev/full")
    done = cli("select", "cells.h5ad", "-k", 2, "--annotate", "full.h5ad", "--save", "m")
    assert "full.h5ad: No space left" in done.err
    assert len(suffice.load("m").selected_) == 2


@needs_full_device
def test_every_failed_output_is_named(cli, table):
    for name in ("m", "r.html"):
        Path(name).symlink_to("/dev/full")
    done = cli("rows", "table.csv", "-k", 2, "--save", "m", "--report", "r.html", "-o", "y.csv")
    assert "m: No space left on device. r.html: No space left" in done.err
    assert (done.status, len(pl.read_csv("y.csv"))) == (2, 2)


@pytest.mark.parametrize("command", ["apply m table.csv", "select table.csv -k 2 --json"])
def test_a_short_write_to_standard_output_is_an_error(table, tmp_path, command):
    suffice.save(suffice.ColumnSelector(2).fit(table), tmp_path / "m")
    code = (
        "import resource; from suffice.cli.app import run_as_process;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)); run_as_process()"
    )
    with (tmp_path / "out").open("wb") as out:
        done = subprocess.run(
            [sys.executable, "-Bu", "-c", code, *command.split()],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            cwd=tmp_path,
        )
    assert (done.returncode, done.stderr) == (2, "Error: standard output: File too large.\n")


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("explain table.csv --target a --time b --time=b", "--time"),
        ("select table.csv -k 2 -k3", "-k"),
        ("rows table.csv -o x.csv --output y.csv", "-"),
        ("apply m table.csv --budget 1 --budget 1", "--budget"),
    ],
)
def test_an_option_of_one_value_is_refused_twice(cli, table, command, flag):
    done = cli(*command.split())
    assert done.status == 2
    assert done.err.startswith(f"Error: {flag}")
    assert "is given 2 times" in done.err


@pytest.mark.parametrize(
    ("flag", "name", "content"),
    [
        ("--save", "other.csv", b"a,b\n1,2\n"),
        ("--save", "weights.suffice", b'@\0\0\0\0\0\0\0{"__metadata__":{"format":"pt"}}'),
        ("--report", "index.html", b"<!doctype html><title>My site</title>"),
        ("-o", "book.csv", b"PK\x03\x04\x14\0"),
        ("-o", "page.csv", b"<!doctype html><table>"),
        ("--weights", "text.parquet", b"a,b\n1,2\n"),
    ],
)
def test_a_file_of_another_kind_is_refused_before_the_work(cli, table, flag, name, content):
    Path(name).write_bytes(content)
    done = cli("select", "table.csv", "-k", 2, flag, name)
    assert (done.status, done.out, Path(name).read_bytes()) == (2, "", content)
    assert f"{name} exists and is not" in done.err


def test_python_replaces_only_a_file_of_the_same_kind(tmp_path):
    X = pl.DataFrame({"x": np.arange(80) % 8 / 2})
    y = (X["x"] > 2).to_numpy() ^ (np.arange(80) % 5 == 0)
    chart = suffice.Flowchart(max_leaves=2).fit(X, y)
    writers = {
        "model": partial(suffice.save, chart),
        "report": suffice.report(chart).save,
        "form": partial(suffice.export, chart),
    }
    for kind, write in writers.items():
        (path := tmp_path / kind).touch()
        write(path)
        write(path)
        content = path.read_bytes()
        for other in writers.keys() - {kind}:
            with pytest.raises(suffice.InputError, match=f"is not a suffice {other}"):
                writers[other](path)
        assert path.read_bytes() == content != b""


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore::suffice.Notice")
@pytest.mark.parametrize(
    "command",
    [
        "select typed.csv -k 4",
        "select typed.csv --target y -k 3",
        "rows typed.csv -k 2",
        "explain typed.csv --target y --method flowchart --effort 0.1",
        "apply model typed.csv",
    ],
)
def test_cells_are_copied_as_they_were_typed(cli, command):
    rng = np.random.default_rng(0)
    typed = pl.DataFrame(
        {
            "crp": ["<0.5", *(f"{v:.2f}" for v in rng.uniform(1, 9, 79))],
            "fee": [f"${v:,}" for v in rng.integers(900, 5000, 80)],
            "born": [f"{13 + v % 9}/03/{v}" for v in rng.integers(40, 99, 80)],
            "y": rng.choice(["1.0", "0.0"], 80),
        }
    )
    typed.write_csv("typed.csv")
    if command.startswith("apply"):
        cli("select", "typed.csv", "--target", "y", "-k", 3, "--save", "model")
    assert cli(*command.split(), "-o", "out.csv").status == 0
    written = pl.read_csv("out.csv", infer_schema=False)
    shared = [name for name in typed.columns if name in written.columns]
    assert shared
    assert set(written[shared].rows()) <= set(typed[shared].rows())
