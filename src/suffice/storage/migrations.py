"""Bring an older file's description up to date, before anything is built from it.

A step changes the list of objects in place, and writes values in their JSON form.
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
