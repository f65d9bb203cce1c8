"""Describe what a version 1 model file holds, and what its model gives."""

import json
from pathlib import Path

import numpy as np
import polars as pl

import suffice

from .compare import plain
from .tables import cells

FOLDER = Path(__file__).parents[1] / "storage" / "version_1"
_COLUMN = (
    "name",
    "kind",
    "categories",
    "low",
    "high",
    "has_gaps",
    "gap_codes",
    "reason",
    "day_first",
)
_REASON = ("name", "columns", "gain", "cost", "forced", "substitutes")
_ADVICE = ("feature", "enough", "stop", "ranking", "prediction", "probabilities")
_EXPLANATION = ("features", "values", "baseline", "changes", "stops")
_DECISIONS = ("positive", "threshold", "accuracy", "sensitivity", "specificity", "recall", "rows")


def load(name):
    """Return a saved model, and the case beside it: new rows, and any y, batches or next chunk."""
    network = None
    if name == "network":
        import equinox as eqx
        import jax

        network = eqx.nn.Conv2d(2, 2, 3, key=jax.random.key(0))
    case = json.loads((FOLDER / f"{name}.json").read_text())
    return suffice.load(FOLDER / f"{name}.suffice", network), case


def as_input(given):
    """Turn stored columns into a frame, and stored rows into an array."""
    if given is None:
        return None
    return pl.DataFrame(given) if isinstance(given, dict) else np.array(given)


def describe(name, attributes):
    """Return a file's arguments, the named fitted attributes, and its model's outputs."""
    model, case = load(name)
    arguments = {k: v for k, v in model.get_params(deep=False).items() if k != "network"}
    found = {"arguments": arguments, **_state(model, case, attributes)}
    if "next_chunk" in case:
        X, y, batches = _rows(case["next_chunk"])
        model.partial_fit(X, y, batches=batches)
        found["after_next_chunk"] = _state(model, case, attributes)
        found["after_next_chunk"]["reconstruct"] = model.reconstruct(as_input(case["input"]))
    if "source_" in attributes:
        found["score_of_anndata"] = model.score(cells(), cells().obs["cell_type"])
    return plain(found)


def _rows(case):
    return [as_input(case.get(key)) for key in ("input", "y", "batches")]


def _pick(result, names):
    return {name: getattr(result, name) for name in names}


def _state(model, case, attributes):
    found = _pick(model, attributes)
    if "network_" in found:
        del found["network_"]  # Its weights are pinned through the outputs.
    if "schema_" in found:
        found["schema_"] = [_pick(column, _COLUMN) for column in model.schema_.columns]
    if "reasons_" in found:
        found["reasons_"] = [_pick(reason, _REASON) for reason in model.reasons_]
    if "curve_" in found:
        found["curve_"] = [_pick(p, ("budget", "mean_features", "score")) for p in model.curve_]
    X, y, batches = _rows(case)
    if hasattr(model, "predict"):
        return found | _predictions(model, X)
    if hasattr(model, "score"):
        found["score"] = model.score(X) if y is None else model.score(X, y)
    if batches is not None:
        found["score_within_batches"] = model.score(X, y, batches)
    if hasattr(model, "estimate"):
        found["estimate"] = model.estimate(X)
    if isinstance(model, suffice.ColumnSelector):
        found["rebuild_weights"] = model.rebuild_weights()
    return found


def _predictions(model, X):
    regression = model.task_ == "regression"
    y = np.linspace(-2, 2, len(X)) if regression else np.resize(model.classes_, len(X))
    found = {"score": model.score(X, y)}
    if hasattr(model, "explain"):
        names = [n for n in _EXPLANATION if n != "values" or isinstance(X, pl.DataFrame)]
        found["explain"] = _pick(model.explain(X), names)
    if hasattr(model, "decision_report") and not regression:
        found["decision_report"] = _pick(model.decision_report(X, y), _DECISIONS)
    if isinstance(model, suffice.SequentialExplainer) and isinstance(X, pl.DataFrame):
        row = X.row(0, named=True)
        everything = {c.name: row[c.name] for c in model.schema_.columns if c.kind != "ignored"}
        advice = {
            "nothing known": model.next_feature({}),
            "age known": model.next_feature({"age": row["age"]}),
            "age missing": model.next_feature({"age": None}),
            "smoker unobtainable": model.next_feature({"age": row["age"]}, "smoker"),
            "all known": model.next_feature(everything),
        }
        found["next_feature"] = {when: _pick(given, _ADVICE) for when, given in advice.items()}
    return found
