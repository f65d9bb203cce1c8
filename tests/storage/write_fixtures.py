"""Fit one small model of each kind, and save it with the outputs that it must always give.

Run ``python tests/storage/write_fixtures.py FOLDER [NAME ...]``. A folder of a released format
version is never written again: it stands for the files that users hold.
"""

import json
import sys
import warnings
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import suffice
from suffice import baselines
from suffice.labelled.rows import by_row
from suffice.reporting.summary import jsonable

SELECTORS = (
    "AEFS",
    "AgnoSS",
    "CAE",
    "InfFS",
    "LaplacianScore",
    "MCFS",
    "NDFS",
    "PFA",
    "SPEC",
    "UDFS",
)
EXPLAINERS = ("BaseX", "INVASE", "L2X")
NEW_ROWS = 6
NEWER_COLUMNS = pl.selectors.starts_with("direction_", "covered_")


def own_encoder(patches):
    return np.column_stack([patches.mean(axis=(1, 2, 3)), patches.max(axis=(1, 2, 3))])


def own_network():
    """Build the network that the model named "network" was fitted with."""
    import equinox as eqx
    import jax

    return eqx.nn.Conv2d(2, 2, 3, key=jax.random.key(0))


def load_fixture(folder, name):
    """Return a saved model, its new rows, and the outputs expected for them."""
    case = json.loads((folder / f"{name}.json").read_text())
    network = own_network() if name == "network" else None
    model = suffice.load(
        folder / f"{name}.suffice", network, own_encoder if name.startswith("encoder") else None
    )
    return model, _as_input(case["input"]), case["outputs"]


def outputs(model, X):
    """Return what each public method gives for X, as plain values."""
    methods = ("transform", "reconstruct", "select", "predict", "predict_proba")
    found = {method: getattr(model, method)(X) for method in methods if hasattr(model, method)}
    if hasattr(model, "explain"):
        explanation = model.explain(X)
        found |= {"features": explanation.features, "predictions": explanation.predictions}
    if isinstance(model, suffice.ColumnSelector):
        found["labels"] = [repr(label) for label in model.get_feature_names_out()]
    if hasattr(model, "with_budget"):
        with warnings.catch_warnings(action="ignore", category=suffice.Notice):
            found["with_budget"] = model.with_budget(1).select(X)
    if getattr(model, "guarantee_", None):
        found["max_disagreement"] = model.guarantee_.max_disagreement
    if getattr(model, "quantiles_", None) and model.target_source_ != "model":
        with warnings.catch_warnings(action="ignore", category=suffice.Notice):
            found["reason_codes"] = model.reason_codes(X, model.classes_[0]).drop(NEWER_COLUMNS)
    return jsonable({k: v.rows() if isinstance(v, pl.DataFrame) else v for k, v in found.items()})


def patients(rows):
    """Make a table with every kind of column, a risk score and a diagnosis."""
    rng = np.random.default_rng(0)
    age, lipids = rng.integers(20, 90, rows), rng.normal(size=rows)
    smoker = rng.choice(["never", "former", "now"], rows)
    table = {
        "id": [f"{7 * row:05d}" for row in range(rows)],
        "age": age,
        "smoker": smoker,
        "hdl": (1.4 - 0.2 * lipids + rng.normal(0, 0.1, rows)).round(2),
        "ldl": np.where(rng.random(rows) < 0.1, None, (3 + 0.7 * lipids).round(2)).tolist(),
        "insured": rng.random(rows) < 0.5,
        "seen": (np.datetime64("2024-01-01") + rng.integers(0, 365, rows).astype("m8[D]")).astype(
            str
        ),
    }
    risk = (age - 55) / 15 + lipids + 1.5 * (smoker == "now") + rng.normal(0, 0.3, rows)
    diagnosis = np.where(risk > 0.5, "ill", "well")
    return pl.DataFrame(table), pl.Series("risk", risk), pl.Series("diagnosis", diagnosis)


def oddly_labelled(table):
    """Give the patients labels that are no strings, a decimal comma, and more to set aside."""
    labels = ["id", 3, None, ("lipids", "hdl"), 2.5, "=größe <b>", date(2024, 1, 31), 7, "note"]
    table = table.with_columns(
        pl.col("hdl").cast(pl.String).str.replace(".", ",", literal=True),
        site=pl.lit("Leeds"),
        note=pl.col("age"),
    )
    return table.to_pandas().set_axis(pd.Index(labels, dtype=object), axis=1)


