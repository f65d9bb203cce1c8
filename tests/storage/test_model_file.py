"""A model file keeps everything that outputs need, and refuses what it cannot vouch for."""

import copy
import json
import pickle
import shutil
import struct
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

import suffice
from suffice import InputError
from suffice.data.column import SetAside
from suffice.storage import model_file
from suffice.storage.networks import arrays_of, with_arrays
from suffice.storage.packing import Packer, Unpacker

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 3)) @ RNG.normal(size=(3, 6)), columns=list("abcdef"))


@pytest.fixture(scope="module")
def panel():
    return suffice.ColumnSelector(k=2).fit(X)


@pytest.fixture
def path(panel, tmp_path):
    suffice.save(panel, tmp_path / "panel.suffice")
    return tmp_path / "panel.suffice"


def rewrite(path, change):
    """Change a file's header or objects, and give it the checksum that fits."""
    arrays = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, framework="numpy") as file:
        header = json.loads(file.metadata()["suffice"])
    if header["version"] == 1:
        change(header)
        text = json.dumps(header["objects"], separators=(",", ":"))
    else:
        header["objects"], text = json.loads(arrays["objects"].tobytes()), ""
        change(header)
        arrays["objects"] = np.frombuffer(json.dumps(header.pop("objects")).encode(), np.uint8)
    header["sha256"] = model_file._checksum(arrays, text)
    safetensors.numpy.save_file(arrays, path, {"suffice": json.dumps(header)})


@pytest.fixture
def old_path(tmp_path):
    return Path(
        shutil.copy(Path(__file__).parent / "version_1" / "panel.suffice", tmp_path / "old")
    )


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 10**30, 0.1, float("nan"), -np.inf, "é\ud800", (1, [2]), {3: (), "float": 1}],
        *(np.float32(0.1), np.int8(3), np.str_("a"), np.True_, np.float64("nan")),
        np.arange(24.0).reshape(2, 3, 4).T,
        np.arange(12)[::3],
        np.array(2.5),
        np.empty((0, 3), dtype=bool),
        np.array([["a", "long"]]),
        np.array(["a", None, (1, 2)], dtype=object),
        np.array(["2024-01-01", "NaT"], dtype="datetime64[D]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_come_back_exactly(value):
    packer = Packer()
    packed = json.loads(json.dumps(packer.pack(value), allow_nan=False))
    arrays = safetensors.numpy.load(safetensors.numpy.save(packer.arrays))
    loaded = Unpacker(arrays, None)._unpack(packed)
    assert repr(loaded) == repr(value)
    if isinstance(value, np.ndarray):
        assert loaded.flags.fnc == value.flags.fnc


def test_a_loaded_model_saves_to_the_same_bytes(path):
    again = path.with_name("again")
    suffice.save(suffice.load(path), again)
    assert again.read_bytes() == path.read_bytes()


def test_arguments_survive_for_a_refit(path):
    costs = pd.Series({"a": 2.0, "b": 3.0})
    options = {"exclude": X.columns[:1], "ignore": {"f"}, "feature_groups": {"g": range(2, 4)}}
    fitted = (
        suffice.ColumnSelector(k=2, costs=costs, **options).set_output(transform="pandas").fit(X)
    )
    suffice.save(fitted, path)
    loaded = suffice.load(path)
    assert loaded.get_params()["costs"] == {"a": 2.0, "b": 3.0}
    assert clone(loaded).fit(X).order_.tolist() == fitted.order_.tolist()


def test_the_size_does_not_grow_with_the_rows(path):
    small = path.stat().st_size
    suffice.save(suffice.ColumnSelector(k=2).fit(pd.concat([X] * 50)), path)
    assert path.stat().st_size < 1.1 * small


def test_only_fitted_models_of_ours_are_saved(path, panel):
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        suffice.save(suffice.ColumnSelector(k=2), path)
    with pytest.raises(InputError, match="PCA cannot be saved"):
        suffice.save(PCA().fit(X), path)
    with pytest.raises(InputError, match="and then a path"):
        suffice.save(path, panel)
    assert path.read_bytes() == before


def test_an_interrupted_save_leaves_the_old_file(path, panel, monkeypatch):
    def interrupted(self, content):
        with self.open("wb") as file:
            file.write(content[:50])
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        suffice.save(panel, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_no_truncation_or_changed_byte_gives_another_model(path):
    whole = path.read_bytes()
    for length in [9, *range(40, len(whole), len(whole) // 20), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            suffice.load(path)
    (header,) = struct.unpack("<Q", whole[:8])
    for place in [*range(0, header - 8, 97), *range(header + 8, len(whole), 41)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            loaded = suffice.load(path)
        except InputError:
            continue
        # Some changes mean nothing, such as one to the 17th digit of a number.
        suffice.save(loaded, path)
        assert path.read_bytes() == whole


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a suffice model"),
        (pickle.dumps(PCA()), "not a suffice model"),
        (safetensors.numpy.save({"weight": np.ones(3)}), "not a suffice model"),
        (safetensors.numpy.save({}, {"suffice": "[]"}), "damaged"),
    ],
    ids=["empty", "table", "pickle", "weights", "malformed"],
)
def test_foreign_files(path, content, said):
    path.write_bytes(content)
    with pytest.raises(InputError, match=said):
        suffice.load(path)


def fields(description, name="ColumnSelector"):
    return next(each["fields"] for each in description["objects"] if each["class"] == name)


@pytest.mark.parametrize("version", ["path", "old_path"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda d: d["objects"][-1].update({"class": "pathlib.Path"}), "Path', which .* not know"),
        (lambda d: fields(d).update(rank_=1), r"'ColumnSelector\.rank_', which .* not know"),
        (lambda d: fields(d, "Column").update(hue="red"), r"'Column\.hue', which .* not know"),
        (lambda d: fields(d).pop("exclude"), "its ColumnSelector lacks 'exclude'"),
        (lambda d: fields(d).pop("ridge_"), "its ColumnSelector lacks 'ridge_'"),
        (lambda d: fields(d, "Column").pop("gap_codes"), "its Column lacks 'gap_codes'"),
        (lambda d: fields(d).update(__class__=1), "does not know"),
        (lambda d: fields(d).update(transform=1), "transform"),
        (lambda d: fields(d).update(k={"object": 999}), "malformed"),
        (lambda d: d["objects"].pop(), "no estimator"),
    ],
)
def test_descriptions_that_cannot_be_honoured(request, version, change, said):
    path = request.getfixturevalue(version)
    rewrite(path, change)
    with pytest.raises(InputError, match=said):
        suffice.load(path)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda d: d.update(version=99), "version 99, which is newer.*Upgrade"),
        (lambda d: d.update(version=0), "malformed"),
        (lambda d: fields(d, "Column").update(set_aside="too short"), "'too short' is not a valid"),
        (lambda d: d["objects"][-1].update(extras={"transform": 1}), "transform cannot be"),
    ],
)
def test_versions_and_values_that_are_not_known(path, change, said):
    rewrite(path, change)
    with pytest.raises(InputError, match=said):
        suffice.load(path)


