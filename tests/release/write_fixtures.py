"""Write the version 1 model files that ``tests/storage/write_fixtures.py`` does not.

Run it with the code of release 0.1.0 (commit 00962ff), before ``write_expected.py``:
``PYTHONPATH=RELEASE/src python -m tests.release.write_fixtures``. A file that exists is left as
it is, because it stands for the files that users hold.
"""

import json
import tempfile
import warnings
from pathlib import Path

import polars as pl

import suffice

from . import commands
from .compare import plain
from .models import FOLDER, as_input
from .tables import MEASURES, cells, patients

NEW_ROWS = 6
GROUPS = {"lipids": ["hdl", "ldl"]}
KEY = {"lipids": {"hdl": -1, "ldl": 1}, "metabolic": ["age", "glucose"]}


def rows(X, y=None, batches=None):
    """Put rows in the form that a fixture's JSON file holds."""
    given = {"input": X, "y": y, "batches": batches}
    given = {key: v.to_list() if isinstance(v, pl.Series) else v for key, v in given.items()}
    return plain({key: value for key, value in given.items() if value is not None})


def panels():
    """Yield the name, the fitted panel and the case of each panel that is fitted at once."""
    table = patients(200)
    X, site = table[MEASURES], table["site"]
    quotas = {"blood": (["hdl", "ldl", "glucose"], 1, 2)}
    limits = {"costs": {"age": 2}, "max_cost": 4, "quotas": quotas, "exclude": "glucose"}
    cases = {
        "groups": ({"k": 3, "feature_groups": GROUPS, "include": "hdl"}, None, None),
        "constraints": (limits, None, None),
        "explained": ({"explained": 0.8, "scale": False, "swaps": False}, None, None),
        "rebuild_columns": ({"k": 2, "rebuild": ["glucose", "ldl", "smoker"]}, None, None),
        "rebuild_scores": ({"k": 2, "rebuild": KEY}, None, None),
        "rebuild_outside": ({"k": 3, "rebuild": "y"}, table["hazard", "grade"], None),
        "batches": ({"k": 2}, None, site),
    }
    for name, (arguments, y, batches) in cases.items():
        fitted_on = [part if part is None else part[NEW_ROWS:] for part in (X, y, batches)]
        new = [part if part is None else part[:NEW_ROWS] for part in (X, y, batches)]
        yield f"panel_{name}", suffice.ColumnSelector(**arguments).fit(*fitted_on), rows(*new)


def chunked_panels():
    """Yield panels that ``partial_fit`` made. Their next chunk brings a new category and batch."""
    late = pl.int_range(pl.len()) >= 110
    table = patients(130).with_columns(
        smoker=pl.when(late).then(pl.lit("pipe")).otherwise("smoker"),
        site=pl.when(late).then(pl.lit("east")).otherwise("site"),
        dose=pl.when(late).then("hdl").otherwise(1.0),
    )
    cases = {
        "panel_partial": (suffice.ColumnSelector(3), False),
        "panel_partial_outside": (
            suffice.ColumnSelector(2, rebuild="y", min_detection=0.1, keep="smoker"),
            True,
        ),
    }
    for name, (panel, outside) in cases.items():
        parts = [table["patient_id", *MEASURES, "dose"]]
        parts += [table["hazard", "grade"], table["site"]] if outside else []
        for start, stop in ((NEW_ROWS, 50), (50, 100)):
            panel.partial_fit(*(part[start:stop] for part in parts))
        case = rows(*(part[:NEW_ROWS] for part in parts))
        yield name, panel, case | {"next_chunk": rows(*(part[100:] for part in parts))}


