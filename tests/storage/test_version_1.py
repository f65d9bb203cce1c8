"""Version 1 files keep their arguments and fitted attributes, score alike and go on learning.

``version_1_results.json`` holds what commit 00962ff gave for them, and is never rewritten.
``test_fixtures.py`` checks their transforms and predictions.
"""

import datetime
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import suffice

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

FOLDER = Path(__file__).parent / "version_1"
MODELS = json.loads(FOLDER.with_name("version_1_results.json").read_text(encoding="utf-8"))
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


@pytest.mark.parametrize("name", MODELS)
def test_a_file_gives_what_the_release_gave(name):
    found = describe(name, MODELS[name]["attributes"])
    assert differences(MODELS[name]["gives"], found, name) == []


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
        found["score_within_batches"] = model.score(X, y, batches=batches)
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


def cells():
    """Make sparse log counts, with a second layer, donors and cell types."""
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 120)
    counts = rng.poisson(rng.gamma(1, 1, (3, 8))[kinds])
    labels = {"donor": ["d1", "d2"] * 60, "cell_type": np.array(["B", "NK", "T"])[kinds]}
    data = anndata.AnnData(sparse.csr_matrix(np.sqrt(counts)), labels)
    data.layers["log"] = sparse.csr_matrix(np.log1p(counts).round(3))
    data.var_names = [f"gene{j}" for j in range(8)]
    return data


def plain(value):
    """Turn a result into JSON's types. A frame becomes its columns, and NaN becomes None."""
    if isinstance(value, pl.DataFrame):
        return plain(value.to_dict(as_series=False))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def differences(pinned, found, where=""):
    """List where ``found`` departs from ``pinned``. Its dictionaries may have more keys."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        faults = [f"{where}.{key} is gone" for key in pinned if key not in found]
        pairs = [(pinned[key], found[key], f"{where}.{key}") for key in pinned if key in found]
        return faults + [fault for pair in pairs for fault in differences(*pair)]
    if isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        pairs = [(item, found[i], f"{where}[{i}]") for i, item in enumerate(pinned)]
        return [fault for pair in pairs for fault in differences(*pair)]
    if isinstance(pinned, float) and isinstance(found, int | float):
        # Another machine rounds differently, and the networks work in single precision.
        same = math.isclose(pinned, found, rel_tol=1e-3, abs_tol=1e-4)
    else:
        same = pinned == found
    return [] if same else [f"{where} was {pinned!r}, and is {found!r}"]
