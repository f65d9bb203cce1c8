"""``suffice.apply`` returns what the command writes, in the caller's type."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import suffice
from suffice import InputError, Notice
from suffice.cli.app import run

pytestmark = pytest.mark.brief_fits

SAVED = Path(__file__).parents[1] / "storage" / "version_1"


def saved(name):
    given = json.loads((SAVED / f"{name}.json").read_text())["input"]
    rows = pl.DataFrame(given) if isinstance(given, dict) else np.array(given)
    return SAVED / f"{name}.suffice", rows


def as_pandas(frame):
    """Convert a Polars frame, and give it an index that repeats and is out of order."""
    index = pd.Index([f"r{-row % 3}" for row in range(len(frame))], name="visit")
    return pd.DataFrame(frame.to_dict(as_series=False), index=index)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    size, cost = rng.normal(10, 1, (2, 60)).round(3)
    columns = {"id": [f"{i:04d}x" for i in range(60)], "size": size, "twice": 2 * size}
    return pl.DataFrame(columns | {"cost": cost, "kind": rng.choice(["a", "b"], 60)})


@pytest.fixture
def panel(table):
    return suffice.ColumnSelector(k=3, exclude="twice", ignore="id", missing={"cost": -9}).fit(
        table
    )


@pytest.mark.filterwarnings("ignore::suffice.Notice")  # The saved rows hold gaps and new words.
@pytest.mark.parametrize("name", ["core_rows", "sequential", "evalx", "text"])
def test_the_command_and_both_libraries_agree(name, tmp_path):
    path, rows = saved(name)
    rows = rows.with_columns(note=pl.lit("mine"))
    new, out = tmp_path / "new.parquet", tmp_path / "out.parquet"
    rows.write_parquet(new)
    assert run(["apply", str(path), str(new), "-o", str(out)]) == 0
    written = pl.read_parquet(out)
    assert set(written["note"]) == {"mine"}
    assert_frame_equal(suffice.apply(path, rows), written)
    pd.testing.assert_frame_equal(
        suffice.apply(path, as_pandas(rows)), as_pandas(written), check_dtype=False
    )


def test_a_panel_cuts_and_rebuilds_a_pandas_frame(panel, table):
    frame = as_pandas(table).assign(batch=pd.Categorical(["p", "q"] * 30), odd=[{1}] * 60)
    short = suffice.apply(panel, frame)
    pd.testing.assert_frame_equal(short, frame.drop(columns="twice"))
    with pytest.warns(Notice, match="spread"):
        rebuilt = suffice.apply(panel, short)
    pd.testing.assert_frame_equal(rebuilt, frame, check_like=True, rtol=1e-3)


def test_arrays_and_lists_give_polars_frames():
    X = np.random.default_rng(0).normal(size=(50, 5))
    panel, core = suffice.ColumnSelector(k=2).fit(X), suffice.CoreRows(k=3).fit(X)
    short = suffice.apply(panel, X.tolist())
    assert short.columns == [f"column_{j + 1}" for j in panel.selected_]
    np.testing.assert_array_equal(short, panel.transform(X))
    np.testing.assert_allclose(suffice.apply(core, X), core.reconstruct(X))
    np.testing.assert_allclose(suffice.apply(core, X, rebuild=False), core.transform(X))


@pytest.mark.filterwarnings("error")
def test_an_ignored_column_of_an_array_passes_through():
    X = np.random.default_rng(0).normal(size=(50, 5))
    core = suffice.CoreRows(k=3, ignore=0).fit(X)
    expected = np.column_stack([X[:, 0], core.reconstruct(X)[:, 1:]])
    np.testing.assert_allclose(suffice.apply(core, X), expected)


def test_a_list_of_mixed_rows_is_taken_in_order(panel, table):
    with pytest.warns(Notice, match="to be 'id', 'size', 'twice', 'cost', 'kind', in order"):
        assert_frame_equal(suffice.apply(panel, table.rows()), table.drop("twice"))


def test_images_and_sentences_come_in_any_container():
    path, images = saved("images")
    expected = suffice.load(path).explain(images).to_frame()
    for X in images, list(images), images.reshape(len(images), -1):
        assert_frame_equal(suffice.apply(path, X), expected)
    path, rows = saved("text")
    model = suffice.load(path)
    sentences = [text for text in rows[model.space_.column] if text]
    expected = model.explain(sentences).to_frame()["features"].to_list()
    assert suffice.apply(model, sentences)["features"].to_list() == expected
    series = pd.Series(sentences, index=range(5, 5 + len(sentences)), name="remark")
    assert suffice.apply(model, series)["features"].to_dict() == dict(enumerate(expected, 5))


@pytest.mark.parametrize("convert", [as_pandas, pl.DataFrame])
def test_codes_become_gaps_and_drift_is_reported(panel, convert):
    rows = {"size": [10.0, 999, 50], "cost": [-9, 10, 10], "kind": ["a", "z", "LOST"]}
    missing = {"size": 999, "*": "lost"}
    with pytest.warns(Notice) as caught:
        result = suffice.apply(panel, convert(pl.DataFrame(rows)), rebuild=False, missing=missing)
    assert [np.flatnonzero(pd.isna(result[name].to_list())).item() for name in rows] == [1, 0, 2]
    said = [str(notice.message) for notice in caught]
    assert "'kind' has categories that were not seen in fitting, in 1 row: 'z'" in said[0]
    assert "'size' has 1 implausible value" in said[1]
    (gaps,) = said[2:]
    assert "'size' is missing in 1 row" in gaps
    assert gaps.endswith("More columns have such gaps: 'cost', 'kind'.")


def test_what_cannot_be_applied_is_refused(panel, table):
    for call, said in [
        (lambda: suffice.apply(panel, table.drop("cost")), "lacks 1 column .*'cost'"),
        (lambda: suffice.apply(panel, np.ones((3, 2))), "X has 2 features"),
        (lambda: suffice.apply(panel, sparse.eye_array(5)), "dense array"),
        (lambda: suffice.apply(panel, "new.csv"), "X is a str"),
        (lambda: suffice.apply(panel, table, budget=2), "sequential explainers"),
        (lambda: suffice.apply(saved("evalx")[0], table, rebuild=True), "does not apply to EvalX"),
        (lambda: suffice.apply(table, panel), "not a DataFrame"),
    ]:
        with pytest.raises(InputError, match=said):
            call()


def test_a_panel_is_applied_without_jax(panel, table, tmp_path):
    suffice.save(panel, tmp_path / "panel")
    table.write_csv(tmp_path / "new.csv")
    code = (
        "import sys, suffice; suffice.apply('panel', suffice.read_table('new.csv'));"
        "sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