def unusual_panels():
    """Yield panels with columns set aside for every reason, with dates, and of genes."""
    table = patients(2100)
    row = pl.int_range(pl.len())
    X = table.select(
        "patient_id",
        *MEASURES,
        line=row,
        blank=pl.lit(None, pl.Float64),
        country=pl.lit("UK"),
        wave=pl.lit(3),
        remarks=pl.format("seen in room {} today", row),
        street=pl.format("s{}", row % 1020),
    )
    panel = suffice.ColumnSelector(2, ignore="insured").fit(X[NEW_ROWS:])
    yield "panel_set_aside", panel, rows(X[:NEW_ROWS])

    day = pl.col("seen").str.to_date()
    X = table[:200].select(
        "age",
        "seen",
        born=(day - pl.duration(days=365 * pl.col("age"))).dt.strftime("%d/%m/%Y"),
        glucose=pl.when(row % 9 == 0).then(-99.0).otherwise("glucose"),
        ward=pl.col("age") // 30,
    )
    arguments = {"include": ["seen", "born"], "missing": {"glucose": -99}, "categorical": "ward"}
    panel = suffice.ColumnSelector(3, exclude="ward", **arguments)
    yield "panel_dates", panel.fit(X[NEW_ROWS:].with_columns(day)), rows(X[:NEW_ROWS])

    genes = cells()
    keys = {"batch_key": "donor", "label_key": "cell_type"}
    panel = suffice.select_genes(genes, 3, layer="log", min_detection=0.1, **keys)
    X = pl.DataFrame(genes.layers["log"][:NEW_ROWS].toarray(), list(genes.var_names))
    yield "panel_genes", panel, rows(X, list(genes.obs["cell_type"][:NEW_ROWS]))


def other_models():
    """Yield the variants of the other estimators that store something of their own."""
    table = patients(400)
    X, case = table[MEASURES][NEW_ROWS:], rows(table[MEASURES][:NEW_ROWS])
    yield "autoencoder_linear", suffice.AutoencoderSelector(k=2).fit(X), case
    yield "core_rows_autoencoder", suffice.CoreRows(k=3, method="autoencoder").fit(X[:40]), case
    terms = {"costs": {"lipids": 3, "smoker": 0.5}, "include": "age", "exclude": "insured"}
    explainer = suffice.SequentialExplainer(2, feature_groups=GROUPS, effort=0.1, **terms)
    yield "sequential_regression", explainer.fit(X, table["hazard"][NEW_ROWS:]), case
    explainer = suffice.RealX(penalty=0.02, feature_groups=GROUPS, effort=0.1, **terms)
    yield "realx_penalty", explainer.fit(X, table["grade"][NEW_ROWS:]), case


def saved_by_commands(folder):
    """Yield the path and the case of each model that ``--save`` writes."""
    table = patients(400)["patient_id", *MEASURES, "site", "diagnosis"]
    table[NEW_ROWS:].write_csv(folder / "table.csv")
    lines = {
        "command_select": "select table.csv -k 3 --split-by site --group lipids=hdl,ldl",
        "command_stream": "select table.csv -k 2 --stream --batch site --ignore diagnosis",
        "command_rows": "rows table.csv -k 3 --ignore site",
        "command_explain": "explain table.csv --target diagnosis --positive ill --threshold 0.3 "
        "--band 0.1 --max-features 3 --ignore site --missing smoker=former --effort 0.1",
    }
    outcomes = commands.run({n: f"{line} --save {n}" for n, line in lines.items()}, folder)
    for name, outcome in outcomes.items():
        assert outcome["status"] == 0, outcome["err"]
        names = suffice.load(folder / name).schema_.names
        yield name, folder / name, rows(table[names][:NEW_ROWS])


def outputs(model, X):
    """Return the outputs that ``tests/storage/test_fixtures.py`` checks in every fixture."""
    methods = ("transform", "reconstruct", "select", "predict", "predict_proba")
    found = {method: getattr(model, method)(X) for method in methods if hasattr(model, method)}
    if hasattr(model, "explain"):
        explanation = model.explain(X)
        found |= {"features": explanation.features, "predictions": explanation.predictions}
    if hasattr(model, "with_budget"):
        found["with_budget"] = model.with_budget(1).select(X)
    return plain({k: v.rows() if isinstance(v, pl.DataFrame) else v for k, v in found.items()})


def main(scratch):
    """Write each fixture that is not there yet."""
    warnings.simplefilter("ignore", suffice.Notice)
    sources = panels(), chunked_panels(), unusual_panels(), other_models()
    for source in (*sources, saved_by_commands(scratch)):
        for name, model, case in source:
            path = FOLDER / f"{name}.suffice"
            if path.exists():
                continue
            if isinstance(model, Path):
                path.write_bytes(model.read_bytes())
                model = suffice.load(path)
            else:
                suffice.save(model, path)
            case = case | {"outputs": outputs(model, as_input(case["input"]))}
            path.with_suffix(".json").write_text(json.dumps(case) + "\n")
            print(f"{name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
