"""What is declared is what is imported, and a platform without JAX gets all that needs none."""

import ast
import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = PROJECT["optional-dependencies"]
OPTIONAL = [Requirement(line) for name in EXTRAS.keys() - {"docs", "test"} for line in EXTRAS[name]]


def imported_modules():
    """Yield what the source imports, by a statement or through ``require``."""
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Import(names=names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(module=str(name)) | ast.Call(
                    ast.Name("require"), [ast.Constant(str(name)), *_]
                ):
                    yield name


def test_the_declared_packages_are_those_imported():
    modules = {name.partition(".")[0] for name in imported_modules()}
    homes = packages_distributions()
    imported = {
        canonicalize_name(homes.get(module, [module])[0])  # The pretrained extra is not installed.
        for module in modules - sys.stdlib_module_names - {"suffice"}
    }
    declared = {canonicalize_name(each.name) for each in REQUIRED + OPTIONAL}
    assert imported == declared | {"distributed"}  # That one comes as an extra of Dask.


def test_every_dependency_has_a_lower_bound():
    bounded = [each for each in REQUIRED + OPTIONAL if ">=" in str(each.specifier)]
    assert bounded == REQUIRED + OPTIONAL


@pytest.mark.parametrize(
    ("system", "machine", "left_out"),
    [
        ("linux", "x86_64", set()),
        ("linux", "aarch64", set()),
        ("darwin", "arm64", set()),
        ("win32", "AMD64", set()),
        ("darwin", "x86_64", {"equinox", "jax", "optax"}),
        ("win32", "ARM64", {"equinox", "jax", "optax", "lightgbm"}),
    ],
)
def test_a_platform_is_asked_only_for_packages_that_have_wheels_there(system, machine, left_out):
    platform = {"sys_platform": system, "platform_machine": machine}
    assert {r.name for r in REQUIRED if r.marker and not r.marker.evaluate(platform)} == left_out


WITHOUT_JAX = """
import contextlib, importlib.metadata as metadata, io, json, sys
absent, version = ["jax", "equinox", "optax", "lightgbm"], metadata.version
sys.modules.update(dict.fromkeys(absent))
metadata.version = lambda name: version(f"absent-{name}" if name in absent else name)
import suffice
from suffice.cli.app import run

for name in suffice.__all__:
    getattr(suffice, name)
table = suffice.read_table("table.csv")
suffice.save(suffice.Flowchart(budget=1).fit(table.drop("y"), table["y"]), "chart.suffice")
outcomes = []
for command in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        outcomes.append((run(command.split()), said.getvalue()))
print(json.dumps(outcomes))
"""


def test_without_jax_and_lightgbm_the_rest_works_and_one_message_says_why(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 3))
    table = pl.DataFrame(X, list("abc"))
    table.with_columns(y=pl.col("a") + pl.col("b") > 0).write_csv(tmp_path / "table.csv")
    table.select(pl.all() > 0).write_csv(tmp_path / "masks.csv")
    lacking = {
        "select table.csv -k 2 --save panel.suffice": None,
        "apply panel.suffice table.csv -o cut.csv": None,
        "apply chart.suffice table.csv -o predicted.csv": None,
        "export chart.suffice -o form.html": None,
        "rows table.csv -k 2": None,
        "select table.csv -k 2 --target y": "LightGBM",
        "select table.csv -k 2 --method autoencoder": "JAX",
        "explain table.csv --target y": "JAX",
        "explain table.csv --target y --method flowchart": "JAX",
        "audit table.csv --target y --masks masks.csv": "JAX",
    }
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_JAX, *lacking], cwd=tmp_path)
    outcomes = json.loads(printed.splitlines()[-1])
    for (command, library), (status, said) in zip(lacking.items(), outcomes, strict=True):
        assert status == (2 if library else 0), (command, said)
        if library:
            assert said.count("\n") == 1
            assert library in said
            assert "Windows on ARM" in said
