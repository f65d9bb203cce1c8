"""Bring an older file's description up to date, before anything is built from it.

A step changes the list of objects in place, and writes values in their JSON form.

**Version 2.** Versions 1 and 2 lack these fields. Each line says what such a model does instead.

- ``Column.whole``: it does not query a fraction in a column of whole numbers.
- ``Column.has_rare``: it names every category, however rare.
- ``Column.last_year``, ``unit``, ``finds_codes``: it reads a two-digit year as 1969 to 2068, a
  number with a unit as a word, and a code such as -999 as a number.
- ``each_decision``, ``Guarantee.by_decision`` and its variants: it keeps the bound that it was
  certified for.
- ``model_threshold_``: it decides at ``decision_threshold``, or else for the likeliest class.
- ``Column.ordered``: it takes ordered categories as a set.
- A ``SupervisedSelector``'s ``mixes_`` and ranking: its ``forests_`` become a mix with no linear
  model, and it refuses ``with_size``.
- ``horizon``, ``bound_by``, ``fixed_order_``, ``Guarantee.by_subgroup`` and its variants: it has
  none.
- ``one_hot_``: it gives one-hot columns as separate reasons.
- ``plan_``: it has none. No prediction reads it.
- ``Schema.genes``: nothing changes, because its ``scale`` is stated.
- ``Schema.gaps_are_answers``: it takes a missing value for an answer, even in a column that had
  none.

**Version 1.** Version 1 differs from version 2 in its layout:

- ``objects`` is a key of the metadata. The checksum begins with it, as compact ASCII JSON.
- A ``Column`` has ``reason``, a phrase such as ``"as asked"``, where version 2 has ``set_aside``.
- A user's own attributes are stored among the estimator's fields.

It also lacks these fields:

- ``Column.decimal``: it uses ``"."``.
- ``Policy.penalty_range``: it uses 0.004 to 0.5.
- ``Frontier.must_reveal``: it uses true, so each row reveals a feature besides the included ones.
- ``Policy.openings``, ``TableInputs.amplitude``, ``ceiling_``, ``about_``; ``item_range``,
  ``min_coverage`` and ``min_alpha``: it uses ``None``.
- The cost cap, prerequisites, sensitivity and guarantee: it has none.
- ``held_out_figures_``, ``TableSpace.whole_values``: its form states no score, and has a text box
  where a few whole numbers would get buttons.
- The quantiles of each class: its reason codes hide features instead of replacing them, so only
  shown features can be reasons.
- ``error_variance_``: it refuses ``apply --intervals``. Select again, with ``--grow`` to keep its
  columns.
"""

from typing import Any

from suffice.storage.classes import FORMS

# For each class, the fields that version 1 lacks, with the values that keep its behaviour.
_ADDED_IN_2: dict[str, dict[str, Any]] = {
    "Column": {"decimal": "."},
    "ColumnSelector": {"item_range": None, "min_coverage": None, "min_alpha": None},
    **{name: {"about_": None} for name in ("BaseX", "INVASE", "L2X", "RealX")},
    "EvalX": {"about_": None, "ceiling_": None},
    "Frontier": {"must_reveal": True},
    "Policy": {"openings": None, "penalty_range": {"tuple": [0.004, 0.5]}},
    "SequentialExplainer": {
        **dict.fromkeys(["about_", "ceiling_", "max_cost", "prerequisites", "sensitivity"]),
        **dict.fromkeys(["max_disagreement", "tolerance", "stop_rule_", "certified_"]),
        "confidence": 0.95,
    },
    "Terms": {"max_cost": None, "prerequisites": {"tuple": []}},
    "TableInputs": {"amplitude": None},
}
_SET_ASIDE = {
    "": None,
    "as asked": "requested",
    "empty": "empty",
    "constant": "constant",
    "row numbers": "row_numbers",
    "an identifier": "identifier",
    "free text": "free_text",
    "more than 1,000 categories": "many_categories",
}

# The same for the fields that version 2 lacks.
_ADDED_IN_3: dict[str, dict[str, Any]] = {
    "Column": {
        "whole": False,
        "has_rare": False,
        "last_year": 2068,
        "unit": "",
        "finds_codes": False,
        "ordered": False,
    },
    "SupervisedSelector": {
        **dict.fromkeys(["estimator", "scoring", "cv", "horizon"]),
        "within": 0.02,
    },
    **{
        name: {"horizon": None}
        for name in ("BaseX", "INVASE", "L2X", "RealX", "EvalX", "Flowchart")
    },
    "Schema": {"gaps_are_answers": True, "genes": False},
    "SequentialExplainer": {
        "each_decision": False,
        **dict.fromkeys(["bound_by", "horizon", "fixed_order_"]),
    },
    "Guarantee": dict.fromkeys(
        f"by_{what}{how}"
        for what in ("decision", "subgroup")
        for how in ("", "_without_model", "_with_model")
    ),
}


def _to_version_2(objects: list[dict[str, Any]]) -> None:
    for described in objects:
        fields = described["fields"]
        fields |= _ADDED_IN_2.get(described["class"], {})
        if described["class"] == "Column" and "reason" in fields:
            fields["set_aside"] = _SET_ASIDE[fields.pop("reason")]
    # Version 1 kept the attributes that a user had set on the model among its fields.
    model = objects[-1]
    if form := FORMS.get(model["class"]):
        own = [name for name in model["fields"] if name not in form.attributes and name[-1] != "_"]
        model["extras"] = {name: model["fields"].pop(name) for name in own}


def _to_version_3(objects: list[dict[str, Any]]) -> None:
    for described in objects:
        described["fields"] |= _ADDED_IN_3.get(described["class"], {})
    # A selector's trees are now one part of a mix, which must stand before it.
    if (model := objects[-1])["class"] == "SupervisedSelector":
        mix = {"forests": model["fields"].pop("forests_"), "line": None, "line_share": 0}
        objects.insert(-1, {"class": "Mix", "fields": mix | {"least": {"float": "-inf"}}})
        model["fields"]["mixes_"] = [{"object": len(objects) - 2}]


STEPS = {1: _to_version_2, 2: _to_version_3}
"""The step that leads from each old version to the next."""
VERSION = len(STEPS) + 1
