"""What every command shares: help, errors, guarded outputs and interruption."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import suffice
from suffice.cli import process
from suffice.cli.app import COMMANDS
from suffice.cli.inputs import load_inputs
from suffice.cli.options import Columns, Prediction, Reading, Splitting
from suffice.support.errors import MissingExtraError, TrainingError


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 4))
    pl.DataFrame(values, list("abcd")).write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code], text=True, stderr=subprocess.PIPE, **options
    )


def test_help_and_version(cli):
    assert cli("--version").out == f"suffice {suffice.__version__}\n"
    assert cli().out == cli("--help").out
    for name in COMMANDS:
        assert f"\n  {name} " in cli("-h").out
    assert "--day-first" in cli("apply", "--help").out


def test_help_imports_nothing_slow():
    child = python(
        "import sys; from suffice.cli.app import run; run(['--help']);"
        "slow = {'numpy', 'polars', 'sklearn', 'jax', 'matplotlib', 'rich'};"
        "sys.exit(str(slow & {*sys.modules}))",
        stdout=subprocess.DEVNULL,
    )
    assert child.communicate()[1] == "set()\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["selct"], "Did you mean 'select'"),
        (["rows"], "Missing argument"),
        (["rows", "table.csv", "-k", "many"], "See 'suffice rows --help'"),
        (["rows", "tabel.csv"], "Did you mean table.csv"),
        (["rows", "table.csv", "--ignore", "aa"], "Did you mean 'a'"),
        (["rows", "table.csv", "--missing", "a"], "COLUMN=VALUE"),
        (["rows", "absent.csv", "-o", "no/out.csv"], "does not exist. Create it"),
        (["rows", "absent.csv", "-o", "out.doc"], "which format"),
        (["rows", "absent.csv", "--save", "."], "is a folder"),
        (["rows", "absent.csv", "--save", "-"], "standard output"),
        (["rows", "absent.csv", "--save", "x.csv", "-o", "./x.csv"], "two outputs"),
    ],
)
def test_bad_input_gets_one_message(cli, table, arguments, said):
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert said in outcome.err


@pytest.mark.parametrize(
    "error",
    [TrainingError("diverged"), MissingExtraError("diverged"), OSError(28, "diverged", "f")],
)
def test_other_failures_get_one_message(cli, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(Reading, "open", fail)
    outcome = cli("rows", "table.csv")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "diverged" in outcome.err


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("flag", ["-o", "--save", "--report"])
def test_no_command_overwrites_its_input(cli, table, link, flag):
    before, output = table.read_bytes(), Path("table.csv" if link is None else "link.csv")
    if link:
        link(table, output)
    outcome = cli("select", table, flag, output)
    assert (outcome.status, table.read_bytes()) == (2, before)
    assert "would overwrite an input" in outcome.err


@pytest.mark.filterwarnings("ignore:Read 'lost' as missing")
def test_columns_get_their_parts(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("Who,day,x,y\np,1,-9,3\np,2,5,-9\nq,3,lost,4\n")
    columns = Columns(missing=["*=-9", "X=lost"])
    inputs = load_inputs(Reading().open(path), columns, Splitting("who", "day"), Prediction(["Y"]))
    assert inputs.examples.X.columns == ["Who", "day", "x"]
    assert inputs.examples.X["x"].to_list() == [-9, 5, None]
    assert inputs.examples.y.to_list() == [3, None, 4]
    assert (list(inputs.examples.groups), list(inputs.examples.time)) == (
        ["p", "p", "q"],
        [1, 2, 3],
    )
    assert inputs.settings["ignore"] == ["Who", "day"]
    assert inputs.settings["missing"]["x"] == ["-9", "lost"]


@pytest.mark.filterwarnings("ignore:Set aside 'y', which is stored")
def test_the_labels_of_an_npz_are_a_target_and_no_feature(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(3), y=[0, 1, 1])
    source = Reading().open(tmp_path / "data.npz")
    assert load_inputs(source, Columns(), Splitting()).settings["ignore"] == ["y"]
    inputs = load_inputs(source, Columns(), Splitting(), Prediction(["y"]))
    assert (inputs.examples.X.width, inputs.examples.y.to_list(), inputs.settings["ignore"]) == (
        3,
        [0, 1, 1],
        None,
    )


def test_ctrl_c_ends_native_code_and_leaves_no_file(tmp_path):
    # Key stretching stands in for a compiled loop: Python handles no signal until it returns.
    child = python(
        "import hashlib; from suffice.cli import process; from suffice.support import atomic\n"
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "process.exit_on_interrupt()\n"
        "with atomic.replacing('out', atomic.MODEL) as scratch:\n"
        "    scratch.touch(); print(flush=True)\n"
        "    hashlib.pbkdf2_hmac('sha512', b'', b'', 2 * 10**9)",
        stdout=subprocess.PIPE,
        cwd=tmp_path,
    )
    try:
        child.stdout.readline()
        time.sleep(0.1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30) == ("", "")
    finally:
        child.kill()
    assert (child.returncode, list(tmp_path.iterdir())) == (130, [])


def test_a_closed_pipe_is_quiet(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    child = python("from suffice.cli import main; main()", stdout=writer, env=environment)
    os.close(writer)
    assert (child.communicate()[1], child.returncode) == ("", 1)


def test_compiled_code_goes_to_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    process.keep_compiled_code()
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == str(tmp_path / "suffice" / "jax")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = "mine"
    process.keep_compiled_code()
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == "mine"


def test_a_cache_entry_that_was_cut_short_is_replaced_in_silence(tmp_path):
    settings = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    settings["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    code = """
import pathlib, warnings, jax
from suffice.cli import app
from suffice.cli.options import Prediction
from suffice.cli.options import Prediction

def command(arguments):
    jax.clear_caches()
    assert jax.jit(jax.lax.neg)(1) == -1
    warnings.warn("Any other warning is shown.")

app.invoke = command
app.run(["demo"])
for kept in 0, 100:
    (entry,) = pathlib.Path().glob("*neg-*-cache")
    entry.write_bytes(entry.read_bytes()[:kept])
    app.run(["demo"])
    assert entry.stat().st_size > 100
"""
    child = python(code, cwd=tmp_path, env=os.environ | settings)
    assert child.communicate()[1] == "Warning: Any other warning is shown.\n" * 3