def cases():
    """Yield each model's name, the model before fitting, X and y."""
    rng, rng_of_times = np.random.default_rng(0), np.random.default_rng(1)
    table, risk, diagnosis = patients(400)
    matrix = (
        rng.normal(size=(60, 2)) @ rng.normal(size=(2, 5)) + rng.normal(0, 0.1, (60, 5))
    ).round(3)
    images = rng.integers(0, 256, (120, 6, 6))
    bright = images[:, :3, :3].mean(axis=(1, 2)) > 128
    words = rng.choice(["good", "bad", "the", "film", "plot", "was"], (120, 4))
    reviews = pl.DataFrame({"review": [" ".join(row) for row in words]})
    quick = {"budget": 2, "effort": 0.1}
    groups = {"lipids": ["hdl", "ldl"]}
    yield "panel", suffice.ColumnSelector(k=3), table, None
    yield "panel_labels", suffice.ColumnSelector(k=6, ignore="note"), oddly_labelled(table), None
    yield "autoencoder", suffice.AutoencoderSelector(k=2, decoder="mlp"), matrix, None
    yield "supervised", suffice.SupervisedSelector(3, feature_groups=groups), table, diagnosis
    yield "supervised_regression", suffice.SupervisedSelector(3), table, risk
    days = pl.Series("days", rng_of_times.exponential(100 * np.exp(-risk.to_numpy() / 2)).round())
    follow_up = by_row((pl.Series("died", rng_of_times.random(len(days)) < 0.7), days))
    yield "supervised_survival", suffice.SupervisedSelector(2), table, follow_up
    yield (
        "supervised_several",
        suffice.SupervisedSelector(2),
        table,
        pl.DataFrame([risk, diagnosis]),
    )
    yield "relevance", suffice.RelevanceSelector(), table, diagnosis
    yield "flowchart_horizon", suffice.Flowchart(horizon=80, **quick), table, follow_up
    yield "core_rows", suffice.CoreRows(k=3), table, None
    for name in SELECTORS:
        yield name, getattr(baselines, name)(k=2), matrix, None
    sequential = suffice.SequentialExplainer(feature_groups=groups, positive="ill", **quick)
    yield "sequential", sequential, table, diagnosis
    careful = {"max_disagreement": {"ill": 0.2}, "prerequisites": {"age": "smoker"}, "effort": 0.1}
    yield "guarantee", suffice.SequentialExplainer(max_cost=6, **careful), table, diagnosis
    one_bound = {"max_disagreement": 0.2, "effort": 0.1}
    yield "guarantee_one_bound", suffice.SequentialExplainer(**one_bound), table, diagnosis
    yield "guarantee_regression", suffice.SequentialExplainer(tolerance=1, **one_bound), table, risk
    cautious = suffice.SequentialExplainer(positive="ill", sensitivity=0.9, **quick)
    yield "sequential_sensitivity", cautious, table, diagnosis
    line = pl.Series(
        "risk", table["age"] / 15 - 5 * table["hdl"] + 1.5 * (table["smoker"] == "now")
    )
    yield "fixed_order", suffice.SequentialExplainer(3, effort=0.1), table, line
    by_subgroup = suffice.SequentialExplainer(bound_by="insured", **one_bound)
    yield "guarantee_by_subgroup", by_subgroup, table, diagnosis
    yield "flowchart_regression", suffice.Flowchart(**quick), table, risk
    yield "flowchart", suffice.Flowchart(feature_groups=groups, **quick), table, diagnosis
    yield "realx", suffice.RealX(**quick), table, risk
    yield "evalx", suffice.EvalX(effort=0.1), table, diagnosis
    for name in EXPLAINERS:
        yield name, getattr(baselines, name)(**quick), table, diagnosis
    yield "images", suffice.SequentialExplainer(patch_size=3, **quick), images, bright
    yield "network", suffice.EvalX(network=own_network(), patch_size=3, effort=0.1), images, bright
    yield "encoder", suffice.SequentialExplainer(encoder=own_encoder, **quick), images, bright
    yield "encoder_realx", suffice.RealX(encoder=own_encoder, **quick), images, bright
    yield "text", suffice.RealX(text="review", **quick), reviews, (words == "good").any(axis=1)


def main(folder, *names):
    """Write the named fixtures, or all, and check that each loads as it was fitted."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", suffice.Notice)
    for name, model, X, y in cases():
        if names and name not in names:
            continue
        suffice.save(
            model.fit(X[NEW_ROWS:], y if y is None else y[NEW_ROWS:]), folder / f"{name}.suffice"
        )
        new = X[:NEW_ROWS]
        if isinstance(new, pd.DataFrame):  # JSON has the labels as text, which still match.
            new = pl.from_pandas(new.rename(columns=str))
        given = new.to_dict(as_series=False) if isinstance(new, pl.DataFrame) else new.tolist()
        case = {"input": given, "outputs": outputs(model, _as_input(given))}
        (folder / f"{name}.json").write_text(json.dumps(case) + "\n")
        loaded, new, expected = load_fixture(folder, name)
        if outputs(loaded, new) != expected:
            raise SystemExit(f"{name} gives other outputs once it is loaded.")
        print(f"{name}: {(folder / f'{name}.suffice').stat().st_size:,} bytes")


def _as_input(given):
    return pl.DataFrame(given) if isinstance(given, dict) else np.array(given)


if __name__ == "__main__":
    main(*sys.argv[1:])
