"""Record in ``expected/`` what the release does.

Run it with the code of release 0.1.0 (commit 00962ff), and never with newer code:
``PYTHONPATH=RELEASE/src python -m tests.release.write_expected``. A test of this folder that
fails means that users' code would break, so mend the source and leave these files alone.
"""

import inspect
import json
import re
import tempfile
import warnings
from pathlib import Path

from sklearn.base import BaseEstimator

import suffice

from . import api, commands, models
from .compare import EXPECTED

# Promised by scikit-learn's conventions, by docs/files.md and by select_genes.
ALSO_DOCUMENTED = {"n_features_in_", "feature_names_in_", "classes_", "schema_", "source_"}
# The encoders and the factories that these objects carry are not documented.
METHODS = {"schema_": ["kinds"], "report()": ["save"]}


def documented_attributes(model):
    """List the fitted attributes that a docstring names. The others are working state."""
    text = " ".join(base.__doc__ or "" for base in type(model).__mro__)
    named = ALSO_DOCUMENTED | set(re.findall(r"\b[a-z]\w*_\b", text))
    if hasattr(model, "predict"):
        named |= {"task_", "features_", "budget_", "penalty_"}
    return sorted(name for name in named if hasattr(model, name))


def describe_result(call, result):
    """Describe one of ``api.results``. A tuple may be unpacked, so its order counts."""
    methods = {name: api.parameters(getattr(result, name)) for name in METHODS.get(call, ())}
    order = {"tuple": list(result._fields)} if isinstance(result, tuple) else {}
    return {"fields": api.fields(result), "methods": methods, **order}


def readable(value, indent=""):
    """Write JSON with each short value on one line, and numbers to seven digits."""
    line = json.dumps(
        json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.7g}")),
        ensure_ascii=False,
    )
    inner = indent + " "
    if len(line) <= 160 or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        items = [f"{inner}{json.dumps(k)}: {readable(v, inner)}" for k, v in value.items()]
    elif all(isinstance(item, int | float | None) for item in value):
        return line
    else:
        items = [inner + readable(item, inner) for item in value]
    return f"{line[0]}\n" + ",\n".join(items) + f"\n{indent}{line[-1]}"


def write(name, value):
    (EXPECTED / f"{name}.json").write_text(readable(value) + "\n", encoding="utf-8")


def main(scratch):
    """Write every file of expectations."""
    warnings.simplefilter("ignore", suffice.Notice)
    paths = [f"{path}.{name}" for path, module in api.MODULES.items() for name in module.__all__]
    write("names", {path: api.describe(path) for path in paths})
    classes = [path for path in paths if inspect.isclass(api.public(path))]
    estimators = [path for path in classes if issubclass(api.public(path), BaseEstimator)]
    write("attributes", {path: documented_attributes(api.fitted(path)) for path in estimators})
    results = api.results(scratch)
    write("results", {call: describe_result(call, result) for call, result in results.items()})
    write("keys", api.keys(results))
    write("flags", commands.options(scratch))
    outcomes = commands.run_all(scratch)
    write("outputs", {name: commands.outputs(name, outcomes[name], scratch) for name in outcomes})
    files = {}
    for name in sorted(path.stem for path in models.FOLDER.glob("*.suffice")):
        attributes = documented_attributes(models.load(name)[0])
        files[name] = {"attributes": attributes, "gives": models.describe(name, attributes)}
    write("models", files)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
