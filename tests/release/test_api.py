"""Python code that ran with release 0.1.0 still runs. Additions pass, and other changes fail."""

import pytest

from . import api
from .compare import absent, expected

pytestmark = [pytest.mark.brief_fits, pytest.mark.filterwarnings("ignore::suffice.Notice")]

NAMES, ATTRIBUTES, RESULTS = map(expected, ("names", "attributes", "results"))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return api.results(tmp_path_factory.mktemp("images"))


def broken_methods(owner, pinned):
    return [
        f"{name}: {fault}"
        for name, parameters in pinned.items()
        for fault in api.broken_calls(parameters, api.parameters(getattr(owner, name)))
    ]


@pytest.mark.parametrize("path", NAMES)
def test_a_public_name_keeps_its_parameters_and_members(path):
    thing, pinned = api.public(path), NAMES[path]
    if "parameters" in pinned:
        assert api.broken_calls(pinned["parameters"], api.parameters(thing)) == []
    if "bases" in pinned:
        assert absent(pinned["bases"], [base.__name__ for base in thing.__mro__]) == []
    assert absent(pinned.get("members", ()), dir(thing)) == []
    assert broken_methods(thing, pinned.get("methods", {})) == []


@pytest.mark.parametrize("path", ATTRIBUTES)
def test_a_fit_sets_the_documented_attributes(path):
    model = api.fitted(path)
    assert [name for name in ATTRIBUTES[path] if not hasattr(model, name)] == []


@pytest.mark.parametrize("call", RESULTS)
def test_a_result_keeps_its_fields(call, results):
    result, pinned = results[call], RESULTS[call]
    assert [name for name in pinned["fields"] if not hasattr(result, name)] == []
    assert broken_methods(result, pinned["methods"]) == []
    if "tuple" in pinned:
        assert list(result._fields) == pinned["tuple"]


def test_summaries_and_frames_keep_their_keys(results):
    found = api.keys(results)
    for call, keys in expected("keys").items():
        assert absent(keys, found[call]) == [], call


@pytest.mark.parametrize(
    ("function", "compatible"),
    [
        (lambda X, y=None, *, seed=0: 0, True),
        (lambda X, y=None, weight=None, *, by=None, seed=0: 0, True),
        (lambda X=None, y=None, seed=0: 0, True),
        (lambda X, y=None: 0, False),
        (lambda rows, y=None, *, seed=0: 0, False),
        (lambda X, y=None, *, seed=1: 0, False),
        (lambda X, y, *, seed=0: 0, False),
        (lambda X, weight=None, y=None, *, seed=0: 0, False),
        (lambda X, *, y=None, seed=0: 0, False),
        (lambda X, /, y=None, *, seed=0: 0, False),
        (lambda X, y=None, *, seed=0, by: 0, False),
    ],
)
def test_only_additions_to_a_signature_pass(function, compatible):
    faults = api.broken_calls(["X", "y=None", "*", "seed=0"], api.parameters(function))
    assert (faults == []) == compatible
