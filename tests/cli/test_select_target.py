"""``suffice select --target``, and ``suffice apply`` on what it saves."""

from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest
from scipy import sparse

import suffice

pytestmark = pytest.mark.filterwarnings("ignore:Set aside 'id'")


@pytest.fixture
def homes(tmp_path):
    rng = np.random.default_rng(0)
    area, noise, error = rng.normal(size=(3, 240))
    town = rng.choice(["Ayr", "Bath"], 240)
    price = 9000 * (10 + 2 * area + 2 * (town == "Bath") + error / 2)
    columns = {"noise": noise, "[red]town": town, "area": area, "price": price}
    table = pl.DataFrame({"id": [f"h{row:03}" for row in range(240)]} | columns)
    table[:160].write_csv(tmp_path / "old.csv")
    table[160:].write_csv(tmp_path / "new.csv")
    return table


def test_it_prints_writes_and_applies_the_choice(cli, homes):
    options = ["--test", "new.csv", "--save", "model", "-o", "cut.csv", "--details"]
    result = cli("select", "old.csv", "--target", "price", *options)
    assert result.status == 0, result.err
    assert pl.read_csv("cut.csv").equals(homes[:160].drop("noise"))
    assert cli("apply", "model", "new.csv", "-o", "out.csv").status == 0
    applied = pl.read_csv("out.csv")
    assert applied.columns == ["id", "[red]town", "area", "price", "prediction", "caution"]
    assert applied["prediction"].to_numpy() == pytest.approx(
        suffice.load("model").predict(homes[160:])
    )
    error = (applied["prediction"] - applied["price"]).abs().mean()
    assert result.out.startswith("2 features predict price with R² 0.")
    for words in f"{error:,.0f}", "Boosting's top 2", "[red]town", "80 test rows", "the fewest":
        assert words in result.out


def test_json_is_the_summary_that_python_gives(cli, homes):
    options = ["--test", "new.csv", "-k", 1, "--exclude", "area", "--json"]
    printed = cli("select", "old.csv", "--target", "price", *options).json
    X, y = homes.drop("price"), homes["price"]
    selector = suffice.SupervisedSelector(1, exclude="area")
    result = suffice.evaluate(selector, X[:160], y[:160], test=(X[160:], y[160:]))
    assert printed == result.summary | {"file": "old.csv", "provenance": printed["provenance"]}
    assert printed["selected"] == ["[red]town"]
    assert list(printed["compared"]) == ["all", "top_gain", "linear", "random"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "prise"], "Did you mean 'price'"),
        (["--target", "price", "--explained", 0.9], "--explained is for rebuilding"),
        (["--target", "price", "--weights", "w.csv"], "--weights is for rebuilding"),
        (["--positive", "Bath"], "--positive needs --target"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, homes, options, message):
    result = cli("select", "old.csv", *options)
    assert result.status == 2
    assert message in result.err


@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_the_subject_and_the_time_are_found_unless_turned_off(cli):
    a, y = np.random.default_rng(0).normal(size=(2, 120))
    days = np.datetime64("2020-01-01") + np.arange(120).astype("m8[D]")
    pl.DataFrame({"mouse": np.arange(120) % 12, "day": days, "a": a, "y": y}).write_csv("t.csv")
    for flags in [], ["--no-split-by"], ["--no-time"]:
        protocol = cli("select", "t.csv", "--target", "y", "-k", 1, "--json", *flags).json[
            "protocol"
        ]
        assert ("subject" in protocol) == ("--no-split-by" not in flags)
        assert ("latest" in protocol) == ("--no-time" not in flags)


def test_a_measure_and_a_margin_reach_the_selector(cli, homes):
    line = ["select", "old.csv", "--target", "price", "--test", "new.csv"]
    result = cli(*line, "--metric", "mae", "--within", 100, "--save", "model")
    assert result.out.startswith("1 feature predicts price with MAE ")
    assert cli("export", "model", "-o", "form.html").status == 0
    assert "0 is perfect" in Path("form.html").read_text("utf-8")
    assert "not both" in cli(*line, "-k", 1, "--within", 0.1).err
    assert "--metric needs --target" in cli("select", "old.csv", "--metric", "mae").err


def test_cells_are_selected_for_a_column_of_obs(cli):
    values = np.random.default_rng(0).random((120, 5))
    obs = {"type": np.where(values[:, 3] > 0.5, "T", "B"), "lab": ["x", "y"] * 60}
    cells = anndata.AnnData(sparse.csr_array(values), obs, {"var_names": list("abcde")})
    cells.write_h5ad("cells.h5ad")
    options = ["--target", "type", "-k", 1, "--by", "lab", "--save", "model", "-o", "few.csv"]
    assert "lab: x" in cli("select", "cells.h5ad", *options).out
    assert pl.read_csv("few.csv").columns == ["cell", "type", "d"]
    assert cli("apply", "model", "cells.h5ad", "-o", "out.csv").status == 0
    assert np.mean(pl.read_csv("out.csv")["prediction"].to_numpy() == obs["type"]) > 0.95
