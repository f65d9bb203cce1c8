"""Scripts that ran the commands of release 0.1.0 still run, and find what they read."""

import pytest

from . import commands
from .compare import absent, expected

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

FLAGS, OUTPUTS = expected("flags"), expected("outputs")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("commands")


@pytest.fixture(scope="module")
def options(folder):
    return commands.options(folder)


@pytest.fixture(scope="module")
def outcomes(folder):
    return commands.run_all(folder)


def required(flags):
    return [name for name, flag in flags.items() if flag["required"]]


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_arguments_and_flags(command, options):
    pinned, found = FLAGS[command], options[command]
    assert found is not None, f"{command} is gone"
    count = len(pinned["arguments"])
    assert found["arguments"][:count] == pinned["arguments"]
    assert not any(argument["required"] for argument in found["arguments"][count:])
    assert absent(required(found["flags"]), required(pinned["flags"])) == []
    by_spelling = {
        spelling: flag | {"aliases": [name, *flag.get("aliases", ())]}
        for name, flag in found["flags"].items()
        for spelling in (name, *flag.get("aliases", ()))
    }
    assert absent(pinned["flags"], by_spelling) == []
    for name, old in pinned["flags"].items():
        new = by_spelling[name]
        assert (new["takes"], new["default"]) == (old["takes"], old["default"]), name
        for key in ("aliases", "negations"):
            assert absent(old.get(key, ()), new.get(key, ())) == [], name


def test_flags_keep_their_choices(folder):
    choices = {
        "select --method": ["greedy", "autoencoder"],
        "select --method autoencoder --decoder": ["linear", "mlp"],
        "rows --method": ["greedy", "autoencoder"],
        "explain --target y --method": ["sequential", "realx"],
        "explain --target y --task": ["auto", "classification", "regression"],
        "audit --target y --masks absent.csv --task": ["auto", "classification", "regression"],
    }
    lines = [f"{start} {word} absent.csv" for start, words in choices.items() for word in words]
    # A command that complains of the file has accepted its flags.
    for line, outcome in commands.run({line: line for line in lines}, folder).items():
        assert outcome["status"] == 2, line
        assert "absent.csv" in outcome["err"], line


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_command_keeps_its_json_keys_and_columns(name, outcomes, folder):
    found = commands.outputs(name, outcomes[name], folder)
    for flag, pinned in OUTPUTS[name].items():
        assert absent(pinned, found[flag]) == [], flag
        assert [key for key in found[flag] if key in pinned] == pinned, f"{flag} changed its order"
