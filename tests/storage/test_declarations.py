"""No class drifts from the form that it declares, and no constant of the format changes."""

import dataclasses
import importlib
import inspect
import re

import pytest
from sklearn.base import BaseEstimator

from suffice.data.column import SetAside
from suffice.neural.dense import Shape
from suffice.storage.classes import FORMS, name_of

# Saved weights were fitted with these. To change one, store it in the file, and give older
# files this value in storage/migrations.py.
CONSTANTS = {
    "data.parsing.words": {"GAP_WORDS": {"", "na", "n/a", "nan", "null", "?", "#n/a"}},
    "data.text": {"_WORD": re.compile(r"\S*\w\S*"), "_EDGES": re.compile(r"^\W+|\W+$")},
    "explanation.evaluator.networks": {
        "_LOG_SHARPNESS_OFFSET": -1,
        "_MOST_LOG_SHARPNESS": 5,
        "_FREE_TERM_WEIGHT": 0.3,
    },
    "explanation.sequential.policy": {
        "_CONTEXT_SCALE": 1.5,
        "LOG_GAIN_OFFSET": -3,
        "_MOST_LOG_GAIN": 3,
    },
    "labelled.spaces.table": {"_TAIL": 4},
    "labelled.spaces.text": {"_UNKNOWN": 1, "_FIRST_WORD": 2},
    "neural.images": {"_TILE": 4},
    "neural.dense": {"_RAMP_LIMIT": 0.5, "_BOWL_LIMIT": 3, "_LINE_LIMIT": 6},
    "neural.pretrained": {"_LEAST_SIDE": 84, "_MOST_SIDE": 112},
    "neural.words": {"_LOG_COUNT_CENTRE": 2, "_SUM_SCALE": 4},
}


@pytest.mark.parametrize("name", FORMS)
def test_a_class_has_the_arguments_or_fields_that_it_declares(name):
    cls, declared = FORMS[name].imported(), set(FORMS[name].attributes.values())
    assert name_of(cls) == name
    if issubclass(cls, BaseEstimator):
        arguments = {a for a in declared if not a.endswith("_") and not a.startswith("_")}
        assert arguments == set(inspect.signature(cls).parameters)
    else:
        assert declared == {field.name for field in dataclasses.fields(cls)}


@pytest.mark.parametrize("module", CONSTANTS)
def test_constants_that_saved_models_depend_on(module):
    found = vars(importlib.import_module(f"suffice.{module}"))
    assert {name: found[name] for name in CONSTANTS[module]} == CONSTANTS[module]


def test_enums_keep_their_stored_values():
    shapes = {"LINE": 0, "BOWL": 1, "RAMP": 2, "CATEGORY": 3, "GAP": 4}
    assert shapes.items() <= Shape.__members__.items()
    reasons = "requested empty constant row_numbers identifier free_text many_categories"
    assert set(reasons.split()) <= set(SetAside)
