"""Describe the command line: its flags, its JSON keys and the columns of the files it writes."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from .compare import key_paths
from .tables import MEASURES, cells, data_names, patients

COMMANDS = ("", "demo", "select", "explain", "audit", "rows", "apply", "ask")
_QUICK = "--effort 0.01 --json"
_GROUP = "--group lipids=hdl,ldl"
# Several panels of these columns are all but tied, and the pinned files name the one chosen.
_NO_TIES = "--include age --include smoker --exclude ldl"
_KNOWN = "--known age=70 --known smoker=now"
# They run in this order, and later ones read what earlier ones wrote.
LINES = {
    "select": f"select measures.csv -k 3 {_NO_TIES} --json -o select.csv"
    " --weights weights.csv --save panel",
    "select without k": "select measures.csv --json",
    "select explained": "select measures.csv --explained 0.7 --json",
    "select stability": "select measures.csv -k 2 --stability --json",
    "select key": "select measures.csv -k 2 --key key.csv --json --save form",
    "select outside": "select grade.csv -k 2 --outside grade --json --save markers",
    "select rebuild": "select measures.csv -k 2 --rebuild glucose --rebuild hdl --json",
    "select groups and costs": f"select measures.csv {_GROUP} --cost age=2 --max-cost 4 --json",
    "select autoencoder": "select measures.csv -k 2 --method autoencoder --json",
    "select time": "select seen.csv -k 2 --time seen --json",
    "select split by": "select seen.csv -k 2 --split-by seen --json",
    "select stream": "select measures.csv -k 2 --stream --json",
    "select genes": "select cells.h5ad -k 3 --layer log --batch donor --min-detection 0.1 --json",
    "rows": "rows measures.csv -k 3 --json -o rows.csv --save core",
    "explain classes": (
        f"explain diagnosis.csv --target diagnosis --budget 2 {_QUICK} -o fitted.csv --save classes"
    ),
    "explain costs": (
        f"explain diagnosis.csv --target diagnosis --cost hdl=3 --include age {_QUICK}"
    ),
    "explain realx": (
        f"explain diagnosis.csv --target diagnosis --method realx --budget 2 {_QUICK} -o realx.csv"
    ),
    "explain regression": (
        f"explain hazard.csv --target hazard --budget 2 {_QUICK} -o values.csv --save values"
    ),
    "explain model outputs": (
        f"explain chance.csv --target chance --model-outputs --budget 2 {_QUICK} -o outputs.csv"
    ),
    "audit masks": f"audit diagnosis.csv --target diagnosis --masks masks.csv {_QUICK}",
    "audit attributions": f"audit hazard.csv --target hazard --masks shap.csv --top-k 2 {_QUICK}",
    "apply panel": "apply panel measures.csv -o cut.csv",
    "apply panel to rebuild": "apply panel cut.csv -o rebuilt.csv",
    "apply key": "apply form measures.csv -o scores.csv",
    "apply outside": "apply markers measures.csv -o estimates.csv",
    "apply rows": "apply core measures.csv -o rebuilt_rows.csv",
    "apply rows for weights": "apply core measures.csv --no-rebuild -o row_weights.csv",
    "apply classes": "apply classes measures.csv -o decisions.csv",
    "apply regression": "apply values measures.csv --budget 1 -o predictions.csv",
    "ask classes": f"ask classes {_KNOWN} --json",
    "ask regression": f"ask values {_KNOWN} --json",
}


def run(lines, folder):
    """Run named command lines in ``folder``, and return each one's outcome."""
    script = Path(__file__).with_name("run_commands.py")
    done = subprocess.run(
        [sys.executable, script, folder],
        input=json.dumps(lines),
        env=os.environ | {"XDG_CACHE_HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def options(folder):
    """Describe the arguments and flags of the program and of each command."""
    lines = {f"suffice {command}".strip(): f"{command} --help" for command in COMMANDS}
    return {name: outcome.get("options") for name, outcome in run(lines, folder).items()}


def run_all(folder):
    """Write the input files, and run all of ``LINES``."""
    table = patients(150)
    measures = table["patient_id", *MEASURES]
    measures.write_csv(folder / "measures.csv")
    for name in ("diagnosis", "hazard", "chance", "grade", "seen"):
        measures.with_columns(table[name]).write_csv(folder / f"{name}.csv")
    draws = np.random.default_rng(0).random((len(table), len(MEASURES)))
    pl.DataFrame(draws, MEASURES).write_csv(folder / "shap.csv")
    pl.DataFrame((draws < 0.4).astype(int), MEASURES).write_csv(folder / "masks.csv")
    key = "column,score,weight\nhdl,lipids,-1\nldl,lipids,1\nglucose,metabolic,1\nage,metabolic,1\n"
    (folder / "key.csv").write_text(key)
    cells().write_h5ad(folder / "cells.h5ad")
    return run(LINES, folder)


def outputs(name, outcome, folder):
    """Return the JSON keys that one of ``LINES`` printed, and the columns that it wrote."""
    assert outcome["status"] == 0, outcome["err"]
    words, found = LINES[name].split(), {}
    if "--json" in words:
        paths = key_paths(json.loads(outcome["out"]), data_names())
        # How deep the tree of paths goes depends on training, and each level is like the first.
        found["--json"] = sorted(path for path in paths if "children[]" not in path)
    for flag in ("-o", "--weights"):
        if flag in words:
            text = (folder / words[words.index(flag) + 1]).read_text(encoding="utf-8-sig")
            found[flag] = next(csv.reader(text.splitlines()))
    return found