@pytest.mark.parametrize(
    ("reason", "set_aside"),
    [
        ("", None),
        ("as asked", SetAside.REQUESTED),
        ("empty", SetAside.EMPTY),
        ("constant", SetAside.CONSTANT),
        ("row numbers", SetAside.ROW_NUMBERS),
        ("an identifier", SetAside.IDENTIFIER),
        ("free text", SetAside.FREE_TEXT),
        ("more than 1,000 categories", SetAside.MANY_CATEGORIES),
    ],
)
def test_a_version_1_reason_becomes_an_enum(old_path, reason, set_aside):
    rewrite(old_path, lambda d: fields(d, "Column").update(reason=reason))
    assert suffice.load(old_path).schema_.columns[0].set_aside is set_aside
    suffice.save(suffice.load(old_path), old_path)
    assert suffice.load(old_path).schema_.columns[0].set_aside is set_aside


def test_a_users_own_attribute_is_kept(path, old_path, panel):
    noted = copy.copy(panel)
    noted.study = {"wave": 3}
    suffice.save(noted, path)
    assert suffice.load(path).study == {"wave": 3}
    rewrite(old_path, lambda d: fields(d).update(study="wave 2"))
    assert suffice.load(old_path).study == "wave 2"


@pytest.mark.parametrize(("name", "value"), [("rank_", 3), ("rival", PCA()), ("score", 0.9)])
def test_an_attribute_that_cannot_be_kept_is_named(path, panel, name, value):
    whole, noted = path.read_bytes(), copy.copy(panel)
    setattr(noted, name, value)
    with pytest.warns(suffice.Notice, match=rf"ColumnSelector\.{name} is not kept"):
        suffice.save(noted, path)
    assert path.read_bytes() == whole


def test_a_model_that_could_not_be_loaded_is_not_saved(path, panel):
    broken = copy.copy(panel)
    del broken.mean_
    with pytest.raises(InputError, match="has lost its mean_"):
        suffice.save(broken, path)


def test_the_header_does_not_grow_with_the_columns(path):
    """safetensors refuses a header of over 100 MB, which a list of the columns could reach."""
    suffice.save(suffice.ColumnSelector(k=2).fit(RNG.normal(size=(20, 3000))), path)
    assert struct.unpack("<Q", path.read_bytes()[:8])[0] < 2000


def test_missing_files_and_folders(path):
    with pytest.raises(InputError, match=r"Did you mean .*panel\.suffice"):
        suffice.load(path.with_name("panel.sufice"))
    with pytest.raises(InputError, match="folder"):
        suffice.load(path.parent)


def test_a_users_network_gets_its_arrays_back():
    trained, fresh = (eqx.nn.Linear(3, 2, key=jax.random.key(seed)) for seed in (0, 1))
    arrays = arrays_of(trained)
    np.testing.assert_array_equal(with_arrays(fresh, arrays).weight, trained.weight)
    with pytest.raises(InputError, match="network="):
        with_arrays(None, arrays)
    with pytest.raises(InputError, match=r"at \.bias it has no array, and the file has \(2,\)"):
        with_arrays(eqx.tree_at(lambda layer: layer.bias, fresh, None), arrays)
