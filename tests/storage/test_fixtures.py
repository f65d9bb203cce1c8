"""Files of every released format version open, and give the outputs that they always gave."""

import inspect
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

import suffice
from suffice import baselines

HERE = Path(__file__).parent
SCRIPT = runpy.run_path(str(HERE / "write_fixtures.py"))
FILES = sorted(HERE.glob("version_*/*.suffice"))


def roughly(value):
    """Allow for another machine's rounding."""
    if isinstance(value, list):
        return [roughly(item) for item in value]
    return pytest.approx(value, rel=1e-3, abs=1e-4) if isinstance(value, float) else value


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_old_files_give_their_outputs(path):
    model, X, expected = SCRIPT["load_fixture"](path.parent, path.stem)
    found = SCRIPT["outputs"](model, X)
    for method, values in expected.items():
        assert found[method] == roughly(values), method


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_old_files_can_be_saved_again(path, tmp_path):
    model, X, _ = SCRIPT["load_fixture"](path.parent, path.stem)
    suffice.save(model, tmp_path / "model")
    again = suffice.load(tmp_path / "model", *map(model.get_params().get, ("network", "encoder")))
    assert SCRIPT["outputs"](again, X) == SCRIPT["outputs"](model, X)


def test_every_public_estimator_has_a_fixture():
    public = [getattr(module, name) for module in (suffice, baselines) for name in module.__all__]
    estimators = {cls for cls in public if inspect.isclass(cls) and issubclass(cls, BaseEstimator)}
    saved = {type(SCRIPT["load_fixture"](path.parent, path.stem)[0]) for path in FILES}
    assert saved == estimators


def test_a_users_network_is_asked_for():
    with pytest.raises(suffice.InputError, match=r"suffice\.load\(path, network="):
        suffice.load(HERE / "version_1" / "network.suffice")


def test_a_wrapped_model_is_left_out(tmp_path):
    table, _, diagnosis = SCRIPT["patients"](200)
    X = table.select("age", "hdl").to_numpy()
    model = LogisticRegression().fit(X, diagnosis)
    fitted = suffice.SequentialExplainer(budget=1, model=model, effort=0.02).fit(X)
    suffice.save(fitted, tmp_path / "model")
    loaded = suffice.load(tmp_path / "model")
    assert loaded.model is None
    assert SCRIPT["outputs"](loaded, X) == SCRIPT["outputs"](fitted, X)


@pytest.mark.filterwarnings("ignore:Set aside 'id'. an identifier")
def test_a_panel_gives_the_same_outputs_in_a_new_process_without_jax(tmp_path):
    table = SCRIPT["patients"](100)[0]
    panel = suffice.ColumnSelector(k=3).fit(table)
    suffice.save(panel, tmp_path / "model")
    table.write_parquet(tmp_path / "rows.parquet")
    code = (
        "import json, sys, polars, suffice\n"
        "score = suffice.load('model').score(polars.read_parquet('rows.parquet'))\n"
        "print(json.dumps([score, 'jax' in sys.modules]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(printed) == [panel.score(table), False]


def test_table_models_of_every_version_load_and_predict_where_jax_is_absent():
    code = (
        "import json, pathlib, runpy, sys\n"
        "sys.modules['jax'] = None\n"
        "script = runpy.run_path(sys.argv[1])\n"
        "for path in map(pathlib.Path, sys.argv[2:]):\n"
        "    model, X, _ = script['load_fixture'](path.parent, path.stem)\n"
        "    print(json.dumps(script['outputs'](model, X)))"
    )
    tables = [path for path in FILES if not re.match("encoder|images|network|text", path.stem)]
    printed = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", code, HERE / "write_fixtures.py", *tables], text=True
    )
    for path, found in zip(tables, map(json.loads, printed.splitlines()), strict=True):
        for method, values in json.loads(path.with_suffix(".json").read_text())["outputs"].items():
            assert found[method] == roughly(values), (path.name, method)
