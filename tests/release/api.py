"""Describe the Python interface: names, parameters, members and the fields of results."""

import inspect
from functools import cache

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator

import suffice
from suffice import baselines, datasets, plots

from .compare import key_paths
from .tables import MEASURES, cells, data_names, patients

MODULES = {module.__name__: module for module in (suffice, baselines, datasets, plots)}
# Only the library builds these, so their fields are pinned and their constructors are not.
RESULTS = ("AuditResult", "Explanation", "StabilityResult")
BASES = (
    "BaseEstimator",
    "SelectorMixin",
    "TransformerMixin",
    "RuntimeError",
    "UserWarning",
    "ValueError",
    "tuple",
)
EFFORT = 0.01


def public(path):
    """Return the object named like ``suffice.baselines.CAE``."""
    module, _, name = path.rpartition(".")
    assert name in MODULES[module].__all__, f"{name} has left {module}.__all__"
    return getattr(MODULES[module], name)


def parameters(function):
    """Describe a signature as in source code: ``["X", "y=None", "*", "groups=None"]``."""
    described = []
    for p in inspect.signature(function).parameters.values():
        if p.kind is p.KEYWORD_ONLY and "*" not in described:
            described.append("*")
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            described += ["*args", "*"] if p.kind is p.VAR_POSITIONAL else ["**kwargs"]
        elif p.name != "self":
            name = f"{p.name}/" if p.kind is p.POSITIONAL_ONLY else p.name
            described.append(name if p.default is p.empty else f"{name}={p.default!r}")
    return described


def broken_calls(pinned, found):
    """List the changes between two signatures that could break a caller."""

    def positional(described):
        named = [p for p in described if p != "**kwargs"]
        return named[: named.index("*")] if "*" in named else named

    def kept(old, new):
        return new == old or ("=" not in old and new.startswith(f"{old}="))

    faults = [
        f"{old} is gone, or has another default"
        for old in pinned
        if old != "*" and not any(kept(old, new) for new in found)
    ]
    before, now = positional(pinned), positional(found)
    if len(now) < len(before) or not all(map(kept, before, now)):
        faults.append(f"the positional parameters were {before}, and are {now}")
    required = [new for new in found if "=" not in new and not new.startswith("*")]
    return faults + [f"{new} is newly required" for new in required if new not in pinned]


def describe(path):
    """Describe a public function or class.

    Methods that scikit-learn defines are listed with the members, since it owns their parameters.
    """
    thing = public(path)
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)}
    described = {"bases": [base.__name__ for base in thing.__mro__ if base.__name__ in BASES]}
    if issubclass(thing, Exception):
        return described
    if thing.__name__ not in RESULTS:
        described["parameters"] = parameters(thing)
    members = [name for name in dir(thing) if not name.startswith("_")]
    own = [name for name in members if _is_own_method(getattr(thing, name))]
    described["methods"] = {name: parameters(getattr(thing, name)) for name in own}
    if issubclass(thing, BaseEstimator):
        arguments = inspect.signature(thing).parameters
        described["members"] = [name for name in members if name not in (*own, *arguments)]
    return described


def _is_own_method(member):
    written = inspect.isfunction(member) or inspect.ismethod(member)
    return written and str(member.__module__).startswith("suffice")


def fields(result):
    """List a result's public fields and properties."""
    names = [name for name in dir(result) if not name.startswith("_")]
    return [name for name in names if not callable(getattr(result, name))]


@cache
def fitted(path):
    """Fit a public estimator on a small table."""
    table, kind = patients(120), public(path)
    if hasattr(kind, "predict"):
        budget = {} if kind is suffice.EvalX else {"budget": 2}
        return kind(effort=EFFORT, **budget).fit(table[MEASURES], table["diagnosis"])
    return kind(k=2).fit(table[MEASURES])


def results(folder):
    """Return one of each documented object that a public call gives, by how it is reached."""
    table = patients(120)
    X, y = table[MEASURES], table["diagnosis"]
    panel, explainer = fitted("suffice.ColumnSelector"), fitted("suffice.SequentialExplainer")
    explanation = explainer.explain(X)
    stability = suffice.stability(panel, X, n_resamples=4, n_left_out=2)
    audit = suffice.audit(X, y, explainer)
    Image.fromarray(np.zeros((4, 4), dtype=np.uint8)).save(folder / "image.png")
    return {
        "audit()": audit,
        "audit().decisions": audit.decisions,
        "curve_[0]": explainer.curve_[0],
        "decision_report()": explainer.decision_report(X, y),
        "explain()": explanation,
        "explain()[0]": explanation[0],
        "explain()[0].reveals[0]": explanation[0].reveals[0],
        "make_synthetic()": datasets.make_synthetic("S1", 10, 0),
        "next_feature()": explainer.next_feature({}),
        "read_images()": suffice.read_images(folder),
        "reasons_[0]": panel.reasons_[0],
        "report()": suffice.report(panel, X),
        "schema_": panel.schema_,
        "schema_.columns[0]": panel.schema_.columns[0],
        "stability()": stability,
        "stability().columns[0]": stability.columns[0],
        "stability().sizes[0]": stability.sizes[0],
    }


def keys(found):
    """Return the keys of the dictionaries, and the columns of the frames, that calls give."""
    X, genes = patients(120)[MEASURES], cells()
    panel, explainer = fitted("suffice.ColumnSelector"), fitted("suffice.SequentialExplainer")
    suffice.select_genes(genes, 3, layer="log", batch_key="donor", label_key="cell_type")
    reports = {
        "report(selector)": suffice.report(panel),
        "report(selector, X)": found["report()"],
        "report(stability)": suffice.report(found["stability()"]),
        "report(explainer, X)": suffice.report(explainer, X),
        "report(audit)": suffice.report(found["audit()"]),
    }
    return {f"{call}.summary": sorted(page.summary) for call, page in reports.items()} | {
        "explain().to_frame()": found["explain()"].to_frame().columns,
        "select_genes(): var": list(genes.var.columns),
        "select_genes(): uns": sorted(key_paths(dict(genes.uns), data_names())),
    }
